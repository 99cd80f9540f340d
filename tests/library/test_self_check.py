"""Checking a capture and joining it to an earlier one, with the shared library's object as what was learned."""

from dataclasses import replace

import numpy as np
import pytest

from posefold import Camera, Pose
from posefold.capture.reconstruction.photographs import Capture, Reconstruction
from posefold.capture.reconstruction.shots import Shot
from posefold.errors import InputError
from posefold.geometry.crop import Photo
from posefold.geometry.pose import rotation_from_vector
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.library.joining import in_earlier_frame
from posefold.library.self_check import hold_out, judge, locate_held_out
from posefold.methods.detections import pose_detection
from posefold.records import no_progress
from posefold.synthetic.scenes import render_scene

CAMERA = Camera.from_fov(40, 320, 240)


class Scripted:
    """A locator that knows which pose each image was drawn at, or was told to claim."""

    def __init__(self, known, answers):
        self._known, self._answers = known, answers

    def locate(self, query):
        pose = self._answers[query.image.tobytes()]
        return [pose_detection(self._known, query.camera, pose, 0.9)] if pose else []


@pytest.fixture(scope="module")
def known(mesh_library):
    return mesh_library.object("thing")


@pytest.fixture(scope="module")
def shots(known):
    """Their world is the object's frame."""
    shape, rng = known.shape, np.random.default_rng(0)
    poses = [look_at(shape.centre, direction_from_angles(60 * step, 30), 5 * shape.radius) for step in range(6)]
    return [
        Shot(f"{index}.jpg", Photo(render_scene([(shape, pose)], CAMERA, rng), CAMERA), pose)
        for index, pose in enumerate(poses)
    ]


def scripted(known, shots, missed=()):
    answers = {shot.photo.image.tobytes(): None if shot.name in missed else shot.camera_from_world for shot in shots}
    return Scripted(known, answers)


def checked(known, locator, shots):
    return judge("thing", locate_held_out(Reconstruction(known, {}, Pose(), 1.0), locator, shots, no_progress))


def test_a_second_round_holds_out_as_many_other_photographs(shots):
    many = [replace(shots[0], name=str(index)) for index in range(16)]
    first = hold_out(many)
    names = [[shot.name for shot in chosen] for chosen in (first, hold_out(many, besides=first))]
    assert names == [["2", "6", "10", "14"], ["1", "5", "9", "13"]]


def test_the_check_searches_whole_photographs_and_names_the_one_without_the_object(mesh_library, known, shots, caplog):
    empty = replace(shots[2], photo=Photo(render_scene([], CAMERA, np.random.default_rng(1)), CAMERA))
    caplog.set_level("INFO")
    assert checked(known, mesh_library.load().locator, [*shots[:2], empty]) == [empty]
    assert "located in 2 of 3 held-out photographs (67%)" in caplog.text


def test_an_object_that_is_mostly_missed_is_refused_with_the_files_to_retake(known, shots):
    missed = "0.jpg", "1.jpg", "3.jpg", "4.jpg"
    with pytest.raises(InputError, match=r"only 2 of 6 .* 0\.jpg, 1\.jpg, 3\.jpg, 4\.jpg.* retake"):
        checked(known, scripted(known, shots, missed), shots)


def test_the_worst_error_is_printed_beside_the_median(known, shots, caplog):
    turned = shots[0].camera_from_world.nudged(np.array([0, 0, np.radians(7), 0, 0, 0]), known.shape.centre)
    caplog.set_level("INFO")
    checked(known, scripted(known, [replace(shots[0], camera_from_world=turned), *shots[1:]]), shots)
    assert "median error of 0.0 degrees" in caplog.text
    assert "at worst 7.0 degrees" in caplog.text


def in_another_world(shots):
    """The object lies on its side there, and a metre is 7 units."""
    object_from_world = Pose(rotation_from_vector([1.5, 0.2, -0.4]), np.array([0.3, -0.1, 0.2]))
    poses = [shot.camera_from_world @ object_from_world for shot in shots]
    return [
        replace(shot, camera_from_world=Pose(pose.rotation, 7 * pose.translation))
        for shot, pose in zip(shots, poses, strict=True)
    ]


def test_a_second_capture_takes_the_frame_and_size_of_the_first_despite_a_wrong_pose(known, shots):
    flipped = replace(shots[1], camera_from_world=shots[4].camera_from_world)
    locator = scripted(known, [shots[0], flipped, *shots[2:]])
    joined = in_earlier_frame(Capture("thing", in_another_world(shots), earlier=known), locator, no_progress)
    for shot, true in zip(joined.shots, shots, strict=True):
        assert shot.camera_from_world.matrix == pytest.approx(true.camera_from_world.matrix, abs=1e-4)


def test_a_second_capture_in_which_the_object_is_hardly_found_is_refused(known, shots):
    locator = scripted(known, shots, [shot.name for shot in shots[2:]])
    with pytest.raises(InputError, match="found in 2 of 6 new photographs"):
        in_earlier_frame(Capture("thing", in_another_world(shots), earlier=known), locator, no_progress)
