"""Seconds that `--help` takes, and that `locate` takes beyond its first frame, with warm caches."""

import json
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.harness import DATA, posefold, report, work_folder


def run():
    library = work_folder("start_up") / "lmo.lib"
    posefold("learn", library, DATA / "lmo/models")
    measure(library)


def measure(library):
    report("--help", seconds=min(posefold("--help").seconds for _ in range(3)))
    first_answer(library)
    waited, frame = first_answer(library)
    report("locate, 8 objects", first_answer_seconds=waited, frame_seconds=frame, start_up_seconds=waited - frame)


def first_answer(library):
    image, camera = DATA / "lmo/test/000002/rgb/000003.jpg", DATA / "lmo/camera.json"
    command = [Path(sys.executable).with_name("posefold"), "locate", library, image, "--camera", camera]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--output", "-"], stdout=subprocess.PIPE) as process:
        line = json.loads(process.stdout.readline())
        return time.perf_counter() - start, line["seconds"]
