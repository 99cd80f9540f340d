import json
from dataclasses import replace
from importlib.util import find_spec

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree

from posefold import Camera, Library, Pose
from posefold.capture.calibration.board import Board
from posefold.capture.reconstruction.agreement import agreeing_views
from posefold.capture.reconstruction.coverage import widest_gaps
from posefold.capture.reconstruction.hull import Solid
from posefold.capture.reconstruction.masks.pixels import pixel_masks
from posefold.capture.reconstruction.photographs import find_roughly, reconstruct_object
from posefold.capture.reconstruction.pictures import Picture
from posefold.capture.reconstruction.posed import read_shots
from posefold.capture.reconstruction.posing import shots_from_motion
from posefold.capture.reconstruction.shading import unshading_gains
from posefold.capture.reconstruction.shots import Cutout
from posefold.capture.reconstruction.sight import Sight
from posefold.capture.sharp_frames import sharpest_along
from posefold.errors import InputError
from posefold.formats.images import write_image
from posefold.formats.posed import PosedFile
from posefold.geometry import Shape, render
from posefold.geometry.crop import Photo
from posefold.geometry.pose import rotation_from_vector
from posefold.geometry.viewpoints import direction_from_angles, look_at, sphere_directions
from posefold.library.captures import read_captures
from posefold.library.options import SourceOptions
from posefold.library.recognise import SourceKind
from posefold.methods.shapes.photo_features import PhotoFeatures, learn_photographs
from posefold.methods.shapes.photo_keypoints import query_keypoints
from posefold.records import Box, no_progress
from posefold.synthetic.clutter import clutter
from posefold.synthetic.objects import generated_object, labelled_bottle
from posefold.synthetic.parts import assemble, cylinder, moved
from posefold.synthetic.scenes import render_scene
from posefold.synthetic.walkaround import Tabletop, standing_at, walk_around

CARTON = generated_object(3)
CAMERA = Camera.from_fov(30, 240, 240)


def orbit(shape, count):
    return walk_around(shape.centre, 2.3 * shape.diameter, count, np.random.default_rng(0), (10, 50))


def rendered(shape, poses):
    """Each view's image and mask."""
    return [(seen.lit(), seen.mask) for seen in (render(shape, CAMERA, pose) for pose in poses)]


def agreeing(shape, turns):
    """The numbers of the views that are kept, when the shape is secretly turned by these angles."""
    poses = orbit(shape, len(turns))
    true = [
        pose @ Pose(rotation_from_vector([0, 0, np.radians(turn)])) for pose, turn in zip(poses, turns, strict=True)
    ]
    views = [
        Cutout(str(index), image, np.ones_like(mask), mask, CAMERA, poses[index])
        for index, (image, mask) in enumerate(rendered(shape, true))
    ]
    return [int(view.name) for view in agreeing_views(views, Solid.block(1.5 * shape.bounds, 48))[0]]


def posed_folder(folder, shape):
    """Write photographs of the shape from above, posed in centimetres and masked by transparency."""
    poses, frames = orbit(shape, 16), []
    folder.mkdir()
    for index, (image, mask) in enumerate(rendered(shape, poses)):
        Image.fromarray(np.dstack([image, 255 * mask.astype(np.uint8)])).save(folder / f"{index}.png")
        matrix = Pose(poses[index].rotation, 100 * poses[index].translation).inverse().matrix @ np.diag([1, -1, -1, 1])
        frames.append({"file_path": f"./{index}", "transform_matrix": matrix.tolist()})
    (folder / "transforms.json").write_text(json.dumps({"camera_angle_x": np.radians(30), "frames": frames}))
    return folder


@pytest.fixture(scope="module")
def nerf_folder(tmp_path_factory):
    return posed_folder(tmp_path_factory.mktemp("captures") / "carton", CARTON)


def reconstructed(capture):
    return reconstruct_object(capture, capture.shots, find_roughly(capture, capture.shots, no_progress), no_progress)


@pytest.fixture(scope="module")
def learned(nerf_folder):
    (capture,) = read_captures(nerf_folder, SourceKind.POSED_PHOTOGRAPHS, SourceOptions(units="cm"), no_progress)
    return reconstructed(capture).known


def test_posed_photographs_give_the_true_shape_in_their_own_frame(learned):
    assert len(learned.views) == 16
    pose = look_at(CARTON.centre, direction_from_angles(33, 45), 0.45)
    carved, true = render(learned.shape, CAMERA, pose), render(CARTON, CAMERA, pose)
    both = carved.mask & true.mask
    assert both.sum() / (carved.mask | true.mask).sum() > 0.93
    assert np.median(np.abs(carved.depth - true.depth)[both]) < 0.002
    assert np.median(np.abs(carved.albedo - true.lit())[both]) < 25


def test_a_capture_on_another_side_adds_the_underside_in_the_first_ones_frame(tmp_path, nerf_folder, command):
    lying = replace(CARTON, vertices=CARTON.vertices @ rotation_from_vector([np.pi / 2, 0, 0]).T + 0.05)
    path, second = tmp_path / "lib", posed_folder(tmp_path / "lying", lying)
    assert command("learn", path, nerf_folder, "--units", "cm")[0] == 0
    assert command("learn", path, second, "--name", "carton", "--add")[0] == 0
    assert len(Library(path).object("carton").views) > 24
    true = look_at(CARTON.centre, direction_from_angles(80, -60), 0.5, roll=30)
    (found,) = Library(path).locate(render_scene([(CARTON, true)], CAMERA, np.random.default_rng(0)), CAMERA)
    assert found.camera_from_object.degrees_to(true) < 3
    assert found.camera_from_object.apply(CARTON.centre) == pytest.approx(true.apply(CARTON.centre), abs=0.01)


@pytest.fixture(scope="module")
def photo_features(learned):
    sights = Sight.all_of(learned.shape, learned.views)
    return PhotoFeatures(learned.shape, sights, learn_photographs(learned.shape, sights))


def test_the_photographs_sharpen_a_pose_that_claims_too_much(photo_features):
    true = look_at(CARTON.centre, direction_from_angles(33, 30), 0.5, roll=40)
    photo = Photo(render_scene([(CARTON, true)], CAMERA, np.random.default_rng(0)), CAMERA)
    rough = true.nudged(np.array([0.02, -0.03, 0.01, 0.001, 0, 0.012]), CARTON.centre)
    sharp, _, _ = photo_features.sharpen(photo, rough, np.diag([0.003**2] * 3 + [0.001**2] * 3))
    assert sharp.degrees_to(true) < 0.5
    assert sharp.translation == pytest.approx(true.translation, abs=0.002)


def test_a_side_in_shade_gets_the_colour_of_one_in_the_light():
    normals = sphere_directions(3000)
    albedo = np.where(np.sin(12 * normals[:, 2:]) > 0.5, (40, 60, 150), (220, 190, 60))
    light = 0.4 + 0.6 * np.maximum(normals @ (0.8, 0, 0.6), 0)
    weights = np.maximum(sphere_directions(12) @ normals.T, 0)
    colours = albedo * light[:, None] * np.linspace(0.8, 1.1, 12)[:, None, None]
    evened = colours * unshading_gains(normals, normals, colours, weights)[..., None]
    assert np.log(evened / albedo)[weights > 0.5].std() < 0.3 * np.log(colours / albedo)[weights > 0.5].std()


def test_keypoints_place_a_close_up_and_confirm_no_other_carton(photo_features):
    true = look_at(CARTON.centre + np.array([0, 0, 0.02]), direction_from_angles(200, 30), 0.22, roll=70)
    photo, other = (
        Photo(render_scene([(shape, true)], CAMERA, np.random.default_rng(0)), CAMERA)
        for shape in (CARTON, replace(CARTON, texture=CARTON.texture[::-1]))
    )
    confirmed = photo_features.confirm(photo, photo_features.keypoints.pose_from(*query_keypoints(photo)))
    assert confirmed.camera_from_object.degrees_to(true) < 2
    assert confirmed.log_odds() > 0 > photo_features.confirm(other, true).log_odds(by_score=-1)


@pytest.mark.parametrize(("elevation", "least", "most"), [(30, 0, 0.02), (-89, 0.7, 1)])
def test_the_surface_that_no_photograph_showed_is_marked(learned, photo_features, elevation, least, most):
    rendering = render(learned.shape, CAMERA, look_at(CARTON.centre, direction_from_angles(33, elevation), 0.45))
    assert least <= photo_features.surface.unseen_in(rendering)[rendering.mask].mean() <= most


def test_the_unseen_side_is_the_underside(learned):
    assert widest_gaps(learned)[0].elevation < -70
    assert widest_gaps(learned)[0].degrees == pytest.approx(100, abs=8)


def test_an_object_on_the_board_is_found_unaided_at_its_true_size(tmp_path):
    rng, board, camera = np.random.default_rng(1), Board(7, 5, 0.035), Camera.from_fov(55, 560, 420)
    cloth = clutter(800, 800, rng)
    cloth[300:500, 260:540] = 255
    cloth[320:480, 288:512] = board.image(4)[..., None]
    table = Tabletop(cloth, 800 * 0.035 / 32, clutter(100, 200, rng), [(CARTON, standing_at(CARTON, 0.02, 0))])
    for index, pose in enumerate(walk_around(np.array([0.02, 0, 0.06]), 0.42, 12, rng, (25, 55))):
        write_image(tmp_path / f"{index}.jpg", table.photograph(camera, pose, rng))
    (capture,) = read_captures(tmp_path, SourceKind.PHOTOGRAPHS, SourceOptions(board=(7, 5), square=0.035), no_progress)
    known = reconstructed(capture).known
    assert known.shape.diameter == pytest.approx(CARTON.diameter, rel=0.02)
    # Centred and upright, like the carton's own frame.
    assert np.median(KDTree(known.shape.vertices).query(CARTON.vertices)[0]) < 0.003
    assert known.estimated_camera.fx == pytest.approx(camera.fx, rel=0.02)


@pytest.mark.skipif(not find_spec("pycolmap"), reason="needs the sfm extra")
def test_structure_from_motion_recovers_the_turns_between_pictures():
    rng, camera = np.random.default_rng(2), Camera.from_fov(55, 320, 240)
    table = Tabletop(clutter(600, 600, rng), 1.0, clutter(100, 200, rng), [(CARTON, standing_at(CARTON))])
    poses = [look_at(np.zeros(3), direction_from_angles(9 * step, 45), 0.55) for step in range(10)]
    pictures = [
        Picture(str(i), table.photograph(camera, pose, rng), camera, None, None) for i, pose in enumerate(poses)
    ]
    first, *_, last = shots_from_motion(pictures, no_progress)
    true = poses[int(last.name)] @ poses[int(first.name)].inverse()
    assert (last.camera_from_world @ first.camera_from_world.inverse()).degrees_to(true) < 1


def test_a_mask_leaves_out_a_screen_and_the_shadow_on_it():
    views, true = [], []
    for pose in orbit(CARTON, 6):
        seen = render(CARTON, CAMERA, pose)
        shade = 1 - 0.6 * cv2.blur(np.roll(seen.mask, (6, 14), (0, 1)).astype(np.float32), (5, 5))
        image = np.where(seen.mask[..., None], seen.lit(), shade[..., None] * (90, 100, 200)).astype(np.uint8)
        views.append(Cutout("", image, np.ones_like(seen.mask), seen.mask, CAMERA, pose))
        true.append(seen.mask)
    too_wide = Shape(CARTON.vertices + 0.15 * (CARTON.vertices - CARTON.centre), CARTON.faces)
    masks = np.array([view.mask for view in pixel_masks(views, too_wide, [None] * len(views), None, 4.0)])
    assert (masks & true).sum() / (masks | true).sum() > 0.97


def test_a_mask_keeps_a_thin_part_that_the_rough_shape_lacks():
    body = cylinder(35, 70, (200, 60, 40))
    rough, whole = assemble(body), assemble(body + moved(cylinder(1.2, 14, (200, 60, 40)), (0, 0, 70)))
    rough = replace(rough, vertices=rough.vertices + whole.bounds[0] - rough.bounds[0])
    views, aerials = [], []
    for azimuth in range(0, 360, 90):
        pose = look_at(whole.centre, direction_from_angles(azimuth, 5), 0.3)
        seen = render(whole, CAMERA, pose)
        image = np.where(seen.mask[..., None], seen.lit(), clutter(240, 240, np.random.default_rng(0)) // [4, 2, 2])
        views.append(
            Cutout("", image.astype(np.uint8), np.ones_like(seen.mask), np.zeros_like(seen.mask), CAMERA, pose)
        )
        aerials.append(seen.mask & ~render(rough, CAMERA, pose).mask)
    masks = np.array([view.mask for view in pixel_masks(views, rough, [None] * len(views), None, 4.0)])
    rows = np.any(aerials, axis=2)
    assert rows.sum(axis=1).min() > 12 and np.median(np.sum(aerials, axis=2)[rows]) <= 4
    assert (masks & aerials).any(axis=2)[rows].mean() > 0.85  # of its length
    assert np.median(masks.sum(axis=2)[rows]) <= 6


def test_an_estimated_camera_is_saved_for_locate(tmp_path, learned, command):
    camera = Camera(500, 500, 319.5, 239.5, 640, 480, (0.05, 0, 0, 0, 0))
    Library(tmp_path / "lib", method="eigenspace").learn(replace(learned, estimated_camera=camera))
    options = "--output", tmp_path / "sheet.png", "--save-camera", tmp_path / "camera.yaml"
    assert command("show", tmp_path / "lib", "carton", *options)[0] == 0
    assert Camera.load(tmp_path / "camera.yaml") == camera
    assert Library(tmp_path / "lib").object("carton").views[3].name == "carton/3.png"


def test_views_after_a_bump_are_dropped():
    assert agreeing(generated_object(6), [0] * 17 + [70] * 3) == list(range(17))


def test_a_view_in_which_the_object_is_half_hidden_is_left_out_and_one_on_edge_is_not():
    poses = orbit(CARTON, 16)
    views = [
        Cutout(str(index), image, np.ones_like(mask), mask, CAMERA, poses[index])
        for index, (image, mask) in enumerate(rendered(CARTON, poses))
    ]
    views[7].mask[130:] = False
    assert agreeing_views(views, Solid.block(1.5 * CARTON.bounds, 48))[1] == {"it is partly hidden in them": ["7"]}


@pytest.mark.parametrize("shape", [generated_object(0), labelled_bottle()], ids=["by its outline", "by its label"])
def test_an_object_turned_while_it_is_photographed_is_refused(shape):
    with pytest.raises(InputError, match="turned or moved"):
        agreeing(shape, np.linspace(0, 170, 24))


def test_frames_are_sharp_and_a_pause_costs_none():
    wall = clutter(240, 700, np.random.default_rng(0))
    offsets = [*range(0, 160, 8), *[160] * 40, *range(168, 320, 8)]
    frames = [wall[:, x : x + 320] if x % 16 else cv2.blur(wall[:, x : x + 320], (5, 5)) for x in offsets]
    chosen = np.array(offsets)[sharpest_along(frames, 8)[0]]
    assert len(chosen) == 8
    assert (chosen % 16 == 8).all()
    assert np.diff(chosen).max() <= 64


def test_a_box_on_an_upright_photograph_follows_the_stored_pixels(tmp_path):
    stored, exif = np.zeros((48, 64, 3), np.uint8), Image.Exif()
    stored[4:24, 40:58], exif[274] = 255, 6
    for index in range(8):
        Image.fromarray(stored).save(tmp_path / f"{index}.png", exif=exif)
    files = [PosedFile(tmp_path / f"{index}.png", Camera.from_fov(50, 64, 48), Pose()) for index in range(8)]
    shots = read_shots(files, ("3.png", Box(24, 40, 20, 18)), no_progress)
    assert (shots[3].photo.image == stored).all()
    assert shots[3].box == (40, 4, 18, 20)


@pytest.mark.parametrize(
    ("posed", "options", "status", "cause"),
    [
        (True, [], 2, "--units or --diameter"),
        (True, ["--units", "m", "--box", "99.png:0,0,50,50"], 2, "none of the photographs"),
        (True, ["--units", "m", "--box", "3.png:900,0,50,50"], 2, "240x240"),
        (True, ["--add", "--replace"], 2, "give one of them"),
        (False, [], 2, "--diameter"),
        (False, ["--board", "7x5"], 2, "--square"),
        (False, ["--board", "7x5", "--square", "35mm"], 1, "needs 8"),
    ],
)
def test_a_mistake_is_one_line_and_stores_nothing(tmp_path, nerf_folder, command, posed, options, status, cause):
    write_image(tmp_path / "0.png", np.zeros((48, 64, 3), np.uint8))
    ended, _, errors = command("learn", tmp_path / "lib", nerf_folder if posed else tmp_path, *options)
    assert (ended, errors.count("\n")) == (status, 1)
    assert cause in errors
    assert not (tmp_path / "lib").exists()
