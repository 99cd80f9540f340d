"""Whether the poses are the object's own.

Structure from motion follows whatever has the most detail, which is usually the room. If the object was turned in
that room, the poses are confident and wrong. Its outlines then fit no one solid, and its own pattern defies them.
"""

import logging
from collections.abc import Sequence
from itertools import combinations

import cv2
import numpy as np

from posefold.capture.hull import Solid
from posefold.capture.matching import Keypoints, find_keypoints, match, neighbour_pairs, triangulate
from posefold.capture.pictures import FEWEST_PICTURES
from posefold.capture.shots import Cutout, grown, listed
from posefold.compute import parallel_map
from posefold.errors import InputError
from posefold.geometry import Array

Pair = tuple[int, int]

_OUTLINE_SIZE = 128
_FEWEST_MATCHES = 10
_MOST_DROPPED = 1 / 3
_log = logging.getLogger(__name__)


class PosesDisagree(InputError):
    def __init__(self, evidence: str) -> None:
        super().__init__(
            f"the poses disagree with the object ({evidence}): it was turned or moved against its surroundings, or the "
            "poses or masks are wrong; keep the object and what it stands on still, or turn both on the printed board"
        )


def agreeing_views(views: Sequence[Cutout], space: Solid) -> list[Cutout]:
    """Without the views that contradict the others or are mostly hidden. Too many of the first kind are refused."""
    small = [view.resized(_OUTLINE_SIZE) for view in views]
    solid = space.carved(small, forgiven=round(0.15 * len(views))).main_part()
    shape = solid.surface()
    outlines = [view.outline(shape) & view.inside for view in small]
    # A mask may be smaller than the outline, where something is in the way. It cannot be larger.
    explained = np.array([_share(view.mask, outline) for view, outline in zip(small, outlines, strict=True)])
    hidden = np.array([_share(outline, view.mask) for view, outline in zip(small, outlines, strict=True)]) < 0.85
    if np.median(explained) < 0.9:
        raise PosesDisagree(
            f"no one solid fits its outlines: {1 - np.median(explained):.0%} of a typical one is left over"
        )
    wrong = explained < np.median(explained) - 0.05

    keypoints = parallel_map(lambda view: find_keypoints(view.image, grown(view.mask, -3)), views)
    near = neighbour_pairs(views, solid.middle, degrees=15, count=8)
    suspects = _to_blame(_contradicting(near, views, keypoints, solid), wrong)
    if np.count_nonzero(suspects & ~wrong) >= 3:
        # Only now compare distant views too: on a sound capture, a print that repeats would make those contradict.
        suspects = _to_blame(_contradicting(list(combinations(range(len(views)), 2)), views, keypoints, solid), wrong)
    wrong = suspects
    if wrong.mean() > _MOST_DROPPED or np.count_nonzero(~wrong & ~hidden) < FEWEST_PICTURES:
        raise PosesDisagree(
            f"its outline or pattern is not where it should be in {np.sum(wrong | hidden)} of {len(views)} views"
        )
    for dropped, cause in (
        (wrong, "whose pose disagrees with the object"),
        (hidden & ~wrong, "where it is partly hidden"),
    ):
        if names := [views[index].name for index in np.flatnonzero(dropped)]:
            _log.warning("leaving out %d of %d views, %s: %s", len(names), len(views), cause, listed(names))
    return [views[index] for index in np.flatnonzero(~wrong & ~hidden)]


def _share(part: Array, whole: Array) -> float:
    """How much of one mask lies on or near another."""
    return float(np.count_nonzero(part & grown(whole, 2)) / max(np.count_nonzero(part), 1))


def _to_blame(pairs: Sequence[Pair], blamed: Array) -> Array:
    """`blamed`, and the fewest more views, chosen greedily, that leave no contradiction among the rest."""
    blamed = blamed.copy()
    while open_pairs := [pair for pair in pairs if not blamed[list(pair)].any()]:
        blamed[np.bincount(np.ravel(open_pairs)).argmax()] = True
    return blamed


def _contradicting(
    pairs: Sequence[Pair], views: Sequence[Cutout], keypoints: Sequence[Keypoints], solid: Solid
) -> list[Pair]:
    """The pairs that show the same piece of pattern, but whose rays to it do not meet within the solid."""
    tolerance = 0.012 * len(views[0].image)

    def contradict(pair: Pair) -> bool:
        first, second = pair
        pixels, other_pixels = match(keypoints[first], keypoints[second], ratio=0.8)
        if len(pixels) < _FEWEST_MATCHES:
            return False
        _, alike = cv2.estimateAffine2D(pixels, other_pixels, ransacReprojThreshold=1.5 * tolerance, maxIters=300)
        alike_count = 0 if alike is None else len(np.unique(pixels[alike.ravel() > 0], axis=0))
        points, misses = triangulate(views[first], pixels, views[second], other_pixels)
        agreeing = np.count_nonzero((misses < tolerance) & (solid.distance_at(points) > -2))
        return bool(alike_count >= _FEWEST_MATCHES and agreeing < 0.3 * alike_count)

    return [pair for pair, found in zip(pairs, parallel_map(contradict, pairs), strict=True) if found]
