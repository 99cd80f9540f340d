"""Align a shape with one frame, from a pose that is already close."""

from dataclasses import dataclass

import cv2
import numpy as np

from posefold.geometry import Array, Pose
from posefold.geometry.crop import Crop, Photo
from posefold.geometry.viewpoints import aim_at
from posefold.tracking.lines import BLUR, CANDIDATES, CREASE, OUTLINE, SIDE_REACH, Palette, find_edges, sample_lines
from posefold.tracking.solve import Constraints, solve
from posefold.tracking.viewpoints import Viewpoint, Viewpoints, crop_around

# In photographs an object has 0.3 to 0.7, and the best that clutter offers is about 0.1, seldom 0.2.
LEAST_SUPPORT = 0.15
_RADIUS_PIXELS = 45, 100  # a smaller object is enlarged, and a larger one reduced
_MARGIN = 24
_FLOW_WEIGHT = 0.1
_WIDE = 12, (6.0, 4.5, 3.5, 2.5, 2.0, 1.5)  # pixels searched to each side, and the solver's spreads
_NARROW = 6, (2.0, 1.5, 1.0, 0.8, 0.8)


class Window:
    """The part of a frame around a pose, seen by a camera that is aimed at it."""

    def __init__(self, photo: Photo, viewpoints: Viewpoints, camera_from_object: Pose, like: "Window | None" = None):
        """It is rolled so that the object stands in it as in the window `like`."""
        shape = viewpoints.shape
        centre = camera_from_object.apply(shape.centre)
        native_radius = shape.radius * photo.camera.fx / np.linalg.norm(centre)
        self.pixel_size = shape.radius / float(np.clip(native_radius, *_RADIUS_PIXELS))
        roll = 0.0
        if like is not None:
            turn = like.crop_from_object.rotation @ (aim_at(centre) @ camera_from_object).rotation.T
            roll = np.degrees(np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1]))
        self.photo = photo
        self.crop: Crop = crop_around(shape, camera_from_object, self.pixel_size, _MARGIN, roll)
        self.crop_from_object: Pose = self.crop.crop_from_camera @ camera_from_object
        cut = photo.cut(self.crop)
        self.grey = cv2.cvtColor(cut, cv2.COLOR_RGB2GRAY)
        self.image = cv2.GaussianBlur(cut.astype(np.float32), (5, 5), BLUR)

    def project(self, points: Array, crop_from_object: Pose) -> Array:
        return self.crop.camera.project(crop_from_object.apply(points))

    def lines(self, view: Viewpoint, crop_from_object: Pose) -> tuple[Array, Array, Array]:
        """Which of the view's edge points lie in the frame, and their pixels and normals."""
        pixels = self.project(view.points, crop_from_object)
        seen = self.photo.sees(self.crop, pixels)
        normals = view.across[seen] @ crop_from_object.rotation[:2].T
        return seen, pixels[seen], normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)


@dataclass(frozen=True, eq=False)
class Alignment:
    window: Window
    view: Viewpoint
    crop_from_object: Pose
    information: Array
    evidence: Array  # (2, n): how surely each edge is found in place, and how surely beside it, by chance

    @property
    def support(self) -> float:
        """The share of the edges that the image shows in place, beyond chance."""
        return self.support_of(slice(None))

    def support_of(self, edges: Array | slice) -> float:
        chosen = self.evidence[:, edges]
        found, chance = chosen.sum(axis=1) / max(chosen.shape[1], 1)
        return max(float((found - chance) / (1 - chance + 1e-9)), 0.0)

    @property
    def score(self) -> float:
        return float(1 - 0.5 ** (self.support / LEAST_SUPPORT))

    @property
    def camera_from_object(self) -> Pose:
        return self.window.crop.crop_from_camera.inverse() @ self.crop_from_object

    def teach(self, palette: Palette, rate: float) -> None:
        seen, pixels, normals = self.window.lines(self.view, self.crop_from_object)
        outline = self.view.kinds[seen] == OUTLINE
        palette.learn(self.window.image, pixels[outline], normals[outline], rate)


def flow_from(last: Alignment, window: Window) -> Constraints:
    """Where the surface's points have gone since the last frame, by Lucas and Kanade's method there and back."""
    points = last.view.surface
    before = last.window.project(points, last.crop_from_object).astype(np.float32)
    after = window.project(points, window.crop_from_object).astype(np.float32)
    kept = np.zeros(len(points), bool)
    if len(points):
        size = np.maximum(last.window.grey.shape, window.grey.shape)
        old, new = (np.pad(grey, (0, size[0] - len(grey)), "edge") for grey in (last.window.grey, window.grey))
        options = {"winSize": (11, 11), "flags": cv2.OPTFLOW_USE_INITIAL_FLOW, "criteria": (3, 10, 0.03)}
        expected = after.copy()
        after, there, _ = cv2.calcOpticalFlowPyrLK(old, new, before, after, maxLevel=2, minEigThreshold=1e-3, **options)
        back, again, _ = cv2.calcOpticalFlowPyrLK(new, old, after, before + after - expected, maxLevel=2, **options)
        kept = (there & again).ravel().astype(bool) & (np.linalg.norm(back - before, axis=1) < 1)
        kept &= last.window.photo.sees(last.window.crop, before)
    count = 2 * int(kept.sum())
    places, strengths = np.zeros((2, count, CANDIDATES))
    places[:, 0], strengths[:, 0] = after[kept].ravel(), 1
    normals = np.tile(np.eye(2), (count // 2, 1))
    return Constraints(np.repeat(points[kept], 2, axis=0), normals, places, strengths, np.full(count, _FLOW_WEIGHT))


def follow_flow(viewpoints: Viewpoints, window: Window, flow: Constraints) -> Pose:
    """The window's pose, moved as the flow says."""
    spreads = 16.0, 10.0, 6.0, 4.0, 2.5, 1.5, 1.0
    prior = 0.03 * _prior(viewpoints, window)  # the flow's points are few, and each weighs little
    return solve(flow, window.crop.camera, window.crop_from_object, viewpoints.shape.centre, prior, spreads)[0]


def align(
    viewpoints: Viewpoints, window: Window, palette: Palette, start: Pose, flow: Constraints | None = None
) -> Alignment:
    """From `start`, a `crop_from_object`: a wide search along the edges' normals, then a narrow one."""
    pose, camera, prior = start, window.crop.camera, _prior(viewpoints, window)
    for is_narrow, (reach, spreads) in enumerate((_WIDE, _NARROW)):
        view = viewpoints.near(pose, window.pixel_size)
        seen, pixels, normals = window.lines(view, pose)
        colours = sample_lines(window.image, pixels, normals, reach + SIDE_REACH)
        offsets, strengths = find_edges(colours, view.kinds[seen], view.profiles[seen], palette.belonging)
        places = offsets + (pixels * normals).sum(axis=1, keepdims=True)
        # A hidden crease snatches at any edge nearby, so creases wait until the pose is close.
        weights = view.sharpness if is_narrow else np.where(view.kinds == CREASE, 0.2, 1.0)
        edges = Constraints(view.points[seen], normals, places, strengths, weights[seen])
        everything = edges if flow is None else edges.joined(flow)
        pose, information = solve(everything, camera, pose, viewpoints.shape.centre, prior, spreads)
    return Alignment(window, view, pose, information, _evidence(edges, edges.misses(camera, pose), seen))


def settle(viewpoints: Viewpoints, photo: Photo, camera_from_object: Pose, rounds: int) -> tuple[Alignment, Palette]:
    """Align a pose that has no frames before it, learning the object's colours on the way."""
    window, palette = Window(photo, viewpoints, camera_from_object), Palette()
    view = viewpoints.near(window.crop_from_object, window.pixel_size)
    alignment = Alignment(window, view, window.crop_from_object, np.eye(6), np.zeros((2, len(view.points))))
    alignment.teach(palette, 1)
    for _ in range(rounds):
        alignment = align(viewpoints, window, palette, alignment.crop_from_object)
        alignment.teach(palette, 0.5)
    return alignment, palette


def _prior(viewpoints: Viewpoints, window: Window) -> Array:
    """As firm as a few edge points: it decides only what the image leaves open."""
    radius = viewpoints.shape.radius
    distance = float(np.linalg.norm(window.crop_from_object.apply(viewpoints.shape.centre)))
    pixels_moved = np.array([radius, radius, radius, 1, 1, radius / distance]) / window.pixel_size
    return np.asarray(0.1 * pixels_moved**2)


def _evidence(edges: Constraints, misses: Array, seen: Array) -> Array:
    """See `Alignment`. An edge outside the frame is not found."""

    def found(offset: float) -> Array:
        return np.asarray(np.minimum(2 * (edges.strengths * np.exp(-0.5 * (misses - offset) ** 2)).max(axis=1), 1))

    evidence = np.zeros((2, len(seen)))
    evidence[:, seen] = found(0), (found(-4) + found(4)) / 2
    return evidence
