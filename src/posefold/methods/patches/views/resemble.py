"""Which objects and views a square resembles, by pretrained features. This needs no exact alignment."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from posefold.geometry import Array
from posefold.methods.patches.views.describe import GRID, Look, unit
from posefold.methods.patches.views.model import ViewModel
from posefold.methods.patches.views.scene import square_points

_CENTRES = square_points(GRID).ravel()
_APART = np.abs(_CENTRES[:, None] - _CENTRES)
_DISPLACEMENT_COST = (0.12 * _APART**2).astype(np.float32)
_MOST_COMPARED = 72
_RIDGE = 0.1


def nearest_views(model: ViewModel, look: Look, count: int) -> tuple[list[int], float]:
    """The views whose patches are best found near their places in the square, and the best one's mean cosine."""
    views = np.argsort(-model.summaries @ look.summary)[:_MOST_COMPARED]
    patches = model.patches(views)
    cosines = (patches.reshape(-1, patches.shape[2]) @ look.patches.T).reshape(len(views), GRID * GRID, -1)
    covers = model.covers[views]
    scores = ((cosines - _DISPLACEMENT_COST).max(axis=2) * covers).sum(axis=1) / covers.sum(axis=1)
    return views[np.argsort(-scores)[:count]].tolist(), float(scores.max())


def patch_cosines(model: ViewModel, view: int, look: Look) -> Array:
    """How alike the view's patches and the square's are, place by place."""
    return np.asarray((model.patches(np.array(view)) * look.patches).sum(axis=1))


def register(model: ViewModel, view: int, look: Look) -> tuple[complex, complex]:
    """The turn and shift that carry the view's patches to their matches in the square."""
    cosines = model.patches(np.array(view)) @ look.patches.T
    turn, shift = 1 + 0j, 0j
    for tolerance in (0.1, 0.3, 0.6):
        expected = turn * _CENTRES + shift
        scores = cosines - tolerance * np.abs(expected[:, None] - _CENTRES) ** 2
        pull = np.exp((scores - scores.max(axis=1, keepdims=True)) / 0.04)
        matches = pull @ _CENTRES / pull.sum(axis=1)
        sureness = model.covers[view] * np.maximum(scores.max(axis=1), 0.01) ** 4
        for _ in range(3):
            weights = sureness / (1 + (np.abs(turn * _CENTRES + shift - matches) / 0.2) ** 2)
            source, target = np.average(_CENTRES, weights=weights), np.average(matches, weights=weights)
            lever = weights * np.conj(_CENTRES - source)
            steady = 0.01 * weights.sum()
            turn = (lever @ (matches - target) + steady) / (lever @ (_CENTRES - source) + steady)
            shift = target - turn * source
    return complex(turn / abs(turn) * np.clip(abs(turn), 0.6, 1.6)), complex(shift)


def view_scores(model: ViewModel, look: Look) -> Array:
    """How well each view of a category fits, by what sets its whole square apart from the category's mean square.

    The best has 0, and the unit is the scores' standard deviation.
    """
    mean, scales, along_mean = _mean_square(model)
    own = unit(look.patches - mean)
    products = np.einsum("vpf,pf->vp", model.features["patches"], own, dtype=np.float32)
    scores = (products * scales - along_mean * (mean * own).sum(axis=1)).mean(axis=1)
    return np.asarray((scores - scores.max()) / max(scores.std(), 1e-6))


@lru_cache(maxsize=256)
def _mean_square(model: ViewModel) -> tuple[Array, Array, Array]:
    """The mean patches, and the factors on the stored patch and on that mean that give their unit difference."""
    patches = model.patches(np.arange(len(model.angles)))
    mean = patches.mean(axis=0)
    inverse = 1 / np.maximum(np.linalg.norm(patches - mean, axis=2), 1e-6)
    return mean, inverse * model.patch_scales[..., 0], inverse


class Categories:
    """Tells categories apart by ridge regression on their views' summaries."""

    def __init__(self, models: Sequence[ViewModel]) -> None:
        self.models = models
        summaries = np.vstack([model.summaries for model in models])
        weights = np.concatenate([np.full(len(model.summaries), 1 / len(model.summaries)) for model in models]) / len(
            models
        )
        self._mean = weights @ summaries
        centred = summaries - self._mean
        covariance = centred.T @ (centred * weights[:, None])
        covariance += _RIDGE * np.trace(covariance) / len(covariance) * np.eye(len(covariance))
        means = np.stack([model.summaries.mean(axis=0) for model in models]) - self._mean
        self._directions = np.linalg.solve(covariance, means.T)

    def choose(self, look: Look, among: Sequence[ViewModel]) -> ViewModel:
        votes = (look.summary - self._mean) @ self._directions
        return max(among, key=lambda model: votes[self.models.index(model)])
