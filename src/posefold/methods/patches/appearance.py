"""How the object looks in this photograph: its colours under the light that is there."""

from dataclasses import dataclass

import cv2
import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array, Rendering

P = dict(ridge=0.02, sc=0.05, sl=0.35, prior=1.0)
_BINS = 16


@dataclass(frozen=True, eq=False)
class Appearance:
    image: Array  # (height, width, 3) float32: the rendering, lit to fit the photograph
    agreement: Array  # (height, width) from 0 to 1: whether the photograph shows that colour there
    gains: Array  # (3,) how much brighter than the shape's own colours the photograph is


def fit_appearance(rendering: Rendering, photograph: Array, plain: bool) -> Appearance:
    """Fit photograph = gains × albedo × (1 + light · normal), robustly, as parts may be hidden."""
    return Appearance(*_fit_light(rendering.mask, rendering.albedo, rendering.normals, photograph, plain, P["ridge"], P["sc"], P["sl"], P["prior"]))


def foreground_odds(photograph: Array, mask: Array, agreement: Array, reach: int) -> Array:
    """For each pixel, the probability that its colour is the object's and not that of the surroundings."""
    around = (cv2.dilate(mask.view(np.uint8), np.ones((2 * reach + 1,) * 2, np.uint8)) > 0) & ~mask
    return _colour_posterior(photograph, agreement, around)


@compiled
def _colour_gap(seen: Array, red: float, green: float, blue: float, sc: float, sl: float) -> float:
    """A squared distance that forgives shade more than it does hue."""
    total, seen_total = red + green + blue + 45, seen[0] + seen[1] + seen[2] + 45
    hue = ((red + 15) / total - (seen[0] + 15) / seen_total) ** 2
    hue += ((green + 15) / total - (seen[1] + 15) / seen_total) ** 2
    hue += ((blue + 15) / total - (seen[2] + 15) / seen_total) ** 2
    return float(hue / sc**2 + (2 * (total - seen_total) / (total + seen_total) / sl) ** 2)


@compiled
def _fit_light(mask: Array, albedo: Array, normals: Array, photograph: Array, plain: bool, ridge: float, sc: float, sl: float, prior: float) -> tuple[Array, Array, Array]:
    rows, columns = np.nonzero(mask)
    stride = len(rows) // 700 + 1
    gains, light, basis = np.full(3, 0.8), np.array([1.0, 0.0, 0.0, 0.0]), np.ones(4)
    for tolerance in (30.0 if plain else 3.0, 2.0, 1.5, 1.0, 1.0):
        system, wanted = np.zeros((4, 4)), np.zeros(4)
        seen_sum, drawn_sum = np.full(3, 1e-6), np.full(3, 1e-6)
        for pixel in range(0, len(rows), stride):
            own, seen = albedo[rows[pixel], columns[pixel]], photograph[rows[pixel], columns[pixel]]
            shade = 1.0
            for axis in range(3):
                basis[axis + 1] = normals[rows[pixel], columns[pixel], axis] + (0.7 if axis == 2 else 0.0)
                shade += light[axis + 1] * basis[axis + 1]
            shade = max(shade, 0.1)
            red, green, blue = own[0] * gains[0], own[1] * gains[1], own[2] * gains[2]
            weight = (1 + _colour_gap(seen, red * shade, green * shade, blue * shade, sc, sl) / tolerance**2 / 3) ** -2
            for channel in range(3):
                seen_sum[channel] += weight * (seen[channel] + 3)
                drawn_sum[channel] += weight * (own[channel] * shade + 3)
            brightness = red + green + blue
            for first in range(4):
                wanted[first] += weight * brightness * basis[first] * (seen[0] + seen[1] + seen[2])
                for second in range(4):
                    system[first, second] += weight * brightness**2 * basis[first] * basis[second]
        for axis in range(4):
            system[axis, axis] += (ridge * system[0, 0] if axis else 0.0) + 1e-3
        light = np.linalg.solve(system, wanted)
        light /= max(light[0], 0.05)
        gains = seen_sum / drawn_sum
    image, agreement = np.zeros(albedo.shape, np.float32), np.zeros(mask.shape, np.float32)
    for pixel in range(len(rows)):
        row, column = rows[pixel], columns[pixel]
        normal, drawn = normals[row, column], image[row, column]
        shade = max(1 + light[1] * normal[0] + light[2] * normal[1] + light[3] * (normal[2] + 0.7), 0.1)
        for channel in range(3):
            drawn[channel] = min(albedo[row, column, channel] * gains[channel] * shade, 255.0)
        agreement[row, column] = (1 + _colour_gap(photograph[row, column], drawn[0], drawn[1], drawn[2], sc, sl) / 4) ** -2
    return image, agreement, gains


@compiled
def _colour_posterior(photograph: Array, inside: Array, around: Array) -> Array:
    """From two histograms, whose bins are even in the root of the value so that dark colours are told apart."""
    height, width = inside.shape
    bins, counts = np.empty((height, width), np.int32), np.zeros((2, _BINS**3), np.float32)
    for row in range(height):
        for column in range(width):
            index = 0
            for channel in range(3):
                index = index * _BINS + int(np.sqrt(max(photograph[row, column, channel], 0) / 256) * _BINS)
            bins[row, column] = index
            counts[0, index] += inside[row, column]
            counts[1, index] += around[row, column]
    for step in (1, _BINS, _BINS**2):
        sharp = counts.copy()
        for side in range(2):
            for index in range(step, _BINS**3 - step):
                counts[side, index] += 0.15 * (sharp[side, index - step] + sharp[side, index + step])
    own, other = counts[0] / max(counts[0].sum(), 1) + 1e-5, counts[1] / max(counts[1].sum(), 1) + 1e-4
    return np.asarray((own / (own + other))[bins.ravel()].reshape(height, width).astype(np.float32))
