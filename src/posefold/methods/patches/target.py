"""One known shape, and the steps from a place in a photograph to a verdict on its pose there."""

from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from posefold.geometry import Array, Pose, Shape
from posefold.geometry.crop import Crop, Photo
from posefold.methods.patches.framing import SIZE, frame_object
from posefold.methods.patches.match import Look, Match
from posefold.methods.patches.model import ShapeModel
from posefold.methods.patches.propose import Proposal, Proposer
from posefold.methods.patches.refine import Fit, refine
from posefold.methods.patches.verify import Verdict, verify
from posefold.records import KnownObject

_MARGIN = 1.15
_RIVALS = 4
_RIVAL_SHARE = 0.85  # of the best match's similarity


class Target:
    """`shape` is the one that is drawn: the known object's, with no more faces than a crop can show."""

    def __init__(self, known: KnownObject, shape: Shape, model: ShapeModel, proposer: Proposer) -> None:
        self.known, self.shape, self.model, self.proposer = known, shape, model, proposer

    @cached_property
    def in_grey(self) -> "Target":
        """As a monochrome camera sees it."""

        def grey(colours: Array | None) -> Array | None:
            if colours is None:
                return None
            return np.repeat(cv2.cvtColor(colours.reshape(-1, 1, 3), cv2.COLOR_RGB2GRAY), 3).reshape(colours.shape)

        shape = replace(self.shape, colours=grey(self.shape.colours), texture=grey(self.shape.texture))
        return Target(self.known, shape, self.model, self.proposer)

    def glance(self, photo: Photo, proposal: Proposal) -> Match:
        """A first rough pose, at a quarter of the cost of a verdict."""
        steps = proposal.span / 2 * np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]])
        rays = photo.camera.rays(proposal.centre + steps)
        crop = Crop.around(rays[0], float(np.linalg.norm(rays[1:] - rays[0], axis=1).mean()), SIZE)
        return Look(self.shape, self.model, photo, crop).matches(1)[0]

    def examine(self, photo: Photo, match: Match) -> Verdict:
        """Look again, framed as the templates are; refine the poses that nearly tie; keep the best."""
        for _ in range(2):
            look = self._look_at(photo, match.camera_from_object)
            match, *rivals = look.matches(_RIVALS)
            if self._is_framed(look, match.camera_from_object, 0.15):
                break
        close = [rival for rival in rivals if rival.similarity > _RIVAL_SHARE * match.similarity]
        fits = [refine(self.shape, photo, start.camera_from_object) for start in (match, *close)]
        verdicts = []
        for fit in self._contenders(look, fits):
            framed = self._is_framed(look, fit.camera_from_object, 0.3)
            own_look = look if framed else self._look_at(photo, fit.camera_from_object)
            verdicts.append(verify(self.shape, self.model, photo, own_look, fit))
        return max(verdicts, key=lambda verdict: verdict.score)

    def _contenders(self, look: Look, fits: list[Fit]) -> list[Fit]:
        """The best fit by what costs no pass of the backbone, and the next different one if it comes close."""

        def merit(fit: Fit) -> float:
            return 4 * look.similarity_at(fit.camera_from_object) + fit.outline_support + 0.6 * fit.inner_support

        (most, best), *others = sorted(((merit(fit), fit) for fit in fits), key=lambda entry: -entry[0])
        pose = best.camera_from_object
        others = [
            (value, fit)
            for value, fit in others
            if value > most - 0.15 and pose.degrees_to(self.known.symmetry.nearest(fit.camera_from_object, pose)) > 8
        ]
        return [best, *(fit for _, fit in others[:1])]

    def _look_at(self, photo: Photo, camera_from_object: Pose) -> Look:
        return Look(self.shape, self.model, photo, frame_object(self.shape, camera_from_object, margin=_MARGIN))

    def _is_framed(self, look: Look, camera_from_object: Pose, tolerance: float) -> bool:
        """Whether the look's place and size suit the pose, within this share of its radius."""
        wanted = frame_object(self.shape, camera_from_object, margin=_MARGIN)
        angle = np.linalg.norm(wanted.crop_from_camera.rotation[2] - look.crop.crop_from_camera.rotation[2])
        zoom = np.log(wanted.camera.fx / look.crop.camera.fx)
        return bool(max(angle * wanted.camera.fx / (SIZE / 2), abs(zoom)) < tolerance)
