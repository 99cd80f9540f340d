"""The pose that brings points onto lines in the image.

Each constraint says that a point, projected and measured along a normal, lies at one of a few places, or at none.
Expectation-maximisation weighs the places, and Gauss-Newton takes the step that solves
(JᵀWJ + P) step = JᵀWr − P moved, with a prior P. The expected error shrinks from one round to the next.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array, Camera, Pose

_STRAY = 0.08  # the strength that a candidate must have, where it lies, to count half


class Constraints(NamedTuple):
    points: Array  # (n, 3) in the object's frame
    normals: Array  # (n, 2) in the image
    places: Array  # (n, k) pixels along the normal, from the image's origin
    strengths: Array  # (n, k) from 0 to 1
    weights: Array  # (n,)

    def joined(self, other: "Constraints") -> "Constraints":
        return Constraints(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def misses(self, camera: Camera, camera_from_object: Pose) -> Array:
        """Pixels (n, k) from each projected point to its places."""
        pixels = camera.project(camera_from_object.apply(self.points))
        return np.asarray(self.places - (pixels * self.normals).sum(axis=1, keepdims=True))


def solve(
    constraints: Constraints, camera: Camera, start: Pose, pivot: Array, prior: Array, spreads: Sequence[float]
) -> tuple[Pose, Array]:
    """The pose, and the information matrix of a step for `Pose.nudged` when each constraint errs by a pixel.

    `prior` holds the six precisions that tie the pose to `start`; `spreads` are the expected errors in pixels.
    """
    arms = (constraints.points - pivot) @ start.rotation.T
    lens = np.array([camera.fx, camera.cx, camera.cy])
    centre, pose, moved = start.apply(pivot), Pose(), np.zeros(6)
    information = np.diag(prior)
    for spread in spreads:
        system = _normal_equations(arms @ pose.rotation.T, centre + pose.translation, lens, *constraints[1:], spread)
        information = system[:, :6] + np.diag(prior)
        step = np.linalg.solve(information, system[:, 6] - prior * moved)
        pose, moved = pose.nudged(step, np.zeros(3)), moved + step
    rotation = pose.rotation @ start.rotation
    return Pose(rotation, centre + pose.translation - rotation @ pivot), information


@compiled
def _normal_equations(
    arms: Array,
    centre: Array,
    lens: Array,
    normals: Array,
    places: Array,
    strengths: Array,
    weights: Array,
    spread: float,
) -> Array:
    """[JᵀWJ | JᵀWr], for points at `arms` from `centre` in camera axes."""
    focal, cx, cy = lens[0], lens[1], lens[2]
    system, row = np.zeros((6, 7)), np.empty(7)
    for line in range(len(arms)):
        ax, ay, az = arms[line, 0], arms[line, 1], arms[line, 2]
        z = centre[2] + az
        if z < 1e-6:
            continue
        nx, ny = normals[line, 0], normals[line, 1]
        along = (nx * (centre[0] + ax) + ny * (centre[1] + ay)) / z
        total = pull = 0.0
        for candidate in range(places.shape[1]):
            miss = places[line, candidate] - (focal * along + nx * cx + ny * cy)
            chance = strengths[line, candidate] * np.exp(-0.5 * (miss / spread) ** 2)
            total, pull = total + chance, pull + chance * miss
        if total < 1e-6:
            continue
        gx, gy, gz = focal * nx / z, focal * ny / z, -focal * along / z
        row[0], row[1], row[2] = ay * gz - az * gy, az * gx - ax * gz, ax * gy - ay * gx
        row[3], row[4], row[5], row[6] = gx, gy, gz, pull / total
        weight = weights[line] * total / (total + _STRAY)
        for first in range(6):
            for second in range(7):
                system[first, second] += weight * row[first] * row[second]
    return system
