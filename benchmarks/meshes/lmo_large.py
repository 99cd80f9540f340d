"""LINEMOD-Occluded with 72 generated objects added to the library, on the held-out frames."""

import shutil

from benchmarks.common.data import LMO, lmo_frames
from benchmarks.common.harness import report, work_folder
from benchmarks.common.libraries import kept_library, lmo_library
from benchmarks.common.scoring import score_lines
from benchmarks.meshes.lmo import measure
from posefold import Library
from posefold.records import DEFAULT_MIN_SCORE
from posefold.synthetic.objects import generated_object

NEEDS = ["lmo"]


def run():
    def learn(path):
        shutil.copytree(lmo_library(), path)
        for seed in range(72):
            Library(path).learn(generated_object(seed), name=f"generated-{seed}")

    folder = work_folder("lmo_large")
    for title, library in ("8 objects", lmo_library()), ("80 objects", kept_library("large", learn)):
        lines = measure(title, library, lmo_frames()[1::2], folder / f"{title}.jsonl", "--min-score", 0)
        report(f"{title}, default threshold", score_lines(library, LMO, lines, min_score=DEFAULT_MIN_SCORE))
