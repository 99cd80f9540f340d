"""The shape that is built from exact masks, against the one that they were drawn from."""

import numpy as np
import pytest
import trimesh

from posefold import Camera, Shape
from posefold.capture.reconstruction.hull import padded_bounds
from posefold.capture.reconstruction.modelling import model_shape
from posefold.capture.reconstruction.shots import Cutout
from posefold.geometry import render
from posefold.geometry.viewpoints import look_at, sphere_directions

CAMERA = Camera.from_fov(25, 320, 320)


def test_a_thin_part_that_one_mask_lacks_is_kept():
    cube = trimesh.creation.box([0.05] * 3)
    both = cube + trimesh.creation.cylinder(0.0025, 0.05).apply_translation([0, 0, 0.05])
    whole, views = Shape(both.vertices, both.faces), []
    for index, direction in enumerate(sphere_directions(16)):
        pose = look_at(whole.centre, direction, 0.35)
        mask = render(Shape(cube.vertices, cube.faces) if index == 8 else whole, CAMERA, pose).mask
        views.append(Cutout(str(index), np.zeros((320, 320, 3), np.uint8), np.ones_like(mask), mask, CAMERA, pose))
    assert model_shape(views, padded_bounds(whole, 0.05), None).bounds[1, 2] == pytest.approx(0.075, abs=0.003)
