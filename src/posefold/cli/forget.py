"""`posefold forget`."""

from posefold.cli.options import LibraryArgument, NameArgument
from posefold.cli.terminal import counted, progress_bars, say


def forget(library: LibraryArgument, name: NameArgument) -> None:
    """Remove an object from a library.

    \b
    Example:
      posefold forget parts.lib bracket
    """
    from posefold.library import Library

    opened = Library(library)
    with progress_bars() as progress:
        opened.forget(name, progress=progress)
    say(f"forgot {name}; {library} holds {counted(len(opened.names), 'object')}")
