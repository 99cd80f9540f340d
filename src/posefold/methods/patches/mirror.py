"""Telling a part from its mirror image, which differs in too few places to lower a mean over the whole of it."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree
from scipy.special import expit

from posefold.geometry import Array, Pose, Shape, render
from posefold.geometry.crop import Photo
from posefold.methods.patches.appearance import fit_appearance
from posefold.methods.patches.edges import find_edges
from posefold.methods.patches.framing import frame_object
from posefold.methods.patches.refine import Fit, fine_fit, rough_fit, slope_evidence

_SIZE = 320
_SAME_EDGE = 3.0  # pixels
_BY_CHANCE = 0.4  # the support that says nothing: a true edge can be invisible under this light
_DECISIVE = 20  # pixels of edge


def shows_mirror_image(shape: Shape, planes: Sequence[tuple[Array, Array]], photo: Photo, fit: Fit) -> bool:
    """Whether the shape, reflected in one of these planes (point, normal), clearly fits the photograph better."""
    mirrors = [
        Shape(shape.vertices - 2 * np.outer((shape.vertices - point) @ normal, normal), shape.faces)
        for point, normal in planes
    ]
    rough = [(mirror, rough_fit(mirror, photo, fit.camera_from_object)) for mirror in mirrors]
    mirror, start = max(rough, key=lambda pair: pair[1].outline_support + pair[1].sharpness)
    rival = fine_fit(mirror, photo, start)
    return _edge_advantage(photo, (mirror, rival.camera_from_object), (shape, fit.camera_from_object)) > _DECISIVE


def _edge_advantage(photo: Photo, first: tuple[Shape, Pose], second: tuple[Shape, Pose]) -> float:
    """In pixels of edge, how much better the photograph bears out what the first alone predicts than the second."""
    crop = frame_object(*second, _SIZE, 1.3)
    photograph = photo.cut(crop).astype(np.float32)
    predicted = []
    for shape, camera_from_object in first, second:
        rendering = render(shape, crop.camera, crop.crop_from_camera @ camera_from_object)
        predicted.append(find_edges(rendering, fit_appearance(rendering, photograph, shape.is_plain).image, _SIZE**2))
    merits = []
    for own, other in predicted, predicted[::-1]:
        alone = (KDTree(other.pixels).query(own.pixels)[0] > _SAME_EDGE) & photo.sees(crop, own.pixels)
        merits.append((expit(slope_evidence(own, photograph, 2).max(axis=1))[alone] - _BY_CHANCE).sum())
    return float(merits[0] - merits[1])
