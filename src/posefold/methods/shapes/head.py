"""An object's head: a small network that reads one patch, and says whether it is the object's and where that lies."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit

from posefold.fitted import fitted_weights
from posefold.geometry import Array
from posefold.methods.protocol import Features

UNITS = 128, 64
OUTPUTS = 5  # the log odds, the way to the centre across and down, the log of the span, and the log of their error
_TYPICAL_SPAN = 8.0  # patches
_STRETCH = 1.15, 1.35  # of the way to the centre, and of the log of the span
_STEPS, _ON_OBJECT, _OFF_OBJECT = 800, 192, 192  # and the patches of each kind in a step
_RATE, _DECAY = 4e-3, 0.05
_NOISE = 0.7  # on each descriptor, which keeps the head from leaning on what only drawings have
_SHIFT = 1.0  # of the way in which one picture's descriptors all differ from another's
_MINING = 200  # steps between searches for the hardest patches off the object


@dataclass(frozen=True, eq=False)
class Head:
    layers: Sequence[Array]  # each (inputs + 1, outputs), with the bias last

    def to_features(self) -> Features:
        return {f"head{index}": layer for index, layer in enumerate(self.layers)}

    @classmethod
    def from_features(cls, features: Features) -> "Head":
        sizes = pairwise((fitted_weights("survey")["projection"].shape[1], *UNITS, OUTPUTS))
        return cls([features[f"head{at}"].reshape(fan + 1, units) for at, (fan, units) in enumerate(sizes)])

    def activations(self, descriptors: Array) -> list[Array]:
        """Give the input and each layer's output."""
        values = [descriptors]
        for layer in self.layers:
            summed = values[-1] @ layer[:-1] + layer[-1]
            values.append(summed if layer is self.layers[-1] else np.maximum(summed, 0, out=summed))
        return values

    def __call__(self, descriptors: Array) -> tuple[Array, Array, Array, Array]:
        """Give each patch's probability, way to the centre (n, 2), span in patches, and expected error in spans."""
        outputs = self.activations(descriptors)[-1]
        spans, errors = np.exp(outputs[:, 3:].clip(-4, 2)).T
        return expit(outputs[:, 0]), _TYPICAL_SPAN * outputs[:, 1:3], _TYPICAL_SPAN * spans, errors


def without_shrinkage(ways: Array, spans: Array) -> tuple[Array, Array]:
    """Stretch a head's estimates, which lean towards the typical where a photograph is unlike its practice."""
    return _STRETCH[0] * ways, _TYPICAL_SPAN * (spans / _TYPICAL_SPAN) ** _STRETCH[1]


def fit_head(descriptors: Array, labels: Array, circles: Array) -> Head:
    """Fit to the patches of practice scenes by AdamW (Loshchilov and Hutter 2019), with hard negatives mined."""
    rng, shared = np.random.default_rng(0), fitted_weights("survey")
    own, circles = descriptors[labels == 1], (circles[labels == 1] / _TYPICAL_SPAN).astype(np.float32)
    # A mixture of Gaussians stands for everything else in the world, which generated clutter is too poor to show.
    others = np.vstack([descriptors[labels == 0], np.repeat(shared["others"], 12, axis=0)])
    noise = rng.standard_normal((8192, own.shape[1]), np.float32)
    others[-12 * len(shared["others"]) :] += shared["others_spread"] * np.resize(
        noise, (12 * len(shared["others"]), own.shape[1])
    )
    noise = (
        _NOISE * noise
        + _SHIFT * rng.standard_normal((len(noise), len(shared["shifts"])), np.float32) @ shared["shifts"]
    )
    sizes = pairwise((own.shape[1], *UNITS, OUTPUTS))
    head = Head([rng.normal(0, (fan + 1) ** -0.5, (fan + 1, units)).astype(np.float32) for fan, units in sizes])
    moments, hard = [np.zeros((2, *layer.shape), np.float32) for layer in head.layers], np.arange(len(others))
    shares = circles[:, 2].astype(float) ** -2  # or the large copies' many patches would outweigh the small ones'
    picks = rng.choice(len(own), (_STEPS, _ON_OBJECT), p=shares / shares.sum())
    for step in range(1, _STEPS + 1):
        if step % _MINING == 0 and step < _STEPS:
            hard = np.argsort(-head.activations(others)[-1][:, 0])[: len(others) // 8]
        on = picks[step - 1]
        off = np.append(rng.integers(len(others), size=_OFF_OBJECT // 2), rng.choice(hard, _OFF_OBJECT // 2))
        batch = np.vstack([own[on], others[off]])
        values = head.activations(batch + noise[(start := rng.integers(len(noise) - len(batch))) : start + len(batch)])
        slope = _loss_slope(values[-1], circles[on])
        rate = np.float32(_RATE * min(step / 50, 1.5 * (1 - step / _STEPS) + 0.02, 1))
        for index in reversed(range(len(head.layers))):
            layer, (mean, square) = head.layers[index], moments[index]
            gradient = np.vstack([values[index].T @ slope, slope.sum(axis=0)])
            slope = slope @ layer[:-1].T * (values[index] > 0) if index else slope
            mean += 0.1 * (gradient - mean)
            square += max(1 / step, 0.01) * (gradient * gradient - square)
            layer -= rate * (mean / np.sqrt(square + 1e-10) + _DECAY * layer)
    return head


def _loss_slope(outputs: Array, circles: Array) -> Array:
    """Differentiate cross-entropy, plus Laplace's log likelihood of the circle on the object's patches, which lead."""
    slope, on = np.zeros_like(outputs), slice(len(circles))
    slope[:, 0] = expit(outputs[:, 0]) - (np.arange(len(outputs)) < len(circles))
    spans = circles[:, 2:]
    misses = np.hstack([(outputs[on, 1:3] - circles[:, :2]) / spans, (outputs[on, 3:4] - np.log(spans)) / 2])
    precision = np.exp(-outputs[on, 4:].clip(-3.5, 1))
    slope[on, 1:4] = 0.3 * np.sign(misses) * precision / np.hstack([spans, spans, np.full_like(spans, 2)])
    slope[on, 4:] = 0.3 * (3 - np.abs(misses).sum(axis=1, keepdims=True) * precision)
    return slope
