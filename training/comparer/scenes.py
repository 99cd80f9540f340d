"""Close views of one thing, the subject, among others on a table or in a heap of its own copies."""

import math
from dataclasses import dataclass, replace

import torch
from torch.nn.functional import normalize

from training.comparer.device import DEVICE, chance, constant, integers, log_uniform, normal, uniform, where
from training.comparer.materials import any_materials, surroundings
from training.comparer.meshes import FAMILY, SCANNED
from training.comparer.sensor import light_in, photographed
from training.comparer.things import (
    Batch,
    Things,
    any_rotations,
    directions,
    quarter_turns,
    rotations,
    view_of,
)

SIZE, MARGIN = 176, 1.8
NEIGHBOURS = 8  # the last two of them hang before the subject
TABLE = 12.0  # radii each way


@dataclass
class Scenes(Batch):
    images: torch.Tensor  # (n, 4, SIZE, SIZE) uint8: RGB, and the thing that each pixel shows. The subject is 0.
    views: torch.Tensor
    subject: Things
    has_subject: torch.Tensor  # if not, its place is empty or holds a stranger of any size
    is_heap: torch.Tensor


def any_things(studio, *shape):
    """Give things of radius 1 at the origin. Half keep their proportions, so that round ones stay round."""
    family = integers(1, len(studio.meshes.extents), *shape)
    mesh = FAMILY * family + SCANNED * chance(0.15, *shape)
    scale = studio.meshes.extents[family] * (normal(0.25, *shape, 3) * chance(0.5, *shape, 1)).exp()
    centre, material = torch.zeros(*shape, 3, device=DEVICE), any_materials(len(studio.pictures), *shape)
    return Things(mesh, studio.of_unit_radius(mesh, scale), any_rotations(*shape), centre, material)


def make_scenes(studio, count):
    distance, is_heap = log_uniform(4, 25, count, 1), chance(0.22, count)
    tilt = torch.pi - where(is_heap, uniform(0, 0.7, count, 1), uniform(0, 1.4, count, 1))
    roll = where(chance(0.7, count), normal(0.3, count, 1), uniform(0, 7, count, 1))
    table_axes = rotations(roll * constant(0, 0, 1)) @ rotations(tilt * constant(1, 0, 0))
    up = table_axes[..., 2]
    things, floor = _laid_out(studio, table_axes, is_heap)
    things = replace(things, centre=things.centre + (distance * constant(0, 0, 1))[:, None])
    subject, has_subject = things[:, 0], chance(0.9, count)

    stranger = replace(any_things(studio, count), centre=subject.centre + normal(0.4, count, 3))
    stranger.scale *= log_uniform(0.6, 2.5, count, 1)
    stranger.material = where(chance(0.6, count), subject.material, stranger.material)
    first = subject.unless(~has_subject, stranger)
    others = first, *_furniture(studio, subject, table_axes, floor)
    things = things[:, 1:].combined(
        lambda own, *more: torch.cat([more[0][:, None], own, torch.stack(more[1:], 1)], 1), *others
    )
    crowding = where(is_heap, uniform(0.7, 1, count, 1), uniform(-0.15, 1.1, count, 1))
    is_present = torch.cat(
        [
            (has_subject | chance(0.6, count))[:, None],
            uniform(0, 1, count, NEIGHBOURS) < crowding * constant(*[1] * (NEIGHBOURS - 2), 0.45, 0.25),
            uniform(0, 1, count, 3) < constant(0.1, 0.8, 1),
        ],
        1,
    )
    views = view_of(studio.circle(subject), MARGIN, SIZE)
    traced = studio.traced(things, is_present, _lights(studio, up), views, SIZE)
    owners = where(traced[..., 0] > 0, traced[..., 13], len(is_present[0]) - 1.0).byte()
    images = torch.cat([photographed(light_in(traced)), owners[:, None]], 1)
    return Scenes(images, views, subject, has_subject, is_heap)


def _laid_out(studio, table_axes, is_heap):
    """Place the neighbours about a subject at the origin, so that they nearly touch it. Give the table's height too."""
    count, up = len(is_heap), table_axes[:, None, :, 2]
    each = count, NEIGHBOURS + 1
    things, is_subject = any_things(studio, *each), constant(1, *[0] * NEIGHBOURS) > 0
    things.scale *= torch.where(is_subject, 1, log_uniform(0.5, 1.8, *each))[..., None]
    things.material = where(chance(0.12, *each), things.material[:, :1], things.material)
    things = things.unless(is_heap[:, None] & chance(0.92, *each), things[:, :1])
    lying = rotations(uniform(0, 7, *each, 1) * constant(0, 0, 1)) @ quarter_turns(*each)
    lying = table_axes[:, None] @ rotations(normal(0.3, *each, 3) * is_heap[:, None, None]) @ lying
    things.rotation = where(chance(0.6, *each), lying, any_rotations(*each))

    offsets = studio.offsets(things)

    def reach(points, direction):
        return (points * direction[..., None, :]).sum(dim=-1).amax(dim=-1, keepdim=True)

    turn = (
        (constant(*range(NEIGHBOURS + 1)) + uniform(0, 7, count, 1) + normal(0.3, *each)) * math.tau / (NEIGHBOURS - 2)
    )
    flat = torch.stack([turn.cos(), turn.sin(), 0 * turn], -1)
    aside = flat @ table_axes.mT
    touching = reach(offsets[:, :1], aside) + reach(offsets, -aside)
    floor = -reach(offsets[:, :1], -up) - is_heap[:, None, None] * uniform(0, 0.7, count, 1, 1)
    height = floor + reach(offsets, -up) + is_heap[:, None, None] * uniform(-0.2, 0.5, *each, 1)
    gap = where(is_heap, uniform(0.7, 1.15, *each, 1), uniform(0.85, 1.6, *each, 1))
    ahead = constant(0, 0, 1).expand(*each, 3)
    hanging = flat * (reach(offsets[:, :1], flat) * uniform(-0.2, 0.9, *each, 1) + reach(offsets, -flat))
    hanging -= ahead * (reach(offsets[:, :1], -ahead) + reach(offsets, ahead)) * uniform(0.45, 0.8, *each, 1)
    is_hanging = constant(*[0] * (NEIGHBOURS - 1), 1, 1)[:, None] > 0
    things.centre = torch.where(is_hanging, hanging, aside * touching * gap + up * height) * ~is_subject[:, None]
    return things, floor[:, 0]


def _furniture(studio, subject, table_axes, floor):
    """Give a bar before the subject, the table, and a wall that fills the view."""
    count, pictures = len(floor), len(studio.pictures)
    cube, along_z = torch.zeros_like(subject.mesh), constant(0, 0, 1)
    width = log_uniform(0.02, 0.25, count, 1)
    bar = Things(
        cube,
        width * constant(0, 1, 0.5) + constant(3, 0, 0),
        rotations(uniform(0, 7, count, 1) * along_z + normal(0.1, count, 3)),
        subject.centre + normal(0.35, count, 3) - 1.3 * along_z,
        any_materials(pictures, count, printed=0.1),
    )
    slab = constant(TABLE, TABLE, 0.1).expand(count, 3)
    top = subject.centre + table_axes[..., 2] * (floor - 0.1)
    table = Things(cube, slab, table_axes, top, surroundings(pictures, TABLE, count))
    behind = 1 + 14 / subject.centre[:, 2:]
    facing = rotations(uniform(0, 7, count, 1) * along_z)
    wall = Things(cube, slab * behind / 3, facing, subject.centre * behind, surroundings(pictures, TABLE / 3, count))
    return bar, table, wall


def _lights(studio, up):
    count = len(up)

    def lamp(strength):
        way = normalize(directions(count) + 0.9 * up + constant(0, 0, -0.5), dim=-1)
        return way, strength * normal(0.07, count, 3).exp()

    key, fill = lamp(log_uniform(0.25, 1.5, count, 1)), lamp(uniform(-0.15, 0.3, count, 1).clamp(min=0))
    ambient = log_uniform(0.12, 0.75, count, 1) * normal(0.05, count, 3).exp()
    room = integers(0, len(studio.pictures), count, 1).float(), uniform(0, 1, count, 1)
    return torch.cat([*key, log_uniform(0.02, 0.35, count, 1), *fill, ambient, up, *room], 1)
