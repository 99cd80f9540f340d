"""Show it an object once; one ordinary camera then tells which object it is and its 6DoF pose."""

from importlib import import_module
from typing import TYPE_CHECKING

from posefold.errors import PosefoldError

if TYPE_CHECKING:
    from posefold.geometry import Camera, Pose, Shape, Symmetry
    from posefold.library import Library
    from posefold.records import Detection
    from posefold.tracking import Tracker

__all__ = ["Camera", "Detection", "Library", "Pose", "PosefoldError", "Shape", "Symmetry", "Tracker"]

# Imported on first use, so that `posefold --help` does not wait for numba and OpenCV.
_HOMES = {
    "Camera": "geometry",
    "Detection": "records",
    "Library": "library",
    "Pose": "geometry",
    "Shape": "geometry",
    "Symmetry": "geometry",
    "Tracker": "tracking",
}


def __dir__() -> list[str]:
    return __all__


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'posefold' has no attribute {name!r}")
    return getattr(import_module(f"posefold.{_HOMES[name]}"), name)
