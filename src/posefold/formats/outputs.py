"""The guard on every output: a file is replaced only by another of its kind, and only if posefold made it."""

import io
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from posefold.errors import UsageError
from posefold.replacing import check_writable, replacing

MADE_BY = "made by posefold"  # in the metadata of contact sheets, shapes, boards and videos
PICTURE_SOFTWARE = "posefold"  # in the EXIF of any other picture

Recogniser = Callable[[Path], bool]
"""Whether posefold wrote this file. It may raise anything on a file of another kind."""

_CALIBRATION_KEYS = (
    b"image_width image_height camera_name camera_matrix distortion_model distortion_coefficients "
    b"rectification_matrix projection_matrix rms_error_pixels"
)
_X264_SETTINGS = {b"ref=1", b"subme=2", b"bframes=0", b"keyint=250", b"rc_lookahead=10", b"crf=21.0"}
_JPEG_TABLES_END = 158  # the JFIF header and both quantisation tables


def check_replaceable(path: Path, is_ours: Recogniser, overwrite: bool) -> None:
    """Refuse a file that is not ours. Commands call this before their long work, and `writing` calls it again."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file")
    if not overwrite and path.is_file() and path.stat().st_size and not recognises(is_ours, path):
        raise UsageError(
            f"{path} exists, and posefold did not make it as this kind of output; name another file, or add --overwrite"
        )
    check_writable(path)


@contextmanager
def writing(path: str | PathLike[str], is_ours: Recogniser, overwrite: bool) -> Iterator[Path]:
    """Give the file to fill, which takes the place of `path` once it is whole."""
    check_replaceable(Path(path), is_ours, overwrite)
    with replacing(Path(path)) as unfinished:
        yield unfinished
        check_replaceable(Path(path), is_ours, overwrite)  # a video can take hours


def recognises(is_ours: Recogniser, path: Path) -> bool:
    with suppress(Exception):  # the file can be anything, and each parser fails in its own way
        return is_ours(path)
    return False


def is_calibration(path: Path) -> bool:
    """It has exactly our keys, of which ROS's own files lack the last, and nobody has added a comment."""
    text = _head(path)
    return re.findall(rb"^([^\s:]+):", text, re.MULTILINE) == _CALIBRATION_KEYS.split() and b"#" not in text


def is_report(path: Path) -> bool:
    head = _head(path)
    return head.startswith(b"<!doctype html>") and bool(re.search(rb"Scored by posefold \S+\.</p>\s+<nav>", head))


def is_shape(path: Path) -> bool:
    return bool(re.search(rb'"generator": ?"%s"' % MADE_BY.encode(), _head(path)))


def is_board(path: Path) -> bool:
    """A sheet from 0.1.0 has no mark, and is known as a page from Matplotlib with our caption."""
    content = _head(path, 2**22)
    if not re.search(rb"/Count 1\b", content):
        return False
    if b"/Creator (%s)" % MADE_BY.encode() in content:
        return True
    page = zlib.decompressobj().decompress(content.partition(b"stream\n")[2], 2**16)
    return b"/Creator (Matplotlib" in content and b"".join(re.findall(rb"\((.*?)\)", page)).startswith(b"posefold --")


def is_sheet(path: Path) -> bool:
    return _software(path) == MADE_BY


def is_picture(path: Path) -> bool:
    """A drawing from 0.1.0 has no mark, and is known by its name together with its encoding."""
    named = re.search(r"(^|\.)drawn(-[0-9]{6,})?\.jpg$", path.name)
    return _software(path) == PICTURE_SOFTWARE or bool(named and is_unmarked_jpeg(path))


def is_unmarked_jpeg(path: Path) -> bool:
    """Tell whether it is encoded as 0.1.0 did it. Other programs can do the same, so this is never enough alone."""
    sample = io.BytesIO()
    Image.fromarray(np.zeros((1, 1, 3), np.uint8)).save(sample, "JPEG", quality=92, subsampling=0)
    return _head(path, _JPEG_TABLES_END) == sample.getvalue()[:_JPEG_TABLES_END]


def is_drawn_video(path: Path) -> bool:
    """A video from 0.1.0 has no mark, and is known by all of its settings together, which x264 writes into it."""
    import av

    with av.open(str(path.absolute()), format="mp4") as container:
        if container.metadata.get("comment") == MADE_BY:
            return True
        (stream,) = container.streams
        index_first = b"moov" in _head(path, 64)
        settings = set(bytes(next(container.demux()))[:1024].split())
        return index_first and (stream.time_base or 0) * 90_000 == 1 and settings >= _X264_SETTINGS


def _software(path: Path) -> object:
    with Image.open(path, formats=("JPEG", "PNG", "TIFF", "WEBP")) as picture:
        return picture.getexif().get(ExifTags.Base.Software)


def _head(path: Path, size: int = 2**14) -> bytes:
    with path.open("rb") as file:
        return file.read(size)
