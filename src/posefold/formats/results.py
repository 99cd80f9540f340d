"""Results as JSON Lines, CSV or BOP's CSV. Each image is flushed whole, so that a run can be resumed."""

import csv
import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import BinaryIO

import numpy as np

from posefold.errors import InputError, UsageError
from posefold.formats.bop import object_id
from posefold.formats.result_lines import Line, result_line
from posefold.formats.video import is_video

__all__ = ["Line", "ResultWriter", "bop_image_id", "open_results", "result_line", "writer_for"]

Key = tuple[str, int | None]

_VIEW_COLUMNS = ["azimuth", "elevation", "roll", "heading", "azimuth_std"]
_COLUMNS = [
    *["image", "frame", "timestamp", "seconds", "object", "score", "track_id"],
    *["box_x", "box_y", "box_width", "box_height", *_VIEW_COLUMNS],
    *["x", "y", "z", "qx", "qy", "qz", "qw", "rotation_std", "x_std", "y_std", "z_std", "error"],
]
_FORMULA = re.compile(r"'* *[=+\-@\t\r\n]")


class ResultWriter:
    """Writes JSON Lines, one for each image. The other formats derive from it."""

    header = b""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._done: set[Key] = set()

    def write(self, line: Line) -> None:
        self._file.write(self._text(line).encode(errors="backslashreplace"))
        self._file.flush()

    def is_done(self, image: str, frame: int | None) -> bool:
        """Whether the resumed file held this image already."""
        return self._key(image, frame) in self._done

    @classmethod
    def check_names(cls, objects: Iterable[str], images: Iterable[str]) -> None:
        """Refuse now what could not be written later."""

    def resume(self) -> None:
        """Note the images in the file, and cut off the last one if it may be unfinished."""
        self._file.seek(len(self.header))
        kept, last = self._file.tell(), None
        for key, start in self._entries():
            if key != last:
                kept, last = start, key
            self._done.add(key)
        self._done.discard(last)
        self._file.seek(kept)
        self._file.truncate()

    def _entries(self) -> Iterator[tuple[Key, int]]:
        """The key and offset of each whole line, and then a key for what is left over."""
        start = self._file.tell()
        for text in self._file:
            if not text.endswith(b"\n") and text.startswith(b"{"):
                break
            line = json.loads(text)
            yield self._key(line["image"], line["frame"]), start
            start += len(text)
        yield ("", None), start

    def _key(self, image: str, frame: int | None) -> Key:
        return os.path.abspath(image), frame  # noqa: PTH100 - links to one file are separate inputs

    def _text(self, line: Line) -> str:
        return json.dumps(line) + "\n"


class _CsvWriter(ResultWriter):
    """A row for each detection, or one without an object for an image that has none."""

    header = (",".join(_COLUMNS) + "\r\n").encode()

    def _entries(self) -> Iterator[tuple[Key, int]]:
        """No row says that it is its image's last, so the last image is always done again."""
        start = self._file.tell()
        for row in csv.reader(text.decode() for text in self._file if text.endswith(b"\n")):
            if len(row) == self.header.count(b",") + 1:
                yield self._row_key(row), start
            start = self._file.tell()

    def _row_key(self, row: list[str]) -> Key:
        image = row[0][1:] if row[0].startswith("'") and _FORMULA.match(row[0]) else row[0]
        return self._key(image, int(row[1]) if row[1] else None)

    def _text(self, line: Line) -> str:
        text = io.StringIO()
        writer = csv.DictWriter(text, _COLUMNS, extrasaction="ignore")
        for found in line["detections"] or [{}]:
            row = line | found | found.get("view", {})
            pose = found.get("camera_from_object") or {}
            for columns, values in (
                ("box_x box_y box_width box_height", found.get("box")),
                ("x y z", pose.get("translation")),
                ("qx qy qz qw", pose.get("quaternion_xyzw")),
                ("x_std y_std z_std", found.get("translation_std")),
            ):
                row |= dict(zip(columns.split(), values or (), strict=False))
            # The apostrophe keeps a spreadsheet from running a name as a formula.
            row |= {key: f"'{row[key]}" for key in ("image", "object", "error") if _FORMULA.match(row.get(key, ""))}
            writer.writerow(row)
        return text.getvalue()


class _BopWriter(_CsvWriter):
    """The BOP challenge's results: millimetres, and the image's whole time on each of its rows."""

    header = b"scene_id,im_id,obj_id,score,R,t,time\n"

    @classmethod
    def check_names(cls, objects: Iterable[str], images: Iterable[str]) -> None:
        _check_numbered({name: object_id(name) for name in objects}, "object", "learn it with --name obj_000001")
        ids = {image: bop_image_id(image, None) for image in images}
        _check_numbered(ids, "image", "lay the images out as SCENE/rgb/000001.jpg")

    def _key(self, image: str, frame: int | None) -> Key:
        scene, number = bop_image_id(image, frame) or (0, None)
        return str(scene), number

    def _row_key(self, row: list[str]) -> Key:
        return row[0], int(row[1])

    def _text(self, line: Line) -> str:
        rows = []
        for found in line["detections"]:
            if pose := found["camera_from_object"]:
                rotation = " ".join(f"{value:.9f}" for value in np.ravel(pose["rotation"]))
                translation = " ".join(f"{value * 1000:.6f}" for value in pose["translation"])
                ids = (*self._key(line["image"], line["frame"]), object_id(found["object"]))
                rows.append(",".join(map(str, (*ids, found["score"], rotation, translation, line["seconds"]))) + "\n")
        return "".join(rows)


def bop_image_id(image: str, frame: int | None) -> tuple[int, int] | None:
    """The scene is the nearest numbered folder, as in 000002/rgb/000003.jpg, or else 0."""
    path = Path(os.path.abspath(image))  # noqa: PTH100 - resolve() would follow links out of the scene
    scene = next((int(folder.name) for folder in path.parents[:2] if folder.name.isdecimal()), 0)
    if frame is None and not is_video(path):
        return (scene, int(match[1])) if (match := re.search(r"([0-9]+)$", path.stem)) else None
    return scene, frame or 0


def _check_numbered(ids: Mapping[str, object], kind: str, cure: str) -> None:
    named: dict[object, str] = {}
    for name, number in ids.items():
        if number is None:
            raise UsageError(f"BOP results need a number for the {kind} {name}; {cure}, or write .jsonl")
        if named.setdefault(number, name) != name:
            raise UsageError(f"BOP results would give {named[number]} and {name} one number; {cure}, or write .jsonl")


def writer_for(path: str | PathLike[str], format: str | None = None) -> type[ResultWriter]:
    """The format that was asked for, or else that of the path's suffix. `-` is standard output."""
    writers = {"jsonl": ResultWriter, "csv": _CsvWriter, "bop": _BopWriter}
    suffix = "jsonl" if str(path) == "-" else Path(path).suffix.lower()[1:]
    if format is not None and format not in writers:
        raise UsageError(f"there is no format {format!r}; choose one of {', '.join(writers)}")
    if suffix not in ("jsonl", "csv"):
        raise UsageError(f"cannot write results as {path}; end the name in .jsonl or .csv, or give - to stream them")
    return writers[format or suffix]


@contextmanager
def open_results(
    path: str | PathLike[str], format: str | None = None, *, resume: bool = False
) -> Iterator[ResultWriter]:
    """Earlier results at the path are replaced or, with `resume`, continued. Any other file there is refused."""
    kind = writer_for(path, format)
    if str(path) == "-":
        sys.stdout.buffer.write(kind.header)
        yield kind(sys.stdout.buffer)
        return
    path = Path(path)
    head = b""
    if path.is_file():
        with path.open("rb") as file:
            head = file.read(len(_CsvWriter.header))
    starts = [kind.header or b'{"image"'] if resume else [b'{"image"', _CsvWriter.header, _BopWriter.header]
    if not any(start.startswith(head[: len(start)]) for start in starts):
        raise UsageError(f"{path} exists and does not hold such results; name another output file, or delete it")
    path.parent.mkdir(parents=True, exist_ok=True)
    resume = resume and len(head) >= max(len(kind.header), 1)
    with path.open("r+b" if resume else "wb") as file:
        writer = kind(file)
        if not resume:
            file.write(kind.header)
        else:
            try:
                writer.resume()
            except (ValueError, KeyError, TypeError, csv.Error):
                raise InputError(f"{path} is damaged before its end; run again without --resume") from None
        yield writer
