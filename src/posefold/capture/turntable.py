"""From one steady turn before a fixed camera to labelled views."""

from collections.abc import Iterable
from typing import Literal

import cv2
import numpy as np

from posefold.capture.pictures import reduced
from posefold.capture.turn_period import Turn, find_turn
from posefold.errors import InputError, UsageError
from posefold.features.background import foreground_mask
from posefold.geometry import Array
from posefold.records import Box, KnownObject, Progress, View, no_progress

MAX_FRAMES = 7200
_MOST_VIEWS = 72
_MOST_KEPT = 320  # frames held at `_VIEW_SIDE`; past that, every second one is let go
_VIEW_SIDE = 800
_SMALL_SIDE = 96
_CUT_SIDE = 200
_MOST_ON_BORDER = 0.2
_MOVING_VALUES = 3000


def turntable_object(
    name: str,
    images: Iterable[Array],
    direction: Literal["cw", "ccw"],
    step: float | None = None,
    box: Box | None = None,
    progress: Progress = no_progress,
) -> KnownObject:
    """The first image is azimuth 0. Seen from above, azimuth rises with a clockwise turn, as it does for a shape.

    `step` is the degrees between images; without it they must hold a full turn. `box` holds the object throughout.
    """
    if step is not None and not 0 < step < 360:
        raise UsageError(f"--step {step:g} is no step of a turn; give the degrees between frames, above 0")
    kept, small, box = _read(images, box, step)
    change = small.std(axis=0).max(axis=2)
    turn = Turn(0, 360 / step) if step else find_turn(_moving_values(small, change))
    numbers = np.array([number for number in kept if turn.start <= number < turn.start + turn.period - 0.25])
    if len(numbers) > _MOST_VIEWS:
        numbers = numbers[np.linspace(0, len(numbers), _MOST_VIEWS, endpoint=False).astype(int)]
    views = []
    for done, number in enumerate(numbers, 1):
        turned = float((number - turn.start) * 360 / turn.period)
        azimuth = turned if direction == "cw" else (360 - turned) % 360
        views.append(View(kept[number], _mask(kept[number], change, box), azimuth))
        progress("masking the turn", done, len(numbers))
    return KnownObject(name, views=tuple(views))


def _read(images: Iterable[Array], box: Box | None, step: float | None) -> tuple[dict[int, Array], Array, Box | None]:
    """Evenly spaced frames by number, a small copy of every frame, and the box in the kept frames' pixels."""
    kept: dict[int, Array] = {}
    small: list[Array] = []
    stride, size, kept_box = 1, None, None
    for number, image in enumerate(images):
        if step and number * step >= 360:
            break
        if number == MAX_FRAMES:
            raise InputError(f"a turn may have {MAX_FRAMES} frames at most; trim the video to a little over one turn")
        size = size or image.shape
        if image.shape != size:
            raise InputError(f"frame {number} differs in size from the first; take the whole turn with one camera")
        view, kept_box = _around(image, box)
        view = view.copy()  # a slice would keep its whole frame in memory
        small.append(reduced(view, _SMALL_SIDE))
        if number % stride == 0:
            kept[number] = view
        if len(kept) > _MOST_KEPT:
            stride *= 2
            kept = {number: view for number, view in kept.items() if number % stride == 0}
    if not small:
        raise InputError("the turn has no frames; give a video or a folder of photographs")
    return kept, np.stack(small), kept_box


def _around(image: Array, box: Box | None) -> tuple[Array, Box | None]:
    """The box with some background, or the whole image, reduced; and where the box lies in that."""
    if box is None:
        return reduced(image, _VIEW_SIDE), None
    whole = Box(0, 0, image.shape[1], image.shape[0])
    box = box.intersection(whole)
    if min(box.width, box.height) < 8:
        raise UsageError(f"the box misses the {whole.width}x{whole.height} frame; give X,Y,W,H around the object")
    margin = 0.2 * max(box.width, box.height)
    padded = Box(box.x - margin, box.y - margin, box.width + 2 * margin, box.height + 2 * margin)
    x, y, width, height = map(int, padded.intersection(whole))
    view = reduced(image[y : y + height, x : x + width], _VIEW_SIDE)
    return view, Box(*np.array([box.x - x, box.y - y, box.width, box.height]) * view.shape[1] / width)


def _moving_values(small: Array, change: Array) -> Array:
    """The colours of the pixels that change most, with the flicker of lamps and of the exposure divided out."""
    pixels = small.reshape(len(small), -1, 3)
    order = np.argsort(-change, axis=None)
    moving = order[: min(_MOVING_VALUES // 3, int((change >= 0.25 * change.max()).sum()))]
    exposure = pixels[:, order[len(order) // 2 :]].mean(axis=(1, 2)) + 20
    return np.asarray(pixels[:, moving].reshape(len(small), -1) * (exposure.mean() / exposure)[:, None])


def _mask(image: Array, change: Array, box: Box | None) -> Array:
    """What stands before a plain background. In clutter, a graph cut that starts from the box, or from what moves."""
    height, width = image.shape[:2]
    inside = np.full((height, width), box is None)
    if box is not None:
        x, y, across, down = map(round, box)
        inside[y : y + down, x : x + across] = True
    plain = foreground_mask(image)
    if np.concatenate([plain[0], plain[-1], plain[:, 0], plain[:, -1]]).mean() < _MOST_ON_BORDER:
        # Other things may stand before the same background, but they do not turn.
        _, parts = cv2.connectedComponents(np.uint8(plain & inside))
        turning = np.bincount(parts.ravel(), cv2.resize(change, (width, height)).ravel() > 0.25 * change.max())
        turning[0] = 0
        if turning.any():
            return np.asarray((turning > 0.05 * turning.max())[parts])
    colours = reduced(image, _CUT_SIDE)
    size = colours.shape[1], colours.shape[0]
    moves = cv2.medianBlur(np.uint8(cv2.resize(change, size) > 0.25 * change.max()), 3)
    if box is None:
        likely = _largest_part(cv2.morphologyEx(moves, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8)))
        possible = cv2.distanceTransform(np.uint8(~likely), cv2.DIST_L2, 3) < 0.6 * np.sqrt(likely.sum())
    else:
        likely = possible = cv2.resize(np.uint8(inside), size, interpolation=cv2.INTER_NEAREST) > 0
    if likely.sum() < 25 or (~likely).sum() < 25:
        return inside
    labels = np.select([likely, possible], [cv2.GC_PR_FGD, cv2.GC_PR_BGD], cv2.GC_BGD).astype(np.uint8)
    cv2.setRNGSeed(0)
    cv2.grabCut(colours, labels, None, None, None, 2, cv2.GC_INIT_WITH_MASK)
    cut = _largest_part((labels == cv2.GC_PR_FGD).astype(np.uint8))
    return np.asarray(cv2.resize(np.float32(cut if cut.sum() > 0.1 * likely.sum() else likely), (width, height)) > 0.5)


def _largest_part(marked: Array) -> Array:
    """The largest connected part, with its holes filled."""
    outlines, _ = cv2.findContours(marked, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    largest = sorted(outlines, key=cv2.contourArea)[-1:]
    return np.asarray(cv2.drawContours(np.zeros_like(marked), largest, -1, 1, cv2.FILLED) > 0)
