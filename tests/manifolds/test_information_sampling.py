"""Against Winters and Santos-Victor's equations as printed, where the covariance can be inverted."""

import numpy as np
import pytest

from posefold.manifolds import InformationSampling

NOISE = 0.7
WINDOWS = [[0, 1, 4, 5], [2, 3, 6, 7], [8, 9, 12, 13], [10, 11, 14, 15]]


@pytest.fixture
def images():
    rng = np.random.default_rng(0)
    return 5 + rng.normal(size=(60, 16)) @ rng.normal(size=(16, 16)) * rng.uniform(0.3, 2, 16)


def precision(images, pixels):
    selection = np.eye(16)[pixels]
    return np.linalg.inv(np.cov(images.T)) + selection.T @ selection / NOISE**2


def uncertainty(images, pixels):
    return -np.log(np.linalg.det(precision(images, pixels)))


def fitted(images, count, window, **settings):
    return InformationSampling(count, window, image_shape=(4, 4), noise=NOISE, **settings).fit(images)


def test_reconstruction_and_its_error_are_equations_3_and_4(images):
    model = fitted(images, 2, 2)
    image = np.random.default_rng(1).normal(size=16)
    selection, covariance = np.eye(16)[model.pixels_], np.linalg.inv(precision(images, model.pixels_))
    prior = np.linalg.inv(np.cov(images.T)) @ images.mean(axis=0)
    expected = covariance @ (prior + selection.T @ (selection @ image) / NOISE**2)
    assert model.inverse_transform(model.transform([image]))[0] == pytest.approx(expected)
    assert model.error_covariance() == pytest.approx(covariance, abs=1e-8)
    assert model.error_variance() == pytest.approx(np.diag(covariance))


def test_windows_ranked_alone_follow_equations_5_and_6(images):
    model = fitted(images, 4, 2)
    determinants = [np.linalg.det(np.linalg.inv(precision(images, window))) for window in WINDOWS]
    assert model.ranking_.tolist() == np.argsort(determinants).tolist()
    gains = [uncertainty(images, []) - uncertainty(images, window) for window in WINDOWS]
    assert model.information_ == pytest.approx(sorted(gains, reverse=True))
    assert model.information([3, 9]) == pytest.approx(uncertainty(images, []) - uncertainty(images, [3, 9]))


@pytest.mark.parametrize(("window", "stride"), [(1, 1), (2, 2), (2, 1)])
def test_each_added_window_lowers_equation_6_most(images, window, stride):
    corners = range(0, 5 - window, stride)
    windows = [
        {4 * (y + down) + x + across for down in range(window) for across in range(window)}
        for y in corners
        for x in corners
    ]
    model, seen = fitted(images, 4, window, stride=stride, search="added"), set()
    for chosen in model.ranking_:
        assert chosen == np.argmin([uncertainty(images, list(seen | pixels)) for pixels in windows])
        seen |= windows[chosen]
    assert model.information_.sum() == pytest.approx(uncertainty(images, []) - uncertainty(images, list(seen)))


def test_few_pixels_rebuild_an_image_though_the_covariance_is_singular():
    rng = np.random.default_rng(0)
    images = rng.normal(size=(11, 3)) @ rng.normal(size=(3, 128 * 128))
    model = InformationSampling(3, noise=1e-3, search="added").fit(images[:10])
    assert np.abs(model.inverse_transform(model.transform(images[10:])) - images[10:]).max() < 1e-3
