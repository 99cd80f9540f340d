"""From the parts and materials that trimesh reads to one shape, with one texture or with vertex colours."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from posefold.formats.images import read_photo
from posefold.geometry import Array, Shape
from posefold.geometry.raster import PLAIN_GREY

_ATLAS_SIDE = 4096
_PLACEHOLDER_SIDE = 2  # trimesh stands in a 2x2 image for a missing one


def join_parts(parts: Sequence[tuple[Any, Array]]) -> Shape:
    """Each part is a `trimesh.Trimesh` with the 4x4 matrix that places it."""
    shapes = [_part(mesh, matrix) for mesh, matrix in parts]
    offsets = np.cumsum([0, *(len(shape.vertices) for shape in shapes[:-1])])
    vertices = np.vstack([shape.vertices for shape in shapes])
    faces = np.vstack([shape.faces + offset for shape, offset in zip(shapes, offsets, strict=True)])
    if any(shape.texture is not None for shape in shapes):
        uv, texture = _atlas(shapes)
        used, faces = np.unique(faces, return_inverse=True)  # an unused vertex would widen the bounds
        return Shape(vertices[used], faces.reshape(-1, 3), None, uv[used], texture)
    colours = np.vstack([_colours(shape) for shape in shapes])
    # One grey all over is an exporter's default, and says nothing of the real part.
    is_plain = (colours == colours[0]).all() and np.ptp(colours[0]) < 16
    return _welded(vertices, faces, None if is_plain else colours)


def _part(mesh: Any, matrix: Array) -> Shape:
    vertices, faces, visual = np.asarray(mesh.vertices) @ matrix[:3, :3].T + matrix[:3, 3], mesh.faces, mesh.visual
    if visual.kind == "vertex":
        return Shape(vertices, faces, visual.vertex_colors[:, :3])
    if visual.kind == "face":
        corners = vertices[faces].reshape(-1, 3)
        return Shape(corners, np.arange(len(corners)).reshape(-1, 3), visual.face_colors[:, :3].repeat(3, axis=0))
    if visual.kind != "texture":
        return Shape(vertices, faces)
    material = visual.material
    image = getattr(material, "baseColorTexture", None) or getattr(material, "image", None)
    if image is not None and visual.uv is not None and max(image.size) > _PLACEHOLDER_SIDE:
        texels = np.array(image if image.mode.startswith("I") else image.convert("RGB"))
        return Shape(vertices, faces, uv=visual.uv[:, :2], texture=read_photo(texels).image)
    if (painted := visual.vertex_attributes.get("color")) is not None:
        return Shape(vertices, faces, read_photo(np.asarray(painted)[None, :, :3]).image[0])
    colour = material.main_color[:3]
    if getattr(material, "baseColorFactor", None) is not None:  # glTF gives it in linear light
        colour = np.rint(255 * (colour / 255) ** (1 / 2.2))
    return Shape(vertices, faces, np.tile(colour, (len(vertices), 1)))


def _colours(shape: Shape) -> Array:
    return np.full(shape.vertices.shape, PLAIN_GREY, np.uint8) if shape.colours is None else shape.colours


def _welded(vertices: Array, faces: Array, colours: Array | None) -> Shape:
    """Without the repeated vertices of an STL, and without unused ones, which would widen the bounds."""
    used = np.flatnonzero(np.bincount(faces.ravel(), minlength=len(vertices)))
    rows = np.ascontiguousarray(vertices[used] + 0.0 if colours is None else np.hstack([vertices, colours])[used])
    _, first, group = np.unique(rows.view(f"V{rows.shape[1] * 8}").ravel(), return_index=True, return_inverse=True)
    order = np.argsort(first)  # keeps the file's order, and so its locality
    index = np.zeros(len(vertices), np.int32)
    index[used] = np.argsort(order)[group]
    kept = used[first[order]]
    return Shape(vertices[kept], index[faces], None if colours is None else colours[kept])


def _atlas(shapes: Sequence[Shape]) -> tuple[Array, Array]:
    """The joined uv and texture: a square grid with a cell for each distinct image, or for each untextured part."""
    shapes = [shape if shape.texture is not None else _swatched(shape) for shape in shapes]
    keys = [hash(shape.texture.tobytes()) for shape in shapes if shape.texture is not None]
    images = {key: shape.texture for key, shape in zip(keys, shapes, strict=True) if shape.texture is not None}
    uvs = [shape.uv for shape in shapes if shape.uv is not None]
    if len(images) == 1:
        return np.vstack(uvs), images[keys[0]]
    across = math.ceil(math.sqrt(len(images)))
    side = max(min(_ATLAS_SIDE // across, max(max(image.shape) for image in images.values())), 4)
    atlas, corners = np.zeros((across * side, across * side, 3), np.uint8), {}
    for cell, (key, image) in enumerate(images.items()):
        top, left = cell // across * side, cell % across * side
        atlas[top : top + side, left : left + side] = cv2.resize(image, (side, side), interpolation=cv2.INTER_AREA)
        corners[key] = np.array([left, len(atlas) - top - side])
    # A cell cannot repeat, so a tiled texture is moved to its first tile and held there.
    tiles = [(uv - np.floor(np.median(uv, axis=0))).clip(0, 1) for uv in uvs]
    placed = [corners[key] + (tile * side).clip(1, side - 1) for key, tile in zip(keys, tiles, strict=True)]
    return np.vstack(placed) / len(atlas), atlas


def _swatched(shape: Shape) -> Shape:
    swatch = _colours(shape).mean(axis=0).round().reshape(1, 1, 3)
    return replace(shape, colours=None, uv=np.full((len(shape.vertices), 2), 0.5), texture=swatch)
