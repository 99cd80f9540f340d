"""LINEMOD-Occluded with the meshes' colours removed."""

from benchmarks.common.data import LMO, lmo_frames
from benchmarks.common.harness import report, work_folder
from benchmarks.common.libraries import plain_library
from benchmarks.common.scoring import score_lines
from benchmarks.meshes.lmo import measure
from posefold.records import DEFAULT_MIN_SCORE

NEEDS = ["lmo"]


def run():
    library, results = plain_library(), work_folder("lmo_plain") / "plain.jsonl"
    lines = measure("plain meshes, --min-score 0", library, lmo_frames(), results, "--min-score", 0)
    for least in 0, DEFAULT_MIN_SCORE:
        report(f"plain meshes, held-out frames, from {least}", score_lines(library, LMO, lines[1::2], min_score=least))
