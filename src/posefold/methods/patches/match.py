"""Step 3: find the templates that a crop resembles, and bend each one's pose until its patches meet the crop's."""

from dataclasses import dataclass

import numpy as np

from posefold.compute import compiled
from posefold.features.backbone import PATCH
from posefold.geometry import Array, Pose, Shape
from posefold.geometry.crop import Crop
from posefold.methods.patches.framing import SIZE, WINDOW_CENTRES
from posefold.methods.patches.model import ShapeModel
from posefold.methods.patches.pose_steps import accumulate, from_unit, project_along, take_step, to_unit

_CENTRES = (WINDOW_CENTRES - (SIZE - 1) / 2).astype(np.float32)
_SQUARE_GAPS = (((_CENTRES[:, None] - _CENTRES) / PATCH) ** 2).sum(axis=-1)
P = dict(drift=0.01, short=20, tau=0.05, floor=0.3, spreads=(3.0, 2.0, 1.5, 1.0, 1.0), spreads2=(1.5, 1.0, 1.0, 1.0), turn=0.15, near=4, pw=0.0, sfloor=0.0, pool=6)


@dataclass(frozen=True, eq=False)
class Match:
    camera_from_object: Pose
    similarity: float  # the mean cosine of the patches, where the pose puts them


def match_templates(shape: Shape, model: ShapeModel, crop: Crop, features: Array, count: int) -> list[Match]:
    """The best distinct poses for this crop's features, best first."""
    similarities = model.similarities(slice(None), model.describe(features))
    loose = _loose_scores(similarities, model.starts, model.cells, P["drift"] * _SQUARE_GAPS)
    focal = crop.camera.fx
    fitted = []
    for template in np.argsort(-loose)[: P["short"]]:
        pose = model.poses[template].copy()
        pose[2, 3] *= focal / model.focals[template]
        patches = slice(model.starts[template], model.starts[template + 1])
        score = _align(similarities[patches], model.points[patches], model.offsets[patches], _CENTRES, pose, focal, np.array(P["spreads"]) * PATCH, P["tau"], P["floor"], P["turn"], P["pw"], P["sfloor"])
        fitted.append((score, pose))
    pooled = []
    for _, pose in _distinct(fitted, P["pool"]):
        # The neighbouring templates see the same parts under other light and clutter, so their errors average out.
        for _ in range(2):
            patches = model.patches_of(nearest_templates(model, pose, P["near"]))
            score = _align(similarities[patches], model.points[patches], model.offsets[patches], _CENTRES, pose, focal, np.array(P["spreads2"]) * PATCH, P["tau"], P["floor"], P["turn"], P["pw"] * P["near"], P["sfloor"])
        pooled.append((score, pose))
    camera_from_crop = crop.crop_from_camera.inverse()
    return [Match(camera_from_crop @ from_unit(shape, pose), score) for score, pose in _distinct(pooled, count)]


def similarity_at(shape: Shape, model: ShapeModel, crop: Crop, descriptors: Array, camera_from_object: Pose) -> float:
    """The mean cosine of the nearest templates' patches, where this pose puts them in the crop."""
    pose = to_unit(shape, crop.crop_from_camera @ camera_from_object)
    patches = model.patches_of(nearest_templates(model, pose, P["near"]))
    return _align(model.similarities(patches, descriptors), model.points[patches], model.offsets[patches], _CENTRES, pose, crop.camera.fx, np.array([0.7 * PATCH]), P["tau"], P["floor"], P["turn"], 0.0, 0.0)


def nearest_templates(model: ShapeModel, pose: Array, count: int) -> Array:
    return np.argsort(-np.einsum("tij,ij->t", model.poses[:, :, :3], pose[:, :3]))[:count]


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
            best = 0  # in whole numbers, whose maximum the compiler vectorises
            for cell in range(len(row)):
                best = max(best, np.int32((row[cell] - penalty[cell]) * np.float32(1024)))
            scores[template] += best
        scores[template] /= 1024 * (starts[template + 1] - starts[template])
    return scores


@compiled
def _align(
    similarities: Array, points: Array, offsets: Array, centres: Array, pose: Array, focal: float, spreads: Array,
    tau: float, floor: float, turn: float, pw: float, sfloor: float
) -> float:
    """PnP with soft correspondences, by annealed expectation-maximisation (SoftPOSIT, David et al. 2004).

    A patch goes to a crop's patch with odds exp((cosine - floor) / temperature - distance² / 2 spread²) against
    being hidden. Moves `pose`, and returns the mean similarity there.
    """
    across, down = np.empty(6), np.empty(6)
    score = 0.0
    for spread in spreads:
        system = np.zeros((6, 7))
        score = 0.0
        for patch in range(len(points)):
            x = project_along(pose, focal, points[patch], 1.0, 0.0, across) - offsets[patch, 0]
            y = project_along(pose, focal, points[patch], 0.0, 1.0, down) - offsets[patch, 1]
            total = shift_x = shift_y = 0.0
            best = (sfloor - floor) / tau
            for cell in range(len(centres)):
                gap_x, gap_y = centres[cell, 0] - x, centres[cell, 1] - y
                log_odds = (similarities[patch, cell] - floor) / tau - (gap_x**2 + gap_y**2) / (2 * spread**2)
                best = max(best, log_odds)
                if log_odds > -4:
                    odds = np.exp(log_odds)
                    total, shift_x, shift_y = total + odds, shift_x + odds * gap_x, shift_y + odds * gap_y
            score += best * tau + floor
            if total:
                weight = total / (1 + total) / (spread**2 + (shift_x**2 + shift_y**2) / total**2)
                accumulate(system, across, shift_x / total, weight)
                accumulate(system, down, shift_y / total, weight)
        take_step(pose, system, turn, 1.0)
    return score / (len(points) + pw)
