import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import pdist

from posefold.geometry import Camera, Light, Pose, Shape, render
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.synthetic.objects import generated_object, l_bracket, labelled_bottle
from posefold.synthetic.scenes import random_pose, render_scene

CAMERA = Camera.from_fov(50, 96, 72)
UNLIT = Light(ambient=1, diffuse=0)


def thumbnail(shape, azimuth):
    pose = look_at(shape.centre, direction_from_angles(azimuth, 20), 3 * shape.radius)
    return render(shape, CAMERA, pose).albedo


def square(grey):
    corners = 0.1 * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)])
    return Shape(corners, [(0, 1, 2), (0, 2, 3)], np.full((4, 3), grey))


def test_a_seed_always_gives_the_same_object_and_no_two_seeds_look_alike():
    thumbnails = np.array([thumbnail(generated_object(seed), 20) for seed in range(72)])
    assert np.array_equal(thumbnail(generated_object(5), 20), thumbnails[5])
    blurred = [cv2.blur(image, (3, 3)).ravel() for image in thumbnails]
    object_values = 3 * thumbnails.any(axis=3).sum(axis=(1, 2)).mean()
    assert pdist(blurred, "cityblock").min() / object_values > 8  # grey levels


def test_only_its_label_tells_how_the_bottle_is_turned():
    front, side = thumbnail(labelled_bottle(), 0), thumbnail(labelled_bottle(), 90)
    assert np.array_equal(front.any(axis=2), side.any(axis=2))
    assert np.abs(front - side)[front.any(axis=2)].mean() > 15


def test_the_bracket_is_a_solid_with_the_volume_of_its_drawing():
    bracket = l_bracket()
    plates = 100 * 50 - 16 * 16 / 2 + 50 * 54 - np.pi * (9**2 + 5**2 + 2 * 4.5**2)
    solid = trimesh.Trimesh(1000 * bracket.vertices, bracket.faces, process=False)
    assert solid.is_watertight
    assert solid.volume == pytest.approx(6 * plates, rel=1e-3)


def test_a_random_pose_has_the_size_and_place_asked_for():
    bracket = l_bracket()
    centre = random_pose(bracket, CAMERA, np.random.default_rng(0), 30, at=(20, 50)).apply(bracket.centre)
    assert np.allclose(CAMERA.project(centre), (20, 50))
    assert CAMERA.fx * bracket.diameter / np.linalg.norm(centre) == pytest.approx(30)


def test_edges_are_anti_aliased_without_a_shift():
    pose = Pose(Pose().nudged(np.array([0, 0, 0.3, 0, 0, 0]), np.zeros(3)).rotation, (0.013, -0.021, 0.5))
    image = render_scene([(square(255), pose)], CAMERA, np.random.default_rng(0), 0, UNLIT, noise=0)[..., 0]
    moments = cv2.moments(image)
    assert moments["m00"] / 255 == pytest.approx((0.2 * CAMERA.fx / 0.5) ** 2, rel=2e-3)
    centroid = np.divide([moments["m10"], moments["m01"]], moments["m00"])
    assert np.allclose(centroid, CAMERA.project(pose.translation), atol=0.02)


@pytest.mark.parametrize("order", [1, -1])
def test_the_nearer_shape_hides_the_farther(order):
    placed = [(square(200), Pose(translation=(0, 0, 1))), (square(100), Pose(translation=(0.1, 0, 1.1)))]
    image = render_scene(placed[::order], CAMERA, np.random.default_rng(0), 7, UNLIT, noise=0)
    assert image[36, [10, 53, 62], 0].tolist() == [7, 200, 100]
