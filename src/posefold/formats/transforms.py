"""The transforms.json of NeRF tools (https://docs.nerf.studio/quickstart/data_conventions.html)."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from posefold.errors import InputError
from posefold.formats.posed import PosedFile, mask_beside
from posefold.geometry import Camera, Pose

_FILE_NAMES = ("transforms.json", "transforms_train.json")
_OMITTED_SUFFIXES = ("", ".png", ".jpg", ".jpeg", ".PNG", ".JPG")
_MODELS = ("OPENCV", "PINHOLE", "SIMPLE_PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV_FISHEYE")
_OPENCV_FROM_OPENGL = Pose(np.diag([1.0, -1.0, -1.0]))


def find_transforms(path: Path) -> Path | None:
    """The file itself, or the one in this folder."""
    if path.is_file():
        return path if path.match("transforms*.json") else None
    return next((path / name for name in _FILE_NAMES if (path / name).is_file()), None)


def read_transforms(path: Path) -> list[PosedFile]:
    """Every frame whose photograph exists: these files often list frames that were deleted later."""
    frames = [(frame, image) for frame in _frames(path) if (image := _image_path(path, frame))]
    if not frames:
        raise InputError(f"none of the photographs that {path} lists exists; file_path is relative to that file")
    return [
        PosedFile(image, _camera(path, frame, image), _camera_from_world(path, frame), _mask_path(path, frame, image))
        for frame, image in frames
    ]


def read_transforms_cameras(path: Path) -> list[Camera]:
    """The different cameras in the file. Where it states no image size, the photographs give it."""
    frames = _frames(path)
    pairs = [(frame, image) for frame in frames if (image := _image_path(path, frame)) or "w" in frame]
    return list(dict.fromkeys(_camera(path, frame, image) for frame, image in pairs or [(frames[0], None)]))


def _frames(path: Path) -> list[dict[str, Any]]:
    """Each frame's own values over those that the file gives for all."""
    try:
        shared = json.loads(path.read_bytes())
        return [{**shared, **frame} for frame in shared.pop("frames", None) or [{}]]
    except (ValueError, TypeError, AttributeError, OSError) as error:
        raise InputError(f"{path} is not a transforms.json with a list of frames ({error}); export it again") from None


def _relative(path: Path, name: object) -> Path:
    return path.parent / str(name).replace("\\", "/")


def _image_path(path: Path, frame: Mapping[str, Any]) -> Path | None:
    candidates = (_relative(path, f"{frame.get('file_path')}{suffix}") for suffix in _OMITTED_SUFFIXES)
    return next((image for image in candidates if image.is_file()), None)


def _mask_path(path: Path, frame: Mapping[str, Any], image: Path) -> Path | None:
    return _relative(path, frame["mask_path"]) if frame.get("mask_path") else mask_beside(path.parent, image.name)


def _camera(path: Path, frame: Mapping[str, Any], image: Path | None) -> Camera:
    model = frame.get("camera_model", "OPENCV_FISHEYE" if frame.get("is_fisheye") else "OPENCV")
    if model not in _MODELS:
        raise InputError(f"{path}: camera model {model} is not one of {', '.join(_MODELS)}; undistort the photographs")
    try:
        if "w" in frame or image is None:
            width, height = int(float(frame["w"])), int(float(frame["h"]))
        else:
            with Image.open(image) as opened:
                width, height = opened.size
        fx = _focal(frame, "x", width) or _focal(frame, "y", height) or frame["fl_x"]
        fy = _focal(frame, "y", height) or fx
        # These files put pixel centres at halves.
        cx, cy = float(frame.get("cx", width / 2)) - 0.5, float(frame.get("cy", height / 2)) - 0.5
        fisheye = model == "OPENCV_FISHEYE"
        keys = ("k1", "k2", "k3", "k4") if fisheye else ("k1", "k2", "p1", "p2", "k3", "k4")
        terms = tuple(float(frame.get(key, 0)) for key in keys)
    except KeyError as error:
        raise InputError(f"{path} states no {error.args[0]}; a camera needs w, h, and fl_x or camera_angle_x") from None
    except (ValueError, TypeError, OSError) as error:
        raise InputError(f"{path}: the camera cannot be read ({error}); export it again") from None
    return Camera(fx, fy, cx, cy, width, height, terms if any(terms) else (), "fisheye" if fisheye else "pinhole")


def _focal(frame: Mapping[str, Any], axis: str, side: int) -> float | None:
    if f"fl_{axis}" in frame:
        return float(frame[f"fl_{axis}"])
    angle = frame.get(f"camera_angle_{axis}")
    return float(side / 2 / np.tan(float(angle) / 2)) if angle else None


def _camera_from_world(path: Path, frame: Mapping[str, Any]) -> Pose:
    """The file holds the opposite motion, in OpenGL's axes."""
    problem = f"{path}: the transform_matrix of {frame['file_path']} is not a 4x4 rigid motion; export it again"
    try:
        world_from_camera = Pose.from_matrix(frame["transform_matrix"])
    except (KeyError, ValueError, TypeError, IndexError):
        raise InputError(problem) from None
    rotation = world_from_camera.rotation
    rigid = np.isfinite(world_from_camera.matrix).all() and np.allclose(rotation @ rotation.T, np.eye(3), atol=2e-3)
    if not rigid or np.linalg.det(rotation) < 0:
        raise InputError(problem)
    return _OPENCV_FROM_OPENGL @ world_from_camera.inverse()
