"""A second way to an object that was learned from photographs: their own pattern, where its shape says too little."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.photo_keypoints import query_keypoints
from posefold.methods.shapes.refine import rough_fit
from posefold.methods.shapes.search import Search

_MOST_STARTS = 3  # of the poses that the search tried in its best place


def add_by_pattern(search: Search, asked: Sequence[LearnedShape]) -> None:
    """For each that was not found, see if the photographs confirm its best poses, or their keypoints' pose."""
    photo, keypoints = search.photo, cache(lambda: query_keypoints(search.photo))
    for learned in asked:
        if not (photographs := learned.photographs) or any(one.learned is learned for one in search.found):
            continue
        standing = next((one for one in search.hypotheses if one.learned is learned), None)
        tried = sorted((standing, *standing.rivals), key=lambda one: -one.log_odds) if standing else []
        starts = [(one.pose, one.log_odds) for one in tried[:_MOST_STARTS]]
        if pose := photographs.keypoints.pose_from(*keypoints()):
            starts.append((pose, -math.inf))
        fitted = [(photographs.confirm(photo, start), log_odds) for start, log_odds in starts]
        judged = [(one.log_odds(log_odds), one.camera_from_object) for one, log_odds in fitted]
        log_odds, pose = max(judged, key=lambda one: one[0], default=(-math.inf, None))
        if pose and log_odds > 0:
            search.add_vouched(
                learned, replace(rough_fit(learned.shape, photo, pose), camera_from_object=pose), log_odds
            )
