"""From images to the poses of known shapes: propose, search, and settle what is ambiguous."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posefold.alignment.covariance import pose_covariance
from posefold.alignment.solver import step_rotation
from posefold.errors import InputError, UsageError
from posefold.features.backbone import load_backbone
from posefold.geometry import Array, Camera, Pose
from posefold.geometry.crop import Photo
from posefold.geometry.pose import step_between
from posefold.methods.detections import canonical_pose, pose_detection
from posefold.methods.protocol import Features
from posefold.methods.shapes.ambiguity import Decision, decide, decided
from posefold.methods.shapes.comparer import load_comparer
from posefold.methods.shapes.distances import Distances
from posefold.methods.shapes.examine import followed
from posefold.methods.shapes.framing import LAYERS
from posefold.methods.shapes.learn import LearnedShape
from posefold.methods.shapes.outlines import OutlineSearch
from posefold.methods.shapes.pattern_search import add_by_pattern
from posefold.methods.shapes.prepare import held_still, in_white_light, is_monochrome, prepared
from posefold.methods.shapes.propose import Proposer
from posefold.methods.shapes.refine import rough_fit
from posefold.methods.shapes.rig import Rig
from posefold.methods.shapes.search import Search
from posefold.methods.shapes.settings import DEPTH, SEARCH, TOGETHER
from posefold.methods.shapes.together import carry_over, confirmed, copies_in
from posefold.records import Box, Detection, KnownObject, Query


class ShapeLocator:
    def __init__(self, objects: Sequence[KnownObject], features: Sequence[Features]) -> None:
        self.objects = [LearnedShape.load(*pair) for pair in zip(objects, features, strict=True)]
        self._outlines = {one.known.name: OutlineSearch(one.shape, one.known.symmetry) for one in self.objects}
        load_backbone(LAYERS, threaded=False)
        load_comparer()

    def locate(self, query: Query) -> list[Detection]:
        if not (asked := self._asked([query])):
            return []
        if query.start is not None:
            photo = _photo(query)
            hypothesis = followed(asked[0], photo, rough_fit(asked[0].shape, photo, query.start).camera_from_object)
            return [_detection(photo, query, decide(photo, hypothesis, []))]
        search = _search_in(asked, query)
        self._run(search, asked, query, is_only_view=True)
        return [_detection(search.photo, query, one) for one in decided(search) if _is_wanted(query, one)]

    def locate_together(self, queries: Sequence[Query]) -> list[list[Detection]]:
        if not (asked := self._asked(queries)):
            return [[] for _ in queries]
        searches, decisions = [_search_in(asked, query) for query in queries], list[list[Decision]]()
        cameras = [query.world_from_camera.inverse() for query in queries if query.world_from_camera]
        rig = Rig(cameras, [one.photo.camera for one in searches], [query.focal_doubt for query in queries])
        for view, (search, query) in enumerate(zip(searches, queries, strict=True)):
            carry_over(rig, searches[: view + 1])
            self._run(search, asked, query, is_only_view=len(queries) == 1)
            decisions.append(decided(search, confirmed(rig, search, decisions), is_only_view=len(queries) == 1))
        rig = rig.checked([[one.best for one in own if one.score > TOGETHER.sure] for own in decisions])
        answers: list[list[Detection]] = [[] for _ in queries]
        copies = [(copy, copy.decision(copy.best_view, rig)) for copy in copies_in(rig, searches, decisions)]
        wanted = sorted(
            (one for one in copies if _is_wanted(queries[one[0].best_view], one[1])), key=lambda one: -one[1].score
        )
        for instance, (copy, best) in enumerate(wanted[: queries[0].most], 1):
            covariance = rig.fused(copy.seen)[1]
            # One of a symmetric object's equivalent poses serves in all views.
            turn = best.best.pose.inverse() @ canonical_pose(copy.learned.known, best.best.pose)
            for view in copy.seen:
                axes = step_rotation(rig.cameras[view].rotation)
                found = _record(_camera(queries[view]), copy.decision(view, rig), axes @ covariance @ axes.T, turn)
                assert found.camera_from_object is not None
                in_world = rig.cameras[view].inverse() @ found.camera_from_object
                answers[view].append(replace(found, instance=instance, world_from_object=in_world))
        return answers

    def _asked(self, queries: Sequence[Query]) -> list[LearnedShape]:
        names = queries[0].objects
        asked = [one for one in self.objects if names is None or one.known.name in names]
        return [one.in_grey for one in asked] if any(is_monochrome(query.image) for query in queries) else asked

    def _run(self, search: Search, asked: Sequence[LearnedShape], query: Query, *, is_only_view: bool) -> None:
        search.run(query.most, is_only_view=is_only_view)
        simple = [one for one in asked if self._outlines[one.known.name].suits_shape]
        for learned in simple if len(simple) <= SEARCH.small_library else []:  # each takes a pass over the image
            if all(one.learned is not learned for one in search.found):
                self._add_by_outline(search, learned)
        add_by_pattern(search, asked)
        if query.depth is not None and not search.found:
            _check_depth_unit(asked, search.photo, query)

    def _add_by_outline(self, search: Search, learned: LearnedShape) -> None:
        """Add a plain box or can that is printed in reality, for which only the edges can speak."""
        for fit in self._outlines[learned.known.name].find(search.photo):
            search.add_vouched(learned, fit, SEARCH.by_outline * fit.beyond_chance())


def _camera(query: Query) -> Camera:
    if query.camera is None:
        raise UsageError("a 6DoF pose needs a camera; give a calibration or a field of view")
    return query.camera


def _photo(query: Query) -> Photo:
    return prepared(query.image, _camera(query), query.depth, query.plane)


def _search_in(asked: Sequence[LearnedShape], query: Query) -> Search:
    """Set up the search. A motion's blur and a lamp's colour are undone only if the objects then match better."""
    search = Search(_proposer(asked, _photo(query), query))
    mends = (held_still, in_white_light) if any(one.shows_colour for one in asked) else (held_still,)
    for mend in mends:
        if (mended := mend(search.photo)) and search.is_clearer_in(mended):
            search = Search(_proposer(asked, mended, query))
    return search


def _proposer(asked: Sequence[LearnedShape], photo: Photo, query: Query) -> Proposer:
    reduction = _camera(query).width / photo.camera.width
    box = query.box and Box(*(side / reduction for side in query.box))
    return Proposer(asked, Distances(photo, query.distance), box)


def _check_depth_unit(asked: Sequence[LearnedShape], photo: Photo, query: Query) -> None:
    """Where depth has let nothing be found, see whether the image alone finds a thing at quite another distance."""
    alone = Photo(photo.image, photo.camera)
    search = Search(_proposer(asked, alone, replace(query, distance=None)))
    search.run(most=1)
    for one in (one for one in search.found if one.score > TOGETHER.sure):
        sensed = photo.sensed_ranges(one.crop)
        if (both := one.shown & (sensed > 0)).any():
            seen, said = float(np.median(one.ranges[both])), float(np.median(sensed[both]))
            if max(seen / said, said / seen) > DEPTH.other_unit:
                raise InputError(
                    f"the depth image puts {one.learned.known.name!r} {said:.3g} m away, and its size in the colour "
                    f"image {seen:.3g} m; give the depth's step with --depth-unit LENGTH, or check the object's unit"
                )


def _is_wanted(query: Query, decision: Decision) -> bool:
    shape, pose = decision.best.learned.shape, decision.best.pose
    near, far = query.distance or (0, np.inf)
    if decision.score < query.min_score or not near <= np.linalg.norm(pose.apply(shape.centre)) <= far:
        return False
    box = pose_detection(decision.best.learned.known, _camera(query), pose, 0).box if query.box else None
    return box is None or query.box is None or box.intersection(query.box).area > box.area / 4


def _detection(photo: Photo, query: Query, decision: Decision) -> Detection:
    best, learned = decision.best, decision.best.learned
    pose, covariance = best.pose, pose_covariance(learned.shape, learned.known.symmetry, photo.camera, best.fit)
    if learned.photographs and decision.score > SEARCH.likely and photo.depth is None and photo.plane is None:
        pose, covariance, _ = learned.photographs.sharpen(photo, pose, covariance)
    if query.focal_doubt and not best.fit.anchored.any():
        covariance[5, 5] += (query.focal_doubt * pose.apply(learned.shape.centre)[2]) ** 2
    sharpened = replace(best, fit=replace(best.fit, camera_from_object=pose))
    return _record(_camera(query), decision._replace(best=sharpened), covariance)


def _record(camera: Camera, decision: Decision, covariance: Array, turn: Pose | None = None) -> Detection:
    """Make the record for the image of this camera, which may be larger than the prepared photograph."""
    best, score, alternatives = decision
    known, pose = best.learned.known, best.pose
    for other, share in alternatives:  # each adds its second moment about the reported pose
        step = step_between(pose, known.symmetry.nearest(other, pose), best.learned.shape.centre)
        covariance = covariance + share * np.outer(step, step)
    detection = pose_detection(known, camera, pose @ turn if turn else canonical_pose(known, pose), score, covariance)
    others = tuple(canonical_pose(known, one) for one, _ in alternatives)
    return replace(detection, visible=best.visible, alternatives=others, mask=best.mask_in(camera, detection.box))
