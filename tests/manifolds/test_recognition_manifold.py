"""Against direct computations of eq. 1 to 13 of Kouskouridas et al."""

from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles
from sklearn.utils.estimator_checks import parametrize_with_checks

from posefold import manifolds
from posefold.manifolds import GeneralisedDiscriminantAnalysis, LocalityPreservingProjection
from posefold.manifolds.information import entropies


def probabilities(first, second):
    for a, b in product(set(first), set(second)):
        if both := np.mean((first == a) & (second == b)):
            yield both, np.mean(first == a), np.mean(second == b)


def conditional_entropy(first, given):
    return -sum(both * np.log(both / of_given) for both, _, of_given in probabilities(first, given))


def variation(first, second):
    joint = -sum(both * np.log(both) for both, _, _ in probabilities(first, second))
    return (conditional_entropy(first, second) + conditional_entropy(second, first)) / joint


def test_mutual_information_and_its_distance_are_equations_1_to_7():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=200)
    second = first + rng.integers(3, size=200)
    shared = sum(both * np.log(both / (one * other)) for both, one, other in probabilities(first, second))
    of_first, of_second, joint = entropies(first, second)
    assert manifolds.mutual_information(first, second) == pytest.approx(shared)
    assert of_first - conditional_entropy(first, second) == pytest.approx(shared)
    assert of_second - conditional_entropy(second, first) == pytest.approx(shared)
    assert joint - conditional_entropy(first, second) - conditional_entropy(second, first) == pytest.approx(shared)
    distances = manifolds.normalised_variation(np.array([first, first]), np.array([second, 3 - first]))
    assert distances == pytest.approx([variation(first, second), 0])


@pytest.mark.parametrize("weight", ["information", "printed", "heat"])
def test_the_projection_solves_equations_8_to_13(weight):
    rng = np.random.default_rng(0)
    samples, grey = rng.normal(size=(25, 6)), rng.integers(4, size=(25, 40))
    model = LocalityPreservingProjection(3, 4, weight, bins=4).fit(samples, intensities=grey)
    distances, affinity = cdist(samples, samples), np.zeros((25, 25))
    heat = np.mean(np.sort(distances)[:, 1:5] ** 2)
    for i in range(25):
        for j in np.argsort(distances[i])[1:5]:
            apart = variation(grey[i], grey[j])
            exponent = {"information": apart, "printed": 1 - apart, "heat": distances[i, j] ** 2 / heat}[weight]
            affinity[i, j] = affinity[j, i] = np.exp(-exponent)
    assert model.affinity_.toarray() == pytest.approx(affinity)
    centred, degrees = samples - samples.mean(axis=0), np.diag(affinity.sum(axis=0))
    problem = np.linalg.inv(centred.T @ degrees @ centred) @ centred.T @ (degrees - affinity) @ centred
    for value, line in zip(np.sort(np.linalg.eigvals(problem).real), model.transform(samples).T, strict=False):
        assert line @ degrees @ line == pytest.approx(1)
        assert sum((line[i] - line[j]) ** 2 * affinity[i, j] for i, j in np.ndindex(25, 25)) / 2 == pytest.approx(value)


def test_gda_solves_its_eigenproblem_and_parts_nested_rings():
    samples, classes = make_circles(40, factor=0.3, noise=0.03, random_state=0)
    model = GeneralisedDiscriminantAnalysis(gamma=2, ridge=0.1).fit(samples, classes)
    centring = np.eye(40) - 1 / 40
    kernel = centring @ np.exp(-2 * cdist(samples, samples) ** 2) @ centring
    within, (alpha,) = (classes[:, None] == classes) / 20, model.coefficients_.T
    expected = model.eigenvalues_[0] * kernel @ (kernel + 0.1 * np.eye(40)) @ alpha
    assert kernel @ within @ kernel @ alpha == pytest.approx(expected)
    unseen, truth = make_circles(40, factor=0.3, noise=0.03, random_state=1)
    assert abs(np.corrcoef(model.transform(unseen)[:, 0], truth)[0, 1]) > 0.98


@parametrize_with_checks(
    [
        manifolds.InformationSampling(),
        manifolds.InformationSampling(search="added"),
        LocalityPreservingProjection(),
        GeneralisedDiscriminantAnalysis(),
        manifolds.Whitening(),
        manifolds.RbfNetwork(),
    ]
)
def test_scikit_learns_estimator_checks(estimator, check):
    check(estimator)
