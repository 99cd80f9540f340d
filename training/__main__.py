"""Fit every shipped weight again: `python -m training`, or only some of its steps, as in `python -m training score`.

The step `comparer` runs only when it is named, since it takes a GPU 20 minutes and a processor weeks.

It needs `pip install ".[training]"` and POSEFOLD_DATA. What is slow to make is kept in training/out; delete what a
change outdates.
"""

import os
import pickle
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from training.candidates import candidates_of, kept, learned_actor
from training.cast import OUT, actors, coloured
from training.scenes import TRACED, drawn_scene, make_scenes, scene_files

DRAWN = 220


def in_processes(function, items):
    os.environ["OMP_NUM_THREADS"] = "1"
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return list(pool.map(function, items))


def learn(name):
    learned_actor(name)
    if name in coloured():
        learned_actor(name, from_photographs=True)


def collect(seed):
    def make():
        return candidates_of(
            drawn_scene(seed) if seed >= 1000 else pickle.loads(scene_files()[seed].read_bytes()), seed
        )

    return kept(OUT / f"candidates/{seed:04d}.pickle", make)


def fit_comparer():
    from training.comparer.export import ship_comparer
    from training.comparer.fit import fitted_weights
    from training.comparer.stock import make_stock

    ship_comparer(fitted_weights(kept(OUT / "comparer-stock.pickle", make_stock)))
    shutil.rmtree(OUT / "candidates", ignore_errors=True)  # they hold the old one's verdicts


def main(steps):
    from training.edges import fit_edges
    from training.score import fit_score
    from training.survey import fit_survey

    in_processes(make_scenes, range(TRACED))
    if "edges" in steps:
        fit_edges()
    if "survey" in steps:
        fit_survey()
    if "comparer" in steps:
        fit_comparer()
    if "score" in steps:
        in_processes(learn, actors())
        fit_score(in_processes(collect, [*range(2 * TRACED), *range(1000, 1000 + DRAWN)]))


if __name__ == "__main__":
    main(sys.argv[1:] or ["edges", "survey", "score"])
