"""The eigenspace, ilas and manifold methods, through a library."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from posefold import Library
from posefold.errors import UsageError
from posefold.features.background import with_masks
from posefold.formats.images import read_image
from posefold.geometry import Camera
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.methods import create_method
from posefold.records import Box, KnownObject, Query, View, no_progress
from posefold.synthetic.clutter import clutter
from posefold.synthetic.objects import generated_object, labelled_bottle
from posefold.synthetic.scenes import random_pose, render_scene

METHODS = "eigenspace", "ilas", "manifold"
CAMERA = Camera.from_fov(22, 128, 128)
shape_of = cache(generated_object)


@cache
def photograph(seed, azimuth, background=0):
    shape = shape_of(seed)
    pose = look_at(shape.centre, direction_from_angles(azimuth, 20), 6 * shape.radius)
    return render_scene([(shape, pose)], CAMERA, np.random.default_rng(0), (background,) * 3, noise=1)


def turntable(seed, azimuths=range(0, 180, 10), sense=1):
    views = (View(photograph(seed, turn), np.ones((128, 128), bool), sense * turn % 360) for turn in azimuths)
    return with_masks(KnownObject(f"thing{seed}", views=tuple(views)))


def locator_of(name, objects, **settings):
    method = create_method(name, settings)
    return method.locator(objects, [method.learn(objects, no_progress)])


@pytest.fixture(scope="module", params=METHODS)
def library(request, tmp_path_factory):
    """The second object's labels count the other way round."""
    path = tmp_path_factory.mktemp(request.param) / "things.lib"
    Library(path, method=request.param).learn(turntable(0), turntable(1, sense=-1))
    return Library(path)


@pytest.mark.parametrize(("seed", "turn", "label"), [(0, 64, 64), (1, 106, 254)])
def test_an_unseen_view_is_named_and_placed_between_the_learned_ones(library, seed, turn, label):
    (found,) = library.locate(photograph(seed, turn))
    assert (found.object, found.view.azimuth) == (f"thing{seed}", pytest.approx(label, abs=3))
    assert found.view.elevation is None and found.camera_from_object is None


def test_another_plain_background_and_place_change_only_the_box(library):
    image = np.pad(photograph(0, 60, background=255), [(90, 10), (30, 150), (0, 0)], constant_values=255)
    (found,) = library.locate(image)
    assert (found.object, found.view.azimuth) == ("thing0", pytest.approx(60, abs=4))
    assert found.box.overlap(Box.around(np.argwhere(image.min(axis=2) < 230)[:, ::-1])) > 0.9


def test_a_box_picks_one_of_two_objects(library):
    image = np.hstack([photograph(0, 60), photograph(1, 100)])
    assert [found.object for found in library.locate(image, box=Box(128, 0, 128, 128))] == ["thing1"]


def test_what_was_not_learned_or_not_asked_for_is_not_found(library):
    for image in (photograph(2, 60), clutter(128, 128, np.random.default_rng(0)), np.zeros((5, 9, 3), np.uint8)):
        assert not library.locate(image)
    assert not library.locate(photograph(0, 60), objects=["thing1"])


@pytest.mark.parametrize("method", METHODS)
def test_learning_and_forgetting_refit_down_to_one_view_of_one_object(tmp_path, method):
    library = Library(tmp_path / "things.lib", method=method)
    library.learn(turntable(0, [60]))
    library.learn(turntable(1, [100]))
    assert [library.locate(photograph(*view))[0].object for view in [(0, 60), (1, 100)]] == ["thing0", "thing1"]
    library.forget("thing0")
    assert not library.locate(photograph(0, 60))
    assert library.locate(photograph(1, 100))[0].view.azimuth == 100


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("ilas", {"grid": "3", "overlap": "3", "subdivisions": "5", "ranking": "full", "robust": "true"}),
        ("manifold", {"delta_m": "6", "weight": "printed", "vector": "printed", "whiten": "false"}),
        ("manifold", {"detector": "orb", "clustering": "ward", "descriptor": "pixels"}),
    ],
)
def test_options_as_typed(method, settings):
    locator = locator_of(method, [turntable(seed, range(40, 120, 10)) for seed in (0, 1)], **settings)
    (found,) = locator.locate(Query(photograph(1, 100)))
    assert (found.object, found.view.azimuth) == ("thing1", pytest.approx(100, abs=1))


@pytest.mark.parametrize("method", ["eigenspace", "ilas"])
def test_a_mesh_gets_a_coarse_pose_at_any_roll(method):
    shape, camera = shape_of(0), Camera.from_fov(40, 320, 240)
    pose = look_at(shape.centre + 0.3 * shape.radius, direction_from_angles(70, 27), 7 * shape.radius, roll=130)
    image = render_scene([(shape, pose)], camera, np.random.default_rng(0), (128, 128, 128))
    locator = locator_of(method, [KnownObject("thing", shape)])
    (found,) = locator.locate(Query(image, camera))
    assert found.camera_from_object.degrees_to(pose) < 12
    assert np.linalg.norm(found.camera_from_object.translation - pose.translation) < 0.5 * shape.radius
    with pytest.raises(UsageError, match="camera"):
        locator.locate(Query(image))


def test_manifold_regresses_six_degrees_of_freedom_with_a_network_that_never_saw_the_object():
    method, objects = create_method("manifold", {"pairs": 200}), [KnownObject("thing", shape_of(3))]
    other = method.learn([KnownObject("bottle", labelled_bottle())], no_progress)
    features = method.learn(objects, no_progress) | {key: other[key] for key in other if key.startswith("rigid.")}
    locator, camera, rng, errors = (
        method.locator(objects, [features]),
        Camera.from_fov(50, 480, 360),
        np.random.default_rng(0),
        [],
    )
    for _ in range(5):
        pose = random_pose(shape_of(3), camera, rng, 200)
        box = Box.around(camera.project(pose.apply(shape_of(3).vertices)))
        (found,) = locator.locate(Query(render_scene([(shape_of(3), pose)], camera, rng), camera, box))
        turn = Rotation.from_matrix(found.camera_from_object.rotation @ pose.rotation.T).as_rotvec(degrees=True)
        errors.append([*turn, *100 * (found.camera_from_object.translation - pose.translation) / pose.translation[2]])
    # The learned views lie 18 degrees apart. Translation is in percent of the distance.
    assert (np.median(np.abs(errors), axis=0) < [1.5, 1.5, 1, 0.3, 0.3, 1]).all()


@pytest.mark.parametrize("method", METHODS)
def test_real_photographs(data, method):
    def coil(number, azimuth):
        return read_image(data / f"coil-100/obj{number}__{azimuth}.jpg")

    def learned(number):
        views = (View(coil(number, turn), np.ones((128, 128), bool), turn) for turn in range(0, 120, 10))
        return with_masks(KnownObject(str(number), views=tuple(views)))

    locator = locator_of(method, [learned(number) for number in (13, 14, 17)])
    for number in (13, 14, 17):
        (found,) = locator.locate(Query(coil(number, 45)))
        assert (found.object, found.view.azimuth) == (str(number), pytest.approx(45, abs=5))
