"""Folders of images that are labelled with an object and a viewing direction: by a table, or by their names."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from posefold.errors import InputError, UsageError
from posefold.formats.images import image_files, read_image
from posefold.formats.views_table import Label, read_views_table
from posefold.geometry.sampling import reduced
from posefold.records import KnownObject, View

MAX_VIEWS = 50_000
MAX_SIDE = 1024  # larger views are reduced to this
MAX_PIXELS = 300_000_000  # of all views together, once reduced

_COIL_NAME = re.compile(r"(obj\d+)__(\d+)", re.IGNORECASE)
_ETH_NAME = re.compile(r"(([a-z]+)\d+)-(\d{3})-(\d{3})", re.IGNORECASE)


def is_labelled_views(folder: Path) -> bool:
    """Tell whether this is a folder with `views.csv`, that table itself, or a folder with COIL's or ETH-80's names."""
    return bool(_table(folder) or (folder.is_dir() and (_coil_files(folder) or _eth_labels(folder))))


def read_labels(folder: Path, step: float | None = None, strangers: bool = False) -> list[Label]:
    """Read the label of each image. `step` is the degrees that one unit stands for in a COIL file's number."""
    if table := _table(folder):
        return read_views_table(table, strangers)
    if labels := _coil_labels(folder, step) or _eth_labels(folder):
        return labels
    raise InputError(f"{folder} holds no labelled views; add a views.csv with the columns image, object and azimuth")


def read_labelled_views(folder: Path, step: float | None = None) -> list[KnownObject]:
    """Read one object for each name. A view with no mask file gets a mask that is true everywhere."""
    labels = read_labels(folder, step)
    if len(labels) > MAX_VIEWS:
        raise InputError(f"{folder} has {len(labels)} views, and the limit is {MAX_VIEWS}; learn fewer at a time")
    views: dict[str, list[View]] = defaultdict(list)
    pixels = 0
    for count, label in enumerate(labels, 1):
        view = read_view(label)
        views[label.object].append(view)
        pixels += view.mask.size
        # Ten views tell how large the rest will be, so the refusal need not wait for them.
        if count >= 10 and pixels / count * len(labels) > MAX_PIXELS:
            raise InputError(
                f"the views in {folder} come to more than {MAX_PIXELS // 10**6} megapixels; "
                "crop them to the object, or learn fewer at a time"
            )
    return [KnownObject(name, views=tuple(own)) for name, own in views.items()]


def read_view(label: Label) -> View:
    """Read the labelled image and its mask, reduced to `MAX_SIDE`."""
    image = read_image(label.image)
    height, width = image.shape[:2]
    mask = np.ones((height, width), bool)
    if label.mask:
        levels = read_image(label.mask).max(axis=2)
        if levels.shape != mask.shape:
            raise InputError(f"the mask {label.mask} is not {width}x{height} like its image; save it at that size")
        mask = levels > levels.max() / 2
    image = reduced(image, MAX_SIDE)
    mask = reduced(mask.astype(np.float32), MAX_SIDE) > 0.5
    if not mask.any():
        raise InputError(f"the mask {label.mask} is empty; paint the object white on black")
    return View(image, mask, label.azimuth, label.elevation, label.instance)


def _table(source: Path) -> Path | None:
    candidates = sorted(source.iterdir()) if source.is_dir() else [source]
    return next((path for path in candidates if path.name.casefold() == "views.csv" and path.is_file()), None)


def _coil_files(folder: Path) -> list[tuple[Path, str, int]]:
    names = ((path, _COIL_NAME.fullmatch(path.stem)) for path in image_files(folder))
    return [(path, name[1].lower(), int(name[2])) for path, name in names if name]


def _coil_labels(folder: Path, step: float | None) -> list[Label]:
    files = _coil_files(folder)
    if not files:
        return []
    numbers = {number for _, _, number in files}
    if step is None:
        step = _coil_step(folder, numbers)
    if not (step > 0 and max(numbers) * step <= 360):
        raise UsageError(
            f"with --step {step:g} the files in {folder}, numbered up to {max(numbers)}, do not lie within one turn; "
            "give --step 5 for COIL-20's view numbers, or --step 1 for degrees"
        )
    return [Label(path, name, float(number * step % 360)) for path, name, number in files]


def _coil_step(folder: Path, numbers: set[int]) -> float:
    """COIL-20 counts views from 0 to 71, and COIL-100 gives degrees in fives. Only most of a turn tells which."""
    in_fives = all(number % 5 == 0 for number in numbers)
    if in_fives and (max(numbers) > 71 or numbers == {0}):
        return 1
    if not in_fives and 66 <= max(numbers) <= 71:
        return 5
    raise UsageError(
        f"the numbers of the files in {folder} ({min(numbers)} to {max(numbers)}) could be views or degrees; "
        "give the degrees for one unit, as --step 5 for COIL-20's view numbers or --step 1 for degrees"
    )


def _eth_labels(folder: Path) -> list[Label]:
    """ETH-80 has a folder for each instance, and `cow3-066-027` is 66 degrees from the pole at azimuth 27."""
    labels = []
    instances = sorted(path for path in folder.iterdir() if re.fullmatch(r"[a-zA-Z]+\d+", path.name) and path.is_dir())
    for path in (path for parent in (folder, *instances) for path in image_files(parent)):
        name = _ETH_NAME.fullmatch(path.stem)
        if name and int(name[3]) <= 180 and int(name[4]) < 360:
            mask = path.parent / "maps" / f"{path.stem}-map.png"
            labels.append(
                Label(path, name[2], float(name[4]), 90.0 - int(name[3]), name[1], mask if mask.is_file() else None)
            )
    return labels
