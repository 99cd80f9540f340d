"""Each form's family of meshes, laid out for the ray tracer. All fill the cube from -1 to 1, and are scaled in use."""

from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.ndimage import binary_fill_holes, gaussian_filter
from skimage.measure import marching_cubes

EXACT, SCANNED, ALTERED, FAMILY = range(4)  # the form, a scan of it, and a stranger that has a piece more or less
LEAF = 6  # triangles
VOXELS = 56
_CORNERS = np.array([(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], float)
_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
CUBE = _CORNERS, np.array([side[:3] for side in _SIDES] + [(side[0], *side[2:]) for side in _SIDES])
_DIRECTIONS = np.random.default_rng(0).normal(size=(96, 3))


class Meshes(NamedTuple):
    """Mesh FAMILY * f + v is variant v of family f. Family 0 is the cube."""

    boxes: np.ndarray  # (nodes, 6) the lowest and the highest corner
    links: np.ndarray  # (nodes, 3) the node to go to after a miss, the first triangle, and how many there are
    triangles: np.ndarray  # (triangles, 9) a corner and the two edges from it
    corners: np.ndarray  # (triangles, 10) the smooth normals at the corners, and the piece's number
    spans: np.ndarray  # (meshes, 2) the first node, and the one after the last
    extremes: np.ndarray  # (meshes, 96, 3) vertices that span the mesh
    extents: np.ndarray  # (families, 3) the natural scale of each axis


def build_meshes(forms):
    hierarchy(np.zeros((1, 3, 3), np.float32))  # compiled once, for all processes
    with ProcessPoolExecutor() as pool:
        families = list(pool.map(family_of, [([CUBE], False), *forms], range(len(forms) + 1), chunksize=4))
    boxes, links, triangles, corners, extremes = zip(*(mesh for own, _ in families for mesh in own), strict=True)
    nodes, firsts = (np.cumsum([0, *map(len, arrays)]) for arrays in (boxes, triangles))
    links = [own + np.int32([node, first, 0]) for own, node, first in zip(links, nodes, firsts, strict=False)]
    assert nodes[-1] < 2**24, "a thing's span of nodes is held in single precision"
    spans = np.column_stack([nodes[:-1], nodes[1:]])
    small = (np.array(one, np.float32) for one in (spans, extremes, [extent for _, extent in families]))
    return Meshes(*map(np.concatenate, (boxes, links, triangles, corners)), *small)


def family_of(form, seed):
    rng, (pieces, is_soft) = np.random.default_rng(seed), form
    pieces = [(np.float64(points), np.int64(faces)) for points, faces in pieces]
    every = np.vstack([points for points, _ in pieces])
    centre, extent = (every.max(axis=0) + every.min(axis=0)) / 2, np.ptp(every, axis=0) / 2
    # Many of the things are as thin as a sword, which few of the users' are.
    stretch = np.maximum(rng.uniform(0.1, 0.3, 3).max() * extent.max() / np.maximum(extent, 0.02 * extent.max()), 1)
    stretch = stretch if len(pieces) == 1 and rng.random() < 0.7 else np.ones(3)
    pieces = [((points - centre) * stretch / extent.max(), faces) for points, faces in pieces]
    extent = np.maximum(extent * stretch / extent.max(), 0.02)
    lump = CUBE[0] * rng.uniform(0.15, 0.4, 3) + extent * rng.uniform(-1, 1, 3), CUBE[1]
    altered = pieces[:-1] if len(pieces) > 1 and rng.random() < 0.7 else [*pieces, lump]
    scan = melted(pieces, rng.uniform(1.0, 1.7) if is_soft or rng.random() < 0.15 else rng.uniform(0.6, 0.9), rng)
    variants = ([scan], [roughened(scan, rng)], altered) if is_soft else (pieces, [roughened(scan, rng)], altered)
    return [traceable([(points / extent, faces) for points, faces in one]) for one in variants], extent


def melted(pieces, blur, rng):
    """Give the surface that a depth camera's fusion would: closed, and with its edges rounded by so many voxels."""
    corners = np.vstack([points[faces] for points, faces in pieces])
    areas = np.linalg.norm(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]), axis=1)
    chosen = np.repeat(corners, rng.multinomial(150_000, areas / areas.sum()), axis=0)
    points = np.einsum("nc,ncx->nx", rng.dirichlet(np.ones(3), len(chosen)), chosen)
    solid, middle = np.zeros((VOXELS + 12,) * 3, bool), VOXELS // 2 + 6
    solid[tuple(np.rint(points * VOXELS / 2 + middle).astype(int).T)] = True
    filled = binary_fill_holes(solid)
    density = gaussian_filter(filled.astype(np.float32), blur)
    level = np.clip(0.85 * np.quantile(density[solid], 0.1), 0.15, 0.6)  # thin walls must not melt away
    vertices, faces, *_ = marching_cubes(density, level)
    return (vertices - middle) * 2 / VOXELS, faces


def roughened(piece, rng):
    points, error = piece[0], rng.uniform(0.003, 0.012)
    for frequency, share in (3, 1), (12, 0.5), (40, 0.15):
        waves = np.sin(points @ rng.normal(0, frequency / 1.7, (3, 9)) + rng.uniform(0, 7, 9))
        points = points + error * share * waves.reshape(-1, 3, 3).sum(axis=2) / 1.2
    return points, piece[1]


def traceable(pieces):
    corners = np.vstack([points[faces] for points, faces in pieces]).astype(np.float32)
    shading = [
        np.column_stack([smooth_normals(*piece).reshape(-1, 9), np.full(len(piece[1]), number)])
        for number, piece in enumerate(pieces)
    ]
    boxes, links, order = hierarchy(corners)
    corners, points = corners[order], np.vstack([points for points, _ in pieces])
    triangles = np.hstack([corners[:, 0], corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]])
    return (
        boxes,
        links,
        triangles,
        np.vstack(shading, dtype=np.float32)[order],
        points[(_DIRECTIONS @ points.T).argmax(1)],
    )


def smooth_normals(points, faces):
    """Give each corner its vertex's normal, or its face's at a crease."""
    flat = np.cross(points[faces[:, 1]] - points[faces[:, 0]], points[faces[:, 2]] - points[faces[:, 0]])
    sums = np.column_stack([np.bincount(faces.ravel(), np.repeat(axis, 3), len(points)) for axis in flat.T])
    flat, smooth = (one / (np.linalg.norm(one, axis=-1, keepdims=True) + 1e-20) for one in (flat[:, None], sums[faces]))
    return np.where(((flat * smooth).sum(axis=2) > 0.9).all(axis=1)[:, None, None], smooth, flat)


@njit(cache=True)
def hierarchy(corners):
    """Build a tree of boxes in depth-first order, in which a ray needs no stack (Smits 1998)."""
    count = len(corners)
    boxes, links = np.empty((2 * count, 6), np.float32), np.zeros((2 * count, 3), np.int32)
    centres, order, ends = (corners[:, 0] + corners[:, 1] + corners[:, 2]) / 3, np.arange(count), np.empty(2 * count)
    pending, nodes = [(0, count)], 0
    while pending:
        first, last = pending.pop()
        own, spreads = order[first:last], np.empty(3)
        for axis in range(3):
            values, middles = corners[:, :, axis][own], centres[:, axis][own]
            boxes[nodes, axis], boxes[nodes, 3 + axis] = values.min() - 1e-4, values.max() + 1e-4
            spreads[axis] = middles.max() - middles.min()
        links[nodes, 1], ends[nodes] = first, last
        if last - first <= LEAF:
            links[nodes, 2] = last - first
        else:
            order[first:last] = own[np.argsort(centres[:, spreads.argmax()][own])]
            pending.append(((first + last) // 2, last))
            pending.append((first, (first + last) // 2))
        nodes += 1
    links[:nodes, 0] = np.searchsorted(links[:nodes, 1], ends[:nodes])
    return boxes[:nodes], links[:nodes], order
