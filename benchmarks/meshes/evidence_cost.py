"""What depth and three views cost in a bin, against one view. The modes take turns, so that they share any noise."""

import time
from collections import Counter

from benchmarks.common.harness import report
from benchmarks.common.libraries import models_library
from benchmarks.meshes.bins import BINS, part_in
from posefold import Library

NEEDS = ["bins"]


def run():
    library, camera, seconds = Library(models_library("bins")).load(), BINS / "camera.json", Counter()

    def timed(mode, images, **options):
        start = time.process_time()
        library.locate(images, camera, **options)
        seconds[mode] += time.process_time() - start

    heaps = [sorted(scene.glob("rgb/*")) for scene in sorted(BINS.glob("test/*"))]
    timed("loading the loops", heaps[0][0], objects=part_in(heaps[0][0]), depth=heaps[0][0].parents[1] / "depth")
    for images in heaps:
        scene, part = images[0].parents[1], part_in(images[0])
        for image in images:
            timed("one", image, objects=part)
            timed("depth", image, objects=part, depth=scene / "depth")
        timed("together", images, objects=part, together=True, poses=scene / "scene_camera.json")
    one = seconds["one"] / sum(map(len, heaps))
    ratios = {"with_depth": seconds["depth"] / seconds["one"], "three_views": seconds["together"] / len(heaps) / one}
    report("bins, processor time against one view", ratios, one_view_seconds=one)
