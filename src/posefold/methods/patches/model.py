"""What is kept of the templates: short descriptors for matching, and a vocabulary for proposing."""

from dataclasses import dataclass, fields

import numpy as np
from scipy.sparse import csr_array

from posefold.geometry import Array
from posefold.methods.patches.framing import WINDOW
from posefold.methods.patches.templates import Template
from posefold.methods.protocol import Features

_DIMENSIONS = 128
_WORDS = 512


def unit_length(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.sqrt(np.einsum("...i,...i", vectors, vectors)), 1e-9)[..., None])


@dataclass(frozen=True, eq=False)
class ShapeModel:
    """Template t owns the patches starts[t] to starts[t + 1]."""

    poses: Array  # (templates, 3, 4)
    focals: Array  # (templates,)
    starts: Array  # (templates + 1,)
    cells: Array  # (patches,) places in the window
    points: Array  # (patches, 3)
    offsets: Array  # (patches, 2)
    descriptors: Array  # (patches, _DIMENSIONS) int8: unit vectors times 127 over `descriptor_peak`
    descriptor_peak: Array  # (1,)
    words: Array  # (patches,) rows of the vocabulary
    vocabulary: Array  # (words, 384) mean features
    word_colours: Array  # (words, 3)
    mean: Array  # (384,) of the object's features
    covariance: Array  # (384, 384) of all the templates' features, background included
    projection: Array  # (384, _DIMENSIONS)

    @classmethod
    def from_templates(cls, templates: list[Template]) -> "ShapeModel":
        features = np.concatenate([template.features[template.cells] for template in templates], dtype=np.float32)
        mean = features.mean(axis=0)
        features -= mean
        variances, axes = np.linalg.eigh(features.T @ features / len(features))
        # Half-way whitening: the strongest directions still count most, but no longer drown the rest.
        projection = axes[:, -_DIMENSIONS:] * np.maximum(variances[-_DIMENSIONS:], 1e-6) ** -0.25
        descriptors = unit_length(features @ projection)
        peak = np.abs(descriptors).max()
        words, averaging = _cluster(descriptors)
        sample = np.concatenate([template.features for template in templates[::3]], dtype=np.float32)
        return cls(
            poses=np.array([template.pose for template in templates]),
            focals=np.array([template.focal for template in templates]),
            starts=np.cumsum([0, *(len(template.cells) for template in templates)]),
            cells=np.concatenate([template.cells for template in templates]).astype(np.int16),
            points=np.concatenate([template.points for template in templates], dtype=np.float32),
            offsets=np.concatenate([template.offsets for template in templates], dtype=np.float32),
            descriptors=np.rint(descriptors * (127 / peak)).astype(np.int8),
            descriptor_peak=np.array([peak]),
            words=words.astype(np.int16),
            vocabulary=averaging @ features + mean,
            word_colours=averaging @ np.concatenate([template.colours for template in templates], dtype=np.float32),
            mean=mean,
            covariance=np.cov(sample, rowvar=False, dtype=np.float32),
            projection=projection,
        )

    def to_features(self) -> Features:
        return {field.name: np.ascontiguousarray(getattr(self, field.name)) for field in fields(self)}

    def describe(self, features: Array) -> Array:
        """Backbone features (..., 384) as unit descriptors."""
        return unit_length((features - self.mean) @ self.projection)

    def patches_of(self, templates: Array) -> Array:
        return np.concatenate([np.arange(self.starts[index], self.starts[index + 1]) for index in templates])

    def similarities(self, patches: Array | slice, descriptors: Array) -> Array:
        """Cosines (patches, WINDOW's patches) between stored patches and those of a crop."""
        assert len(descriptors) == WINDOW.sum()
        return np.asarray(self.descriptors[patches].astype(np.float32) @ (descriptors.T * (self.descriptor_peak / 127)))


def _cluster(descriptors: Array) -> tuple[Array, csr_array]:
    """A few rounds of spherical k-means: each descriptor's word, and the matrix that averages over each word."""
    count = len(descriptors)
    centres = descriptors[np.random.default_rng(0).permutation(count)[:_WORDS]]
    for _ in range(5):
        words = (descriptors @ centres.T).argmax(axis=1)
        shares = (1 / np.bincount(words)[words]).astype(np.float32)
        averaging = csr_array((shares, (words, np.arange(count))), shape=(len(centres), count))
        centres = unit_length(averaging @ descriptors)
    return words, averaging
