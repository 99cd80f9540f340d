"""Step 5: judge a pose, by drawing the object into the photograph and asking whether anything changed."""

from dataclasses import dataclass

import cv2
import numpy as np

from posefold.features.backbone import PATCH
from posefold.geometry import Array, Camera, Pose, Shape, render
from posefold.geometry.crop import Crop, Photo
from posefold.methods.patches.appearance import fit_appearance
from posefold.methods.patches.framing import GRID, SIZE, WINDOW, WINDOW_CENTRES, frame_object, window_features, window_means
from posefold.methods.patches.match import similarity_at
from posefold.methods.patches.model import ShapeModel
from posefold.methods.patches.refine import Fit


@dataclass(frozen=True, eq=False)
class Verdict:
    fit: Fit
    cues: dict
    crop: Crop
    seen: Array  # (patches of the window,) bool: where the object is visible

    @property
    def score(self) -> float:
        c = self.cues
        return float(1 / (1 + np.exp(-(10 * (c["paste"] - 0.6) + 12 * (c["template"] - 0.42) + 6 * (c["outline"] - 0.7)))))

    def share_explained_by(self, other: "Verdict") -> float:
        """The share of the patches where this object is visible that the other one claims too."""
        directions = self.crop.camera.rays(WINDOW_CENTRES[self.seen]) @ self.crop.crop_from_camera.rotation
        pixels = other.crop.camera.project(other.crop.crop_from_camera.apply(directions))
        columns, rows = np.clip(np.floor(pixels / PATCH), -1, GRID).astype(int).T + 1
        claimed = np.zeros((GRID + 2, GRID + 2), bool)
        claimed[1:-1, 1:-1][WINDOW] = other.seen
        return float(claimed[rows, columns].sum() / max(len(rows), 1))


def verify(shape: Shape, model: ShapeModel, photo: Photo, fit: Fit) -> Verdict:
    crop = frame_object(shape, fit.camera_from_object)
    rendering = render(shape, crop.camera, crop.crop_from_camera @ fit.camera_from_object)
    photograph = photo.cut(crop)
    look = fit_appearance(rendering, photograph.astype(np.float32), shape.is_plain)
    softness = 0.6 * max(crop.camera.fx / photo.camera.fx, 1)
    layers = cv2.GaussianBlur(np.dstack([look.image, rendering.mask]), (0, 0), softness)
    pasted = np.uint8(np.minimum(layers[..., :3] + (1 - layers[..., 3:]) * photograph, 255))
    features = window_features(np.array([photograph, pasted]))
    real, drawn = model.describe(features)
    cover = window_means(rendering.mask) * photo.sees(crop, WINDOW_CENTRES)
    cosines = (real * drawn).sum(axis=1)
    on = cover > 0.5 * cover.max()
    ranked = np.sort(cosines[on]) if on.any() else np.zeros(1)
    total = max(cover.sum(), 1e-6)
    from posefold.methods.patches.model import unit_length
    raw = (unit_length(features[0]) * unit_length(features[1])).sum(axis=1)
    cues = dict(
        paste=float(cosines @ cover / total), upper=float(ranked[len(ranked) // 2 :].mean()), raw=float(raw @ cover / total),
        template=similarity_at(shape, model, crop, real, fit.camera_from_object), drawn=similarity_at(shape, model, crop, drawn, fit.camera_from_object),
        outline=fit.outline_support, inner=fit.inner_support, agree=fit.extra[0], gain=fit.extra[1:4].mean(), tint=np.std(fit.extra[1:4]),
        odds=fit.extra[4], inside=fit.extra[5], area=float(np.log(total)), size=float(np.log(SIZE * photo.camera.fx / crop.camera.fx)),
    )
    return Verdict(fit, cues, crop, on & (cosines > 0.75 * cues["upper"]))
