"""The edges that a shape shows from one direction, kept so that most frames need no rendering (as in SRT3D)."""

import copy
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array, Pose, Shape, render
from posefold.geometry.crop import Crop
from posefold.tracking.lines import BLUR, CREASE, OUTLINE, PRINT, PROFILE_REACH, sample_lines

_SAME_DIRECTION = np.radians(2.0)
_SAME_SIZE = 0.06
_KEPT = 64
_MOST_FACES = 40_000
_SURFACE_POINTS = 100


@dataclass(frozen=True, eq=False)
class Viewpoint:
    """Edge points in the object's frame, each with the direction across its edge."""

    eye: Array  # from the shape's centre to the camera
    pixel_size: float  # metres at the centre
    points: Array  # (n, 3)
    across: Array  # (n, 3); outwards on the outline
    kinds: Array  # (n,) OUTLINE, CREASE or PRINT
    sharpness: Array  # (n,) from 0 to 1: how exactly the image can show where the edge is
    profiles: Array  # (n, 2 * PROFILE_REACH + 1, 3): the mesh's colours across the edge
    surface: Array  # (m, 3) points spread over the visible surface


class Viewpoints:
    """Renders a viewpoint when a track first comes near it, and keeps the latest few dozen."""

    def __init__(self, shape: Shape) -> None:
        self.shape = shape
        self._kept: deque[Viewpoint] = deque(maxlen=_KEPT)

    @cached_property
    def _drawn(self) -> Shape:
        return self.shape.simplified(_MOST_FACES) if len(self.shape.faces) > 2 * _MOST_FACES else self.shape

    def afresh(self) -> "Viewpoints":
        """One that has kept none. Threads that shared theirs would not give the same result twice."""
        other = copy.copy(self)
        other._drawn, other._kept = self._drawn, deque(maxlen=_KEPT)
        return other

    def near(self, camera_from_object: Pose, pixel_size: float) -> Viewpoint:
        eye = -camera_from_object.apply(self.shape.centre) @ camera_from_object.rotation
        if kept := self._kept:
            eyes, sizes = np.array([view.eye for view in kept]), np.array([view.pixel_size for view in kept])
            distances = np.linalg.norm(eyes, axis=1)
            turns = np.linalg.norm(eyes / distances[:, None] - eye / np.linalg.norm(eye), axis=1) / _SAME_DIRECTION
            scales = np.abs(np.log([distances / np.linalg.norm(eye), sizes / pixel_size])).max(axis=0) / _SAME_SIZE
            gaps = np.maximum(turns, scales)
            if gaps.min() < 1:
                return kept[int(gaps.argmin())]
        view = self._render(camera_from_object, eye, pixel_size)
        self._kept.append(view)
        return view

    def _render(self, camera_from_object: Pose, eye: Array, pixel_size: float) -> Viewpoint:
        # Askew, because an upright edge along the pixel grid would be off by the same fraction all along.
        crop = crop_around(self.shape, camera_from_object, pixel_size, margin=5, roll=19)
        crop_from_object = crop.crop_from_camera @ camera_from_object
        rendering = render(self._drawn, crop.camera, crop_from_object)
        mask = rendering.mask.view(np.uint8)
        inside = cv2.erode(mask, np.ones((5, 5), np.uint8))
        # An edge belongs to the nearer of the surfaces that meet in it.
        depth = cv2.erode(np.where(rendering.mask, rendering.depth, np.float32(1e9)), np.ones((3, 3), np.uint8))
        relief = cv2.merge([rendering.normals, rendering.depth * np.float32(0.1 / pixel_size)])
        silhouette, albedo = _blurred(mask.astype(np.float32))[..., None], _blurred(rendering.albedo)
        spacing = max(crop.camera.width // 36, 3)
        found = {
            OUTLINE: _edge_points(silhouette, cv2.morphologyEx(mask, cv2.MORPH_GRADIENT, None), 0.15, spacing),
            CREASE: _edge_points(_blurred(relief), inside, 0.25, spacing + 1),
            PRINT: _edge_points(albedo, cv2.erode(inside, None), 5.0, spacing),
        }
        edges = np.vstack(list(found.values()))
        kinds = np.repeat(list(found), [len(rows) for rows in found.values()])

        def lifted(pixels: Array) -> Array:
            columns, rows = np.rint(pixels).astype(int).T
            rays = crop.camera.rays(pixels)
            return crop_from_object.inverse().apply(rays * (depth[rows, columns] / rays[:, 2])[:, None])

        stride = max(round(np.sqrt(np.count_nonzero(inside) / _SURFACE_POINTS)), 3)
        return Viewpoint(
            eye,
            pixel_size,
            lifted(edges[:, :2]),
            edges[:, 2:] @ crop_from_object.rotation[:2],
            kinds,
            np.where((kinds == OUTLINE) & _is_sliver(rendering.normals, edges), 0.05, 1.0),
            sample_lines(albedo, edges[:, :2].copy(), edges[:, 2:].copy(), PROFILE_REACH).mean(axis=1),
            lifted(np.argwhere(inside[::stride, ::stride])[:, ::-1] * stride),
        )


def crop_around(shape: Shape, camera_from_object: Pose, pixel_size: float, margin: int, roll: float = 0.0) -> Crop:
    """The crop that holds the shape with a margin of pixels to spare, each `pixel_size` metres at its centre."""
    centre = camera_from_object.apply(shape.centre)
    reach = shape.radius / np.sqrt(max(1 - shape.radius**2 / (centre @ centre), 0.4))
    half = int(np.ceil(reach / pixel_size)) + margin
    return Crop.around(centre, half * pixel_size, 2 * half, roll)


def _is_sliver(normals: Array, edges: Array) -> Array:
    """Whether a face only a few pixels wide lies inside each edge. Blur merges its two edges into one."""
    rim, within = (
        normals[tuple(np.rint(edges[:, :2] - depth * edges[:, 2:]).clip(0, len(normals) - 1).astype(int).T[::-1])]
        for depth in (0.7, 3.5)
    )
    return np.asarray(rim.any(axis=1) & within.any(axis=1) & ((rim * within).sum(axis=1) < 0.5))


def _blurred(image: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(image, (5, 5), BLUR))


@compiled
def _edge_points(image: Array, allowed: Array, least_slope: float, spacing: int) -> Array:
    """The steepest edge point of each cell, as rows of x, y and the direction in which the first channel falls.

    The slope of several channels is Di Zenzo's: the root of the structure tensor's larger eigenvalue.
    """
    height, width, channels = image.shape
    cells = np.zeros((height // spacing + 1, width // spacing + 1, 5))
    for row in range(3, height - 3):
        for column in range(3, width - 3):
            if not allowed[row, column]:
                continue
            xx = xy = yy = 0.0
            for channel in range(channels):
                dx = (image[row, column + 1, channel] - image[row, column - 1, channel]) / 2
                dy = (image[row + 1, column, channel] - image[row - 1, column, channel]) / 2
                xx, xy, yy = xx + dx * dx, xy + dx * dy, yy + dy * dy
            larger = (xx + yy) / 2 + np.sqrt((xx - yy) ** 2 / 4 + xy * xy)
            cell = cells[row // spacing, column // spacing]
            if larger <= max(least_slope**2, cell[4]):
                continue
            x, y = (larger - yy, xy) if xx > yy else (xy, larger - xx)
            rise = x * (image[row, column + 1, 0] - image[row, column - 1, 0])
            rise += y * (image[row + 1, column, 0] - image[row - 1, column, 0])
            length = np.hypot(x, y) * (-1 if rise > 0 else 1)
            x, y = x / length, y / length
            right, down = (1, 0) if abs(x) > abs(y) else (0, 1)
            before, here, after = (
                _slope(image, row - down, column - right, x, y),
                np.sqrt(larger),
                _slope(image, row + down, column + right, x, y),
            )
            if here >= before and here > after:
                shift = (after - before) / (2 * (2 * here - before - after))
                cell[0], cell[1], cell[2], cell[3], cell[4] = column + shift * right, row + shift * down, x, y, larger
    flat = cells.reshape(-1, 5)
    return flat[flat[:, 4] > 0][:, :4].copy()


@compiled
def _slope(image: Array, row: int, column: int, x: float, y: float) -> float:
    total = 0.0
    for channel in range(image.shape[2]):
        dx = image[row, column + 1, channel] - image[row, column - 1, channel]
        dy = image[row + 1, column, channel] - image[row - 1, column, channel]
        total += (x * dx + y * dy) ** 2
    return float(np.sqrt(total) / 2)
