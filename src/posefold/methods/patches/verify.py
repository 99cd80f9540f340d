"""Step 5: judge a pose, by drawing the object into the photograph and asking whether anything changed."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from posefold.features.backbone import PATCH
from posefold.geometry import Array, Shape, render
from posefold.geometry.crop import Crop, Photo
from posefold.methods.patches.appearance import fit_appearance
from posefold.methods.patches.framing import GRID, SIZE, WINDOW, WINDOW_CENTRES, window_features, window_means
from posefold.methods.patches.match import Look
from posefold.methods.patches.model import ShapeModel, unit_length
from posefold.methods.patches.refine import Fit


class Cues(NamedTuple):
    likeness: float  # the mean cosine between the object's patches in the photograph and in the drawing
    best_half: float  # the same over the better half, which an occluder leaves alone
    raw_likeness: float  # the same for the backbone's own features, which keep colour and material
    templates: float  # the mean cosine with the nearest templates
    outline: float
    inner: float
    sharpness: float
    tint: float
    plain: float
    log_patches: float  # how many patches the object covers; few agree by chance more often
    log_pixels: float
    inside: float


_WEIGHTS = Cues(5, 8, 10, 5, 6, 5, 0, -5, 0, 1.5, 0, 0)
_BIAS = -31.0


@dataclass(frozen=True, eq=False)
class Verdict:
    fit: Fit
    cues: Cues
    crop: Crop
    visible: Array  # (patches of the window,) bool

    @property
    def score(self) -> float:
        return float(expit(np.dot(_WEIGHTS, self.cues) + _BIAS))

    @property
    def visible_rays(self) -> Array:
        return np.asarray(self.crop.camera.rays(WINDOW_CENTRES[self.visible]) @ self.crop.crop_from_camera.rotation)

    def share_claimed(self, rays: Array) -> float:
        """The share of these directions, in camera axes, in which this object is visible."""
        pixels = self.crop.camera.project(self.crop.crop_from_camera.apply(rays))
        columns, rows = np.clip(np.floor(pixels / PATCH), -1, GRID).astype(int).T + 1
        claimed = np.zeros((GRID + 2, GRID + 2), bool)
        claimed[1:-1, 1:-1][WINDOW] = self.visible
        return float(claimed[rows, columns].sum() / max(len(rays), 1))


def verify(shape: Shape, model: ShapeModel, photo: Photo, look: Look, fit: Fit) -> Verdict:
    """`look` must frame the fitted pose."""
    crop = look.crop
    rendering = render(shape, crop.camera, crop.crop_from_camera @ fit.camera_from_object)
    appearance = fit_appearance(rendering, look.image.astype(np.float32), shape.is_plain)
    enlargement = crop.camera.fx / photo.camera.fx
    softness = 0.6 * np.clip(enlargement, 1, 8)
    layers = cv2.GaussianBlur(np.dstack([appearance.image, rendering.mask]), (0, 0), softness)
    drawing = np.minimum(layers[..., :3] + (1 - layers[..., 3:]) * look.image, 255).astype(np.uint8)
    features = window_features(drawing[None])[0]

    cover = window_means(rendering.mask) * look.inside + 1e-9
    cosines = (look.descriptors * model.describe(features)).sum(axis=1)
    raw_cosines = (unit_length(look.features) * unit_length(features)).sum(axis=1)
    on_object = cover > 0.5 * cover.max()
    best_half = float(np.sort(cosines[on_object])[on_object.sum() // 2 :].mean())
    cues = Cues(
        likeness=float(np.average(cosines, weights=cover)),
        best_half=best_half,
        raw_likeness=float(np.average(raw_cosines, weights=cover)),
        templates=look.similarity_at(fit.camera_from_object),
        outline=fit.outline_support,
        inner=fit.inner_support,
        sharpness=fit.sharpness,
        tint=max(fit.tint - 0.1, 0),
        plain=float(shape.is_plain),
        log_patches=float(np.log(cover.sum())),
        log_pixels=float(np.log(min(SIZE / enlargement, 200))),
        inside=fit.inside,
    )
    return Verdict(fit, cues, crop, on_object & (cosines > 0.75 * best_half))
