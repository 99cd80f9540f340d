"""Which proposals get the backbone's time.

The search goes in rounds. Each takes a first look at the strongest proposals that are left, and examines those that
promise most. What is found explains its pixels: the proposals that rest on them are dropped, and whatever lies behind
is judged by the rest. When a round finds nothing new, doubtful poses get one more chance, and the search ends.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from functools import cache, partial
from itertools import chain

import numpy as np

from posefold.alignment.fit import Fit
from posefold.compute import parallel_map
from posefold.geometry import Camera, Pose
from posefold.geometry.crop import Photo
from posefold.methods.shapes.comparer import SIZE
from posefold.methods.shapes.examine import (
    FirstLook,
    examine,
    first_look,
    followed,
    judge_pose,
    matcher_at,
    reconsider,
    with_turns_tried,
)
from posefold.methods.shapes.hypothesis import Hypothesis
from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.propose import Place, Proposal, Proposer, in_turn
from posefold.methods.shapes.settings import (
    EXAMINATION,
    FOR_FIRST,
    FOR_FIRST_PLAIN,
    FOR_FURTHER,
    FOR_SECOND,
    SEARCH,
    TOGETHER,
    Effort,
)
from posefold.records import DEFAULT_MIN_SCORE


class Search:
    def __init__(self, proposer: Proposer) -> None:
        self._proposer, self.photo = proposer, (photo := proposer.distances.photo)
        self._places = proposer.first_places()
        # A cached method would make a cycle, which keeps every crop of the image until the collector comes round.
        self._circle = cache(partial(_circle_of, photo.camera))
        rays = cache(lambda place: photo.camera.rays(place.voters))
        self._explained_share = cache(lambda one, place: one.share_of(rays(place), one.shown))
        self._looks: list[FirstLook] = []
        self._strongest: dict[LearnedShape, Proposal] = {}
        self.hypotheses: list[Hypothesis] = []  # one for each copy of each object, best first
        self.found: list[Hypothesis] = []  # the sure ones that no better one contradicts

    def is_clearer_in(self, other: Photo) -> bool:
        """Say whether the strongest places match their templates better in another version of the photograph."""
        places = in_turn(self._places)[: SEARCH.compared_places]

        def clarity(photo: Photo) -> float:
            matches = parallel_map(lambda place: matcher_at(place[0], photo, place[1]).matches(1)[0], places)
            return sum(match.similarity**3 for match in matches)  # the cube lets the true places decide

        return clarity(other) >= clarity(self.photo)

    def run(self, most: int | None = None, *, is_only_view: bool = True) -> None:
        """Search until nothing more verifies, or until `most` objects are found for certain."""
        for finer in chain([[]], self._proposer.finer_places(self._farthest_found)):
            self._places += finer
            if self._run_rounds(most, math.inf if is_only_view else TOGETHER.idle_rounds):
                return
        if is_only_view:  # another view is a better second chance
            self._reconsider()

    def _run_rounds(self, most: int | None, most_idle: float) -> bool:
        """Go on while the rounds find something, and say whether they have found enough."""
        idle, news = Counter[LearnedShape](), Counter[LearnedShape]()  # rounds without a find, and finds in the last
        looked = Counter[LearnedShape]()
        while True:
            copies = Counter(one.learned for one in self.found)
            left = dict.fromkeys([one for one, _ in self._places] + [look.learned for look in self._looks])
            efforts = {one: _effort(one, copies[one]) for one in left}
            open_to = {one for one, place in self._places if place.strength > efforts[one].least_strength}
            owed = {one for one in open_to if looked[one] < efforts[one].looks and looked.total() < SEARCH.most_looks}
            active = [one for one in left if idle[one] < min(efforts[one].rounds, most_idle) or one in owed]
            if not active:
                return False
            # Few objects share a round's work among them, and one whose copies keep coming gets more.
            share = min(-(-SEARCH.examined_a_round // len(active)), SEARCH.examined_an_object)
            quotas = Counter({one: share + (copies[one] > 1) * news[one] for one in active})
            looked += (taken := self._look(quotas, copies))
            self._examine(quotas, copies, SEARCH.examined_a_round + news.total())
            if most and sum(one.log_odds > EXAMINATION.certain for one in self.found) >= most:
                return True
            news = Counter(one.learned for one in self.found) - copies
            # An object for which the round had no room waits, as long as others are being found.
            is_full = bool(news) and taken.total() >= SEARCH.looks_a_round
            idle = Counter({one: 0 if news[one] else idle[one] + (one in taken or not is_full) for one in left})

    def _farthest_found(self) -> float | None:
        sure = (one for one in self.found if one.log_odds > EXAMINATION.certain)
        return max((float(one.ranges.max()) for one in sure), default=None)

    def add(self, hypotheses: Iterable[Hypothesis]) -> None:
        """Merge an object's poses for one place into the best of them, and settle which are found."""
        merged: list[Hypothesis] = []
        for one in sorted([*self.hypotheses, *hypotheses], key=lambda one: -one.log_odds):
            same = (at for at, better in enumerate(merged) if better.learned is one.learned and better.contradicts(one))
            if (index := next(same, None)) is None:
                merged.append(one)
            else:
                merged[index] = merged[index].against(one)
        self.hypotheses = merged
        self.found = survivors([one for one in merged if one.score >= DEFAULT_MIN_SCORE])

    def add_vouched(self, learned: LearnedShape, fit: Fit, log_odds: float) -> None:
        """Add a pose for which other evidence than the score speaks, unless its place is taken. Depth can refute it."""
        hypothesis = judge_pose(learned, self.photo, fit)
        if not any(one.contradicts(hypothesis) for one in self.found):
            log_odds += min(hypothesis.by_depth, 0)
            self.add([replace(hypothesis, log_odds=log_odds, visibility=np.ones_like(hypothesis.visibility))])

    def try_turns(self, settled: Collection[Hypothesis] = (), *, is_only_view: bool = True) -> None:
        """Try the near symmetries of each likely pose. With no other view to help, a doubtful plain shape's too."""
        bare = [one for one in self._doubtful() if one.learned.shape.is_plain] if is_only_view else []
        chosen = [one for one in self.hypotheses if (one.score > SEARCH.likely or one in bare) and one not in settled]
        self._exchange(chosen, parallel_map(lambda one: with_turns_tried(self.around(one), one), chosen))

    def _exchange(self, old: list[Hypothesis], new: list[Hypothesis]) -> None:
        self.hypotheses = [one for one in self.hypotheses if one not in old]
        self.add(new)

    def _doubtful(self) -> list[Hypothesis]:
        """Give the few best hypotheses that are neither sure nor hopeless."""
        least, most = SEARCH.doubtful
        doubtful = [one for one in survivors(self.hypotheses) if least < one.score < most]
        return doubtful[: SEARCH.second_chances + len(self.found) - len({one.learned for one in self.found})]

    def around(self, hypothesis: Hypothesis) -> Photo:
        """Give the photograph with the found objects, other than any in this one's place, as known occluders."""
        return self._behind(lambda one: one is not hypothesis and not one.contradicts(hypothesis))

    def around_pose(self, learned: LearnedShape, pose: Pose) -> Photo:
        """Do as `around` for a pose that has no hypothesis yet."""
        centre = pose.apply(learned.shape.centre)

        def is_elsewhere(one: Hypothesis) -> bool:
            gap = (one.pose.apply(one.learned.shape.centre) - centre) / (1, 1, 3)
            return bool(np.linalg.norm(gap) > learned.shape.radius / 4)

        return self._behind(is_elsewhere)

    def _look(self, quotas: Counter[LearnedShape], copies: Counter[LearnedShape]) -> Counter[LearnedShape]:
        """Take first looks at the strongest places, and count them."""
        places, self._places = in_turn(self._places), []
        taken, chosen = Counter[LearnedShape](), list[Place]()
        for learned, proposal in places:
            # An object's best place is worth a look, however weak. A second copy must stand out nearly as that did.
            best = self._strongest.get(learned, proposal)
            least = _effort(learned, copies[learned]).least_strength
            least = max(least, SEARCH.second_copy * best.strength * (copies[learned] == 1))
            has_room = taken[learned] < SEARCH.looks_an_examination * quotas[learned]
            is_in_budget = len(chosen) < SEARCH.looks_a_round or copies[learned] > 1
            if not (is_in_budget and has_room and (proposal is best or proposal.strength > least)):
                self._places.append((learned, proposal))
            elif not self._is_explained(learned, proposal):
                chosen.append((learned, proposal))
                self._strongest[learned] = best
                taken[learned] += 1
        self._looks += parallel_map(lambda place: first_look(place[0], self._behind_for(place), place[1]), chosen)
        return taken

    def _examine(self, quotas: Counter[LearnedShape], copies: Counter[LearnedShape], budget: int) -> None:
        looks = [look for look in self._looks if not self._is_explained(look.learned, look.proposal)]
        looks.sort(key=lambda look: -look.promise)
        tried, chosen = {one.learned for one in self.hypotheses}, list[FirstLook]()
        is_small = len(self._proposer.asked) <= SEARCH.small_library
        for look in looks:
            own = [one.proposal for one in chosen if one.learned is look.learned]
            is_first = is_small and not (own or look.learned in tried)
            is_promising = is_first or look.promise > _effort(look.learned, copies[look.learned]).least_promise
            # A place that overlaps one in hand waits for the next round, in which that may have explained it.
            is_apart = not any(_overlap(one, look.proposal) for one in own)
            if len(chosen) < budget and len(own) < quotas[look.learned] and is_promising and is_apart:
                chosen.append(look)
        self._looks = [look for look in looks if not any(look is one for one in chosen)]
        examined = parallel_map(self._examined, chosen)
        self.add(examined)
        # A part that an occluder has cut off votes as if it were the whole.
        self._places += [
            (
                look.learned,
                replace(look.proposal, span=SEARCH.wider * look.proposal.span, strength=SEARCH.worth_widening),
            )
            for look, one in zip(chosen, examined, strict=True)
            if one.score < SEARCH.likely and look.proposal.strength > SEARCH.worth_widening
        ]

    def _examined(self, look: FirstLook) -> Hypothesis:
        one = examine(self._behind_for(look), look)
        if any(one.takes_in(found) for found in self.found):  # that may be a part of this copy, and no occluder
            return followed(one.learned, self.around(one), one.pose)
        return one

    def _reconsider(self) -> None:
        def again(standing: Hypothesis) -> Hypothesis:
            photo = self.around(standing)
            if any(crop.meets(standing.crop) for crop, _ in photo.occluders):  # they may have been unknown before
                standing = replace(followed(standing.learned, photo, standing.pose), rivals=standing.rivals)
            return reconsider(photo, standing)

        self._exchange(doubtful := self._doubtful(), parallel_map(again, doubtful))

    def _is_explained(self, learned: LearnedShape, proposal: Proposal) -> bool:
        """Say whether found objects account for a place. Another object may still challenge one for its very place."""
        explained = 0.0
        for one in self.found:
            centre, span = self._circle(one)
            if math.dist(centre, proposal.centre) > span + proposal.span:
                continue
            if one.learned is learned or not self._shares_place(one, proposal):
                explained += self._explained_share(one, proposal)
            elif proposal.strength < SEARCH.challenge_strength:
                return True
        return explained > SEARCH.explained

    def _behind_for(self, item: Place | FirstLook) -> Photo:
        return self._behind(lambda one: one.learned is item[0] or not self._shares_place(one, item[1]))

    def _behind(self, occludes: Callable[[Hypothesis], bool]) -> Photo:
        return self.photo.behind([one.occluder for one in self.found if occludes(one)])

    def _shares_place(self, found: Hypothesis, proposal: Proposal) -> bool:
        centre, span = self._circle(found)
        gap = math.dist(centre, proposal.centre)
        return bool(gap < SEARCH.same_place * span and abs(np.log(proposal.span / span)) < SEARCH.same_size)


def survivors(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Keep, from hypotheses that come best first, those before the camera that no better one contradicts."""
    kept: list[Hypothesis] = []
    for one in hypotheses:
        if one.pose.apply(one.learned.shape.centre)[2] > 0 and not any(better.contradicts(one) for better in kept):
            kept.append(one)
    return kept


def _circle_of(camera: Camera, found: Hypothesis) -> tuple[list[float], float]:
    crop = found.crop
    return camera.project(crop.crop_from_camera.rotation[2]).tolist(), SIZE * camera.fx / crop.camera.fx


def _effort(learned: LearnedShape, copies: int) -> Effort:
    return (FOR_FIRST_PLAIN if learned.shape.is_plain else FOR_FIRST, FOR_SECOND, FOR_FURTHER)[min(copies, 2)]


def _overlap(one: Proposal, other: Proposal) -> bool:
    return bool(np.linalg.norm(one.centre - other.centre) < 0.35 * max(one.span, other.span))
