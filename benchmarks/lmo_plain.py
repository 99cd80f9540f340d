"""LINEMOD-Occluded with the meshes' colours removed, on the held-out frames."""

from benchmarks.harness import report, work_folder
from benchmarks.libraries import plain_library
from benchmarks.lmo_data import frames, locate, read_lines, score_lines
from posefold.records import DEFAULT_MIN_SCORE


def run():
    folder = work_folder("lmo_plain")
    locate(plain_library(), frames()[1::2], folder / "plain.jsonl")
    lines = read_lines(folder / "plain.jsonl")
    report("without colours", score_lines(lines, folder))
    report("without colours, default threshold", score_lines(lines, folder, DEFAULT_MIN_SCORE))
