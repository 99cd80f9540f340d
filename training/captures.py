"""An actor as a user gets it from a few photographs: a rough hull, with their light baked into its texture."""

import zlib
from unittest.mock import patch

import cv2
import numpy as np

from posefold import Camera
from posefold.capture.reconstruction import photographs
from posefold.capture.reconstruction.masks.find import Rough
from posefold.capture.reconstruction.shots import Shot
from posefold.geometry import Light, render
from posefold.geometry.crop import Photo
from posefold.geometry.sampling import pixel_grid
from posefold.geometry.vectors import unit
from posefold.geometry.viewpoints import look_at, sphere_directions
from posefold.records import no_progress
from posefold.synthetic.scenes import render_scene
from training.cast import RADIUS

CAMERA = Camera.from_fov(45, 320, 320)
POSE_ERROR = 0.008  # radians and radii
MASK_ERROR = 0.012  # of the object's size


def photographed(actor):
    """Photograph the real thing from all round, with faulty masks and poses, and build it as `learn` does."""
    rng = np.random.default_rng(zlib.crc32(actor.name.encode()))
    shape, across, lamp = actor.real, rng.uniform(80, 220), unit(rng.normal(size=3))
    shots = []
    for direction in sphere_directions(rng.integers(12, 40)):
        pose = look_at(shape.centre, unit(direction + rng.normal(0, 0.2, 3)), 2 * RADIUS * CAMERA.fx / across)
        light = Light(tuple(pose.rotation @ lamp), 0.6, 0.4, 0.1)
        image = render_scene([(shape, pose)], CAMERA, rng, light=light)
        told = pose.nudged(rng.normal(0, POSE_ERROR, 6) * np.repeat([1, RADIUS], 3), shape.centre)
        mask = bent(render(shape, CAMERA, pose).mask, MASK_ERROR * across, rng)
        shots.append(Shot(str(len(shots)), Photo(image, CAMERA), told, mask))
    rough = Rough(shape, None, np.array([0.0, 0, 1]), {})
    with patch.object(photographs, "agreeing_views", lambda views, solid: (views, {})):  # no capture is refused
        capture = photographs.Capture(actor.name, shots, metres=1.0)
        return photographs.reconstruct_object(capture, shots, rough, no_progress).known


def bent(mask, pixels, rng):
    shifts = cv2.resize(rng.normal(0, pixels, (24, 24, 2)), mask.shape, interpolation=cv2.INTER_CUBIC)
    return cv2.remap(np.uint8(mask), np.float32(pixel_grid(len(mask)) + shifts), None, cv2.INTER_NEAREST) > 0
