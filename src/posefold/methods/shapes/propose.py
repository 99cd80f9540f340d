"""Where an object may be: each patch of the survey votes for the circle around it, as in a Hough transform."""

import math
from collections import Counter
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
    strength: float  # about the share of the object that votes for it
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


def in_turn(places: list[Place]) -> list[Place]:
    """Put the strongest first. Plain and coloured objects take turns by their numbers, since their strengths differ.

    The head of a plain mesh takes almost any thing for its own.
    """
    objects = Counter(one.shape.is_plain for one in {one for one, _ in places})
    ranks, turns = Counter[bool](), dict[Place, float]()
    for place in sorted(places, key=lambda place: -place[1].strength):
        is_plain = place[0].shape.is_plain
        turns[place] = ranks[is_plain] / objects[is_plain]
        ranks[is_plain] += 1
    return sorted(turns, key=lambda place: turns[place])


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
    votes = np.array([*(voters.T + ways.T * pitches), spans * pitches, 1 / (errors[voting] + _BLUR)], np.float32)
    peaks, owners = _peaks(votes, weights.astype(np.float32))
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
def _agreement(votes: Array, vote: int, x: np.float32, y: np.float32, span: np.float32) -> np.float32:
    """Say how well a vote suits a circle, from 0 to 1. A vote that is unsure of itself suits any a little."""
    own_x, own_y, own_span, sureness = votes[0, vote], votes[1, vote], votes[2, vote], votes[3, vote]
    gap = ((own_x - x) ** 2 + (own_y - y) ** 2) / (span * span) + ((own_span - span) / (own_span + span)) ** 2
    nearness = max(np.float32(1) - gap * sureness * sureness * np.float32(1 / 9), np.float32(0))
    return np.float32(nearness * nearness * np.float32(2 * _BLUR) * sureness)


@compiled
def _peaks(votes: Array, weights: Array) -> tuple[Array, Array]:
    """Find the modes (x, y, span, strength) by mean shift, densest first. Each uses up the votes that agree with it.

    The votes' rows are x, y, span and the inverse of the error. In single precision, the loops are vectorised.
    """
    count, (xs, ys, spans) = len(weights), (votes[0], votes[1], votes[2])
    peaks, owners, found = np.zeros((count, 4)), np.full(count, -1), 0
    densities, shares = np.zeros(count, np.float32), np.zeros(count, np.float32)
    for vote in range(count):
        _add_density(densities, votes, vote, weights[vote])
    while count and densities.max() > _LEAST_STRENGTH:
        densest = densities.argmax()
        x, y, span, densities[densest] = xs[densest], ys[densest], spans[densest], 0
        for _ in range(4):
            total, sum_x, sum_y, sum_span = np.float32(1e-12), np.float32(0), np.float32(0), np.float32(0)
            for vote in range(count):
                share = shares[vote] = weights[vote] * _agreement(votes, vote, x, y, span)
                total, sum_span = total + share, sum_span + share * spans[vote]
                sum_x, sum_y = sum_x + share * xs[vote], sum_y + share * ys[vote]
            x, y, span = sum_x / total, sum_y / total, sum_span / total
        for vote in range(count):
            if shares[vote] > 0.15 * weights[vote] * 2 * _BLUR * votes[3, vote]:
                _add_density(densities, votes, vote, -weights[vote])
                owners[vote], weights[vote] = found, 0
        peaks[found, 0], peaks[found, 1], peaks[found, 2], peaks[found, 3] = x, y, span, total
        found += int(total > _LEAST_STRENGTH)
    return peaks[:found], owners


@compiled
def _add_density(densities: Array, votes: Array, vote: int, weight: np.float32) -> None:
    """Add one vote's support to the circles of all."""
    for other in range(len(densities)):
        densities[other] += weight * _agreement(votes, vote, votes[0, other], votes[1, other], votes[2, other])
