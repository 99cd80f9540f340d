"""The tracker alone: a stand-in for the search gives rough poses, so that each test costs a second, not a minute."""

import threading
from functools import cache

import numpy as np
import pytest
import trimesh
from threadpoolctl import threadpool_limits

from posefold import Camera, Pose, Shape, Symmetry, Tracker
from posefold.errors import InputError, UsageError
from posefold.geometry import render
from posefold.geometry.find_symmetry import find_symmetry
from posefold.geometry.pose import rotation_from_vector
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.library import LoadedLibrary
from posefold.methods.detections import pose_detection
from posefold.records import KnownObject
from posefold.synthetic.clutter import clutter
from posefold.synthetic.objects import generated_object, l_bracket
from posefold.synthetic.scenes import render_scene

CAMERA = Camera.from_fov(50, 320, 240)
BACKGROUND = clutter(240, 320, np.random.default_rng(3))


@cache
def known(name):
    if name in ("thing", "bracket"):
        return KnownObject(name, generated_object(0) if name == "thing" else l_bracket())
    mesh = trimesh.creation.box([0.1] * 3) if name == "cube" else trimesh.creation.cylinder(0.04, 0.15)
    shape = Shape(mesh.vertices, mesh.faces)
    return KnownObject(name, shape, symmetry=find_symmetry(shape))


def placed(name, x=0.0, degrees=0.0, across=110):
    """At `x` diameters from the middle, and turned about a slanted axis."""
    shape = known(name).shape
    rotation = rotation_from_vector(np.radians(degrees) * np.array([0.36, 0.8, 0.48]))
    rotation = rotation @ rotation_from_vector([1.9, 0.4, -0.5])
    return name, Pose(rotation, shape.diameter * np.array([x, 0, CAMERA.fx / across]) - rotation @ shape.centre)


class Stage:
    """Renders frames, and answers a search of one with poses 4 degrees off, in any of their equivalent forms."""

    def __init__(self, *names, **options):
        self.rng, self.truth, self.searches = np.random.default_rng(0), {}, 0
        self.score, self.boxes, self.background = 0.9, [], BACKGROUND
        self.may_answer = threading.Event()
        self.may_answer.set()
        self.tracker = Tracker(LoadedLibrary({name: known(name) for name in names}, self), CAMERA, **options)

    def show(self, *scene, covered=0, sensed=False, **keywords):
        """A grey card 0.1 m before the objects covers this many columns. `sensed` adds a noisy depth image."""
        image = render_scene([(known(name).shape, pose) for name, pose in scene], CAMERA, self.rng, self.background)
        image[:, :covered] = 120
        self.truth[hash(image.tobytes())] = scene
        if sensed:
            layers = [render(known(name).shape, CAMERA, pose) for name, pose in scene]
            depth = np.min([np.where(layer.mask, layer.depth, 1.5) for layer in layers], axis=0)
            depth[:, :covered] = depth.min() - 0.1
            keywords["depth"] = depth * self.rng.normal(1, 0.002, depth.shape) * (self.rng.random(depth.shape) > 0.1)
        return self.tracker.update(image, **keywords)

    def locate_together(self, queries):
        """Having this makes it a locator that takes depth and a plane."""

    def locate(self, query):
        assert self.may_answer.wait(60)
        if threading.current_thread() is not threading.main_thread() and self.searches:
            return []  # what a live tracker reports must then come from its first search
        self.searches += 1
        self.boxes.append(query.box)
        detections = []
        for name, pose in self.truth[hash(query.image.tobytes())]:
            if query.distance and np.linalg.norm(pose.apply(known(name).shape.centre)) < query.distance[0]:
                continue
            shape, forms = known(name).shape, [Pose(), *known(name).symmetry.discrete]
            rough = pose.nudged(np.array([0.05, -0.04, 0.03, 0.002, 0, 0.01]), shape.centre)
            detections.append(
                pose_detection(known(name), CAMERA, rough @ forms[5 * self.searches % len(forms)], self.score)
            )
        return [one for one in detections if not query.box or query.box.intersection(one.box).area > one.box.area / 4]


def error(found, truth):
    """The mean distance between the corners at the two poses, in diameters."""
    name, pose = truth
    shape, found_pose = known(name).shape, known(name).symmetry.nearest(found.camera_from_object, pose)
    gaps = found_pose.apply(shape.extreme_points) - pose.apply(shape.extreme_points)
    return np.linalg.norm(gaps, axis=1).mean() / shape.diameter


@pytest.mark.parametrize(("name", "degrees"), [("thing", 10), ("bracket", 10), ("thing", 60)])
def test_a_fast_turn_is_held_without_searching_every_frame(name, degrees):
    stage = Stage(name)
    for index in range(16):
        truth = placed(name, 0.04 * index - 0.3, degrees * index)
        (found,) = stage.show(truth)
        assert found.track_id == 1
        assert error(found, truth) < 0.05
    assert stage.searches <= 2


def test_a_sudden_turn_from_rest_is_followed_without_a_search():
    stage = Stage("bracket")  # it has no pattern for the flow to follow
    for _ in range(3):
        stage.show(placed("bracket"))
    (found,) = stage.show(truth := placed("bracket", degrees=22))
    assert error(found, truth) < 0.05
    assert stage.searches == 1


def test_a_cameras_pose_may_be_rounded_as_a_controller_prints_it():
    place = Pose.from_euler("xyz", [20, 50, -70], [0.3, 0.1, 0.5])
    (found,) = Stage("thing").show(placed("thing"), world_from_camera=place.matrix.round(2))
    assert found.world_from_object.degrees_to(place @ placed("thing")[1]) < 2


def test_a_still_object_is_steady_and_a_moving_one_does_not_lag():
    stage = Stage("thing")
    poses = [stage.show(placed("thing"))[0].camera_from_object for _ in range(16)][6:]
    assert max(pose.degrees_to(poses[0]) for pose in poses) < 0.1
    assert np.std([pose.translation for pose in poses], axis=0).max() < 0.0003
    for step in range(1, 4):
        truth = placed("thing", 0.03 * step)
        (found,) = stage.show(truth)
        centres = [
            CAMERA.project(pose.apply(known("thing").shape.centre)) for pose in (truth[1], found.camera_from_object)
        ]
        assert np.linalg.norm(centres[0] - centres[1]) < 0.5


def test_a_jolt_is_followed_without_a_search():
    stage = Stage("thing")
    for x in (-0.3, -0.3, 0.3):
        (found,) = stage.show(placed("thing", x))
    assert error(found, placed("thing", 0.3)) < 0.03
    assert stage.searches == 1


@pytest.mark.parametrize("name", ["thing", "cube"])
def test_a_lost_object_is_left_out_and_comes_back_under_its_id_without_a_flip(name):
    stage = Stage(name)
    before = [stage.show(placed(name, 0, index)) for index in range(4)][-1][0]
    assert [stage.show() for _ in range(8)] == [[]] * 8
    (after,) = [stage.show(placed(name, 0.6, 30)) for _ in range(9)][-1]
    assert after.track_id == before.track_id
    assert after.camera_from_object.degrees_to(before.camera_from_object) == pytest.approx(27, abs=3)


def test_a_body_of_revolution_does_not_spin():
    stage = Stage("can")
    _, start = placed("can")
    spun = [start @ Pose(rotation_from_vector([0, 0, 0.2 * index])) for index in range(10)]
    poses = [stage.show(("can", pose))[0].camera_from_object for pose in spun]
    assert max(pose.degrees_to(poses[0]) for pose in poses) < 2


def test_a_second_of_the_same_object_is_noticed_and_gets_its_own_id():
    stage = Stage("thing")
    first, second = placed("thing", -0.7), placed("thing", 0.7, 50)
    stage.show(first)
    found = [stage.show(first, second) for _ in range(30)][-1]
    assert [one.track_id for one in found] == [1, 2]
    assert max(error(found[0], first), error(found[1], second)) < 0.03


def test_nothing_is_searched_while_tracks_explain_all_that_changes():
    stage = Stage("thing")
    for index in range(70):
        stage.background = np.uint8(BACKGROUND * (1 - index / 400))  # the light fades
        assert len(stage.show(placed("thing", degrees=index / 3))) == 1
    assert stage.boxes == [None]


def test_only_the_place_of_a_newcomer_is_searched_although_the_camera_turns():
    stage, wide = Stage("thing"), clutter(240, 340, np.random.default_rng(3))
    newcomer = placed("thing", 1.6, across=60)
    for index in range(16):
        stage.background = wide[:, index : index + 320]
        found = stage.show(*[newcomer] * (index > 8))
    assert error(found[0], newcomer) < 0.05
    _, box = stage.boxes
    assert box.intersection(found[0].box).area == found[0].box.area and box.area < 320 * 240 / 6


def test_what_a_turn_of_the_camera_brings_into_view_is_searched_once_it_rests():
    stage, wide = Stage("thing"), clutter(240, 380, np.random.default_rng(3))
    for index in range(48):
        stage.background = wide[:, min(2 * index, 40) :][:, :320]
        stage.show()
    _, box = stage.boxes
    assert 250 < box.x <= 280 and box.x + box.width == 320


def test_the_next_part_in_a_fixture_is_noticed_although_it_looks_like_the_last():
    stage = Stage("thing")
    counts = [len(stage.show(*[placed("thing")] * is_there)) for is_there in [1] * 2 + [0] * 30 + [1] * 8]
    assert counts[2:32] == [0] * 30 and counts[-1] == 1
    assert stage.searches == 3


def test_a_missed_object_that_never_moves_is_sought_again():
    stage = Stage("thing")
    stage.score = 0.1
    assert stage.show(placed("thing")) == []
    stage.score, frame = 0.9, render_scene([(known("thing").shape, placed("thing")[1])], CAMERA, stage.rng, BACKGROUND)
    stage.truth[hash(frame.tobytes())] = [placed("thing")]
    assert any(stage.tracker.update(frame) for _ in range(100))


def test_a_wrist_camera_may_jump_when_it_says_where_to():
    stage = Stage("thing")
    _, world_from_object = placed("thing")
    centre = world_from_object.apply(known("thing").shape.centre)
    for swing in ([0, 0, 0], [0.1, 0.7, 0], [-0.5, -0.3, 1.0], [0, 0.4, -2.0]):
        world_from_camera = Pose().nudged(np.array([*swing, 0.05, 0, 0]), centre)
        truth = "thing", world_from_camera.inverse() @ world_from_object
        (found,) = stage.show(truth, world_from_camera=world_from_camera.matrix.round(5))
        assert found.world_from_object.degrees_to(world_from_object) < 2
        assert np.linalg.norm(found.world_from_object.translation - world_from_object.translation) < 0.01
    assert stage.searches == 1


def test_two_runs_give_the_same_answers():
    def run():
        stage = Stage("thing", "bracket")
        scenes = [(placed("thing", -0.6, 3 * index), placed("bracket", 0.9, -3 * index, 80)) for index in range(5)]
        return [[found.camera_from_object.matrix.tolist() for found in stage.show(*scene)] for scene in scenes]

    assert run() == run()


def test_the_answers_do_not_depend_on_the_number_of_threads():
    def run(threads):
        with threadpool_limits(threads):
            stage = Stage("thing")
            return [
                stage.show(placed("thing", 0, 5 * index))[0].camera_from_object.matrix.tolist() for index in range(3)
            ]

    assert run(1) == run(3)


def test_of_two_poses_that_are_only_said_to_be_equivalent_the_true_one_is_followed():
    name, truth = placed("thing")
    shape, stage = known(name).shape, Stage(name)
    roughly = KnownObject(name, shape, symmetry=Symmetry.about([0, 0, 1], 2, shape.centre))
    stage.locate = lambda _: [pose_detection(roughly, CAMERA, truth @ roughly.symmetry.discrete[0], 0.9)]
    stage.tracker = Tracker(LoadedLibrary({name: roughly}, stage), CAMERA)
    assert stage.show((name, truth))[0].camera_from_object.degrees_to(truth) < 2


def test_a_live_tracker_does_not_wait_for_its_search_and_catches_up_with_the_object():
    stage = Stage("thing", live=True)
    with stage.tracker:
        stage.may_answer.clear()
        for index in range(40):
            assert stage.show(placed("thing", 0.03 * index - 0.6, 2 * index), timestamp=index / 30) == []
        stage.may_answer.set()
        truth = placed("thing", 0.6, 80)
        (found,) = next(filter(None, (stage.show(truth, timestamp=index / 30) for index in range(40, 4000))))
        assert found.track_id == 1
    assert error(found, truth) < 0.03


def test_a_weak_candidate_is_followed_only_on_request_and_stays_weak():
    default, asked = Stage("thing"), Stage("thing", min_score=0.2)
    default.score = asked.score = 0.3
    assert default.show(placed("thing")) == []
    assert [asked.show(placed("thing"))[0].score for _ in range(2)] == [0.3, 0.3]


def test_mistakes_are_named():
    stage = Stage("thing")
    with pytest.raises(InputError, match="scales or shears"):
        stage.show(world_from_camera=np.diag([2.0, 2, 2, 1]))
    stage.show(timestamp=5)
    with pytest.raises(UsageError, match="seconds that rise"):
        stage.show(timestamp=4)
    with pytest.raises(UsageError, match="with every frame"):
        stage.show(world_from_camera=np.eye(4))
    with pytest.raises(InputError, match="a 640x480 frame follows a 320x240 one"):
        stage.tracker.update(np.zeros((480, 640, 3), np.uint8))
    with pytest.raises(UsageError, match="no object 'other'"):
        Stage("thing", objects=["other"])


def hidden_share(truth, covered):
    mask = render(known(truth[0]).shape, CAMERA, truth[1]).mask
    return mask[:, :covered].sum() / mask.sum()


@pytest.mark.parametrize("name", ["thing", "bracket"])
@pytest.mark.parametrize(("sensed", "most_hidden", "within"), [(False, 0.35, 0.15), (True, 0.65, 0.1)])
def test_a_track_says_how_much_is_visible_and_depth_keeps_it_behind_a_card(name, sensed, most_hidden, within):
    stage = Stage(name)
    for frame, covered in enumerate(range(100, 220, 6)):
        truth = placed(name, degrees=2 * frame)
        if (hidden := hidden_share(truth, covered)) > most_hidden:
            break
        (found,) = stage.show(truth, covered=covered, sensed=sensed)
        assert found.visible == pytest.approx(1 - hidden, abs=within)
        assert error(found, truth) < (0.02 if sensed else 0.1)
    assert stage.searches == 1


def test_depth_fixes_the_distance_of_an_approaching_object_until_it_leaves_the_range():
    diameter = known("bracket").shape.diameter
    stage = Stage("bracket", distance=(diameter * CAMERA.fx / 118, 2))
    for across in range(70, 130, 5):
        truth = placed("bracket", across=across)
        found = stage.show(truth, sensed=True)
        assert [error(one, truth) < 0.01 for one in found] == [True] * (across < 118)


def test_an_object_that_slides_on_a_plane_stays_on_it():
    shape = known("bracket").shape
    table = shape.bounds[0, 2]
    stage = Stage("bracket", plane=(0, 0, 1, table))
    camera_from_world = look_at(shape.centre, direction_from_angles(40, 50), 0.55)
    for frame in range(6):
        truth = "bracket", camera_from_world @ Pose.from_euler("xyz", (0, 0, 4 * frame), (0.004 * frame, 0, 0))
        (found,) = stage.show(truth, world_from_camera=camera_from_world.inverse())
        assert found.world_from_object.apply(shape.vertices)[:, 2].min() == pytest.approx(table, abs=2e-4)
        assert error(found, truth) < 0.01
