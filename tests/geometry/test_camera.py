from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posefold.errors import InputError, UsageError
from posefold.geometry import Camera
from posefold.geometry.crop import Crop, Photo

IDEAL = Camera(520, 515, 317.3, 244.1, 640, 480)
LENSES = {
    "ideal": IDEAL,
    "barrel": replace(IDEAL, distortion=(-0.28, 0.09, 0.002, -0.001, -0.01)),
    "pincushion": replace(IDEAL, distortion=(0.2, 0.05, 0, 0)),
    "rational": replace(IDEAL, distortion=(0.5, -0.1, 0.001, 0.002, 0.01, 0.8, -0.05, 0.02)),
    "fisheye": Camera(230, 231, 321.5, 238.2, 640, 480, (0.02, -0.01, 0.004, -0.0005), "fisheye"),
}
each_lens = pytest.mark.parametrize("camera", LENSES.values(), ids=LENSES)


@each_lens
def test_projection_agrees_with_opencv(camera):
    points = np.random.default_rng(0).uniform([-0.6, -0.45, 1], [0.6, 0.45, 2], (200, 3))
    project = cv2.fisheye.projectPoints if camera.model == "fisheye" else cv2.projectPoints
    distortion = np.array(camera.distortion or [0.0] * 4)
    expected = project(points[:, None], np.zeros(3), np.zeros(3), camera.matrix, distortion)[0]
    assert np.abs(camera.project(points) - expected.reshape(-1, 2)).max() < 1e-6


@each_lens
@given(st.floats(0, 639), st.floats(0, 479))
def test_a_pixels_ray_projects_back_onto_it(camera, u, v):
    ray = camera.rays([u, v])
    assert np.linalg.norm(ray) == pytest.approx(1)
    assert np.allclose(camera.project(3 * ray), [u, v], atol=1e-3)


def test_a_fisheye_sees_past_ninety_degrees():
    camera = Camera(100, 100, 0, 0, model="fisheye")
    assert np.allclose(camera.project([1, 0, -1]), [100 * np.radians(135), 0])


def test_points_far_outside_the_view_do_not_fold_back_into_it():
    camera = replace(IDEAL, distortion=(-0.3, 0, 0, 0))
    columns = camera.project([(x, 0, 1) for x in np.linspace(0, 5, 200)])[:, 0]
    assert (np.diff(columns) > 0).all()


def test_the_field_of_view_runs_between_the_images_outer_edges():
    assert np.allclose(Camera.from_fov(90, 640, 480).project([(-1, 0, 1), (1, 0, 1)]), [(-0.5, 239.5), (639.5, 239.5)])


@each_lens
@pytest.mark.parametrize("size", [(320, 240), (4032, 3024), (427, 320)])
def test_a_resized_image_keeps_the_rays_through_its_corners(camera, size):
    corners = camera.for_image(*size).rays([(-0.5, -0.5), np.subtract(size, 0.5)])
    assert np.allclose(corners, camera.rays([(-0.5, -0.5), (639.5, 479.5)]))


@pytest.mark.parametrize("size", [(640, 360), (480, 640), (640, 470)])
def test_another_aspect_is_refused(size):
    with pytest.raises(InputError, match="aspect"):
        IDEAL.for_image(*size)


def test_a_camera_without_a_size_takes_only_a_plausible_one():
    sizeless = replace(IDEAL, width=0, height=0)
    assert sizeless.for_image(640, 480) == IDEAL
    with pytest.raises(InputError, match="principal point"):
        sizeless.for_image(1280, 960)


@pytest.mark.parametrize("fault", [{"fx": 0}, {"fy": -5}, {"cx": np.nan}, {"distortion": (0.1,) * 12}])
def test_impossible_calibrations_are_refused(fault):
    with pytest.raises(InputError):
        replace(IDEAL, **fault)


def test_an_impossible_field_of_view_is_refused():
    with pytest.raises(UsageError):
        Camera.from_fov(180, 640, 480)


@each_lens
@pytest.mark.parametrize("reduction", [0.5, 1, 4])
def test_a_crop_shows_a_spot_where_its_own_camera_projects_it(camera, reduction):
    spot = np.array([521.3, 110.6])
    rows, columns = np.indices((480, 640))
    image = np.exp(-((columns - spot[0]) ** 2 + (rows - spot[1]) ** 2) / 32).astype(np.float32)
    crop = Crop.around(camera.rays(spot + np.array([4, -3])), 48 * reduction / camera.fx, 96, roll=30)
    moments = cv2.moments(Photo(image, camera).cut(crop))
    expected = crop.camera.project(crop.crop_from_camera.apply(camera.rays(spot)))
    assert np.allclose(np.divide([moments["m10"], moments["m01"]], moments["m00"]), expected, atol=0.2)


def test_a_crop_knows_which_of_its_pixels_lie_outside_the_image():
    crop = Crop.around(IDEAL.rays([639, 240]), 0.1, 64)
    seen = Photo(np.zeros((480, 640, 3), np.uint8), IDEAL).sees(crop, np.array([(20, 32), (44, 32)]))
    assert seen.tolist() == [True, False]


def test_a_misspelt_model_is_refused_and_opencvs_row_of_terms_is_taken():
    with pytest.raises(UsageError, match="fisheye"):
        Camera(500, 500, 320, 240, model="equidistant")
    assert Camera(500, 500, 320, 240, distortion=np.array([[0.1, 0, 0, 0, 0]])).distortion == (0.1, 0, 0, 0, 0)
