"""Search short lines across a shape's edges for the places where the image shows them."""

import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array

OUTLINE, CREASE, PRINT = range(3)
BLUR = 0.8  # pixels, on the image and on the rendering alike
PROFILE_REACH = 3  # pixels to each side of an edge that describe it
SIDE_REACH = 5  # pixels to each side of the outline whose colours tell object from background
CANDIDATES = 4
_STRAND_GAP = 1.5
_FAINT_SLOPE = 5.0  # grey levels a pixel at which an edge counts half


class Palette:
    """How likely each colour is to be the object's rather than its surroundings', learned along the outline."""

    def __init__(self) -> None:
        self._counts = np.zeros((2, 16**3))
        self.belonging = np.full(16**3, 0.5)

    def learn(self, image: Array, pixels: Array, normals: Array, rate: float) -> None:
        reach = 2 * SIDE_REACH
        levels = sample_lines(image, pixels, normals, reach).astype(np.int32) >> 4
        bins = levels[..., 0] << 8 | levels[..., 1] << 4 | levels[..., 2]
        sides = bins[..., reach - SIDE_REACH - 1 : reach - 1], bins[..., reach + 2 :]
        counts = np.array([np.bincount(side.ravel(), minlength=16**3) / max(side.size, 1) for side in sides])
        self._counts = self._counts + rate * (counts - self._counts)
        self.belonging = (self._counts[0] + 1e-4) / (self._counts.sum(axis=0) + 2e-4)


@compiled
def sample_lines(image: Array, pixels: Array, normals: Array, reach: int) -> Array:
    """Colours (line, strand, step, channel) on three parallel strands through each pixel, along its normal."""
    height, width = image.shape[:2]
    colours = np.empty((len(pixels), 3, 2 * reach + 1, 3), np.float32)
    for line in range(len(pixels)):
        for strand in range(3):
            aside = (strand - 1) * _STRAND_GAP
            for step in range(2 * reach + 1):
                x = pixels[line, 0] + (step - reach) * normals[line, 0] - aside * normals[line, 1]
                y = pixels[line, 1] + (step - reach) * normals[line, 1] + aside * normals[line, 0]
                x, y = x if x > 0 else 0.0, y if y > 0 else 0.0
                x, y = min(x, width - 1.001), min(y, height - 1.001)
                left, top = int(x), int(y)
                right, down = x - left, y - top
                for channel in range(3):
                    upper = (1 - right) * image[top, left, channel] + right * image[top, left + 1, channel]
                    lower = (1 - right) * image[top + 1, left, channel] + right * image[top + 1, left + 1, channel]
                    colours[line, strand, step, channel] = (1 - down) * upper + down * lower
    return colours


@compiled
def find_edges(colours: Array, kinds: Array, profiles: Array, belonging: Array) -> tuple[Array, Array]:
    """The best few offsets on each sampled line, in pixels, and their strengths from 0 to 1."""
    count, _, length, _ = colours.shape
    offsets, strengths = np.zeros((count, CANDIDATES)), np.zeros((count, CANDIDATES))
    mean, response, own = np.empty((length, 3)), np.zeros(length), np.empty(length)
    for line in range(count):
        for step in range(length):
            index = 0
            for channel in range(3):
                mean[step, channel] = (
                    colours[line, 0, step, channel] + colours[line, 1, step, channel] + colours[line, 2, step, channel]
                ) / 3
                index = index << 4 | int(colours[line, 1, step, channel]) >> 4
            own[step] = belonging[index]
        for step in range(SIDE_REACH - 1, length - SIDE_REACH + 1):
            if kinds[line] == PRINT:
                response[step] = _correlation(mean, step, profiles[line])
            else:
                square = 0.0
                for channel in range(3):
                    square += (mean[step + 1, channel] - mean[step - 1, channel]) ** 2
                response[step] = np.sqrt(square / 12)
        for step in range(SIDE_REACH, length - SIDE_REACH):
            before, here, after = response[step - 1], response[step], response[step + 1]
            if here < before or here <= after:
                continue
            if kinds[line] == PRINT:
                strength = max((here - 0.6) / 0.4, 0.0) ** 2
            else:
                # An edge that crosses the line at a slant differs from one strand to the other.
                slant = 0.0
                for channel in range(3):
                    slant += (colours[line, 2, step, channel] - colours[line, 0, step, channel]) ** 2
                strength = here**2 / (here**2 + _FAINT_SLOPE**2 + 4 * slant / (12 * _STRAND_GAP**2))
                inner = outer = 0.0
                for away in range(2, SIDE_REACH + 1):
                    inner += own[step - away] / (SIDE_REACH - 1)
                    outer += own[step + away] / (SIDE_REACH - 1)
                if kinds[line] == OUTLINE:
                    strength *= min(2 * inner * (1 - outer), 1.0)
                else:  # light may hide a crease, and print or the outline may mimic one
                    strength *= min(4 * inner * outer, 1.0) ** 2 / 2
            weakest = np.argmin(strengths[line])
            if strength > strengths[line, weakest]:
                strengths[line, weakest] = strength
                offsets[line, weakest] = step - length // 2 + (after - before) / (2 * (2 * here - before - after))
    return offsets, strengths


@compiled
def _correlation(line: Array, step: int, profile: Array) -> float:
    """Normalised, so that light does not matter; but less than a fifth of the expected contrast counts little."""
    size = len(profile)
    product = seen_square = expected_square = 0.0
    for channel in range(3):
        seen_sum = expected_sum = 0.0
        for index in range(size):
            seen, expected = line[step - size // 2 + index, channel], profile[index, channel]
            seen_sum, expected_sum = seen_sum + seen, expected_sum + expected
            product += seen * expected
            seen_square, expected_square = seen_square + seen * seen, expected_square + expected * expected
        product -= seen_sum * expected_sum / size
        seen_square -= seen_sum * seen_sum / size
        expected_square -= expected_sum * expected_sum / size
    return float(product / np.sqrt((seen_square + 0.02 * expected_square + 1) * (expected_square + 1)))
