"""Putting a data set's images to a library, weak candidates included."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from posefold.errors import InputError, UsageError
from posefold.evaluation.figures import Question
from posefold.formats import bop
from posefold.formats.images import UprightImage, read_image, read_photo
from posefold.formats.results import Line, result_line
from posefold.formats.saved_results import Answer
from posefold.geometry import Array
from posefold.library import LoadedLibrary
from posefold.library.options import CameraLike
from posefold.library.request import LocateOptions, Request
from posefold.records import Progress, Query


class Asker:
    """With `depth` it takes each BOP scene's own, and it locates a scene's images `together` in groups of that size."""

    def __init__(
        self,
        library: LoadedLibrary,
        camera: CameraLike | None,
        options: LocateOptions,
        depth: bool = False,
        together: int | None = None,
    ) -> None:
        self._library, self._camera, self._options = library, camera, options
        self._depth, self._together = depth, together
        self._learned = {_fingerprint(view.image) for known in library.objects.values() for view in known.views}
        self.seen_before: set[Path] = set()  # the images that are views which the library learned

    def answer_all(
        self, questions: Sequence[Question], keep: Callable[[Line], None], progress: Progress
    ) -> list[Answer]:
        # All scenes are checked before the long work.
        scenes = [(self._request(scene), list(own)) for scene, own in itertools.groupby(questions, lambda q: q.scene)]
        answers: list[Answer] = []
        progress("locating", 0, len(questions))
        for line in itertools.chain.from_iterable(itertools.starmap(self._answer_scene, scenes)):
            keep(line)
            answers.append(Answer.model_validate(line))
            progress("locating", len(answers), len(questions))
        return answers

    def _request(self, scene: Path | None) -> Request:
        options: dict[str, Any] = {**self._options, "min_score": 0}
        if scene:
            sensor = bop.sensor_suffix(scene)
            cameras, depth = scene / f"scene_camera{sensor}.json", scene / f"depth{sensor}"
            if self._depth and not depth.is_dir():
                raise InputError(f"{scene} has no folder {depth.name}; add it, or leave --depth out")
            is_placed = bool(self._together or options.get("plane") is not None) and bop.has_camera_poses(cameras)
            if self._together and not is_placed:
                raise UsageError(f"--together needs the cameras' poses; add cam_R_w2c and cam_t_w2c to {cameras}")
            options |= {"depth": depth if self._depth else None, "poses": cameras if is_placed else None}
        request = self._library.request(self._camera, **options)
        self._library.check_usable(request, bool(self._together))
        return request

    def _answer_scene(self, request: Request, questions: list[Question]) -> Iterator[Line]:
        """A last group that would be short is filled up with the images before it."""
        size = self._together or 1
        for first in range(0, len(questions), size):
            group = questions[: first + size][-size:]
            yield from self._answer_group(request, group)[first - min(first + size, len(questions)) :]

    def _answer_group(self, request: Request, group: list[Question]) -> list[Line]:
        names = [str(question.path) for question in group]
        try:
            queries = [self._query(request, question) for question in group]
            start = time.perf_counter()
            library = self._library
            answers = library.answer_together(queries, names) if self._together else [library.answer(*queries)]
        except InputError as error:
            return [result_line(name, None, 0.0, [], error=error.with_flags) for name in names]
        seconds = (time.perf_counter() - start) / len(group)
        return [result_line(name, None, seconds, own) for name, own in zip(names, answers, strict=True)]

    def _query(self, request: Request, question: Question) -> Query:
        assert question.path
        if question.camera:  # BOP's poses and cameras describe the pixels as they are stored
            photo = UprightImage(read_image(question.path, upright=False))
            height, width = photo.image.shape[:2]
            request = replace(request, camera=replace(question.camera, width=width, height=height))
        else:
            photo = read_photo(question.path)
        if _fingerprint(photo.image) in self._learned:
            self.seen_before.add(question.path)
        return self._library.query(request, photo, question.path)


def _fingerprint(image: Array) -> int:
    return hash(image.tobytes())
