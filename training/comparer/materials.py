"""Random paints and finishes, and how a mesh's colours differ from the real thing's. `rays` names the columns."""

import torch

from training.comparer import rays
from training.comparer.device import chance, constant, integers, log_uniform, normal, uniform, where
from training.comparer.things import directions, identity


def colours(*shape):
    """Half are dull, and half as vivid as a toy's."""
    hue = uniform(0, 1, *shape, 3)
    hue = (hue - hue.amin(dim=-1, keepdim=True)) / (hue.amax(dim=-1, keepdim=True) - hue.amin(dim=-1, keepdim=True))
    saturation = where(chance(0.5, *shape), uniform(0, 0.45, *shape, 1) ** 2, uniform(0.2, 0.9, *shape, 1))
    return (0.1 + 0.85 * uniform(0, 1, *shape, 1) ** 0.65) * (1 - saturation * hue)


def any_materials(pictures, *shape, printed=0.35):
    def column(values):
        return values.float()[..., None]

    is_printed, is_metal = chance(printed, *shape), chance(0.27, *shape)
    is_metal &= ~is_printed
    metal = uniform(0.55, 0.95, *shape, 1) * where(chance(0.15, *shape), constant(1, 0.88, 0.65).expand(*shape, 3), 1)
    is_one_colour = is_metal | chance(0.55, *shape)
    return torch.cat(
        [
            where(is_metal, metal, colours(*shape)),
            colours(*shape),
            column(~is_one_colour & chance(0.5, *shape)),
            directions(*shape) * log_uniform(1.5, 7, *shape, 1),
            uniform(0, 7, *shape, 1),
            column(where(is_one_colour, 9.0, uniform(0.8, 2.8, *shape))),
            column(integers(0, pictures, *shape)),
            where(chance(0.7, *shape), 1.0, identity()[integers(0, 3, *shape)]),
            log_uniform(0.1, 0.45, *shape, 1),
            uniform(0, 2, *shape, 2),
            identity()[integers(0, 3, *shape)] * column(chance(0.5, *shape)) * uniform(1.2, 4, *shape, 1),
            uniform(-0.7, 0.7, *shape, 1),
            column(where(is_printed, 1.0, chance(0.25, *shape) * uniform(0, 0.2, *shape))),
            column(integers(0, 3, *shape) * chance(0.4, *shape)),
            uniform(0, 0.1, *shape, 1),
            constant(1, 1, 1, 0, 0, 0).expand(*shape, 6),
            uniform(0, 0.12, *shape, 1) ** 2,
            uniform(0.98, 1.02, *shape, 1),
            log_uniform(0.1, 0.6, *shape, 1),
            column(is_metal),
            column(chance(0.8, *shape)),
            uniform(0, 0.25, *shape, 1) ** 2,
        ],
        -1,
    )


def surroundings(pictures, size, count):
    """Give the materials of tables or walls that reach `size` radii each way."""
    materials = any_materials(pictures, count, printed=0.65)
    materials[:, rays.PICTURE_AXES : rays.PICTURE_AXES + 3] = constant(0, 0, 1)
    materials[:, rays.PICTURE_SCALE] = size * log_uniform(0.05, 0.3, count)
    materials[:, rays.BAND : rays.BAND + 3] *= size / 4 * chance(0.4, count, 1)
    materials[:, rays.MARK_WAVES : rays.MARK_WAVES + 3] *= size / 4
    materials[:, rays.METAL] *= chance(0.25, count)
    return materials


def as_scanned(materials):
    """Give the colours that a scan of these things would have: faded or too vivid, tinted, and with shade baked in."""
    count, scanned = len(materials), materials.clone()
    error = uniform(0.2, 1.3, count, 1)
    scanned[:, rays.FADE] += error[:, 0] * uniform(-0.25, 0.45, count)
    scanned[:, rays.GAINS : rays.GAINS + 3] = (error * (normal(0.05, count, 3) + normal(0.2, count, 1) - 0.1)).exp()
    scanned[:, rays.BAKED_LIGHT : rays.BAKED_LIGHT + 3] = error * normal(0.12, count, 3)
    scanned[:, rays.MOTTLE] = error[:, 0] * uniform(0, 0.25, count) ** 2
    scanned[:, rays.GAMMA] = (error[:, 0] * normal(0.15, count)).exp()
    scanned[:, rays.MARK_PHASE] += normal(0.03, count)
    scanned[:, rays.PICTURE_AT : rays.PICTURE_AT + 2] += normal(0.002, count, 2)
    # Faint grain is dirt or wear as often as it is in the scan, and a small mark may be a sticker.
    share = scanned[:, rays.PICTURE_SHARE]
    scanned[:, rays.PICTURE_SHARE] = where((share < 0.5) & chance(0.6, count), uniform(-0.1, 0.1, count), share)
    level = scanned[:, rays.MARK_LEVEL]
    scanned[:, rays.MARK_LEVEL] = where((level > 2) & chance(0.3, count), 9.0, level)
    return scanned


def repainted(materials, pictures):
    """Give the same things in another colour, with another print, or both."""
    count, other = len(materials), any_materials(pictures, len(materials))
    keeps_colour = (materials[:, rays.PICTURE_SHARE] > 0.5) & chance(0.6, count)
    reprinted = materials.clone()
    reprinted[:, rays.PICTURE] = other[:, rays.PICTURE]
    return where(keeps_colour, reprinted, other)
