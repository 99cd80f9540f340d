"""From a library and a data set to figures."""

import logging
from collections.abc import Callable, Collection
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from posefold.errors import InputError, UsageError
from posefold.evaluation.asking import Asker
from posefold.evaluation.bop_dataset import BopDataset, find_scenes
from posefold.evaluation.figures import Figures, Scores, median
from posefold.evaluation.labelled_dataset import LabelledDataset
from posefold.evaluation.tolerance import Tolerance
from posefold.formats.labelled_views import is_labelled_views
from posefold.formats.results import Line
from posefold.formats.saved_results import read_results
from posefold.library import Library
from posefold.library.options import CameraLike
from posefold.library.priors import DistanceLike, PlaneLike
from posefold.library.request import MOST_VIEWS, LocateOptions, check_request
from posefold.records import Progress, no_progress

EVERY_SCORE = -np.inf
_log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The outcome of `evaluate`."""

    library: Library
    dataset: Path
    results: Path | None  # where the answers came from, unless the library gave them
    images: int
    scores: Scores
    seconds: list[float]
    failures: list[str]  # why images failed; their objects count as missed
    notes: list[str]  # what a reader of the figures must know
    tolerance: Tolerance | None  # None for labelled views, which have no poses

    def figures(self, min_score: float = EVERY_SCORE) -> Figures:
        """Give the figures over all objects, as if no detection under `min_score` had been made. Rates are percent."""
        mean = float(np.mean(self.seconds)) if self.seconds else None
        return self.scores.figures(min_score) | {"median_seconds": median(self.seconds), "mean_seconds": mean}

    def by_object(self, min_score: float = EVERY_SCORE) -> dict[str, Figures]:
        return {name: self.scores.figures(min_score, name) for name in self.scores.objects}


def evaluate(
    library: Library,
    dataset: str | PathLike[str],
    *,
    results: str | PathLike[str] | None = None,
    objects: Collection[str] | None = None,
    camera: CameraLike | None = None,
    fov: float | None = None,
    step: float | None = None,
    tolerance: str | float | None = None,
    most: int | None = None,
    depth: bool = False,
    depth_unit: str | float | None = None,
    together: int | None = None,
    plane: PlaneLike | None = None,
    distance: DistanceLike | None = None,
    keep: Callable[[Line], None] = lambda line: None,
    progress: Progress = no_progress,
) -> Evaluation:
    """Answer each image of a BOP data set or of labelled views, or take saved `results`, and compare with the truth.

    `camera`, `fov` and `step` describe labelled views. `tolerance` says when a pose is right, as "2mm,2deg" or as a
    share of the object's diameter, 0.1 by default. Only the `most` best detections of an image count. `keep` is handed
    each image's result as it comes.

    With `depth`, a BOP scene's own depth images are used. Its images are located `together` in groups of this many.
    `depth_unit`, `plane` and `distance` are as for `Library.locate`, and the world is that of its scene_camera.json.
    """
    folder, notes = Path(dataset), []
    limit = Tolerance() if tolerance is None else Tolerance.parse(tolerance)
    check_request(camera, fov, 0, most)
    has_evidence = bool(depth or depth_unit or together) or plane is not None or distance is not None
    if together is not None and not 2 <= together <= MOST_VIEWS:
        raise UsageError(f"a group has 2 to {MOST_VIEWS} views; give its size, as in --together 3")
    if has_evidence and results is not None:
        raise UsageError("saved --results cannot use depth, views, a plane or a distance; give those to locate")
    if scenes := find_scenes(folder):
        if camera or fov or step:
            raise UsageError("a BOP data set brings its own cameras and poses; leave out --camera, --fov and --step")
        test: BopDataset | LabelledDataset = BopDataset(scenes, library, objects, limit)
    elif is_labelled_views(folder):
        if tolerance:
            raise UsageError("labelled views have no true poses to measure a tolerance on; leave it out")
        if has_evidence:
            raise UsageError("depth, groups of views, a plane and a distance are for BOP data sets; leave them out")
        test = LabelledDataset(folder, library, objects, step)
    else:
        fault = "is neither a BOP data set nor labelled views" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {fault}; give a folder with test/*/scene_gt.json, or with views.csv")
    questions = test.questions

    if results is None:
        if absent := [question.name for question in questions if question.path is None]:
            raise InputError(f"{folder} lacks the file of {absent[0]}; add its images, or score saved --results")
        options = LocateOptions(
            objects=test.searched(), fov=fov, most=most, depth_unit=depth_unit, plane=plane, distance=distance
        )
        asker = Asker(library.load(progress), camera, options, depth, together)
        answers = dict(enumerate(asker.answer_all(questions, keep, progress)))
        if asker.seen_before:
            notes.append(
                f"{len(asker.seen_before)} of the images are views that the library learned, so figures are too good"
            )
    else:
        saved = read_results(Path(results))
        for answer in saved if most else []:
            answer.detections = sorted(answer.detections, key=lambda found: -found.score)[:most]
        answers = test.place(saved)
        if not answers:
            raise InputError(f"{results} answers no image of {folder}; give the results for this data set")
        if len(answers) < len(saved):
            notes.append(f"{len(saved) - len(answers)} of the results are for other images, and are left out")
        if len(answers) < len(questions):
            notes.append(f"{len(questions) - len(answers)} of the images have no result, and count as missed")
    for note in notes:
        _log.warning("%s", note)
    failures = [answer.error for answer in answers.values() if answer.error]
    answers = {index: answer for index, answer in answers.items() if not answer.error}
    seconds = [answer.seconds for answer in answers.values() if answer.seconds is not None]
    source = None if results is None else Path(results)
    scores = test.score(answers)
    return Evaluation(
        library, folder, source, len(questions), scores, seconds, failures, notes, limit if scenes else None
    )
