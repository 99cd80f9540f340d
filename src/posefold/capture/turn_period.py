"""How many frames one steady turn takes, from the frames alone."""

from typing import NamedTuple

import numpy as np

from posefold.errors import InputError
from posefold.geometry import Array

_LEAST_FRAMES = 8
_PHOTOGRAPHS = 100  # fewer frames than this are taken to divide the turn evenly
_LEAST_CHANGE = 0.5  # mean square grey levels between unrelated frames; less is noise
_MOST_NOISE = 30.0
_REPEAT = 0.04  # of that change: frames that differ by less show the same side
_CURE = "or give the degrees between frames with --step"


class Turn(NamedTuple):
    start: int  # the last frame before the turning begins
    period: float  # in frames


def find_turn(frames: Array) -> Turn:
    """`frames` is (count, values): small pictures of the part of the scene that moves."""
    if len(frames) < _LEAST_FRAMES:
        raise InputError(f"{len(frames)} frames are too few to find the turn; give at least {_LEAST_FRAMES}, {_CURE}")
    centred = (frames - frames.mean(axis=0)).astype(np.float32)
    products = centred @ centred.T / centred.shape[1]
    energy = np.diag(products)
    distances = np.maximum(energy[:, None] + energy - 2 * products, 0)
    only_noise = np.diag(distances, 1).mean() > 0.9 * distances.mean() and distances.mean() < _MOST_NOISE
    if only_noise or distances.mean() < _LEAST_CHANGE:
        raise InputError("nothing turns in these frames; film a full turn of an object whose sides can be told apart")
    start, end = _pause(distances), len(frames) - _pause(distances[::-1, ::-1])
    distances = distances[start:end, start:end] / distances.mean()
    period = _repeat(distances) or _closing(distances)
    if period is None:
        raise InputError(f"the frames never come back to the first one; film a little over one steady turn, {_CURE}")
    return Turn(start, period)


def _pause(distances: Array) -> int:
    """How many frames pass before the turning begins. A label that comes into sight begins gently, and is no pause."""
    steps = np.diag(distances, 1)
    usual = np.quantile(steps, 0.75)
    still = int(np.argmax(distances[0] > distances[0, 1] * 2 + 0.02 * usual)) - 1
    abrupt = still > 0 and steps[:still].max() < 0.1 * steps[still : still + 2].max() > 0.02 * usual
    return still if abrupt and len(distances) - still >= _LEAST_FRAMES else 0


def _repeat(distances: Array) -> float | None:
    """The first lag at which the frames repeat as well as they ever do."""
    count = len(distances)
    by_lag = np.array([np.diag(distances, lag).mean() for lag in range(count)])
    departed = np.maximum.accumulate(by_lag) > 0.7
    found = []
    for lag in range(_LEAST_FRAMES - 1, count - 1):
        # The same frames at each lag, so that the parabola is not skewed by what enters or leaves the overlap.
        before, here, after = (np.diag(distances, lag + shift)[: count - lag - 1].mean() for shift in (-1, 0, 1))
        if not (departed[lag] and before > here <= after):
            continue
        offset = (before - after) / (2 * (before + after - 2 * here))
        step = np.diag(distances, 1)[: count - lag].mean()
        excess = here - 1.5 * abs(offset) * step  # less what falling between two frames explains
        early = np.diag(distances, lag - max(round(0.03 * lag), 2))[: count - lag].mean()
        sharp = step > 10 / lag**2 and early > 2 * here  # two blank stretches match too, but at any lag
        if sharp and excess < _REPEAT and here < step + _REPEAT / 4:
            found.append((lag + offset, max(excess, 0)))
    best = min((excess for _, excess in found), default=0)
    return next((float(lag) for lag, excess in found if excess <= 2 * best + _REPEAT / 8), None)


def _closing(distances: Array) -> float | None:
    """The period of frames that end where they began, or just short of it."""
    count = len(distances)
    reach = max(round(0.03 * count), 2)
    away = np.maximum.accumulate(distances[0, : reach + 1] + distances[-1, ::-1][: reach + 1]) / 2
    if away[-1] < 0.004:
        if distances[0, -1] > _REPEAT:
            return None
        raise InputError(
            f"the turn starts and ends on a blank side, which hides its length; start it facing a mark, {_CURE}"
        )
    approaching = distances[0, -1] < (distances[0, -1 - reach] + distances[reach, -1]) / 2
    if not (approaching and distances[0, -1] < away[-1]):
        return None
    gap = float(np.interp(np.sqrt(distances[0, -1]), np.sqrt(away), np.arange(reach + 1)))
    if count < _PHOTOGRAPHS:
        return None if gap > 1.5 + count / 60 else float(count - (gap < 0.4))
    return float(count - 1 + round(gap))
