"""Labelled views with the default method: COIL-100 made harder in each way, and a bottle learned from a video."""

import json

import numpy as np

from benchmarks.harness import DATA, posefold, report, score, sift_seconds, tool, work_folder
from posefold.formats.images import write_image
from posefold.formats.video_out import VideoWriter
from posefold.geometry import Camera, Light, Pose
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.synthetic.objects import labelled_bottle
from posefold.synthetic.scenes import render_scene

SEED = 1  # settings were chosen on the queries of seed 0


def run():
    work = work_folder("views")
    coil(work, "36 views", "all", 600)
    coil(work, "18 uneven views", "uneven", 200, "--every", 4, "--uneven", objects=50)
    coil(work, "4 views", "four", 500, "--every", 18)
    coil(work, "50% hidden", "all", 150, "--occlude", 0.5, objects=30)
    coil(work, "70% hidden", "all", 100, "--occlude", 0.7, objects=30)
    coil(work, "in a scene", "all", 100, "--scene", objects=30)
    coil(work, "strangers", "all", 300, "--strangers", "51-100", objects=50, min_score=0.5)
    bottle(work)


def coil(work, title, library, queries, *options, objects=100, min_score=0):
    """Objects are learned one at a time, so naming the first few is the same as a library of those alone."""
    split, library, results = work / title, work / f"{library}.lib", work / f"{title}.jsonl"
    sample = "--objects", f"1-{objects}", "--queries", queries, "--seed", SEED
    tool("turntable.py", DATA / "coil-100", split, *sample, *options)
    if not library.exists():
        posefold("learn", library, split / "learn")
    names = [f"--object=obj{number + 1}" for number in range(objects)]
    posefold("locate", library, split / "queries", *names, "--min-score", min_score, "--output", results)
    figures = score("views", results, split / "truth.csv")
    report(f"COIL-100, {title}", figures, sifts=figures["median_seconds"] / sift_seconds())


def bottle(work):
    """Filmed through a long lens on a turntable, then carried past a wide one through clutter, under other light."""
    shape, rng = labelled_bottle(), np.random.default_rng(SEED)

    def standing(azimuth, distance, sideways=0.0):
        return Pose(translation=[sideways, 0, 0]) @ look_at(shape.centre, direction_from_angles(azimuth, 12), distance)

    with VideoWriter(work / "bottle.mp4", 240, 320) as video:
        for frame in range(110):
            placed = [(shape, standing(frame * 360 / 97.3, 0.6))]
            video.write(render_scene(placed, Camera.from_fov(18, 240, 320), rng, (205, 200, 190)), frame / 15)
    posefold("learn", work / "bottle.lib", work / "bottle.mp4", "--turntable", "cw")
    headings = rng.uniform(-25, 25, 15)
    (work / "belt").mkdir()
    for index, (heading, degrees) in enumerate(zip(headings, np.linspace(-26, 26, len(headings)), strict=True)):
        placed = [(shape, standing(heading, 0.55, 0.55 * np.tan(np.radians(degrees))))]
        image = render_scene(placed, Camera.from_fov(60, 640, 360), rng, light=Light((0.3, -0.5, -0.8)))
        write_image(work / "belt" / f"{index:02d}.png", image)
    posefold("locate", work / "bottle.lib", work / "belt", "--fov", 60, "--output", work / "belt.jsonl")
    lines = [json.loads(line)["detections"] for line in (work / "belt.jsonl").read_text().splitlines()]
    found = np.array([line[0]["view"]["heading"] if line else np.nan for line in lines])
    errors = np.abs((found - headings + 180) % 360 - 180)
    report(
        "bottle across a 60 degree field",
        images=len(lines),
        found_once=sum(len(line) == 1 for line in lines),
        median_heading_error=float(np.nanmedian(errors)),
        worst_heading_error=float(np.nanmax(errors)),
    )
