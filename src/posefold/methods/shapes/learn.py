"""Learning a shape: templates to match, a head that proposes where it is, and the turns that nearly leave it alike."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count

import cv2
import numpy as np

from posefold.capture.reconstruction.sight import Sight
from posefold.compute import parallel_map
from posefold.errors import InputError, LibraryError
from posefold.geometry import Array, Pose, Shape
from posefold.geometry.viewpoints import sphere_directions
from posefold.methods.protocol import Features
from posefold.methods.shapes.finishes import Sprite
from posefold.methods.shapes.framing import SIZE
from posefold.methods.shapes.head import Head, fit_head
from posefold.methods.shapes.model import TemplateSet
from posefold.methods.shapes.near_symmetry import near_symmetries, small_spins
from posefold.methods.shapes.photo_features import PhotoFeatures, learn_photographs
from posefold.methods.shapes.practice import practice_scene
from posefold.methods.shapes.seen_surface import seen_directions
from posefold.methods.shapes.survey import describe, patch_features
from posefold.methods.shapes.templates import Template, draw_from, make_templates
from posefold.records import KnownObject, Progress

_SCENES = 160
_FINE_FACES, _DRAWN_FACES = 150_000, 10_000


@dataclass(frozen=True, eq=False)
class LearnedShape:
    known: KnownObject
    shape: Shape  # the one that is drawn, with no more faces than a crop can show
    templates: TemplateSet
    head: Head
    fill: float  # the share of a crop that the object covers, on average
    near_symmetries: Array  # (n, 4, 4) turns and mirrorings of the object's frame
    photographs: PhotoFeatures | None = None
    is_monochrome: bool = False

    @classmethod
    def load(cls, known: KnownObject, features: Features) -> "LearnedShape":
        assert known.shape is not None
        shape = without_display_colour(known.shape)
        try:
            if "drawn_faces" in features:
                shape = Shape(features["drawn_vertices"], features["drawn_faces"], features.get("drawn_colours"))
            parts = TemplateSet.from_features(features), Head.from_features(features), float(features["fill"][0])
            photographs = (
                PhotoFeatures(shape, sights, features) if (sights := Sight.all_of(shape, known.views)) else None
            )
            return cls(known, shape, *parts, features["near_symmetries"].reshape(-1, 4, 4), photographs)
        except (KeyError, IndexError, ValueError):
            raise LibraryError("an object's derived features are inconsistent; learn it again with --replace") from None

    @property
    def shows_colour(self) -> bool:
        return not (self.is_monochrome or self.shape.is_plain)

    @cached_property
    def extents(self) -> Array:
        """The least and the most metres that a crop of the object spans, over all directions."""
        spans = SIZE * self.templates.poses[:, 2, 3] * self.shape.radius / self.templates.focals
        return np.array([spans.min(), spans.max()])

    @cached_property
    def mirror_images(self) -> list[Shape]:
        """Those of a plain shape that are most like it. Colours give a mirror image away to the score itself."""
        motions = [motion for motion in self.near_symmetries if np.linalg.det(motion) < 0 and self.shape.is_plain]
        return [Shape(self.shape.vertices @ motion[:3, :3].T + motion[:3, 3], self.shape.faces) for motion in motions]

    @cached_property
    def spins(self) -> list[Pose]:
        return small_spins(self.near_symmetries, self.known.symmetry, self.shape.centre)

    @cached_property
    def in_grey(self) -> "LearnedShape":
        """The object as a monochrome camera sees it."""

        def grey(colours: Array | None) -> Array | None:
            if colours is None:
                return None
            return np.repeat(cv2.cvtColor(colours.reshape(-1, 1, 3), cv2.COLOR_RGB2GRAY), 3).reshape(colours.shape)

        shape = replace(self.shape, colours=grey(self.shape.colours), texture=grey(self.shape.texture))
        return replace(self, shape=shape, is_monochrome=True)


def display_colour(shape: Shape) -> Array | None:
    """Give the one flat colour of a mesh that has no other. CAD programs pick it for the screen, so it is a hint."""
    colours = shape.colours if shape.texture is None else shape.texture.reshape(-1, 3)
    return colours[0] if colours is not None and (colours == colours[0]).all() else None


def without_display_colour(shape: Shape) -> Shape:
    return shape if display_colour(shape) is None else shape.without_colour()


def learn_shape(known: KnownObject, directions: int, rolls: int, progress: Progress) -> Features:
    assert known.shape is not None
    given = without_display_colour(known.shape)
    # Templates need the fine mesh: the facets of a coarse one show in its shading, and look like a pattern.
    fine, done = given.simplified(_FINE_FACES), count(1)
    towards = seen_directions(sphere_directions(directions), Sight.all_of(fine, known.views))

    def draw(index: int) -> tuple[list[Template], Sprite]:
        rendering = draw_from(fine, towards[index])
        sprite = Sprite.of(rendering)
        drawn = make_templates(fine, rendering, sprite, rolls, index), sprite.halved()
        progress(f"Drawing {known.name}", next(done), len(towards) + _SCENES)
        return drawn

    def practise(seed: int) -> tuple[Array, Array, Array]:
        scene = practice_scene(sprites, fine.is_plain, np.random.default_rng(seed))
        progress(f"Drawing {known.name}", next(done), len(towards) + _SCENES)
        return describe(patch_features(scene.image)), scene.labels, scene.circles

    by_direction, sprites = zip(*parallel_map(draw, range(len(towards))), strict=True)
    templates = [template for turned in by_direction for template in turned]
    if len(templates) < len(towards) * rolls / 4:
        raise InputError("the mesh is too thin to be seen from most sides; check it for stray parts far from the rest")
    patches = [np.concatenate(column) for column in zip(*parallel_map(practise, range(_SCENES)), strict=True)]

    def from_templates() -> Features:
        kept = TemplateSet.from_templates(templates)
        return {**kept.to_features(), "near_symmetries": near_symmetries(fine, known.symmetry, kept)}

    def from_practice() -> Features:
        return fit_head(*patches).to_features()

    first, second = parallel_map(lambda job: job(), [from_templates, from_practice])
    features = {**first, **second, "fill": np.array([np.mean([sprite.cover.mean() for sprite in sprites])])}
    # Alignment renders often, so it gets fewer faces, unless that would turn a texture into vertex colours.
    drawn = fine.simplified(_DRAWN_FACES) if fine.texture is None else fine
    if drawn is not given:
        parts = {"drawn_vertices": drawn.vertices, "drawn_faces": drawn.faces, "drawn_colours": drawn.colours}
        features |= {name: part for name, part in parts.items() if part is not None}
    if sights := Sight.all_of(drawn, known.views):
        features |= learn_photographs(drawn, sights)
    return features
