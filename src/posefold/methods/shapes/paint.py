"""Whether the thing at a pose has the mesh's paint. The comparer knows a print by its pattern, and lets hues pass."""

import cv2
import numpy as np

from posefold.geometry import Array
from posefold.methods.shapes.comparer import Comparison
from posefold.methods.shapes.settings import PAINT

_DARK = 20  # grey levels that are added to each channel, so that noise has no hue


def paint_log_odds(comparison: Comparison) -> float:
    """Give the log odds that both the print and the hues are the mesh's."""
    by_hue = (PAINT.other_hue - hue_gap(comparison)) / PAINT.hue_doubt
    return min(comparison.same_paint + PAINT.prior, by_hue)


def hue_gap(comparison: Comparison) -> float:
    """Give the mean distance between the visible cells' hues and the mesh's, once a lamp's tint is allowed for."""
    if comparison.learned.is_monochrome:
        return 0.0
    layers = comparison.image, comparison.rendering.albedo, comparison.has_colour
    size = comparison.visibility.shape
    seen, drawn, cover = (cv2.resize(one.astype(np.float32), size, interpolation=cv2.INTER_AREA) for one in layers)
    counted = (comparison.visibility > 0.5) & (cover > 0.9)
    if not counted.any():
        return 0.0
    seen, drawn = seen[counted] + _DARK, drawn[counted] + _DARK
    tint = np.median(np.log(seen / drawn), axis=0)
    lit = drawn * np.exp((tint - tint.mean()).clip(-PAINT.most_tint, PAINT.most_tint))
    return float(np.linalg.norm(_hues(seen) - _hues(lit), axis=1).mean())


def _hues(colours: Array) -> Array:
    return np.asarray(colours / colours.sum(axis=1, keepdims=True))
