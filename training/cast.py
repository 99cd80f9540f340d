"""The objects that the weights are fitted on. Each has the mesh that a user would have, and the real thing."""

import os
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import trimesh
from scipy.ndimage import binary_fill_holes, gaussian_filter
from skimage.measure import marching_cubes

from posefold import Shape
from posefold.formats.images import read_image
from posefold.formats.meshes import read_mesh
from posefold.synthetic.objects import drilled_plate, generated_object

DATA = Path(os.environ.get("POSEFOLD_DATA") or "data").resolve() / "training"
OUT = Path(os.environ.get("POSEFOLD_TRAINING_OUT") or Path(__file__).parent / "out")
RADIUS = 0.06  # metres, of every object

PARTS = [f"parts/obj{number}.ply" for number in (2, 4, 6, 10, 16, 19, 21, 27, 33)]
PARTS += [f"things/{name}.glb" for name in ("sink_drain_01", "skateboard_wheel")]
FIGURES = "carved_bird_ornament cartoon_controller deer_head milk_jug bleach_bottle_01 rocket_toy_01"
MOULDINGS = "things/anvil.glb", "parts/obj36.ply", "household/stapler_1.glb"
PLAIN_FIGURES = "cleaning_bottle_01 rattlesnake_head soap_dispenser"
PRODUCTS = "glue_1 mini_claw_hammer_1 orion_pie suger_1 soap poker_1"


@dataclass(frozen=True, eq=False)
class Actor:
    name: str
    learned: Shape
    real: Shape  # without colours, it takes a new finish in every scene


@cache
def groups():
    """Give the actors by kind: machined parts, scanned figures with and without their colours, and printed products."""
    rng = np.random.default_rng(0)
    parts = [Actor(Path(name).stem, mesh(name), mesh(name)) for name in PARTS]
    parts += [Actor(f"sheet-{bends}", *[bent_sheet(bends, rng)] * 2) for bends in (1, 2)]
    figures = [scanned_figure(name, rng) for name in FIGURES.split()]
    figures += [Actor(Path(name).stem, *fused_scan(mesh(name), rng)) for name in MOULDINGS]
    figures += [Actor("scanned-sheet", *fused_scan(bent_sheet(2, rng, 22), rng))]
    plain = [scanned_figure(name, rng) for name in PLAIN_FIGURES.split()]
    plain = [replace(one, learned=one.learned.without_colour()) for one in plain]
    real = {name: mesh(f"household/{name}.glb") for name in PRODUCTS.split()}
    real |= {f"generated-{seed}": normalised(generated_object(seed)) for seed in (101, 109)}
    products = [Actor(name, scanned(shape, rng, 0.006), shape) for name, shape in real.items()]
    return {"parts": parts, "figures": figures, "plain": plain, "products": products}


def moulded():
    """Name the coloured actors whose real faces are flat."""
    return [*(Path(name).stem for name in MOULDINGS), "scanned-sheet"]


def coloured():
    return [name for name, actor in actors().items() if not actor.learned.is_plain]


def actors():
    return {actor.name: actor for group in groups().values() for actor in group}


@cache
def stranger_files():
    taken = {*actors()}
    files = [path for kind in ("things", "parts", "household") for path in sorted((DATA / kind).iterdir())]
    return [str(path.relative_to(DATA)) for path in files if path.stem not in taken]


@cache
def photographs():
    return [read_image(path) for path in sorted((DATA / "photos").iterdir())]


@cache
def mesh(name):
    if name.startswith("household"):
        return normalised(read_mesh(DATA / name))
    loaded = trimesh.load(DATA / name, force="mesh")
    return normalised(Shape(loaded.vertices, loaded.faces))


def normalised(shape):
    return replace(shape, vertices=(shape.vertices - shape.centre) * RADIUS / shape.radius)


def random_colour(rng):
    return 255 * rng.uniform(0.2, 0.95) * (1 - min(1.3 * rng.random(), 0.95) * rng.permutation([0, rng.random(), 1]))


def painted(shape, colour):
    return Shape(shape.vertices, shape.faces, np.tile(np.clip(colour, 0, 255), (len(shape.vertices), 1)))


def scanned_figure(name, rng):
    """A smooth thing of one colour with a few marks, and a rough scan of it with shading baked in."""
    source = mesh(f"things/{name}.glb")
    fine = trimesh.Trimesh(source.vertices, source.faces)
    while len(fine.faces) < 4000:
        fine = fine.subdivide()
    trimesh.smoothing.filter_taubin(fine, iterations=6)
    marks = waves(fine.vertices, rng, 5)[:, :1] > rng.uniform(1.2, 2.5)
    real = Shape(fine.vertices, fine.faces, np.where(marks, random_colour(rng), random_colour(rng)))
    shade = 0.85 + 0.15 * fine.vertex_normals[:, 1:2] + 0.06 * waves(fine.vertices, rng, 12)[:, :1]
    return Actor(name, scanned(replace(real, colours=np.clip(real.colours * shade, 0, 255)), rng, 0.011), real)


def bent_sheet(bends, rng, thickness=5):
    """Join drilled plates at right angles. Each alone looks like the whole, seen end on."""
    width, vertices, faces, frame = rng.uniform(45, 75), [], [], np.eye(4)
    for leg in range(bends + 1):
        length = rng.uniform(70, 100) if leg == bends // 2 else rng.uniform(30, 60)
        holes = [(length * rng.uniform(0.4, 0.7), width * at, rng.uniform(3, 7)) for at in (0.3, 0.7)[: 1 + leg % 2]]
        points, own = drilled_plate([(0, 0), (length, 0), (length, width), (0, width)], holes, thickness)
        faces.append(own + sum(map(len, vertices)))
        vertices.append(points @ frame[:3, :3].T + frame[:3, 3])
        frame = frame @ [[0, 0, -1, length], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0, 0, 1]]
    return normalised(Shape(np.vstack(vertices), np.vstack(faces)))


def fused_scan(shape, rng):
    """Give a depth camera's scan of a moulding, with its edges melted and its light baked in, and the real thing."""
    voxel, colour = RADIUS / 32, random_colour(rng) * rng.uniform(0.5, 1)
    points = trimesh.sample.sample_surface(trimesh.Trimesh(shape.vertices, shape.faces), 200_000, seed=0)[0]
    solid = np.zeros((80, 80, 80), bool)
    solid[tuple(np.rint(points / voxel + 40).astype(int).T)] = True
    vertices, faces, normals, _ = marching_cubes(gaussian_filter(binary_fill_holes(solid) * 1.0, 1.3), 0.6)
    vertices = (vertices - 40) * voxel
    shade = 0.9 + 0.25 * normals[:, 1:2] + 0.1 * waves(vertices, rng, 9)[:, :1]
    glints = 40 * np.maximum(waves(vertices, rng, 16)[:, :1] - 0.8, 0)
    scan = Shape(vertices, faces, np.clip(colour * shade + glints, 0, 255))
    return scanned(scan, rng, 0.011), painted(shape, colour)


def scanned(shape, rng, error):
    """Bend the shape by this share of its radius, and shift its colours, as a scanner does."""
    vertices = shape.vertices + error * RADIUS * (waves(shape.vertices, rng, 3) + 0.5 * waves(shape.vertices, rng, 14))
    fade, gains, gamma = rng.uniform(0, 0.3), np.exp(rng.normal(0, 0.06, 3)), rng.uniform(0.8, 1.3)

    def shifted(colours):
        faded = (1 - fade) * colours + fade * colours.mean(axis=-1, keepdims=True)
        return np.clip(255 * (faded / 255) ** gamma * gains, 0, 255)

    if shape.texture is None:
        return replace(shape, vertices=vertices, colours=shifted(shape.colours))
    return replace(shape, vertices=vertices, texture=shifted(cv2.GaussianBlur(shape.texture, (0, 0), 1)))


def waves(points, rng, frequency):
    """Smooth noise (n, 3) of unit variance, with this many radians to a radius."""
    phases = points @ rng.normal(0, frequency / RADIUS / 1.7, (3, 18)) + rng.uniform(0, 7, 18)
    return np.sin(phases).reshape(-1, 3, 6).sum(axis=2) / np.sqrt(3)
