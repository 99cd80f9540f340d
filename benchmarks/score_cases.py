"""The images on which the score is fitted: other ones than the held-out figures are measured on."""

import re
import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import skimage.data
import trimesh

from benchmarks.harness import DATA
from benchmarks.libraries import kept_library, lmo_library, plain_library, ycb_library
from benchmarks.lmo_data import CAMERA, ROOT, frames
from posefold import Camera, Library, Shape
from posefold.formats.bop import read_scene
from posefold.formats.images import read_image
from posefold.geometry import Light
from posefold.synthetic.objects import generated_object, l_bracket
from posefold.synthetic.scenes import random_pose, render_scene

RENDERED = Camera.from_fov(60, 640, 480)
CAD = ["bracket", "part"]


class Case(NamedTuple):
    image: np.ndarray
    camera: Camera | None = None  # None for a field of view of 60 degrees
    truths: dict | None = None  # {object: camera_from_object}
    objects: list | None = None


def case_sets():
    """(title, library, cases, how many degrees a right pose may be from the truth)."""
    rng = np.random.default_rng(5)
    tuning = frames()[::2]
    small = pick(rng, "coil-100/*.jpg", 50) + pick(rng, "eth-80/*/*.jpg", 50) + pick(rng, "coil-20/*.png", 16)
    photos = sample_photographs()

    lmo = Library(lmo_library()).load()
    yield "LINEMOD-Occluded", lmo, lmo_cases(tuning), 20
    yield "the same in grey", lmo, map(in_grey, lmo_cases(tuning[1::3])), 20
    yield "absent", lmo, map(Case, small + photos), 0

    plain = Library(plain_library()).load()
    plain = replace(plain, objects=lmo.objects)  # whose symmetries are the data set's, for judging the poses
    yield "plain meshes", plain, lmo_cases(tuning[::3]), 20
    yield "absent, plain meshes", plain, map(Case, small[::5] + photos[::3]), 0

    temple = Library(kept_library("temple", lambda path: Library(path).learn(DATA / "temple/learn", units="m"))).load()
    ((name, known),) = temple.objects.items()
    own = [Case(view.image, view.camera, {name: view.camera_from_object}) for view in known.views[::2]]
    yield "an object learned from photographs", temple, own, 10

    mixed = Library(kept_library("mixed", learn_mixed)).load()
    yield "rendered scenes", mixed, rendered_scenes(mixed, photos, rng, 70), 10
    yield "plain parts on grey", mixed, parts_on_grey(mixed, CAD, rng, 70), 5
    simple = Library(kept_library("simple", learn_simple)).load()
    yield "simple parts", simple, parts_on_grey(simple, list(simple.objects), rng, 90, hidden=0.3), 6
    yield "absent, simple parts", simple, map(Case, small[1::6] + photos[1::4] + list(map(read_image, tuning[::8]))), 0

    rooms = [case.image for case in lmo_cases(tuning)]
    absent = [Case(image, objects=list(rng.choice(list(mixed.objects), 6, False))) for image in rooms + small[::3]]
    yield "absent, other meshes", mixed, absent + [in_grey(case) for case in absent[:50:6]], 0


def learn_mixed(path):
    shutil.copytree(ycb_library(), path)
    for kind in range(9):
        Library(path).learn(generated_object(200 + kind), name=f"g{kind}")
    Library(path).learn(l_bracket(), name="bracket")
    Library(path).learn(DATA / "meshes/featuretype.3MF", name="part")


def learn_simple(path):
    """Parts with hardly any detail."""
    meshes = {
        "rod": trimesh.creation.cylinder(6, 80),
        "block": trimesh.creation.box([60, 40, 22]),
        "washer": trimesh.creation.annulus(11, 24, 5),
        "spacer": trimesh.creation.annulus(7, 13, 34, sections=6),
    }
    for name, mesh in meshes.items():
        Library(path).learn(Shape(mesh.vertices / 1000, mesh.faces), name=name)


def is_for_fitting(path):
    """The odd-numbered objects of COIL and ETH-80. The even ones are for measuring."""
    return int(re.search(r"\d+", path.name)[0]) % 2 == 1


def pick(rng, pattern, count):
    return [
        read_image(path) for path in rng.choice([*filter(is_for_fitting, sorted(DATA.glob(pattern)))], count, False)
    ]


def sample_photographs():
    paths = [path for path in sorted(Path(skimage.data.data_dir).iterdir()) if path.suffix in (".png", ".jpg")]
    images = map(read_image, paths + sorted(DATA.glob("chessboard/*.jpg"))[::3])
    return [image for image in images if min(image.shape[:2]) > 250]


def lmo_cases(paths):
    annotations = {image.image_id: image.annotations for image in read_scene(ROOT / "test/000002")}
    for path in paths:
        truths = {entry.object: entry.camera_from_object for entry in annotations[int(path.stem)]}
        yield Case(read_image(path), Camera.load(CAMERA), truths)


def in_grey(case):
    return case._replace(image=cv2.cvtColor(case.image, cv2.COLOR_RGB2GRAY))


def rendered_scenes(library, photos, rng, count):
    """Three of the five objects asked for, among five strangers of the same kinds, through a poor camera."""
    strangers = [generated_object(seed) for seed in range(300, 327)]
    for index in range(count):
        asked = list(rng.choice(list(library.objects), 5, False))
        shapes = [painted(library.shapes[name], rng) for name in asked[:3]] + list(rng.choice(strangers, 5))
        poses = [random_pose(shape, RENDERED, rng, np.exp(rng.uniform(np.log(55), np.log(280)))) for shape in shapes]
        photo = cv2.resize(photos[index % len(photos)], (640, 480))
        background, gain = (None, np.full(3, rng.uniform(30, 220)), photo)[index % 3], rng.uniform(0.6, 1.1)
        light = Light(tuple(rng.normal([0, 0, -0.8], 0.5)), 0.5 * gain, 0.55 * gain, rng.uniform(0, 0.4), 25)
        image = render_scene([*zip(shapes, poses, strict=True)], RENDERED, rng, background, light, rng.uniform(1, 4))
        image = cv2.GaussianBlur(image, (0, 0), rng.uniform(0.3, 1.1)) * rng.uniform(0.9, 1.1, 3)
        image = cv2.imdecode(cv2.imencode(".jpg", np.minimum(image, 255).astype(np.uint8))[1], cv2.IMREAD_COLOR)
        yield Case(image, RENDERED, dict(zip(asked[:3], poses, strict=False)), asked)


def painted(shape, rng):
    if not shape.is_plain:
        return shape
    colour = rng.uniform(90, 220) * (1 - 0.5 * rng.random() * rng.random(3))
    return replace(shape, colours=np.tile(colour, (len(shape.vertices), 1)))


def parts_on_grey(library, names, rng, count, hidden=0.0):
    """A plain part or a plain stranger, with highlights and noise. A bar hides some of a share of them."""
    for index in range(count):
        name = (*names, *names, None)[index % (2 * len(names) + 1)]
        shape = library.shapes[name] if name else generated_object(400 + index).without_colour()
        across = rng.uniform(90, 300) if hidden else rng.uniform(130, 380)
        pose = random_pose(shape, RENDERED, rng, across)
        light = Light(tuple(rng.normal([0, 0, -0.8], 0.5)), 0.45, 0.5, rng.uniform(0.1, 0.5), 25)
        grey = rng.uniform(40, 200) if hidden else rng.uniform(90, 160)
        image = render_scene([(shape, pose)], RENDERED, rng, np.full(3, grey), light, rng.uniform(2, 5))
        if hidden and rng.random() < hidden:
            middle, along = (
                RENDERED.project(pose.apply(shape.centre)) + rng.normal(0, across / 6, 2),
                rng.normal(size=2),
            )
            ends = (middle + np.outer([-1000, 1000], along)).astype(int).tolist()
            cv2.line(image, *ends, rng.uniform(20, 230, 3).tolist(), round(across / 7), cv2.LINE_AA)
        others = [other for other in names if other != name]
        yield Case(image, RENDERED, {name: pose}, [name or others[0], others[-1 - index % len(others)]])
