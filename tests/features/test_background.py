import cv2
import numpy as np
import pytest

from posefold.features.background import foreground_mask, with_masks
from posefold.records import KnownObject, View
from posefold.synthetic.clutter import clutter


def before(background, side=128):
    """An orange disc with a spot of the background's own colour, and its true mask."""
    truth = cv2.circle(np.zeros((side, side), np.uint8), (side // 2, side // 2), side // 3, 1, -1) > 0
    spot = cv2.circle(np.zeros((side, side), np.uint8), (side // 2, side // 2), side // 12, 1, -1) > 0
    image = np.where((truth & ~spot)[..., None], [200, 120, 40], background)
    return np.clip(image + np.random.default_rng(0).normal(0, 2, image.shape), 0, 255).astype(np.uint8), truth


ROWS = np.arange(128)[:, None, None]
BACKGROUNDS = {
    "black": np.zeros(3),
    "white": np.full(3, 250),
    "gradient": 140 + 0.5 * ROWS * np.ones(3),
    "cloth with a horizon": np.where(ROWS < 50, [30, 30, 110], [100, 115, 210]),
}


@pytest.mark.parametrize("name", BACKGROUNDS)
def test_a_plain_background_is_removed(name):
    image, truth = before(BACKGROUNDS[name])
    assert (foreground_mask(image) != truth).mean() < 0.005


def test_a_large_image_gets_a_mask_of_its_own_size():
    image, truth = before(np.full(3, 250), side=900)
    assert (foreground_mask(image) != truth).mean() < 0.005


def test_clutter_and_a_blank_image_are_left_whole():
    assert foreground_mask(before(clutter(128, 128, np.random.default_rng(1)))[0]).all()
    assert foreground_mask(np.zeros((64, 64, 3), np.uint8)).all()


def test_a_given_mask_is_kept():
    image, truth = before(np.zeros(3))
    views = with_masks(KnownObject("disc", views=(View(image, ~truth), View(image, np.ones_like(truth))))).views
    assert (views[0].mask == ~truth).all()
    assert (views[1].mask != truth).mean() < 0.005
