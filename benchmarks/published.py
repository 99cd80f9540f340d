"""The eigenspace, ilas and manifold methods on COIL, through the command line: accuracy, strangers and speed."""

from benchmarks.harness import DATA, posefold, report, score, sift_seconds, tool, work_folder

SPLITS = {
    "coil-20": ("coil-20",),
    "coil-20 in clutter": ("coil-20", "--clutter"),
    "coil-100, 1-20": ("coil-100", "--objects", "1-20"),
    "coil-100, 1-20, uneven views": ("coil-100", "--objects", "1-20", "--uneven", "--every", 3, "--queries", 300),
    "coil-100, 1-20, strangers 21-50": ("coil-100", "--objects", "1-20", "--strangers", "21-50", "--queries", 500),
}
RUNS = {
    "eigenspace": [name for name in SPLITS if "clutter" not in name],
    "ilas": list(SPLITS),
    "manifold": [name for name in SPLITS if name.startswith("coil-100")],
}


def run():
    work = work_folder("published")
    for number, (name, (data, *options)) in enumerate(SPLITS.items()):
        split = work / f"split-{number}"
        tool("turntable.py", DATA / data, split, *options)
        for method in (method for method, names in RUNS.items() if name in names):
            library, results = split / f"{method}.lib", split / f"{method}.jsonl"
            posefold("learn", library, split / "learn", "--method", method)
            posefold("locate", library, split / "queries", "--output", results)
            figures = score("views", results, split / "truth.csv")
            report(f"{method}, {name}", figures, sift=figures["median_seconds"] / sift_seconds())
