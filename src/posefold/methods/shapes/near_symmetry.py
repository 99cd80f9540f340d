"""The turns and mirrorings under which an object nearly looks the same, and which a search therefore confuses."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from posefold.geometry import Array, Pose, Shape, Symmetry
from posefold.geometry.pose import rotation_from_vector, step_between
from posefold.geometry.vectors import unit
from posefold.methods.shapes.model import TemplateSet

_NEAR, _NEAR_COLOUR = 0.065, 70.0  # radii and grey levels within which two points of the surface are alike
# The share of the surface that a turn must lay on itself. Any turn in its plane does so for much of a flat face.
_LEAST_ALIKE = {180: 0.6, 90: 0.7, 120: 0.8, 60: 0.8, 30: 0.85, 150: 0.85}
_LEAST_PLATE_ALIKE, _LEAST_MIRRORED = 0.85, 0.3
_MOST_TURNS, _MOST_MIRRORS = 8, 3
_DISTINCT_DEGREES, _ROUND_DEGREES = 20, 35
_SPINS = 6, -6, 12, -12, 18, -18, 24, -24, 30  # degrees; alignment finds a bolt hole from about three away
_LEAST_PLATE, _LEAST_BARREL = 0.15, 0.35  # of the surface
_ON_AXIS = 0.15  # the tangent of the angle by which a barrel's normals may miss its axis


class Plate(NamedTuple):
    """Two parallel faces. A plate is its own mirror image in the plane between them."""

    point: Array  # of that plane
    normal: Array
    thickness: float


def near_symmetries(shape: Shape, symmetry: Symmetry, templates: TemplateSet) -> Array:
    """Give 4x4 motions of the object's frame: the likeliest turns that are no true symmetry, and then mirrorings."""
    step = len(templates.points) // 20_000 + 1
    points = shape.centre + shape.radius * templates.points[::step].astype(float)
    colours = templates.word_colours[templates.words[::step]] / _NEAR_COLOUR
    surface = KDTree(np.hstack([points / (_NEAR * shape.radius), colours]))
    whole = np.arange(len(points))

    def settled(linear: Array, through: Array, part: Array = whole) -> tuple[float, Array]:
        """Shift the motion until the bulk of these points meets the surface, and give the share that does."""
        shift, probes = through - linear @ through, part[:: len(part) // 600 + 1]
        for _ in range(4):
            moved = points[probes] @ linear.T + shift
            gaps, nearest = surface.query(np.hstack([moved / (_NEAR * shape.radius), colours[probes]]), eps=0.2)
            shift = shift + np.average(points[nearest] - moved, axis=0, weights=1 / (1 + gaps**2))
        return float(np.mean(gaps < 1)), np.block([[linear, shift[:, None]], [np.zeros(3), 1]])

    centroid, plates = points.mean(axis=0), largest_plates(shape)
    # A handle or a spout tilts the principal axes, so the mesh's own axes and its plates' normals are tried too.
    axes = [*(plate.normal for plate in plates), *np.eye(3), *np.linalg.eigh(np.cov(points.T))[1].T]
    axes = [axis for at, axis in enumerate(axes) if all(abs(axis @ other) < 0.995 for other in axes[:at])]
    turns = []
    for degrees, least in _LEAST_ALIKE.items():
        ways = (1,) if degrees == 180 else (1, -1)  # a half turn is the same either way
        tried = (rotation_from_vector(np.radians(way * degrees) * axis) for way in ways for axis in axes)
        turns += [turn for linear in tried if (turn := settled(linear, centroid))[0] > least]
    turns.sort(key=lambda turn: -round(turn[0], 1))
    # In a heap, often only a plate shows, and then the rest may be on either of its sides or ends.
    for plate in plates:
        own = np.flatnonzero(
            np.abs((points - plate.point) @ plate.normal) < plate.thickness / 2 + _NEAR * shape.radius / 4
        )
        if not len(own):
            continue
        middle = points[own].mean(axis=0)
        middle -= (middle - plate.point) @ plate.normal * plate.normal
        square_axes = [axis for axis in axes if not 0.02 < abs(axis @ plate.normal) < 0.999]  # in it, or its normal
        half_turns = [settled(rotation_from_vector(np.pi * axis), middle, own) for axis in square_axes]
        turns += [turn for turn in half_turns if turn[0] > _LEAST_PLATE_ALIKE]
    kept = [Pose()]
    for pose in [*(Pose.from_matrix(motion) for _, motion in turns), *barrel_turns(shape, axes)]:
        if all(symmetry.nearest(pose, one).degrees_to(one) > _DISTINCT_DEGREES for one in kept):
            kept.append(pose)
    planes = [(centroid, axis) for axis in axes] + [plate[:2] for plate in plates]
    mirrors = [settled(np.eye(3) - 2 * np.outer(normal, normal), point) for point, normal in planes]
    mirrors = sorted((one for one in mirrors if one[0] > _LEAST_MIRRORED), key=lambda one: -one[0])[:_MOST_MIRRORS]
    motions = [turn.matrix for turn in kept[1 : _MOST_TURNS + 1]] + [motion for _, motion in mirrors]
    return np.reshape(motions, (-1, 4, 4))


def small_spins(motions: Array, symmetry: Symmetry, centre: Array) -> list[Pose]:
    """Give the turns between a round object's near symmetries, which only holes or ribs show.

    It is round if two of these 4x4 motions are as little apart as any that `near_symmetries` tries.
    """
    turns = [Pose(), *(Pose.from_matrix(motion) for motion in motions if np.linalg.det(motion) > 0)]
    for one, other in combinations(turns, 2):
        step = step_between(Pose(), symmetry.nearest(one.inverse() @ other, Pose()), centre)
        if _DISTINCT_DEGREES < (degrees := np.degrees(np.linalg.norm(step[:3]))) < _ROUND_DEGREES:
            return [Pose().nudged(step * angle / degrees, centre) for angle in _SPINS]
    return []


def barrel_turns(shape: Shape, axes: list[Array]) -> list[Pose]:
    """Give turns about the axis of a tube or shaft that is much of the shape. A branch may stand on any side of it."""
    corners, areas, normals = _faces(shape)
    for axis in axes:
        sides = np.abs(normals @ axis) < np.sin(np.radians(2))
        # A point is on the axis if no side's normal passes it by: tangent · (point - middle) = 0.
        tangents, weights = np.cross(axis, normals[sides]), areas[sides]
        middles = (corners[sides].mean(axis=1) - shape.centre) / shape.radius
        offsets = np.einsum("ij,ij->i", tangents, middles)
        for tolerance in 1, 0.4, _ON_AXIS, _ON_AXIS:
            scatter = weights * tangents.T @ tangents
            point = np.linalg.lstsq(scatter, weights * tangents.T @ offsets, rcond=1e-2)[0]
            reaches = np.abs(np.einsum("ij,ij->i", normals[sides], middles - point))
            weights = areas[sides] * (np.abs(tangents @ point - offsets) < tolerance * reaches)
        if 2 * np.linalg.eigvalsh(scatter)[1] > _LEAST_BARREL * areas.sum():  # a barrel's tangents point every way
            steps = (np.append(np.radians(degrees) * axis, np.zeros(3)) for degrees in range(60, 360, 60))
            return [Pose().nudged(step, shape.centre + shape.radius * point) for step in steps]
    return []


def _faces(shape: Shape) -> tuple[Array, Array, Array]:
    """Give their corners, twice their areas, and their normals."""
    corners = shape.vertices[shape.faces]
    crosses = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    return corners, np.linalg.norm(crosses, axis=1), unit(crosses)


def largest_plates(shape: Shape) -> list[Plate]:
    """Give the two largest plates, if the shape has any."""
    corners, areas, normals = _faces(shape)
    least, planes = _LEAST_PLATE * areas.sum(), []
    candidates = normals[np.argsort(-areas)[:200]]
    parallel = np.abs(candidates @ normals.T) > np.cos(np.radians(2))
    for _ in range(2):
        best = int(np.argmax(parallel @ areas))
        normal, faces = candidates[best], parallel[best]
        if areas[faces].sum() > least:
            sides = np.quantile(corners[faces, 0] @ normal, [0.25, 0.75], weights=areas[faces], method="inverted_cdf")
            planes.append(Plate(sides.mean() * normal, normal, float(np.ptp(sides))))
        areas = areas * ~faces
    return planes
