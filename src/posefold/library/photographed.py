"""From a capture to an object that is fit to be stored: build it without some photographs, check it, and report."""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from posefold.capture.reconstruction.coverage import widest_gaps
from posefold.capture.reconstruction.masks.find import Rough
from posefold.capture.reconstruction.photographs import Capture, Reconstruction, find_roughly, reconstruct_object
from posefold.capture.reconstruction.shots import Shot, listed
from posefold.errors import InputError
from posefold.geometry import Camera
from posefold.library.derived import Recipe
from posefold.library.joining import in_earlier_frame
from posefold.library.self_check import Outcomes, failures, hold_out, judge, locate_held_out
from posefold.library.settings import SELF_CHECK
from posefold.methods.protocol import Features
from posefold.records import KnownObject, Progress

_log = logging.getLogger(__name__)


class _Trial(NamedTuple):
    """The object as it is built without some photographs, and how it was located in those."""

    rough: Rough
    built: Reconstruction
    features: Features
    outcomes: Outcomes


def learn_capture(
    capture: Capture, with_symmetry: Callable[[KnownObject], KnownObject], recipe: Recipe, progress: Progress
) -> KnownObject:
    """Give the object, or refuse the capture with the cause."""
    if capture.estimated_camera:
        _log.info("%s: the camera is estimated as %s", capture.name, _described(capture.estimated_camera))
    if capture.earlier:
        locator = recipe.method.locator([capture.earlier], [recipe.learn([capture.earlier], progress)])
        capture = in_earlier_frame(capture, locator, progress)

    def tried_without(held_out: Sequence[Shot]) -> _Trial:
        rest = [shot for shot in capture.shots if shot not in held_out]
        rough = find_roughly(capture, rest, progress)
        built = reconstruct_object(capture, rest, rough, progress)
        built = built._replace(known=with_symmetry(built.known))
        features = recipe.learn([built.known], progress)
        locator = recipe.method.locator([built.known], [features])
        return _Trial(rough, built, features, locate_held_out(built, locator, held_out, progress))

    rough, built, features, outcomes = tried_without(first := hold_out(capture.shots))
    known = built.known
    # One miss among so few says little about the share that a user will get, so as many others are tried.
    if len(first) < SELF_CHECK.most_held_out and 0 < len(failures(outcomes)) < len(outcomes):
        with suppress(InputError):  # the missed ones may be faulty, and spoil a build from so few
            outcomes = {**outcomes, **tried_without(hold_out(capture.shots, besides=first)).outcomes}
    failed = judge(capture.name, outcomes)
    if failed or len(capture.shots) < SELF_CHECK.ample:
        built = reconstruct_object(capture, capture.shots, rough, progress)
        known = with_symmetry(built.known)
    else:
        recipe.keep(known, features)
    for cause, names in built.left_out.items():
        _log.warning("%s: retake %s, left out because %s", known.name, listed(names), cause)
    if failed:
        missed = listed([shot.name for shot in failed])
        _log.warning(
            "%s: retake %s, where it was missed; --add takes a new capture with more views near those",
            known.name,
            missed,
        )
    gaps = [
        f"within {g.degrees:.0f} degrees of azimuth {g.azimuth:.0f}, elevation {g.elevation:.0f}"
        for g in widest_gaps(known)
    ]
    _log.info("%s: %s", known.name, f"never seen from {'; or '.join(gaps)}" if gaps else "seen from all sides")
    return known


def _described(camera: Camera) -> str:
    degrees = np.degrees(2 * np.arctan(camera.width / 2 / camera.fx))
    return (
        f"{camera.width}x{camera.height} with a focal length of {camera.fx:.0f} px ({degrees:.1f} degrees across) "
        f"and a radial distortion of {(*camera.distortion, 0)[0]:.3f}"
    )
