"""A camera's intrinsics and lens."""

import logging
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from os import PathLike
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from posefold.errors import InputError, UsageError
from posefold.geometry.pose import Array

# A calibrated principal point lies within this share of the image's side from its middle.
_PLAUSIBLE_OFFSET = 0.08
# Resizing an image moves its middle the same way along both sides, so less than that gives it away.
_RESIZED_OFFSET = 0.025
_USUAL_WIDTHS = (320, 640, 720, 752, 800, 848, 960, 1024, 1280, 1440, 1600, 1920, 2048, 2560, 3840, 4096)


@dataclass(frozen=True)
class Camera:
    """Focal lengths and principal point in pixels, with pixel centres at whole numbers.

    `distortion` is in OpenCV's order: k1, k2, p1, p2, k3, k4, k5, k6 or, for a fisheye, k1 to k4.
    A width and height of 0 mean that the size is not known yet; see `for_image`.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    width: int = 0
    height: int = 0
    distortion: tuple[float, ...] = ()
    model: Literal["pinhole", "fisheye"] = "pinhole"

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(float(value) for value in np.ravel(self.distortion)))
        if self.model not in ("pinhole", "fisheye"):
            raise UsageError(
                f"there is no camera model {self.model!r}; choose pinhole, or fisheye for an equidistant lens"
            )
        if not (np.isfinite([self.fx, self.fy, self.cx, self.cy, *self.distortion]).all() and self.fx > 0 < self.fy):
            raise InputError("a camera needs finite values and positive focal lengths; check the calibration")
        most = 4 if self.model == "fisheye" else 8
        if any(self.distortion[most:]):
            raise InputError(f"a {self.model} camera takes at most {most} distortion terms; calibrate with fewer")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Camera":
        """Read a calibration as OpenCV, ROS, BOP, COLMAP or a NeRF tool wrote it.

        For a file that states no image size, add it to the name: `K.txt@640x480`.
        """
        from posefold.formats.cameras import read_camera

        return read_camera(path)

    @classmethod
    def from_fov(cls, degrees: float, width: int, height: int) -> "Camera":
        """Make an ideal camera that sees this angle across the image's width."""
        if not 0 < degrees < 180:
            raise UsageError(f"a field of view of {degrees:g} degrees is impossible; give one between 0 and 180")
        focal = float(width / 2 / np.tan(np.radians(degrees) / 2))
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)

    @property
    def matrix(self) -> Array:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def is_ideal(self) -> bool:
        """Tell whether straight lines stay straight."""
        return self.model == "pinhole" and not any(self.distortion)

    def for_image(self, width: int, height: int) -> "Camera":
        """Fit this camera to a resized image. Another aspect means a crop or another camera, and is refused."""
        if not (self.width and self.height):
            if not self._is_centred_in(width, height):
                raise InputError(
                    f"the camera states no image size, and its principal point ({self.cx:.0f}, {self.cy:.0f}) does "
                    f"not suit a {width}x{height} image; give the size that it was calibrated at, as in --camera "
                    "K.txt@640x480, or as its width and height"
                )
            if max(width, height) not in _USUAL_WIDTHS:
                _warn_of_unusual_size(width, height)
            return replace(self, width=width, height=height)
        # Resizing rounds each side to a whole pixel, or for video to an even one.
        is_stretched = abs(width * self.height - height * self.width) > max(self.width + self.height, width + height)
        if is_stretched and not self._has_square_pixels_only_at(width, height):
            raise InputError(
                f"the camera is for {self.width}x{self.height} images and this one is {width}x{height}, another "
                "aspect; give the camera that took it, or the uncropped image"
            )
        return self if (width, height) == (self.width, self.height) else self.resized(width, height)

    def _is_centred_in(self, width: int, height: int) -> bool:
        """Tell whether a calibration of unknown size could be for this one, and not for a larger or a smaller."""
        shares = np.array([(self.cx + 0.5) / width, (self.cy + 0.5) / height])
        offsets = shares - 0.5
        if np.abs(offsets).max() > _PLAUSIBLE_OFFSET or max(offsets.min(), -offsets.max()) > _RESIZED_OFFSET:
            return False
        best_usual = min(np.abs(shares * width / usual - 0.5).max() for usual in _USUAL_WIDTHS)
        return width in _USUAL_WIDTHS or bool(np.abs(offsets).max() <= max(1.5 * best_usual, _RESIZED_OFFSET / 2))

    def _has_square_pixels_only_at(self, width: int, height: int) -> bool:
        """Tell whether this is the size at which an anamorphic camera's video is shown."""
        stretched = self.resized(width, height)
        return abs(self.fx / self.fy - 1) > 0.05 and abs(stretched.fx / stretched.fy - 1) < 0.015

    def resized(self, width: int, height: int) -> "Camera":
        """Give the camera of the image stretched to this size, whatever its aspect."""
        across, down = width / self.width, height / self.height
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(self, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy, width=width, height=height)

    def cropped(self, x: int, y: int, width: int, height: int) -> "Camera":
        """Give the camera of a part of the image."""
        return replace(self, cx=self.cx - x, cy=self.cy - y, width=width, height=height)

    def project(self, points: ArrayLike) -> Array:
        """Project points (..., 3) in camera axes to pixels (..., 2)."""
        points = np.asarray(points, float)
        if self.is_ideal:
            flat = points[..., :2] / np.maximum(points[..., 2:], 1e-9)
            return np.asarray(flat * (self.fx, self.fy) + (self.cx, self.cy))
        x, y, z = np.moveaxis(points, -1, 0)
        if self.model == "fisheye":
            off_axis = np.maximum(np.hypot(x, y), 1e-12)
            stretch = self._bend(np.arctan2(off_axis, z)) / off_axis
            x, y = x * stretch, y * stretch
        else:
            z = np.maximum(z, 1e-9)
            x, y = x / z, y / z
            radius = np.maximum(np.hypot(x, y), 1e-12)
            stretch = self._bend(radius) / radius
            shift_x, shift_y = self._decentre(x, y)
            x, y = x * stretch + shift_x, y * stretch + shift_y
        return np.stack([self.fx * x + self.cx, self.fy * y + self.cy], axis=-1)

    def rays(self, pixels: ArrayLike) -> Array:
        """Turn pixels (..., 2) into unit directions (..., 3) in camera axes."""
        pixels = np.asarray(pixels, float)
        bent_x, bent_y = (pixels[..., 0] - self.cx) / self.fx, (pixels[..., 1] - self.cy) / self.fy
        x, y, z, rays = bent_x, bent_y, 1.0, np.empty((*pixels.shape[:-1], 3))
        if self.model == "fisheye":
            shrink = self._unbend(np.hypot(x, y))
            angle = np.hypot(x, y) * shrink
            shrink = shrink * np.sinc(angle / np.pi)
            x, y, z = x * shrink, y * shrink, np.cos(angle)
        elif not self.is_ideal:
            shift_x = shift_y = np.zeros_like(x)
            for _ in range(10 if any(self.distortion[2:4]) else 1):
                shrink = self._unbend(np.hypot(bent_x - shift_x, bent_y - shift_y))
                x, y = (bent_x - shift_x) * shrink, (bent_y - shift_y) * shrink
                shift_x, shift_y = self._decentre(x, y)
        length = np.sqrt(x * x + y * y + z * z)
        rays[..., 0], rays[..., 1], rays[..., 2] = x / length, y / length, z / length
        return rays

    def _polynomial(self, radius: Array) -> Array:
        """Give the radial term of Brown's model, or of Kannala and Brandt's, whose `radius` is an off-axis angle."""
        k = (*self.distortion, *[0.0] * 8)
        square = radius * radius
        if self.model == "fisheye":
            return np.asarray(radius * (1 + square * (k[0] + square * (k[1] + square * (k[2] + square * k[3])))))
        above = 1 + square * (k[0] + square * (k[1] + square * k[4]))
        return np.asarray(radius * above / (1 + square * (k[5] + square * (k[6] + square * k[7]))))

    @cached_property
    def _radial_table(self) -> tuple[Array, Array]:
        """Give the radii and their distorted values, as far as the polynomial rises."""
        radii = np.linspace(0, np.pi, 8192) if self.model == "fisheye" else np.tan(np.linspace(0, 1.5, 8192))
        bent = self._polynomial(radii)
        end = int(np.argmin(np.append(np.diff(bent) > 0, False))) + 1
        return radii[:end], bent[:end]

    def _bend(self, radius: Array) -> Array:
        # Past its turning point the polynomial would fold far-off points back into the image.
        limit = self._radial_table[0][-1]
        return np.asarray(self._polynomial(np.minimum(radius, limit)) + np.maximum(radius - limit, 0))

    def _unbend(self, bent_radius: Array) -> Array:
        """Give the factor that undoes `_bend`."""
        radii, bent = self._radial_table
        bent_radius = np.maximum(bent_radius, 1e-12)
        return np.asarray((np.interp(bent_radius, bent, radii) + np.maximum(bent_radius - bent[-1], 0)) / bent_radius)

    def _decentre(self, x: Array, y: Array) -> tuple[Array, Array]:
        p1, p2 = (*self.distortion, 0.0, 0.0, 0.0, 0.0)[2:4]
        square = x * x + y * y
        return 2 * p1 * x * y + p2 * (square + 2 * x * x), p1 * (square + 2 * y * y) + 2 * p2 * x * y


@lru_cache(16)  # once for a size, and not for each frame
def _warn_of_unusual_size(width: int, height: int) -> None:
    """The principal point cannot show a resize of a few percent, which changes every distance by as much."""
    logging.getLogger(__name__).warning(
        "the camera states no image size, and is taken as calibrated at %dx%d; if the image was resized, give the "
        "calibrated size, as in K.txt@640x480",
        width,
        height,
    )
