import numpy as np
import pytest
import trimesh
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from posefold.evaluation.metrics import Model, match_by_score, pose_errors, view_error
from posefold.geometry import Camera, Pose, Shape, Symmetry

CAMERA = Camera(500, 500, 320, 240)
SQUARE = Shape(0.05 * np.array([(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)]), [(0, 1, 2), (0, 2, 3)])
AHEAD = Pose(translation=(0, 0, 1))


def turned(axes, *degrees):
    return Pose(Rotation.from_euler(axes, np.squeeze(degrees), degrees=True).as_matrix())


def test_a_sideways_shift_moves_every_vertex_alike():
    errors = pose_errors(Pose(translation=(0.006, 0.008, 1)), AHEAD, Model(SQUARE, 0.1, Symmetry()), CAMERA)
    assert errors == pytest.approx((0.1, 0.1, 5, 5, 0.1, 0, 0.01))


def test_a_turn_moves_the_vertices_off_its_axis_by_a_chord():
    errors = pose_errors(AHEAD @ turned("x", 60), AHEAD, Model(SQUARE, 0.1, Symmetry()), CAMERA)
    assert (errors.mssd, errors.add, errors.degrees) == pytest.approx((0.5, 0.25, 60))


def test_a_discrete_symmetry_forgives_its_steps_and_nothing_else():
    model = Model(SQUARE, 0.1, Symmetry.about(np.eye(3)[2], 4, np.zeros(3)))
    errors = pose_errors(AHEAD @ turned("z", 100), AHEAD, model, CAMERA)
    assert (errors.degrees, errors.mssd) == pytest.approx((10, np.sin(np.radians(5))))


def test_both_kinds_of_symmetry_combine():
    rod = trimesh.creation.cylinder(0.02, 0.1)
    symmetry = Symmetry((turned("x", 180),), (np.eye(3)[2],))
    model = Model(Shape(rod.vertices, rod.faces), 0.108, symmetry)
    errors = pose_errors(AHEAD @ turned("xz", 180, 77.7), AHEAD, model, CAMERA)
    assert errors.mssd < 0.005
    assert errors.degrees < 1e-6


def test_add_s_runs_from_each_true_vertex_to_the_nearest_estimated_one():
    points = np.random.default_rng(0).uniform(-0.05, 0.05, (40, 3))
    model = Model(Shape(points, [(0, 1, 2)]), 0.1, Symmetry((turned("z", 180),)))
    estimate = Pose(translation=(0.03, 0, 1)) @ turned("y", 40)
    expected = cdist(AHEAD.apply(points), estimate.apply(points)).min(axis=1).mean()
    assert pose_errors(estimate, AHEAD, model, CAMERA).add_s == pytest.approx(expected / 0.1)


def test_each_copy_is_claimed_once_by_the_best_estimate_that_is_near_enough():
    errors = np.array([[3.0, 9.0], [1.0, 5.0]])
    assert match_by_score(errors, np.array([1, 2, 4, 6])).T.tolist() == [[-1, -1], [1, -1], [0, -1], [0, 1]]


@pytest.mark.parametrize(
    ("angles", "degrees"),
    [((358, None, 3, None), 5), ((0, 60, 180, 60), 60), ((10, 90, 200, 90), 0), ((10, None, 30, 45), 20)],
)
def test_view_error_is_the_angle_between_directions(angles, degrees):
    assert view_error(*angles) == pytest.approx(degrees, abs=1e-9)


def test_a_ball_forgives_every_turn():
    ball = trimesh.creation.icosphere(1, 0.05)
    model = Model(Shape(ball.vertices, ball.faces), 0.1, Symmetry(axes=tuple(np.eye(3))))
    errors = pose_errors(Pose(translation=(0.01, 0, 1)) @ turned("xyz", 50, 70, 110), AHEAD, model, CAMERA)
    assert (errors.mssd, errors.add, errors.degrees) == pytest.approx((0.1, 0.1, 0), abs=1e-6)
