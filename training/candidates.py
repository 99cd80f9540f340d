"""Run the search on the training scenes, and keep the cues of everything that it tries, each with the truth.

The truth also stands in for the score meanwhile, so the candidates do not depend on the weights that they will fit.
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
from posefold.methods.shapes import ambiguity, examine, search
from posefold.methods.shapes.cues import gather_cues
from posefold.methods.shapes.distances import Distances
from posefold.methods.shapes.framing import GRID, SIZE, WINDOW, frame_object, window_means
from posefold.methods.shapes.hypothesis import Hypothesis
from posefold.methods.shapes.learn import LearnedShape, learn_shape
from posefold.methods.shapes.prepare import is_monochrome, prepared
from posefold.methods.shapes.propose import Proposer
from posefold.methods.shapes.refine import native_size, refine
from posefold.methods.shapes.settings import EXAMINATION, SEARCH
from posefold.records import KnownObject, no_progress
from training.cameras import through_a_camera
from training.cast import OUT, actors

RIGHT = 0.1  # diameters by which no vertex of a right pose is off
SEARCH_FOR_MISTAKES = replace(
    SEARCH, least_promise=(0.05, 0.05, 0.02), least_strength=(0.04,) * 3, doubtful=(0.05, 0.8)
)


def kept(path, make):
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(make()))
        path.with_suffix(".part").rename(path)
    return pickle.loads(path.read_bytes())


@cache
def learned_actor(name):
    actor = actors()[name]

    def learn():
        # A scan has the real thing's symmetry only roughly, and a careful user declares it.
        known = KnownObject(name, actor.learned, symmetry=find_symmetry(actor.real))
        return known, learn_shape(known, 72, 8, no_progress)

    return LearnedShape.load(*kept(OUT / f"learned/{name}.pickle", learn))


class Referee:
    """Judges the hypotheses of one scene by the truth, and records them."""

    def __init__(self, scene, photo):
        self.scene, self.photo, self.owners = scene, photo, Photo(np.uint8(scene.owners + 1), scene.camera)
        self.candidates, self.looks, self.duels = {}, [], []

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

    def verify(self, learned, photo, matcher, fit):
        cues, crop, pose = gather_cues(learned, photo, matcher, fit), matcher.crop, fit.camera_from_object
        error, index = self.nearest_copy(learned, pose)
        owners = cv2.remap(self.owners.image, self._sources(crop), None, cv2.INTER_NEAREST)
        mask, own = (cues.ranges > 0) & ~cues.hidden, owners == index + 1
        visibility = window_means(own & mask) / (window_means(mask) + 1e-6)
        visible = (own & mask).sum() / max(np.count_nonzero(cues.ranges), 1)
        is_unfair = False
        if RIGHT < error < np.inf and (own & mask).sum() > 0.8 * own.sum() > 0:
            is_unfair = self._looks_alike(learned.shape, crop, pose, self.scene.copies[index][1], own)
        record = {"patches": cues.patches.astype(np.float16), "overall": cues.overall, "visibility": visibility}
        self.candidates[fit] = record | {
            "error": error,
            "visible": visible,
            "is_unfair": is_unfair,
            "name": learned.known.name,
        }
        grid = np.ones((GRID, GRID), np.float32)
        grid[WINDOW] = np.where(window_means(mask) > 0.05, visibility, 0.6) if error < 3 * RIGHT else 1
        is_right = error < RIGHT and visible > 0.35
        log_odds = 4 * fit.evidence() + (1.0 if is_right else -4.5)
        return Hypothesis(
            learned, fit, log_odds if is_right else min(log_odds, -0.1), matcher, cues.ranges, grid, cues.hidden
        )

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

    def duel(self, photo, right):
        """Record how a right pose differs from its wrong rivals."""
        shape = right.learned.shape
        wrong = [
            one for one in right.rivals if self.candidates[one.fit]["error"] > 1.5 * RIGHT and right.contradicts(one)
        ]
        for rival in wrong[:3]:
            cues = ambiguity.differences(photo, (shape, right.pose), (shape, rival.pose))
            self.duels.append((cues, *(list(self.candidates).index(one.fit) for one in (right, rival))))

    def _sources(self, crop):
        return crop.source_pixels(self.scene.camera, np.moveaxis(np.indices((SIZE, SIZE))[::-1], 0, -1)).astype(
            np.float32
        )

    @staticmethod
    def _looks_alike(shape, crop, pose, truth, shown):
        """Say whether the two poses differ only where nothing shows. No score can tell those apart."""
        one, other = (render(shape, crop.camera, crop.crop_from_camera @ each) for each in (pose, truth))
        differ = (np.abs(one.normals - other.normals).sum(axis=2) > 0.6) | (
            np.abs(one.albedo - other.albedo).sum(axis=2) > 70
        )
        differ &= shown | ~other.mask
        return cv2.erode(differ.view(np.uint8), np.ones((2, 2), np.uint8)).sum() < 0.03 * shown.sum()


def candidates_of(scene, seed):
    rng = np.random.default_rng([2, seed])
    is_clean = seed >= 1000 and rng.random() < 0.4
    photo = prepared(scene.image if is_clean else through_a_camera(scene.image, rng), scene.camera)
    asked = [learned_actor(name) for name in scene.asked]
    asked = {one.known.name: one.in_grey if is_monochrome(photo.image) else one for one in asked}
    referee, running = (
        Referee(scene, photo),
        search.Search(Proposer(list(asked.values()), Distances(photo))),
    )
    promise = property(lambda look: expit(14 * (look.match.similarity - 0.3) + np.log(5 * look.proposal.strength)))
    with (
        patch.object(search, "SEARCH", SEARCH_FOR_MISTAKES),
        patch.object(examine, "EXAMINATION", replace(EXAMINATION, verified=2, certain=2.5, hopeless=-4.0)),
        patch.object(examine, "verify", referee.verify),
        patch.object(search, "first_look", referee.first_look),
        patch.object(examine.FirstLook, "promise", promise),
    ):
        running.run()
        for found in running.found:
            around = running.around(found)
            referee.duel(
                around,
                examine.with_turns_tried(around, replace(found, log_odds=min(found.log_odds, EXAMINATION.certain))),
            )
        # The copies that the search missed show what a right pose looks like in the hard cases.
        missed = set(range(len(scene.copies))) - {
            referee.nearest_copy(one.learned, one.pose)[1] for one in running.found
        }
        for index in sorted(index for index in missed if (scene.owners == index).sum() > 300):
            name, truth = scene.copies[index]
            around = photo.behind([one.occluder for one in running.found])
            examine.judge_pose(asked[name], around, refine(asked[name].shape, around, truth))
    return {"candidates": list(referee.candidates.values()), "looks": referee.looks, "duels": referee.duels}
