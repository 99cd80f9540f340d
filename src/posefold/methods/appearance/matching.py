"""Putting an estimator that matches frames behind the `Method` protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

import numpy as np

from posefold.geometry import Array
from posefold.manifolds.curves import Match
from posefold.methods.appearance.frames import query_frames
from posefold.methods.appearance.gallery import Gallery, allowed_objects, rolls_for
from posefold.methods.protocol import Features
from posefold.records import Detection, KnownObject, Query

Estimator = TypeVar("Estimator")


class Matcher(Protocol):
    def match(self, image: Array, allowed: Array | None = None) -> Match: ...


def fitted_arrays(estimator: Any, prefix: str) -> Features:
    """What an estimator has learned: by scikit-learn's convention, the attributes that end in an underscore."""
    return {
        f"{prefix}.{name}": np.array(value, order="C") for name, value in vars(estimator).items() if name[-1] == "_"
    }


def with_fitted_arrays(estimator: Estimator, features: Features, prefix: str) -> Estimator:
    """The inverse of `fitted_arrays`."""
    for key, value in features.items():
        if key.startswith(f"{prefix}.") and key.endswith("_") and not key.endswith("__"):
            setattr(estimator, key.removeprefix(f"{prefix}."), value)
    return estimator


@dataclass(frozen=True, eq=False)
class MatchingLocator:
    """Answers with the best match over the ways to frame the query."""

    objects: Sequence[KnownObject]
    gallery: Gallery
    matcher: Matcher
    side: int
    good_enough: float  # a score at which no other framing is tried

    def locate(self, query: Query) -> list[Detection]:
        allowed = allowed_objects(self.objects, query)
        if not allowed.any():
            return []
        answers = []
        for frame in query_frames(query, self.side, rolls_for(self.objects)):
            match = self.matcher.match(frame.pixels, allowed)
            answers.append((match, frame))
            if match.score >= self.good_enough and self.objects[self.gallery.objects[match.view]].shape is None:
                break
        match, frame = max(answers, key=lambda answer: answer[0].score)
        return [self.gallery.detection(self.objects, match, frame, query)]
