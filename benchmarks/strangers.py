"""How often a library of meshes reports something, at the default threshold, where none of its objects is."""

from itertools import islice

from benchmarks.harness import DATA, posefold, report
from benchmarks.lmo_data import frames, kept_library, lmo_library
from posefold import Library
from posefold.formats.video import read_frames

YCB = {name: f"meshes/ycb-{name}" for name in ("bowl", "mug", "mustard_bottle")} | {"drill": "drill/model"}
EACH = 12  # images of a set


def run():
    def learn(path):
        for name, folder in YCB.items():
            posefold("learn", path, DATA / folder / "textured.obj", "--name", name, "--units", "m")

    sets = {
        "temple": spread(sorted((DATA / "temple/test").glob("*/rgb/*"))),
        "ETH-80": spread(sorted((DATA / "eth-80").glob("*/*.jpg"))),
        "COIL-100": spread(sorted((DATA / "coil-100").glob("*.jpg"))),
        "box.mp4": spread([frame.image for frame in islice(read_frames(DATA / "box.mp4"), 0, None, 4)]),
        "cube/video.mp4": spread([frame.image for frame in read_frames(DATA / "cube/video.mp4")]),
    }
    library = Library(lmo_library()).load()
    for title, images in sets.items():
        count(f"LINEMOD library on {title}", library, images)
    count("YCB library on LINEMOD-Occluded", Library(kept_library("ycb", learn)).load(), spread(frames()[1::2]))


def spread(items):
    return [items[(2 * index + 1) * len(items) // (2 * EACH)] for index in range(EACH)]


def count(title, library, images):
    best = [max((found.score for found in library.locate(image, fov=60, min_score=0)), default=0) for image in images]
    report(title, images=len(best), reported_in=sum(score >= 0.5 for score in best), highest_score=float(max(best)))
