"""One robust Gauss-Newton loop on a pose, over any residuals in any number of cameras.

Each round solves (JᵀWJ + D) step = JᵀWr. A step is a turn about the shape's centre and a shift, as for `Pose.nudged`.
The weights W are those of a robust loss whose scale, the spread, shrinks from round to round.

The loop works on centred poses: 3x4 arrays of a rotation and the place of the shape's centre. It moves a whole batch
of them at once, so that restarts cost little. Their frame is a camera that is aimed at the object.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array, Pose
from posefold.geometry.pose import vector_from_rotation


class Residuals(Protocol):
    def linearise(self, poses: Array, spread: float) -> Array:
        """Give the normal equations [JᵀWJ | JᵀWr] (k, 6, 7) at centred poses (k, 3, 4). The spread is in pixels."""


def solve(
    residuals: Sequence[Residuals], starts: Array, spreads: Sequence[float], turn_std: float, shift_std: float
) -> tuple[Array, Array]:
    """Take one step for each spread, and return the poses (k, 3, 4) with their information matrices (k, 6, 6).

    The two deviations, in radians and in the poses' unit of length, hold back a step that the residuals leave open.
    """
    poses, systems = starts.copy(), np.zeros((len(starts), 6, 7))
    for spread in spreads:
        systems = residuals[0].linearise(poses, spread)
        for other in residuals[1:]:
            systems += other.linearise(poses, spread)
        _take_steps(poses, systems, turn_std, shift_std)
    return poses, systems[:, :, :6]


@dataclass(frozen=True, eq=False)
class InCamera:
    """Residuals that another camera measures. It stands at `other_from_camera`, seen from the solver's."""

    residuals: Residuals
    other_from_camera: Pose

    def linearise(self, poses: Array, spread: float) -> Array:
        systems = self.residuals.linearise(seen_from(self.other_from_camera, poses), spread)
        turn = step_rotation(self.other_from_camera.rotation)
        systems[:, :, :6] = systems[:, :, :6] @ turn
        return np.asarray(turn.T @ systems)


@dataclass(frozen=True, eq=False)
class Prior:
    """Ties the pose to a centred pose that is known with this information (6, 6)."""

    pose: Array
    information: Array

    def seen_from(self, other_from_camera: Pose) -> "Prior":
        """Give the same knowledge in another camera."""
        turn = step_rotation(other_from_camera.rotation)
        return Prior(seen_from(other_from_camera, self.pose[None])[0], turn @ self.information @ turn.T)

    def linearise(self, poses: Array, spread: float) -> Array:
        turns = [vector_from_rotation(turn) for turn in self.pose[:, :3] @ poses[:, :, :3].swapaxes(1, 2)]
        systems = np.empty((len(poses), 6, 7))
        systems[:, :, :6] = self.information
        systems[:, :, 6] = np.hstack([turns, self.pose[:, 3] - poses[:, :, 3]]) @ self.information
        return systems


def centred(pose: Pose, centre: Array) -> Array:
    """Give the 3x4 pose of points that are measured from `centre`."""
    return np.column_stack([pose.rotation, pose.apply(centre)])


def uncentred(pose: Array, centre: Array) -> Pose:
    """Undo `centred`."""
    return Pose.unchecked(pose[:, :3].copy(), pose[:, 3] - pose[:, :3] @ centre)


def seen_from(other_from_camera: Pose, poses: Array) -> Array:
    """Give centred poses (k, 3, 4) in another camera."""
    seen = other_from_camera.rotation @ poses
    seen[:, :, 3] += other_from_camera.translation
    return np.asarray(seen)


def step_rotation(rotation: Array) -> Array:
    """Give the 6x6 matrix that expresses a step in axes that are turned by this rotation."""
    both = np.zeros((6, 6))
    both[:3, :3] = both[3:, 3:] = rotation
    return both


@compiled
def project_along(pose: Array, focal: float, point: Array, along_x: float, along_y: float, jacobian: Array) -> float:
    """Dot the point's pixel, counted from the principal point, with a direction n, and fill in that value's Jacobian.

    With p = R x + t and g = (f / z) (nx, ny, -n·p / z), that is (R x × g, g): Drummond and Cipolla 2002.
    """
    x = pose[0, 0] * point[0] + pose[0, 1] * point[1] + pose[0, 2] * point[2]
    y = pose[1, 0] * point[0] + pose[1, 1] * point[1] + pose[1, 2] * point[2]
    z = pose[2, 0] * point[0] + pose[2, 1] * point[1] + pose[2, 2] * point[2]
    depth = max(z + pose[2, 3], 0.02 * abs(pose[2, 3]) + 1e-9)
    along = (along_x * (x + pose[0, 3]) + along_y * (y + pose[1, 3])) / depth
    gx, gy, gz = focal * along_x / depth, focal * along_y / depth, -focal * along / depth
    jacobian[0], jacobian[1], jacobian[2] = y * gz - z * gy, z * gx - x * gz, x * gy - y * gx
    jacobian[3], jacobian[4], jacobian[5] = gx, gy, gz
    return float(focal * along)


@compiled
def accumulate(system: Array, jacobian: Array, residual: float, weight: float) -> None:
    """Add one measurement to the 6x7 normal equations."""
    for row in range(6):
        for column in range(6):
            system[row, column] += weight * jacobian[row] * jacobian[column]
        system[row, 6] += weight * jacobian[row] * residual


@compiled
def eliminate(system: Array) -> None:
    """Turn the last column of positive definite equations [A | b] into their solution. LAPACK's call costs more."""
    size = len(system)
    for pivot in range(size):  # Gauss-Jordan
        for row in range(size):
            if row != pivot:
                factor = system[row, pivot] / system[pivot, pivot]
                for column in range(size + 1):
                    system[row, column] -= factor * system[pivot, column]
    for row in range(size):
        system[row, size] /= system[row, row]


@compiled
def _take_steps(poses: Array, systems: Array, turn_std: float, shift_std: float) -> None:
    damped = np.empty((6, 7))
    for index in range(len(poses)):
        pose = poses[index]
        for row in range(6):
            for column in range(7):
                damped[row, column] = systems[index, row, column]
        for axis in range(3):
            damped[axis, axis] += 1 / turn_std**2
        damped[3, 3] += 1 / shift_std**2
        damped[4, 4] += 1 / shift_std**2
        damped[5, 5] += 1 / (4 * turn_std * pose[2, 3]) ** 2  # a change of size moves the outline as a turn does
        eliminate(damped)
        _nudge(pose, damped[:, 6])


@compiled
def _nudge(pose: Array, step: Array) -> None:
    angle = max(np.sqrt(step[0] ** 2 + step[1] ** 2 + step[2] ** 2), 1e-12)
    ax, ay, az, sine, cosine = step[0] / angle, step[1] / angle, step[2] / angle, np.sin(angle), np.cos(angle)
    for column in range(3):  # Rodrigues' formula
        x, y, z = pose[0, column], pose[1, column], pose[2, column]
        along = (ax * x + ay * y + az * z) * (1 - cosine)
        pose[0, column] = x * cosine + (ay * z - az * y) * sine + ax * along
        pose[1, column] = y * cosine + (az * x - ax * z) * sine + ay * along
        pose[2, column] = z * cosine + (ax * y - ay * x) * sine + az * along
    # Scaling, where adding would do to first order, keeps the object ahead of the camera and on its line of sight.
    growth = np.exp(min(max(step[5] / pose[2, 3], -0.5), 0.5))
    for axis in range(2):
        pose[axis, 3] = (pose[axis, 3] + step[3 + axis] - pose[axis, 3] * step[5] / pose[2, 3]) * growth
    pose[2, 3] *= growth
