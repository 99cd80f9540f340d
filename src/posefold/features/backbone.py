"""Pretrained features of 14 px patches, from DINOv2-small on onnxruntime."""

from functools import cache, lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from posefold.compute import core_count
from posefold.features.runtime import open_graph
from posefold.features.weights import network
from posefold.geometry import Array

PATCH = 14
LAYER = 9  # of 12: the one that tells what a patch shows, deep enough to tell an object from a room


class Tokens(NamedTuple):
    """One layer's output."""

    summary: Array  # (batch, 384): the class token
    patches: Array  # (batch, rows, columns, 384), or (batch, kept, 384) where only some were asked for


class Backbone:
    """Gives the tokens after each of `layers` (1 to 12, rising). It may be called from several threads.

    Activations are quantised over a whole call, so an image's tokens vary a little with the rest of its batch.
    """

    def __init__(self, layers: tuple[int, ...], threads: int) -> None:
        built = network(layers)
        self._session = open_graph(built["graph"].tobytes(), threads)
        self._class_token, self._trained_grid = built["class_token"], built["grid"]
        self._grid = lru_cache(maxsize=32)(self._resized_grid)

    def __call__(self, images: Array, keep: Array | None = None) -> list[Tokens]:
        """Describe `images`, which are (batch, height, width, 3) uint8 RGB with sides that are multiples of 14.

        `keep` (rows, columns) marks the patches that the network sees; the others cost nothing.
        """
        batch, rows, columns = len(images), images.shape[1] // PATCH, images.shape[2] // PATCH
        patches = images.reshape(batch, rows, PATCH, columns, PATCH, 3).swapaxes(2, 3)
        kept = np.ones((rows, columns), bool) if keep is None else keep
        inputs = {
            "patches": np.pad(patches[:, kept].reshape(batch, -1, PATCH * PATCH * 3), [(0, 0), (1, 0), (0, 0)]),
            "positions": np.vstack([self._class_token, self._grid(rows, columns)[kept]])[None],
        }
        layout = (batch, rows, columns, -1) if keep is None else (batch, int(kept.sum()), -1)
        return [Tokens(tokens[:, 0], tokens[:, 1:].reshape(layout)) for tokens in self._session.run(None, inputs)]

    def _resized_grid(self, rows: int, columns: int) -> Array:
        blocks = np.split(self._trained_grid, 3, axis=2)  # OpenCV takes 128 channels at most
        return np.dstack([cv2.resize(block, (columns, rows), interpolation=cv2.INTER_CUBIC) for block in blocks])


@cache
def load_backbone(layers: tuple[int, ...], *, threaded: bool = True) -> Backbone:
    """Give the shared instance. Ask for `threaded=False` when calling it from `parallel_map`."""
    return Backbone(layers, core_count() if threaded else 1)
