"""From an image to the poses of known shapes: propose, match, refine, verify, and let the answers compete."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posefold.compute import parallel_map
from posefold.errors import UsageError
from posefold.geometry import Pose, Shape
from posefold.geometry.crop import Crop, Photo
from posefold.methods.detections import canonical_pose, pose_detection
from posefold.methods.patches import refine as R
from posefold.methods.patches.framing import SIZE, frame_object, window_features
from posefold.methods.patches.match import Match, match_templates
from posefold.methods.patches.model import ShapeModel
from posefold.methods.patches.propose import Proposal, Proposer, Scene
from posefold.methods.patches.refine import refine
from posefold.methods.patches.survey import survey
from posefold.methods.patches.verify import Verdict, verify
from posefold.methods.protocol import Features
from posefold.records import Box, Detection, KnownObject, Query


def drawable(shape: Shape) -> Shape:
    """The shape with no more faces than a crop can show. A texture is worth keeping, at some cost."""
    return shape.simplified(10_000 if shape.texture is None else 150_000)


@dataclass(frozen=True, eq=False)
class Target:
    known: KnownObject
    shape: Shape
    model: ShapeModel
    proposer: Proposer


class ShapeLocator:
    def __init__(self, objects: Sequence[KnownObject], features: Sequence[Features]) -> None:
        self._targets = []
        for known, arrays in zip(objects, features, strict=True):
            assert known.shape is not None
            model = ShapeModel(**arrays)
            self._targets.append(Target(known, drawable(known.shape), model, Proposer(model, known.shape.is_plain)))

    def locate(self, query: Query) -> list[Detection]:
        targets = [target for target in self._targets if query.objects is None or target.known.name in query.objects]
        if not targets:
            return []
        if query.camera is None:
            raise UsageError("a 6DoF pose needs a camera; give --camera FILE or --fov DEGREES")
        photo = Photo(query.image, query.camera)
        if query.box is None:
            scene = Scene(survey(query.image, Box(0, 0, query.camera.width, query.camera.height)))
            proposals = parallel_map(lambda target: target.proposer.propose(scene, 12), targets)
        else:
            proposals = [[Proposal(query.box.centre, 1.25 * max(query.box[2:]), 1.0)] for _ in targets]
        pending = dict(zip(targets, proposals, strict=True))
        found: list[tuple[Target, Verdict]] = []
        active = targets
        while active:
            jobs = [(target, pending[target].pop(0)) for target in active if pending[target]]
            verdicts = parallel_map(lambda job: examine(job[0], photo, job[1]), jobs)
            found += [(job[0], verdict) for job, verdict in zip(jobs, verdicts, strict=True)]
            active = [job[0] for job, verdict in zip(jobs, verdicts, strict=True) if verdict.score > 0.5 or len(pending[job[0]]) > 10]
        kept: list[tuple[Target, Verdict]] = []
        for target, verdict in sorted(found, key=lambda entry: -entry[1].score):
            if all(verdict.share_explained_by(other) < 0.5 for _, other in kept):
                kept.append((target, verdict))
        return [
            pose_detection(target.known, query.camera, canonical_pose(target.known, verdict.fit.camera_from_object), verdict.score,
                           20 * np.linalg.inv(verdict.fit.information + np.eye(6)))
            for target, verdict in kept
        ]


def look(target: Target, photo: Photo, crop: Crop) -> list[Match]:
    return match_templates(target.shape, target.model, crop, window_features(photo.cut(crop)[None])[0], 3)


def proposal_crop(photo: Photo, proposal: Proposal) -> Crop:
    centre, *ends = photo.camera.rays(proposal.centre + proposal.span / 2 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]]))
    return Crop.around(centre, float(np.linalg.norm(ends - centre, axis=1).mean()), SIZE)


def examine(target: Target, photo: Photo, proposal: Proposal) -> Verdict:
    first = look(target, photo, proposal_crop(photo, proposal))[0]
    second = look(target, photo, frame_object(target.shape, first.camera_from_object, margin=1.18))[0]
    return verify(target.shape, target.model, photo, refine(target.shape, photo, second.camera_from_object))
