"""The numbers that steer learning and the search. Those that judge evidence are fitted; see `posefold.fitted`."""

from dataclasses import dataclass
from typing import NamedTuple


class Effort(NamedTuple):
    """How hard an object's next copy is sought."""

    rounds: int  # that may yield nothing
    least_strength: float  # of a proposal that is worth a first look
    least_promise: float  # of a first look that is followed up
    looks: int = 0  # that it is owed, even after those rounds


FOR_FIRST = Effort(3, 0.1, 0.15)
FOR_FIRST_PLAIN = Effort(3, 0.04, 0.1, 24)  # its head has only form to go by, and ranks the true place lower
FOR_SECOND = Effort(1, 0.1, 0.19)
FOR_FURTHER = Effort(3, 0.04, 0.05)


@dataclass(frozen=True)
class SearchSettings:
    examined_a_round: int = 8  # so that a large library costs little more than its proposals
    examined_an_object: int = 3
    looks_a_round: int = 32
    looks_an_examination: int = 2
    most_looks: int = 144  # in a run of rounds, beyond which no object is owed any; so a large library stays quick
    small_library: int = 16  # objects, up to which each has its best look examined, and its outline sought
    second_copy: float = 0.45  # of the strongest proposal's strength
    compared_places: int = 6  # at which two versions of a photograph are compared
    worth_widening: float = 0.25  # the strength from which a place that verified nothing gets a wider look
    wider: float = 1.6
    same_place: float = 0.22  # spans between two circles that frame one thing
    same_size: float = 0.4  # the log of the ratio of their spans
    challenge_strength: float = 0.15  # with which another object may still claim the place of a found one
    explained: float = 0.6  # the share of a proposal's voters that found objects may cover before it is dropped
    doubtful: tuple[float, float] = (0.015, 0.7)  # scores between which a pose is tried from another framing
    second_chances: int = 2  # and one for each further copy of an object
    by_outline: float = 3.0  # log odds of a convincing outline, for each share of its edges beyond chance
    likely: float = 0.25  # the score from which a pose's ambiguities are worth settling


@dataclass(frozen=True)
class ExaminationSettings:
    margin: float = 1.22  # around the outline's circle, wider than a template's since the pose is rough
    well_framed: tuple[float, ...] = (0.1, 0.25)  # radii by which the first and the second crop may be off
    still_framed: float = 0.3  # the same, beyond which a pose that has moved gets a new crop
    other_framing: tuple[float, float] = (1.45, 22.0)  # margin and roll; a turned crop makes other mistakes
    matches: int = 4  # distinct poses that are aligned roughly
    least_similarity: float = 0.75  # of the best match's
    steps: int = 3  # that the comparer moves a pose, at most
    settled: float = 4.0  # pixels of its crop; a shorter step is the last
    similarity_weight: float = 7.0  # in a rough pose's merit, against a nat of evidence for each edge
    close_merit: float = 0.3  # behind the best rough pose, within which another is worth verifying
    certain: float = 1.7  # log odds beyond which only a near tie in merit is still verified
    hopeless: float = -2.5  # the comparer's log odds that a pose is near, below which it is not followed
    worth_finishing: float = -1.5  # the same, from which a pose that has settled is aligned finely
    believed: float = 0.0  # the same, from which a first look's pose is followed whatever the later matches are
    turn_similarity: float = 0.8  # of the standing pose's, from which a near symmetry is tried
    faces_right: float = 2.5  # log odds from the image alone, below which a plain shape is tried in every turn
    tied_merit: float = 0.09
    same_degrees: float = 9.0  # poses this near, at nearly one distance, align to the same
    same_spin: float = 4.0  # the same, for a round object's turn about its axis
    spin_shows: float = 0.15  # nats for each edge that a spin moves; holes in place give 0.4 or more
    compared: float = 3.0  # log odds behind the best pose, within which a rival is compared with it pixel by pixel
    ruled_out: float = 3.0  # log odds behind the best pose, beyond which a rival is no alternative
    in_full_view: float = 0.8  # the share of a copy that shows, below which an alternative is likely hidden
    mirror_pixels: int = 110  # across an object, below which its edges cannot tell a mirror image
    mirror_right: float = 0.5  # the comparer's log odds that a mirror image fits, from which the edges are asked
    mirror_prior: float = 2.0  # log odds against meeting a mirror image that was not learned
    wide_margin: float = 1.9  # of the second crop in which the comparer judges a coloured shape
    hint: float = 3.0  # log odds for a mesh whose one display colour is the colour seen, and against one whose is not


@dataclass(frozen=True)
class PaintSettings:
    prior: float = 1.5  # log odds by which another print is rarer than in the comparer's training
    most_tint: float = 0.3  # the log of how far a lamp's colour may move one channel from the others
    other_hue: float = 0.15  # the gap in the channels' shares at which a repaint is as likely as a faded scan
    hue_doubt: float = 0.012  # the change of that gap for each unit of log odds


@dataclass(frozen=True)
class DepthSettings:
    meets: float = 2.0  # log odds for a pose whose whole surface the sensor found
    sees_through: float = -40.0  # for one that it saw through, so that a tenth outweighs that
    misses: float = -8.0  # for one whose flat parts it found a little off
    rests: float = 2.0  # for one that rests on the known plane, which leaves chance three unknowns of six
    other_unit: float = 2.5  # the ratio of two distances beyond which a unit is likelier wrong than a replica is there


@dataclass(frozen=True)
class TogetherSettings:
    usual_error: float = 0.001  # of a camera's pose: radians, and its shift as a share of the distance
    most_error: float = 0.008  # the same, beyond which a view is refused and not corrected
    sure: float = 0.55  # the score from which a hypothesis may correct or contradict a camera
    settled: float = 0.6  # the score, in two views, from which the second need not try other turns
    idle_rounds: int = 2  # in each view, but for looks that are owed; what one passes over, another may show better
    least_shared: float = 0.25  # of a view's sure copies, that others must confirm
    least_seed: float = 0.03  # the score from which one view's hypothesis is tried in all
    by_chance: float = -2.0  # the log odds of a candidate before its evidence, which views must not count twice
    most_against: float = 2.0  # log odds that one view can take away


SEARCH, EXAMINATION, PAINT = SearchSettings(), ExaminationSettings(), PaintSettings()
DEPTH, TOGETHER = DepthSettings(), TogetherSettings()
