"""What a known plane adds: the bins' four parts, each drawn alone in a resting pose on a table."""

import time

import numpy as np

from benchmarks.common.harness import report
from benchmarks.common.libraries import models_library
from posefold import Camera, Library
from posefold.geometry import Light, Plane
from posefold.geometry.plane import rests_of
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.synthetic.scenes import random_pose, render_scene

NEEDS = ["bins"]
CAMERA = Camera.from_fov(55, 640, 480)
EACH = 8  # images of a part
MEASURED_METRES = 0.00015  # the error of a plane's height


def run():
    library, rng = Library(models_library("bins")).load(), np.random.default_rng(0)
    scenes = [(name, *on_a_table(shape, rng)) for name, shape in library.shapes.items() for _ in range(EACH)]
    library.locate(scenes[0][1], CAMERA)  # loads the compiled loops
    planes = {
        "without the plane": lambda: None,
        "with the plane": lambda: (0, 0, 1, 0),
        "with a measured plane": lambda: (0, 0, 1, rng.normal(0, MEASURED_METRES)),
    }
    for title, plane in planes.items():
        start, right, reported = time.process_time(), [], 0
        for name, image, world_from_camera, truth in scenes:
            known = library.objects[name]
            for found in library.locate(image, CAMERA, objects=name, poses=world_from_camera, plane=plane()):
                pose, points = known.symmetry.nearest(found.camera_from_object, truth), known.shape.extreme_points
                error = np.linalg.norm(pose.apply(points) - truth.apply(points), axis=1).max()
                is_covered = abs(pose.translation[2] - truth.translation[2]) < 2 * found.translation_std[2]
                right += [(1000 * error, 100 * is_covered)] * int(error < 0.1 * known.shape.diameter)
                reported += 1
        (millimetres, covered), seconds = np.transpose(right), (time.process_time() - start) / len(scenes)
        counts = {"right": f"{len(right)}/{len(scenes)}", "wrong": reported - len(right)}
        errors = {"median_mm": np.median(millimetres), "p90_mm": np.percentile(millimetres, 90)}
        report(title, counts | errors, depth_covered=covered.mean(), core_seconds=seconds)


def on_a_table(shape, rng):
    """Give an image, its `world_from_camera` and the `camera_from_object`. The table is z = 0."""
    direction = direction_from_angles(rng.uniform(0, 360), rng.uniform(50, 85))
    camera_from_world = look_at(np.zeros(3), direction, 0.48)
    tossed = random_pose(shape, CAMERA, rng, 150, rng.uniform((200, 150), (440, 330)))
    pose = rests_of(shape).laid_on(Plane(np.array([0.0, 0, 1]), 0.0).moved(camera_from_world), tossed)
    light = Light(tuple(rng.normal([0, 0, -0.8], 0.5)), 0.45, 0.5, 0.4, 25)
    image = render_scene([(shape, pose)], CAMERA, rng, rng.uniform(40, 140, 3), light, 4)
    return image, camera_from_world.inverse(), pose
