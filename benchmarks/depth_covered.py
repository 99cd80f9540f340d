"""How often the true depth lies within two reported standard deviations: the cat, the temple and LINEMOD-Occluded."""

from benchmarks import lmo, photographs
from benchmarks.harness import DATA, OUT, report, score

# The latest results of `lmo` and `photographs`, and what writes each if it is missing. Rerun those after a change.
RESULTS = {
    "cat": (OUT / "cat-16/cat.jsonl", lambda: photographs.cat_with_masks(16)),
    "temple": (OUT / "temple/temple.jsonl", photographs.temple_with_poses),
    "lmo": (OUT / "lmo/all.jsonl", lmo.whole_library),
}


def run():
    covered = right = 0
    for name, (results, write) in RESULTS.items():
        if not results.exists():
            write()
        figures = score("poses", results, DATA / name)
        count = round(figures["reported"] * figures["precision"] / 100)
        covered, right = covered + count * figures["depth_covered"], right + count
        report(name, right_poses=count, depth_covered=figures["depth_covered"])
    report("pooled", right_poses=right, depth_covered=covered / right)
