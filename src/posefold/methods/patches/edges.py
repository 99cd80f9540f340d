"""The edges that a rendering predicts: its outline, and the steps, creases and print inside it."""

from dataclasses import dataclass

import cv2
import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array, Rendering

_SMOOTHING = 1.0
# The least slopes that make an edge, after smoothing:
_OUTLINE = 0.15  # of the mask
_CREASE = 0.16  # of the normal: a bend of about 30 degrees
_PRINT = 5.0  # of the colour
_STEP = 1.2  # of the depth, in pixels


@dataclass(frozen=True, eq=False)
class Edges:
    """The first `outline_count` lie on the outline, with normals that point outwards."""

    pixels: Array  # (n, 2) where the edge is, to a fraction of a pixel
    normals: Array  # (n, 2)
    points: Array  # (n, 3) in the object's frame, within two pixels of the edge
    contrasts: Array  # (n, 3) the colour's slope along the normal; 0 where it cannot be foreseen
    outline_count: int


def find_edges(rendering: Rendering, lit: Array, most: int = 160) -> Edges:
    """`lit` is the rendering under the photograph's light. It keeps at `most` so many edges of each kind."""
    inside = cv2.erode(rendering.mask.view(np.uint8), np.ones((7, 7), np.uint8))
    depth = rendering.depth / np.float32(rendering.depth.max() / rendering.camera.fx + 1e-12)  # in pixels
    outline = _ridges(*slopes(rendering.mask[..., None] * np.float32(1 / _OUTLINE), _SMOOTHING), np.ones_like(inside))
    # A surface that only slants is no edge, so depth counts by how far it departs from its own smoothing.
    relief = depth - cv2.GaussianBlur(depth, (0, 0), 2.0)
    cues = np.dstack([rendering.normals / _CREASE, rendering.albedo / _PRINT, relief / _STEP])
    inner = _ridges(*slopes(cues, _SMOOTHING), inside)
    outline, inner = (found[:: len(found) // most + 1] for found in (outline, inner))
    pixels, normals = np.vstack([outline[:, :2], inner[:, :2]]), np.vstack([-outline[:, 2:], inner[:, 2:]])

    # An edge belongs to the surface in front.
    beside = np.rint(pixels[:, None] + normals[:, None] * np.array([0, -0.8, 0.8, -1.6, 1.6])[:, None]).astype(int)
    columns, rows = np.moveaxis(np.clip(beside, 0, len(depth) - 1), -1, 0)
    distance = np.where(rendering.mask[rows, columns], depth[rows, columns] + [0, 3, 3, 6, 6], np.inf)
    chosen = np.arange(len(pixels)), distance.argmin(axis=1)
    across, down = slopes(lit, _SMOOTHING)
    at = rows[:, 0], columns[:, 0]
    contrasts = across[at] * normals[:, :1] + down[at] * normals[:, 1:]
    contrasts[: len(outline)] = 0
    kept = np.isfinite(distance[chosen])
    points = rendering.object_points(columns[chosen][kept], rows[chosen][kept])
    return Edges(pixels[kept], normals[kept], points, contrasts[kept], int(kept[: len(outline)].sum()))


def slopes(image: Array, sigma: float) -> tuple[Array, Array]:
    """The change a pixel, across and down, of a (height, width, channels) float32 image after smoothing."""
    smooth = cv2.GaussianBlur(image, (0, 0), sigma)
    across, down = (cv2.Sobel(smooth, -1, x, 1 - x, ksize=1, scale=0.5).reshape(image.shape) for x in (1, 0))
    return across, down


@compiled
def bilinear(image: Array, x: float, y: float) -> float:
    x, y = min(max(x, 0.0), image.shape[1] - 1.001), min(max(y, 0.0), image.shape[0] - 1.001)
    left, top = int(x), int(y)
    across, down = x - left, y - top
    upper = image[top, left] * (1 - across) + image[top, left + 1] * across
    lower = image[top + 1, left] * (1 - across) + image[top + 1, left + 1] * across
    return float(upper * (1 - down) + lower * down)


@compiled
def _ridges(across: Array, down: Array, allowed: Array) -> Array:
    """Rows (x, y, nx, ny) where the slope over all channels (Di Zenzo 1986) exceeds 1 and peaks along its normal."""
    height, width, channels = across.shape
    strength, tensor = np.zeros((height, width), np.float32), np.zeros((height, width, 2), np.float32)
    for row in range(height):
        for column in range(width):
            xx = xy = yy = 0.0
            for channel in range(channels):
                x, y = across[row, column, channel], down[row, column, channel]
                xx, xy, yy = xx + x * x, xy + x * y, yy + y * y
            strength[row, column] = np.sqrt(np.sqrt((xx - yy) ** 2 + 4 * xy * xy))
            tensor[row, column, 0], tensor[row, column, 1] = xx - yy, 2 * xy
    found, count = np.empty((height * width, 4)), 0
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            peak = strength[row, column]
            if peak < 1 or not allowed[row, column]:
                continue
            angle = np.arctan2(tensor[row, column, 1], tensor[row, column, 0]) / 2
            x, y = np.cos(angle), np.sin(angle)
            if across[row, column, 0] * x + down[row, column, 0] * y < 0:
                x, y = -x, -y
            before, after = bilinear(strength, column - x, row - y), bilinear(strength, column + x, row + y)
            if before < peak >= after:
                shift = (after - before) / (2 * (2 * peak - before - after))
                found[count, 0], found[count, 1] = column + shift * x, row + shift * y
                found[count, 2], found[count, 3] = x, y
                count += 1
    return found[:count]
