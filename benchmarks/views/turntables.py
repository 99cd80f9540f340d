"""Turntables: which of COIL's turns and parts of turns are refused, and whether `azimuth_std` holds."""

from collections import Counter, defaultdict
from itertools import product

import numpy as np

from benchmarks.common.data import DATA
from benchmarks.common.harness import report, work_folder
from posefold import Library
from posefold.capture.turntable.views import turntable_object
from posefold.errors import InputError
from posefold.formats.images import read_image
from posefold.formats.labelled_views import read_labels, read_view
from posefold.geometry import Camera
from posefold.geometry.vectors import signed_degrees
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.records import KnownObject, View
from posefold.synthetic.objects import generated_object
from posefold.synthetic.scenes import render_scene

NEEDS = ["coil-20", "coil-100", "eth-80"]
STEP = 5  # degrees between COIL's views
RIGHT_DEGREES = 6  # by which a label may be off
SEED = 1  # the deviations were fitted on other objects


def coil_turn(number):
    return [read_image(DATA / "coil-100" / f"obj{number}__{azimuth}.jpg") for azimuth in range(0, 360, STEP)]


def grey_turn(number):
    return [read_image(DATA / "coil-20" / f"obj{number}__{view}.png") for view in range(360 // STEP)]


def outcome(frames, step=STEP):
    """Tell whether these frames, which are `step` apart, are labelled rightly, wrongly, or not at all."""
    try:
        azimuths = [view.azimuth for view in turntable_object("turn", frames, "cw").views]
    except InputError:
        return "refused"
    return "right" if np.abs(azimuths - step * np.arange(len(azimuths))).max() < RIGHT_DEGREES else "wrong"


def periods():
    outcomes = {degrees: Counter(right=0, refused=0, wrong=0) for degrees in (360, 270, 200, 180)}
    for frames in map(coil_turn, range(1, 101)):
        for degrees, counts in outcomes.items():
            counts[outcome(frames[: degrees // STEP])] += 1
    for degrees, counts in outcomes.items():
        report(f"COIL-100, {degrees} degrees of a turn", counts)


def other_arcs(title, turns):
    """Start each turn at a random view, and take its views at three steps."""
    rng = np.random.default_rng(SEED)
    outcomes = defaultdict(lambda: Counter(right=0, refused=0, wrong=0))
    for frames in turns:
        for step, degrees in product((5, 10, 15), (360, 330, 300, 270, 240, 180, 120)):
            start = rng.integers(len(frames))
            arc = (frames[start:] + frames[:start])[: degrees // STEP : step // STEP]
            outcomes[step, "whole turns" if degrees == 360 else "parts of turns"][outcome(arc, step)] += 1
    for (step, kind), counts in outcomes.items():
        report(f"{title}, {kind} from any start, every {step} degrees", counts)


def coil_cases(every, seed):
    """Yield each object, learned from one view in `every`, with some of its other views and their azimuths."""
    rng = np.random.default_rng(seed)
    for number in range(1 + seed, 101, 4):
        frames = coil_turn(number)
        asked = rng.choice([index for index in range(len(frames)) if index % every], 6, replace=False)
        known = turntable_object(f"obj{number}", frames[::every], "cw", STEP * every)
        yield known, [(frames[index], STEP * index) for index in asked]


def eth_cases(seed):
    """Learned from the 16 level views of a car, cow, cup, dog or horse, and asked from 22 to 24 degrees above."""
    labels = [label for label in read_labels(DATA / "eth-80") if label.object not in ("apple", "pear", "tomato")]
    for instance in sorted({label.instance for label in labels})[seed::4]:
        own = [label for label in labels if label.instance == instance]
        views = [read_view(label) for label in own if label.elevation == 0]
        known = KnownObject(instance, views=tuple(View(view.image, view.mask, view.azimuth) for view in views))
        yield known, [(read_image(label.image), label.azimuth) for label in own if 20 < label.elevation < 30]


def rendered_cases(seed):
    """Learned from 24 views at an elevation of 20 degrees, and asked from 5 to 20 degrees above or below that."""
    rng, camera = np.random.default_rng(seed), Camera.from_fov(26, 128, 128)
    for number in range(12 * seed, 12 * seed + 12):

        def picture(azimuth, elevation, shape=generated_object(number)):  # noqa: B008
            pose = look_at(shape.centre, direction_from_angles(azimuth, elevation), 5 * shape.radius)
            return render_scene([(shape, pose)], camera, rng, (30, 32, 36))

        known = turntable_object(f"generated{number}", [picture(turn, 20) for turn in range(0, 360, 15)], "cw", 15)
        asked = zip(rng.uniform(0, 360, 12), 20 + rng.choice([-1, 1], 12) * rng.uniform(5, 20, 12), strict=True)
        yield known, [(picture(azimuth, elevation), azimuth) for azimuth, elevation in asked]


def deviations(title, cases):
    library, answers = Library(work_folder("turntables") / "turns.lib"), []
    for known, asked in cases:
        library.learn(known)
        for image, azimuth in asked:
            for found in library.locate(image, min_score=0)[:1]:
                answers.append((abs(signed_degrees(np.array(found.view.azimuth - azimuth))), found.view.azimuth_std))
        library.forget(known.name)
    errors, stds = np.transpose(answers)
    figures = {"within_two": 100 * np.mean(errors <= 2 * stds), "median_error": np.median(errors)}
    report(title, figures, median_std=np.median(stds), queries=len(errors))


def run():
    periods()
    other_arcs("COIL-100", map(coil_turn, range(1, 101)))
    other_arcs("COIL-20", map(grey_turn, range(1, 21)))
    deviations("COIL-100, 4 views", coil_cases(18, SEED))
    deviations("COIL-100, 18 views", coil_cases(4, SEED))
    deviations("ETH-80, off the learned elevation", eth_cases(SEED))
    deviations("rendered, off the learned elevation", rendered_cases(SEED))
