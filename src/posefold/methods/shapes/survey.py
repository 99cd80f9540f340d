"""One pass of the backbone over the whole image, at every scale, shared by all objects."""

from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from posefold.compute import parallel_map
from posefold.features.backbone import PATCH, load_backbone
from posefold.fitted import fitted_weights
from posefold.geometry import Array
from posefold.geometry.sampling import pixel_grid
from posefold.methods.shapes.colours import colour_coordinates
from posefold.methods.shapes.framing import LAYERS
from posefold.records import Box

FINEST_PITCH = 10.7  # pixels a patch, at which an object of 40 pixels spans four
_TILE, _UNTILED = 24, 32  # patches a side: attention costs the square of a tile's patches
_OVERLAP = 1
_FEWEST_PATCHES = 9  # across the coarsest level
_LEAST_DETAIL = 12  # grey levels by which a tile must differ somewhere from the next level's, to be worth a pass
_ALWAYS_SURVEYED = 3000  # patches of a level that is never skipped

_Tile = tuple[Array, tuple[int, int], tuple[int, int]]  # a level's image, and the tile's rows and columns of patches


class Survey(NamedTuple):
    """The patches of all levels, in one list."""

    descriptors: Array  # (n, dimensions)
    centres: Array  # (n, 2) pixels of the image
    pitches: Array  # (n,) pixels from one patch to the next


def patch_features(image: Array) -> Array:
    """Give the backbone's features (rows, columns, 768) of an image of whole patches, followed by their colours."""
    layers = [tokens.patches[0] for tokens in load_backbone(LAYERS, threaded=False)(image[None])]
    colours = cv2.resize(image, layers[0].shape[1::-1], interpolation=cv2.INTER_AREA)
    return np.dstack([*layers, colour_coordinates(colours.reshape(-1, 3)).reshape(*colours.shape[:2], -1)])


def describe(features: Array) -> Array:
    """Shorten `patch_features` to the descriptors that every object's head reads."""
    weights = fitted_weights("survey")
    return np.asarray((features.reshape(-1, features.shape[-1]) - weights["mean"]) @ weights["projection"])


def survey(image: Array, region: Box, finest_pitch: float = FINEST_PITCH, levels: int = 99) -> Survey:
    """Describe `region` (whole pixels) in levels that each have half the resolution of the last."""
    x, y, width, height = (int(value) for value in region)
    image, pitch = image[y : y + height, x : x + width], min(finest_pitch, max(width, height) / 16)
    tiles: list[_Tile] = []
    while not tiles or (levels and max(width, height) / pitch >= _FEWEST_PATCHES):
        columns, rows = max(round(width / pitch), 1), max(round(height / pitch), 1)
        method = cv2.INTER_AREA if columns * PATCH < image.shape[1] else cv2.INTER_LINEAR
        image = cv2.resize(image, (columns * PATCH, rows * PATCH), interpolation=method)
        tiles += [(image, down, across) for down in _spans(rows) for across in _spans(columns)]
        pitch, levels = 2 * pitch, levels - 1

    def survey_tile(tile: _Tile) -> Survey:
        level, (top, bottom), (left, right) = tile
        above, before = min(top, _OVERLAP), min(left, _OVERLAP)
        part = level[(top - above) * PATCH : (bottom + _OVERLAP) * PATCH]
        part = part[:, (left - before) * PATCH : (right + _OVERLAP) * PATCH]
        if level[..., 0].size > _ALWAYS_SURVEYED * PATCH**2 and not _has_small_things(part):
            dimensions = fitted_weights("survey")["projection"].shape[1]
            return Survey(np.empty((0, dimensions), np.float32), np.empty((0, 2)), np.empty(0))
        features = patch_features(part)[above : above + bottom - top, before : before + right - left]
        pitches = np.array([width, height]) * PATCH / level.shape[1::-1]
        cells = np.add(pixel_grid(right - left, bottom - top).reshape(-1, 2), (left + 0.5, top + 0.5))
        centres = np.add(cells * pitches, (x - 0.5, y - 0.5))
        return Survey(describe(features), centres, np.full(len(centres), pitches.mean()))

    # The largest first, so that the cores finish together.
    parts = parallel_map(survey_tile, sorted(tiles, key=lambda tile: -np.ptp(tile[1]) * np.ptp(tile[2])))
    return Survey(*map(np.concatenate, zip(*parts, strict=True)))


def _has_small_things(tile: Array) -> bool:
    """Say whether a tile holds sharp edges. Without them, a thing of a few patches could not be told anyway."""
    fine = cv2.pyrDown(tile)
    return bool(cv2.absdiff(fine, cv2.GaussianBlur(fine, (5, 5), 1.2)).max() > _LEAST_DETAIL)


def _spans(length: int) -> list[tuple[int, int]]:
    count = 1 if length <= _UNTILED else -(-length // _TILE)
    return list(pairwise(int(edge) for edge in np.linspace(0, length, count + 1)))
