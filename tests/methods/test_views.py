from dataclasses import replace

import numpy as np
import pytest

from posefold.errors import LibraryError
from posefold.geometry import Camera, Light, Pose, render
from posefold.geometry.viewpoints import aim_at, direction_from_angles, look_at
from posefold.methods.views import ViewLocator, learn_views
from posefold.methods.views.angles import heading_offset
from posefold.methods.views.manifold import neighbour_pairs
from posefold.records import Box, KnownObject, Query, View
from posefold.synthetic.clutter import clutter
from posefold.synthetic.objects import generated_object, object_kind
from posefold.synthetic.parts import assemble, cylinder, moved
from posefold.synthetic.scenes import render_scene

CAMERA = Camera.from_fov(20, 128, 128)
WALL = 120, 150, 130


def front_label(tile):
    """Print on a third of the way round."""
    third = tile.shape[1] // 3
    tile[:] = 235, 230, 215
    tile[30:-30, third : 2 * third] = clutter(len(tile) - 60, third, np.random.default_rng(0)) // np.uint8([1, 2, 3])


BOTTLE = assemble(cylinder(34, 140, front_label, (235, 230, 215)) + moved(cylinder(16, 35, (30, 60, 170)), (0, 0, 140)))
THING = generated_object(0)


def seen(shape, azimuth, elevation=15, roll=0, radii=6.2):
    return look_at(shape.centre, direction_from_angles(azimuth, elevation), radii * shape.radius, roll)


def photograph(shape, pose, camera=CAMERA, background=WALL, light=None):
    return render_scene([(shape, pose)], camera, np.random.default_rng(0), background, light, noise=1)


def view_of(shape, azimuth, elevation=None, instance=None):
    pose = seen(shape, azimuth, 15 if elevation is None else elevation)
    return View(photograph(shape, pose), render(shape, CAMERA, pose).mask, azimuth % 360, elevation, instance)


def off_by(found, expected):
    return abs((found - expected + 180) % 360 - 180)


@pytest.fixture(scope="module")
def learned():
    """A bottle all round, and part of a sphere around a thing, at uneven steps."""
    objects = [
        KnownObject("bottle", views=tuple(view_of(BOTTLE, azimuth) for azimuth in range(0, 360, 15))),
        KnownObject("thing", views=tuple(view_of(THING, a, e) for a in (-30, -12, 10, 25, 45) for e in (10, 25, 40))),
    ]
    return objects, [learn_views(known) for known in objects]


@pytest.fixture(scope="module")
def locator(learned):
    return ViewLocator(*learned)


@pytest.mark.parametrize("azimuth", [4, 37.5, 355])
def test_azimuth_is_continuous_between_views(locator, azimuth):
    (found,) = locator.locate(Query(photograph(BOTTLE, seen(BOTTLE, azimuth))))
    assert found.object == "bottle" and found.view.elevation is None and found.view.heading is None
    assert off_by(found.view.azimuth, azimuth) < 1.5 and found.view.azimuth_std < 3


@pytest.mark.parametrize(("azimuth", "elevation"), [(0, 17), (33, 34)])
def test_elevation_is_continuous_too(locator, azimuth, elevation):
    (found,) = locator.locate(Query(photograph(THING, seen(THING, azimuth, elevation))))
    assert found.object == "thing"
    assert off_by(found.view.azimuth, azimuth) < 3 and found.view.elevation == pytest.approx(elevation, abs=3)


def test_a_blank_back_is_recognised_with_an_azimuth_that_is_unsure(locator):
    (found,) = locator.locate(Query(photograph(BOTTLE, seen(BOTTLE, 187))))
    assert found.object == "bottle" and found.view.azimuth_std > 10
    assert off_by(found.view.azimuth, 187) < 2.5 * found.view.azimuth_std


def test_with_four_views_the_azimuths_deviation_is_as_large_as_its_error():
    known = KnownObject("thing", views=tuple(view_of(THING, azimuth) for azimuth in range(0, 360, 90)))
    locator, azimuths = ViewLocator([known], [learn_views(known)]), np.arange(11, 360, 19)
    found = [locator.locate(Query(photograph(THING, seen(THING, azimuth))))[0].view for azimuth in azimuths]
    errors = off_by(np.array([view.azimuth for view in found]), azimuths)
    deviations = np.array([view.azimuth_std for view in found])
    assert np.mean(errors <= 2 * deviations) >= 0.9
    assert np.median(deviations) < 2 * 90 / np.sqrt(12)  # twice that of the nearest view's label


@pytest.mark.parametrize("roll", [12, -100])
def test_an_object_is_found_in_clutter_at_another_size_roll_and_light(locator, roll):
    camera = Camera.from_fov(25, 280, 224)
    pose = aim_at(camera.rays([180, 120])).inverse() @ seen(THING, 18, 25, roll, radii=9)
    found = locator.locate(Query(photograph(THING, pose, camera, None, Light((0.2, -0.6, -0.8), 0.45)), camera))
    assert [one.object for one in found] == ["thing"]
    assert off_by(found[0].view.azimuth, 18) < 4 and off_by(found[0].view.roll, roll) < 3
    assert found[0].box.overlap(Box.around(camera.project(pose.apply(THING.vertices)))) > 0.9


def test_a_half_hidden_object_keeps_its_angle(locator):
    image = photograph(THING, seen(THING, 18, 25))
    image[:, :62] = clutter(128, 62, np.random.default_rng(1))
    found = locator.locate(Query(image, min_score=0))[0]
    assert found.object == "thing" and off_by(found.view.azimuth, 18) < 4


@pytest.fixture(scope="module")
def belt():
    """Five bottles that all face one way, across a wide field."""
    camera = Camera.from_fov(60, 448, 168)
    placed = [(BOTTLE, Pose(translation=[x, 0, 0]) @ seen(BOTTLE, 5)) for x in np.linspace(-0.28, 0.28, 5)]
    return render_scene(placed, camera, np.random.default_rng(2)), camera


def test_five_bottles_have_five_azimuths_and_one_heading(locator, belt):
    found = sorted(locator.locate(Query(*belt)), key=lambda one: one.box.x)
    assert [one.object for one in found] == ["bottle"] * 5
    assert off_by(found[0].view.azimuth, found[-1].view.azimuth) > 40
    assert max(off_by(one.view.heading, 5) for one in found) < 3


def test_heading_keeps_the_sense_of_labels_that_run_the_other_way(learned, belt):
    bottle = learned[0][0]
    mirrored = replace(bottle, views=tuple(replace(view, azimuth=-view.azimuth % 360) for view in bottle.views))
    (found,) = ViewLocator([mirrored], [learn_views(mirrored)]).locate(Query(*belt, box=Box(20, 20, 65, 130)))
    assert off_by(found.view.heading, -5) < 3


def test_a_box_and_names_narrow_the_search(locator, belt):
    (found,) = locator.locate(Query(*belt, box=Box(200, 22, 48, 124), objects=frozenset({"bottle"})))
    assert found.box.centre == pytest.approx([223.5, 83.5], abs=4)
    assert locator.locate(Query(*belt, box=Box(200, 22, 48, 124), objects=frozenset({"thing"}))) == []


@pytest.mark.parametrize("size", [(1, 1), (3, 500), (20, 17), (150, 200)])
def test_nothing_is_found_in_clutter_or_a_blank_image_of_any_size(locator, size):
    assert locator.locate(Query(clutter(*size, np.random.default_rng(4)))) == []
    assert locator.locate(Query(np.zeros((*size, 3), np.uint8))) == []


def test_a_small_object_is_found_beside_a_large_one_on_a_plain_background(locator):
    camera = Camera.from_fov(20, 500, 400)
    placed = [(THING, Pose(translation=[-0.05, 0, 0]) @ seen(THING, 5, 20, radii=8))]
    placed += [(BOTTLE, Pose(translation=[0.45, 0, 0]) @ seen(BOTTLE, 5, radii=34))]
    image = render_scene(placed, camera, np.random.default_rng(0), WALL)
    assert {one.object for one in locator.locate(Query(image))} == {"thing", "bottle"}


def test_an_object_that_was_never_learned_is_not_reported(locator):
    stranger = generated_object(3)
    assert locator.locate(Query(photograph(stranger, seen(stranger, 10)))) == []


def test_a_category_recognises_a_new_member_and_its_direction():
    *members, new = [generated_object(seed) for seed in range(60) if object_kind(seed) == object_kind(0)][:3]
    views = [view_of(shape, a, 20, str(index)) for index, shape in enumerate(members) for a in range(0, 360, 45)]
    category = KnownObject("kind", views=tuple(views))
    locator = ViewLocator([category], [learn_views(category)])
    (found,) = locator.locate(Query(photograph(new, seen(new, 135, 20))))
    assert found.object == "kind" and off_by(found.view.azimuth, 135) < 10
    assert locator.locate(Query(photograph(BOTTLE, seen(BOTTLE, 0)))) == []


def test_the_ends_of_a_partial_circle_are_not_joined():
    pairs = neighbour_pairs(direction_from_angles(np.array([350.0, 0, 25, 30, 70]), np.zeros(5)))
    assert {tuple(sorted(pair)) for pair in pairs.tolist()} == {(0, 1), (1, 2), (2, 3), (3, 4)}


def test_heading_finds_the_tilt_of_a_camera_that_looks_down():
    pose = Pose(translation=[0.5, 0, 0]) @ look_at(np.zeros(3), direction_from_angles(0, 35), 1.0)
    viewer, up = pose.inverse().translation, (aim_at(pose.translation) @ pose).rotation[:, 2]
    offset = heading_offset(pose.translation, np.degrees(np.arctan2(up[0], -up[1])), None)
    assert offset == pytest.approx(-np.degrees(np.arctan2(viewer[1], viewer[0])), abs=1)


@pytest.mark.parametrize("name", ["layouts", "pairs", "frame_windows", "squares"])
def test_damaged_features_are_refused_before_a_compiled_loop_reads_them(learned, name):
    known, features = learned[0][0], learned[1][0]
    damaged = features[name] + 1000 if name in ("layouts", "pairs") else features[name][:, 1:]
    with pytest.raises(LibraryError, match="bottle"):
        ViewLocator([known], [features | {name: damaged}])
