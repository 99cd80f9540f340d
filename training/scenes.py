"""The pictures that the score is fitted on, with their true poses. They are kept in training/out."""

import pickle
from dataclasses import dataclass, replace

import cv2
import numpy as np
import trimesh

from posefold import Camera, Shape
from posefold.geometry import Light, render
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.synthetic.scenes import random_pose, render_scene
from training.cast import (
    OUT,
    RADIUS,
    groups,
    mesh,
    moulded,
    normalised,
    painted,
    photographs,
    random_colour,
    stranger_files,
)

BARRED = 1120  # the first drawn scene with bars
CROWDED, TRACED = 100, 210  # scenes that are heaps or full tables, and all that are traced; the rest hold a few things


@dataclass(frozen=True, eq=False)
class Scene:
    image: np.ndarray
    camera: Camera
    copies: list  # of (name, camera_from_object)
    owners: np.ndarray  # (height, width): the copy that each pixel shows, or -1
    asked: list  # the names to look for, absent ones among them


def scene_files():
    return sorted((OUT / "scenes").glob("*.pickle"))


def make_scenes(seed):
    """Trace two views of a heap of a part, of a table of mixed objects and strangers, or of a few things alone."""
    from training.tracing import Prop, dropped, finish_of, stage, traced

    if (OUT / f"scenes/{seed:04d}-1.pickle").exists():
        return
    rng, cast = np.random.default_rng(seed), groups()
    is_sparse, is_heap = seed >= CROWDED, seed < CROWDED and seed % 5 < 2
    if is_heap:
        part = cast["parts"][(2 * (seed // 5) + seed % 5) % len(cast["parts"])]
        asked, half_width = [part.name], RADIUS * rng.uniform(2.4, 3.1)
        names = [part.name] * rng.integers(7, 13) + [None] * rng.integers(0, 2)
        shapes = [
            part.real if name else mesh(rng.choice([f for f in stranger_files() if "parts" in f])) for name in names
        ]
        finishes = [finish_of(part.real, rng)] * len(shapes)
    else:
        names, shapes, asked = (a_few_things if is_sparse else table_of_things)(rng)
        half_width = RADIUS * (1.2 + len(shapes) / 3 if is_sparse else rng.uniform(3.6, 5))
        finishes = [finish_of(shape, rng) for shape in shapes]
    order = rng.permutation(len(shapes))
    rests = dropped([shapes[index] for index in order], half_width, rng)
    poses = [rests[index] for index in np.argsort(order)]
    smooth = [
        not shape.is_plain and name not in moulded() and len(shape.faces) > 200 * is_sparse
        for name, shape in zip(names, shapes, strict=True)
    ]
    props = list(map(Prop, shapes, poses, finishes, smooth))
    scene = stage(props, half_width, is_heap, rng.random() < (0.1 if is_heap or len(shapes) == 1 else 0.75), rng)
    for view in range(2):
        camera = Camera.from_fov(rng.uniform(35, 62), 512, 384)
        across = rng.uniform(95, 150) if is_heap else np.exp(rng.uniform(np.log(60), np.log(160)))
        elevation = rng.uniform(55, 89) if is_heap else rng.uniform(30, 89) if is_sparse else rng.uniform(18, 60)
        direction = direction_from_angles(rng.uniform(0, 360), elevation)
        camera_from_world = look_at(np.zeros(3), direction, 2 * RADIUS * camera.fx / across, rng.normal(0, 12))
        placed = [camera_from_world @ pose for pose in poses]
        copies = [(name, pose) for name, pose in zip(names, placed, strict=True) if name]
        owners, surface = nearest_shapes(shapes, placed, camera)
        owners[owners >= len(copies)] = -1
        made = Scene(traced(scene, camera, camera_from_world, surface), camera, copies, owners, asked)
        (OUT / "scenes").mkdir(parents=True, exist_ok=True)
        (OUT / f"scenes/{seed:04d}-{view}.pickle").write_bytes(pickle.dumps(made))


def table_of_things(rng):
    """Choose the actors, and after them the strangers. Some of those have an absent actor's colour, or its form."""
    cast = groups()
    counts = {"figures": 4, "plain": 2, "products": 3, "parts": 1}
    asked = [actor for kind, count in counts.items() for actor in rng.choice(cast[kind], count, replace=False)]
    asked = [asked[index] for index in rng.permutation(len(asked))]
    present, absent = asked[:7], asked[7:]
    strangers = [mesh(name) for name in rng.choice(stranger_files(), 7)]
    for index, actor in enumerate(absent + present[:2]):
        colours = actor.learned.vertex_colours()
        if colours is not None and strangers[index].is_plain:
            strangers[index] = painted(strangers[index], np.median(colours, axis=0))
    for actor in absent[:1]:
        if not actor.learned.is_plain:
            strangers.append(look_alike(actor.real, rng))
    names = [actor.name for actor in present] + [None] * len(strangers)
    return names, [actor.real for actor in present] + strangers, [actor.name for actor in asked]


def a_few_things(rng):
    """Choose a part by itself, or strangers of simple forms in the colours of actors that are asked for."""
    cast = groups()
    if rng.random() < 0.55:
        asked = rng.choice(cast["parts"], 2, replace=False)
        return [asked[0].name], [asked[0].real], [actor.name for actor in asked]
    asked = [*rng.choice(cast["figures"], 3, replace=False), rng.choice(cast["products"])]
    asked = [asked[index] for index in rng.permutation(len(asked))]
    strangers = [painted(simple_form(rng), np.median(actor.learned.vertex_colours(), axis=0)) for actor in asked[1:]]
    return [asked[0].name, *[None] * len(strangers)], [asked[0].real, *strangers], [actor.name for actor in asked]


def simple_form(rng):
    """Give a box, a pot or a fruit of any proportions."""
    box, pot, fruit = trimesh.creation.box(), trimesh.creation.cylinder(0.5, 1, 48), trimesh.creation.icosphere(3)
    pot.vertices[:, :2] *= 1 + rng.uniform(0, 0.5) * pot.vertices[:, 2:]
    form = (box, box, pot, fruit)[rng.integers(4)]
    return normalised(Shape(form.vertices * np.exp(rng.normal(0, 0.35, 3)), form.faces))


def look_alike(shape, rng):
    """Give the same form in another colour, or with another print."""
    if shape.texture is not None:
        return replace(shape, texture=shape.texture[:: rng.choice([1, -1]), :, ::-1])
    own = np.median(shape.colours, axis=0)
    others = [random_colour(rng) for _ in range(4)]
    return painted(shape, max(others, key=lambda other: np.linalg.norm(other / other.sum() - own / own.sum())))


def nearest_shapes(shapes, poses, camera):
    """Give the index of the shape that each pixel shows, or -1, and the albedo, normals and depth there."""
    owners = np.full((camera.height, camera.width), -1, np.int8)
    albedo, normals, depth = (np.zeros(owners.shape + more, np.float32) for more in ((3,), (3,), ()))
    for index, (shape, pose) in enumerate(zip(shapes, poses, strict=True)):
        one = render(shape, camera, pose)
        nearer = one.mask & ((owners < 0) | (one.depth < depth))
        owners[nearer], depth[nearer] = index, one.depth[nearer]
        albedo[nearer], normals[nearer] = one.albedo[nearer], one.normals[nearer]
    return owners, (albedo, normals, depth)


def drawn_scene(seed):
    """Rasterise a few things at any size, up to filling the frame, before a photograph, clutter or one colour.

    These are cleaner than the traced scenes. Some hold nothing but strangers, and in some the things are behind bars.
    """
    rng, camera = np.random.default_rng([1, seed]), Camera.from_fov(55, 512, 384)
    names, shapes, asked = table_of_things(rng)
    has_bars = seed >= BARRED
    count, strangers = (
        rng.choice([2, 3, 4] if has_bars else [0, 1, 2, 3]),
        [*rng.choice(range(7, len(shapes) - 1), rng.integers(1, 3)), -1],
    )
    chosen, asked = [*range(count), *strangers], asked[:count] + asked[7 : 10 - count // 2]
    shapes = [shapes[index] for index in chosen]
    shapes = [painted(one, random_colour(rng)) if one.is_plain and rng.random() < 0.6 else one for one in shapes]
    across = np.exp(rng.uniform(np.log(60), np.log(340)))
    poses = [random_pose(shape, camera, rng, across * rng.uniform(0.7, 1.3)) for shape in shapes]
    photograph = cv2.resize(photographs()[seed % len(photographs())], (camera.width, camera.height))
    background = [photograph, photograph, None, np.full(3, rng.uniform(0, 230)), random_colour(rng)][rng.integers(5)]
    light = Light(tuple(rng.normal([0, 0, -0.8], 0.5)), *rng.uniform([0.3, 0.3, 0], [0.7, 0.6, 0.4]))
    image = render_scene(list(zip(shapes, poses, strict=True)), camera, rng, background, light)
    owners = nearest_shapes(shapes, poses, camera)[0]
    owners[owners >= count] = -1
    if has_bars:
        for shape, pose in zip(shapes, poses, strict=True):
            lay_bar(image, owners, camera.project(pose.apply(shape.centre)), across, rng)
    return Scene(image, camera, list(zip(names[:count], poses, strict=False)), owners, asked)


def lay_bar(image, owners, centre, across, rng):
    """Hide a part of a thing behind a cable, a finger or a plank."""
    size = across * rng.uniform(0.6, 3), across * rng.uniform(0.04, 0.3)
    corners = cv2.boxPoints((centre + rng.normal(0, 0.2 * across, 2), size, rng.uniform(0, 180))).astype(np.int32)
    cv2.fillConvexPoly(image, corners, random_colour(rng).tolist(), cv2.LINE_AA)
    cv2.fillConvexPoly(owners, corners, -1)
