"""One pass of alignment: search along the normals of a shape's edges in a crop of each view, and solve the pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posefold.alignment.depth import SurfacePoints
from posefold.alignment.edges import MOST_EDGES, Edges
from posefold.alignment.evidence import STEP, Slopes, edge_odds
from posefold.alignment.lines import EdgeLines
from posefold.alignment.plane import Contacts
from posefold.alignment.solver import InCamera, Residuals, centred, seen_from, solve, step_rotation, uncentred
from posefold.geometry import Array, Pose, Shape
from posefold.geometry.crop import Crop, Photo
from posefold.geometry.pose import rotation_from_vector

_JOLTS = np.random.default_rng(0).normal(size=(64, 6))
_MOST_JOLT = 0.3  # radians and radii
_JOLT_REACH = 0.5  # of the distance searched
_CLEAR_GAIN = 0.03  # log odds an edge, by which a restart must win
_ENDS = [0, 1, 2, -3, -2, -1]  # samples of a line
_DAMPING = 0.07, 0.3  # radians and radii


class Pass(NamedTuple):
    reach: int  # pixels searched each way along a normal
    spreads: tuple[float, ...]  # how far an edge is expected to be, stage by stage
    restarts: int = 0  # parallel edges trap the solver, and starting again nearby costs no new search
    edges: int = MOST_EDGES


class Window:
    """A crop of a photograph, with what the search along normals reads from it."""

    def __init__(self, photo: Photo, crop: Crop) -> None:
        self.photo, self.crop = photo, crop
        self.image = photo.cut(crop)

    @cached_property
    def slopes(self) -> Slopes:
        return Slopes(self.image, self.crop.camera.fx / self.photo.camera.fx)


@dataclass(frozen=True, eq=False)
class Fit:
    """An aligned pose, and how well the photograph bears out each of its edges."""

    camera_from_object: Pose
    information: Array  # (6, 6) of a step for `Pose.nudged` about the centre, were the edges independent
    anchored: Array  # (6, 6) the same from a depth image and a plane, which do not share the edges' errors
    edges: Edges
    seen: Array  # (n,) bool: within the image, and behind no known occluder
    odds: Array  # (n,) of an edge where the pose puts it
    odds_nearby: Array  # (n,) the mean of the same along the edge's normal, the edge itself included
    odds_beside: Array  # (n,) the same at the two ends of that line, which is what chance gives

    @property
    def log_ratios(self) -> Array:
        """For each edge, the log of how much likelier it is where the pose puts it than anywhere on its line."""
        return np.asarray(np.log1p(self.odds) - np.log1p(self.odds_nearby))

    def evidence(self, chosen: Array | bool = True) -> float:
        """Give the mean of `log_ratios` over the chosen edges, which is about 0 by chance."""
        counted = self.seen & chosen
        return float(self.log_ratios @ counted / (counted.sum() + 1))

    def beyond_chance(self, chosen: Array | bool = True) -> float:
        """Give the share of the chosen edges, seen or not, that show in place beyond what chance explains."""
        excess = (self.odds - self.odds_beside) / (self.odds + self.odds_beside + 1)
        counted = np.ones(len(excess), bool) & chosen
        return max(float(excess @ counted / max(counted.sum(), 1)), 0.0)

    @property
    def outline_seen(self) -> float:
        """The share of the outline that could be compared with the photograph."""
        return float((self.seen[self.edges.on_outline].sum() + 1) / (self.edges.on_outline.sum() + 1))


def search_lines(
    shape: Shape, window: Window, edges: Edges, belonging: Array, crop_from_object: Pose, this: Pass
) -> tuple[EdgeLines, Array]:
    """Gather the evidence along each edge's normal, and say which edges are seen at all.

    `belonging` is each pixel's probability of having the object's colour.
    """
    pixels, normals = edges.project(window.crop.camera, crop_from_object)
    odds = edge_odds(*window.slopes.lines(edges, pixels, normals, belonging, int(this.reach / STEP)))
    seen = window.photo.sees(window.crop, pixels)
    if window.photo.occluders or window.photo.depth is not None:
        ranges = np.linalg.norm(crop_from_object.apply(edges.points), axis=1)
        seen &= ~window.photo.hides(window.crop, ranges, shape.radius, pixels)
    pose, focal = centred(crop_from_object, shape.centre), window.crop.camera.fx
    return EdgeLines(edges.points - shape.centre, normals, odds * seen[:, None], pose, focal), seen


class Observation(NamedTuple):
    """What one camera has to say about a pose."""

    window: Window
    edges: Edges
    belonging: Array  # see `search_lines`
    start: Pose  # a `camera_from_object`
    others: Sequence[Residuals] = ()  # further residuals in the crop's camera


def fit_edges(
    shape: Shape,
    window: Window,
    edges: Edges,
    belonging: Array,
    start: Pose,
    this: Pass,
    others: Sequence[Residuals] = (),
) -> Fit:
    """Align in one view. The arguments are an `Observation`'s."""
    return fit_together(shape, [Observation(window, edges, belonging, start, others)], this)[0]


def fit_together(shape: Shape, views: Sequence[Observation], this: Pass) -> list[Fit]:
    """Align one pose to all views. Their starts must be one pose too, since they say how the cameras stand."""
    starts = [view.window.crop.crop_from_camera @ view.start for view in views]
    searched = [search_lines(shape, *view[:3], start, this) for view, start in zip(views, starts, strict=True)]
    from_first = [start @ starts[0].inverse() for start in starts]
    residuals: list[Residuals] = [searched[0][0], *views[0].others]
    for view, (lines, _), relative in zip(views[1:], searched[1:], from_first[1:], strict=True):
        residuals += [InCamera(one, relative) for one in (lines, *view.others)]
    spreads, damping = np.repeat(this.spreads, 3).tolist(), (_DAMPING[0], _DAMPING[1] * shape.radius)
    poses = solve(residuals, centred(starts[0], shape.centre)[None], spreads, *damping)[0]
    if this.restarts:
        geometry = searched[0][0].geometry(poses[0])
        nearby = _jolted(poses[0], geometry, this.restarts, _JOLT_REACH * this.reach, shape.radius)
        poses = np.vstack([poses, solve(residuals, nearby, spreads[3:], *damping)[0]])
    in_views = [poses, *(seen_from(relative, poses) for relative in from_first[1:])]
    odds = [lines.odds_at(own, spreads[-1]) for (lines, _), own in zip(searched, in_views, strict=True)]
    merits = np.log1p(np.hstack(odds)).sum(axis=1)
    merits[0] += _CLEAR_GAIN * sum(len(seen) for _, seen in searched)
    best = merits.argmax()

    def fit(view: Observation, lines: EdgeLines, seen: Array, pose: Array, odds: Array) -> Fit:
        crop_from_camera, none = view.window.crop.crop_from_camera, np.zeros((6, 6))
        own = sum(one.linearise(pose[None], spreads[-1])[0, :, :6] for one in (lines, *view.others))
        anchored = sum(
            (one.information(pose) for one in view.others if isinstance(one, Contacts | SurfacePoints)), none
        )
        turn, chance = step_rotation(crop_from_camera.rotation), (lines.odds.mean(1), lines.odds[:, _ENDS].mean(1))
        informations = turn.T @ own @ turn, turn.T @ anchored @ turn
        return Fit(
            crop_from_camera.inverse() @ uncentred(pose, shape.centre), *informations, view.edges, seen, odds, *chance
        )

    return [fit(views[at], *searched[at], in_views[at][best], odds[at][best]) for at in range(len(views))]


def _jolted(pose: Array, geometry: Array, count: int, pixels: float, radius: float) -> Array:
    """Give centred poses whose edges lie about so many pixels away. They differ most in what the edges show least."""
    most = _MOST_JOLT * np.array([1, 1, 1, radius, radius, pose[2, 3] / 2])
    steps = _JOLTS[:count] @ np.linalg.inv(np.linalg.cholesky(6 * geometry / pixels**2 + np.diag(most**-2.0)))
    turns = np.array([rotation_from_vector(step[:3]) for step in steps])
    return np.dstack([turns @ pose[:, :3], pose[:, 3] + steps[:, 3:]])
