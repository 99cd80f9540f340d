"""What the comparer is shown of a guess, and what it should answer."""

from dataclasses import dataclass

import torch
from torch.nn.functional import avg_pool2d, grid_sample, normalize

from training.comparer import scenes
from training.comparer.device import chance, constant, normal, uniform, where
from training.comparer.guesses import mismatch
from training.comparer.network import MARGIN, SIZE, STRIDE
from training.comparer.sensor import grid_of
from training.comparer.things import Batch, projected, view_of

RIGHT, WRONG, NEAR = 0.1, 0.15, 0.4  # diameters by which a vertex is off
SAME, DIFFERENT = 0.003, 0.015  # see `mismatch`
SEEN_DISTANCE = 0.05  # the share of the distance that counts as RIGHT, since one image shows no less
LEAST_VISIBLE = 0.2
CELLS = slice(None), slice(STRIDE // 2, None, STRIDE), slice(STRIDE // 2, None, STRIDE)


@dataclass
class Lessons(Batch):
    photo: torch.Tensor  # and `drawing`: see `Comparer`
    drawing: torch.Tensor
    points: torch.Tensor  # (n, cells, cells, 3) that are drawn, in the camera's axes
    is_drawn: torch.Tensor
    step: torch.Tensor  # (n,) the slope from one pixel to the next
    flow: torch.Tensor  # (n, cells, cells, 2) pixels from each point to its true place
    is_visible: torch.Tensor
    has_flow: torch.Tensor  # (n,)
    verdicts: torch.Tensor  # (n, 3) right, near, and the same paint
    is_clear_case: torch.Tensor  # (n, 3)


def lessons_from(studio, guesses):
    guess, truth, count = guesses.guess, guesses.truth, len(guesses.is_plain)
    circle = studio.circle(guess)
    circle = circle + circle[:, 2:] * normal(1, count, 3) * constant(0.025, 0.025, 0.04)
    views = view_of(circle, MARGIN, SIZE)
    drawn = studio.drawn(guess, views, SIZE)
    slopes = views[:, None, None, :2] + grid_of(SIZE) * (views[:, 2] * SIZE / 2)[:, None, None, None]
    sight = torch.cat([slopes[CELLS], torch.ones_like(slopes[CELLS][..., :1])], -1)
    points, is_drawn = sight * drawn[CELLS][..., :1], drawn[CELLS][..., 0] > 0
    turn = truth.rotation @ guess.rotation.mT
    true_points = (points - guess.centre[:, None, None]) @ turn.mT[:, None] + truth.centre[:, None, None]

    own = guesses.scenes.views[:, None, None]
    border = normalize(normal(1, count, 1, 1, 2), dim=-1), where(chance(0.08, count), uniform(0, 0.5, count), 9.0)

    def in_scene(where_to):
        return (where_to - own[..., :2]) / (own[..., 2:] * scenes.SIZE / 2)

    def is_beyond(grid):
        return (grid * border[0]).sum(dim=-1) > border[1][:, None, None]

    images = guesses.scenes.images.float()
    grid = in_scene(slopes)
    photo = grid_sample(images[:, :3], grid, padding_mode="reflection", align_corners=False) / 255
    owners = grid_sample(images[:, 3:], grid, "nearest", "reflection", False)[:, 0]
    # Some of the neighbours count as found, so their pixels are marked, a little off their place.
    is_found = (uniform(0, 1, count, 16) < uniform(-0.8, 1, count, 1)) & (constant(0, *[1] * 8, *[0] * 7) > 0)
    is_known = is_found.gather(1, owners.long().flatten(1)).view_as(owners).roll(1, 1)

    def shows_subject(where_to):
        grid = in_scene(where_to)
        return (grid_sample(images[:, 3:], grid, "nearest", "border", False)[:, 0] == 0) & ~is_beyond(grid)

    is_visible = shows_subject(projected(true_points))
    visible = (is_visible & is_drawn).sum(dim=(1, 2)) / (is_drawn.sum(dim=(1, 2)) + 1)
    error, differs = (
        _error(studio, guess, truth),
        mismatch(studio, guess, truth, views * constant(1, 1, 2), guesses.is_plain),
    )
    is_there = guesses.scenes.has_subject
    has_flow = guesses.is_same_shape & (visible > LEAST_VISIBLE / 2) & (turn.diagonal(0, 1, 2).sum(dim=1) > 1.7)
    in_place = (shows_subject(slopes[CELLS]) & is_drawn).sum(dim=(1, 2)) / (is_drawn.sum(dim=(1, 2)) + 1)
    error = where(guesses.is_same_shape, error, 9.0)
    is_right = is_there & ((error < RIGHT) | (differs < SAME)) & (in_place > LEAST_VISIBLE)
    is_wrong = ~is_there | ((error > WRONG) & (differs > DIFFERENT)) | (in_place < LEAST_VISIBLE / 2)
    is_near = is_right | (has_flow & (error < NEAR)) | (guesses.is_same_shape & (differs < 0.06) & (in_place > 0.2))
    # In a heap, a guess that has wandered off may have found another copy.
    has_strayed = guesses.scenes.is_heap & (in_scene(circle[:, None, None, :2]).norm(dim=-1)[:, 0, 0] > 0.35)
    verdicts = torch.stack([is_right, is_near, guesses.is_same_paint], 1)
    is_clear_case = torch.stack([(is_right | is_wrong) & ~has_strayed, ~has_strayed, is_near & ~guesses.is_plain], 1)

    is_grey = chance(0.08, count)
    photo = where(is_grey, photo.mean(dim=1, keepdim=True), photo * normal(0.04, count, 3, 1, 1).exp())
    photo = torch.cat([photo * ~is_beyond(grid)[:, None], (is_known | is_beyond(grid))[:, None]], 1)
    drawing = _drawing(drawn.permute(0, 3, 1, 2), guess.centre[:, 2], guesses.is_plain, is_grey)
    flow = (projected(true_points) - slopes[CELLS]) / views[:, 2, None, None, None]
    return Lessons(photo, drawing, points, is_drawn, views[:, 2], flow, is_visible, has_flow, verdicts, is_clear_case)


def _error(studio, guess, truth):
    offsets = studio.offsets(truth)
    shift = guess.centre - truth.centre
    sight = normalize(truth.centre, dim=1)
    share = (2 * RIGHT / (SEEN_DISTANCE * truth.centre[:, 2:])).clamp(max=1)
    shift = shift - (1 - share) * (shift * sight).sum(dim=1, keepdim=True) * sight
    return (offsets @ truth.rotation @ guess.rotation.mT - offsets + shift[:, None]).norm(dim=2).amax(dim=1) / 2


def _drawing(drawn, distance, is_plain, is_grey):
    mask, albedo = (drawn[:, :1] > 0).float(), drawn[:, 4:].clamp(max=1)
    soft = avg_pool2d(torch.cat([albedo, mask], 1), 5, 1, 2)  # as the colours of a mesh's vertices are
    albedo = torch.lerp(albedo, soft[:, :3] / (soft[:, 3:] + 1e-6), uniform(-0.6, 1.3, len(mask), 1, 1, 1).clamp(0, 1))
    albedo = where(is_grey, albedo.mean(dim=1, keepdim=True), albedo)
    coloured = mask * ~is_plain[:, None, None, None]
    # Photographs may not have shown a side.
    facing = (drawn[:, 1:4] * normal(1, len(mask), 3, 1, 1)).sum(dim=1, keepdim=True)
    coloured *= facing < where(chance(0.06, len(mask)), uniform(0, 1, len(mask), 1, 1, 1), 9.0)
    depth = (drawn[:, :1] - distance[:, None, None, None]) * mask
    return torch.cat([albedo * coloured, coloured, mask, drawn[:, 1:3], depth], 1)
