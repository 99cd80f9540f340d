"""The probability that a pose is right: a logistic regression on the comparer's verdicts, the edges and the patches."""

import numpy as np
from scipy.special import logsumexp

from posefold.alignment.fit import Fit
from posefold.fitted import fitted_weights
from posefold.geometry import Array
from posefold.geometry.crop import Photo
from posefold.methods.shapes.comparer import Comparison, compare
from posefold.methods.shapes.distances import depth_log_odds
from posefold.methods.shapes.hypothesis import Hypothesis
from posefold.methods.shapes.match import Matcher
from posefold.methods.shapes.paint import paint_log_odds
from posefold.methods.shapes.settings import DEPTH, EXAMINATION


def verify(photo: Photo, comparison: Comparison, matcher: Matcher, fit: Fit) -> Hypothesis:
    """Score an aligned pose, of which the comparison was made."""
    learned, crop = comparison.learned, comparison.crop
    ranges = crop.ranges(comparison.rendering.depth)
    by_depth = depth_log_odds(photo, crop, ranges, learned.shape.radius)
    log_odds = judge(gather_cues(photo, comparison, matcher, fit)) + by_depth + DEPTH.rests * (photo.plane is not None)
    log_odds = _with_paint(log_odds, comparison)
    return Hypothesis(learned, fit, log_odds, matcher, crop, ranges, comparison.shows, comparison.hidden, by_depth)


def gather_cues(photo: Photo, comparison: Comparison, matcher: Matcher, fit: Fit) -> Array:
    """Give the cues in one of three rows, which have their own weights: a coloured mesh, a plain one, photographs."""
    learned, pose = comparison.learned, comparison.pose
    kind, comparisons = 2 if learned.photographs else int(learned.shape.is_plain), [comparison]
    if not learned.shape.is_plain and comparison.near > EXAMINATION.hopeless:
        # In a wider crop, the faults of a scan or a hull span fewer pixels. A mesh is judged in both.
        wide = compare(learned, photo, pose, EXAMINATION.wide_margin)
        comparisons = [wide] if learned.photographs else [comparison, wide]
    by_comparer = np.mean([_cues_of(one) for one in comparisons], axis=0)
    cues = [*by_comparer, matcher.similarity_at(pose), fit.evidence(fit.edges.on_outline), 1]
    return np.outer(np.arange(3) == kind, cues)


def _cues_of(comparison: Comparison) -> Array:
    verdict = (comparison.right + comparison.near) / 2  # the second forgives more of a rough scan's faults
    visible = comparison.visibility.sum() / (comparison.is_drawn.sum() + 1)
    return np.array([verdict, visible, comparison.sureness, np.log1p(comparison.shift)])


def judge(cues: Array) -> float:
    """Give the log odds that a thing of this form has this pose."""
    return float(np.vdot(cues, fitted_weights("score")["score"]))


def _with_paint(log_odds: float, comparison: Comparison) -> float:
    """Give the log odds that the pose is right and the paint is the mesh's too."""
    if comparison.learned.shape.is_plain:
        return log_odds
    paint = paint_log_odds(comparison)
    return -float(logsumexp([-log_odds, -paint, -log_odds - paint]))
