"""Step 3: find the templates that a crop resembles, and bend each one's pose until its patches meet the crop's."""

from dataclasses import dataclass

import numpy as np

from posefold.compute import compiled
from posefold.features.backbone import PATCH
from posefold.geometry import Array, Pose, Shape
from posefold.geometry.crop import Crop, Photo
from posefold.methods.patches.framing import SIZE, WINDOW_CENTRES, window_features
from posefold.methods.patches.model import ShapeModel, nearest_rotations
from posefold.methods.patches.pose_steps import accumulate, from_unit, project_along, take_step, to_unit

_CENTRES = (WINDOW_CENTRES - (SIZE - 1) / 2).astype(np.float32)
_STRAYING = 0.006 * (((_CENTRES[:, None] - _CENTRES) / PATCH) ** 2).sum(axis=-1)
_SHORTLIST = 20
_NEIGHBOURS = 4
_TEMPERATURE = 0.05
_HIDDEN = 0.25  # the cosine at which a patch is as likely hidden as matched
_UNSEEN = 0.17  # the cosine granted beyond the image's border
_INWARD_PULL = 0.965  # soft correspondences shrink the outline by about this much


@dataclass(frozen=True, eq=False)
class Match:
    camera_from_object: Pose
    similarity: float  # the mean cosine of the patches, where the pose puts them


class Look:
    """One crop of the photograph, described for one object."""

    def __init__(self, shape: Shape, model: ShapeModel, photo: Photo, crop: Crop) -> None:
        self._shape, self._model = shape, model
        self.crop = crop
        self.image = photo.cut(crop)
        self.features = window_features(self.image[None])[0]
        self.descriptors = model.describe(self.features)
        self.inside = photo.sees(crop, WINDOW_CENTRES)

    def matches(self, count: int) -> list[Match]:
        """The best distinct poses, best first."""
        model = self._model
        # Every second patch is enough to choose a shortlist.
        similarities = self._similarities(slice(None, None, 2))
        loose = _loose_scores(similarities, (model.starts + 1) // 2, model.cells[::2], _STRAYING)
        fitted = []
        for template in np.argsort(-loose)[:_SHORTLIST]:
            pose = model.poses[template].copy()
            pose[2, 3] *= self.crop.camera.fx / model.focals[template]
            fitted.append((self._align(np.array([template]), pose, 3, 2, 1.5, 1, 1), pose))
        pooled = []
        for _, pose in _distinct(fitted, count + 2):
            # The neighbouring templates see the same parts under other light and clutter, so their errors average out.
            for _ in range(2):
                similarity = self._align(nearest_rotations(model.poses, pose, _NEIGHBOURS), pose, 1.5, 1, 1)
            pose[:, 3] *= _INWARD_PULL
            pooled.append((similarity, pose))
        camera_from_crop = self.crop.crop_from_camera.inverse()
        return [
            Match(camera_from_crop @ from_unit(self._shape, pose), score) for score, pose in _distinct(pooled, count)
        ]

    def similarity_at(self, camera_from_object: Pose) -> float:
        """The mean cosine of the nearest templates' patches, where this pose puts them."""
        pose = to_unit(self._shape, self.crop.crop_from_camera @ camera_from_object)
        return self._align(nearest_rotations(self._model.poses, pose, _NEIGHBOURS), pose, 0.7)

    def _similarities(self, patches: Array | slice) -> Array:
        similarities = self._model.similarities(patches, self.descriptors)
        similarities[:, ~self.inside] = _UNSEEN
        return similarities

    def _align(self, templates: Array, pose: Array, *spreads: float) -> float:
        patches = self._model.patches_of(templates)
        matched = self._similarities(patches), self._model.points[patches], self._model.offsets[patches]
        return _soft_pnp(*matched, _CENTRES, pose, self.crop.camera.fx, np.array(spreads, float) * PATCH)


def _distinct(scored: list[tuple[float, Array]], count: int) -> list[tuple[float, Array]]:
    """The best poses that are more than 20 degrees from any better one."""
    kept: list[tuple[float, Array]] = []
    same_trace = 1 + 2 * np.cos(np.radians(20))
    for score, pose in sorted(scored, key=lambda entry: -entry[0]):
        if all(np.vdot(pose[:, :3], other[:, :3]) < same_trace for _, other in kept):
            kept.append((score, pose))
    return kept[:count]


@compiled
def _loose_scores(similarities: Array, starts: Array, cells: Array, penalties: Array) -> Array:
    """For each template, the mean of its patches' best similarities, less a penalty for straying from their place."""
    scores = np.zeros(len(starts) - 1)
    for template in range(len(scores)):
        for patch in range(starts[template], starts[template + 1]):
            row, penalty = similarities[patch], penalties[cells[patch]]
            best = np.int32(0)  # in whole numbers, whose maximum the compiler vectorises
            for cell in range(len(row)):
                best = max(best, np.int32((row[cell] - penalty[cell]) * np.float32(1024)))
            scores[template] += best
        scores[template] /= 1024 * max(starts[template + 1] - starts[template], 1)
    return scores


@compiled
def _soft_pnp(
    similarities: Array, points: Array, offsets: Array, centres: Array, pose: Array, focal: float, spreads: Array
) -> float:
    """PnP with soft correspondences, by annealed expectation-maximisation (SoftPOSIT, David et al. 2004).

    A patch goes to a crop's patch with odds exp((cosine - hidden) / temperature - distance² / 2 spread²) against
    being hidden. Moves `pose`, and returns the mean similarity there.
    """
    across, down, log_odds = np.empty(6), np.empty(6), np.empty(len(centres), np.float32)
    centres_x, centres_y = centres[:, 0].copy(), centres[:, 1].copy()
    score = 0.0
    for spread in spreads:
        system, score, closeness = np.zeros((6, 7)), 0.0, np.float32(0.5 / spread**2)
        for patch in range(len(points)):
            x = np.float32(project_along(pose, focal, points[patch], 1.0, 0.0, across) - offsets[patch, 0])
            y = np.float32(project_along(pose, focal, points[patch], 0.0, 1.0, down) - offsets[patch, 1])
            cosines = similarities[patch]
            for cell in range(len(log_odds)):
                log_odds[cell] = (cosines[cell] - np.float32(_HIDDEN)) * np.float32(1 / _TEMPERATURE)
                log_odds[cell] -= ((centres_x[cell] - x) ** 2 + (centres_y[cell] - y) ** 2) * closeness
            total = shift_x = shift_y = 0.0
            best = -_HIDDEN / _TEMPERATURE
            for cell in range(len(log_odds)):
                if log_odds[cell] > -_HIDDEN / _TEMPERATURE:
                    best, odds = max(best, log_odds[cell]), np.exp(log_odds[cell])
                    total += odds
                    shift_x, shift_y = shift_x + odds * (centres_x[cell] - x), shift_y + odds * (centres_y[cell] - y)
            score += best * _TEMPERATURE + _HIDDEN
            if total:
                weight = total / (1 + total) / (spread**2 + (shift_x**2 + shift_y**2) / total**2)
                accumulate(system, across, shift_x / total, weight)
                accumulate(system, down, shift_y / total, weight)
        take_step(pose, system, 0.15, 1.0)
    return score / len(points)
