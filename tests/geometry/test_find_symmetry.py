import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from posefold.geometry import Pose, Shape
from posefold.geometry.find_symmetry import find_symmetry

ANYWHERE = Pose(Rotation.from_rotvec([0.4, -1.1, 0.7]).as_matrix(), [0.3, -0.2, 0.9])


def placed(mesh, colours=None):
    return Shape(ANYWHERE.apply(mesh.vertices * 0.05), mesh.faces, colours)


def box(*extents, at=(0, 0, 0)):
    return trimesh.creation.box(extents).apply_translation(at)


def pins(radius, height, places):
    return [trimesh.creation.cylinder(radius, height, sections=12).apply_translation(place) for place in places]


def flange(count):
    angles = 0.3 + 2 * np.pi * np.arange(count) / count
    places = 0.7 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    bolts = [trimesh.creation.icosphere(3, 0.15).apply_translation(place) for place in places]
    return trimesh.util.concatenate([trimesh.creation.cylinder(1, 0.1, sections=96), *bolts])


def plate_with_hole(x, y):
    """A ring whose outer edge is pushed out to a rectangle, and whose inner edge is moved to (x, y)."""
    ring = trimesh.creation.annulus(0.03, 1, 0.02, sections=16)
    vertices = ring.vertices.copy()
    outer = np.hypot(*vertices[:, :2].T) > 0.5
    vertices[outer, :2] *= [1, 0.6] / np.abs(vertices[outer, :2]).max(axis=1, keepdims=True)
    vertices[~outer, :2] += x, y
    return trimesh.Trimesh(vertices, ring.faces)


@pytest.mark.parametrize(
    ("mesh", "order", "axes"),
    [
        pytest.param(box(1, 1, 1), 24, 0, id="cube"),
        pytest.param(box(1, 1, 2), 8, 0, id="square bar"),
        pytest.param(box(1, 1.03, 2), 4, 0, id="nearly square bar"),
        pytest.param(trimesh.creation.icosahedron(), 60, 0, id="icosahedron"),
        pytest.param(trimesh.creation.cylinder(1, 0.7, sections=6), 12, 0, id="hexagonal prism"),
        pytest.param(flange(5), 10, 0, id="flange"),
        pytest.param(flange(1), 2, 0, id="disc with one bolt"),
        pytest.param(plate_with_hole(0, 0), 4, 0, id="central hole"),
        pytest.param(plate_with_hole(0.4, 0.2), 1, 0, id="off-centre hole"),
        pytest.param(box(1, 1, 1) + pins(0.03, 0.1, [(0.2, 0.1, 0.5)])[0], 1, 0, id="cube with a pin"),
        pytest.param(trimesh.creation.annulus(0.4, 0.5, 3, sections=24), 2, 1, id="tube"),
        pytest.param(trimesh.creation.cone(1, 2), 1, 1, id="cone"),
        pytest.param(trimesh.creation.icosphere(3), 1, 3, id="ball"),
    ],
)
def test_plain_shapes_have_their_textbook_groups(mesh, order, axes):
    symmetry = find_symmetry(placed(mesh))
    assert (len(symmetry.discrete) + 1, len(symmetry.axes)) == (order, axes)


def test_the_motions_are_in_the_frame_of_the_shape():
    cube = placed(box(1, 1, 1))
    for motion in find_symmetry(cube).discrete:
        gaps = np.linalg.norm(motion.apply(cube.vertices)[:, None] - cube.vertices, axis=2)
        assert gaps.min(axis=1).max() < 1e-6
    cone = find_symmetry(placed(trimesh.creation.cone(1, 2)))
    assert abs(cone.axes[0] @ ANYWHERE.rotation[:, 2]) == pytest.approx(1)
    assert ANYWHERE.inverse().apply(cone.origin)[:2] == pytest.approx([0, 0], abs=1e-6)


@pytest.mark.parametrize(
    ("painted", "order", "axes"),
    [
        pytest.param(lambda x, y, z: z > 0.5, 1, 1, id="band"),
        pytest.param(lambda x, y, z: (x > 0.4) & (abs(z - 0.4) < 0.2), 1, 0, id="label"),
        pytest.param(lambda x, y, z: (abs(x) > 0.4) & (abs(z - 0.4) < 0.2), 2, 0, id="label on both sides"),
    ],
)
def test_colours_break_the_symmetry_of_a_can(painted, order, axes):
    profile = [(0, -1), *((0.5, z) for z in np.linspace(-1, 1, 30)), (0, 1)]
    can = trimesh.creation.revolve(profile, sections=64)
    colours = np.where(painted(*can.vertices.T)[:, None], [200, 40, 40], [220, 220, 220])
    symmetry = find_symmetry(placed(can, colours))
    assert (len(symmetry.discrete) + 1, len(symmetry.axes)) == (order, axes)


@pytest.mark.parametrize("path", ["meshes/ycb-mug/textured.obj", "meshes/ycb-mustard_bottle/textured.obj"])
def test_scanned_household_objects_have_none(data, path):
    from posefold.formats.meshes import read_mesh

    assert not find_symmetry(read_mesh(data / path, units="m"))
