"""Step 4: move a pose until the edges that it predicts lie on the photograph's."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array, Pose, Shape, render
from posefold.geometry.crop import Photo
from posefold.methods.patches.appearance import fit_appearance, foreground_odds
from posefold.methods.patches.edges import bilinear, find_edges, slopes
from posefold.methods.patches.framing import frame_object
from posefold.methods.patches.pose_steps import accumulate, from_unit, project_along, take_step, to_unit


class _Round(NamedTuple):
    size: int  # of the crop
    reach: int  # pixels searched each way along a normal
    spreads: tuple[float, ...]  # how far an edge is expected to be, step by step


_ROUNDS = (
    _Round(80, 9, (5, 4, 3)),
    _Round(80, 7, (3, 2, 2)),
    _Round(112, 7, (3, 2, 1.5)),
    _Round(144, 6, (2, 1.5, 1)),
    _Round(144, 4, (1.5, 1, 0.7)),
)
_MARGIN = 1.3
_LARGEST_CROP = 400
_STEP = 0.5  # pixels between samples along a normal
_SIDE = 8  # samples on each side of an outline whose colours count
_FAINT, _STRONG = 4.0, 30.0  # colour slopes: the one that is as likely an edge as not, and the one that is enough


@dataclass(frozen=True, eq=False)
class Fit:
    camera_from_object: Pose
    information: Array  # (6, 6) of a step for `Pose.nudged` about the centre, were the edges independent
    outline_support: float  # the share of the outline that lies on an edge
    inner_support: float  # the same for the edges inside it
    sharpness: float  # the share of all edges that fit better here than a few pixels away
    tint: float  # see Appearance
    inside: float  # the share of the edges that lies in the image


def refine(shape: Shape, photo: Photo, camera_from_object: Pose) -> Fit:
    """From up to about 25 degrees and a tenth of the object's size away."""
    for one in _ROUNDS:
        fit = _one_round(shape, photo, camera_from_object, one)
        camera_from_object = fit.camera_from_object
    return fit


def polish(shape: Shape, photo: Photo, fit: Fit) -> Fit:
    """Go on at the photograph's own resolution, if the object is large enough there to gain by it."""
    size = int(2 * photo.camera.fx / frame_object(shape, fit.camera_from_object, 2, _MARGIN).camera.fx)
    if size > 1.25 * _ROUNDS[-1].size:
        for spreads in (2, 1.5, 1), (1, 0.7, 0.5):
            fit = _one_round(shape, photo, fit.camera_from_object, _Round(min(size, _LARGEST_CROP), 5, spreads))
    return fit


def _one_round(shape: Shape, photo: Photo, camera_from_object: Pose, this: _Round) -> Fit:
    crop = frame_object(shape, camera_from_object, this.size, _MARGIN)
    crop_from_object = crop.crop_from_camera @ camera_from_object
    rendering = render(shape, crop.camera, crop_from_object)
    photograph = photo.cut(crop).astype(np.float32)
    appearance = fit_appearance(rendering, photograph, shape.is_plain)
    edges = find_edges(rendering, appearance.image)
    outline, inner = slice(edges.outline_count), slice(edges.outline_count, None)

    half = int(this.reach / _STEP)
    evidence = _slope_evidence(edges.pixels, edges.normals, edges.contrasts, *slopes(photograph, 0.8), half)
    foreground = foreground_odds(photograph, rendering.mask, appearance.agreement, this.size // 10)
    evidence[outline] += _region_evidence(edges.pixels[outline], edges.normals[outline], foreground, half)

    seen = photo.sees(crop, edges.pixels)
    pose, points = to_unit(shape, crop_from_object), (edges.points - shape.centre) / shape.radius
    odds, spreads = np.exp(evidence) * seen[:, None], np.repeat(np.array(this.spreads, float), 2)
    system, found = _fit_edges(pose, crop.camera.fx, points, edges.normals, odds, spreads)
    support = found / (found + 1)
    unit_from_step = np.kron(np.diag([1, 1 / shape.radius]), crop.crop_from_camera.rotation)
    return Fit(
        crop.crop_from_camera.inverse() @ from_unit(shape, pose),
        information=unit_from_step.T @ system[:, :6] @ unit_from_step,
        outline_support=float(support[outline].sum() / (seen[outline].sum() + 1)),
        inner_support=float((support[inner].sum() + 5) / (seen[inner].sum() + 10)),
        sharpness=float((found / (found + odds.mean(axis=1) + 0.3)).sum() / (seen.sum() + 1)),
        tint=appearance.tint,
        inside=float(seen.sum() / max(len(seen), 1)),
    )


@compiled
def _slope_evidence(pixels: Array, normals: Array, contrasts: Array, across: Array, down: Array, half: int) -> Array:
    """The log odds (edges, samples) of an edge at each distance along its normal, from the photograph's slope."""
    evidence = np.empty((len(pixels), 2 * half + 1))
    for edge in range(len(pixels)):
        normal_x, normal_y = normals[edge, 0], normals[edge, 1]
        foreseen = np.sqrt(contrasts[edge, 0] ** 2 + contrasts[edge, 1] ** 2 + contrasts[edge, 2] ** 2)
        for sample in range(2 * half + 1):
            x = pixels[edge, 0] + (sample - half) * _STEP * normal_x
            y = pixels[edge, 1] + (sample - half) * _STEP * normal_y
            along = aside = signed = 0.0
            for channel in range(3):
                slope_x, slope_y = bilinear(across[..., channel], x, y), bilinear(down[..., channel], x, y)
                along += (slope_x * normal_x + slope_y * normal_y) ** 2
                aside += (slope_y * normal_x - slope_x * normal_y) ** 2
                signed += (slope_x * normal_x + slope_y * normal_y) * contrasts[edge, channel]
            along *= (along / (along + aside + 1e-6)) ** 2
            if signed < 0:  # the more clearly a contrast is foreseen, the less its opposite counts
                along *= (3 / (foreseen + 3)) ** 2
            evidence[edge, sample] = np.log(0.1 + along / (1 + along / _STRONG**2) / _FAINT**2)
    return evidence


@compiled
def _region_evidence(pixels: Array, normals: Array, foreground: Array, half: int) -> Array:
    """The log odds that the object's colours end at each distance: a correspondence line (SRT3D, Stoiber et al. 2022).

    Colours within the outline count for less than those beyond it, since something may stand in front.
    """
    evidence = np.empty((len(pixels), 2 * half + 1))
    own, other = np.zeros(2 * (half + _SIDE) + 2), np.zeros(2 * (half + _SIDE) + 2)  # running sums
    for edge in range(len(pixels)):
        for sample in range(len(own) - 1):
            distance = (sample - half - _SIDE) * _STEP
            x, y = pixels[edge, 0] + distance * normals[edge, 0], pixels[edge, 1] + distance * normals[edge, 1]
            probability = 0.1 + 0.8 * bilinear(foreground, x, y)
            own[sample + 1] = own[sample] + np.log(2 * probability)
            other[sample + 1] = other[sample] + np.log(2 - 2 * probability)
        for sample in range(2 * half + 1):
            within = own[sample + _SIDE] - own[sample]
            beyond = other[sample + 2 * _SIDE + 1] - other[sample + _SIDE + 1]
            evidence[edge, sample] = (0.56 * within + 0.7 * beyond) * _STEP
    return evidence


@compiled
def _fit_edges(
    pose: Array, focal: float, points: Array, normals: Array, odds: Array, spreads: Array
) -> tuple[Array, Array]:
    """Annealed expectation-maximisation. Moves `pose`; returns the normal equations, and each edge's odds there."""
    jacobian, system, half = np.empty(6), np.zeros((6, 7)), odds.shape[1] // 2
    origins, found = np.empty(len(points)), np.zeros(len(points))
    for edge in range(len(points)):
        origins[edge] = project_along(pose, focal, points[edge], normals[edge, 0], normals[edge, 1], jacobian)
    for spread in spreads:
        system = np.zeros((6, 7))
        for edge in range(len(points)):
            at = project_along(pose, focal, points[edge], normals[edge, 0], normals[edge, 1], jacobian) - origins[edge]
            window, total, shift, square = 1e-3, 1e-12, 0.0, 0.0
            for sample in range(odds.shape[1]):
                gap = (sample - half) * _STEP - at
                if abs(gap) < 3 * spread:
                    near = np.exp(-(gap**2) / (2 * spread**2))
                    share = near * odds[edge, sample]
                    window, total = window + near, total + share
                    shift, square = shift + share * gap, square + share * gap**2
            found[edge] = total / window
            accumulate(system, jacobian, shift / total, total / (total + window) / (square / total + spread**2 / 4))
        take_step(pose, system, 0.07, 0.3)
    return system, found
