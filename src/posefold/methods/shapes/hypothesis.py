"""One object at one pose, with the evidence for it and the part of the image that it explains."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from scipy.special import expit

from posefold.alignment.fit import Fit
from posefold.compute import compiled
from posefold.geometry import Array, Camera, Pose
from posefold.geometry.crop import Crop
from posefold.geometry.sampling import pixel_grid, sample
from posefold.methods.shapes.comparer import SIZE
from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.match import Matcher
from posefold.methods.shapes.settings import EXAMINATION
from posefold.records import Box

_MASK_CELLS = 128  # across a box, at which the way to the crop is exact
_SAME_SURFACE = 0.2  # radii
_STRIDE = 4  # pixels between the points at which two hypotheses are compared


@dataclass(frozen=True, eq=False)
class Hypothesis:
    learned: LearnedShape
    fit: Fit
    log_odds: float  # that this pose is right
    matcher: Matcher  # of a crop that frames it about as the templates are
    crop: Crop  # the comparer's
    ranges: Array  # (SIZE, SIZE) metres from the camera to the object's surface in the crop, and 0 off it
    visibility: Array  # the probability that the object shows, on a coarser grid over the crop
    hidden: Array  # (SIZE, SIZE) bool: beyond the image, or behind a found object or a sensed surface
    by_depth: float = 0.0  # the part of the log odds that comes from a depth image
    rivals: tuple["Hypothesis", ...] = ()  # other poses that were tried in this place

    @property
    def pose(self) -> Pose:
        return self.fit.camera_from_object

    @property
    def score(self) -> float:
        return float(expit(self.log_odds))

    @cached_property
    def shown(self) -> Array:
        """The pixels of the crop that show the object."""
        return np.asarray((cv2.resize(self.visibility, (SIZE, SIZE)) > 0.5) & (self.ranges > 0) & ~self.hidden)

    @property
    def visible(self) -> float:
        """The share of the object that shows."""
        return float(self.shown.sum() / max(np.count_nonzero(self.ranges), 1))

    @property
    def in_the_open(self) -> float:
        """The share of the object that nothing known hides."""
        return float(np.count_nonzero(self.ranges[~self.hidden]) / max(int(np.count_nonzero(self.ranges)), 1))

    @cached_property
    def occluder(self) -> tuple[Crop, Array]:
        """What it hides, for `Photo.behind`."""
        return self.crop, self.ranges * self.shown

    def against(self, other: "Hypothesis") -> "Hypothesis":
        """Give the better of two poses for one copy, which remembers the other."""
        winner, loser = (other, self) if other.log_odds > self.log_odds else (self, other)
        tried = (*winner.rivals, replace(loser, rivals=()), *loser.rivals)
        return replace(winner, rivals=tuple({one.fit: one for one in tried if one.fit is not winner.fit}.values()))

    def share_of(self, rays: Array, region: Array) -> float:
        """Give the share of these directions, in camera axes, that fall on a mask of the crop."""
        return float(np.count_nonzero(self._at(rays, region)) / max(len(rays), 1))

    def contradicts(self, other: "Hypothesis") -> bool:
        """Say whether the other rests on pixels that this one explains, or has much the same outline."""
        if not self.crop.meets(other.crop):
            return False
        is_nested = self.takes_in(other) or other.takes_in(self)
        return is_nested or self.share_of(other._rays(other.shown), self.shown) > 0.5 or self.shares_outline(other)

    def takes_in(self, other: "Hypothesis") -> bool:
        """Say whether what shows of another copy lies on this one's surface, as no second solid can."""
        if other.learned is not self.learned or not self.crop.meets(other.crop):
            return False
        theirs = other.ranges[::_STRIDE, ::_STRIDE][other.shown[::_STRIDE, ::_STRIDE]]
        gaps = np.abs(self._at(other._rays(other.shown), self.ranges) - theirs)
        return bool(np.count_nonzero(gaps < _SAME_SURFACE * self.learned.shape.radius) > 0.7 * len(gaps))

    def shares_outline(self, other: "Hypothesis") -> bool:
        pairs = (self, other), (other, self)
        return all(one.share_of(two._rays(two.ranges), one.ranges) > 0.72 for one, two in pairs)

    def mask_in(self, camera: Camera, box: Box) -> Array:
        """Give the pixels of a box in this camera's image that show the object."""
        size = int(box.width), int(box.height)
        coarse = (pixel_grid(_MASK_CELLS) + 0.5) * size / _MASK_CELLS + (box.x - 0.5, box.y - 0.5)
        pixels = self.crop.camera.project(self.crop.crop_from_camera.apply(camera.rays(coarse)))
        return np.asarray(sample(self.shown * np.float32(1), cv2.resize(pixels.astype(np.float32), size)) > 0.5)

    def _at(self, rays: Array, image: Array) -> Array:
        """Read an image of the crop in these directions. Beyond the crop, it is 0."""
        camera = self.crop.camera
        return _read_along(image, rays @ self.crop.crop_from_camera.rotation.T, camera.fx, camera.cx)

    def _rays(self, region: Array) -> Array:
        pixels = _STRIDE * np.argwhere(region[::_STRIDE, ::_STRIDE])[:, ::-1]
        return np.asarray(self.crop.camera.rays(pixels) @ self.crop.crop_from_camera.rotation)


@compiled
def _read_along(image: Array, rays: Array, focal: float, middle: float) -> Array:
    values = np.zeros(len(rays), np.float32)
    for ray in range(len(rays)):
        scale = focal / max(rays[ray, 2], 1e-9)
        column, row = scale * rays[ray, 0] + middle + 0.5, scale * rays[ray, 1] + middle + 0.5
        if 0 <= column < SIZE and 0 <= row < SIZE:
            values[ray] = image[int(row), int(column)]
    return values


def are_near(learned: LearnedShape, pose: Pose, other: Pose, degrees: float = EXAMINATION.same_degrees) -> bool:
    """Say whether alignment would take both to the same pose."""
    other, centre = learned.known.symmetry.nearest(other, pose), learned.shape.centre
    shift = (other.apply(centre) - pose.apply(centre)) / (1, 1, 3)
    return bool(pose.degrees_to(other) < degrees and np.linalg.norm(shift) < 0.2 * learned.shape.radius)
