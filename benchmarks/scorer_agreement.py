"""`posefold evaluate` beside the independent scorer, on MegaPose's published poses for LINEMOD-Occluded."""

from benchmarks.harness import DATA, report, score, work_folder
from posefold import Library
from posefold.evaluation import evaluate


def run():
    results = DATA / "lmo/megapose.csv"
    library = Library(work_folder("scorer_agreement") / "lmo.lib", method="eigenspace")
    library.learn(DATA / "lmo/models/obj_000001.ply")  # saved results are scored whatever the library holds
    ours, theirs = evaluate(library, DATA / "lmo", results=results).figures(), score("poses", results, DATA / "lmo")
    gaps = [abs(ours[key] - value) for key, value in theirs.items() if value is not None]
    report("posefold evaluate", ours)
    report("score.py", theirs, compared=len(gaps), largest_gap=max(gaps))
