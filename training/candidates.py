"""Run the search on the training scenes, and keep the cues of each pose that it ends with, and the truth.

The comparer's verdict stands in for the score meanwhile, so the candidates do not depend on what they will fit.
"""

import pickle
from dataclasses import replace
from functools import cache
from unittest.mock import patch

import cv2
import numpy as np
from scipy.special import expit

from posefold.geometry import render
from posefold.geometry.crop import Photo
from posefold.geometry.find_symmetry import find_symmetry
from posefold.geometry.sampling import pixel_grid
from posefold.methods.shapes import ambiguity, examine, score, search
from posefold.methods.shapes.distances import Distances
from posefold.methods.shapes.framing import SIZE, frame_object
from posefold.methods.shapes.learn import LearnedShape, learn_shape
from posefold.methods.shapes.paint import paint_log_odds
from posefold.methods.shapes.prepare import is_monochrome, prepared
from posefold.methods.shapes.propose import Proposer
from posefold.methods.shapes.refine import native_size
from posefold.methods.shapes.score import gather_cues
from posefold.methods.shapes.settings import EXAMINATION
from posefold.records import KnownObject, no_progress
from training.cameras import through_a_camera
from training.captures import photographed
from training.cast import OUT, actors, coloured

RIGHT = 0.1  # diameters by which no vertex of a right pose is off


def kept(path, make):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(make()))
        path.with_suffix(".part").rename(path)
    return pickle.loads(path.read_bytes())


@cache
def learned_actor(name, from_photographs=False):
    actor = actors()[name]

    def learn():
        # A scan has the real thing's symmetry only roughly, and a careful user declares it.
        known = photographed(actor) if from_photographs else KnownObject(name, actor.learned)
        known = replace(known, symmetry=find_symmetry(actor.real))
        return known, learn_shape(known, 72, 8, no_progress)

    return LearnedShape.load(*kept(OUT / f"learned/{name}{'-photographed' * from_photographs}.pickle", learn))


class Referee:
    """Judges the hypotheses of one scene by the truth, and records them."""

    def __init__(self, scene, photo):
        self.scene, self.photo, self.owners = scene, photo, Photo(np.uint8(scene.owners + 1), scene.camera)
        self.cues, self.comparisons, self.looks = {}, {}, []

    def nearest_copy(self, learned, pose):
        """Give the error in diameters, and the copy's index. Distance counts as far as the image can show it."""
        shape, errors = learned.shape, [(np.inf, -2)]
        for index, (name, truth) in enumerate(self.scene.copies):
            if name == learned.known.name:
                gaps = learned.known.symmetry.nearest(pose, truth).apply(shape.extreme_points) - truth.apply(
                    shape.extreme_points
                )
                sight = truth.apply(shape.centre) / np.linalg.norm(truth.apply(shape.centre))
                is_exact = actors()[name].learned is actors()[name].real
                share = np.clip(native_size(shape, self.photo, truth) / (200 if is_exact else 450), 0.15, 0.8)
                gaps -= (1 - share) * (gaps.mean(axis=0) @ sight) * sight
                errors.append((np.linalg.norm(gaps, axis=1).max() / shape.diameter / (1 if is_exact else 1.4), index))
        return min(errors)

    def gather_cues(self, photo, comparison, matcher, fit):
        self.cues[fit], self.comparisons[fit] = gather_cues(photo, comparison, matcher, fit), comparison
        return self.cues[fit]

    def judged(self, hypothesis):
        """Give a hypothesis's cues with the truth about it. A shape from photographs also counts as a rough scan."""
        learned, crop, pose = hypothesis.learned, hypothesis.crop, hypothesis.pose
        error, index = self.nearest_copy(learned, pose)
        own = cv2.remap(self.owners.image, self._sources(crop), None, cv2.INTER_NEAREST) == index + 1
        shown, is_unfair = own & (hypothesis.ranges > 0), False
        if RIGHT < error < np.inf and shown.sum() > 0.8 * own.sum() > 0:
            is_unfair = self._looks_alike(learned.shape, crop, pose, self.scene.copies[index][1], own)
        visible = shown.sum() / max(np.count_nonzero(hypothesis.ranges), 1)
        cues, comparison = [self.cues[hypothesis.fit]], self.comparisons[hypothesis.fit]
        if not learned.shape.is_plain and paint_log_odds(comparison) < 0:  # that refuses it, whatever its score
            return []
        if learned.photographs:
            scanned = replace(comparison, learned=replace(learned, photographs=None))
            cues.append(gather_cues(self.photo, scanned, hypothesis.matcher, hypothesis.fit))
        return [{"cues": one, "error": error, "visible": visible, "is_unfair": is_unfair} for one in cues]

    def first_look(self, learned, photo, proposal):
        look = examine.first_look(learned, photo, proposal)
        circle, is_there = frame_object(learned.shape, look.match.camera_from_object), False
        for index, (name, truth) in enumerate(self.scene.copies):
            if name == learned.known.name and (self.scene.owners == index).sum() > 150:
                true = frame_object(learned.shape, truth)
                gap = np.linalg.norm(true.crop_from_camera.rotation[2] - circle.crop_from_camera.rotation[2])
                is_there |= gap * true.camera.fx < 0.18 * SIZE and abs(np.log(true.camera.fx / circle.camera.fx)) < 0.3
        self.looks.append((look.cues, is_there))
        return look

    def duels(self, photo, standing):
        """Give how the right one of a copy's poses differs from its wrong rivals, and the cues of both."""
        shape, poses = standing.learned.shape, [standing, *standing.rivals]
        errors = [self.nearest_copy(one.learned, one.pose)[0] for one in poses]
        right = poses[np.argmin(errors)]
        wrong = [
            one for one, error in zip(poses, errors, strict=True) if error > 1.5 * RIGHT and right.contradicts(one)
        ]
        return [
            (
                ambiguity.differences(photo, (shape, right.pose), (shape, one.pose)),
                self.cues[right.fit],
                self.cues[one.fit],
            )
            for one in wrong[: 3 * (min(errors) < RIGHT)]
        ]

    def _sources(self, crop):
        return crop.source_pixels(self.scene.camera, pixel_grid(crop.camera.width)).astype(np.float32)

    @staticmethod
    def _looks_alike(shape, crop, pose, truth, shown):
        """Say whether the two poses differ only where nothing shows. No score can tell those apart."""
        one, other = (render(shape, crop.camera, crop.crop_from_camera @ each) for each in (pose, truth))
        differ = (np.abs(one.normals - other.normals).sum(axis=2) > 0.6) | (
            np.abs(one.albedo - other.albedo).sum(axis=2) > 70
        )
        differ &= shown | ~other.mask
        return cv2.erode(differ.view(np.uint8), np.ones((2, 2), np.uint8)).sum() < 0.03 * shown.sum()


def rough_promise(look):
    return expit(14 * (look.match.similarity - 0.3) + np.log(5 * look.proposal.strength) + look.comparison.near / 2)


def candidates_of(scene, seed):
    rng = np.random.default_rng([2, seed])
    is_clean = seed >= 1000 and rng.random() < 0.4
    photo = prepared(scene.image if is_clean else through_a_camera(scene.image, rng), scene.camera)
    if seed % 2:  # every second scene asks for things that were learned from photographs
        asked = [learned_actor(name, from_photographs=True) for name in scene.asked if name in coloured()]
    else:
        asked = [learned_actor(name) for name in scene.asked]
    if not asked:
        return {"candidates": [], "looks": [], "duels": []}
    asked = {one.known.name: one.in_grey if is_monochrome(photo.image) else one for one in asked}
    referee, running = (
        Referee(scene, photo),
        search.Search(Proposer(list(asked.values()), Distances(photo))),
    )
    with (
        # Following every close rival gives more duels.
        patch.object(examine, "EXAMINATION", replace(EXAMINATION, tied_merit=EXAMINATION.close_merit)),
        patch.object(score, "gather_cues", referee.gather_cues),
        patch.object(score, "judge", lambda cues: cues[:, 0].sum() - 0.5),
        patch.object(search, "first_look", referee.first_look),
        patch.object(examine.FirstLook, "promise", property(rough_promise)),
    ):
        running.run()
        running.try_turns()
    return {
        "candidates": [row for one in search.survivors(running.hypotheses) for row in referee.judged(one)],
        "looks": referee.looks,
        "duels": [duel for one in running.found for duel in referee.duels(running.around(one), one)],
    }
