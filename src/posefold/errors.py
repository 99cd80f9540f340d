"""What a user can do wrong. Each message is one line that names the cause and the cure."""


class PosefoldError(Exception):
    """The base of every error that the command line prints without a traceback."""


class UsageError(PosefoldError):
    """The request is incomplete or contradicts itself (exit status 2)."""


class InputError(PosefoldError):
    """A file or array cannot be used (exit status 1)."""


class LibraryError(PosefoldError):
    """A library is missing, damaged, too new or cannot be written (exit status 1)."""


class SetupError(PosefoldError):
    """The weights or an optional package are not available (exit status 1)."""
