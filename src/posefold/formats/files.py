"""Listing folders and reading text, as people's file systems have them."""

import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cache
from pathlib import Path

from bs4.dammit import UnicodeDammit

from posefold.errors import InputError
from posefold.formats.addresses import refuse_address

MAX_TEXT_BYTES = 64 * 2**20


def natural_key(name: str) -> list[str | int]:
    """Sort frame2 before frame10."""
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"([0-9]+)", name))]


def natural_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """List the folder's own files with these suffixes in either case, but no hidden ones such as macOS's `._` twins."""
    try:
        paths = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    except OSError as error:
        raise InputError(f"cannot list {folder} ({error.strerror}); check the path") from None
    return sorted((path for path in paths if not path.is_dir()), key=lambda path: (natural_key(path.stem), path.name))


def check_file(path: Path, max_bytes: int | None = None) -> None:
    """Refuse what is missing, empty or too large, before any library tries to decode it."""
    refuse_address(path)
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}; check the path")
    size = path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty; save or copy it again")
    if max_bytes and size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes // 2**20} MB for such a file; give a smaller one")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """Give the file's text; see `decode_text`."""
    check_file(path, max_bytes)
    text = decode_text(path.read_bytes()).rstrip("\0\x1a")
    if "\0" in text:
        raise InputError(f"{path} is not a text file; check the path, or save it as UTF-8")
    return text


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16 or else Windows-1252, with any line ends. Latin-1 takes the five bytes that 1252 lacks."""
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252", "latin-1"]).unicode_markup or ""
    return text.replace("\r\n", "\n").replace("\r", "\n")


def file_finder(folder: Path) -> Callable[[str], Path]:
    """Find files as Windows and macOS do, where their names may have been typed: whatever their letter case."""

    def folded(name: str) -> str:
        return unicodedata.normalize("NFC", name).casefold()

    @cache
    def entries(parent: Path) -> dict[str, Path]:
        return {folded(entry.name): entry for entry in parent.iterdir()} if parent.is_dir() else {}

    def find(name: str) -> Path:
        path = folder
        try:
            for part in Path(name.replace("\\", "/")).parts:
                path = path / part if (path / part).exists() else entries(path).get(folded(part), path / part)
            if path.is_file():
                return path
        except OSError as error:
            raise ValueError(f"{name!r} cannot be opened ({error.strerror}); check the name") from None
        raise ValueError(f"there is no file {name!r}; give its path from this file's folder")

    return find
