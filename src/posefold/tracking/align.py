"""The schedule of alignment for a video: from a pose that is already close, with edges that were rendered before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from posefold.alignment.fit import Fit, Pass, Window, fit_edges
from posefold.alignment.keypoints import Correspondences
from posefold.alignment.plane import Contacts
from posefold.alignment.regions import ColourModel
from posefold.alignment.solver import Residuals, centred, solve, uncentred
from posefold.geometry import Array, Pose, Shape
from posefold.geometry.crop import Photo
from posefold.geometry.viewpoints import aim_at
from posefold.tracking.edge_cache import EdgeCache, Viewpoint, crop_around
from posefold.tracking.visibility import beyond_surface, solid_share

# In photographs an object has 0.3 to 0.7, and the best that clutter offers is about 0.1, seldom 0.2.
LEAST_SUPPORT = 0.15
_LEAST_SEEN = 0.4  # of the edges; what depth shows to be hidden is excused down to this share
_RADIUS_PIXELS = 45, 100  # a smaller object is enlarged, and a larger one reduced
_MARGIN = 24
_FLOW_WEIGHT = 0.2  # of a point's flow, against an edge
_FLOW_SPREADS = 16.0, 10.0, 6.0, 4.0, 2.5, 1.5, 1.0
_WIDE, NARROW = Pass(16, (8, 5, 2.5)), Pass(4, (1.5, 0.8))
_MOST_WIDE, _ARRIVED_PIXELS = 4, 2.0  # a wide search that moves the edges farther has not arrived, and is repeated
_INSIDE, _AROUND = np.arange(-6, -1), np.arange(2, 11)  # pixels from the outline whose colours are learned


class TrackedWindow(Window):
    """The part of a frame around an expected pose. It is rolled so that the object stands as in the window `like`."""

    def __init__(self, photo: Photo, shape: Shape, expected: Pose, like: "TrackedWindow | None" = None) -> None:
        centre = expected.apply(shape.centre)
        native_radius = shape.radius * photo.camera.fx / np.linalg.norm(centre)
        self.pixel_size = shape.radius / float(np.clip(native_radius, *_RADIUS_PIXELS))
        self.radius, roll = shape.radius, 0.0
        if like is not None:
            turn = like.crop_from_object.rotation @ (aim_at(centre) @ expected).rotation.T
            roll = np.degrees(np.arctan2(turn[1, 0] - turn[0, 1], turn[0, 0] + turn[1, 1]))
        super().__init__(photo, crop_around(shape, expected, self.pixel_size, _MARGIN, roll))
        self.crop_from_object: Pose = self.crop.crop_from_camera @ expected

    @cached_property
    def grey(self) -> Array:
        return np.asarray(cv2.cvtColor(self.image, cv2.COLOR_RGB2GRAY))

    @cached_property
    def sensed(self) -> Array | None:
        """The depth image's ranges, if there is one."""
        return None if self.photo.depth is None else self.photo.sensed_ranges(self.crop)

    def project(self, points: Array, camera_from_object: Pose) -> Array:
        return self.crop.camera.project((self.crop.crop_from_camera @ camera_from_object).apply(points))

    def pixels_between(self, points: Array, one: Pose, other: Pose) -> float:
        """Give the root mean square distance between the images of these points at two `camera_from_object`."""
        gaps = (self.project(points, one) - self.project(points, other)).ravel()
        return float(np.sqrt(gaps @ gaps / max(len(points), 1)))


@dataclass(frozen=True, eq=False)
class Alignment:
    window: TrackedWindow
    view: Viewpoint
    fit: Fit
    beyond: Array | None  # `beyond_surface` of the view's points, if there is depth

    @property
    def camera_from_object(self) -> Pose:
        return self.fit.camera_from_object

    @cached_property
    def support(self) -> float:
        if self.beyond is None:
            return self.fit.beyond_chance()
        seen = max(np.count_nonzero(self.fit.seen) / max(len(self.fit.seen), 1), _LEAST_SEEN)
        return self.fit.beyond_chance() / seen * solid_share(self.beyond)

    @property
    def score(self) -> float:
        return float(1 - 0.5 ** (self.support / LEAST_SUPPORT))


def learn_colours(colours: ColourModel, window: TrackedWindow, view: Viewpoint, pose: Pose, rate: float) -> None:
    """Learn the colours on the two sides of the outline, at this `camera_from_object`."""
    pixels, normals = view.edges.project(window.crop.camera, window.crop.crop_from_camera @ pose)
    chosen = view.edges.on_outline & window.photo.sees(window.crop, pixels)
    if window.sensed is not None:  # or an occluder's colours would be learned as the object's
        ranges = np.linalg.norm(pose.apply(view.edges.points), axis=1)
        chosen &= ~window.photo.hides(window.crop, ranges, window.radius, pixels)
    sides = []
    for distances in _INSIDE, _AROUND:
        spots = np.rint(pixels[chosen] + distances[:, None, None] * normals[chosen]).clip(0, len(window.image) - 1)
        sides.append(window.image.reshape(-1, 3).take((spots @ (1, len(window.image))).astype(int).ravel(), 0))
    colours.learn(sides[0], sides[1], rate=rate)


def flow_from(shape: Shape, last: Alignment, window: TrackedWindow) -> Correspondences:
    """Find where the surface's points have gone since the last frame, by Lucas and Kanade's method there and back."""
    points = last.view.surface
    before = last.window.project(points, last.camera_from_object).astype(np.float32)
    after = window.crop.camera.project(window.crop_from_object.apply(points)).astype(np.float32)
    kept = np.zeros(len(points), bool)
    if len(points):
        size = max(len(last.window.grey), len(window.grey))
        old, new = (_padded(own.grey, size) for own in (last.window, window))
        options = {"winSize": (11, 11), "flags": cv2.OPTFLOW_USE_INITIAL_FLOW, "criteria": (3, 10, 0.03)}
        expected = after.copy()
        after, there, _ = cv2.calcOpticalFlowPyrLK(old, new, before, after, maxLevel=2, minEigThreshold=1e-3, **options)
        back, again, _ = cv2.calcOpticalFlowPyrLK(new, old, after, before + after - expected, maxLevel=2, **options)
        kept = (there & again).ravel().astype(bool) & (np.linalg.norm(back - before, axis=1) < 1)
        kept &= last.window.photo.sees(last.window.crop, before)
    return Correspondences(points[kept] - shape.centre, after[kept], window.crop.camera, _FLOW_WEIGHT)


def _padded(grey: Array, size: int) -> Array:
    return np.asarray(cv2.copyMakeBorder(grey, 0, size - len(grey), 0, size - len(grey), cv2.BORDER_REPLICATE))


def follow_flow(shape: Shape, window: TrackedWindow, flow: Correspondences) -> Pose:
    """Move the window's expected `camera_from_object` as the flow says."""
    poses, _ = solve([flow], centred(window.crop_from_object, shape.centre)[None], _FLOW_SPREADS, 0.5, shape.radius)
    return window.crop.crop_from_camera.inverse() @ uncentred(poses[0], shape.centre)


def align(
    cache: EdgeCache,
    window: TrackedWindow,
    colours: ColourModel,
    start: Pose,
    flow: Correspondences | None = None,
    passes: Sequence[Pass] = (_WIDE, NARROW),
) -> Alignment:
    """From `start`, a `camera_from_object`, search along the edges' normals: by default widely, and then narrowly."""
    pose, belonging = start, colours.belonging(window.image)
    for this in passes:
        for _ in range(1 if this is NARROW else _MOST_WIDE):
            view = cache.near(pose, window.pixel_size)
            others = _residuals(cache.shape, window, view, pose, flow)
            fit = fit_edges(cache.shape, window, view.edges, belonging, pose, this, others)
            before, pose = pose, fit.camera_from_object
            if this is NARROW or window.pixels_between(view.edges.points, before, pose) < _ARRIVED_PIXELS:
                break
    return Alignment(window, view, fit, surface_gaps(cache.shape, window, view, pose))


def surface_gaps(shape: Shape, window: TrackedWindow, view: Viewpoint, camera_from_object: Pose) -> Array | None:
    if window.sensed is None:
        return None
    points = (window.crop.crop_from_camera @ camera_from_object).apply(view.surface)
    return beyond_surface(window, window.sensed, points, shape.radius)


def _residuals(
    shape: Shape, window: TrackedWindow, view: Viewpoint, camera_from_object: Pose, flow: Correspondences | None
) -> list[Residuals]:
    """Give what is known besides the edges."""
    residuals: list[Residuals] = [flow] if flow else []
    crop, plane = window.crop, window.photo.plane
    if window.sensed is not None:
        residuals.append(replace(view.facing, ranges=window.sensed, camera=crop.camera))
    if plane is not None:
        residuals.append(
            Contacts.of(shape, plane.moved(crop.crop_from_camera), crop.crop_from_camera @ camera_from_object)
        )
    return residuals


def settle(cache: EdgeCache, photo: Photo, pose: Pose, rounds: int) -> tuple[Alignment, ColourModel]:
    """Align a `camera_from_object` that has no frames before it, learning the object's colours on the way."""
    window, colours = TrackedWindow(photo, cache.shape, pose), ColourModel()
    learn_colours(colours, window, cache.near(pose, window.pixel_size), pose, 1)
    for _ in range(rounds):
        alignment = align(cache, window, colours, pose)
        pose = alignment.camera_from_object
        learn_colours(colours, window, alignment.view, pose, 0.5)
    return alignment, colours
