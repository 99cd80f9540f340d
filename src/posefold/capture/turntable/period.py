"""How many frames one steady turn takes, from the frames alone."""

from typing import NamedTuple

import numpy as np

from posefold.capture.turntable.settings import PERIOD
from posefold.errors import InputError
from posefold.geometry import Array

CURE = "or give the degrees between frames with --step"
BLANK_ENDS = f"the turn starts and ends on a blank side, which hides its length; start it facing a mark, {CURE}"
NOT_CLOSED = f"the frames never come back to the first one; film a little over one steady turn, {CURE}"


class TurnTiming(NamedTuple):
    start: int  # the last frame before the turning begins
    period: float  # in frames, after which they repeat
    closing: float | None = None  # the frames also end where they began, after this many
    is_unclear: bool = False  # the period's repeat is rough, so the turn may as well be the closing


def find_turn(frames: Array) -> TurnTiming:
    """Time the turn. `frames` is (count, values), and holds small pictures of the part of the scene that moves."""
    if len(frames) < PERIOD.least_frames:
        raise InputError(
            f"{len(frames)} frames are too few to find the turn; give at least {PERIOD.least_checked}, {CURE}"
        )
    centred = (frames - frames.mean(axis=0)).astype(np.float32)
    products = centred @ centred.T / centred.shape[1]
    energy = np.diag(products)
    distances = np.maximum(energy[:, None] + energy - 2 * products, 0)
    only_noise = np.diag(distances, 1).mean() > 0.9 * distances.mean() and distances.mean() < PERIOD.most_noise
    if only_noise or distances.mean() < PERIOD.least_change:
        raise InputError("nothing turns in these frames; film a full turn of an object whose sides can be told apart")
    start, end = _pause(distances), len(frames) - _pause(distances[::-1, ::-1])
    if end - start == len(frames) - 1 and _is_usual_count(len(frames)):  # one small step is no pause
        start, end = 0, len(frames)
    distances = distances[start:end, start:end] / distances.mean()
    (repeat, is_exact), closing = _repeat(distances), _closing(distances)
    if repeat and closing and _is_usual_count(closing) and closing - repeat < PERIOD.short_overlap + 0.5:
        repeat = repeat if is_exact and closing - repeat > 1.5 else closing
    if repeat and closing and not is_exact and distances[0, -1] < PERIOD.related:
        turns = closing / repeat
        if abs(closing - repeat) > 1 and abs(turns - round(turns)) < 0.08:
            return TurnTiming(start, repeat, closing, is_unclear=True)
    if period := repeat or closing:
        return TurnTiming(start, period, closing)
    if _from_the_ends(distances)[-1] < PERIOD.blank and distances[0, -1] <= PERIOD.repeat:
        raise InputError(BLANK_ENDS)
    raise InputError(NOT_CLOSED)


def _pause(distances: Array) -> int:
    """Count the frames before the turning begins. A label that comes into sight begins gently, and is no pause."""
    steps = np.diag(distances, 1)
    usual = np.quantile(steps, 0.75)
    still = int(np.argmax(distances[0] > distances[0, 1] * 2 + 0.02 * usual)) - 1
    abrupt = still > 0 and steps[:still].max() < 0.1 * steps[still : still + 2].max() > 0.02 * usual
    return still if abrupt and len(distances) - still >= PERIOD.least_frames else 0


def _repeat(distances: Array) -> tuple[float | None, bool]:
    """Find the first lag at which the frames repeat as well as they ever do, and whether that leaves no doubt."""
    count = len(distances)
    by_lag = np.array([np.diag(distances, lag).mean() for lag in range(count)])
    departed = np.maximum.accumulate(by_lag) > 0.7
    found = []
    for lag in range(PERIOD.least_frames - 1, count - 1):
        # The same frames at each lag, so that the parabola is not skewed by what enters or leaves the overlap.
        before, here, after = (np.diag(distances, lag + shift)[: count - lag - 1].mean() for shift in (-1, 0, 1))
        if not (departed[lag] and before > here <= after):
            continue
        offset = (before - after) / (2 * (before + after - 2 * here))
        step = np.diag(distances, 1)[: count - lag].mean()
        excess = here - 1.5 * abs(offset) * step  # less what falling between two frames explains
        early = np.diag(distances, lag - max(round(0.03 * lag), 2))[: count - lag].mean()
        sharp = step > 10 / lag**2 and early > 2 * here  # two blank stretches match too, but at any lag
        if sharp and excess < PERIOD.repeat and here < step + PERIOD.repeat / 4:
            is_exact = excess < PERIOD.exact and (count - lag > PERIOD.short_overlap or here < step / 2)
            found.append((float(lag + offset), max(excess, 0), bool(is_exact)))
    best = min((excess for _, excess, _ in found), default=0)
    return next(
        ((lag, is_exact) for lag, excess, is_exact in found if excess <= 2 * best + PERIOD.exact), (None, False)
    )


def _from_the_ends(distances: Array) -> Array:
    """Tell how far the picture has moved, frame by frame, a little way in from the first and from the last."""
    reach = max(round(0.03 * len(distances)), 2)
    return np.maximum.accumulate(distances[0, : reach + 1] + distances[-1, ::-1][: reach + 1]) / 2


def _closing(distances: Array) -> float | None:
    """Find the period of frames that end where they began, or just short of it."""
    count, away = len(distances), _from_the_ends(distances)
    reach = len(away) - 1
    approaching = distances[0, -1] < (distances[0, -1 - reach] + distances[reach, -1]) / 2
    if away[-1] < PERIOD.blank:
        return None
    if _is_usual_count(count) and _is_seamless(distances):
        return float(count)
    if not (approaching and distances[0, -1] < away[-1]):
        return None
    gap = float(np.interp(np.sqrt(distances[0, -1]), np.sqrt(away), np.arange(reach + 1)))
    if count < PERIOD.most_photographs:
        return None if gap > PERIOD.widest_seam else float(count - (gap < 0.4 and not _is_usual_count(count)))
    return float(count - 1 + round(gap))


def _is_usual_count(count: float) -> bool:
    """Tell whether so many photographs divide a turn into whole degrees, as a stepping turntable does."""
    return count < PERIOD.most_photographs and 360 % count == 0


def _is_seamless(distances: Array) -> bool:
    """Tell whether the last frame leads to the first as others lead to their next. One frame may have been jolted."""
    looped = np.arange(len(distances))
    steps = np.min(
        [distances[looped - back, (looped + on) % len(looped)] for back, on in [(1, 0), (2, 0), (1, 1)]], axis=0
    )
    return bool(steps[0] < min(PERIOD.seam * np.quantile(steps[2:-1], 0.95), PERIOD.related))
