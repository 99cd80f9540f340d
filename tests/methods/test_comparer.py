"""The comparer's answers, against the poses and the occluders that the scenes were rendered with."""

from types import SimpleNamespace

import numpy as np
import pytest

from posefold import Camera
from posefold.geometry.crop import Photo
from posefold.methods.shapes.comparer import STRIDE, compare
from posefold.methods.shapes.refine import fine_fit
from posefold.synthetic.objects import generated_object
from posefold.synthetic.scenes import random_pose, render_scene

CAMERA = Camera.from_fov(60, 640, 480)
DRILL = generated_object(0)


def known(shape):
    return SimpleNamespace(shape=shape, photographs=None)


def scene(seed):
    rng = np.random.default_rng(seed)
    truth = random_pose(DRILL, CAMERA, rng, 160, (320, 240))
    return render_scene([(DRILL, truth)], CAMERA, rng), truth


@pytest.mark.parametrize("shape", [DRILL, DRILL.without_colour()], ids=["printed", "plain"])
def test_three_steps_bring_a_rough_pose_home(shape):
    errors = []
    for seed in range(5):
        image, truth = scene(seed)
        pose = truth.nudged(np.array([0.2, -0.2, 0.15, 0.01, -0.01, 0.06]), DRILL.centre)  # 18 degrees
        for _ in range(3):
            pose = compare(known(shape), Photo(image, CAMERA), pose).moved
        errors.append(pose.degrees_to(truth))
    assert np.median(errors) < 4


def test_the_true_pose_is_right_and_a_half_turn_or_an_empty_place_is_not():
    image, truth = scene(1)
    steps = np.zeros(6), np.array([0, 0, np.pi, 0, 0, 0]), np.array([0, 0, 0, 1.8 * DRILL.radius, 0, 0])
    true, *wrong = (compare(known(DRILL), Photo(image, CAMERA), truth.nudged(one, DRILL.centre)) for one in steps)
    assert true.right > 2 and true.same_paint > 1
    assert all(one.right < -3 for one in wrong)


def test_what_lies_behind_a_bar_is_not_visible():
    image, truth = scene(2)
    image[:, 300:335] = 40, 90, 160
    comparison = compare(known(DRILL), Photo(image, CAMERA), truth)
    pixels = STRIDE * np.argwhere(comparison.is_drawn)[:, ::-1] + STRIDE // 2
    columns = comparison.crop.source_pixels(CAMERA, pixels)[:, 0]
    is_behind = (columns > 299.5) & (columns < 334.5)
    assert 0.2 < is_behind.mean() < 0.6
    assert np.mean((comparison.visibility[comparison.is_drawn] < 0.5) == is_behind) > 0.9


def test_edges_behind_a_bar_are_not_looked_for():
    image, truth = scene(2)
    image[:, 300:335] = 40, 90, 160
    comparison = compare(known(DRILL), Photo(image, CAMERA), truth)
    fit = fine_fit(DRILL, Photo(image, CAMERA).behind([comparison.occluder]), comparison.moved, comparison.prior)
    from_middle = np.abs(CAMERA.project(truth.apply(fit.edges.points))[:, 0] - 317)
    assert fit.seen[from_middle < 12].mean() < 0.1
    assert fit.seen[from_middle > 24].mean() > 0.9
    assert fit.camera_from_object.degrees_to(truth) < 1
