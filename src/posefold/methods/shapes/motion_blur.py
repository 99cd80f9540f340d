"""Finding and undoing the blur of a camera that moved in a straight line, as one on a wrist or over a belt does."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from posefold.geometry import Array

_TILE, _TILES = 128, 5  # pixels across a tile, and tiles across the image
_LENGTHS = 5, 40  # pixels; a shorter blur does no harm
_DIP = -0.04  # of the cepstrum; a sharp photograph's lowest is about -0.02
_STEEPEST = 2  # a blur draws any step out over its length, and a tone curve steepens that by up to this factor
_GAMMAS = 1.0, 1.5, 2.2
_SMOOTHNESS = 6e-4  # the weight of the slopes against the fit, times the square of the dip, which noise fills in


class Motion(NamedTuple):
    way: Array  # (x, y) pixels that the image moved in its exposure
    dip: float  # how clearly that shows


def find_motion(image: Array) -> Motion | None:
    """Tell how the whole image moved, or give None if it shows no such blur.

    The blur's spectrum has evenly spaced zeros, so the cepstrum dips at its length (Cannon 1976). A bar of that width
    does the same, but only in its own tile. So does a pattern that repeats, but its edges are sharp.
    """
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    if min(grey.shape) < 2 * _TILE:
        return None
    rows, columns = (np.linspace(0, side - _TILE, _TILES).astype(int) for side in grey.shape)
    tiles = sliding_window_view(grey, (_TILE, _TILE))[np.ix_(rows, columns)].reshape(-1, _TILE, _TILE)
    tiles = tiles - tiles.mean(axis=(1, 2), keepdims=True, dtype=np.float32)
    spectra = np.abs(fft.rfft2(tiles * cv2.createHanningWindow((_TILE, _TILE), cv2.CV_32F)))
    cepstrum = fft.fftshift(np.median(fft.irfft2(np.log(spectra + 10)), axis=0))
    ways = np.dstack(np.meshgrid(*[np.arange(_TILE) - _TILE // 2] * 2))
    lengths = np.linalg.norm(ways, axis=2)
    cepstrum[(lengths < _LENGTHS[0]) | (lengths > _LENGTHS[1])] = 0
    lowest = np.unravel_index(cepstrum.argmin(), cepstrum.shape)
    # A way that is not a whole number of pixels shares its dip among the neighbours.
    near = np.linalg.norm(ways - ways[lowest], axis=2) < 1.5
    depths = np.minimum(cepstrum[near], 0)
    if depths.sum() > _DIP:
        return None
    way, (down, across) = depths**2 @ ways[near] / (depths**2).sum(), np.gradient(tiles, axis=(1, 2))
    is_sharp = np.percentile(np.abs(way[0] * across + way[1] * down), 99.8) > _STEEPEST * float(np.ptp(grey))
    return None if is_sharp else Motion(way, float(depths.sum()))


def without_motion(image: Array, motion: Motion) -> Array:
    """Undo the blur. It happened before the camera's tone curve, and the right curve leaves the fewest ripples."""
    shares = image.astype(np.float32) / 255

    def sharpened(shares: Array, gamma: float) -> Array:
        return np.asarray(_deconvolved(shares**gamma, motion).clip(0, 1) ** (1 / gamma))

    def ripples(gamma: float) -> float:
        return float(np.abs(np.gradient(sharpened(shares[..., 1:2], gamma), axis=(0, 1))).sum())

    return np.asarray(np.rint(255 * sharpened(shares, min(_GAMMAS, key=ripples))), np.uint8)


def _deconvolved(light: Array, motion: Motion) -> Array:
    """Apply Wiener's filter for a line's blur, with a Gaussian prior on the slopes (Levin et al. 2007)."""
    (x, y), rim = motion.way, 3 * int(np.linalg.norm(motion.way))
    rims, inside = [(rim, rim), (rim, rim), (0, 0)], np.s_[rim:-rim, rim:-rim]
    # The transform joins opposite borders, and a step between them would ring.
    padded = np.atleast_3d(cv2.blur(np.pad(np.pad(light, rims, "edge"), rims, "wrap"), (rim | 1, rim | 1)))[inside]
    padded[inside] = light
    down, across = fft.fftfreq(len(padded))[:, None], fft.rfftfreq(padded.shape[1])
    blur = np.sinc(x * across + y * down)
    inverse = blur / (blur**2 + _SMOOTHNESS * (2 * np.pi / motion.dip) ** 2 * (across**2 + down**2))
    spectrum = fft.rfft2(padded, axes=(0, 1)) * inverse[..., None].astype(np.float32)
    return np.asarray(fft.irfft2(spectrum, padded.shape[:2], (0, 1))[inside])
