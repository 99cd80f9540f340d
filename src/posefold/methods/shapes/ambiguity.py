"""Deciding between poses, mirror images and objects that fit one place, on the pixels where they differ.

They differ in too few places to move a score of the whole. Where those places are hidden, the doubt is reported.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree
from scipy.special import softmax

from posefold.alignment.edges import find_edges
from posefold.alignment.fit import Pass, Window, search_lines
from posefold.alignment.lighting import fit_appearance
from posefold.alignment.regions import belonging_in
from posefold.alignment.solver import centred
from posefold.compute import parallel_map
from posefold.fitted import fitted_weights
from posefold.geometry import Array, Pose, Shape, render
from posefold.geometry.crop import Photo
from posefold.methods.shapes.comparer import compare
from posefold.methods.shapes.examine import settle
from posefold.methods.shapes.framing import frame_object
from posefold.methods.shapes.hypothesis import Hypothesis, are_near
from posefold.methods.shapes.learn import display_colour
from posefold.methods.shapes.refine import fine_fit, native_size
from posefold.methods.shapes.search import Search, survivors
from posefold.methods.shapes.settings import EXAMINATION, SEARCH

_SIZES = 112, 320  # of the crop in which two drawings are compared
_SAME_EDGE = 2.0  # pixels
_SAME_COLOUR = 40  # grey levels, summed over the channels
_LINE = Pass(5, (0.8,))
_SAME_HUE = 0.75  # the cosine between two colours' departures from grey
_GREY = 0.1  # the saturation below which a colour has no hue

Placed = tuple[Shape, Pose]


class Decision(NamedTuple):
    best: Hypothesis
    score: float
    alternatives: list[tuple[Pose, float]]  # other poses that fit nearly as well, each with its probability


def decided(search: Search, settled: Collection[Hypothesis] = (), *, is_only_view: bool = True) -> list[Decision]:
    """Settle the ambiguities of each likely hypothesis. Of those that contradict each other, the best stays."""
    search.try_turns(settled, is_only_view=is_only_view)
    likely = [one for one in search.hypotheses if one.score > SEARCH.likely]

    def decision(one: Hypothesis) -> Decision:
        if one not in likely or one in settled:
            return Decision(one, one.score, [])
        others = [other for other in likely if other.learned is not one.learned and one.shares_outline(other)]
        return decide(search.around(one), one, others)

    decisions = sorted(parallel_map(decision, search.hypotheses), key=lambda one: -one.score)
    kept = survivors([one.best for one in decisions])
    return [one for one in decisions if one.best in kept]


def decide(photo: Photo, standing: Hypothesis, other_objects: list[Hypothesis]) -> Decision:
    """Choose among a copy's poses, and lower its score by the odds of a mirror image or of another object."""
    poses = [standing]
    for rival in sorted(standing.rivals, key=lambda one: -one.log_odds):
        is_close = standing.log_odds - rival.log_odds < EXAMINATION.compared and standing.contradicts(rival)
        if is_close and not any(are_near(standing.learned, rival.pose, one.pose) for one in poses):
            poses.append(rival)
    log_odds = np.array([0, *(-advantage(photo, standing, rival) for rival in poses[1:])])
    shares, best = softmax(log_odds), poses[log_odds.argmax()]
    is_open = log_odds.max() - log_odds < EXAMINATION.ruled_out
    alternatives = [(poses[at].pose, float(shares[at])) for at in np.argsort(-shares)[1:] if is_open[at]]

    contenders = [replace(best, log_odds=standing.log_odds), *other_objects]
    behind = [_hint(photo, one) - _hint(photo, best) - advantage(photo, contenders[0], one) for one in other_objects]
    identity = softmax([0, *behind, _mirror_log_odds(photo, best)])[0]
    # A pose that may be turned round is still reported, but a robot should take a sure one first. If something hides
    # the difference, the doubt counts for more: that will show from elsewhere, or once the thing on top is gone.
    share = float(shares.max())
    sureness = 0.6 + 0.4 * share if best.visible > EXAMINATION.in_full_view else share**2
    return Decision(best, float(standing.score * identity * sureness), alternatives)


def advantage(photo: Photo, one: Hypothesis, other: Hypothesis) -> float:
    """Give the log odds that the first is right and not the second."""
    cues = differences(photo, (one.learned.shape, one.pose), (other.learned.shape, other.pose))
    return float(np.append(cues, one.log_odds - other.log_odds) @ fitted_weights("score")["duel"])


def differences(photo: Photo, first: Placed, second: Placed) -> Array:
    """Measure how much better the photograph bears out the edges and the colours that the first alone predicts."""
    size = native_size(first[0], photo, first[1])
    window = Window(photo, frame_object(*first, int(np.clip(size, *_SIZES)), 1.4))
    crop, drawings, lines = window.crop, [], []
    for shape, pose in first, second:
        rendering = render(shape, crop.camera, crop.crop_from_camera @ pose)
        shown = rendering.mask & ~photo.hides(crop, crop.ranges(rendering.depth), shape.radius)
        appearance = fit_appearance(rendering, window.image.astype(np.float32), shape.is_plain, shown)
        edges = find_edges(rendering, appearance.image, 1500)
        belonging = belonging_in(window.image, rendering.mask, appearance.agreement, len(shown) // 10)
        found, seen = search_lines(shape, window, edges, belonging, rendering.camera_from_object, _LINE)
        odds = found.odds_at(centred(rendering.camera_from_object, shape.centre)[None], _LINE.spreads[0])[0]
        pixels = edges.project(crop.camera, rendering.camera_from_object)[0]
        lines.append((pixels, seen * (np.log1p(odds) - np.log1p(found.odds.mean(axis=1)))))
        drawings.append((shown, appearance))
    alone = [own[1][KDTree(other[0]).query(own[0])[0] > _SAME_EDGE] for own, other in (lines, lines[::-1])]
    (shown, one), (shown_too, two) = drawings
    differ = shown & shown_too & (cv2.absdiff(one.image, two.image).sum(axis=2) > _SAME_COLOUR)
    scale = min(size / len(shown), 1)  # an enlarged crop holds no more evidence than the photograph did
    borne_out, missed = (
        scale * (part(alone[0], 0).sum() - part(alone[1], 0).sum()) for part in (np.maximum, np.minimum)
    )
    return np.arcsinh([borne_out / 15, missed / 15, scale**2 * (one.agreement - two.agreement)[differ].sum() / 80])


def _mirror_log_odds(photo: Photo, best: Hypothesis) -> float:
    """Give the log odds that the photograph shows the object's mirror image."""
    learned, pose = best.learned, best.pose
    if not learned.mirror_images or native_size(learned.shape, photo, pose) < EXAMINATION.mirror_pixels:
        return -np.inf
    tried = (compare(replace(learned, shape=mirror), photo, pose) for mirror in learned.mirror_images)
    likest = settle(photo, max(tried, key=lambda one: one.near))
    if likest.right < EXAMINATION.mirror_right:
        return -np.inf
    mirror = likest.learned.shape
    aligned = fine_fit(mirror, photo, likest.moved, likest.prior).camera_from_object
    against = float(differences(photo, (learned.shape, pose), (mirror, aligned)) @ fitted_weights("score")["mirror"])
    # Most objects are their own mirror image, so only clear evidence for the other hand counts.
    return -np.inf if against > -EXAMINATION.mirror_prior / 2 else -2 * (against + EXAMINATION.mirror_prior)


def _hint(photo: Photo, hypothesis: Hypothesis) -> float:
    """Give the log odds for an object from its mesh's display colour, which tells twins apart and nothing more."""
    assert hypothesis.learned.known.shape is not None
    colour = display_colour(hypothesis.learned.known.shape)
    if colour is None or hypothesis.learned.is_monochrome or not hypothesis.shown.any():
        return 0.0
    seen = np.median(photo.cut(hypothesis.crop)[hypothesis.shown], axis=0)
    drawn, seen = ((one - one.mean()) / (one.max() + 20.0) for one in (colour.astype(float), seen))
    strengths = np.linalg.norm([drawn, seen], axis=1)
    is_same = strengths.max() < 2 * _GREY or (strengths.min() > _GREY and drawn @ seen > _SAME_HUE * strengths.prod())
    return EXAMINATION.hint if is_same else -EXAMINATION.hint
