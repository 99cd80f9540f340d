"""Before a capture is stored: locate the object, as a user will, in photographs that it was not built from."""

import logging
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from posefold.capture.reconstruction.photographs import Reconstruction
from posefold.capture.reconstruction.shots import Shot, listed
from posefold.errors import InputError
from posefold.formats.units import format_length
from posefold.geometry import Pose
from posefold.library.settings import SELF_CHECK
from posefold.methods.protocol import JointLocator, Locator
from posefold.records import Box, Detection, KnownObject, Progress, Query, with_progress

_log = logging.getLogger(__name__)


class PoseError(NamedTuple):
    """How far a located pose is from the capture's own."""

    degrees: float
    metres: float
    in_place: bool

    @property
    def is_right(self) -> bool:
        return self.in_place and self.degrees < SELF_CHECK.right_degrees


Outcomes = Mapping[Shot, PoseError | None]  # None where nothing was found


def hold_out(shots: Sequence[Shot], besides: Sequence[Shot] = ()) -> list[Shot]:
    """Choose evenly spaced shots for the check. The one with the user's box is needed to find the object."""
    free = [shot for shot in shots if not shot.box and shot not in besides]
    count = min(SELF_CHECK.most_held_out, len(shots) // 4)
    return [free[(2 * step + 1) * len(free) // (2 * count)] for step in range(count)]


def locate_held_out(trial: Reconstruction, locator: Locator, shots: Sequence[Shot], progress: Progress) -> Outcomes:
    """Locate the object in each of these shots that has most of it within its frame."""
    shape, outcomes = trial.known.shape, {}
    assert shape is not None
    for shot in with_progress(shots, "checking the capture", progress):
        camera, true = shot.photo.camera, trial.camera_from_object(shot)
        pixels = camera.project(true.apply(shape.vertices))
        framed = pixels[((pixels >= 0) & (pixels < [camera.width, camera.height])).all(axis=1)]
        if len(framed) < SELF_CHECK.least_framed * len(pixels):
            continue
        if isinstance(locator, JointLocator):
            query = Query(shot.photo.image, camera, most=1)
        else:  # the published methods cannot search a scene
            query = Query(shot.photo.image, camera, Box.around(framed), min_score=0)
        found = [one for one in locator.locate(query) if one.score >= query.min_score]
        outcomes[shot] = _error(trial.known, max(found, key=lambda one: one.score, default=None), true)
    return outcomes


def failures(outcomes: Outcomes) -> list[Shot]:
    return [shot for shot, error in outcomes.items() if not (error and error.is_right)]


def judge(name: str, outcomes: Outcomes) -> list[Shot]:
    """Log the outcomes, and refuse an object that is mostly not found. Give the shots in which it failed."""
    errors = [error for error in outcomes.values() if error]
    placed, right = [error for error in errors if error.in_place], [error for error in errors if error.is_right]
    failed = failures(outcomes)
    if 2 * len(placed) < max(len(outcomes), 1):
        raise InputError(
            f"{name} was found in only {len(placed)} of {len(outcomes)} held-out photographs, so nothing is stored: "
            + _cause(outcomes, failed)
        )
    sizes = np.array([error[:2] for error in errors])
    median, worst = (f"{one[0]:.1f} degrees and {format_length(one[1])}" for one in (np.median(sizes, 0), sizes.max(0)))
    found = f"{len(right)} of {len(outcomes)} held-out photographs ({len(right) / len(outcomes):.0%})"
    _log.info("%s: located in %s, with a median error of %s, and at worst %s", name, found, median, worst)
    if 2 * len(right) <= len(placed):
        _log.warning(
            "%s: it was found in its place and mostly turned wrongly; if it looks the same from several sides, learn "
            "it again with --symmetry, and otherwise from more photographs in which it stays still",
            name,
        )
    return failed


def _cause(outcomes: Outcomes, failed: Sequence[Shot]) -> str:
    if not outcomes:
        return "most of it lies outside them; step back, or give --box if the wrong thing was taken for the object"
    names = listed([shot.name for shot in failed])
    if sum(outcomes[shot] is not None for shot in failed) > len(failed) / 2:
        return (
            f"in {names} it was found where their poses do not put it; keep it still, and take away anything that "
            "looks like it"
        )
    return (
        f"what was learned does not match {names}, so its masks are wrong or it shows too little; retake those and "
        "their neighbours nearer and sharper, on a surface of other colours, or give --box"
    )


def _error(known: KnownObject, found: Detection | None, true: Pose) -> PoseError | None:
    assert known.shape is not None
    if found is None or found.camera_from_object is None:
        return None
    pose = known.symmetry.nearest(found.camera_from_object, true)
    shift = pose.apply(known.shape.centre) - true.apply(known.shape.centre)
    in_place = np.linalg.norm(shift / [1, 1, 3]) < SELF_CHECK.right_radii * known.shape.radius
    return PoseError(pose.degrees_to(true), float(np.linalg.norm(shift)), bool(in_place))
