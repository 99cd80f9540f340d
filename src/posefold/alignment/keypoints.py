"""Points of the object that were matched to pixels, as by optical flow."""

from dataclasses import dataclass

import numpy as np

from posefold.alignment.solver import accumulate, project_along
from posefold.compute import compiled
from posefold.geometry import Array, Camera


@dataclass(frozen=True, eq=False)
class Correspondences:
    """Reprojection errors under Geman and McClure's loss, which lets go of a point a few spreads away."""

    points: Array  # (n, 3) from the shape's centre
    pixels: Array  # (n, 2)
    camera: Camera  # an ideal one with square pixels, such as a crop's
    weight: float = 1.0

    def linearise(self, poses: Array, spread: float) -> Array:
        pixels = self.pixels - (self.camera.cx, self.camera.cy)
        return self.weight * _linearise(poses, self.camera.fx, self.points, pixels, float(spread))

    def errors(self, pose: Array) -> Array:
        """Give each point's distance from its pixel, at a centred pose."""
        projected = self.camera.project(self.points @ pose[:, :3].T + pose[:, 3])
        return np.asarray(np.linalg.norm(projected - self.pixels, axis=1))


@compiled
def _linearise(poses: Array, focal: float, points: Array, pixels: Array, spread: float) -> Array:
    systems, across, down = np.zeros((len(poses), 6, 7)), np.empty(6), np.empty(6)
    for index in range(len(poses)):
        for point in range(len(points)):
            x = pixels[point, 0] - project_along(poses[index], focal, points[point], 1.0, 0.0, across)
            y = pixels[point, 1] - project_along(poses[index], focal, points[point], 0.0, 1.0, down)
            weight = 1 / (spread + (x * x + y * y) / (6 * spread)) ** 2
            accumulate(systems[index], across, x, weight)
            accumulate(systems[index], down, y, weight)
    return systems


@dataclass(frozen=True, eq=False)
class WeighedCorrespondences:
    """Reprojection errors that each have their own covariance, under Cauchy's loss. The spread is in deviations."""

    points: Array  # (n, 3) from the shape's centre
    pixels: Array  # (n, 2) from the principal point
    whitening: Array  # (n, 2, 2) from a gap in pixels to one in deviations
    focal: float
    weight: float

    def linearise(self, poses: Array, spread: float) -> Array:
        matched = self.points, self.pixels, self.whitening
        return np.array([self.weight * _weighed_system(pose, self.focal, *matched, float(spread)) for pose in poses])


@compiled
def _weighed_system(pose: Array, focal: float, points: Array, pixels: Array, whitening: Array, spread: float) -> Array:
    system, jacobians, gaps = np.zeros((6, 7)), np.empty((2, 6)), np.empty(2)
    for point in range(len(points)):
        for row in range(2):
            x, y = whitening[point, row, 0], whitening[point, row, 1]
            along = project_along(pose, focal, points[point], x, y, jacobians[row])
            gaps[row] = x * pixels[point, 0] + y * pixels[point, 1] - along
        for row in range(2):
            accumulate(system, jacobians[row], gaps[row], 1 / (1 + (gaps[0] ** 2 + gaps[1] ** 2) / spread**2))
    return system
