"""Several views of one still scene: pool what each view finds, check it in the others, and fit one pose to all.

Each view's search starts from what the views before it found, so it spends its time on what is new. The hypotheses
that agree across views then correct the cameras' poses, and each copy is aligned to all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, softmax

from posefold.compute import parallel_map
from posefold.geometry import Pose
from posefold.methods.shapes.ambiguity import Decision, advantage
from posefold.methods.shapes.examine import followed, judge_pose
from posefold.methods.shapes.hypothesis import Hypothesis, are_near
from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.refine import fine_fit_together, last_fit_together
from posefold.methods.shapes.rig import Rig
from posefold.methods.shapes.search import Search
from posefold.methods.shapes.settings import EXAMINATION, TOGETHER


class Seed(NamedTuple):
    """A pose that one view proposes to all."""

    view: int
    hypothesis: Hypothesis
    identity: float  # the probability that it is neither another object nor a mirror image


@dataclass(frozen=True, eq=False)
class Copy:
    """One thing in the scene, with one pose."""

    seen: dict[int, Hypothesis]  # in each view whose image holds it
    log_odds: float
    identity: float
    rivals: tuple[tuple["Copy", float], ...] = ()  # other poses that fit nearly as well, each with its probability

    @property
    def best_view(self) -> int:
        return max(self.seen, key=lambda view: self.seen[view].log_odds)

    @property
    def learned(self) -> LearnedShape:
        return self.seen[self.best_view].learned

    def decision(self, view: int, rig: Rig) -> Decision:
        """Give what is reported for one of its views."""
        others = [(rig.carried(one.seen[one.best_view], one.best_view, view), share) for one, share in self.rivals]
        score = expit(self.log_odds) * self.identity * (1 - 0.4 * sum(share for _, share in others))
        return Decision(self.seen[view], float(score), others)

    def contradicts(self, other: "Copy") -> bool:
        shared = [self.seen[view].contradicts(other.seen[view]) for view in self.seen if view in other.seen]
        return 2 * sum(shared) > len(shared)


def carry_over(rig: Rig, searches: Sequence[Search]) -> None:
    """Try, in the last of these searches, what the earlier ones have found."""
    view, search = len(searches) - 1, searches[-1]
    found = [Seed(at, one, 1) for at, earlier in enumerate(searches[:-1]) for one in earlier.found]
    seeds = [seed for seed in _distinct(rig, found) if rig.holds(seed.hypothesis, seed.view, view)]

    def tried(seed: Seed) -> Hypothesis:
        return followed(seed.hypothesis.learned, search.photo, rig.carried(seed.hypothesis, seed.view, view))

    search.add(parallel_map(tried, seeds))


def confirmed(rig: Rig, search: Search, decisions: Sequence[Sequence[Decision]]) -> list[Hypothesis]:
    """Give what the next view has found just where an earlier one did, with a high score in both."""
    sure = [(at, one.best) for at, own in enumerate(decisions) for one in own if one.score > TOGETHER.settled]
    certain = [one for one in search.found if one.score > TOGETHER.settled]
    return [one for one in certain if any(rig.agree(one, len(decisions), other, at) for at, other in sure)]


def copies_in(rig: Rig, searches: Sequence[Search], decisions: Sequence[Sequence[Decision]]) -> list[Copy]:
    """Give the scene's copies, best first."""
    seeds = []
    for view, decided in enumerate(decisions):
        for best, score, alternatives in decided:
            rivals = [one for one in best.rivals if any(one.pose is pose for pose, _ in alternatives)]
            identity = min(score / max(best.score, 1e-9), 1) if not alternatives else 1
            seeds += [Seed(view, one, identity) for one in (best, *rivals) if one.score > TOGETHER.least_seed]
    copies = parallel_map(lambda seed: _fitted(rig, searches, seed), _distinct(rig, seeds))
    places: list[list[Copy]] = []
    for copy in sorted(copies, key=lambda one: -one.log_odds):
        if (place := next((own for own in places if own[0].contradicts(copy)), None)) is None:
            places.append([copy])
        else:
            place.append(copy)
    return parallel_map(lambda place: _settled(searches, place), places)


def _distinct(rig: Rig, seeds: Sequence[Seed]) -> list[Seed]:
    """Keep the best of the seeds that are one pose of one copy."""
    kept: list[Seed] = []
    for seed in sorted(seeds, key=lambda one: -one.hypothesis.log_odds):
        if not any(rig.agree(seed.hypothesis, seed.view, one.hypothesis, one.view) for one in kept):
            kept.append(seed)
    return kept


def _fitted(rig: Rig, searches: Sequence[Search], seed: Seed) -> Copy:
    """Align a seed to all the views that hold it, and score it in each."""
    learned, views = seed.hypothesis.learned, [seed.view]
    views += [at for at in range(len(searches)) if at != seed.view and rig.holds(seed.hypothesis, seed.view, at)]
    own = {
        at: next((one for one in searches[at].hypotheses if rig.agree(seed.hypothesis, seed.view, one, at)), None)
        for at in views
    } | {seed.view: seed.hypothesis}
    agreeing = {at: one for at, one in own.items() if one and (one.score > 0.5 or at == seed.view)}
    poses = [rig.cameras[at] @ rig.fused(agreeing)[0] for at in views]
    photos = [searches[at].around_pose(learned, pose) for at, pose in zip(views, poses, strict=True)]
    seen, align = {}, last_fit_together if len(agreeing) == len(views) > 1 else fine_fit_together
    for at, photo, fit in zip(views, photos, align(learned.shape, photos, poses), strict=True):
        if (
            (before := own[at])
            and before.log_odds > EXAMINATION.certain
            and _look_alike(before, fit.camera_from_object)
        ):
            seen[at] = replace(before, fit=fit)
        else:
            seen[at] = judge_pose(learned, photo, fit, before.matcher if before else None)
    return Copy(seen, _joint_log_odds(list(seen.values())), seed.identity)


def _look_alike(hypothesis: Hypothesis, pose: Pose) -> bool:
    """Say whether the pose would get the hypothesis's score, since no point moves by more than the comparer notices."""
    crop, points = hypothesis.crop, hypothesis.learned.shape.extreme_points
    one, other = (crop.camera.project((crop.crop_from_camera @ each).apply(points)) for each in (hypothesis.pose, pose))
    return bool(np.abs(one - other).max() < 2)


def _joint_log_odds(seen: Sequence[Hypothesis]) -> float:
    """Add up the views' evidence. A view in which an unknown thing may hide the copy cannot say much against it."""
    best, *others = sorted(seen, key=lambda one: -one.log_odds)
    evidence = [max(one.log_odds - TOGETHER.by_chance, -TOGETHER.most_against * one.in_the_open) for one in others]
    return best.log_odds + sum(evidence)


def _settled(searches: Sequence[Search], place: list[Copy]) -> Copy:
    """Choose among the poses for one place, on the pixels where they differ in all views."""
    standing, poses = place[0], [place[0]]
    for rival in place[1:]:
        shared = standing.seen.keys() & rival.seen.keys()
        is_new = rival.learned is standing.learned and not any(
            at in one.seen and are_near(rival.learned, rival.seen[at].pose, one.seen[at].pose)
            for one in poses
            for at in shared
        )
        if is_new and standing.log_odds - rival.log_odds < EXAMINATION.compared * len(shared):
            poses.append(rival)

    def behind(rival: Copy) -> float:
        shared = [(at, one, rival.seen[at]) for at, one in standing.seen.items() if at in rival.seen]
        return -sum(advantage(searches[at].around(one), one, other) for at, one, other in shared)

    log_odds = np.array([0, *map(behind, poses[1:])])
    shares, order = softmax(log_odds), np.argsort(-log_odds)
    rivals = [
        (poses[at], float(shares[at])) for at in order[1:] if log_odds.max() - log_odds[at] < EXAMINATION.ruled_out
    ]
    return replace(poses[int(order[0])], log_odds=standing.log_odds, rivals=tuple(rivals))
