"""Sharp, well-spread pictures from a video or a folder of photographs."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import cv2
import numpy as np

from posefold.errors import InputError, UsageError
from posefold.formats.images import image_files, read_photo
from posefold.formats.orientation import upright_camera
from posefold.formats.video import is_video, read_frames, video_orientation
from posefold.geometry import Array, Camera
from posefold.records import Box, Progress

FEWEST_PICTURES = 8
MOST_PICTURES = 80
MOST_FRAMES = 20_000
LONGEST_SIDE = 1600
_FRAMES_TAKEN = 60
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Picture:
    """An upright photograph or frame whose pose is not known yet."""

    name: str
    image: Array
    camera: Camera | None  # the user's calibration
    guess: Camera | None  # from the EXIF, as a start where there is no calibration
    box: Box | None


def read_pictures(path: Path, camera: Camera | None, box: tuple[str, Box] | None, progress: Progress) -> list[Picture]:
    """In their own order. The one that the box is on is always among them."""
    read = _video_pictures if is_video(path) else _folder_pictures
    pictures = list(read(path, camera, box, progress))
    check_enough(len(pictures), f"{path} gives {len(pictures)} different pictures")
    return pictures


def check_enough(count: int, cause: str) -> None:
    if count < FEWEST_PICTURES:
        raise InputError(f"{cause}, and a shape needs {FEWEST_PICTURES}; take about 40, from all around the object")


def find_named(paths: Sequence[Path], wanted: str) -> int:
    """The index of the photograph that a --box names: by the end of its path, or by its name without the suffix."""
    parts = PurePosixPath(wanted.replace("\\", "/")).parts
    matches = [
        index
        for index, path in enumerate(paths)
        if path.parts[-len(parts) :] == parts or path.stem == wanted or path.resolve() == Path(wanted).resolve()
    ]
    if len(matches) != 1:
        problem = "several photographs" if matches else "none of the photographs"
        raise UsageError(f"--box names {wanted!r}, which is {problem}; give a file's name, such as {paths[0].name}")
    return matches[0]


def reduced(image: Array, longest_side: int = LONGEST_SIDE) -> Array:
    factor = longest_side / max(image.shape[:2])
    size = [max(round(side * factor), 1) for side in image.shape[1::-1]]
    return image if factor >= 1 else np.asarray(cv2.resize(image, size, interpolation=cv2.INTER_AREA))


def reduced_box(box: Box, image: Array, name: str) -> Box:
    """The part of a box that lies on the image, in the pixels of `reduced(image)`."""
    height, width = image.shape[:2]
    within = box.intersection(Box(0, 0, width, height))
    if within.area < 0.5 * box.area or min(within.width, within.height) < 16:
        raise UsageError(f"the box does not cover 16x16 pixels within {name}, which is {width}x{height}; give X,Y,W,H")
    return Box(*(side * min(LONGEST_SIDE / max(width, height), 1) for side in within))


def sharpest_along(images: Iterable[Array], count: int) -> tuple[list[int], int]:
    """Cut a sequence into `count` stretches of equal motion. Gives the sharpest image of each, and the length."""
    motion: list[float] = []
    sharpness, before = [], None
    for image in images:
        if len(motion) == MOST_FRAMES:
            raise InputError(f"there are over {MOST_FRAMES:,} frames; cut the video to one or two minutes")
        grey = reduced(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), 640)
        sharpness.append(cv2.meanStdDev(cv2.Laplacian(grey, cv2.CV_16S))[1].item())
        small = cv2.resize(grey, (160, 120), interpolation=cv2.INTER_AREA)
        motion.append(0.0 if before is None else _motion(before, small))
        before = small
    travelled = np.cumsum(motion)
    stretches = np.minimum(travelled / max(travelled[-1], count) * count, count - 1).astype(int)
    members = (np.flatnonzero(stretches == stretch) for stretch in np.unique(stretches))
    return [int(max(indices, key=sharpness.__getitem__)) for indices in members], len(motion)


def _motion(before: Array, after: Array) -> float:
    """How far the faster corners move, in pixels. The object itself stays put while a camera circles it."""
    corners = cv2.goodFeaturesToTrack(before, 60, 0.02, 5)
    if corners is None:
        return 0.0
    moved = cv2.calcOpticalFlowPyrLK(before, after, corners, None, winSize=(11, 11), maxLevel=2)[0]
    return float(min(np.quantile(np.linalg.norm(moved - corners, axis=-1), 0.7), 12))


def _video_pictures(
    path: Path, camera: Camera | None, box: tuple[str, Box] | None, progress: Progress
) -> Iterator[Picture]:
    if box and not box[0].isdecimal():
        raise UsageError(f"--box names {box[0]!r}; in a video, give a frame's number, counted from 0")

    def images() -> Iterator[Array]:
        for frame in read_frames(path):
            progress("choosing frames", frame.index, 0)
            yield frame.image

    chosen, count = sharpest_along(images(), _FRAMES_TAKEN)
    progress("choosing frames", count, count)
    boxes = {int(box[0]): box[1]} if box else {}
    if max(boxes, default=0) >= count:
        raise UsageError(f"--box names frame {max(boxes)}, and {path} ends at frame {count - 1}; name an earlier one")
    orientation = video_orientation(path)
    for index, _, image in read_frames(path):
        if index in chosen or index in boxes:
            yield _picture(f"frame {index}", image, orientation, camera, None, boxes.get(index))


def _folder_pictures(
    path: Path, camera: Camera | None, box: tuple[str, Box] | None, progress: Progress
) -> Iterator[Picture]:
    files = image_files(path)
    boxes = {find_named(files, box[0]): box[1]} if box else {}
    chosen = list(range(len(files)))
    if len(files) > MOST_PICTURES:
        chosen = np.linspace(0, len(files) - 1, MOST_PICTURES).round().astype(int).tolist()
        _log.info("%s holds %d photographs; using %d, evenly spaced", path, len(files), MOST_PICTURES)
    chosen = sorted({*chosen, *boxes})
    for done, index in enumerate(chosen, 1):
        image, orientation, guess = read_photo(files[index])
        yield _picture(files[index].name, image, orientation, camera, guess, boxes.get(index))
        progress("reading photographs", done, len(chosen))


def _picture(
    name: str, image: Array, orientation: int, camera: Camera | None, guess: Camera | None, box: Box | None
) -> Picture:
    small = reduced(image)
    try:
        camera = camera and upright_camera(camera, image.shape[1], image.shape[0], orientation)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    camera, guess = (lens and lens.resized(small.shape[1], small.shape[0]) for lens in (camera, guess))
    return Picture(name, small, camera, guess, box and reduced_box(box, image, name))


def by_camera(pictures: Sequence[Picture]) -> list[list[int]]:
    """The indices of the pictures, grouped by their size and what is known of their camera."""
    groups: dict[object, list[int]] = {}
    for index, picture in enumerate(pictures):
        groups.setdefault((picture.image.shape, picture.camera or picture.guess), []).append(index)
    return list(groups.values())
