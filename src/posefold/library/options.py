"""What a user may say about the sources of one `learn`."""

import re
from dataclasses import dataclass
from os import PathLike
from typing import Literal, TypedDict

from posefold.errors import UsageError
from posefold.formats.units import metres_per, parse_length
from posefold.geometry import Camera, Symmetry
from posefold.library.symmetries import parse_symmetry
from posefold.records import Box

CameraLike = Camera | str | PathLike[str]


class SourceKeywords(TypedDict, total=False):
    """As on the command line, or as values: a length is `"25mm"` or metres, and a board `"7x5"` or `(7, 5)`."""

    units: str | None
    plain: bool
    symmetry: str | Symmetry | None
    camera: CameraLike | None
    diameter: str | float | None
    board: str | tuple[int, int] | None
    square: str | float | None
    box: str | tuple[str | int, tuple[float, float, float, float]] | None
    turntable: str | None
    step: float | None


@dataclass(frozen=True)
class SourceOptions:
    """`SourceKeywords`, checked and parsed. Lengths are metres."""

    units: str | None
    symmetry: str | Symmetry | None
    camera: Camera | None
    diameter: float | None
    board: tuple[int, int] | None
    square: float | None
    box: tuple[str, Box] | None
    turntable: Literal["cw", "ccw"] | None
    step: float | None
    plain: bool = False
    shared_units: bool = False  # see `read_mesh`

    @classmethod
    def parse(cls, given: SourceKeywords) -> "SourceOptions":
        if unknown := set(given) - set(SourceKeywords.__annotations__):
            raise TypeError(f"learn() got an unexpected keyword argument {min(unknown)!r}")
        units, symmetry, board, box = given.get("units"), given.get("symmetry"), given.get("board"), given.get("box")
        if units is not None:
            metres_per(units)
        if isinstance(symmetry, str):
            parse_symmetry(symmetry)
        if (step := given.get("step")) is not None and not 0 < step < 360:
            raise UsageError(f"a step of {step:g} degrees is impossible; give one between 0 and 360")
        return cls(
            units and units.lower(),
            symmetry,
            as_camera(given.get("camera")),
            _length(given.get("diameter")),
            parse_grid(board) if isinstance(board, str) else board,
            _length(given.get("square")),
            None if box is None else _placed_box(box, "0" if given.get("turntable") else ""),
            _direction(given.get("turntable")),
            step,
            given.get("plain", False),
        )


def as_camera(camera: CameraLike | None) -> Camera | None:
    if camera is None or isinstance(camera, Camera):
        return camera
    if not isinstance(camera, str | PathLike):
        raise UsageError("that is not a camera; give posefold.Camera(fx, fy, cx, cy, width, height) or a file's path")
    return Camera.load(camera)


def as_box(box: str | tuple[float, float, float, float]) -> Box:
    """From X,Y,W,H as text or as four numbers. It is rounded to whole pixels."""
    try:
        parsed = Box(*(round(float(side)) for side in (box.split(",") if isinstance(box, str) else box)))
        if parsed.width > 0 and parsed.height > 0:
            return parsed
    except (TypeError, ValueError, OverflowError):
        pass
    raise UsageError(f"{box!r} is not a box; give X,Y,WIDTH,HEIGHT in pixels, such as 120,80,200,150")


def parse_grid(text: str) -> tuple[int, int]:
    """From columns and rows, such as 7x5."""
    if not (match := re.fullmatch(r"\s*([0-9]{1,3})\s*[xX×]\s*([0-9]{1,3})\s*", text)):
        raise UsageError(f"{text!r} is not a board's size; give its columns and rows, such as 7x5")
    return int(match[1]), int(match[2])


def _placed_box(box: str | tuple[str | int, tuple[float, float, float, float]], default_place: str) -> tuple[str, Box]:
    place, sides = box.rpartition(":")[::2] if isinstance(box, str) else box
    if not (place := str(place) or default_place):
        raise UsageError("the box does not say where it is; give a photograph or a frame first, as in 0:120,80,200,150")
    return place, as_box(sides)


def _length(length: str | float | None) -> float | None:
    if isinstance(length, str):
        return parse_length(length)
    if length is not None and not length > 0:
        raise UsageError(f"{length} is not a length; give positive metres, or text such as '25mm'")
    return length


def _direction(text: str | None) -> Literal["cw", "ccw"] | None:
    if text is None:
        return None
    if text.lower() not in ("cw", "ccw"):
        raise UsageError(f"a turntable turns cw or ccw, seen from above, not {text!r}; give one of those")
    return "cw" if text.lower() == "cw" else "ccw"
