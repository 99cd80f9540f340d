"""Step 5: judge a pose, by drawing the object into the photograph and asking whether anything changed."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from posefold.features.backbone import PATCH
from posefold.geometry import Array, Shape, render
from posefold.geometry.crop import Crop, Photo
from posefold.geometry.vectors import unit
from posefold.methods.patches.appearance import fit_appearance
from posefold.methods.patches.framing import GRID, WINDOW, WINDOW_CENTRES, window_features, window_means
from posefold.methods.patches.match import Look
from posefold.methods.patches.model import ShapeModel
from posefold.methods.patches.refine import Fit


class Cues(NamedTuple):
    best_half: float  # the mean cosine between photograph and drawing over the patches that agree best
    raw_likeness: float  # over all patches, in the backbone's own features, which keep colour and material
    templates: float  # the mean cosine with the nearest templates
    outline: float  # see Fit
    sharpness: float
    tint: float  # beyond what a lamp explains
    recoloured: float  # the share that has the object's form and another hue: a look-alike
    calm: float  # 1 before a plain background, where neither clutter nor an occluder excuses a loose fit
    log_patches: float  # how many patches the object covers; few agree by chance more often
    mirrored: float = 0.0  # 1 if its mirror image fits better


# A logistic regression for "this pose is right". docs/methods.md says on what it was fitted.
_WEIGHTS = Cues(
    best_half=7.7,
    raw_likeness=12.8,
    templates=10.8,
    outline=2.5,
    sharpness=10.1,
    tint=-12.1,
    recoloured=-40.0,
    log_patches=2.0,
    mirrored=-12.0,
    calm=-1.8,
)
_BIAS = -30.65


@dataclass(frozen=True, eq=False)
class Verdict:
    fit: Fit
    cues: Cues
    crop: Crop
    covered: Array  # (patches of the window,) bool: within the outline
    visible: Array  # those of them that look like the object

    @property
    def log_odds(self) -> float:
        return float(np.dot(_WEIGHTS, self.cues) + _BIAS)

    @property
    def score(self) -> float:
        return float(expit(self.log_odds))

    def rays(self, patches: Array) -> Array:
        """The directions, in camera axes, of these patches of the window."""
        return np.asarray(self.crop.camera.rays(WINDOW_CENTRES[patches]) @ self.crop.crop_from_camera.rotation)

    def share_within(self, patches: Array, rays: Array) -> float:
        """The share of these directions that falls on these patches of the window."""
        pixels = self.crop.camera.project(self.crop.crop_from_camera.apply(rays))
        columns, rows = np.clip(np.floor(pixels / PATCH), -1, GRID).astype(int).T + 1
        marked = np.zeros((GRID + 2, GRID + 2), bool)
        marked[1:-1, 1:-1][WINDOW] = patches
        return float(marked[rows, columns].sum() / max(len(rays), 1))

    def shares_region(self, other: "Verdict") -> bool:
        """Whether the other rests on patches that this one explains, or has much the same outline."""
        if self.share_within(self.visible, other.rays(other.visible)) > 0.5:
            return True
        pairs = (self, other), (other, self)
        return all(one.share_within(one.covered, two.rays(two.covered)) > 0.6 for one, two in pairs)


def verify(shape: Shape, model: ShapeModel, photo: Photo, look: Look, fit: Fit) -> Verdict:
    """`look` must frame the fitted pose."""
    crop = look.crop
    rendering = render(shape, crop.camera, crop.crop_from_camera @ fit.camera_from_object)
    appearance = fit_appearance(rendering, look.image.astype(np.float32), shape.is_plain)
    softness = 0.6 * np.clip(crop.camera.fx / photo.camera.fx, 1, 8)
    layers = cv2.GaussianBlur(np.dstack([appearance.image, rendering.mask]), (0, 0), softness)
    drawing = np.minimum(layers[..., :3] + (1 - layers[..., 3:]) * look.image, 255).astype(np.uint8)
    features = window_features(drawing[None])[0]

    cover = window_means(rendering.mask) * look.inside + 1e-9
    cosines = (look.descriptors * model.describe(features)).sum(axis=1)
    raw_cosines = (unit(look.features) * unit(features)).sum(axis=1)
    on_object = cover > 0.5 * cover.max()
    best_half = float(np.sort(cosines[on_object])[on_object.sum() // 2 :].mean())
    visible = on_object & (cosines > 0.75 * best_half)
    other_hue = window_means(rendering.mask & (np.linalg.norm(_hue(drawing) - _hue(look.image), axis=2) > 0.2))
    recoloured = 0.0 if shape.is_plain else float(other_hue[visible].sum() / (cover[visible].sum() + 1e-9))
    cues = Cues(
        best_half=best_half,
        raw_likeness=float(np.average(raw_cosines, weights=cover)),
        templates=look.similarity_at(fit.camera_from_object),
        outline=fit.outline_support,
        sharpness=fit.sharpness,
        tint=max(fit.tint - 0.1, 0),
        recoloured=max(recoloured - 0.06, 0),
        calm=_calmness(look.image, rendering.mask),
        log_patches=float(np.log(cover.sum())),
    )
    return Verdict(fit, cues, crop, on_object, visible)


def _calmness(image: Array, mask: Array) -> float:
    """From the colour slopes around the object: about 5 on a plain cloth, and over 18 in clutter."""
    halved = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)
    slopes = (np.abs(cv2.Sobel(halved, -1, 1, 0, ksize=1)) + np.abs(cv2.Sobel(halved, -1, 0, 1, ksize=1))).max(axis=2)
    around = cv2.dilate(mask.view(np.uint8), np.ones((13, 13), np.uint8))[::2, ::2] == 0
    return float(np.clip((14 - np.percentile(slopes[around], 70)) / 6, 0, 1)) if around.any() else 0.0


def _hue(image: Array) -> Array:
    """Each channel's share of the brightness, blurred so that fine print need not line up."""
    colours = cv2.GaussianBlur(image, (0, 0), 2) + np.float32(20)
    return np.asarray(colours / (colours @ np.ones(3, np.float32))[..., None])
