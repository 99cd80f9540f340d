"""The poses that the comparer is asked about: near the truth, turned round, or of another thing. Each is then moved
by the comparer's own answer and asked about again, so the wrong ones become as convincing as those of a real search."""

from dataclasses import dataclass, replace

import torch
from torch.nn.functional import normalize

from training.comparer import rays
from training.comparer.device import chance, constant, integers, log_uniform, normal, uniform, where
from training.comparer.materials import as_scanned, repainted
from training.comparer.meshes import ALTERED, FAMILY, SCANNED
from training.comparer.scenes import Scenes, any_things
from training.comparer.things import (
    Batch,
    Things,
    any_rotations,
    directions,
    identity,
    projected,
    quarter_turns,
    rotations,
    view_of,
)

RIVALS, THUMBNAIL = 14, 24  # wrong guesses, of which the one that looks most like the subject is taken


@dataclass
class Guesses(Batch):
    scenes: Scenes
    truth: Things  # the subject, as the user's mesh would draw it
    guess: Things
    is_same_shape: torch.Tensor
    is_same_paint: torch.Tensor
    is_plain: torch.Tensor


def first_guesses(studio, scenes):
    count, subject = len(scenes.views), scenes.subject
    is_plain, is_same_paint = chance(0.42, count), chance(0.88, count)
    paint = where(is_same_paint, subject.material, repainted(subject.material, len(studio.pictures)))
    # One of the two is a scan of the other, or has the fillets that the other lacks.
    mesh = where(chance(0.35, count), subject.mesh // FAMILY * FAMILY + SCANNED - subject.mesh % FAMILY, subject.mesh)
    scale = subject.scale * (1 + normal(0.012, count, 3) * chance(0.5, count, 1))
    truth = replace(subject, mesh=mesh, scale=scale, material=as_scanned(paint))
    circle = studio.circle(truth)

    kind = uniform(0, 1, count)
    is_other, is_turned = kind < 0.19, kind < 0.42
    is_rival = scenes.has_subject & is_turned
    guess = truth.unless(is_rival, _closest_rivals(studio, truth, circle, is_other))
    roughness = log_uniform(0.25, 1.7, count, 1) * where(chance(0.12, count), 0.15, 1.0)[:, None]
    roughness = where(is_rival, 0.2 * roughness, roughness)
    guess.rotation = rotations(roughness * normal(1, count, 3) * constant(0.3, 0.3, 0.2)) @ guess.rotation
    slip = roughness * normal(0.11, count, 3) * where(chance(0.12, count), 2.5, 1.0)[:, None]
    slip = slip.clamp(-0.6, 0.6)
    circle = torch.cat([circle[:, :2] + circle[:, 2:] * slip[:, :2], circle[:, 2:] * (0.8 * slip[:, 2:]).exp()], 1)
    is_same_shape = scenes.has_subject & ~is_other
    return Guesses(scenes, truth, studio.moved_into(guess, circle), is_same_shape, is_same_paint, is_plain)


def _closest_rivals(studio, truth, circle, is_other):
    count = len(circle)
    each = count, RIVALS
    own = truth.combined(lambda values: values[:, None].expand(count, RIVALS, *values.shape[1:]))
    spin = rotations(identity()[integers(0, 3, *each)] * uniform(0.8, 5.5, *each, 1))
    flip = rotations(torch.pi * normalize(directions(*each) * constant(1, 1, 0.7) ** 3, dim=-1))
    rotation = where(chance(0.6, *each), own.rotation @ quarter_turns(*each), own.rotation @ spin)
    rotation = where(
        chance(0.3, count)[:, None].expand(each),
        where(chance(0.6, *each), flip, any_rotations(*each)) @ own.rotation,
        rotation,
    )

    # Another thing is a stranger, the subject with a piece more or less, in other proportions, or its mirror image.
    kind = uniform(0, 1, count, 1).expand(each)
    stranger = replace(any_things(studio, *each), rotation=own.rotation @ quarter_turns(*each), centre=own.centre)
    stranger.material = where(chance(0.75, count), own.material, stranger.material)
    stretch = (where(chance(0.5, count), 1.0, -1.0)[:, None, None] * uniform(0.3, 0.7, *each, 1)).exp()
    axis = identity()[integers(0, 3, count)][:, None]
    scale = own.scale * torch.lerp(torch.ones_like(own.scale), where(kind < 0.08, -1.0, stretch), axis)
    other = stranger.unless(kind < 0.35, replace(own, mesh=own.mesh // FAMILY * FAMILY + ALTERED))
    other = other.unless(kind < 0.24, replace(own, scale=studio.of_unit_radius(own.mesh, scale)))
    rivals = replace(own, rotation=rotation).unless(is_other, other)

    def thumbnails(things):
        drawn = studio.drawn(things, view_of(studio.circle(things), 1, THUMBNAIL), THUMBNAIL)
        return normalize(drawn[..., 1:4].flatten(1), dim=1)

    seen = thumbnails(rivals.combined(lambda values: values.flatten(0, 1))).unflatten(0, each)
    likeness = (seen * thumbnails(truth)[:, None]).sum(dim=2)
    # A symmetry gives the same drawing, which teaches less.
    best = (likeness - 0.25 * (likeness > 0.995) + normal(0.03, *each)).argmax(dim=1)
    return rivals[torch.arange(count, device=best.device), best]


def moved(guess, points, targets, whitening):
    """Do as `posefold.methods.shapes.comparer` does: move the drawn points until they project to their targets.

    `whitening` (n, points, 2, 2) turns a gap in slopes into deviations, and is 0 where no point is drawn.
    """
    offsets, rotation, centre = points - guess.centre[:, None], guess.rotation, guess.centre
    for _ in range(3):
        points = offsets + centre[:, None]
        depth, flat = points[..., 2:, None].clamp(min=0.3), projected(points)
        gaps = (whitening * (targets - flat)[..., None, :]).sum(dim=-1, keepdim=True)
        slopes = torch.cat([whitening, -(whitening * flat[..., None, :]).sum(dim=-1, keepdim=True)], -1) / depth
        rows = torch.cat([torch.linalg.cross(offsets[..., None, :], slopes), slopes, gaps], -1)
        rows = (rows * (1 + gaps.square().sum(dim=-2, keepdim=True) / 9).rsqrt()).flatten(1, 2)
        system = (rows.mT @ rows).double() / 30
        damping = torch.diag_embed(constant(4, 4, 4, 1, 1, 0) + constant(0, 0, 0, 0, 0, 10) / centre[:, 2:] ** 2)
        step = torch.linalg.solve_ex(system[:, :6, :6] + damping, system[:, :6, 6])[0].float().nan_to_num(0, 0, 0)
        turn, growth = rotations(step[:, :3]), (step[:, 5:] / centre[:, 2:]).clamp(-0.4, 0.4)
        offsets, rotation = offsets @ turn.mT, turn @ rotation
        centre = (centre + step[:, 3:] - centre * step[:, 5:] / centre[:, 2:]) * growth.exp()
        centre = centre * (centre[:, 2:].clamp(2, 60) / centre[:, 2:])
    return replace(guess, rotation=rotation, centre=centre)


def mismatch(studio, guess, truth, views, is_plain):
    """Give the share of two drawings that differs by more than a small shift explains, so a symmetry is no mistake."""
    drawings = [studio.drawn(one, views, 64) for one in (guess, truth)]
    for drawing, one in zip(drawings, (guess, truth), strict=True):
        nearer = (truth.centre / one.centre)[:, 2, None, None]
        drawing[..., 0] *= nearer
        drawing[..., 4:] *= ~is_plain[:, None, None, None]
    area = sum((drawing[..., 0] > 0).sum(dim=(1, 2)) for drawing in drawings)
    return rays.unmatched(drawings[0].new_zeros(len(views), 64, 64, 2), *drawings).sum(dim=(1, 2, 3)) / (area + 1)
