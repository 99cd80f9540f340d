from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from posefold.geometry import Camera, Pose, Shape, Symmetry, render
from posefold.geometry.viewpoints import aim_at, direction_from_angles, look_at
from posefold.methods.detections import canonical_pose, pose_detection
from posefold.records import Box, KnownObject

CAMERA = Camera.from_fov(60, 640, 480)
_BOX = trimesh.creation.box((0.1, 0.06, 0.04))
BRICK = KnownObject("brick", Shape(_BOX.vertices + np.array([0.3, -0.2, 0.1]), _BOX.faces))  # far from its origin


def seen_from(azimuth, elevation, roll=0, pixel=(319.5, 239.5)):
    aimed_from_object = look_at(BRICK.shape.centre, direction_from_angles(azimuth, elevation), 0.6, roll)
    return aim_at(CAMERA.rays(pixel)).inverse() @ aimed_from_object


@pytest.mark.parametrize("pixel", [(319.5, 239.5), (600, 40)])
def test_the_view_is_taken_along_the_line_of_sight(pixel):
    view = pose_detection(BRICK, CAMERA, seen_from(212, 35, -20, pixel), 1).view
    assert (view.azimuth, view.elevation, view.roll) == pytest.approx((212, 35, -20))


def test_heading_stays_put_while_an_object_slides_across_the_image():
    slid = Pose(translation=(0.6 * np.tan(np.radians(20)), 0, 0)) @ seen_from(100, 0)
    view = pose_detection(BRICK, CAMERA, slid, 1).view
    assert (view.heading, view.azimuth) == pytest.approx((100, 80))


@pytest.mark.parametrize("pixel", [(300, 200), (630, 470)])
def test_the_box_is_that_of_the_rendered_object_inside_the_image(pixel):
    pose = seen_from(40, 25, 10, pixel)
    drawn = Box.around(np.argwhere(render(BRICK.shape, CAMERA, pose).mask)[:, ::-1])
    assert np.abs(np.subtract(pose_detection(BRICK, CAMERA, pose, 1).box, drawn)).max() <= 2


@pytest.mark.parametrize("elevation", [0, 40, -70])
def test_uncertainties_match_those_of_sampled_poses(elevation):
    rng = np.random.default_rng(0)
    factor = rng.normal(size=(6, 6)) * np.array([0.004, 0.002, 0.006, 0.0002, 0.0002, 0.001])[:, None]
    pose = seen_from(130, elevation, 25, (520, 120))
    found = pose_detection(BRICK, CAMERA, pose, 1, factor @ factor.T)

    samples = [pose.nudged(factor @ normal, BRICK.shape.centre) for normal in rng.normal(size=(2000, 6))]
    turns = Rotation.from_matrix([sample.rotation @ pose.rotation.T for sample in samples]).as_rotvec()
    sampled = np.cov(np.hstack([turns, [sample.translation for sample in samples]]).T)
    spread = np.sqrt(np.diag(sampled))
    assert np.abs((found.covariance - sampled) / np.outer(spread, spread)).max() < 0.1
    assert found.rotation_std == pytest.approx(np.degrees(np.sqrt((turns**2).sum(axis=1).mean())), rel=0.05)
    assert found.translation_std == pytest.approx(spread[3:], rel=0.05)
    viewers = np.array([sample.inverse().translation for sample in samples]) - BRICK.shape.centre
    azimuths = np.degrees(np.arctan2(viewers[:, 1], viewers[:, 0]))
    assert found.view.azimuth_std == pytest.approx(azimuths.std(), rel=0.06)


def test_azimuth_is_unknown_from_straight_above():
    found = pose_detection(BRICK, CAMERA, seen_from(0, 90), 1, 1e-4 * np.eye(6))
    assert found.view.azimuth_std == pytest.approx(np.arange(0, 360, 0.01).std(), rel=1e-3)


def test_poses_that_look_alike_get_one_answer():
    brick = replace(BRICK, symmetry=Symmetry.about(np.array([0, 0, 1.0]), 2, BRICK.shape.centre))
    for azimuth in (50, 230):
        assert np.allclose(canonical_pose(brick, seen_from(azimuth, 20)).matrix, seen_from(50, 20).matrix)
