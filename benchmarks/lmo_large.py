"""LINEMOD-Occluded with 72 generated objects added to the library."""

import shutil

from benchmarks.harness import report, sift_seconds, work_folder
from benchmarks.libraries import kept_library, lmo_library
from benchmarks.lmo_data import frames, locate, read_lines, score_lines
from posefold import Library
from posefold.records import DEFAULT_MIN_SCORE
from posefold.synthetic.objects import generated_object


def run():
    def learn(path):
        shutil.copytree(lmo_library(), path)
        for seed in range(72):
            Library(path).learn(generated_object(seed), name=f"generated-{seed}")

    folder = work_folder("lmo_large")
    for title, library in ("8 objects", lmo_library()), ("80 objects", kept_library("large", learn)):
        sift = sift_seconds()
        cost = locate(library, frames(), folder / f"{title}.jsonl")
        sift, lines = (sift + sift_seconds()) / 2, read_lines(folder / f"{title}.jsonl")
        figures = score_lines(lines, folder)
        report(title, figures, sift=figures["median_seconds"] / sift, peak_gb=cost.peak_gb)
        report(f"{title}, held-out frames", score_lines(lines[1::2], folder))
        report(f"{title}, default threshold", score_lines(lines, folder, DEFAULT_MIN_SCORE))
