import numpy as np
import pytest
import trimesh

from posefold.errors import InputError
from posefold.geometry import Shape

TRIANGLE = {"vertices": np.eye(3), "faces": [[0, 1, 2]]}


def test_a_box_far_from_its_origin_has_its_own_measures():
    box = trimesh.creation.box((0.03, 0.04, 0.12)).subdivide().subdivide().subdivide().subdivide()
    shape = Shape(box.vertices + np.array([100, -50, 0]), box.faces)
    assert np.allclose(shape.centre, [100, -50, 0])
    assert (shape.diameter, shape.radius) == pytest.approx((0.13, 0.065))


def test_a_flat_mesh_has_a_diameter():
    sheet = trimesh.Trimesh([(0, 0, 0), (3, 0, 0), (0, 4, 0)], [[0, 1, 2]]).subdivide_to_size(0.1)
    assert Shape(sheet.vertices, sheet.faces).diameter == pytest.approx(5)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"faces": np.zeros((0, 3))}, "no faces"),
        ({"faces": [[0, 1, 3]]}, "missing vertices"),
        ({"faces": [[0, 1, -1]]}, "missing vertices"),
        ({"vertices": np.full((3, 3), np.nan)}, "finite"),
        ({"vertices": np.ones((3, 3))}, "no extent"),
        ({"colours": np.zeros((2, 3))}, "colour for each vertex"),
        ({"texture": np.zeros((4, 4, 3))}, "uv for each vertex"),
        ({"texture": np.zeros((4, 4, 3)), "uv": np.full((3, 2), np.inf)}, "uv for each vertex"),
    ],
)
def test_an_inconsistent_mesh_is_refused_with_its_cause(fault, cause):
    with pytest.raises(InputError, match=cause):
        Shape(**TRIANGLE | fault)


def test_vertex_colours_come_from_the_texture_with_v_upwards():
    texture = np.array([[(1, 1, 1), (2, 2, 2)], [(3, 3, 3), (4, 4, 4)]])
    shape = Shape(**TRIANGLE, uv=[(0, 1), (1, 0), (1.25, 0.25)], texture=texture)
    assert shape.vertex_colours()[:, 0].tolist() == [1, 4, 3]


def test_simplifying_keeps_the_surface_and_its_colours():
    ball = trimesh.creation.icosphere(4, radius=0.002)
    colours = np.where(ball.vertices[:, 2:] > 0, [255, 0, 0], [0, 0, 255])
    simple = Shape(ball.vertices + 5, ball.faces, colours).simplified(600)
    assert len(simple.faces) <= 620
    assert np.allclose(np.linalg.norm(simple.vertices - 5, axis=1), 0.002, rtol=0.02)
    assert (simple.colours[simple.vertices[:, 2] > 5.0003] == [255, 0, 0]).all()
