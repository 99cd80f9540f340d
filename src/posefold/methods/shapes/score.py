"""The probability that a pose is right: a logistic regression on the comparer's verdicts, the edges and the patches."""

import cv2
import numpy as np
from scipy.special import logsumexp

from posefold.alignment.fit import Fit
from posefold.fitted import fitted_weights
from posefold.geometry import Array
from posefold.geometry.crop import Photo
from posefold.methods.shapes.comparer import Comparison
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
    log_odds = judge(gather_cues(comparison, matcher, fit)) + by_depth + DEPTH.rests * (photo.plane is not None)
    log_odds = _with_paint(log_odds + EXAMINATION.hull * bool(learned.photographs), comparison)
    # A cell that the object barely touches takes its neighbours' visibility.
    cells = comparison.visibility, comparison.is_drawn.astype(np.float32)
    visible, drawn = (cv2.GaussianBlur(one, (3, 3), 0.5) + 1e-4 for one in cells)
    return Hypothesis(learned, fit, log_odds, matcher, crop, ranges, visible / drawn, comparison.hidden, by_depth)


def gather_cues(comparison: Comparison, matcher: Matcher, fit: Fit) -> Array:
    """Give the cues in the first row if the mesh has colours, and otherwise in the second, with other weights."""
    is_plain, outline = comparison.learned.shape.is_plain, fit.edges.on_outline
    verdict = (comparison.right + comparison.near) / 2  # the second forgives more of a rough scan's faults
    visible = comparison.visibility.sum() / (comparison.is_drawn.sum() + 1)
    inner = fit.evidence(~outline) * is_plain  # a scan's inner edges are false too often to count
    cues = [verdict, visible, matcher.similarity_at(comparison.pose), fit.evidence(outline), inner, 1]
    return np.outer([not is_plain, is_plain], cues)


def judge(cues: Array) -> float:
    """Give the log odds that a thing of this form has this pose."""
    return float(np.vdot(cues, fitted_weights("score")["score"]))


def _with_paint(log_odds: float, comparison: Comparison) -> float:
    """Give the log odds that the pose is right and the paint is the mesh's too."""
    if comparison.learned.shape.is_plain:
        return log_odds
    paint = paint_log_odds(comparison)
    return -float(logsumexp([-log_odds, -paint, -log_odds - paint]))
