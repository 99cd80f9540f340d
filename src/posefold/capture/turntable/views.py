"""From one steady turn before a fixed camera to labelled views."""

from collections.abc import Iterable
from functools import cache
from typing import Literal

import numpy as np

from posefold.capture.turntable.masks import turning_mask
from posefold.capture.turntable.period import BLANK_ENDS, CURE, NOT_CLOSED, TurnTiming, find_turn
from posefold.capture.turntable.seam import measure_seam
from posefold.capture.turntable.settings import FRAMES, PERIOD
from posefold.capture.turntable.whole_turn import periods_in_a_turn
from posefold.errors import InputError, UsageError
from posefold.geometry import Array
from posefold.geometry.sampling import reduced
from posefold.records import Box, KnownObject, Progress, View, no_progress, with_progress

MAX_FRAMES = 7200


def turntable_object(
    name: str,
    images: Iterable[Array],
    direction: Literal["cw", "ccw"],
    step: float | None = None,
    box: Box | None = None,
    progress: Progress = no_progress,
) -> KnownObject:
    """Label the images from azimuth 0 on. Seen from above, it rises with a clockwise turn, as it does for a shape.

    `step` is the degrees between images; without it they must hold a full turn. `box` holds the object throughout.
    """
    if step is not None and not 0 < step < 360:
        raise UsageError(f"--step {step:g} is no step of a turn; give the degrees between frames, above 0")
    kept, small, box = _read(images, box, step)
    change = small.std(axis=0).max(axis=2)
    turn = TurnTiming(0, 360 / step) if step else find_turn(_moving_values(small, change))
    mask_of = cache(lambda number: turning_mask(kept[number], change, box))

    def labelled(period: float) -> list[View]:
        numbers = np.array([number for number in kept if turn.start <= number < turn.start + period - 0.25])
        if len(numbers) > FRAMES.most_views:
            numbers = numbers[np.linspace(0, len(numbers), FRAMES.most_views, endpoint=False).astype(int)]
        azimuths = (1 if direction == "cw" else -1) * (numbers - turn.start) * 360 / period % 360
        pairs = with_progress(list(zip(numbers, azimuths.tolist(), strict=True)), "masking the turn", progress)
        return [View(kept[number], mask_of(number), azimuth) for number, azimuth in pairs]

    views = labelled(turn.period)
    while not step and (count := periods_in_a_turn(views)) > 1:
        turn = _lengthened(turn, count, len(small))
        views = labelled(turn.period)
    if turn.is_unclear:
        raise InputError(
            f"the frames nearly repeat after {turn.period:.0f} and again after {turn.closing:.0f}, so the length of a "
            f"turn is unclear; film on for another quarter of a turn, {CURE}"
        )
    if not step:
        _check_whole(views, kept, turn)
    return KnownObject(name, views=tuple(views))


def _check_whole(views: list[View], kept: dict[int, Array], turn: TurnTiming) -> None:
    """Refuse a turn whose end only resembles its beginning, or whose steps are too wide to show that."""
    if (count := round(turn.period)) < PERIOD.least_checked:
        raise InputError(
            f"with fewer than {PERIOD.least_checked} frames a turn, a part of a turn can pass for a whole one; give "
            f"--step {360 / count:.4g} if {count} of these make one turn, or else the true step"
        )
    off_by, ending = min((abs(turn.start + turn.period - number), number) for number in kept)
    seam = measure_seam(views, kept[ending], 360 * off_by / turn.period)
    if seam.is_broken:
        raise InputError(NOT_CLOSED)
    if seam.is_blank and turn.period == turn.closing:  # frames that go on past the turn have shown its length
        raise InputError(BLANK_ENDS)


def _lengthened(turn: TurnTiming, count: int, frames: int) -> TurnTiming:
    """Take `count` periods for the turn, if the frames hold that many."""
    period = count * turn.period
    if turn.closing and abs(turn.closing - period) < 0.04 * period:
        period = turn.closing
    if turn.start + period > frames + 0.5 + 0.01 * period:
        raise InputError(
            f"the object looks alike after {turn.period:.0f} frames, but it moves as if a turn took about "
            f"{period:.0f}, and there are {frames}; film a little over one whole turn, {CURE}"
        )
    return TurnTiming(turn.start, period, turn.closing)


def _read(images: Iterable[Array], box: Box | None, step: float | None) -> tuple[dict[int, Array], Array, Box | None]:
    """Keep evenly spaced frames by number, a small copy of every frame, and the box in the kept frames' pixels."""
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
        small.append(reduced(view, FRAMES.small_side))
        if number % stride == 0:
            kept[number] = view
        if len(kept) > FRAMES.most_kept:
            stride *= 2
            kept = {number: view for number, view in kept.items() if number % stride == 0}
    if not small:
        raise InputError("the turn has no frames; give a video or a folder of photographs")
    return kept, np.stack(small), kept_box


def _around(image: Array, box: Box | None) -> tuple[Array, Box | None]:
    """Cut and reduce the box with some background, or the whole image, and tell where the box lies in that."""
    if box is None:
        return reduced(image, FRAMES.view_side), None
    whole = Box(0, 0, image.shape[1], image.shape[0])
    box = box.intersection(whole)
    if min(box.width, box.height) < 8:
        raise UsageError(f"the box misses the {whole.width}x{whole.height} frame; give X,Y,W,H around the object")
    x, y, width, height = map(int, box.widened(0.2).intersection(whole))
    view = reduced(image[y : y + height, x : x + width], FRAMES.view_side)
    return view, Box(*np.array([box.x - x, box.y - y, box.width, box.height]) * view.shape[1] / width)


def _moving_values(small: Array, change: Array) -> Array:
    """Give the colours of the pixels that change most, with the flicker of lamps and exposure divided out."""
    pixels = small.reshape(len(small), -1, 3)
    order = np.argsort(-change, axis=None)
    moving = order[: min(FRAMES.moving_values // 3, int((change >= FRAMES.moving * change.max()).sum()))]
    exposure = pixels[:, order[len(order) // 2 :]].mean(axis=(1, 2)) + 20
    return np.asarray(pixels[:, moving].reshape(len(small), -1) * (exposure.mean() / exposure)[:, None])
