"""Which proposals get the backbone's time, and which verdicts survive the others.

The search goes in rounds. Each glances at a few more proposals for every object and examines the most promising.
What is found claims its part of the image, so that later rounds look elsewhere.
"""

from dataclasses import dataclass, field

import numpy as np

from posefold.compute import parallel_map
from posefold.geometry.crop import Photo
from posefold.methods.patches.framing import SIZE
from posefold.methods.patches.match import Match
from posefold.methods.patches.propose import Proposal
from posefold.methods.patches.target import Target
from posefold.methods.patches.verify import CERTAIN, Verdict
from posefold.records import DEFAULT_MIN_SCORE

_FAINT = 0.007
_DOUBTS = 4  # verdicts that are reconsidered in each framing
_OTHER_FRAMINGS = (1.5, 22.0), (1.15, -20.0)  # margin and roll
_GLANCES, _EXAMINATIONS = 60, 16  # in a round, so that a large library costs little more than its proposals
_CLOSE_SECOND = 0.7  # a proposal weaker than this share of its object's next one waits for a later round
_HOPELESS = 0.18  # a first glance with less similarity
_CLEAR_STRENGTH, _CLEAR_SIMILARITY = 0.04, 0.29  # few wrong places reach these
_MIDDLE = 0.12 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])  # of a proposal, in spans

Answer = tuple[Target, Verdict]


@dataclass(eq=False)
class Hunt:
    """The search for one object."""

    target: Target
    proposals: list[Proposal]  # strongest first
    glances: list[tuple[Proposal, Match]] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    misses: int = 0
    best_similarity: float = 0.0  # of its glances, which ranks it among the other objects
    least_strength: float = 0.0
    least_similarity: float = _HOPELESS

    def record(self, proposal: Proposal, match: Match, verdict: Verdict) -> bool:
        """Whether it is a copy that had not been found yet."""
        is_known = any(other.shares_region(verdict) for other in self.sure_verdicts)
        is_new = verdict.score >= DEFAULT_MIN_SCORE and not is_known
        if is_new:
            if not self.sure_verdicts:  # a further copy must show nearly as well as the first, or well by itself
                self.least_strength = min(0.5 * proposal.strength, _CLEAR_STRENGTH)
                self.least_similarity = min(0.75 * match.similarity, _CLEAR_SIMILARITY)
            self.misses = 0
        else:
            self.misses += 1
        self.verdicts.append(verdict)
        return is_new

    def next_proposals(self, count: int) -> list[Proposal]:
        if self.sure_verdicts:  # `least_strength` has thinned them already
            return self.proposals[: 2 * count]
        return [one for one in self.proposals[:count] if one.strength > _CLOSE_SECOND * self.proposals[0].strength]

    @property
    def sure_verdicts(self) -> list[Verdict]:
        return [verdict for verdict in self.verdicts if verdict.score >= DEFAULT_MIN_SCORE]


def search(photo: Photo, hunts: list[Hunt]) -> list[Answer]:
    """The verdicts that no better one contradicts, best first."""
    # Strengths compare poorly between objects, as a smooth one's are all low. So each gets a glance at its best place.
    _round(photo, hunts, 2 if 2 * len(hunts) <= _GLANCES else 1, max(len(hunts), _GLANCES))
    found_more = True
    while found_more:
        active = [hunt for hunt in hunts if hunt.misses < 2]
        _drop_claimed(photo, active, [(hunt, verdict) for hunt in hunts for verdict in hunt.sure_verdicts])
        found_more = _round(photo, active, 3, _GLANCES)
    verdicts = [(hunt.target, verdict) for hunt in hunts for verdict in hunt.verdicts]
    for framing in _OTHER_FRAMINGS:
        verdicts = _merged(verdicts + _reconsidered(photo, _survivors(_merged(verdicts)), *framing))
    # Before the objects compete, so that a part and its mirror image, both learned, are told apart.
    return _survivors(parallel_map(lambda pair: (pair[0], pair[0].with_hand_checked(photo, pair[1])), verdicts))


def _reconsidered(photo: Photo, kept: list[Answer], margin: float, roll: float) -> list[Answer]:
    """The best doubtful verdicts, looked at anew. A weak one counts only as its object's best."""
    firsts = dict(reversed(kept))
    doubtful = [
        (target, verdict)
        for target, verdict in kept
        if (_FAINT if firsts[target] is verdict else DEFAULT_MIN_SCORE / 2) < verdict.score < CERTAIN
    ]
    return parallel_map(lambda pair: (pair[0], pair[0].reconsider(photo, pair[1], margin, roll)), doubtful[:_DOUBTS])


def _merged(answers: list[Answer]) -> list[Answer]:
    """One verdict for each copy of an object, which remembers the other poses that were tried for it."""
    kept: list[Answer] = []
    for target, verdict in sorted(answers, key=lambda answer: -answer[1].log_odds):
        for index, (owner, better) in enumerate(kept):
            if owner is target and _contradicts(owner, better, target, verdict):
                kept[index] = owner, better.against(verdict)
                break
        else:
            kept.append((target, verdict))
    return kept


def _survivors(verdicts: list[Answer]) -> list[Answer]:
    kept: list[Answer] = []
    for target, verdict in sorted(verdicts, key=lambda entry: -entry[1].log_odds):
        is_ahead = verdict.fit.camera_from_object.apply(target.shape.centre)[2] > 0
        if is_ahead and not any(_contradicts(*better, target, verdict) for better in kept):
            kept.append((target, verdict))
    return kept


def _round(photo: Photo, hunts: list[Hunt], glances_each: int, most_glances: int) -> bool:
    """Whether it found anything new."""
    places = [(hunt, proposal) for hunt in hunts for proposal in hunt.next_proposals(glances_each)]
    places = sorted(places, key=lambda job: -job[0].best_similarity)[:most_glances]
    matches = parallel_map(lambda job: job[0].target.glance(photo, job[1]), places)
    for (hunt, proposal), match in zip(places, matches, strict=True):
        hunt.proposals.remove(proposal)
        hunt.glances.append((proposal, match))
        hunt.best_similarity = max(hunt.best_similarity, match.similarity)

    def promise(glance: tuple[Proposal, Match]) -> float:
        return glance[1].similarity + 0.08 * float(np.log(glance[0].strength))

    jobs = []
    for hunt in hunts:
        hunt.glances = [glance for glance in hunt.glances if glance[1].similarity >= hunt.least_similarity]
        ranked = sorted(hunt.glances, key=promise, reverse=True)
        jobs += [(hunt, glance) for glance in ranked[: 2 if len(hunt.sure_verdicts) > 1 else 1]]
        hunt.misses += not ranked and any(hunt is glanced for glanced, _ in places)
    jobs = sorted(jobs, key=lambda job: -job[1][1].similarity)[:_EXAMINATIONS]
    verdicts = parallel_map(lambda job: job[0].target.examine(photo, job[1][1]), jobs)
    found = []
    for (hunt, glance), verdict in zip(jobs, verdicts, strict=True):
        hunt.glances.remove(glance)
        found.append(hunt.record(*glance, verdict))
    return any(found)


def _drop_claimed(photo: Photo, hunts: list[Hunt], claims: list[tuple[Hunt, Verdict]]) -> None:
    def is_open(hunt: Hunt, proposal: Proposal) -> bool:
        if proposal.strength < hunt.least_strength:
            return False
        rays = photo.camera.rays(proposal.centre + proposal.span * _MIDDLE)
        for owner, verdict in claims:
            # Another object's claim must be all but certain, and of a like size: a small object may stand before it.
            alike = abs(np.log(proposal.span * verdict.crop.camera.fx / (SIZE * photo.camera.fx))) < 0.45
            if alike and verdict.score > CERTAIN and verdict.share_within(verdict.visible, rays) > 0.5:
                return False
            if owner is hunt and verdict.share_within(verdict.covered, rays) > 0.5:
                return False
        return True

    for hunt in hunts:
        hunt.proposals = [proposal for proposal in hunt.proposals if is_open(hunt, proposal)]
        hunt.glances = [glance for glance in hunt.glances if is_open(hunt, glance[0])]


def _contradicts(better_target: Target, better: Verdict, target: Target, verdict: Verdict) -> bool:
    """One region is one object, and two objects do not share space."""
    if better.shares_region(verdict):
        return True
    centres = [
        one.fit.camera_from_object.apply(own.shape.centre) for own, one in ((better_target, better), (target, verdict))
    ]
    thinnest = min(np.ptp(own.shape.bounds, axis=0).min() for own in (better_target, target))
    return bool(np.linalg.norm(centres[0] - centres[1]) < 0.3 * thinnest)
