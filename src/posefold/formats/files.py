"""Listing folders and reading text, as people's file systems have them."""

import re
from collections.abc import Collection
from pathlib import Path

import charset_normalizer

from posefold.errors import InputError

MAX_TEXT_BYTES = 64 * 2**20


def natural_key(name: str) -> list[str | int]:
    """Sorts frame2 before frame10."""
    return [int(part) if index % 2 else part.casefold() for index, part in enumerate(re.split(r"([0-9]+)", name))]


def natural_files(folder: Path, suffixes: Collection[str]) -> list[Path]:
    """The folder's own files with these suffixes in either case, without hidden ones such as macOS's `._` twins."""
    try:
        paths = [path for path in folder.iterdir() if path.suffix.lower() in suffixes and path.name[0] != "."]
    except OSError as error:
        raise InputError(f"cannot list {folder} ({error.strerror}); check the path") from None
    return sorted((path for path in paths if not path.is_dir()), key=lambda path: (natural_key(path.stem), path.name))


def check_file(path: Path, max_bytes: int | None = None) -> None:
    """Refuse what is missing, empty or too large, before any library tries to decode it."""
    if not path.is_file():
        raise InputError(f"{path} {'is not a file' if path.exists() else 'does not exist'}; check the path")
    size = path.stat().st_size
    if not size:
        raise InputError(f"{path} is empty; save or copy it again")
    if max_bytes and size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes // 2**20} MB for such a file; give a smaller one")


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The file's text, saved as UTF-8, UTF-16 or Windows-1252, with any line ends."""
    check_file(path, max_bytes)
    # Left to choose from every encoding, the detector reads a short table with a few accents as Chinese.
    decoded = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if decoded is None:
        raise InputError(f"{path} is not a text file; check the path")
    return re.sub(r"\r\n?", "\n", str(decoded))
