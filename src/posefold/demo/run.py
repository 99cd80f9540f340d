"""The demo's steps. They use the library as a user would, through files."""

import itertools
import json
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posefold.demo.cell import Cell
from posefold.demo.workbench import workbench
from posefold.display.overlay import draw_detections
from posefold.display.sheet import contact_sheet
from posefold.errors import UsageError
from posefold.formats.images import write_image
from posefold.formats.meshes import write_glb
from posefold.formats.outputs import check_replaceable, is_picture, is_shape, is_unmarked_jpeg, recognises
from posefold.geometry import Array, Camera, Pose
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.library import Library
from posefold.records import Progress, with_progress
from posefold.replacing import replacing
from posefold.synthetic.objects import generated_object, object_kind
from posefold.synthetic.walkaround import Tabletop

CAMERA = Camera.from_fov(52, 1120, 700)
_LEARNED = 0, 6, 8  # seeds
_STRANGERS = 1, 2, 3, 4, 5, 7  # other kinds of object, which are never learned
_SCENES = 3
_NOTICE = "Made by `posefold demo`, which replaces these files when it runs again. The scenes are rendered.\n"


class Outcome(NamedTuple):
    """One object in one scene. The errors are None if it was missed, or reported where it is not."""

    object: str
    score: float | None
    degrees: float | None = None
    metres: float | None = None
    distance: float | None = None


class Demo:
    """Writes into one folder, and replaces nothing there but its own earlier files."""

    def __init__(self, folder: Path, overwrite: bool = False) -> None:
        self.shapes = {object_kind(seed): generated_object(seed) for seed in _LEARNED}
        self.library = Library(folder / "demo.lib")
        self.camera_file, self.notice = folder / "camera.json", folder / "README.txt"
        self.models, self.scenes, self.pictures = folder / "models", folder / "scenes", folder / "pictures"
        intrinsics = {name: getattr(CAMERA, name) for name in ("fx", "fy", "cx", "cy", "width", "height")}
        self._texts = {self.notice: _NOTICE, self.camera_file: json.dumps(intrinsics, indent=2)}
        self.cell_folder = folder / "cell"
        self.cell = Cell(self.cell_folder)
        self._texts |= self.cell.texts
        self._meshes = {self.models / f"{name}.glb": shape for name, shape in self.shapes.items()}
        if not overwrite:
            self._check_folder()

    def _check_folder(self) -> None:
        """Check all the files at once before the work, so that the writing need not ask again."""

        def is_unchanged(path: Path) -> bool:
            return path.read_text(encoding="utf-8") == self._texts[path]

        paths = self.library.path, *self._texts, self.models, self.scenes, self.pictures, self.cell_folder
        if not recognises(is_unchanged, self.notice) and (taken := [path for path in paths if path.exists()]):
            raise UsageError(f"{taken[0]} exists and is not the demo's; give it a new folder, or add --overwrite")
        for path in self._texts:
            check_replaceable(path, is_unchanged, False)
        for path in self._meshes:
            check_replaceable(path, is_shape, False)
        sheets = [self.pictures / f"learned-{name}.jpg" for name in self.shapes]
        for path in itertools.chain(sheets, self.cell.pictures, *map(self._scene_files, range(1, _SCENES + 1))):
            check_replaceable(path, lambda path: is_picture(path) or is_unmarked_jpeg(path), False)

    def _scene_files(self, number: int) -> tuple[Path, Path]:
        return self.scenes / f"scene-{number}.jpg", self.pictures / f"found-{number}.jpg"

    def learn(self, progress: Progress) -> None:
        for path, text in self._texts.items():
            with replacing(path) as unfinished:
                unfinished.write_bytes(text.encode())
        for path, shape in self._meshes.items():
            write_glb(shape, path, overwrite=True)
        for name in self.library.learn(*self._meshes, replace=True, progress=progress):
            sheet = contact_sheet(self.library.object(name))
            write_image(self.pictures / f"learned-{name}.jpg", sheet, overwrite=True)

    def locate(self, progress: Progress) -> Iterator[tuple[list[Outcome], float]]:
        """Yield what became of each object in each scene, and the seconds that locating took."""
        loaded = self.library.load(progress)
        for number in with_progress(range(1, _SCENES + 1), "locating", progress):
            image, truth, bench = self.scene(number)
            if number == 1:
                self.cell.write_pictures(bench)
            path, drawing = self._scene_files(number)
            write_image(path, image, overwrite=True)
            start = time.perf_counter()
            detections = loaded.locate(path, self.camera_file, objects=truth)
            seconds = time.perf_counter() - start
            write_image(drawing, draw_detections(image, detections, CAMERA, self.shapes), overwrite=True)
            outcomes = []
            for found in detections:
                pose, true = found.camera_from_object, truth.get(found.object)
                outcome = Outcome(found.object, found.score)
                if pose and true:
                    metres = float(np.linalg.norm(pose.translation - true.translation))
                    if metres < self.shapes[found.object].radius:
                        distance = float(np.linalg.norm(truth.pop(found.object).translation))
                        outcome = Outcome(found.object, found.score, pose.degrees_to(true), metres, distance)
                outcomes.append(outcome)
            yield outcomes + [Outcome(name, None) for name in truth], seconds

    def scene(self, number: int) -> tuple[Array, dict[str, Pose], Tabletop]:
        """Give the learned objects among strangers, their true `camera_from_object`, and the bench itself."""
        rng = np.random.default_rng(number)
        strangers = [generated_object(seed + 9 * number) for seed in rng.permutation(_STRANGERS)[:5]]
        middle = rng.permutation([(0.05, -0.22), (0.1, 0.0), (0.05, 0.22)])[: len(self.shapes)]
        around = [(-0.2, -0.35), (-0.17, -0.12), (-0.17, 0.12), (-0.2, 0.35), (-0.38, 0.0)]
        places = rng.normal(np.vstack([middle, around]), 0.008)
        bench = workbench([*self.shapes.values(), *strangers], places, rng)
        direction = direction_from_angles(rng.uniform(-14, 14), rng.uniform(30, 42))
        camera_from_world = look_at(np.array([-0.03, 0, 0.06]), direction, 0.86, roll=rng.uniform(-3, 3))
        truth = {name: camera_from_world @ pose for name, (_, pose) in zip(self.shapes, bench.standing, strict=False)}
        return bench.photograph(CAMERA, camera_from_world, rng), truth, bench
