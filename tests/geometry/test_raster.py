from dataclasses import replace

import numpy as np
import pytest
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from posefold.geometry import Camera, Light, Pose, Shape, render

CAMERA = Camera(150, 140, 78.2, 61.7, 160, 120)
LENSES = {
    "ideal": CAMERA,
    "barrel": replace(CAMERA, distortion=(-0.25, 0.06, 0.002, -0.001)),
    "fisheye": Camera(70, 70, 79.5, 59.5, 160, 120, (0.03, -0.01, 0, 0), "fisheye"),
}
each_lens = pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)

SQUARE = Shape([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], [(0, 1, 2), (0, 2, 3)])
_BOX = trimesh.creation.box((0.2, 0.3, 0.1))
BOX = Shape(_BOX.vertices, _BOX.faces)


def pose(degrees, translation):
    return Pose(Rotation.from_rotvec(degrees, degrees=True).as_matrix(), translation)


def pixel_rays(camera):
    return camera.rays(np.stack(np.meshgrid(np.arange(camera.width), np.arange(camera.height)), axis=-1))


def traced_box(camera, camera_from_box):
    """Mask and depth by the slab method, ray by ray."""
    rays, box_from_camera = pixel_rays(camera), camera_from_box.inverse()
    with np.errstate(divide="ignore"):
        reach = (BOX.bounds - box_from_camera.translation)[:, None, None] / (rays @ box_from_camera.rotation.T)
    enters, leaves = reach.min(axis=0).max(axis=-1), reach.max(axis=0).min(axis=-1)
    return (enters < leaves) & (enters > 0), enters * rays[..., 2]


@given(st.tuples(*[st.floats(-180, 180)] * 3), st.floats(-0.4, 0.4), st.floats(-0.3, 0.3), st.floats(0.3, 1.5))
def test_a_box_is_drawn_as_a_ray_tracer_sees_it(turn, x, y, z):
    camera_from_box = pose(turn, (x, y, z))
    rendering, (mask, depth) = render(BOX, CAMERA, camera_from_box), traced_box(CAMERA, camera_from_box)
    assert (rendering.mask != mask).sum() <= 1
    assert np.allclose(rendering.depth[mask & rendering.mask], depth[mask & rendering.mask], rtol=1e-5)


@each_lens
@pytest.mark.parametrize("pixel", [(80, 60), (150, 110), (10, 10)])
def test_a_lens_bends_the_outline_and_keeps_the_depth(camera, pixel):
    camera_from_box = pose((20, 50, 10), 0.7 * camera.rays(pixel))
    rendering, (mask, depth) = render(BOX, camera, camera_from_box), traced_box(camera, camera_from_box)
    assert (rendering.mask != mask).sum() < 0.02 * mask.sum()
    assert np.median(np.abs(rendering.depth - depth)[mask]) < 1e-5


@each_lens
def test_a_floor_that_passes_under_the_camera_is_drawn_up_to_its_far_edge(camera):
    rendering, rays = render(SQUARE, camera, pose((90, 0, 0), (0, 0.1, 0.2))), pixel_rays(camera)
    with np.errstate(divide="ignore", invalid="ignore"):
        hits = rays * 0.1 / rays[..., 1:2]
    mask = (rays[..., 1] > 0) & (np.abs(hits[..., 0]) < 1) & (np.abs(hits[..., 2] - 0.2) < 1)
    assert (rendering.mask != mask).sum() < 0.01 * mask.sum()
    assert np.median(np.abs(rendering.depth - hits[..., 2])[mask]) < 1e-5


def test_pixel_centres_are_at_whole_numbers():
    # The square's edges fall at 10 ± 3.1 and at 10 ± 2.9: a shift of a tenth of a pixel would show.
    for half_side, first, last in ((3.1, 7, 13), (2.9, 8, 12)):
        mask = render(SQUARE, Camera(half_side, half_side, 10, 10, 24, 24), Pose(translation=(0, 0, 1))).mask
        assert np.argwhere(mask)[[0, -1]].tolist() == [[first, first], [last, last]]
        assert mask.sum() == (last - first + 1) ** 2  # no crack along the diagonal, which meets pixel centres


def test_winding_does_not_matter():
    faces = BOX.faces.copy()
    faces[::2] = faces[::2, ::-1]
    tidy, mixed = (render(shape, CAMERA, pose((30, 40, 0), (0, 0, 0.6))) for shape in (BOX, replace(BOX, faces=faces)))
    assert np.array_equal(mixed.lit(), tidy.lit())
    assert np.allclose(mixed.normals, tidy.normals, atol=1e-6)


def test_an_open_box_shows_its_inside():
    lidless = replace(BOX, faces=BOX.faces[_BOX.face_normals[:, 2] > -0.5])
    rendering = render(lidless, CAMERA, Pose(translation=(0, 0, 0.6)))
    assert rendering.depth[62, 78] == pytest.approx(0.65)
    assert np.allclose(rendering.normals[62, 78], [0, 0, -1])


@each_lens
@pytest.mark.parametrize("place", [(0, 0, -1), (0, 0, -0.3), (50, 0, -20)])
def test_what_is_out_of_view_is_not_drawn(camera, place):
    assert not render(BOX, camera, Pose(translation=place)).mask.any()


@each_lens
def test_a_camera_at_the_centre_of_a_box_sees_only_walls(camera):
    rendering = render(BOX, camera, Pose())
    assert rendering.mask.all()
    assert rendering.depth[60, 80] == pytest.approx(0.05)


@pytest.mark.parametrize("paint", ["colours", "texture"])
def test_colours_follow_the_surface_in_perspective(paint):
    uv = (SQUARE.vertices[:, :2] + 1) / 2
    if paint == "colours":
        shape = replace(SQUARE, colours=np.column_stack([255 * uv, np.zeros(4)]))
    else:
        rows, columns = np.indices((256, 256))
        shape = replace(SQUARE, uv=uv, texture=np.dstack([columns, 255 - rows, 0 * rows]))
    rendering = render(shape, CAMERA, pose((20, 55, 0), (0, 0, 2.5)))
    rows, columns = np.nonzero(rendering.mask)
    points = rendering.object_points(columns, rows)
    inner = np.abs(points).max(axis=1) < 0.98
    assert np.abs(points[:, 2]).max() < 1e-5
    assert np.abs(rendering.albedo[rows, columns, :2] - 127.5 * (points[:, :2] + 1))[inner].max() < 0.6


def test_shading_follows_lamberts_law():
    grey = replace(SQUARE, colours=np.full((4, 3), 200))
    rendering = render(grey, CAMERA, pose((0, 60, 0), (0, 0, 3)))
    assert rendering.lit(Light((0, 0, -1), ambient=0.25, diffuse=0.5))[62, 78].tolist() == [100] * 3


def test_a_pose_that_is_not_a_number_draws_nothing():
    assert not render(BOX, CAMERA, Pose.unchecked(np.eye(3), np.array([np.nan, 0, 1]))).mask.any()
