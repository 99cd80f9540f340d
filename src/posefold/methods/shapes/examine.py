"""From a first look at a place to the best pose there: match, compare, align, score."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from posefold.alignment.fit import Fit
from posefold.fitted import fitted_weights
from posefold.geometry import Array, Pose
from posefold.geometry.crop import Crop, Photo
from posefold.methods.shapes.comparer import Comparison, compare
from posefold.methods.shapes.framing import SIZE, frame_object
from posefold.methods.shapes.hypothesis import Hypothesis, are_near
from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.match import Matcher, TemplateMatch
from posefold.methods.shapes.propose import Proposal
from posefold.methods.shapes.refine import fine_fit, near_fit, rough_fit
from posefold.methods.shapes.score import verify
from posefold.methods.shapes.settings import DEPTH, EXAMINATION

_CROSS = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])


class FirstLook(NamedTuple):
    """A proposal with its best rough pose, at a third of the cost of a hypothesis."""

    learned: LearnedShape
    proposal: Proposal
    match: TemplateMatch
    matcher: Matcher
    comparison: Comparison  # of the match's pose

    @property
    def cues(self) -> Array:
        """Some objects resemble anything in any pose, so the other templates' similarity is among these."""
        is_plain, (similarity, others) = self.learned.shape.is_plain, self.match[1:]
        strength = np.log(self.proposal.strength)
        return np.array([strength, similarity, others, self.comparison.near, is_plain, is_plain * similarity, 1])

    @property
    def promise(self) -> float:
        """The probability that examining it finds a right pose."""
        return float(expit(self.cues @ fitted_weights("score")["promise"]))


def matcher_at(learned: LearnedShape, photo: Photo, proposal: Proposal) -> Matcher:
    rays = photo.camera.rays(proposal.centre + proposal.span / 2 * _CROSS)
    crop = Crop.around(rays[0], float(np.linalg.norm(rays[1:] - rays[0], axis=1).mean()), SIZE)
    return Matcher(learned, photo, crop)


def first_look(learned: LearnedShape, photo: Photo, proposal: Proposal) -> FirstLook:
    matcher = matcher_at(learned, photo, proposal)
    match = matcher.matches(1)[0]
    return FirstLook(learned, proposal, match, matcher, compare(learned, photo, match.camera_from_object))


def examine(photo: Photo, look: FirstLook) -> Hypothesis:
    """Look again until the crop is framed as the templates are, and align and score the poses that nearly tie."""
    learned, matcher, first = look.learned, look.matcher, look.comparison
    # Templates place a bare shape only roughly, so the comparer's pose frames it better.
    rough = first.moved if learned.shape.is_plain and first.near > EXAMINATION.worth_finishing else first.pose
    matches: list[TemplateMatch] = []
    for tolerance in EXAMINATION.well_framed:
        if not _frames(learned, matcher, rough, tolerance):
            matcher = _framed_on(learned, photo, rough)
        elif matches:
            break
        matches = matcher.matches(EXAMINATION.matches)
        rough = matches[0].camera_from_object
    best = _best_of(learned, photo, matcher, _close(matches))
    # The new crop may favour a flip, and leave out a pose in which the comparer believed.
    return _best_of(learned, photo, matcher, [first.moved], best) if first.near > EXAMINATION.believed else best


def reconsider(photo: Photo, standing: Hypothesis) -> Hypothesis:
    """Try another framing, since a crop that cut off a part confirms the pose that it was framed on."""
    learned, (margin, roll) = standing.learned, EXAMINATION.other_framing
    matcher = Matcher(learned, photo, frame_object(learned.shape, standing.pose, margin=margin, roll=roll))
    starts = _close(matcher.matches(EXAMINATION.matches))
    return _best_of(learned, photo, matcher, starts, standing)


def with_turns_tried(photo: Photo, standing: Hypothesis) -> Hypothesis:
    """Try the turns under which the object nearly looks the same, since matching misses a small hole or handle."""
    learned, matcher = standing.learned, standing.matcher
    turned = [standing.pose @ Pose.from_matrix(turn) for turn in learned.near_symmetries if np.linalg.det(turn) > 0]
    by_image = standing.log_odds - standing.by_depth - DEPTH.rests * (photo.plane is not None)
    if learned.shape.is_plain and by_image < EXAMINATION.faces_right:
        # Likeness and edges say little of a bare shape that is turned round, so the comparer sees every turn.
        starts = [*turned, *reversed_in_depth(learned, standing.pose)]
        return _with_spins_tried(photo, _best_of(learned, photo, matcher, starts, standing, follow_all=True))
    least = EXAMINATION.turn_similarity * matcher.similarity_at(standing.pose)
    starts = [pose for pose in turned if matcher.similarity_at(pose) > least]
    if starts and learned.shape.is_plain:
        standing = _best_of(learned, photo, matcher, [standing.pose, *starts], standing)
    elif starts:  # a print's age, or shade that lingers in it, tips the merits towards one side
        standing = _best_of(learned, photo, matcher, starts, standing, follow_all=True)
    return _with_spins_tried(photo, standing)


def reversed_in_depth(learned: LearnedShape, pose: Pose) -> list[Pose]:
    """Give the poses with the same outline and with near and far exchanged, as in Necker's cube."""
    centre = pose.apply(learned.shape.centre)
    reflection = np.eye(4)
    reflection[:3] += 2 * np.outer(centre, [*(-centre / (centre @ centre)), 1])
    mirrorings = [motion for motion in learned.near_symmetries if np.linalg.det(motion) < 0]
    return [Pose.from_matrix(reflection @ pose.matrix @ motion) for motion in mirrorings]


def _with_spins_tried(photo: Photo, standing: Hypothesis) -> Hypothesis:
    """Turn a round object about its axis in small steps, since its outline pulls it to none of them."""
    learned = standing.learned
    if not learned.spins:
        return standing
    fits = [near_fit(learned.shape, photo, standing.pose @ spin) for spin in (Pose(), *learned.spins)]
    shown = [fit.evidence(fit.edges.moved_by(learned.spins[0])) for fit in fits]
    best = fits[int(np.argmax(shown))]
    if max(shown) < EXAMINATION.spin_shows:  # then a quarter turn fits as well, and the uncertainty must say so
        widest = learned.spins[-1]  # of 30 degrees
        quarter = near_fit(learned.shape, photo, standing.pose @ widest @ widest @ widest)
        standing = standing.against(judge_pose(learned, photo, quarter, standing.matcher))
    if are_near(learned, best.camera_from_object, standing.pose, EXAMINATION.same_spin):
        return standing
    return standing.against(
        judge_pose(learned, photo, fine_fit(learned.shape, photo, best.camera_from_object), standing.matcher)
    )


def followed(learned: LearnedShape, photo: Photo, start: Pose) -> Hypothesis:
    """Give the hypothesis that a pose leads to, if that is at most a little off."""
    return _finished(photo, start, settle(photo, compare(learned, photo, start)))


def judge_pose(learned: LearnedShape, photo: Photo, fit: Fit, matcher: Matcher | None = None) -> Hypothesis:
    """Score an aligned pose, with the matcher if its crop frames that well enough."""
    comparison = compare(learned, photo, fit.camera_from_object)
    is_hopeless = comparison.near < EXAMINATION.hopeless
    if matcher is None or not (is_hopeless or _frames(learned, matcher, comparison.pose, EXAMINATION.still_framed)):
        matcher = _framed_on(learned, photo, comparison.pose)
    return verify(photo, comparison, matcher, fit)


def settle(photo: Photo, comparison: Comparison) -> Comparison:
    """Let the comparer move the pose until its steps are short, or it gives up."""
    for _ in range(EXAMINATION.steps - 1):
        if comparison.near > EXAMINATION.hopeless and comparison.shift > EXAMINATION.settled:
            comparison = compare(comparison.learned, photo, comparison.moved)
    return comparison


def _finished(photo: Photo, start: Pose, settled: Comparison, matcher: Matcher | None = None) -> Hypothesis:
    """Align the comparer's pose to the edges, which are more exact, and score it."""
    learned = settled.learned
    if settled.near < EXAMINATION.hopeless:
        return judge_pose(learned, photo, fine_fit(learned.shape, photo, start), matcher)
    behind = photo.behind([*photo.occluders, settled.occluder])
    return judge_pose(learned, photo, fine_fit(learned.shape, behind, settled.moved, settled.prior), matcher)


def _close(matches: list[TemplateMatch]) -> list[Pose]:
    least = EXAMINATION.least_similarity * matches[0].similarity
    return [match.camera_from_object for match in matches if match is matches[0] or match.similarity > least]


def _best_of(
    learned: LearnedShape,
    photo: Photo,
    matcher: Matcher,
    starts: list[Pose],
    best: Hypothesis | None = None,
    *,
    follow_all: bool = False,
) -> Hypothesis:
    """Align all roughly, and finish those whose merit is close to the most. `best` is the hypothesis to beat."""
    fits = [rough_fit(learned.shape, photo, start) for start in starts]
    weight = EXAMINATION.similarity_weight
    merits = np.array([weight * matcher.similarity_at(fit.camera_from_object) + fit.evidence() for fit in fits])
    tried = [one.pose for one in (best, *best.rivals)] if best else []

    def is_new(pose: Pose) -> bool:
        return not any(are_near(learned, pose, other) for other in tried)

    for index in np.argsort(-merits):
        is_certain = best is not None and best.log_odds > EXAMINATION.certain
        close = EXAMINATION.tied_merit if is_certain else EXAMINATION.close_merit
        if merits.max() - merits[index] > close and not follow_all:
            break
        if not is_new(start := fits[index].camera_from_object):
            continue
        first = compare(learned, photo, start)
        if best is not None and not is_new(first.moved):
            continue
        if (settled := settle(photo, first)).near < EXAMINATION.worth_finishing:
            hypothesis = verify(photo, first, matcher, fits[index])
        else:
            hypothesis = _finished(photo, start, settled, matcher)
        best = best.against(hypothesis) if best else hypothesis
        tried += [start, hypothesis.pose]
    assert best is not None
    return best


def _framed_on(learned: LearnedShape, photo: Photo, pose: Pose) -> Matcher:
    return Matcher(learned, photo, frame_object(learned.shape, pose, margin=EXAMINATION.margin))


def _frames(learned: LearnedShape, matcher: Matcher, pose: Pose, tolerance: float) -> bool:
    """Say whether the matcher's crop has the place and size that suit the pose, within this share of its radius."""
    wanted, crop = frame_object(learned.shape, pose, margin=EXAMINATION.margin), matcher.crop
    angle = np.linalg.norm(wanted.crop_from_camera.rotation[2] - crop.crop_from_camera.rotation[2])
    return bool(max(angle * wanted.camera.fx / (SIZE / 2), abs(np.log(wanted.camera.fx / crop.camera.fx))) < tolerance)
