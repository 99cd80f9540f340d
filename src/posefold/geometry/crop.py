"""Virtual cameras that look straight at a part of an image, without its lens distortion."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import cv2
import numpy as np

from posefold.geometry.camera import Camera
from posefold.geometry.plane import Plane
from posefold.geometry.pose import Array, Pose, rotation_from_vector
from posefold.geometry.sampling import pixel_grid, pyramid
from posefold.geometry.viewpoints import aim_at

_RANGE_DOUBT = 0.15  # radii by which one image leaves open which of two things is in front
DEPTH_NOISE = 0.003  # of a sensed distance, as a share of it; consumer sensors have about this much at a metre


@dataclass(frozen=True, eq=False)
class Crop:
    """An ideal camera that stands where the real one does, turned by `crop_from_camera`."""

    camera: Camera
    crop_from_camera: Pose

    @classmethod
    def around(cls, centre: Array, radius: float, size: int, roll: float = 0.0) -> "Crop":
        """Find the square of `size` pixels that spans `radius` each way from `centre`, a point in camera axes."""
        focal = float(size / 2 * np.linalg.norm(centre) / radius)
        camera = Camera(focal, focal, (size - 1) / 2, (size - 1) / 2, size, size)
        aimed = aim_at(centre)
        return cls(camera, Pose(rotation_from_vector([0, 0, np.radians(roll)])) @ aimed if roll else aimed)

    @classmethod
    def holding(cls, centre: Array, radius: float, camera: Camera, fineness: float, largest: int) -> "Crop":
        """Hold what `camera` sees of a ball, `fineness` times as finely, in at most `largest` pixels a side."""
        distance = float(np.linalg.norm(centre))
        if distance > 1.03 * radius:
            towards, tangent = centre / distance, radius / np.sqrt(distance**2 - radius**2)
        else:  # the ball is all around, so hold the camera's whole view, as far as an ideal camera can
            corners = camera.rays([(x, y) for x in (-1, camera.width) for y in (-1, camera.height)])
            towards, tangent = np.array([0.0, 0.0, 1.0]), np.tan(min(np.arccos(corners[:, 2].min()), 1.35))
        return cls.around(towards, tangent, int(np.clip(2 * fineness * camera.fx * tangent, 64, largest)))

    @cached_property
    def rays_from_pixels(self) -> Array:
        """The 3x3 matrix from the crop's homogeneous pixels to directions in the real camera's axes."""
        own = self.camera
        unprojection = np.array([[1, 0, -own.cx], [0, 1, -own.cy], [0, 0, own.fx]]) / own.fx
        return np.asarray(self.crop_from_camera.rotation.T @ unprojection)

    def meets(self, other: "Crop") -> bool:
        """Say whether the two can show anything in common."""
        reach = sum(math.atan(0.6 * one.camera.width / one.camera.fx) for one in (self, other))
        return bool(self.crop_from_camera.rotation[2] @ other.crop_from_camera.rotation[2] > math.cos(min(reach, 3)))

    def ranges(self, depth: Array) -> Array:
        """Turn a depth image of this crop into distances from the camera, which are the same in any other."""
        squares = np.square((np.arange(len(depth), dtype=np.float32) - np.float32(self.camera.cx)) / self.camera.fx)
        return np.asarray(depth * np.sqrt(1 + squares + squares[:, None]))

    def source_pixels(self, camera: Camera, pixels: Array) -> Array:
        """Tell where these pixels of the crop lie in the real camera's image."""
        return camera.project(pixels @ self.rays_from_pixels[:, :2].T + self.rays_from_pixels[:, 2])


class Photo:
    """An image with its camera, and what else is known of its scene. Cutting a crop costs the same at any size.

    `depth` is aligned with the image, in float32 metres and 0 where there is none. Objects rest on the `plane`.
    """

    def __init__(self, image: Array, camera: Camera, depth: Array | None = None, plane: Plane | None = None) -> None:
        self.image, self.camera, self.depth, self.plane = image, camera, depth, plane
        self.occluders: Sequence[tuple[Crop, Array]] = ()
        self._levels = cache(partial(_halvings, image, camera))  # made on first use, and shared with `behind`

    def behind(self, occluders: Sequence[tuple[Crop, Array]]) -> "Photo":
        """Give the same photograph with known surfaces in it: crops, with `Crop.ranges` that are 0 where none is."""
        other = copy.copy(self)
        other.occluders = occluders
        return other

    def occluder_ranges(self, crop: Crop) -> Array:
        """Give the distance to a known surface in each pixel of the crop, or 0."""
        size = crop.camera.width
        known = np.zeros((size, size), np.float32)
        for own, ranges in self.occluders:
            if own.meets(crop):
                own_from_crop = own.camera.matrix @ own.crop_from_camera.rotation @ crop.rays_from_pixels
                flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
                known = np.maximum(known, cv2.warpPerspective(ranges, own_from_crop, (size, size), flags=flags))
        return known

    def hides(self, crop: Crop, ranges: Array, radius: float, pixels: Array | None = None) -> Array:
        """Say where known surfaces hide an object of this radius, in a crop's image of ranges or at some pixels."""
        known = self.occluder_ranges(crop)
        if self.depth is not None:  # the occluders fill its holes
            known = np.where((sensed := self.sensed_ranges(crop)) > 0, sensed, known)
        if pixels is not None:  # an occluder's own outline is no evidence for what lies behind it
            columns, rows = np.rint(pixels.clip(0, len(known) - 1)).astype(int).T
            known = (cv2.dilate(known, None) if self.depth is None else known)[rows, columns]
        # The sensed surface includes the object's own, so only what is clearly nearer counts.
        limit = ranges + _RANGE_DOUBT * radius if self.depth is None else ranges - depth_tolerance(ranges, radius)
        return np.asarray((known > 0) & (known < limit))

    def sensed_ranges(self, crop: Crop) -> Array:
        """Give the distance that the depth image holds for each pixel of the crop, or 0."""
        assert self.depth is not None
        depth = _warped(self.depth, self.camera, crop, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        slopes = (np.arange(len(depth), dtype=np.float32) - np.float32(crop.camera.cx)) / np.float32(crop.camera.fx)
        across, down, ahead = crop.crop_from_camera.rotation[:, 2].astype(np.float32)
        return crop.ranges(depth / np.maximum(across * slopes + down * slopes[:, None] + ahead, 0.01))

    def covers(self, crop: Crop) -> Array:
        """Say which pixels of the crop lie inside the image."""
        size, cells = crop.camera.width, 42
        if self.camera.is_ideal and self.sees(crop, size * pixel_grid(2)).all():
            return np.ones((size, size), bool)
        inside = self.sees(crop, (pixel_grid(cells) + 0.5) * size / cells - 0.5)
        return np.asarray(cv2.resize(inside.view(np.uint8), (size, size), interpolation=cv2.INTER_NEAREST) > 0)

    def level(self, reduction: float) -> tuple[Array, Camera]:
        """Give the smallest stored image that is reduced by no more than this factor, and its camera."""
        if reduction < 2:
            return self.image, self.camera
        return self._levels()[min(int(math.log2(reduction)), len(self._levels()) - 1)]

    def cut(self, crop: Crop) -> Array:
        """Give what the crop's camera sees. Beyond the image's border, the border's colours go on."""
        return _warped(*self.level(1.2 * self.camera.fx / crop.camera.fx), crop, cv2.INTER_LINEAR, cv2.BORDER_REPLICATE)

    def sees(self, crop: Crop, pixels: Array) -> Array:
        """Tell which of these pixels of the crop lie inside the image."""
        where = crop.source_pixels(self.camera, pixels)
        return np.asarray(((where > -0.5) & (where < [self.camera.width - 0.5, self.camera.height - 0.5])).all(axis=-1))


def depth_tolerance(ranges: Array, radius: float) -> Array:
    """Give how far a sensed surface may be from that of a well aligned object, by noise and by the mesh's faults."""
    return 2 * DEPTH_NOISE * ranges + 0.08 * radius


def _halvings(image: Array, camera: Camera) -> list[tuple[Array, Camera]]:
    levels = [(image, camera)]
    for half in pyramid(image, 64)[1:]:
        height, width = half.shape[:2]
        camera = camera.cropped(0, 0, 2 * width, 2 * height).resized(width, height)
        levels.append((half, camera))
    return levels


def _warped(image: Array, camera: Camera, crop: Crop, interpolation: int, border: int) -> Array:
    size = crop.camera.width, crop.camera.height
    if not camera.is_ideal:
        sources = crop.source_pixels(camera, pixel_grid(*size)).astype(np.float32)
        return np.asarray(cv2.remap(image, sources, None, interpolation, borderMode=border))
    image_from_crop = camera.matrix @ crop.rays_from_pixels
    flags = interpolation | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpPerspective(image, image_from_crop, size, flags=flags, borderMode=border))
