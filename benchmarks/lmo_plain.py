"""LINEMOD-Occluded with the meshes' colours removed, on half of the held-out frames."""

from benchmarks.harness import report, work_folder
from benchmarks.lmo_data import frames, kept_library, lmo_library, locate, read_lines, score_lines
from posefold import Library


def run():
    def learn(path):
        for name, shape in Library(lmo_library()).load().shapes.items():
            Library(path).learn(shape.without_colour(), name=name)

    folder = work_folder("lmo_plain")
    locate(kept_library("plain", learn), frames()[1::4], folder / "plain.jsonl")
    lines = read_lines(folder / "plain.jsonl")
    report("without colours", score_lines(lines, folder))
    report("without colours, default threshold", score_lines(lines, folder, 0.5))
