"""What each step of the shape method is worth: the figures without it, on a part of the frames for tuning."""

import time
from contextlib import nullcontext
from dataclasses import replace
from unittest.mock import patch

from benchmarks.common.data import LMO, images_of, lmo_frames
from benchmarks.common.harness import report
from benchmarks.common.libraries import lmo_library, models_library
from benchmarks.common.scoring import score_lines
from benchmarks.meshes.bins import BINS, part_in
from posefold import Library
from posefold.methods.shapes import comparer, examine, refine, search
from posefold.methods.shapes.settings import EXAMINATION
from posefold.records import DEFAULT_MIN_SCORE

NEEDS = ["lmo", "bins"]


def finished_unmoved(photo, start, settled, matcher=None):
    return examine.judge_pose(settled.learned, photo, refine.fine_fit(settled.learned.shape, photo, start), matcher)


WITHOUT = {
    "nothing": nullcontext(),
    "known occluders": patch.object(search.Search, "_behind", lambda self, occludes: self.photo),
    "more than one match": patch.object(examine, "EXAMINATION", replace(EXAMINATION, least_similarity=1)),
    "the comparer's moves": patch.object(examine, "_finished", finished_unmoved),
    "the comparer's occluders": patch.object(comparer, "_HIDDEN", 0),
    "a second chance": patch.object(search.Search, "_reconsider", lambda self: None),
    "near symmetries": patch.object(search.Search, "try_turns", lambda *_, **__: None),
    "the polish": patch.object(refine, "_WORTH_POLISHING", float("inf")),
}


def run():
    lmo, bins = Library(lmo_library()).load(), Library(models_library("bins")).load()
    for title, left_out in WITHOUT.items():
        with left_out:
            start = time.process_time()
            frames = [answer(lmo, LMO, image) for image in lmo_frames()[::6]]
            heaps = [answer(bins, BINS, image, part_in(image)) for image in images_of(BINS)[1::3]]
            seconds = time.process_time() - start
        picks = "clear", "partly_hidden", "wrong", "right_median_mm"
        figures = score_lines(lmo_library(), LMO, frames, ("mssd", "mspd"))
        figures |= score_lines(models_library("bins"), BINS, heaps, picks, DEFAULT_MIN_SCORE)
        report(f"without {title}", figures, core_seconds=seconds)


def answer(library, root, image, objects=None):
    found = library.locate(image, root / "camera.json", objects=objects, min_score=0)
    return {"image": str(image), "frame": None, "seconds": 0, "detections": [one.to_dict() for one in found]}
