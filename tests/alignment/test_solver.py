"""The solver and its residuals, against finite differences and known poses."""

import numpy as np
import pytest

from posefold import Camera, Pose
from posefold.alignment.depth import SurfacePoints
from posefold.alignment.evidence import STEP
from posefold.alignment.keypoints import Correspondences, WeighedCorrespondences
from posefold.alignment.lines import EdgeLines
from posefold.alignment.plane import Contacts
from posefold.alignment.solver import InCamera, Prior, centred, project_along, solve, uncentred
from posefold.geometry import Plane
from posefold.geometry.sampling import pixel_grid
from posefold.geometry.vectors import unit

CAMERA = Camera(500, 500, 99.5, 99.5, 200, 200)
ORIGIN = np.zeros(3)
TRUTH = Pose().nudged(np.array([0.3, -0.5, 0.2, 0.02, -0.01, 0.6]), ORIGIN)
SIDE_FROM_CAMERA = Pose().nudged(np.array([0.1, 0.9, 0.0, 0.0, 0.02, 0.1]), np.array([0.0, 0.0, 0.6]))
POINTS = np.random.default_rng(0).uniform(-0.05, 0.05, (40, 3))
NORMALS = unit(np.random.default_rng(1).normal(size=(40, 2)))
WHITENING = np.random.default_rng(5).normal(size=(len(POINTS), 2, 2))


def pixels(pose):
    return CAMERA.project(pose.apply(POINTS))


def numerical_jacobian(measure):
    """Of a measurement of the pose, by a step for `Pose.nudged` at the truth."""
    steps = 1e-6 * np.eye(6)
    gaps = [measure(TRUTH.nudged(step, ORIGIN)) - measure(TRUTH.nudged(-step, ORIGIN)) for step in steps]
    return np.reshape(gaps, (6, -1)).T / 2e-6


def lines_at_the_truth():
    """Each line holds one overwhelming edge, exactly where the true pose puts it."""
    odds = np.zeros((len(POINTS), int(2 * 8 / STEP) + 1))
    odds[:, odds.shape[1] // 2] = 1e9
    return EdgeLines(POINTS, NORMALS, odds, centred(TRUTH, ORIGIN), CAMERA.fx)


def test_a_projection_and_its_jacobian_match_the_camera():
    jacobian = np.empty(6)
    along = project_along(centred(TRUTH, ORIGIN), CAMERA.fx, POINTS[0], *NORMALS[0], jacobian)
    assert along == pytest.approx((pixels(TRUTH)[0] - CAMERA.cx) @ NORMALS[0])
    assert jacobian == pytest.approx(numerical_jacobian(lambda pose: pixels(pose)[0] @ NORMALS[0])[0], abs=1e-3)


@pytest.mark.parametrize(
    ("residuals", "measure"),
    [
        (Correspondences(POINTS, pixels(TRUTH), CAMERA), pixels),
        (lines_at_the_truth(), lambda pose: (pixels(pose) * NORMALS).sum(axis=1)),
        (
            InCamera(Correspondences(POINTS, pixels(SIDE_FROM_CAMERA @ TRUTH), CAMERA), SIDE_FROM_CAMERA),
            lambda pose: pixels(SIDE_FROM_CAMERA @ pose),
        ),
        (
            WeighedCorrespondences(POINTS, pixels(TRUTH) - (CAMERA.cx, CAMERA.cy), WHITENING, CAMERA.fx, 1),
            lambda pose: np.einsum("nij,nj->ni", WHITENING, pixels(pose)),
        ),
    ],
    ids=["keypoints", "edges", "another camera", "keypoints with covariances"],
)
def test_the_normal_equations_match_finite_differences(residuals, measure):
    """Up to the common weight: JᵀJ at the truth, and JᵀJ times the way back from a pose beside it."""
    jacobian, step = numerical_jacobian(measure), 1e-4 * np.array([1, -2, 1, 0.1, 0.1, -0.3])
    at_truth, beside = residuals.linearise(
        np.array([centred(TRUTH.nudged(k * step, ORIGIN), ORIGIN) for k in (0, 1)]), 2
    )
    expected = jacobian.T @ jacobian
    assert at_truth[:, :6] / at_truth[0, 0] == pytest.approx(expected / expected[0, 0], rel=1e-3, abs=1e-4)
    assert np.linalg.solve(beside[:, :6], beside[:, 6]) == pytest.approx(-step, rel=0.1)


def test_the_normal_equations_of_a_table_match_finite_differences():
    table, step = Plane(unit(np.array([0.1, -0.6, -0.8])), -0.5), np.array([0.02, -0.01, 0.03, 0.001, 0.002, -0.01])
    jacobian = numerical_jacobian(lambda pose: table.heights(pose.apply(POINTS)))
    (system,) = Contacts(POINTS, table, len(POINTS)).linearise(centred(TRUTH, ORIGIN)[None], 1)
    assert system[:, :6] == pytest.approx(jacobian.T @ jacobian, abs=1e-6)
    assert system[:, 6] @ step == pytest.approx(-table.heights(TRUTH.apply(POINTS)) @ jacobian @ step)


def test_the_normal_equations_of_depth_match_finite_differences():
    """The sensor sees a wall, and the points lie on it at the true pose, but for the rounding to pixels."""
    fine = Camera(5000, 5000, 999.5, 999.5, 2000, 2000)
    normal = unit(np.array([0.2, 0.1, -1.0]))
    own, wall = normal @ TRUTH.rotation, Plane(normal, normal @ TRUTH.translation)
    points = POINTS - np.outer(POINTS @ own, own)
    residuals = SurfacePoints(points, np.tile(own, (40, 1)), wall.ranges(fine.rays(pixel_grid(2000))), fine)
    jacobian = numerical_jacobian(lambda pose: wall.heights(pose.apply(points)))
    step, expected = 1e-3 * np.array([3, -4, 1, 0.1, 0.1, -0.5]), jacobian.T @ jacobian
    (system,) = residuals.linearise(centred(TRUTH.nudged(step, ORIGIN), ORIGIN)[None], 200)
    weight = system[5, 5] / expected[5, 5]
    assert system[:, :6] / weight == pytest.approx(expected, rel=0.03, abs=0.2)
    assert system[:, 6] / weight == pytest.approx(-expected @ step, rel=0.1, abs=3e-5)


def test_a_prior_pulls_by_the_step_back_to_it():
    step, information = np.array([0.02, -0.01, 0.03, 0.001, 0.002, -0.01]), np.diag([1.0, 2, 3, 4, 5, 6])
    (system,) = Prior(centred(TRUTH, ORIGIN), information).linearise(
        centred(TRUTH.nudged(step, ORIGIN), ORIGIN)[None], 1
    )
    assert system == pytest.approx(np.column_stack([information, -information @ step]))


def test_a_prior_pulls_alike_in_another_camera():
    rng, other = np.random.default_rng(0), Pose.from_euler("xyz", [20, -30, 50], [0.1, 0.2, -0.1])
    prior, poses = Prior(centred(TRUTH, ORIGIN), np.cov(rng.normal(size=(6, 20)))), centred(other, ORIGIN)[None]
    through = InCamera(prior, other.inverse()).linearise(poses, 1)
    assert prior.seen_from(other).linearise(poses, 1) == pytest.approx(through)


def test_a_third_of_wrong_matches_does_not_move_the_pose():
    seen = pixels(TRUTH)
    seen[::3] += np.random.default_rng(2).uniform(15, 40, seen[::3].shape)
    start = centred(TRUTH.nudged(np.array([0.1, -0.1, 0.1, 0.005, 0.005, 0.04]), ORIGIN), ORIGIN)
    poses, _ = solve([Correspondences(POINTS, seen, CAMERA)], start[None], [8, 4, 2, 1, 1, 1, 0.5, 0.5], 1, 1)
    assert uncentred(poses[0], ORIGIN).matrix == pytest.approx(TRUTH.matrix, abs=1e-4)


def test_a_second_camera_fixes_the_distance():
    rng = np.random.default_rng(3)
    front, side = (pixels(pose) + rng.normal(0, 0.5, (40, 2)) for pose in (TRUTH, SIDE_FROM_CAMERA @ TRUTH))
    both = [Correspondences(POINTS, front, CAMERA), InCamera(Correspondences(POINTS, side, CAMERA), SIDE_FROM_CAMERA)]
    start = centred(TRUTH.nudged(np.array([0.03, 0, 0, 0, 0, 0.01]), ORIGIN), ORIGIN)[None]
    (_, alone), (poses, together) = (solve(chosen, start, [8, 4, 2, 1, 1, 1], 1, 1) for chosen in (both[:1], both))
    assert np.linalg.inv(together[0])[5, 5] < np.linalg.inv(alone[0])[5, 5] / 20
    assert poses[0, :, 3] == pytest.approx(TRUTH.translation, abs=4e-4)
