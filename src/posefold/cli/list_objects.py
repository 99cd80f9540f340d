"""`posefold list`."""

from typing import TYPE_CHECKING

from posefold.cli.options import LibraryArgument
from posefold.cli.terminal import counted, print_table, say

if TYPE_CHECKING:
    from posefold.library.manifest import Entry


def list_objects(library: LibraryArgument) -> None:
    """List a library's objects.

    \b
    Example:
      posefold list parts.lib
    """
    from posefold.library import Library

    manifest = Library(library).manifest
    settings = "".join(f", {key}={value}" for key, value in manifest.settings.items())
    say(f"{library} holds {counted(len(manifest.objects), 'object')}; method {manifest.method}{settings}")
    if manifest.objects:
        print_table([("object", "learned as"), *((entry.name, describe_entry(entry)) for entry in manifest.objects)])


def describe_entry(entry: "Entry") -> str:
    from posefold.formats.units import format_length

    if entry.diameter is None:
        return counted(entry.views, "labelled view")
    source = f"from {counted(entry.views, 'photograph')}" if entry.views else f"of {counted(entry.faces, 'face')}"
    return f"a shape {source}, {format_length(entry.diameter)} across, symmetry: {entry.symmetry}"
