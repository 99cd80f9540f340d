"""Poses, and the intrinsics if need be, by structure from motion."""

import json
import subprocess
import sys
from collections.abc import Sequence
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import numpy as np

from posefold.capture.reconstruction.pictures import Picture, by_camera
from posefold.capture.reconstruction.settings import MOTION
from posefold.compute import core_count, parallel_map
from posefold.errors import SetupError
from posefold.features.keypoints import Keypoints, find_keypoints, match_keypoints
from posefold.formats.colmap import colmap_parameters, find_model, read_model
from posefold.geometry import Array, Camera, Pose
from posefold.geometry.sampling import reduced
from posefold.records import Progress

_STEP = "finding the cameras"


def check_installed() -> None:
    if find_spec("pycolmap") is None:
        raise SetupError(
            "photographs without poses need structure from motion; pip install 'posefold[sfm]', "
            "or stand the object on the sheet from `posefold board` and give --board and --square"
        )


def reconstruct(pictures: Sequence[Picture], progress: Progress) -> dict[int, tuple[Camera, Pose]]:
    """Find the camera and camera_from_world of each picture that can be placed, by index. The unit is arbitrary."""
    with TemporaryDirectory(prefix="posefold-") as temporary:
        folder, groups = Path(temporary), []
        images = [reduced(picture.image, MOTION.longest_side) for picture in pictures]
        _write_matches(images, folder, progress)
        for indices in by_camera(pictures):
            for index in indices:
                grey = cv2.cvtColor(images[index], cv2.COLOR_RGB2GRAY)
                (folder / f"{index:04d}.png").write_bytes(cv2.imencode(".png", grey)[1].tobytes())
            model, parameters = _intrinsics(pictures[indices[0]], grey.shape[1], grey.shape[0])
            groups.append(
                {"names": [f"{index:04d}.png" for index in indices], "model": model, "parameters": parameters}
            )
        job = {"groups": groups, "calibrated": pictures[0].camera is not None, "threads": core_count()}
        (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
        _run_worker(folder, progress)
        if find_model(folder) is None:
            return {}
        cameras, registered = read_model(folder / "sparse")
    placed = {int(Path(name).stem): (cameras[key], pose) for name, key, pose in registered}
    return {
        index: (pictures[index].camera or camera.resized(*pictures[index].image.shape[1::-1]), pose)
        for index, (camera, pose) in placed.items()
    }


def _write_matches(images: Sequence[Array], folder: Path, progress: Progress) -> None:
    """OpenCV finds keypoints several times as fast as COLMAP does on a CPU, and most pairs need no matching."""

    def detect(image: Array) -> Keypoints:
        sift = cv2.SIFT.create(MOTION.keypoints, contrastThreshold=MOTION.contrast, enable_precise_upscale=True)
        return find_keypoints(image, sift, most=MOTION.keypoints)

    def match(first: Keypoints, second: Keypoints) -> Array:
        return np.column_stack(match_keypoints(first, second, ratio=MOTION.ratio, unrelated=np.inf)).astype(np.uint32)

    progress(_STEP, 0, 4)
    keypoints, pairs = parallel_map(detect, images), list(combinations(range(len(images)), 2))
    progress(_STEP, 1, 4)
    scouts, overlaps = (
        [one.where(np.arange(len(one.positions))[: MOTION.scouts]) for one in keypoints],
        np.zeros((len(images),) * 2),
    )
    overlaps[*np.transpose(pairs)] = parallel_map(lambda pair: len(match(scouts[pair[0]], scouts[pair[1]])), pairs)
    partners = np.argsort(-overlaps - overlaps.T, axis=1, kind="stable")[:, : MOTION.partners]
    pairs = [(a, b) for a, b in pairs if b - a <= MOTION.following or b in partners[a] or a in partners[b]]
    matches = parallel_map(lambda pair: match(keypoints[pair[0]], keypoints[pair[1]]), pairs)
    # COLMAP puts a pixel's centre at a half.
    arrays = {f"{index:04d}.png": (one.positions + 0.5).astype(np.float32) for index, one in enumerate(keypoints)}
    arrays |= {f"{a:04d}.png {b:04d}.png": found for (a, b), found in zip(pairs, matches, strict=True)}
    np.savez(folder / "matches.npz", **arrays)  # type: ignore[arg-type]


def _intrinsics(picture: Picture, width: int, height: int) -> tuple[str, list[float]]:
    """Give COLMAP's model and parameters. With no parameters, it starts from a guess of its own."""
    if picture.camera:
        return colmap_parameters(picture.camera.resized(width, height))
    return "SIMPLE_RADIAL", [picture.guess.resized(width, height).fx, width / 2, height / 2, 0] if picture.guess else []


def _run_worker(folder: Path, progress: Progress) -> None:
    """pycolmap brings its own zlib, which crashes OpenCV's in one process. So it gets a process to itself."""
    command = [sys.executable, "-P", str(Path(__file__).with_name("sfm_worker.py")), str(folder)]
    log = folder / "log.txt"
    with (
        log.open("wb") as errors,
        subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as worker,
    ):
        try:
            for line in worker.stdout or ():
                if line.startswith("progress "):
                    progress(_STEP, *map(int, line.split()[1:]))
        except BaseException:
            worker.kill()
            raise
    if worker.returncode:
        last = log.read_text(errors="replace").strip().rpartition("\n")[2] or f"status {worker.returncode}"
        raise SetupError(f"pycolmap failed ({last}); pip install --upgrade pycolmap, or use the printed board")
