from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import trimesh

from posefold import Camera, Shape, Symmetry, Tracker
from posefold.geometry.find_symmetry import find_symmetry
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.library import LoadedLibrary
from posefold.records import KnownObject
from posefold.synthetic.clutter import clutter
from posefold.synthetic.scenes import render_scene

CAMERA = Camera.from_fov(50, 480, 360)


@pytest.fixture(scope="module")
def library():
    """A plain cube, and a method that finds nothing."""
    mesh = trimesh.creation.box([0.1] * 3)
    shape = Shape(mesh.vertices, mesh.faces)
    known = KnownObject("cube", shape, symmetry=find_symmetry(shape))
    return LoadedLibrary({"cube": known}, SimpleNamespace(locate=lambda query: []))


def test_a_printed_cube_is_found_from_its_plain_mesh(library):
    rng, cube = np.random.default_rng(0), library.objects["cube"]
    vertices = cube.shape.vertices
    printed = Shape(
        vertices, cube.shape.faces, None, 4 * vertices[:, :2] + 2 * vertices[:, 2:], clutter(64, 64, rng) // 3 + 160
    )
    truth = look_at(np.array([0.03, -0.05, 0]), direction_from_angles(35, 33), 0.55, roll=10)
    (found,) = Tracker(library, CAMERA).update(render_scene([(printed, truth)], CAMERA, rng, (50, 55, 60)))
    pose = cube.symmetry.nearest(found.camera_from_object, truth)
    assert pose.degrees_to(truth) < 2
    assert pose.translation == pytest.approx(truth.translation, abs=0.005)


def test_flat_squares_are_not_cubes(library):
    image = np.full((360, 480, 3), 220, np.uint8)
    cv2.fillPoly(image, [np.array([(60, 80), (170, 90), (165, 210), (50, 200)])], (20, 20, 20))
    cv2.rectangle(image, (260, 100), (380, 250), (40, 40, 40), -1)
    cv2.rectangle(image, (260, 100), (380, 160), (110, 110, 110), -1)
    assert Tracker(library, CAMERA).update(image) == []


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_declared_axis_may_have_any_length():
    mesh = trimesh.creation.cylinder(0.04, 0.1, sections=48)
    can = KnownObject("can", Shape(mesh.vertices, mesh.faces), symmetry=Symmetry(axes=(np.array([0.0, 0.0, 5.0]),)))
    truth = look_at(np.zeros(3), direction_from_angles(0, 35), 0.5)
    image = render_scene([(can.shape, truth)], CAMERA, np.random.default_rng(0), (50, 55, 60))
    (found,) = Tracker(LoadedLibrary({"can": can}, SimpleNamespace(locate=lambda query: [])), CAMERA).update(image)
    assert found.camera_from_object.translation == pytest.approx(truth.translation, abs=0.01)
