"""The libraries of meshes that several benchmarks share. Each is learned once, and kept in benchmarks/out."""

import shutil

from benchmarks.harness import DATA, OUT, posefold
from benchmarks.lmo_data import ROOT
from posefold import Library

YCB = {name: f"meshes/ycb-{name}" for name in ("bowl", "mug", "mustard_bottle")} | {"drill": "drill/model"}


def kept_library(name, learn):
    """`learn(path)` runs only if the library is not there yet."""
    path = OUT / "libraries" / f"{name}.lib"
    if not path.exists():
        unfinished = path.with_suffix(".unfinished")
        shutil.rmtree(unfinished, ignore_errors=True)
        path.parent.mkdir(parents=True, exist_ok=True)
        learn(unfinished)
        unfinished.rename(path)
    return path


def lmo_library():
    return kept_library("lmo", lambda path: posefold("learn", path, ROOT / "models"))


def plain_library():
    """LINEMOD's meshes without their colours."""

    def learn(path):
        for name, shape in Library(lmo_library()).load().shapes.items():
            Library(path).learn(shape.without_colour(), name=name)

    return kept_library("plain", learn)


def ycb_library():
    def learn(path):
        for name, folder in YCB.items():
            posefold("learn", path, DATA / folder / "textured.obj", "--name", name, "--units", "m")

    return kept_library("ycb", learn)
