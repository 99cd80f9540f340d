"""Directions and angles, over whole arrays."""

import numpy as np
from numpy.typing import ArrayLike

from posefold.geometry.pose import Array


def unit(vectors: Array) -> Array:
    """Each vector along the last axis at length 1. A zero vector stays zero."""
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))


def signed_degrees(degrees: ArrayLike) -> Array:
    """The same angles, from -180 up to 180."""
    return np.asarray(np.add(degrees, 180) % 360 - 180)
