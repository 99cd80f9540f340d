"""Whether the end of a turn leads to its first view, judged by the marks on the surface.

Differences between whole pictures are mostly those of the outline. That comes round early for a square or a round
object, and a jolt changes it as much as a turn does. So optical flow first lays one view over the other, and only the
fine detail that still differs counts, a faint grain as much as a bold print.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from posefold.capture.turntable.settings import SEAM
from posefold.geometry import Array
from posefold.geometry.sampling import pixel_grid, reduced
from posefold.records import Box, View


class Seam(NamedTuple):
    """How much of the detail differs between two views."""

    across: float  # the frame that ends the turn, and the first
    near: float  # views at either end that are as far apart as those two should be
    far: float  # and views that are farther apart by a gap that would matter

    @property
    def is_broken(self) -> bool:
        """Tell whether the seam is more like a gap than like a step."""
        return bool(self.across > max(np.sqrt(self.near * self.far), SEAM.noise * self.near))

    @property
    def is_blank(self) -> bool:
        """Tell whether so little changes at the ends that a gap would not show."""
        return self.far < SEAM.noise * self.near and self.near < SEAM.unrelated


def measure_seam(views: Sequence[View], ending: Array, gap: float) -> Seam:
    """Compare the first of a turn's evenly spaced views with the frame `ending`, which should be `gap` degrees off."""
    swept = np.any([view.mask for view in views], axis=0)  # one view's mask may have failed
    whole = Box(0, 0, *swept.shape[::-1])
    x, y, width, height = map(int, Box.of_mask(swept).widened(SEAM.margin).intersection(whole))

    def cut(layer: Array, beyond: int = cv2.BORDER_REPLICATE) -> Array:
        part = reduced(layer[y : y + height, x : x + width], SEAM.side)
        return np.asarray(cv2.copyMakeBorder(part, *[SEAM.border] * 4, beyond))

    covered = cut(255 * swept.astype(np.uint8), cv2.BORDER_CONSTANT)
    core = cv2.erode(covered, None, iterations=SEAM.rim)
    inside = (core if core.any() else covered) > 0
    flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)

    def apart(*pair: Array) -> float:
        first, second = (cv2.cvtColor(cut(image), cv2.COLOR_RGB2GRAY) for image in pair)
        return float((_unlike(first, second, flow) + _unlike(second, first, flow))[inside].mean())

    images, spacing = [view.image for view in views], 360 / len(views)
    steps = max(int(np.ceil(gap / spacing - 0.3)), 1)  # views picked from a video are not quite even
    more = steps + max(round(SEAM.missing_degrees / spacing), 1)
    near = [apart(images[at], images[at + steps]) for at in (0, 1, -1 - steps, -2 - steps)]
    far = [apart(images[at], images[at + more]) for at in (0, -1 - more)]
    return Seam(apart(ending, images[0]), float(np.mean(near)), float(np.mean(far)))


def _unlike(grey: Array, other: Array, flow: cv2.DISOpticalFlow) -> Array:
    """Give the share of the detail around each pixel that the other picture lacks, once it is laid over this one."""

    def blurred(layer: Array, sigma: float) -> Array:
        return np.asarray(cv2.GaussianBlur(layer.astype(np.float32), (0, 0), sigma))

    where = (pixel_grid(*grey.shape[::-1]) + flow.calc(grey, other, None)).astype(np.float32)
    laid = cv2.remap(other.astype(np.float32), where, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    own, theirs = (blurred(layer, SEAM.finest) - blurred(layer, SEAM.coarsest) for layer in (grey, laid))
    return np.asarray(
        blurred((own - theirs) ** 2, SEAM.window) / (blurred(own**2 + theirs**2, SEAM.window) + SEAM.faint)
    )
