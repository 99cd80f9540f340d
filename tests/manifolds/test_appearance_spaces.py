import cv2
import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from posefold.manifolds import LocalAppearanceSpaces, ParametricEigenspace, ViewLabels
from posefold.manifolds.curves import closest_on_curve

AZIMUTHS = np.arange(0, 360, 10)


def drum(seed, azimuth):
    """A smooth pattern that scrolls once round in a turn."""
    noise = np.tile(np.random.default_rng(seed).normal(size=(64, 180)), 3)
    pattern = cv2.GaussianBlur(noise, (0, 0), 4)
    shift = np.array([[1, 0, -180 - azimuth / 2], [0, 1, 0]])
    return np.clip(128 + 500 * cv2.warpAffine(pattern, shift, (64, 64)), 1, 255).astype(np.uint8)


def fitted(model):
    images = np.array([drum(seed, azimuth) for seed in range(3) for azimuth in AZIMUTHS])
    return model.fit(images, ViewLabels.turntable(np.repeat(range(3), 36), np.tile(AZIMUTHS, 3)))


@pytest.fixture(scope="module")
def spaces():
    return fitted(LocalAppearanceSpaces())


def inside(spaces, rank):
    x, y, side = spaces.windows_[spaces.ranking_[0, rank]]
    flags = np.zeros((64, 64), bool)
    flags[y : y + side, x : x + side] = True
    return flags


def test_the_curve_is_the_periodic_spline_through_the_views():
    points, azimuths = np.random.default_rng(0).normal(size=(6, 5)), np.array([10, 50, 130, 200, 250, 320])
    spline = CubicSpline([*azimuths, 370], [*points, points[0]], bc_type="periodic")
    found = closest_on_curve(points, azimuths, spline(363))
    assert (found.azimuth, found.nearest) == (3, 0)
    assert found.offset == pytest.approx(np.zeros(5), abs=1e-5)


def test_the_curve_does_not_cross_a_side_that_was_never_seen():
    azimuths = np.arange(0, 100, 10)
    points = np.column_stack([azimuths, (azimuths - 45) ** 2 / 20])
    assert closest_on_curve(points, azimuths, (points[0] + points[-1]) / 2).azimuth <= 90


@pytest.mark.parametrize(
    "model",
    [
        ParametricEigenspace(),
        LocalAppearanceSpaces(),
        LocalAppearanceSpaces(per_object=True),
        LocalAppearanceSpaces(overlap=2, n_windows=10, search="added"),
        LocalAppearanceSpaces(robust=True, ranking_side=64),
    ],
    ids=repr,
)
def test_views_between_the_learned_ones_are_placed_and_strangers_refused(model):
    fitted(model)
    for seed, azimuth in [(0, 356), (1, 123), (2, 205)]:
        match = model.match(drum(seed, azimuth))
        assert (model.objects_[match.view], match.azimuth) == (seed, pytest.approx(azimuth, abs=1.5))
        assert match.score > 0.5
    assert model.match(drum(9, 0)).score < 0.5
    assert model.predict([drum(1, 77), drum(9, 0)]).tolist() == [1, -1]


@pytest.mark.parametrize("cover", [0, 128, drum(9, 0)], ids=["black", "grey", "pattern"])
def test_only_the_first_window_matters_until_it_is_hidden(spaces, cover):
    image = drum(1, 123)
    assert spaces.match(np.where(inside(spaces, 0), image, cover)) == spaces.match(image)
    for rank in range(5):
        image = np.where(inside(spaces, rank), cover, image)
        match = spaces.match(image)
        assert (match.rank, spaces.objects_[match.view], match.score >= 0.5) == (rank + 1, 1, True)
    assert spaces.predict([np.where(inside(spaces, 5), cover, image)]).tolist() == [-1]


def test_the_robust_projection_sees_through_dead_pixels():
    rng = np.random.default_rng(0)
    images = [
        np.where(rng.random((64, 64)) < 0.15, 0, drum(1, azimuth)).astype(np.uint8) for azimuth in range(3, 360, 40)
    ]
    plain, robust = (
        fitted(LocalAppearanceSpaces(subdivisions=2, robust=flag)).predict(images) for flag in (False, True)
    )
    assert (robust == 1).sum() >= 8 > 4 >= (plain == 1).sum()
