"""Labelled views as a test: the best detection in each image must have the right name and direction."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posefold.display.comparison import compare_views
from posefold.errors import InputError, UsageError
from posefold.evaluation.figures import Case, Curve, Figures, Question, median, percent
from posefold.evaluation.metrics import view_error
from posefold.formats.images import read_image
from posefold.formats.labelled_views import read_labels
from posefold.formats.saved_results import Answer, SavedDetection
from posefold.formats.views_table import Label
from posefold.geometry import Array
from posefold.library import Library
from posefold.library.loaded import DEFAULT_MIN_SCORE, choose_objects
from posefold.records import Box

_WRONG = 180.0  # the error of a miss, or of another object
_THRESHOLDS = np.arange(1, 121) / 4


class LabelledDataset:
    """Implements `Dataset`. An object that the library lacks is a stranger, for which nothing should be reported."""

    def __init__(self, folder: Path, library: Library, only: Collection[str] | None, step: float | None) -> None:
        self._library, self._only = library, choose_objects(only, library.manifest.entries)
        self._folder = folder if folder.is_dir() else folder.parent
        labels = read_labels(folder, step, strangers=True)
        self._labels = [label for label in labels if self._only is None or label.object in self._only]
        if not {label.object for label in self._labels} & {"", *library.names}:
            raise UsageError(
                f"{folder} labels none of the objects asked for, such as {min(self._only or library.names)!r}; "
                "give the names that posefold list shows"
            )

    @property
    def questions(self) -> list[Question]:
        return [Question(self._short_name(label.image), label.image) for label in self._labels]

    def searched(self) -> Collection[str] | None:
        return self._only

    def place(self, answers: Sequence[Answer]) -> dict[int, Answer]:
        """Results may come from another folder, so an image gets the answer whose path ends most like its own."""
        owners: dict[tuple[str, ...], set[int]] = {}
        for index, label in enumerate(self._labels):
            for ending in _endings(label.image):
                owners.setdefault(ending, set()).add(index)
        candidates: dict[tuple[int, int], list[Answer]] = {}
        for answer in answers:
            shared = [ending for ending in _endings(Path(answer.image.replace("\\", "/"))) if ending in owners]
            if shared and len(owners[shared[0]]) == 1:
                (index,) = owners[shared[0]]
                candidates.setdefault((len(shared[0]), index), []).append(answer)
        best = {index: rivals for (_, index), rivals in sorted(candidates.items())}
        if twice := [index for index, rivals in best.items() if len(rivals) > 1]:
            raise InputError(f"the results answer {self._labels[twice[0]].image} twice; keep one answer")
        return {index: answer for index, (answer,) in best.items()}

    def score(self, answers: dict[int, Answer]) -> "ViewScores":
        learned, outcomes = set(self._library.names), []
        for index, label in enumerate(self._labels):
            detections = answers[index].detections if index in answers else []
            best = max(detections, key=lambda found: found.score, default=None)
            error = _WRONG
            if best and best.object == label.object and best.view and best.view.azimuth is not None:
                error = view_error(best.view.azimuth, best.view.elevation, label.azimuth, label.elevation)
            truth = label.object if label.object in learned else None
            outcomes.append(_Outcome(self._short_name(label.image), label, truth, best, error))
        return ViewScores(outcomes, self._library)

    def _short_name(self, image: Path) -> str:
        return str(image.relative_to(self._folder) if image.is_relative_to(self._folder) else image)


class _Outcome(NamedTuple):
    where: str
    label: Label
    truth: str | None  # None for a stranger
    best: SavedDetection | None
    error: float

    def given(self, min_score: float) -> str | None:
        return self.best.object if self.best and self.best.score >= min_score else None


class ViewScores:
    """Implements `Scores`."""

    legend = "Each query is shown beside the learned view that lies nearest to its answer."

    def __init__(self, outcomes: list[_Outcome], library: Library) -> None:
        self._outcomes, self._library = outcomes, library

    @property
    def objects(self) -> list[str]:
        asked = {outcome.truth for outcome in self._outcomes}
        return [name for name in self._library.names if name in asked]

    def figures(self, min_score: float, only: str | None = None) -> Figures:
        queries = [outcome for outcome in self._outcomes if outcome.truth and only in (None, outcome.truth)]
        strangers = [outcome for outcome in self._outcomes if not (outcome.truth or only)]
        errors = _errors(queries, min_score)
        return {
            "queries": len(queries),
            "recognised": percent([query.given(min_score) == query.truth for query in queries]),
            "wrong_object": percent([query.given(min_score) not in (query.truth, None) for query in queries]),
            "within5": percent(errors < 5),
            "within3": percent(errors < 3),
            "nearest_view": percent(errors.round(6) <= 5),
            "median_degrees": median(errors),
            "strangers": len(strangers) or None,
            "strangers_accepted": percent([stranger.given(min_score) is not None for stranger in strangers]),
        }

    def curves(self, min_score: float) -> list[Curve]:
        errors = _errors([outcome for outcome in self._outcomes if outcome.truth], min_score)
        if not len(errors):
            return []
        return [Curve("Error of the viewing direction (°)", _THRESHOLDS, 100 * (errors[:, None] < _THRESHOLDS).mean(0))]

    def confusion(self) -> Counter[tuple[str | None, str | None]]:
        return Counter((outcome.truth, outcome.given(-np.inf)) for outcome in self._outcomes)

    def worst(self, count: int) -> list[Case]:
        """The largest errors, and among wrong names the most confident."""
        faults = [outcome for outcome in self._outcomes if outcome.truth or outcome.given(DEFAULT_MIN_SCORE)]
        faults.sort(key=lambda outcome: (-outcome.error, -outcome.best.score if outcome.best else 0))
        cases = []
        for outcome in faults[:count]:
            try:
                cases.append(self._case(outcome))
            except InputError:  # an image that cannot be read has been reported as failed
                continue
        return cases

    def _case(self, outcome: _Outcome) -> Case:
        best, label, nearest, verdict = outcome.best, outcome.label, None, "Not found"
        if best and best.view and (azimuth := best.view.azimuth) is not None:
            elevation = best.view.elevation
            views = self._library.object(best.object).views if best.object in self._library.names else ()
            gaps = {v: view_error(azimuth, elevation, v.azimuth, v.elevation) for v in views if v.azimuth is not None}
            nearest = min(gaps, key=gaps.__getitem__, default=None)
            fault = f"Off by {outcome.error:.1f}°" if best.object == outcome.truth else f"Taken for {best.object}"
            verdict = f"{fault}: azimuth {azimuth:.1f}°, score {best.score:.2f}"
        box = Box(*best.box) if best and best.box else None
        picture = compare_views(read_image(label.image), box, nearest.image if nearest else None)
        truth = f"{label.object} at {label.azimuth:g}°" if outcome.truth else "A stranger"
        return Case(outcome.where, truth, verdict, picture)


def _errors(queries: Sequence[_Outcome], min_score: float) -> Array:
    return np.array([query.error if query.given(min_score) else _WRONG for query in queries])


def _endings(path: Path) -> list[tuple[str, ...]]:
    """The whole path first, and the file's name last."""
    parts = Path(os.path.abspath(path)).parts  # noqa: PTH100 - links to one file are separate images
    return [parts[start:] for start in range(len(parts))]
