"""The public `Library`: learning, locating and storage."""

from posefold.library.library import Library
from posefold.library.loaded import LoadedLibrary

__all__ = ["Library", "LoadedLibrary"]
