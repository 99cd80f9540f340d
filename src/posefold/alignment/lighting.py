"""How the object looks in this photograph: its colours under the light that is there."""

from dataclasses import dataclass

import numpy as np

from posefold.alignment.solver import eliminate
from posefold.compute import compiled
from posefold.geometry import Array, Rendering

_TILTS = 13  # cells across the reflectance map
_MOST_TINT = 0.35  # the log of how far a lamp's colour may move one channel from the others
_FACING = 0.7  # the mean of a visible normal's -z; taking it off keeps the light's direction apart from its strength


@dataclass(frozen=True, eq=False)
class Appearance:
    image: Array  # (height, width, 3) float32: the rendering, lit to fit the photograph
    agreement: Array  # (height, width) from 0 to 1: whether the photograph shows that colour there


def fit_appearance(rendering: Rendering, photograph: Array, plain: bool, shown: Array | None = None) -> Appearance:
    """Fit photograph = gains × albedo × (1 + light · normal), robustly, as parts may be hidden.

    `shown` is the part of the rendering's mask that no known occluder hides.
    """
    shown = rendering.mask if shown is None else shown
    surface = rendering.albedo, rendering.normals, photograph
    pixels = np.flatnonzero(shown)
    own, normals, seen = (values.reshape(-1, 3).take(pixels[:: len(pixels) // 700 + 1], 0) for values in surface)
    light, gains = np.zeros(4), np.full(3, 0.8)
    _fit_light(light, gains, own, normals, seen, 30.0 if plain else 3.0, np.inf if plain else _MOST_TINT)
    image, agreement = np.zeros(photograph.shape, np.float32), np.zeros(shown.shape, np.float32)
    _relight(rendering.mask, *surface, light, gains, image, agreement)
    agreement *= shown
    if plain:
        rows, columns = np.nonzero(rendering.mask)
        _add_reflectance(rows, columns, rendering.normals, photograph, image, agreement)
    return Appearance(image, agreement * shown)


@compiled
def _colour_gap(seen: Array, red: float, green: float, blue: float) -> float:
    """Give a squared distance that forgives shade more than it does hue. The offsets keep dark noise from counting."""
    total, seen_total = red + green + blue + 45, seen[0] + seen[1] + seen[2] + 45
    hue = ((red + 15) / total - (seen[0] + 15) / seen_total) ** 2
    hue += ((green + 15) / total - (seen[1] + 15) / seen_total) ** 2
    hue += ((blue + 15) / total - (seen[2] + 15) / seen_total) ** 2
    return float(hue / 0.05**2 + (2 * (total - seen_total) / (total + seen_total) / 0.35) ** 2)


@compiled
def _agreement(seen: Array, drawn: Array) -> float:
    return (1 + _colour_gap(seen, np.float64(drawn[0]), np.float64(drawn[1]), np.float64(drawn[2])) / 4) ** -2


@compiled
def _shade(light: Array, normal: Array) -> float:
    return float(max(1 + light[1] * normal[0] + light[2] * normal[1] + light[3] * (normal[2] + _FACING), 0.1))


@compiled
def _fit_light(
    light: Array,
    gains: Array,
    albedo: Array,
    normals: Array,
    photograph: Array,
    first_tolerance: float,
    most_tint: float,
) -> None:
    """Solve reweighted least squares for the light and the gains in turn, in place, from lists of pixels."""
    basis = np.empty(4)
    for tolerance in (first_tolerance, 2.0, 1.5, 1.0, 1.0):
        system, seen_sum, drawn_sum = np.zeros((4, 5)), np.zeros(3), np.zeros(3)
        for pixel in range(len(albedo)):
            own, seen, normal = albedo[pixel], photograph[pixel], normals[pixel]
            basis[0], basis[1], basis[2], basis[3] = 1.0, normal[0], normal[1], normal[2] + _FACING
            shade = _shade(light, normal)
            red, green, blue = own[0] * gains[0], own[1] * gains[1], own[2] * gains[2]
            weight = (1 + _colour_gap(seen, red * shade, green * shade, blue * shade) / tolerance**2 / 3) ** -2
            for channel in range(3):
                seen_sum[channel] += weight * (seen[channel] + 12)
                drawn_sum[channel] += weight * (own[channel] * shade + 12)
            brightness = red + green + blue
            for first in range(4):
                system[first, 4] += weight * brightness * basis[first] * (seen[0] + seen[1] + seen[2])
                for second in range(4):
                    system[first, second] += weight * brightness**2 * basis[first] * basis[second]
        for axis in range(4):
            system[axis, axis] += (0.02 * system[0, 0] if axis else 0.0) + 1e-3
        eliminate(system)
        for axis in range(4):
            light[axis] = system[axis, 4] / max(system[0, 4], 0.05)
        overall = (seen_sum[0] + seen_sum[1] + seen_sum[2] + 3e-6) / (drawn_sum[0] + drawn_sum[1] + drawn_sum[2] + 3e-6)
        for channel in range(3):
            tint = np.log((seen_sum[channel] + 1e-6) / (drawn_sum[channel] + 1e-6) / overall)
            gains[channel] = overall * np.exp(min(max(tint, -most_tint), most_tint))


@compiled
def _relight(
    mask: Array,
    albedo: Array,
    normals: Array,
    photograph: Array,
    light: Array,
    gains: Array,
    image: Array,
    agreement: Array,
) -> None:
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if mask[row, column]:
                drawn, shade = image[row, column], _shade(light, normals[row, column])
                for channel in range(3):
                    drawn[channel] = min(albedo[row, column, channel] * gains[channel] * shade, 255.0)
                agreement[row, column] = _agreement(photograph[row, column], drawn)


@compiled
def _tilt_cell(normal: Array, corner: int) -> tuple[int, float]:
    """Give one of the four cells of the reflectance map around this normal, and its bilinear share."""
    x, y = (normal[0] + 1) * (_TILTS - 1.01) / 2, (normal[1] + 1) * (_TILTS - 1.01) / 2
    column, row = int(x) + corner % 2, int(y) + corner // 2
    return row * _TILTS + column, (1 - abs(x - column)) * (1 - abs(y - row))


@compiled
def _add_reflectance(
    rows: Array, columns: Array, normals: Array, photograph: Array, image: Array, agreement: Array
) -> None:
    """Add what the light leaves unexplained, as far as it depends on the normal alone: a reflectance map (Horn 1977).

    That holds the highlights, which on a part of one colour are most of what shows its holes and bevels.
    """
    gaps, weights = np.zeros(_TILTS**2), np.zeros(_TILTS**2)
    for pixel in range(len(rows)):
        row, column = rows[pixel], columns[pixel]
        gap, trust = 0.0, agreement[row, column] ** 0.25
        for channel in range(3):
            gap += (photograph[row, column, channel] - image[row, column, channel]) / 3
        for corner in range(4):
            cell, share = _tilt_cell(normals[row, column], corner)
            gaps[cell] += share * trust * gap
            weights[cell] += share * trust
    for pixel in range(len(rows)):
        row, column = rows[pixel], columns[pixel]
        gap, weight, drawn = 0.0, 1.0, image[row, column]
        for corner in range(4):
            cell, share = _tilt_cell(normals[row, column], corner)
            gap, weight = gap + share * gaps[cell], weight + share * weights[cell]
        for channel in range(3):
            drawn[channel] = min(max(drawn[channel] + gap / weight, 0.0), 255.0)
        agreement[row, column] = _agreement(photograph[row, column], drawn)
