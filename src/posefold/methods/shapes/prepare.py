"""Bringing an image within the range that the weights were fitted on: bright, calm, and sharp for its size."""

import cv2
import numpy as np

from posefold.geometry import Array, Camera, Plane
from posefold.geometry.crop import Photo
from posefold.methods.shapes.motion_blur import find_motion, without_motion

_WHITE, _MOST_GAIN = 210, 8  # the grey level that the brightest hundredth should reach
_CLEAN = 5.0  # grey levels of noise that need no smoothing
_LEAST_PIXELS = 640 * 480  # below which no image is reduced
_EMPTY, _SOFT = 0.48, 0.6  # the finest octave's contrast over the next one's, if enlarged twice and by a half
_BOLDEST = 100  # pixels whose contrast stands for an octave's: fewer than the outline of the smallest object has
_TINTED = 0.12  # the length of a light's log colour, from which it is worth taking out


def prepared(image: Array, camera: Camera, depth: Array | None = None, plane: Plane | None = None) -> Photo:
    """Drop the resolution that holds no detail, brighten a dark image, and smooth its noise."""
    while (least := np.sqrt(_LEAST_PIXELS / image[..., 0].size)) < 0.9 and (detail := _finest_detail(image)) < _SOFT:
        scale = max(0.5 if detail < _EMPTY else 0.65, least)
        width, height = round(scale * camera.width), round(scale * camera.height)
        image, camera = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), camera.resized(width, height)
    step = 1 + len(image) // 120
    gain = np.clip(_WHITE / (np.percentile(image[::step, ::step].max(axis=2), 99) + 1), 1, _MOST_GAIN)
    # The median of a pixel's second difference is its noise's deviation times 1.65.
    noise = gain * np.median(np.abs(cv2.Sobel(image[::step, :, 1].copy(), cv2.CV_32F, 2, 0, ksize=1))) / 1.65
    if gain > 1:
        image = cv2.convertScaleAbs(image, alpha=gain)
    if noise > _CLEAN:
        image = cv2.bilateralFilter(image, 5, 9 * noise, min(0.3 + noise / 15, 1.5))
    if depth is not None:
        depth = cv2.resize(depth, (camera.width, camera.height), interpolation=cv2.INTER_NEAREST_EXACT)
    return Photo(image, camera, depth, plane)


def held_still(photo: Photo) -> Photo | None:
    """Undo the blur of a moving camera, if any. The objects may not share it, so the caller must choose."""
    if (motion := find_motion(photo.image)) is None:
        return None
    return prepared(without_motion(photo.image, motion), photo.camera, photo.depth, photo.plane)


def in_white_light(photo: Photo) -> Photo | None:
    """Take out the colour that both the brightest pixels and the edges have (van de Weijer et al. 2007), if any.

    It may be the objects' own, so the caller must choose between the two photographs.
    """
    small = cv2.resize(photo.image, (160, 120), interpolation=cv2.INTER_AREA).astype(np.float32)
    whites, edges = np.percentile(small, 99.5, axis=(0, 1)), np.std(np.gradient(small, axis=(0, 1)), axis=(0, 1, 2))
    tints = np.log([whites + 4, edges + 0.4])
    tints -= tints.mean(axis=1, keepdims=True)
    if tints[0] @ tints[1] < _TINTED**2 or np.linalg.norm(tints, axis=1).min() < _TINTED:
        return None
    gains = np.exp(-tints.mean(axis=0))
    gains *= whites.max() / (whites * gains).max()
    return Photo(cv2.transform(photo.image, np.diag(gains)), photo.camera, photo.depth, photo.plane)


def is_monochrome(image: Array) -> bool:
    sample = cv2.resize(image, (64, 64), interpolation=cv2.INTER_NEAREST)
    return bool((sample.max(axis=2) - sample.min(axis=2)).max() <= 3)


def _finest_detail(image: Array) -> float:
    """Give the strongest contrasts of the finest octave, over those of the next."""
    if min(image.shape[:2]) < _BOLDEST:
        return 1.0
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    octaves = grey, cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    fine, coarse = (_boldest_contrast(one, count) for one, count in zip(octaves, (_BOLDEST, _BOLDEST / 2), strict=True))
    return (fine + 1) / (coarse + 1)


def _boldest_contrast(grey: Array, count: float) -> float:
    """Give the contrast that so many pixels reach, less what noise alone would give."""
    contrasts = np.abs(cv2.Laplacian(grey, cv2.CV_16S, ksize=3)).view(np.uint16)
    reaching = cv2.calcHist([contrasts], [0], None, [2048], [0, 2048])[::-1].cumsum()
    return float(max((reaching >= count).sum() - 3 * (reaching >= grey.size / 2).sum(), 0))
