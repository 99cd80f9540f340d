"""Where an object may be: each patch of the survey votes for the circle around it, as in a Hough transform."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from posefold.compute import compiled, parallel_map
from posefold.geometry import Array
from posefold.methods.shapes.distances import Distances
from posefold.methods.shapes.framing import MARGIN
from posefold.methods.shapes.head import without_shrinkage
from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.survey import FINEST_PITCH, Survey, survey
from posefold.records import Box

_LEAST_PROBABILITY = 0.1  # of a patch that votes
_MOST_VOTES = 6000
_LEAST_STRENGTH = 0.01
_AMPLE_PATCHES = (
    4  # across the smallest that an object can look, beyond which finer levels of the survey are not needed
)
_COSTLY_PATCHES = 20_000  # of a level; the finest of 1920x1080 has fewer
_SCENE_DEPTH = 2.5  # times as far as the farthest found object, up to which the costly levels are searched
_SAME_LEVEL = 1.3  # the ratio of two pitches, below which the finer shows nothing new
_JOINED = 0.3  # the strength from which two proposals may be parts of one copy
_BLUR = 0.05  # spans, added to each vote's own error
_SMALL_BY_CHANCE = 10  # patches added to a circle's, since a few agree by chance more often than many


@dataclass(frozen=True, eq=False)
class Proposal:
    centre: Array  # pixel
    span: float  # pixels across the crop that would frame the object
    strength: float  # about the share of the object that votes for it, so it compares between objects
    voters: Array  # (n, 2) pixels


Place = tuple[LearnedShape, Proposal]


@dataclass(frozen=True, eq=False)
class Proposer:
    """Proposes places for the asked objects in one photograph, or in a box of it."""

    asked: Sequence[LearnedShape]
    distances: Distances
    box: Box | None = None

    def first_places(self) -> list[Place]:
        """Give the places in all levels of the survey but the costly ones, which only a large image has."""
        box = self.box  # it may be a tight one
        boxed = [Proposal(box.centre, 1.25 * max(box[2:]), 0.3, box.centre[None])] if box else []
        patches = survey(self.distances.photo.image, self._region, self._first_pitch)
        return [(one, proposal) for one in self.asked for proposal in boxed] + self._places(patches)

    def finer_places(self, farthest_found: Callable[[], float | None]) -> Iterator[list[Place]]:
        """Give the places in each costly level, unless what is found so far lies too near for things so small."""
        pitch, (near, far) = self._first_pitch, self.distances.stated or (0, np.inf)
        while True:
            farthest = min(far, _SCENE_DEPTH * (farthest_found() or np.inf))
            finest = self._finest_pitch(replace(self.distances, stated=(near, farthest)))
            if pitch < _SAME_LEVEL * finest:
                return
            pitch = max(pitch / 2, finest)
            yield self._places(survey(self.distances.photo.image, self._region, pitch, levels=1))

    @property
    def _region(self) -> Box:
        whole, box = Box(0, 0, *self.distances.photo.image.shape[1::-1]), self.box
        return Box(*map(int, box.widened(0.1 + 2 / max(box[2:])))).intersection(whole) if box else whole

    @property
    def _first_pitch(self) -> float:
        costly = math.ceil(math.log(max(self._region.area / FINEST_PITCH**2 / _COSTLY_PATCHES, 1), 4))
        return max(FINEST_PITCH * 2.0**costly, self._finest_pitch(self.distances))

    def _finest_pitch(self, distances: Distances) -> float:
        return max(min(map(distances.least_span, self.asked)) / _AMPLE_PATCHES, FINEST_PITCH)

    def _places(self, patches: Survey) -> list[Place]:
        proposals = parallel_map(lambda one: propose(one, patches, self.distances), self.asked)
        return [(one, proposal) for one, own in zip(self.asked, proposals, strict=True) for proposal in own]


def propose(learned: LearnedShape, survey: Survey, distances: Distances) -> list[Proposal]:
    """List the places strongest first. A patch has no vote for a size that its distance rules out."""
    probabilities, ways, spans, errors = learned.head(survey.descriptors)
    voting = np.flatnonzero(probabilities > _LEAST_PROBABILITY)
    least, most = distances.spans(learned, survey.centres[voting]) / survey.pitches[voting]
    voting = voting[(least < spans[voting]) & (spans[voting] < most)]
    voting = voting[np.argsort(-probabilities[voting], kind="stable")[:_MOST_VOTES]]
    pitches, voters = survey.pitches[voting], survey.centres[voting]
    weights = probabilities[voting] ** 2 / (learned.fill * spans[voting] ** 2 + _SMALL_BY_CHANCE)
    ways, spans = without_shrinkage(ways[voting], spans[voting])
    votes = np.column_stack([voters + ways * pitches[:, None], spans * pitches])
    peaks, owners = _peaks(votes, weights.astype(float), errors[voting].astype(float) + _BLUR)
    proposals = [Proposal(peak[:2], peak[2], peak[3], voters[owners == index]) for index, peak in enumerate(peaks)]
    proposals.sort(key=lambda proposal: -proposal.strength)
    return sorted(proposals + _joined(proposals), key=lambda proposal: -proposal.strength)


def _joined(proposals: list[Proposal]) -> list[Proposal]:
    """Frame the strongest place with a strong one that touches it: each leg of a bracket can pass for the whole."""
    for other in proposals[1:]:
        first = proposals[0]
        if other.strength > _JOINED and math.dist(first.centre, other.centre) < (first.span + other.span) / 2:
            voters = np.vstack([first.voters, other.voters])
            centre, radius = cv2.minEnclosingCircle(voters.astype(np.float32))
            if (span := 2 * MARGIN * radius) > 1.25 * max(first.span, other.span):
                return [Proposal(np.array(centre), span, other.strength / 2, voters)]
    return []


@compiled
def _agreement(votes: Array, errors: Array, vote: int, x: float, y: float, span: float) -> float:
    """Say how well a vote suits a circle, from 0 to 1. A vote that is unsure of itself suits any a little."""
    reach = errors[vote] * span
    gap = ((votes[vote, 0] - x) ** 2 + (votes[vote, 1] - y) ** 2) / reach**2
    gap += ((votes[vote, 2] - span) / (votes[vote, 2] + span) / errors[vote]) ** 2
    return float(max(1 - gap / 9, 0.0) ** 2 * 2 * _BLUR / errors[vote])


@compiled
def _peaks(votes: Array, weights: Array, errors: Array) -> tuple[Array, Array]:
    """Find the modes (x, y, span, strength) by mean shift, densest first. Each uses up the votes that agree with it."""
    count = len(votes)
    peaks, owners, densities, found = np.zeros((count, 4)), np.full(count, -1), np.zeros(count), 0
    for seed in range(count):
        x, y, span = votes[seed]
        for vote in range(count):
            densities[seed] += weights[vote] * _agreement(votes, errors, vote, x, y, span)
    while count and densities.max() > _LEAST_STRENGTH:
        densest = densities.argmax()
        peak, shares, densities[densest] = peaks[found], np.zeros(count), 0
        peak[:3] = votes[densest]
        for _ in range(4):
            for vote in range(count):
                shares[vote] = weights[vote] * _agreement(votes, errors, vote, peak[0], peak[1], peak[2])
            peak[3] = shares.sum() + 1e-12
            for axis in range(3):
                peak[axis] = (shares * votes[:, axis]).sum() / peak[3]
        for used in np.flatnonzero(shares > 0.15 * weights * 2 * _BLUR / errors):
            for other in range(count):
                x, y, span = votes[other]
                densities[other] -= weights[used] * _agreement(votes, errors, int(used), x, y, span)
            owners[used], weights[used] = found, 0
        found += peak[3] > _LEAST_STRENGTH
    return peaks[:found], owners
