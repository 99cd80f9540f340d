from functools import cache

import cv2
import numpy as np
import pytest

from posefold.capture.turntable.views import turntable_object
from posefold.errors import InputError, UsageError
from posefold.records import Box
from posefold.synthetic.clutter import clutter

DRUM = Box(40, 20, 48, 56)


@cache
def wrapper(blank_back):
    paper = clutter(DRUM.height, 360, np.random.default_rng(3)) // 2 + np.uint8([110, 0, 0])
    if blank_back:
        paper[:, 50:310] = 200, 30, 30
    return paper


def film(degrees, background=(20, 90, 160), blank_back=False, paper=None):
    """A printed drum, seen after turning by each of these angles."""
    rng, paper = np.random.default_rng(0), wrapper(blank_back) if paper is None else paper
    around, rows = np.meshgrid(np.degrees(np.arcsin(np.linspace(-1, 1, DRUM.width))), np.arange(DRUM.height))
    for turn in degrees:
        image = np.full((96, 128, 3), background, np.float32)
        where = np.float32(around + turn), np.float32(rows)
        image[20:76, 40:88] = cv2.remap(paper, *where, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        yield np.uint8(np.clip(image + rng.standard_normal(image.shape, np.float32), 0, 255))


def azimuths(known):
    return np.array([view.azimuth for view in known.views])


def drum_overlap(mask):
    drum = np.zeros_like(mask)
    drum[20:76, 40:88] = True
    return (mask & drum).sum() / (mask | drum).sum()


@pytest.mark.parametrize("blank_back", [False, True])
@pytest.mark.parametrize(("period", "frames"), [(36, 36), (36, 37), (50.4, 62), (47.7, 120), (30, 60)])
def test_each_frame_of_one_turn_is_labelled_with_its_angle(period, frames, blank_back):
    turned = np.arange(frames) * 360 / period
    known = turntable_object("drum", film(turned, blank_back=blank_back), "cw")
    assert azimuths(known) == pytest.approx(turned[turned < 358], abs=1)
    assert drum_overlap(known.views[5].mask) > 0.95


def test_an_anticlockwise_turn_counts_down():
    assert azimuths(turntable_object("drum", film(range(0, 360, 15)), "ccw"))[:3] == pytest.approx([0, 345, 330])


def test_pauses_before_and_after_the_turn_are_left_out():
    turned = np.clip(np.arange(-8, 50) * 9, 0, 360)
    assert azimuths(turntable_object("drum", film(turned), "cw")) == pytest.approx(np.arange(40) * 9)


def test_a_long_video_gives_few_views_that_match_their_labels():
    known = turntable_object("drum", film(np.arange(400) * 1.1), "cw")
    assert len(known.views) == 72
    for view, expected in zip(known.views, film(azimuths(known)), strict=True):
        assert cv2.absdiff(view.image, expected).mean() < 2


def test_a_step_labels_part_of_a_turn():
    assert azimuths(turntable_object("drum", film(range(0, 100, 20)), "cw", step=20)) == pytest.approx(
        range(0, 100, 20)
    )


def test_the_object_is_cut_from_still_clutter_by_its_motion_or_by_a_box():
    room = clutter(96, 128, np.random.default_rng(1)) // np.uint8([3, 1, 1])
    assert drum_overlap(turntable_object("drum", film(range(0, 360, 40), room), "cw", 40).views[2].mask) > 0.85
    boxed = turntable_object("drum", film(range(0, 360, 40), room, True), "cw", 40, Box(36, 16, 56, 64))
    assert boxed.views[4].mask.sum() == pytest.approx(DRUM.area, rel=0.15)


@pytest.mark.parametrize(
    ("degrees", "blank_back", "cause"),
    [
        (range(0, 250, 5), False, "never come back"),
        ([0] * 20, False, "nothing turns"),
        (range(0, 360, 90), False, "too few"),
        (range(0, 360, 20), False, "give step=20 if 18 of these"),
        (range(180, 540, 5), True, "blank side"),
        ([], False, "no frames"),
    ],
)
def test_frames_that_do_not_tell_the_period_are_refused(degrees, blank_back, cause):
    with pytest.raises(InputError, match=cause):
        turntable_object("drum", film(degrees, blank_back=blank_back), "cw")


def test_two_like_sides_are_not_taken_for_two_turns():
    def frames(count):
        for turn, image in enumerate(film(np.arange(count) * 10)):  # the print repeats after 36 frames
            image[40:44, 60:66] //= 1 + (turn % 72 >= 36)  # but has a small mark on one side
            yield image

    with pytest.raises(InputError, match="nearly repeat after 36 and again after 72"):
        turntable_object("drum", frames(72), "cw")
    assert azimuths(turntable_object("drum", frames(90), "cw")) == pytest.approx(np.arange(72) * 5, abs=1)


def test_a_print_that_repeats_exactly_gets_no_doubled_angles():
    twice = np.tile(wrapper(False)[:, :180], (1, 2, 1))
    known = turntable_object("drum", film(np.arange(90) * 5, paper=twice), "cw")
    assert azimuths(known) == pytest.approx(np.arange(72) * 5, abs=1)
    with pytest.raises(InputError, match="film a little over one whole turn"):
        turntable_object("drum", film(np.arange(45) * 5, paper=twice), "cw")


@pytest.mark.parametrize("options", [{"step": 0}, {"box": Box(500, 0, 40, 40)}])
def test_impossible_options_are_refused(options):
    with pytest.raises(UsageError):
        turntable_object("drum", film(range(0, 360, 30)), "cw", **options)


def grained(seed):
    """Bold bands that repeat every quarter of a turn, under a fine grain that does not."""
    bands = 150 + 70 * np.sin(4 * np.radians(np.arange(360)))
    noise = cv2.GaussianBlur(np.random.default_rng(seed).standard_normal((DRUM.height, 360)), (0, 0), 4, sigmaY=1.5)
    return np.uint8(np.clip(bands + 14 * noise / noise.std(), 0, 255)[..., None] * (1, 0.8, 0.5))


@pytest.mark.parametrize("seed", range(3))
def test_three_quarters_of_a_turn_are_told_from_a_whole_one_by_the_grain(seed):
    paper = grained(seed)
    whole = turntable_object("drum", film(np.arange(72) * 5, paper=paper), "cw")
    assert azimuths(whole) == pytest.approx(np.arange(72) * 5, abs=1)
    with pytest.raises(InputError, match="never come back"):
        turntable_object("drum", film(np.arange(54) * 5, paper=paper), "cw")
