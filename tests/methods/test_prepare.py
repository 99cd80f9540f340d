"""Preparing an image, against the sharp, white-lit original that each test spoils."""

import cv2
import numpy as np
import pytest

from posefold import Camera
from posefold.geometry.crop import Photo
from posefold.methods.shapes.motion_blur import find_motion
from posefold.methods.shapes.prepare import held_still, in_white_light, prepared
from posefold.synthetic.clutter import clutter

CAMERA = Camera.from_fov(60, 640, 480)
SHARP = clutter(480, 640, np.random.default_rng(0))


def gap(image, other):
    return cv2.absdiff(image, other)[40:-40, 40:-40].mean()


def moved(image, way, gamma):
    """Average the light of the image at many places along the way."""
    shifts = [np.column_stack([np.eye(2), share * np.array(way)]) for share in (np.arange(30) - 14.5) / 30]
    light = (image / np.float32(255)) ** gamma
    mean = np.mean([cv2.warpAffine(light, one, (640, 480), borderMode=cv2.BORDER_REFLECT) for one in shifts], axis=0)
    return np.uint8(np.rint(255 * mean ** (1 / gamma)))


@pytest.mark.parametrize(("way", "gamma"), [((15, 0), 1), ((0, 9), 2.2), ((12.4, -8.5), 2.2), ((20, 17), 1)])
def test_the_blur_of_a_moving_camera_is_measured_and_undone(way, gamma):
    blurred = moved(SHARP, way, gamma)
    found = find_motion(blurred).way
    assert min(np.linalg.norm(found - way), np.linalg.norm(found + way)) < 0.8
    assert gap(held_still(Photo(blurred, CAMERA)).image, SHARP) < 0.85 * gap(blurred, SHARP)


def test_a_bar_and_a_chequered_cloth_are_not_taken_for_motion():
    bar, cloth = np.full_like(SHARP, 90), np.indices((480, 640, 3))[:2] // 12
    bar[100:380, 300:315] = 230
    for image in SHARP, bar, np.uint8(60 + 150 * (cloth.sum(axis=0) % 2)), cv2.GaussianBlur(SHARP, (0, 0), 3):
        assert find_motion(image) is None


def test_a_lamps_colour_is_taken_out():
    assert in_white_light(Photo(SHARP, CAMERA)) is None
    warm = np.uint8(SHARP * (1, 0.8, 0.55))
    means = in_white_light(Photo(warm, CAMERA)).image.mean(axis=(0, 1)) / SHARP.mean(axis=(0, 1))
    assert means / means.mean() == pytest.approx(1, abs=0.05)


def test_an_enlarged_image_is_reduced_unless_a_small_sharp_thing_is_in_it():
    camera, large = CAMERA.resized(2560, 1920), cv2.resize(SHARP, (2560, 1920), interpolation=cv2.INTER_CUBIC)
    assert prepared(large, camera).camera.width < 750
    large[900:940, 1200:1240] = SHARP[200:400:5, 200:400:5]
    assert prepared(large, camera).camera == camera
