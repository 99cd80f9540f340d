"""Find a plain box, can or prism by its edges alone.

Such a mesh has almost nothing for patch features to know, and the real thing is often printed all over. Its symmetry
leaves few distinct views, so all of them can be slid over the image, as in LINE-2D (Hinterstoisser et al. 2012).
"""

import math
from functools import cached_property, partial

import cv2
import numpy as np
from scipy.spatial import ConvexHull

from posefold.alignment.edges import Edges, find_edges
from posefold.alignment.fit import Fit
from posefold.compute import compiled, parallel_map
from posefold.geometry import Array, Pose, Shape, Symmetry, render
from posefold.geometry.crop import Photo
from posefold.geometry.vectors import unit
from posefold.geometry.viewpoints import aim_at, look_at, sphere_directions
from posefold.methods.shapes.framing import frame_object
from posefold.methods.shapes.refine import fine_fit, rough_fit

_RADIUS, _STRIDE, _POINTS, _BINS = 28, 4, 48, 8  # of a template: pixels, pixels, edge points, edge directions
_DIRECTIONS, _ROLLS = 300, 30  # steps of about 12 degrees
_SIZES = np.geomspace(0.095, 0.45, 16)  # the object's radius over the image's shorter side
_TYPICAL_DISTANCE = 7  # radii
_PLACES, _FINALISTS = 3, 4  # for each size, and in all
_LEAST_OUTLINE, _LEAST_CREASES, _LEAST_SIDE = 0.55, 0.25, 0.12  # beyond chance
_LEAST_CONVEX = 0.85
_MOST_QUADRILATERAL = 0.94


class OutlineSearch:
    def __init__(self, shape: Shape, symmetry: Symmetry) -> None:
        self._shape, self._symmetry = shape, symmetry

    @cached_property
    def suits_shape(self) -> bool:
        """Whether it is a plain solid of few distinct views that fills its convex hull."""
        shape, symmetry = self._shape, self._symmetry
        if not (shape.is_plain and (len(symmetry.discrete) >= 3 or len(symmetry.axes) == 1)):
            return False
        volume = abs(np.linalg.det((shape.vertices - shape.centre)[shape.faces]).sum()) / 6
        return bool(volume > _LEAST_CONVEX * ConvexHull(shape.vertices, qhull_options="QJ").volume)

    def find(self, photo: Photo) -> list[Fit]:
        """Find only what is in full view: most of its outline, and creases that tell it from a flat picture."""
        if not (self.suits_shape and self._templates[0]):
            return []
        levels = parallel_map(partial(self._candidates, photo), _SIZES)
        rough = [fit for level in levels for fit in level if not _looks_flat(fit.edges, fit.camera_from_object)]
        best = sorted(rough, key=lambda fit: -fit.beyond_chance())[:_FINALISTS]
        fine = parallel_map(partial(fine_fit, self._shape, photo), [fit.camera_from_object for fit in best])
        return sorted(filter(_is_convincing, fine), key=lambda fit: -fit.beyond_chance())

    @cached_property
    def _templates(self) -> tuple[list[Array], Array]:
        """Each view's rotation, and its edge points as rows of x, y and the bin of the edge's direction."""
        shape, rotations, templates = self._shape, [], []
        distance = _TYPICAL_DISTANCE * shape.radius
        for direction in self._distinct_directions():
            pose = look_at(shape.centre, direction, distance)
            crop = frame_object(shape, pose, 140)
            rendering = render(shape, crop.camera, crop.crop_from_camera @ pose)
            view = find_edges(rendering, rendering.albedo, 400)
            if _looks_flat(view, pose):
                continue
            shares = np.cumsum(np.where(view.on_outline, 1, 0.4))  # print hides creases
            chosen = np.searchsorted(shares, np.linspace(0, shares[-1], _POINTS))
            for roll in np.arange(_ROLLS) * 360 / _ROLLS:
                pose = look_at(shape.centre, direction, distance, roll)
                points, across = pose.apply(view.points[chosen]), view.across[chosen] @ pose.rotation.T
                pixels = points[:, :2] / points[:, 2:] * _TYPICAL_DISTANCE * _RADIUS
                bins = np.rint(np.arctan2(across[:, 1], across[:, 0]) / np.pi * _BINS) % _BINS
                rotations.append(pose.rotation)
                templates.append(np.column_stack([np.rint(pixels).clip(-_RADIUS, _RADIUS), bins]))
        return rotations, np.array(templates, np.int64).reshape(-1, _POINTS, 3)

    def _distinct_directions(self) -> list[Array]:
        symmetry = self._symmetry
        turns = np.array([np.eye(3), *(motion.rotation for motion in symmetry.discrete)])
        kept: list[Array] = []
        covered = np.empty((0, 3))
        for direction in sphere_directions(_DIRECTIONS):
            if symmetry.axes:
                axis = unit(symmetry.axes[0])
                gaps = np.abs(np.arccos(covered @ axis) - np.arccos(direction @ axis))
            else:
                gaps = np.linalg.norm(covered - direction, axis=1)
            if gaps.min(initial=1) > np.radians(7):
                kept.append(direction)
                covered = np.vstack([covered, turns @ direction])
        return kept

    def _candidates(self, photo: Photo, size: float) -> list[Fit]:
        """The best few places for an object of this size, aligned in an image in which it is small."""
        camera, (rotations, templates) = photo.camera, self._templates
        radius = size * min(camera.width, camera.height)
        columns, rows = (max(round(side * _RADIUS / radius / _STRIDE), 1) for side in (camera.width, camera.height))
        reduced = _resized(photo, columns * _STRIDE, rows * _STRIDE)
        responses, winners = (grid[:rows, :columns] for grid in _slide(_responses(reduced.image), templates))
        peaks = np.argwhere((responses == cv2.dilate(responses, None)) & (responses > 0))
        fits = []
        for row, column in peaks[np.argsort(responses[tuple(peaks.T)], kind="stable")[-_PLACES:]]:
            centre = reduced.camera.rays(_STRIDE * np.array([column, row])) * camera.fx * self._shape.radius / radius
            rotation = aim_at(centre).rotation.T @ rotations[winners[row, column]]
            fits.append(rough_fit(self._shape, photo, Pose(rotation, centre - rotation @ self._shape.centre)))
        return fits


def _resized(photo: Photo, width: int, height: int) -> Photo:
    image, camera = photo.level(photo.camera.width / width)
    return Photo(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), camera.resized(width, height))


def _is_convincing(fit: Fit) -> bool:
    """Ask for the outline, the creases, and the outline's weakest side: clutter seldom offers the short sides too."""
    edges = fit.edges
    outwards = edges.across[edges.on_outline]
    sides = [edges.on_outline & (edges.across @ direction > np.cos(np.radians(15))) for direction in outwards]
    weakest = min((fit.beyond_chance(side) for side in sides if side.sum() >= 0.06 * len(outwards)), default=0.0)
    outline, creases = fit.beyond_chance(edges.on_outline), fit.beyond_chance(~edges.on_outline)
    enough = outline > _LEAST_OUTLINE and creases > _LEAST_CREASES and weakest > _LEAST_SIDE
    return enough and not _looks_flat(edges, fit.camera_from_object)


def _looks_flat(edges: Edges, camera_from_object: Pose) -> bool:
    """Say whether a label, a screen or a tile could show the same edges: few creases, or about four corners."""
    if np.count_nonzero(~edges.on_outline) <= 0.12 * len(edges.points):
        return True
    seen = camera_from_object.apply(edges.points)
    seen = aim_at(seen.mean(axis=0)).apply(seen)
    hull = cv2.convexHull((seen[:, :2] / seen[:, 2:] * 1000).astype(np.float32))
    return len(hull) <= 4 or cv2.contourArea(hull) > _MOST_QUADRILATERAL * cv2.contourArea(cv2.approxPolyN(hull, 4))


def _responses(image: Array) -> Array:
    """(bin, row, column): how clearly an edge of each direction passes nearby, padded by a template's reach."""
    smooth = cv2.GaussianBlur(image.astype(np.float32), (3, 3), 0)
    across, down = cv2.Sobel(smooth, -1, 1, 0, scale=1 / 8), cv2.Sobel(smooth, -1, 0, 1, scale=1 / 8)
    # The structure tensor summed over the colours, as a vector at twice the edge's angle.
    cosine, sine = (cv2.transform(part, np.ones((1, 3)) / 3) for part in (across**2 - down**2, 2 * across * down))
    square = cv2.magnitude(cosine, sine) + 1e-6
    clarity, maps = square / (square + 3.0**2), []
    for angle in (2 * np.pi * index / _BINS for index in range(_BINS)):
        agreement = np.maximum((cosine * math.cos(angle) + sine * math.sin(angle)) / square, 0)
        maps.append(cv2.dilate(clarity * agreement**2, np.ones((_STRIDE + 1, _STRIDE + 1))))
    # Print and clutter have edges in every direction, which says nothing.
    distinct = np.array(maps) - 0.7 * np.mean(maps, axis=0)
    return np.pad((255 * distinct.clip(0)).astype(np.uint8), [(0, 0), *[(_RADIUS, _RADIUS + 2 * _STRIDE)] * 2])


@compiled
def _slide(responses: Array, templates: Array) -> tuple[Array, Array]:
    """The best summed response at every stride, and the template that gives it.

    The responses are rearranged so that one edge point reads one unbroken run of memory for all places.
    """
    rows, columns = responses.shape[1] // _STRIDE, responses.shape[2] // _STRIDE
    runs = np.empty((_BINS, _STRIDE, _STRIDE, rows * columns), np.uint8)
    for index in range(_BINS):
        for y in range(rows * _STRIDE):
            for x in range(columns * _STRIDE):
                runs[index, y % _STRIDE, x % _STRIDE, y // _STRIDE * columns + x // _STRIDE] = responses[index, y, x]
    count = (rows - 2 * _RADIUS // _STRIDE - 1) * columns
    best, winners, sums = np.zeros(count, np.uint16), np.zeros(count, np.int32), np.zeros(count, np.uint16)
    for template in range(len(templates)):
        sums[:] = 0
        for point in range(templates.shape[1]):
            x, y = templates[template, point, 0] + _RADIUS, templates[template, point, 1] + _RADIUS
            run = runs[templates[template, point, 2], y % _STRIDE, x % _STRIDE, y // _STRIDE * columns + x // _STRIDE :]
            for place in range(count):
                sums[place] += run[place]
        for place in range(count):
            if sums[place] > best[place]:
                best[place], winners[place] = sums[place], template
    return best.reshape(-1, columns), winners.reshape(-1, columns)
