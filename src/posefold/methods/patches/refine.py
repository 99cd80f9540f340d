"""Step 4: move a pose until the edges that it predicts lie on the photograph's."""

from dataclasses import dataclass

import numpy as np

from posefold.compute import compiled
from posefold.geometry import Array, Pose, Shape, render
from posefold.geometry.crop import Photo
from posefold.methods.patches.appearance import fit_appearance, foreground_odds
from posefold.methods.patches.edges import bilinear, find_edges, slopes
from posefold.methods.patches.framing import frame_object
from posefold.methods.patches.pose_steps import accumulate, from_unit, project_along, take_step, to_unit

# size, reach, spreads
P = dict(rounds=((80, 9, (5, 4, 3)), (80, 7, (3, 2, 2)), (112, 7, (3, 2, 1.5)), (144, 6, (2, 1.5, 1)), (144, 4, (1.5, 1, 0.7))),
         region=1.0, edge=1.0, inner=1.0, e0=4.0, sigma=0.8, turn=0.05, out=1.0, span=4, occ=1.0, temp=1.0, clip=0.1, cap=30.0)
_STEP = 0.5  # pixels between samples along a normal


@dataclass(frozen=True, eq=False)
class Fit:
    camera_from_object: Pose
    information: Array  # (6, 6) of a step in radians and metres
    outline_support: float  # the share of the outline that lies on an edge
    inner_support: float
    extra: Array


def refine(shape: Shape, photo: Photo, camera_from_object: Pose, rounds=None) -> Fit:
    for size, reach, spreads in rounds or P["rounds"]:
        fit = _one_round(shape, photo, camera_from_object, size, reach, np.array(spreads, float))
        camera_from_object = fit.camera_from_object
    return fit


def _one_round(shape: Shape, photo: Photo, camera_from_object: Pose, size: int, reach: int, spreads: Array) -> Fit:
    crop = frame_object(shape, camera_from_object, size, 1.3)
    crop_from_object = crop.crop_from_camera @ camera_from_object
    rendering = render(shape, crop.camera, crop_from_object)
    photograph = photo.cut(crop).astype(np.float32)
    look = fit_appearance(rendering, photograph, shape.is_plain)
    edges = find_edges(rendering, look.image)
    odds = foreground_odds(photograph, rendering.mask, look.agreement, size // 10)
    evidence = _search_normals(edges.pixels, edges.normals, edges.contrasts, edges.outline_count, *slopes(photograph, P["sigma"]), odds, look.agreement, reach,
                               P["region"], P["edge"], P["e0"], P["span"], P["occ"], P["clip"], P["cap"])
    weights = photo.sees(crop, edges.pixels).astype(float)
    weights[edges.outline_count :] *= P["inner"]
    pose = to_unit(shape, crop_from_object)
    points = (edges.points - shape.centre) / shape.radius
    system, support = _fit_edges(pose, crop.camera.fx, points, edges.normals, np.exp(evidence), weights, spreads, P["turn"], P["out"])
    units = np.repeat([1, 1 / shape.radius], 3)
    to_crop = np.kron(np.eye(2), crop.crop_from_camera.rotation) * units[:, None]
    outline, inner = np.split(support, [edges.outline_count])
    return Fit(
        crop.crop_from_camera.inverse() @ from_unit(shape, pose),
        to_crop.T @ system[:, :6] @ to_crop,
        float(outline.sum() / max(len(outline), 1)),
        float((inner.sum() + 5) / (len(inner) + 10)),
        np.array([look.agreement.sum() / max(rendering.mask.sum(), 1), *np.log(look.gains), odds[rendering.mask].mean(), weights.mean()]),
    )


@compiled
def _search_normals(
    pixels: Array, normals: Array, contrasts: Array, outline_count: int, across: Array, down: Array, odds: Array, agreement: Array, reach: int,
    region: float, edge: float, e0: float, span: int, occ: float, clip: float, cap: float
) -> Array:
    """The log odds (edges, samples) that each edge lies at each distance along its normal."""
    half, side = int(reach / _STEP), int(span / _STEP)
    evidence = np.zeros((len(pixels), 2 * half + 1))
    inside, outside = np.zeros(2 * (half + side) + 2), np.zeros(2 * (half + side) + 2)
    for index in range(len(pixels)):
        x, y, nx, ny = pixels[index, 0], pixels[index, 1], normals[index, 0], normals[index, 1]
        foreseen = np.sqrt(contrasts[index, 0] ** 2 + contrasts[index, 1] ** 2 + contrasts[index, 2] ** 2)
        trust = foreseen / (foreseen + 3)
        for sample in range(2 * half + 1):
            at_x, at_y = x + (sample - half) * _STEP * nx, y + (sample - half) * _STEP * ny
            along = aside = signed = 0.0
            for channel in range(3):
                slope_x, slope_y = bilinear(across[..., channel], at_x, at_y), bilinear(down[..., channel], at_x, at_y)
                along += (slope_x * nx + slope_y * ny) ** 2
                aside += (slope_y * nx - slope_x * ny) ** 2
                signed += (slope_x * nx + slope_y * ny) * contrasts[index, channel]
            along *= (along / (along + aside + 1e-6)) ** 2
            if signed < 0:
                along *= (1 - trust) ** 2
            along = along / (1 + along / cap**2)
            evidence[index, sample] = edge * np.log(0.1 + along / e0**2)
        if index < outline_count:
            for sample in range(2 * (half + side) + 1):
                distance = (sample - half - side) * _STEP
                own = clip + (1 - 2 * clip) * bilinear(odds, x + distance * nx, y + distance * ny)
                inside[sample + 1] = inside[sample] + np.log(2 * own)
                outside[sample + 1] = outside[sample] + np.log(2 - 2 * own)
            for sample in range(2 * half + 1):
                within = inside[sample + side] - inside[sample]
                beyond = outside[sample + 2 * side + 1] - outside[sample + side + 1]
                evidence[index, sample] += region * (occ * within + beyond) * _STEP
    return evidence


@compiled
def _fit_edges(pose: Array, focal: float, points: Array, normals: Array, odds: Array, weights: Array, spreads: Array, turn: float, out: float) -> tuple[Array, Array]:
    """Annealed expectation-maximisation. Moves `pose`; returns the normal equations and each edge's support."""
    jacobian, system = np.empty(6), np.zeros((6, 7))
    origins = np.array([project_along(pose, focal, points[i], normals[i, 0], normals[i, 1], jacobian) for i in range(len(points))])
    support, half = np.zeros(len(points)), odds.shape[1] // 2
    for spread in np.repeat(spreads, 2):
        system[:] = 0
        for index in range(len(points)):
            moved = project_along(pose, focal, points[index], normals[index, 0], normals[index, 1], jacobian) - origins[index]
            total = shift = square = window = 1e-12
            for sample in range(odds.shape[1]):
                gap = (sample - half) * _STEP - moved
                if abs(gap) < 3 * spread:
                    near = np.exp(-(gap**2) / (2 * spread**2))
                    share = near * odds[index, sample]
                    window, total, shift, square = window + near, total + share, shift + share * gap, square + share * gap**2
            support[index] = weights[index] * total / (total + out * window)
            accumulate(system, jacobian, shift / total, support[index] / (square / total + 0.25 * spread**2))
        take_step(pose, system, turn, 0.3)
    return system, support
