"""What a user may say about photographs."""

from dataclasses import dataclass

from posefold.geometry import Camera
from posefold.records import Box


@dataclass(frozen=True)
class CaptureOptions:
    """Lengths are metres. The scale comes from exactly one of `units`, `diameter` and `board` with `square`."""

    camera: Camera | None = None
    units: str | None = None  # of the poses in a COLMAP model or a transforms.json
    diameter: float | None = None  # the longest distance across the object
    board: tuple[int, int] | None = None  # the printed sheet's squares, across and down
    square: float | None = None
    box: tuple[str, Box] | None = None  # a photograph's name or a frame's number, and the object's box in it
