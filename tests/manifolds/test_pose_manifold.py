"""Against direct computations of eq. 14 to 17 of Kouskouridas et al."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sklearn.linear_model import Ridge

from posefold.manifolds import PoseManifold, RbfNetwork, Whitening
from posefold.manifolds.parts import Parts, anchor_vector, find_parts, flow_weights, k_means, ward


@pytest.mark.parametrize("clustering", [k_means, ward])
def test_the_clusters_minimise_equation_14(clustering):
    points = np.random.default_rng(0).normal(0, 0.1, (7, 2)) + np.array([[0, 0], [1, 0], [0, 1]])[np.arange(7) % 3]

    def cost(labels):
        return np.mean(
            [
                np.sum((point - points[labels == own].mean(axis=0)) ** 2)
                for point, own in zip(points, labels, strict=True)
            ]
        )

    assert cost(clustering(points, 3)) == pytest.approx(min(map(cost, np.array(list(product(range(3), repeat=7))))))


def test_parts_follow_the_matches_in_a_fixed_order():
    centres = np.array([[0, 0], [-0.5, -0.5], [0.5, -0.4], [0.1, 0.6]])
    learned = np.random.default_rng(0).permutation(np.vstack([centres - 0.01, centres + 0.01]))
    parts = find_parts(learned, 2 * learned, 4)
    assert parts.learned == pytest.approx(centres)
    assert parts.seen == pytest.approx(2 * centres)
    assert find_parts(learned[:3], learned[:3], 4) is None


def test_the_printed_vector_is_equation_15_and_the_signed_one_keeps_direction():
    parts = Parts(np.array([[1.0, 1], [4, 5], [1, 3]]), np.array([[2.0, 1], [2, 4], [1, 1]]))
    assert anchor_vector(parts, "printed").tolist() == [25, 4, 9, 1]
    assert anchor_vector(parts, "signed").tolist() == [1, 1, 3, 4, 0, 2, 1, 0, -3, -1, -1, -2]


def test_the_flow_of_a_rigid_body_is_its_motion():
    points, turn = np.random.default_rng(0).uniform(-1, 1, (8, 3)), [0.01, -0.02, 0.015]
    seen = (Rotation.from_rotvec(turn).apply(points)[:, :2] + np.array([0.01, 0.02])) / 1.01
    assert flow_weights(Parts(points, seen)) == pytest.approx([*turn, 0.01, 0.02, 0.01], abs=1e-3)


def test_whitening_is_equations_16_and_17():
    rng = np.random.default_rng(0)
    samples = rng.normal(size=(30, 3)) @ rng.normal(size=(3, 3)) + 4
    mean = sum(samples) / 30
    values, vectors = np.linalg.eigh(sum(np.outer(sample - mean, sample - mean) for sample in samples) / 29)
    expected = [np.diag(values**-0.5) @ vectors.T @ (sample - mean) for sample in samples]
    assert np.abs(Whitening().fit_transform(samples)) == pytest.approx(np.abs(expected))
    assert Whitening(correlations=False).fit_transform(samples) == pytest.approx(
        (samples - mean) / samples.std(axis=0, ddof=1)
    )


def test_the_network_is_ridge_regression_on_gaussian_units():
    rng = np.random.default_rng(0)
    samples, targets = rng.normal(size=(20, 2)), rng.normal(size=(20, 3))
    variance = 0.5**2 * np.mean([np.sum((a - b) ** 2) for a in samples for b in samples])
    units = [[*(np.exp(-np.sum((a - b) ** 2) / (2 * variance)) for b in samples), *a, 1] for a in samples]
    expected = Ridge(0.3, fit_intercept=False).fit(units, targets).predict(units)
    assert RbfNetwork(width=0.5, ridge=0.3, replicas=0).fit(samples, targets).predict(samples) == pytest.approx(
        expected
    )


def test_noise_replicas_flatten_a_slope_as_errors_in_variables_do():
    samples = np.random.default_rng(0).normal(size=(2000, 1))
    network = RbfNetwork(n_centres=1, replicas=20, noise=1.0).fit(samples, samples[:, 0])
    assert np.diff(network.predict([[-0.5], [0.5]]))[0] == pytest.approx(1 / (1 + 20 / 21), abs=0.03)


def turned_bodies(count, rng):
    """Each pair is of a new body, whose points lie on the side that faces the camera."""
    turns, pairs = rng.uniform(-15, 15, (count, 1)), []
    for (turn,) in turns:
        points = rng.uniform([-0.7, -0.7, -0.7], [0.7, 0.7, -0.3], (25, 3))
        pairs.append((points[:, :2], Rotation.from_euler("y", turn, degrees=True).apply(points)[:, :2]))
    return pairs, turns


@pytest.mark.parametrize(("vector", "least", "most"), [("flow", 0, 1), ("signed", 0, 1), ("printed", 5, 12)])
def test_only_a_signed_vector_tells_the_turn_of_unseen_bodies(vector, least, most):
    rng = np.random.default_rng(0)
    model = PoseManifold(vector=vector).fit(*turned_bodies(120, rng))
    pairs, turns = turned_bodies(40, rng)
    assert least < np.abs([model.regress(*pair) for pair in pairs] - turns).mean() < most


def test_too_few_pairs_give_no_answer():
    pairs, turns = turned_bodies(3, np.random.default_rng(0))
    assert PoseManifold().fit(pairs, turns).regress(*pairs[0]) is None
