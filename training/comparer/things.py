"""Batches of placed things, as tensors. A thing's radius is about 1."""

from dataclasses import dataclass, fields, replace
from functools import cache

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn.functional import normalize

from training.comparer import rays
from training.comparer.device import DEVICE, constant, integers, normal, where
from training.comparer.meshes import Meshes, build_meshes


class Batch:
    """A dataclass of tensors, or of other batches, whose first axes agree."""

    def combined(self, function, *others):
        def combine(own, *theirs):
            return own.combined(function, *theirs) if isinstance(own, Batch) else function(own, *theirs)

        return type(self)(*(combine(*(getattr(one, field.name) for one in (self, *others))) for field in fields(self)))

    def __getitem__(self, index):
        return self.combined(lambda values: values[index])

    def unless(self, condition, other):
        return self.combined(lambda own, theirs: where(condition, theirs, own), other)


@dataclass
class Things(Batch):
    mesh: torch.Tensor
    scale: torch.Tensor  # (..., 3)
    rotation: torch.Tensor  # (..., 3, 3) into the camera's axes
    centre: torch.Tensor  # (..., 3)
    material: torch.Tensor


class Studio:
    """The stock on the device, and what can be asked of things that are made of it."""

    def __init__(self, stock):
        self.meshes = Meshes(*(torch.from_numpy(array).to(DEVICE) for array in build_meshes(stock["forms"])))
        pictures = np.array([cv2.imdecode(jpeg, cv2.IMREAD_COLOR) for jpeg in stock["pictures"]])
        self.pictures = torch.from_numpy(pictures).to(DEVICE) / 255

    def offsets(self, things):
        """Give the extreme points (..., 96, 3), counted from the centre in the camera's axes."""
        return (self.meshes.extremes[things.mesh] * things.scale[..., None, :]) @ things.rotation.mT

    def of_unit_radius(self, mesh, scale):
        return scale / (self.meshes.extremes[mesh] * scale[..., None, :]).norm(dim=-1).amax(dim=-1, keepdim=True)

    def circle(self, things):
        """Give the x, y and radius of the circle around each outline, in slopes."""
        flat = projected(self.offsets(things) + things.centre[..., None, :])
        middle = (flat.amax(dim=-2) + flat.amin(dim=-2)) / 2
        return torch.cat([middle, (flat - middle[..., None, :]).norm(dim=-1).amax(dim=-1, keepdim=True)], -1)

    def moved_into(self, things, circle):
        """Move things until their outlines' circles are these."""
        things = replace(things, centre=things.centre * (self.circle(things)[..., 2:] / circle[..., 2:]))
        shift = (circle - self.circle(things)) * constant(1, 1, 0)
        return replace(things, centre=things.centre + shift * things.centre[..., 2:])

    def places(self, things, is_present=None):
        inverse = things.rotation.mT / things.scale[..., None]
        maps = torch.cat([inverse, -inverse @ things.centre[..., None]], -1).flatten(-2)
        spans = self.meshes.spans[things.mesh]
        return torch.cat([maps, spans if is_present is None else spans * is_present[..., None]], -1)

    def drawn(self, things, views, size):
        """See `rays.draw`."""
        out = torch.zeros(len(views), size, size, 7, device=DEVICE)
        return rays.draw(out, *self.meshes[:4], self.pictures, self.places(things)[:, None], things.material, views)

    def traced(self, things, is_present, lights, views, size):
        """See `rays.trace`."""
        out, places = torch.zeros(len(views), size, size, 14, device=DEVICE), self.places(things, is_present)
        return rays.trace(out, *self.meshes[:4], self.pictures, places, things.material, lights, views)


def view_of(circle, margin, size):
    return torch.cat([circle[..., :2], circle[..., 2:] * margin * 2 / size], -1)


def projected(points):
    return points[..., :2] / points[..., 2:].clamp(min=0.3)


def rotations(vectors):
    """Rodrigues' formula."""
    angles = vectors.norm(dim=-1)[..., None, None]
    skew = torch.linalg.cross(identity().expand(*vectors.shape, 3), normalize(vectors, dim=-1)[..., None, :])
    return identity() + angles.sin() * skew + (1 - angles.cos()) * skew @ skew


def any_rotations(*shape):
    first = directions(*shape)
    second = normalize(torch.linalg.cross(first, directions(*shape)), dim=-1)
    return torch.stack([first, second, torch.linalg.cross(first, second)], -1)


def quarter_turns(*shape):
    return _turns_of_a_cube()[integers(0, 24, *shape)]


def directions(*shape):
    return normalize(normal(1, *shape, 3), dim=-1)


def identity():
    return constant((1, 0, 0), (0, 1, 0), (0, 0, 1))


@cache
def _turns_of_a_cube():
    return torch.tensor(Rotation.create_group("O").as_matrix(), dtype=torch.float32, device=DEVICE)
