"""Calibrations as OpenCV, ROS, Kalibr, RealSense, Open3D, BOP, COLMAP and NeRF tools write them."""

import json
import re
from collections.abc import Collection, Iterable
from os import PathLike
from pathlib import Path
from typing import Any, Literal
from xml.etree import ElementTree

import numpy as np
import yaml

from posefold.errors import InputError
from posefold.formats.colmap import find_model, read_colmap_cameras
from posefold.formats.files import read_text
from posefold.formats.transforms import read_transforms_cameras
from posefold.geometry import Array, Camera

MAX_CAMERA_BYTES = 16 * 2**20

Fields = dict[str, Any]

# Keys are compared in lower case, without underscores.
_MATRIX = ("cameramatrix", "k", "camk", "intrinsicmatrix", "intrinsics", "mtx")
_DISTORTION = ("distortioncoefficients", "distortioncoeffs", "distortion", "distcoeffs", "distcoeff", "dist", "d")
_TERMS: dict[str, tuple[str, ...]] = {
    "pinhole": ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6"),
    "fisheye": ("k1", "k2", "k3", "k4"),
}
_LENSES: dict[str, Literal["pinhole", "fisheye"]] = {
    **dict.fromkeys(("", "none", "pinhole", "opencv", "plumbbob", "rationalpolynomial", "radtan"), "pinhole"),
    **dict.fromkeys(("brownconrady", "radialtangential"), "pinhole"),
    **dict.fromkeys(("fisheye", "opencvfisheye", "equidistant", "equi", "kannalabrandt4"), "fisheye"),
}


def read_camera(path: str | PathLike[str]) -> Camera:
    """The one camera that a calibration file, or a COLMAP model's folder, describes."""
    path = Path(path)
    if path.is_dir() and (model := find_model(path)):
        path = model / ("cameras.bin" if (model / "cameras.bin").exists() else "cameras.txt")
    if path.suffix.lower() == ".bin":
        return _only(read_colmap_cameras(path).values(), path)
    text = re.sub("[\t\xa0]", " ", read_text(path, MAX_CAMERA_BYTES)).strip()  # YAML takes only plain spaces
    if re.search(r"^\d+ +[A-Z_]+ +\d+ +\d+ ", text, re.MULTILINE):
        return _only(read_colmap_cameras(path).values(), path)
    try:
        fields = _parse(text)
        is_nerf = "flx" in fields or "cameraanglex" in fields or isinstance(fields.get("frames"), list)
        cameras = [] if is_nerf else [_camera(group) for group in _camera_groups(fields)]
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, yaml.YAMLError, ElementTree.ParseError, RecursionError) as error:
        cause = " ".join(str(error).split())[:160]
        raise InputError(f"{path} is not a readable camera file ({cause}); mend it, or calibrate again") from None
    return _only(read_transforms_cameras(path) if is_nerf else cameras, path)


def _only(cameras: Collection[Camera], path: Path) -> Camera:
    distinct = set(cameras)
    if not distinct:
        raise InputError(
            f"{path} holds no camera matrix; give an OpenCV, ROS, BOP or COLMAP calibration, "
            "or JSON with fx, fy, cx, cy, width and height"
        )
    if len(distinct) > 1:
        raise InputError(f"{path} holds {len(distinct)} different cameras; give a file with the one that you used")
    return distinct.pop()


def _parse(text: str) -> Fields:
    if text.startswith("<"):
        return _fields(_xml_value(ElementTree.fromstring(text)))
    if text.startswith("{"):
        return _fields(json.loads(text, object_pairs_hook=_mapping))
    bare = re.sub(r"#.*", "", text)
    if re.fullmatch(r'[-+.,;"\seE0-9\[\]]+', bare):
        return {"k": bare}
    documents = yaml.load_all(re.sub(r"(?m)^%YAML.*", "", text), _PlainLoader)  # OpenCV's first line is not YAML
    return _fields(next((document for document in documents if isinstance(document, dict)), None))


class _PlainLoader(yaml.BaseLoader):
    """Builds only text, lists and mappings, whatever the tags say."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        return _mapping((str(self.construct_scalar(key)), self.construct_object(value)) for key, value in node.value)


def _mapping(pairs: Iterable[tuple[str, object]]) -> Fields:
    mapping: Fields = {}
    for key, value in pairs:
        if key in mapping:
            raise InputError(f"it gives {key} twice; keep the right one")
        mapping[key] = value
    return mapping


def _xml_value(element: ElementTree.Element) -> Fields | str:
    return {child.tag: _xml_value(child) for child in element} or (element.text or "").strip().strip('"')


def _fields(value: object) -> Fields:
    return {_plain(key): entry for key, entry in value.items()} if isinstance(value, dict) else {}


def _plain(word: object) -> str:
    return re.sub(r"[_\s-]", "", str(word)).lower()


def _camera_groups(fields: Fields) -> list[Fields]:
    """The top level, or else the entries under it: BOP has one for each image, and Kalibr one for each camera."""

    def has_camera(group: Fields) -> bool:
        return "fx" in group or any(key in group and "fx" not in _fields(group[key]) for key in _MATRIX)

    if has_camera(fields):
        return [fields]
    shared = {key: value for key, value in fields.items() if key not in _MATRIX}
    return [shared | group for group in map(_fields, fields.values()) if has_camera(group)]


def _camera(fields: Fields) -> Camera:
    if "fx" in fields:
        fx, fy, cx, cy = (_number(fields, *keys) for keys in (["fx"], ["fy"], ["cx", "ppx"], ["cy", "ppy"]))
    else:
        fx, fy, cx, cy = _intrinsics(_numbers(fields, *_MATRIX))
    size = _numbers(fields, "resolution", "imagesize", "imsize")
    if not size.size:
        size = np.append(_numbers(fields, "imagewidth", "width", "w"), _numbers(fields, "imageheight", "height", "h"))
    if size.size not in (0, 2) or not ((size >= 0) & (size < 1e6) & (size % 1 == 0)).all() or (size > 0).sum() == 1:
        raise InputError("its image size is not two whole numbers; give the calibrated width and height in pixels")
    width, height = map(int, size) if size.size else (0, 0)
    if width and not (0 <= cx <= width and 0 <= cy <= height and fx > width / 20):
        raise InputError(f"its intrinsics do not suit its {width}x{height} image; give fx, fy, cx and cy in pixels")
    camera = Camera(fx, fy, cx, cy, width, height, *_lens(fields))
    window = _fields(fields.get("roi"))
    if "xoffset" in window and _number(window, "width"):
        return camera.cropped(*(int(_number(window, key)) for key in ("xoffset", "yoffset", "width", "height")))
    return camera


def _intrinsics(values: Array) -> list[float]:
    if values.size == 4:
        return [float(value) for value in values]
    if values.size == 16 and not values[3:12:4].any():  # ScanNet pads it to 4x4
        values = values.reshape(4, 4)[:3, :3]
    if values.size == 9:
        for matrix in (values.reshape(3, 3), values.reshape(3, 3).T):  # Open3D writes it by columns
            if np.array_equal(matrix[2], [0, 0, 1]) and abs(matrix[0, 1]) + abs(matrix[1, 0]) <= 1e-3 * matrix[0, 0]:
                return [float(matrix[index]) for index in ((0, 0), (1, 1), (0, 2), (1, 2))]
    raise InputError(
        f"its camera matrix of {values.size} numbers is not fx 0 cx, 0 fy cy, 0 0 1; write it so, with decimal points"
    )


def _lens(fields: Fields) -> tuple[tuple[float, ...], Literal["pinhole", "fisheye"]]:
    names = [fields.get(key) for key in ("distortionmodel", "model", "cameramodel")]
    name = next((name for name in names if isinstance(name, str)), "")
    model = (
        "fisheye" if _numbers(fields, "fisheyemodel").any() else _LENSES.get(_plain(name).removeprefix("distortion."))
    )
    terms = _numbers(fields, *_DISTORTION, "coeffs")
    if not terms.size and "k1" in fields:
        terms = np.array([_number(fields, key) if key in fields else 0 for key in _TERMS[model or "pinhole"]])
    if (model is None and terms.any()) or "xi" in fields:
        raise InputError(f"its lens model {name!r} is not supported; calibrate as plumb_bob or equidistant")
    if np.abs(terms[2:4]).max(initial=0) >= 1 and model == "pinhole":
        raise InputError(
            "its distortion terms are not k1, k2, p1, p2, k3; write them in that order, with decimal points"
        )
    strays = [key for key in fields if re.search("distort|distco", key) and key != "distortionmodel"]
    if not terms.size and (unread := set(strays) - set(_DISTORTION)):
        raise InputError(f"its entry {min(unread)!r} is not understood; name it distortion_coefficients")
    return tuple(terms), model or "pinhole"


def _number(fields: Fields, *keys: str) -> float:
    values = _numbers(fields, *keys)
    if values.size != 1:
        raise InputError(f"its {keys[0]} is not one number; give it as one, with a decimal point")
    return float(values[0])


def _numbers(fields: Fields, *keys: str) -> Array:
    """The numbers under the first of these keys that is there: one, a list, rows, or a matrix's `data`."""
    key = next((key for key in keys if fields.get(key) is not None), None)
    if key is None:
        return np.zeros(0)
    value = _fields(fields[key]).get("data", fields[key])
    rows = value if isinstance(value, list) else [value]
    cells = [cell for row in rows[:64] for cell in (row[:64] if isinstance(row, list) else [row])]
    try:
        if any(isinstance(cell, list | dict) for cell in cells):
            raise ValueError
        numbers = np.array(re.findall(r'[^\s,;"\[\]]+', " ".join(map(str, cells))), float)
    except ValueError:
        raise InputError(f"its {key} holds something other than numbers; mend it, or calibrate again") from None
    layout = _fields(fields[key])
    if "cols" in layout and "rows" in layout and _number(layout, "rows") * _number(layout, "cols") != numbers.size:
        raise InputError(f"its {key} has {numbers.size} numbers, not rows times cols; mend it, with decimal points")
    return numbers
