"""Where the cameras of several views stand: as the user said, and as the objects that they share bear out."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag
from scipy.special import softmax

from posefold.alignment.covariance import pose_covariance
from posefold.alignment.solver import step_rotation
from posefold.errors import ContradictedView
from posefold.geometry import Array, Camera, Pose
from posefold.geometry.pose import step_between
from posefold.geometry.vectors import degrees_between, unit
from posefold.methods.shapes.hypothesis import Hypothesis
from posefold.methods.shapes.settings import TOGETHER

Sightings = Mapping[int, Hypothesis]
"""One copy's hypothesis in each of some views."""

_SAME_TURN = np.radians(15)  # beyond it, two poses never agree
_OWN_TURN = np.radians(8)  # a camera that was turned by as much would have put the copy elsewhere too
_CHI_SQUARED = 22.5  # of six unknowns, passed once in a thousand
_APART = 5, 20  # degrees between views, from those that share all their errors to those that share none
_MEAN_BY_MEDIAN = 1.2  # of χ² with three or four degrees of freedom
_FORESEEN = 2.0  # degrees of freedom that are taken to have the foreseen variance, since a few may agree by luck


@dataclass(frozen=True, eq=False)
class Rig:
    cameras: Sequence[Pose]  # each view's `camera_from_world`
    lenses: Sequence[Camera]
    focal_doubts: Sequence[float]
    error: float = TOGETHER.usual_error  # of the cameras' poses: radians, and their shift as a share of the distance
    variance_factor: float = 1.0  # by which the views' own covariances are too small, judged by how well they agree

    def carried(self, hypothesis: Hypothesis, view: int, other: int) -> Pose:
        """Give a view's hypothesis as the `camera_from_object` of another view."""
        return self.cameras[other] @ self.cameras[view].inverse() @ hypothesis.pose

    def holds(self, hypothesis: Hypothesis, view: int, other: int) -> bool:
        """Say whether the other view's image has the object's centre."""
        shape, lens = hypothesis.learned.shape, self.lenses[other]
        x, y = lens.project(centre := self.carried(hypothesis, view, other).apply(shape.centre))
        return bool(centre[2] > shape.radius / 2 and 0 <= x < lens.width and 0 <= y < lens.height)

    def agree(self, one: Hypothesis, view: int, other: Hypothesis, other_view: int) -> bool:
        """Say whether two hypotheses are one pose, within their own errors and a camera's largest."""
        if one.learned is not other.learned:
            return False
        shape, pose = one.learned.shape, self.cameras[view].inverse() @ one.pose
        if np.linalg.norm(self._centre(one, view) - self._centre(other, other_view)) > shape.radius:
            return False
        gap, covariance = self._step(pose, other, other_view), self._covariance(one, view, TOGETHER.most_error / 3)
        covariance += self._covariance(other, other_view, TOGETHER.usual_error)
        return bool(np.linalg.norm(gap[:3]) < _SAME_TURN and gap @ np.linalg.solve(covariance, gap) < _CHI_SQUARED)

    def fused(self, seen: Sightings) -> tuple[Pose, Array]:
        """Give the `world_from_object` that suits all, and its covariance in the world's axes."""
        first = max(seen, key=lambda view: seen[view].log_odds)
        pose = self.cameras[first].inverse() @ seen[first].pose
        weights = {view: np.linalg.inv(self._covariance(one, view, self.error)) for view, one in seen.items()}
        covariance = np.linalg.inv(sum(weights.values()))
        step = covariance @ sum(weights[view] @ self._step(pose, one, view) for view, one in seen.items())
        # A wrong size or focal length puts it too far away in all views alike, which only their parallax mends.
        if share := self._alikeness(self._centre(seen[first], first), seen) * (1 - 1 / len(seen)):
            shared = covariance @ sum(weights[view] @ self._range_error(one, view) for view, one in seen.items())
            covariance += share * np.outer(shared, shared)
        return pose.nudged(step, seen[first].learned.shape.centre), covariance

    def checked(self, sure: Sequence[Sequence[Hypothesis]]) -> "Rig":
        """Correct the cameras by each view's sure hypotheses. Refuse one that is off by more than a robot's error."""
        copies: list[dict[int, Hypothesis]] = []
        for view, hypotheses in enumerate(sure):
            for one in hypotheses:
                same = (c for c in copies if view not in c and any(self.agree(one, view, c[at], at) for at in c))
                if (copy := next(same, None)) is None:
                    copies.append(copy := {})
                copy[view] = one
        # A flip in one view is that view's mistake about the object, and says nothing of its camera.
        self._refuse_strays([one for one in copies if len(one) > 1 or not any(self._is_flip(one, c) for c in copies)])
        shared = [copy for copy in copies if len(copy) > 1]
        if not shared and sum(map(bool, sure)) > 1:
            logging.getLogger(__name__).warning("no object is found in two views; check the cameras' poses and unit")
        return self._adjusted(shared) if shared else self

    def _is_flip(self, copy: Sightings, other: Sightings) -> bool:
        """Say whether the two have one place, and turns that are too far apart for a camera's error."""
        (view, one), (other_view, two) = next(iter(copy.items())), next(iter(other.items()))
        if one.learned is not two.learned:
            return False
        step = self._step(self.cameras[view].inverse() @ one.pose, two, other_view)
        return bool(np.linalg.norm(step[:3]) > _OWN_TURN and np.linalg.norm(step[3:]) < one.learned.shape.radius / 2)

    def _refuse_strays(self, copies: Sequence[Sightings]) -> None:
        """Find a view that should see what the others found, and the other way round, but mostly finds its own."""
        shares = {}
        for view in reversed(range(len(self.cameras))):
            own, others = [c for c in copies if view in c], [c for c in copies if view not in c]
            kinds = {one.learned for copy in others for one in copy.values()} & {copy[view].learned for copy in own}
            alone = sum(len(copy) == 1 and copy[view].learned in kinds for copy in own)
            missed = sum(
                any(one.learned in kinds and self.holds(one, at, view) for at, one in c.items()) for c in others
            )
            # Where two other views agree, this one is at fault even if its pose has it look elsewhere.
            is_outvoted = any(len(copy) > 1 for copy in others) and all(len(copy) == 1 for copy in own)
            if alone and (missed or (is_outvoted and any(self._meets_others(copy[view], view) for copy in own))):
                shares[view] = sum(len(copy) > 1 for copy in own) / (
                    sum(len(c) > 1 for c in own) + min(alone, missed or alone)
                )
        if shares and shares[worst := min(shares, key=lambda view: shares[view])] < TOGETHER.least_shared:
            raise ContradictedView(
                worst,
                "its pose contradicts the images, since it puts the objects elsewhere than the other views do; "
                "check that pose and the hand-eye calibration, and that nothing moved, or leave the view out",
            )

    def _meets_others(self, hypothesis: Hypothesis, view: int) -> bool:
        return any(self.holds(hypothesis, view, other) for other in range(len(self.cameras)) if other != view)

    def _adjusted(self, copies: Sequence[Sightings]) -> "Rig":
        """Take one step of bundle adjustment, with the copies eliminated by Schur's complement (Triggs et al. 2000).

        A view turned by w about the scene's middle m and shifted by v sees a copy at c move by (w, v + w × (c - m)).
        """
        middle = np.mean([self._centre(one, view) for copy in copies for view, one in copy.items()], axis=0)
        distances = [np.linalg.norm(camera.apply(middle)) for camera in self.cameras]
        scales = np.array([np.repeat([1, each], 3) for each in distances])
        system, wanted = np.zeros((scales.size, scales.size)), np.zeros(scales.size)
        for copy in copies:
            pose, columns = self.fused(copy)[0], np.ravel([np.arange(6) + 6 * view for view in copy])
            lever = np.eye(6)
            lever[3:, :3] = -np.cross(np.eye(3), pose.apply(next(iter(copy.values())).learned.shape.centre) - middle)
            # The copies of one view share its errors, so together they count as one.
            weights = block_diag(*(np.linalg.inv(self._covariance(copy[view], view, 0, len(copies))) for view in copy))
            each = np.tile(np.eye(6), (len(copy), 1))
            weights -= weights @ each @ np.linalg.solve(each.T @ weights @ each, each.T @ weights)
            levers = block_diag(*(lever * scales[view] for view in copy))
            system[np.ix_(columns, columns)] += levers.T @ weights @ levers
            wanted[columns] += levers.T @ weights @ np.ravel([self._step(pose, copy[at], at) for at in copy])
        steps, error, absorbed = _shrunk_steps(system, wanted)
        moves = [Pose().nudged(step, middle) for step in steps.reshape(-1, 6) * scales]
        adjusted = Rig(list(map(Pose.__matmul__, self.cameras, moves)), self.lenses, self.focal_doubts, 0.0)
        return replace(adjusted, error=error, variance_factor=adjusted._variance_factor(copies, middle, absorbed))

    def _variance_factor(self, copies: Sequence[Sightings], middle: Array, absorbed: float) -> float:
        """Give χ² for each degree of freedom that the cameras have not absorbed, of how the views differ."""
        squares = []
        for copy in copies:
            pose = self.fused(copy)[0]
            for view, one in copy.items():
                gap = self._step(pose, one, view)
                squares.append(gap @ np.linalg.solve(self._covariance(one, view, 0), gap))
        # The median leaves out a view's slip onto a parallel edge, which the fit to all views mends.
        total, freedoms = _MEAN_BY_MEDIAN * len(squares) * np.median(squares), 6 * (len(squares) - len(copies))
        factor = (total + _FORESEEN) / (freedoms - absorbed + _FORESEEN)
        return float(np.interp(self._alikeness(middle, range(len(self.cameras))), (0, 1), (factor, 1)))

    def _alikeness(self, point: Array, views: Iterable[int]) -> float:
        """Give 1 for views that see a point from one direction, and so agree by sharing their errors, down to 0."""
        sights = unit(np.array([self.cameras[view].inverse().translation for view in views]) - point)
        return float(np.interp(degrees_between(sights, sights).max(), _APART, (1, 0)))

    def _centre(self, hypothesis: Hypothesis, view: int) -> Array:
        return self.cameras[view].inverse().apply(hypothesis.pose.apply(hypothesis.learned.shape.centre))

    def _step(self, world_from_object: Pose, hypothesis: Hypothesis, view: int) -> Array:
        """Give the step in the world from a pose to the hypothesis."""
        learned, seen = hypothesis.learned, self.cameras[view].inverse() @ hypothesis.pose
        return step_between(
            world_from_object, learned.known.symmetry.nearest(seen, world_from_object), learned.shape.centre
        )

    def _own_covariance(self, one: Hypothesis, view: int) -> Array:
        learned = one.learned
        return pose_covariance(
            learned.shape, learned.known.symmetry, self.lenses[view], one.fit, self.focal_doubts[view]
        )

    def _range_error(self, one: Hypothesis, view: int) -> Array:
        """Give the step in the world by one deviation along a view's line of sight."""
        sight = unit(one.pose.apply(one.learned.shape.centre))
        deviation = np.sqrt(sight @ self._own_covariance(one, view)[3:, 3:] @ sight)
        return np.append(np.zeros(3), deviation * sight @ self.cameras[view].rotation)

    def _covariance(self, one: Hypothesis, view: int, error: float, sharing: int = 0) -> Array:
        """Give a hypothesis's covariance in the world's axes, for a camera that is off by this share of its range."""
        own, turn = self.variance_factor * self._own_covariance(one, view), step_rotation(self.cameras[view].rotation)
        centre = one.pose.apply(one.learned.shape.centre)
        own[3:, 3:] += sharing * (centre @ own[3:, 3:] @ centre) * np.outer(centre, centre) / (centre @ centre) ** 2
        return np.asarray(turn.T @ own @ turn + np.diag(np.repeat([1, np.linalg.norm(centre)], 3) * error) ** 2)


def _shrunk_steps(system: Array, wanted: Array) -> tuple[Array, float, float]:
    """Solve normal equations under a prior whose deviation is the cameras' error, weighed by evidence (MacKay 1992).

    Give the steps, that error, and how many of the unknowns the equations have fixed.
    """
    gains, axes = np.linalg.eigh(system)
    gains, errors = gains.clip(0), np.geomspace(1e-5, TOGETHER.most_error, 60)[:, None]
    evidence = (wanted @ axes) ** 2 * errors**2 / (1 + gains * errors**2) - np.log1p(gains * errors**2)
    variance = float(softmax(evidence.sum(axis=1) / 2) @ errors[:, 0] ** 2)
    steps = axes @ (wanted @ axes * variance / (1 + gains * variance))
    return steps, variance**0.5, float(np.sum(gains * variance / (1 + gains * variance)))
