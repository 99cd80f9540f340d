"""What a depth image, a plane or a stated range says of an object's distance, and so of its size in the image."""

from dataclasses import dataclass

import cv2
import numpy as np

from posefold.geometry import Array
from posefold.geometry.crop import Crop, Photo, depth_tolerance
from posefold.geometry.sampling import pixel_grid
from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.settings import DEPTH

_SIZE_DOUBT = 1.4  # the factor by which one patch may misjudge its object's size


@dataclass(frozen=True, eq=False)
class Distances:
    photo: Photo
    stated: tuple[float, float] | None = None  # the least and the most metres to an object's centre

    def spans(self, learned: LearnedShape, pixels: Array) -> tuple[Array, Array]:
        """Give the least and the most pixels that a proposal can span, if the object shows at each of these."""
        photo, radius, rays = self.photo, learned.shape.radius, self.photo.camera.rays(pixels)
        near, far = (np.full(len(pixels), limit) for limit in self.stated or (0.0, np.inf))
        if photo.plane is not None:
            near = np.maximum(near, photo.plane.ranges(rays, 2 * radius) - radius)
            far = np.minimum(far, photo.plane.ranges(rays) + radius)
        if photo.depth is not None:
            sensed = self.sensed_at(pixels)
            near, far = np.maximum(near, sensed), np.where(sensed > 0, np.minimum(far, sensed + radius), far)
        least, most = photo.camera.fx * learned.extents
        return least / far / _SIZE_DOUBT, most / np.maximum(near, 1e-9) * _SIZE_DOUBT / rays[:, 2].clip(0.5)

    def least_span(self, learned: LearnedShape) -> float:
        """Give the fewest pixels that the object can span anywhere in the image."""
        camera = self.photo.camera
        pixels = pixel_grid(3).reshape(-1, 2) * (camera.width - 1, camera.height - 1) / 2
        without_depth = Distances(Photo(self.photo.image, camera, None, self.photo.plane), self.stated)  # it has holes
        return float(without_depth.spans(learned, pixels)[0].min())

    def sensed_at(self, pixels: Array) -> Array:
        """Give the depth image's distances along these pixels' rays, or 0."""
        assert self.photo.depth is not None
        columns, rows = np.rint(pixels.clip(0, np.subtract(self.photo.depth.shape[::-1], 1))).astype(int).T
        return np.asarray(self.photo.depth[rows, columns] / self.photo.camera.rays(pixels)[:, 2].clip(0.01))


def depth_shares(photo: Photo, crop: Crop, ranges: Array, radius: float) -> Array:
    """Give the shares of a rendering that the depth image meets, sees through, and sees going on around it."""
    sensed, mask = photo.sensed_ranges(crop), (ranges > 0).view(np.uint8)
    reach = 2 * round(max(crop.camera.fx / photo.camera.fx, 1) * 1.5) + 1  # of the sensor's blur, and flying pixels
    kernel = np.ones((reach, reach), np.uint8)
    inside = (cv2.erode(mask, kernel) > 0) & (sensed > 0)
    nearest, farthest = cv2.erode(np.where(mask, ranges, np.float32(1e6)), kernel), cv2.dilate(ranges, kernel)
    tolerance = depth_tolerance(ranges, radius)
    meets, through = np.abs(sensed - ranges) < tolerance / 2, sensed > farthest + tolerance
    hidden = sensed < nearest - tolerance
    count = np.count_nonzero(inside & ~hidden) + 0.1 * np.count_nonzero(mask) + 1
    misses = ~(meets | through | hidden) & (farthest - nearest < tolerance)
    return np.array([np.count_nonzero(inside & one) / count for one in (meets, through, misses)])


def depth_log_odds(photo: Photo, crop: Crop, ranges: Array, radius: float) -> float:
    """Give what a depth image adds to a pose's log odds. A sensor cannot see through a thing that is there."""
    if photo.depth is None:
        return 0.0
    return float(depth_shares(photo, crop, ranges, radius) @ (DEPTH.meets, DEPTH.sees_through, DEPTH.misses))
