"""The `patches` method on shapes, against the poses that the scenes were rendered from."""

import gc
import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import trimesh

from posefold import Camera, Library, Pose, Shape
from posefold.alignment.lighting import fit_appearance
from posefold.errors import ContradictedView, InputError, LibraryError
from posefold.geometry import Light, render
from posefold.geometry.crop import Photo
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.methods.shapes import propose
from posefold.methods.shapes.examine import judge_pose, reconsider, reversed_in_depth, with_turns_tried
from posefold.methods.shapes.learn import learn_shape
from posefold.methods.shapes.match import Matcher
from posefold.methods.shapes.model import TemplateSet
from posefold.methods.shapes.near_symmetry import barrel_turns, largest_plates
from posefold.methods.shapes.refine import near_fit, refine
from posefold.records import Box, KnownObject, no_progress
from posefold.synthetic.clutter import clutter
from posefold.synthetic.objects import drilled_plate, generated_object, l_bracket
from posefold.synthetic.scenes import random_pose, render_scene

CAMERA = Camera.from_fov(60, 640, 480)
THING = generated_object(0)


@pytest.fixture(scope="module")
def library(mesh_library):
    return mesh_library.load()


def scene(seed, across, places, camera=CAMERA, shape=THING):
    rng = np.random.default_rng(seed)
    poses = [random_pose(shape, camera, rng, across, at) for at in places]
    return render_scene([(shape, pose) for pose in poses], camera, rng), poses


def depth_error(pose, truth, shape=THING):
    return pose.apply(shape.centre)[2] / truth.apply(shape.centre)[2] - 1


@pytest.mark.parametrize(
    ("camera", "across", "at"),
    [
        (CAMERA, 200, (320, 240)),
        (CAMERA, 520, (320, 240)),
        (replace(CAMERA, distortion=(-0.3, 0.1, 0.002, -0.001, 0)), 200, (120, 110)),
    ],
    ids=["middle", "fills the frame", "corner of a distorted lens"],
)
def test_a_render_gives_its_pose(library, camera, across, at):
    image, (truth,) = scene(1, across, [at], camera)
    (found,) = library.locate(image, camera)
    assert found.camera_from_object.degrees_to(truth) < 1
    assert abs(depth_error(found.camera_from_object, truth)) < 0.005
    assert np.all(np.abs(found.camera_from_object.translation - truth.translation) < 3 * found.translation_std)
    assert found.translation_std[2] < 0.02 * truth.translation[2]


def test_three_copies_give_three_detections_and_a_box_picks_one(library):
    image, truths = scene(2, 150, [(130, 130), (330, 330), (510, 150)])
    found = sorted(library.locate(image, CAMERA), key=lambda one: one.box.x)
    assert [one.camera_from_object.degrees_to(truth) < 2 for one, truth in zip(found, truths, strict=True)] == [
        True
    ] * 3
    (boxed,) = library.locate(image, CAMERA, box=Box(240, 240, 180, 180))
    assert boxed.camera_from_object.degrees_to(truths[1]) < 2


def count_matchers():
    return sum(type(one) is Matcher for one in gc.get_objects())


def test_a_search_lets_go_of_its_crops_without_the_garbage_collector(library):
    gc.collect()
    before = count_matchers()
    gc.disable()
    try:
        assert library.locate(scene(1, 200, [(320, 240)])[0], CAMERA)
        assert count_matchers() == before
    finally:
        gc.enable()


def test_a_small_object_is_found(library):
    image, (truth,) = scene(3, 44, [(200, 300)])
    (found,) = library.locate(image, CAMERA)
    assert found.camera_from_object.degrees_to(truth) < 8


@pytest.mark.parametrize(("across", "pitches"), [(900, [21.4]), (50, [21.4, 10.7])])
def test_a_large_images_costly_level_is_surveyed_only_if_no_near_object_is_found(library, monkeypatch, across, pitches):
    camera, rng, surveyed, survey = CAMERA.resized(2000, 1500), np.random.default_rng(0), [], propose.survey
    monkeypatch.setattr(propose, "survey", lambda *given, **more: surveyed.append(given[2]) or survey(*given, **more))
    truth = random_pose(THING, camera, rng, across, (1100, 700))
    (found,) = library.locate(render_scene([(THING, truth)], camera, rng, (110, 120, 130), noise=0), camera)
    assert found.camera_from_object.degrees_to(truth) < 8
    assert surveyed == pitches


def test_a_monochrome_camera_finds_a_coloured_object(library):
    image, (truth,) = scene(4, 180, [(400, 200)])
    (found,) = library.locate(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), CAMERA)
    assert found.camera_from_object.degrees_to(truth) < 2


@pytest.mark.parametrize(
    "stranger",
    [generated_object(1), generated_object(9), replace(THING, texture=THING.texture[..., ::-1])],
    ids=["a mug", "another drill", "the same drill in other colours"],
)
def test_another_object_is_not_reported(library, stranger):
    image, _ = scene(5, 200, [(180, 240), (450, 240)], shape=stranger)
    assert library.locate(image, CAMERA) == []


def test_a_stranger_that_shares_one_side_is_not_reported(tmp_path):
    """The camera's back and the meter's front carry the same kind of display."""
    library, meter = Library(tmp_path / "camera.lib"), generated_object(4)
    library.learn(generated_object(6), name="camera")
    for azimuth in -25, 0, 25:
        pose = look_at(meter.centre, direction_from_angles(azimuth, 20), 6 * meter.radius)
        assert library.locate(render_scene([(meter, pose)], CAMERA, np.random.default_rng(0)), CAMERA) == []


def test_an_object_that_is_cut_off_by_the_border_is_less_sure(library):
    image, (truth,) = scene(8, 200, [(320, 240)])
    (whole,) = library.locate(image, CAMERA)
    cut = library.locate(image[:, :350], CAMERA.cropped(0, 0, 350, 480), min_score=0)[0]
    assert cut.score < whole.score
    assert cut.rotation_std > 1.3 * whole.rotation_std
    assert cut.camera_from_object.degrees_to(truth) < 3 * cut.rotation_std


def test_an_object_behind_a_bar_is_found(library):
    image, (truth,) = scene(6, 200, [(320, 240)])
    image[:, 300:335] = 40, 90, 160
    (found,) = library.locate(image, CAMERA)
    assert found.camera_from_object.degrees_to(truth) < 2


def test_an_object_behind_a_bar_is_mostly_found(library):
    """The bar hides a quarter to a half of it."""
    errors = []
    for seed in range(1, 9):
        image, (truth,) = scene(seed, 200, [(320, 240)])
        image[:, 300:335] = 40, 90, 160
        errors += [found.camera_from_object.degrees_to(truth) for found in library.locate(image, CAMERA)]
    assert len(errors) >= 5
    assert np.median(errors) < 1 and max(errors) < 10


def test_another_framing_mends_a_wrong_pose(library):
    (learned,) = library.locator.locators[0].objects
    image, (truth,) = scene(7, 150, [(320, 240)])
    photo = Photo(image, CAMERA)
    fit = refine(learned.shape, photo, truth.nudged(np.array([0, 0, 2.0, 0, 0, 0.15]), THING.centre))
    wrong = judge_pose(learned, photo, fit)
    mended = reconsider(photo, wrong)
    assert wrong.score < 0.1 < 0.5 < mended.score
    assert mended.fit.camera_from_object.degrees_to(truth) < 2


def test_a_plain_part_on_a_like_grey_passes_the_default_threshold_and_its_mirror_image_does_not(tmp_path):
    library, bracket, rng = Library(tmp_path / "parts.lib"), l_bracket(), np.random.default_rng(0)
    library.learn(bracket, name="bracket")
    mirrored = Shape(bracket.vertices * [-1, 1, 1], bracket.faces)
    for azimuth, elevation in (30, 50), (150, 25), (250, -40):
        truth = look_at(bracket.centre, direction_from_angles(azimuth, elevation), 4 * bracket.radius)
        image = render_scene([(bracket, truth)], CAMERA, rng, (125, 125, 125), Light(specular=0.4), noise=4)
        (found,) = library.locate(image, CAMERA)
        assert found.camera_from_object.degrees_to(truth) < 2
        pose = look_at(mirrored.centre, direction_from_angles(180 - azimuth, elevation), 5.5 * bracket.radius)
        assert library.locate(render_scene([(mirrored, pose)], CAMERA, rng, (90, 90, 90)), CAMERA) == []


def test_a_turn_that_barely_shows_gets_a_large_deviation(tmp_path):
    """A round pot that is declared to have no symmetry: any turn about its axis fits."""
    pot = trimesh.creation.annulus(0.03, 0.05, 0.06, sections=64)
    colours = np.tile([200, 60, 50], (len(pot.vertices), 1))
    library, pot = Library(tmp_path / "pot.lib"), Shape(pot.vertices, pot.faces, colours)
    library.learn(pot, name="pot", symmetry="none")
    truth = look_at(pot.centre, direction_from_angles(200, 40), 6 * pot.radius)
    (found,) = library.locate(render_scene([(pot, truth)], CAMERA, np.random.default_rng(0)), CAMERA)
    assert found.camera_from_object.degrees_to(truth) < 3 * found.rotation_std
    assert found.view.azimuth_std > 20
    assert found.translation_std[2] < 0.02 * truth.translation[2]


@pytest.mark.parametrize("size", [(1, 1), (9, 300), (120, 160)])
def test_a_blank_image_of_any_size_gives_nothing(library, size):
    assert library.locate(np.zeros((*size, 3), np.uint8), fov=60) == []


@pytest.mark.parametrize("shape", [THING, l_bracket()], ids=["textured", "plain"])
def test_refinement_converges_without_bias(shape):
    rng, degrees, depths = np.random.default_rng(0), [], []
    for _ in range(5):
        truth = random_pose(shape, CAMERA, rng, 240)
        photo = Photo(render_scene([(shape, truth)], CAMERA, rng, (120, 125, 130), Light(specular=0.3)), CAMERA)
        step = rng.normal(size=6) * [0.08, 0.08, 0.08, *np.array([0.03, 0.03, 0.15]) * shape.radius]
        pose = refine(shape, photo, truth.nudged(step, shape.centre)).camera_from_object
        degrees.append(pose.degrees_to(truth))
        depths.append(depth_error(pose, truth, shape))
    assert np.median(degrees) < 0.5
    assert abs(np.median(depths)) < 0.003


def test_a_plain_part_is_drawn_with_the_photographs_highlights():
    shape = generated_object(1).without_colour()
    rendering = render(shape, CAMERA, look_at(shape.centre, direction_from_angles(30, 30), 5 * shape.radius))
    shiny, matt = (
        rendering.lit(Light((0.5, -0.4, -0.8), 0.3, 0.4, gloss, 10)).astype(np.float32) for gloss in (0.4, 0)
    )
    highlights = (shiny - matt)[..., 0] > 40
    drawn = fit_appearance(rendering, shiny, plain=True).image
    assert np.abs(drawn - shiny)[highlights].mean() < 0.2 * (shiny - matt)[highlights].mean()


def test_features_that_point_outside_their_arrays_are_refused(library):
    features = library.locator.locators[0].objects[0].templates.to_features()
    TemplateSet.from_features(features)
    for name in "words", "cells", "starts":
        with pytest.raises(LibraryError, match="inconsistent"):
            TemplateSet.from_features({**features, name: features[name] + 600})


def test_a_real_object_is_found_in_real_clutter(data, tmp_path):
    library = Library(tmp_path / "real.lib")
    library.learn(data / "lmo/models/obj_000005.ply", units="mm")
    folder = data / "lmo/test/000002"
    truths, right = json.loads((folder / "scene_gt.json").read_text()), 0
    for path in sorted((folder / "rgb").iterdir())[:5]:
        (entry,) = (entry for entry in truths[str(int(path.stem))] if entry["obj_id"] == 5)
        truth = Pose(entry["cam_R_m2c"], np.array(entry["cam_t_m2c"]) / 1000)
        for found in library.locate(path, data / "lmo/camera.json"):
            assert np.linalg.norm(found.camera_from_object.translation - truth.translation) < 0.05
            right += found.camera_from_object.degrees_to(truth) < 10
    assert right >= 4


def test_a_hair_is_refused_with_the_cause():
    hair = Shape(np.array([[0, 0, 0], [0.3, 0, 0], [0, 1e-5, 0]]), [[0, 1, 2]])
    with pytest.raises(InputError, match="too thin"):
        learn_shape(KnownObject("hair", hair), 4, 1, no_progress)


@pytest.fixture(scope="module")
def flange(tmp_path_factory):
    rim = 40 * np.exp(2j * np.pi * np.arange(48) / 48)
    holes = [(hole.real, hole.imag, 3.5) for hole in 0.75 * rim[::12]]
    vertices, faces = drilled_plate(np.column_stack([rim.real, rim.imag]), [*holes, (0, 0, 10)], 8)
    library = Library(tmp_path_factory.mktemp("flange") / "flange.lib")
    library.learn(Shape(np.asarray(vertices) / 1000, faces), name="flange")
    return library.load()


@pytest.mark.parametrize("degrees", [-25, 15])
def test_a_round_part_is_spun_until_its_holes_meet(flange, degrees):
    (learned,), rng = flange.locator.locators[0].objects, np.random.default_rng(0)
    truth = look_at(learned.shape.centre, direction_from_angles(10, 40), 9 * learned.shape.radius)
    photo = Photo(render_scene([(learned.shape, truth)], CAMERA, rng, (60, 90, 70)), CAMERA)
    spun = truth @ Pose.from_euler("xyz", [0, 0, degrees], [0, 0, 0])
    standing = judge_pose(learned, photo, near_fit(learned.shape, photo, spun))
    assert standing.pose.degrees_to(truth) > 10
    assert learned.known.symmetry.nearest(with_turns_tried(photo, standing).pose, truth).degrees_to(truth) < 2


def test_a_plates_tilt_is_also_tried_the_other_way(flange):
    (learned,), shape = flange.locator.locators[0].objects, flange.shapes["flange"]
    pose = look_at(shape.centre, direction_from_angles(0, 60), 100 * shape.radius)
    normals = [one.rotation[:, 2] * np.sign(one.rotation[2, 2]) for one in (pose, *reversed_in_depth(learned, pose))]
    assert np.array(normals[1:]) == pytest.approx(np.tile(normals[0] * (-1, -1, 1), (3, 1)), abs=0.02)


def on_a_table(shape, directions):
    """Give the shape's pose, and each camera's image, depth and `world_from_camera`. The table is z = 0."""
    world_from_object = Pose.from_euler("xyz", [0, 0, 17], [0.01, -0.02, -shape.vertices[:, 2].min()])
    views = []
    for azimuth, elevation in directions:
        camera_from_world = look_at(np.zeros(3), direction_from_angles(azimuth, elevation), 0.42)
        pose = camera_from_world @ world_from_object
        image = render_scene([(shape, pose)], CAMERA, np.random.default_rng(azimuth), (60, 90, 70))
        views.append((image, render(shape, CAMERA, pose).depth, camera_from_world.inverse()))
    return world_from_object, *map(list, zip(*views, strict=True))


def test_views_together_give_one_pose_and_a_view_with_a_false_pose_is_named(flange):
    shape = flange.shapes["flange"]
    truth, images, _, poses = on_a_table(shape, [(0, 70), (100, 45), (220, 50)])
    views = flange.locate(images, CAMERA, together=True, poses=poses)
    assert [[found.instance for found in view] for view in views] == [[1]] * 3
    for (found,) in views:
        assert found.world_from_object.apply(shape.centre) == pytest.approx(truth.apply(shape.centre), abs=3e-4)
    poses[1] = Pose(translation=[0.03, 0, 0]) @ poses[1]
    with pytest.raises(ContradictedView) as refusal:
        flange.locate(images, CAMERA, together=True, poses=poses)
    assert refusal.value.view == 1


def test_views_that_agree_closely_are_surer_than_views_whose_cameras_are_off(flange):
    _, images, _, poses = on_a_table(flange.shapes["flange"], [(0, 70), (100, 45), (220, 50)])
    moved = [poses[0], Pose(translation=[0.0015, 0, 0]) @ poses[1], Pose(translation=[0, 0, 0.0015]) @ poses[2]]
    exact, rough = (flange.locate(images, CAMERA, together=True, poses=own)[0][0] for own in (poses, moved))
    assert max(exact.translation_std) < 0.0002
    assert max(rough.translation_std) > 0.0005


def test_a_plane_lays_the_part_on_the_table(flange):
    truth, (image,), _, (pose,) = on_a_table(flange.shapes["flange"], [(40, 60)])
    (found,) = flange.locate(image, CAMERA, poses=pose, plane=(0, 0, 1, 0))
    assert found.world_from_object.apply(flange.shapes["flange"].vertices)[:, 2].min() == pytest.approx(0, abs=1e-4)
    assert found.world_from_object.translation[:2] == pytest.approx(truth.translation[:2], abs=5e-4)


def test_depth_refutes_a_replica_of_another_size_and_a_wrong_unit_is_refused(flange):
    _, (image,), (depth,), _ = on_a_table(flange.shapes["flange"], [(40, 60)])
    assert len(flange.locate(image, CAMERA, depth=depth)) == 1
    assert flange.locate(image, CAMERA, depth=1.3 * depth) == []
    with pytest.raises(InputError, match="depth_unit"):
        flange.locate(image, CAMERA, depth=np.uint16(10_000 * depth))


def test_a_brackets_plates_are_found_and_a_ball_has_none():
    (base_point, base_normal, _), (leg_point, leg_normal, _) = largest_plates(l_bracket())  # each is 6 mm thick
    assert np.abs([base_normal, leg_normal]) == pytest.approx(np.array([[0, 0, 1], [1, 0, 0]]), abs=1e-6)
    assert (base_point[2], leg_point[0]) == pytest.approx((0.003, 0.003))
    ball = trimesh.creation.icosphere(3, 0.05)
    assert largest_plates(Shape(ball.vertices, ball.faces)) == []


def test_an_object_is_found_under_a_lamps_colour_and_by_its_own_colour_on_black(library):
    image, (truth,) = scene(9, 130, [(320, 240)])
    alone = render_scene([(THING, truth)], CAMERA, np.random.default_rng(0), (0, 0, 0))
    for picture in np.uint8(image * (0.5, 0.75, 1)), alone:
        (found,) = library.locate(picture, CAMERA)
        assert found.camera_from_object.degrees_to(truth) < 2


def test_an_object_is_found_in_a_moving_cameras_blur_and_where_only_its_background_seems_blurred(library):
    rng, (rows, columns) = np.random.default_rng(0), np.indices((480, 640, 3))[:2]
    truth, still = random_pose(THING, CAMERA, rng, 110, (320, 240)), clutter(480, 640, rng)
    ribs, checks = (np.uint8(90 + 60 * (cells % 2)) for cells in (rows // 8, rows // 12 + columns // 12))
    images = [render_scene([(THING, truth)], CAMERA, rng, one) for one in (ribs, checks, cv2.blur(still, (15, 1)))]
    for image in *images, cv2.blur(render_scene([(THING, truth)], CAMERA, rng, still), (15, 1)):
        (found,) = library.locate(cv2.GaussianBlur(image, (0, 0), 0.7), CAMERA)
        assert found.camera_from_object.degrees_to(truth) < 2


def test_a_copy_takes_in_what_lies_on_its_surface_and_not_what_lies_in_front(library):
    (learned,), (image, (truth,)) = library.locator.locators[0].objects, scene(1, 200, [(320, 240)])
    whole = judge_pose(learned, Photo(image, CAMERA), refine(learned.shape, Photo(image, CAMERA), truth))
    part = replace(whole, ranges=whole.ranges * (np.arange(len(whole.ranges)) < len(whole.ranges) // 2))
    assert whole.takes_in(part)
    assert not whole.takes_in(replace(part, ranges=0.85 * part.ranges))


def test_a_shaft_with_a_branch_is_turned_about_the_shaft_and_flat_parts_about_nothing():
    shaft = trimesh.creation.cylinder(0.01, segment=[(0.02, 0.03, 0), (0.02, 0.03, 0.08)])
    branch = trimesh.creation.box(bounds=[(0.025, 0.022, 0.05), (0.06, 0.038, 0.066)])
    turns = barrel_turns(Shape((both := shaft + branch).vertices, both.faces), list(np.eye(3)))
    assert [round(turn.degrees_to(Pose())) for turn in turns] == [60, 120, 180, 120, 60]
    on_axis = np.array([(0.02, 0.03, 0), (0.02, 0.03, 0.08)])
    assert all(turn.apply(on_axis) == pytest.approx(on_axis, abs=3e-4) for turn in turns)
    bar = trimesh.creation.box((1, 2, 25))
    assert not any(barrel_turns(one, list(np.eye(3))) for one in (l_bracket(), Shape(bar.vertices, bar.faces)))
