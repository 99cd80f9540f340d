"""LINEMOD-Occluded with the meshes' colours removed."""

from benchmarks.harness import report, sift_seconds, work_folder
from benchmarks.libraries import plain_library
from benchmarks.lmo_data import frames, locate, read_lines, score_lines
from posefold.records import DEFAULT_MIN_SCORE


def run():
    folder, library, sift = work_folder("lmo_plain"), plain_library(), sift_seconds()
    locate(library, frames(), folder / "plain.jsonl")
    lines = read_lines(folder / "plain.jsonl")
    figures = score_lines(lines, folder)
    report("without colours", figures, sift=figures["median_seconds"] / sift)
    report("without colours, default threshold", score_lines(lines, folder, DEFAULT_MIN_SCORE))
    report("without colours, held-out frames", score_lines(lines[1::2], folder))
