"""The residuals of a depth image: each point of the surface should lie where the sensor saw one on its ray."""

from dataclasses import dataclass

import numpy as np

from posefold.alignment.solver import accumulate
from posefold.compute import compiled
from posefold.geometry import Array, Camera, Rendering, Shape
from posefold.geometry.crop import DEPTH_NOISE

_MOST_POINTS = 400
_SENSOR_BIAS = 0.0007  # times the square of the distance in metres: the error that no number of points averages out
_LEAST_FACING = 0.3  # the cosine below which a surface is too slanted for a sensor


@dataclass(frozen=True, eq=False)
class SurfacePoints:
    """Point-to-plane ICP with projective association (Blais and Levine 1995), under Geman and McClure's loss.

    For p = R x + t with the normal m = R n, and the sensed point s on p's ray, m·(s - p) has the Jacobian (R x × m, m).
    The loss lets go of what hides the object, and of flying pixels.
    """

    points: Array  # (n, 3) from the shape's centre
    normals: Array  # (n, 3) in the object's frame
    ranges: Array  # what `Photo.sensed_ranges` gives for the crop
    camera: Camera  # the crop's

    @classmethod
    def of(cls, shape: Shape, rendering: Rendering, ranges: Array) -> "SurfacePoints":
        """Spread points over the surface that a rendering in the crop shows."""
        step = int(np.sqrt(np.count_nonzero(rendering.mask) / _MOST_POINTS)) + 1
        rows, columns = (step * index for index in np.nonzero(rendering.normals[::step, ::step, 2] < -_LEAST_FACING))
        normals = rendering.normals[rows, columns] @ rendering.camera_from_object.rotation
        return cls(rendering.object_points(columns, rows) - shape.centre, normals, ranges, rendering.camera)

    def linearise(self, poses: Array, spread: float) -> Array:
        return _linearise(poses, self.points, self.normals, self.ranges, self.camera.fx, float(spread))

    def information(self, pose: Array) -> Array:
        """Give what the depth truly tells of a centred pose."""
        information = self.linearise(pose[None], 1.0)[0, :, :6]
        along = information[5]  # a bias adds its variance along the line of sight (Sherman and Morrison)
        return np.asarray(information - np.outer(along, along) / (along[5] + (_SENSOR_BIAS * pose[2, 3] ** 2) ** -2))


def range_gap(rendered: Array, sensed: Array, radius: float) -> float:
    """Give the most common gap from a rendering's ranges to the sensed ones, among those that its size allows."""
    both = (rendered > 0) & (sensed > 0)
    if not both.any():
        return 0.0
    gaps, distance = (sensed - rendered)[both], float(rendered.max())
    gaps = gaps[:: len(gaps) // 150 + 1]
    nearness = np.exp(-0.5 * ((gaps - gaps[:, None]) / (0.1 * radius + DEPTH_NOISE * distance)) ** 2)
    best = np.argmax(nearness.sum(axis=1) * np.exp(-0.5 * (gaps / (0.15 * distance)) ** 2))
    return float(np.average(gaps, weights=nearness[best])) if abs(gaps[best]) < 0.35 * distance else 0.0


@compiled
def _linearise(poses: Array, points: Array, normals: Array, ranges: Array, focal: float, spread: float) -> Array:
    systems, jacobian, turned = np.zeros((len(poses), 6, 7)), np.empty(6), np.empty(3)
    middle = (len(ranges) - 1) / 2
    for index in range(len(poses)):
        pose = poses[index]
        noise = DEPTH_NOISE * pose[2, 3]
        reach = noise + spread * pose[2, 3] / focal
        for point in range(len(points)):
            for axis in range(3):
                turned[axis] = jacobian[3 + axis] = 0.0
                for other in range(3):
                    turned[axis] += pose[axis, other] * points[point, other]
                    jacobian[3 + axis] += pose[axis, other] * normals[point, other]
            x, y, z = turned[0] + pose[0, 3], turned[1] + pose[1, 3], max(turned[2] + pose[2, 3], 1e-9)
            column, row = focal * x / z + middle + 0.5, focal * y / z + middle + 0.5
            if 0 <= column < len(ranges) and 0 <= row < len(ranges) and ranges[int(row), int(column)] > 0:
                stretch = ranges[int(row), int(column)] / np.sqrt(x * x + y * y + z * z) - 1
                residual = stretch * (jacobian[3] * x + jacobian[4] * y + jacobian[5] * z)
                for axis in range(3):
                    second, third = (axis + 1) % 3, (axis + 2) % 3
                    jacobian[axis] = turned[second] * jacobian[3 + third] - turned[third] * jacobian[3 + second]
                weight = (1 + (stretch * z / reach) ** 2 / 3) ** -2 / (noise * reach)
                accumulate(systems[index], jacobian, residual, weight)
    return systems
