import json
import re
from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posefold.errors import InputError
from posefold.geometry import Camera

K = [500.5, 0, 319.25, 0, 510.0, 241.0, 0, 0, 1]
D = [-0.25, 0.125, 1e-05, -0.002]
IDEAL = Camera(500.5, 510, 319.25, 241, 640, 480)
BENT = Camera(500.5, 510, 319.25, 241, 640, 480, tuple(D))
FISHEYE = Camera(500.5, 510, 319.25, 241, 640, 480, tuple(D), "fisheye")
PLAIN = {"fx": 500.5, "fy": 510, "cx": 319.25, "cy": 241, "width": 640, "height": 480}
ROS = f"""image_width: 640
image_height: 480
camera_matrix: {{rows: 3, cols: 3, data: {K}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 4, data: {D}}}
"""
TOPIC = "\n".join(
    [
        "header:\n  stamp:\n    sec: 7\n  frame_id: optical\nheight: 480\nwidth: 640\ndistortion_model: plumb_bob",
        *(f"{key}:" + "".join(f"\n- {value}" for value in values) for key, values in (("d", D), ("k", K))),
        "binning_x: 0\nroi:\n  x_offset: 0\n  y_offset: 0\n  height: 0\n  width: 0\n---\n",
    ]
)
KALIBR = f"""cam0:
  camera_model: pinhole
  intrinsics: [500.5, 510, 319.25, 241]
  distortion_model: equidistant
  distortion_coeffs: {D}
  resolution: [640, 480]
"""
VISP = """<root><camera><name>left</name><image_width>640</image_width><image_height>480</image_height>
<model><type>perspectiveProjWithoutDistortion</type><px>520</px><py>530</py><u0>310</u0><v0>230</v0></model>
<model><type>perspectiveProjWithDistortion</type><px>500.5</px><py>510</py><u0>319.25</u0><v0>241</v0>
<kud>-0.25</kud><kdu>0.27</kdu></model></camera></root>"""
SIZELESS = "572.4 0 325.3\n0 573.6 242\n0 0 1\n"


def load(folder, text, name="camera.yaml", encoding="utf-8"):
    (folder / name).write_text(text, encoding)
    return Camera.load(folder / name)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (ROS, BENT),
        (ROS.replace("plumb_bob", "equidistant"), FISHEYE),
        (TOPIC + TOPIC[:150], BENT),
        (KALIBR, FISHEYE),
        (json.dumps(PLAIN), IDEAL),
        (json.dumps(PLAIN | {"distortion": D, "model": "fisheye"}), FISHEYE),
        (json.dumps(PLAIN | {"coeffs": D, "model": "distortion.brown_conrady"}), BENT),
        (
            json.dumps({"width": 640, "height": 480, "intrinsic_matrix": np.reshape(K, (3, 3)).T.ravel().tolist()}),
            IDEAL,
        ),
        (json.dumps({"3": {"cam_K": K}, "17": {"cam_K": K}}), IDEAL),
        ("# Camera list\n1 PINHOLE 640 480 500.5 510 319.75 241.5\n", IDEAL),
        (json.dumps({"fl_x": 500.5, "fl_y": 510, "cx": 319.75, "cy": 241.5, "w": 640, "h": 480, "frames": []}), IDEAL),
        ("500.5 0 319.25\n0 510 241\n0 0 1\n", IDEAL),
        ("500.5 0 319.25 0\n0 510 241 0\n0 0 1 0\n0 0 0 1\n", IDEAL),
        (str(np.reshape(K, (3, 3))), IDEAL),
        (json.dumps({"K": np.reshape(K, (3, 3)).tolist(), "resolution": [480, 640]}), IDEAL),
        ("%YAML:1.2\nintrinsics:\n  f_u: 500.5\n  f_v: 510\n  pp_x: 319.25\n  pp_y: 241\n", IDEAL),
        ("<conf><camera><px>500.5</px><py>510</py><u0>319.25</u0><v0>241</v0></camera></conf>", IDEAL),
        (VISP, replace(IDEAL, distortion=(-0.25, *[0] * 7))),
        (json.dumps({"camera_settings": [{"name": "left", "intrinsic_settings": PLAIN}]}), IDEAL),
        (
            "CameraMatrix: {CX: 319.25, CY: 241, FX: 500.5, FY: 510}\nDistortion: {K1: -0.25, K3: 0.5, P2: 0.01}",
            replace(IDEAL, distortion=(-0.25, 0, 0, 0.01, 0.5, 0, 0, 0)),
        ),
        (ROS + "fisheye_model: false", BENT),
        (ROS.replace("distortion_model: plumb_bob", "fisheye_model: true"), FISHEYE),
        (json.dumps(PLAIN | {"coeffs": D, "model": "distortion.inverse_brown_conrady"}), BENT),
        (json.dumps(PLAIN | {"coeffs": D, "model": 2}), BENT),
        (json.dumps(PLAIN | {"coeffs": D, "model": 5}), FISHEYE),
        ("1 SIMPLE_FISHEYE 640 480 300 320 240\n", Camera(300, 300, 319.5, 239.5, 640, 480, (), "fisheye")),
    ],
)
def test_each_program_s_file(tmp_path, text, expected):
    assert load(tmp_path, text).for_image(640, 480) == expected


@pytest.mark.parametrize(
    "size", ["im_width: 640\nim_height: 480", "image_size: {width: 640, height: 480}", "resolution: [480, 640]"]
)
def test_a_size_is_found_under_each_of_its_names(tmp_path, size):
    assert load(tmp_path, f"{size}\ncamera: {{fx: 500.5, fy: 510, cx: 319.25, cy: 241}}") == IDEAL


def test_an_upright_camera_stays_upright(tmp_path):
    camera = load(tmp_path, "intrinsics: [500, 500, 241, 319]\nresolution: [480, 640]")
    assert (camera.width, camera.height) == (480, 640)


@pytest.mark.parametrize("size", [(544, 408), (600, 450), (624, 468), (672, 504), (720, 540), (640, 400)])
def test_a_file_without_a_size_is_not_used_for_a_resized_image(tmp_path, size):
    with pytest.raises(InputError, match=r"K\.txt@640x480"):
        load(tmp_path, SIZELESS).for_image(*size)


def test_a_resize_that_is_too_slight_to_show_gets_a_warning(caplog):
    centred = Camera(572, 572, 315, 236)
    centred.for_image(640, 480)
    assert not caplog.text
    centred.for_image(628, 471)
    assert "taken as calibrated at 628x471" in caplog.text


def test_the_size_can_follow_the_file_s_name(tmp_path):
    assert load(tmp_path, SIZELESS, "K.txt").for_image(640, 480).fx == 572.4
    assert Camera.load(tmp_path / "K.txt@640x480").for_image(544, 408).fx == pytest.approx(572.4 * 0.85)
    load(tmp_path, ROS)
    with pytest.raises(InputError, match="says that it is for 640x480"):
        Camera.load(tmp_path / "camera.yaml@1280x960")


def test_a_crop_s_principal_point_may_lie_outside_it(tmp_path, caplog):
    crop = IDEAL.cropped(330, 100, 90, 130)
    assert load(tmp_path, json.dumps({key: getattr(crop, key) for key in PLAIN})) == crop
    assert "only for a crop" in caplog.text


def test_an_anamorphic_calibration_follows_its_video_to_square_pixels():
    shown = Camera(1050, 1400, 719.5, 539.5, 1440, 1080).for_image(1920, 1080)
    assert (shown.fx, shown.fy, shown.cx) == pytest.approx((1400, 1400, 959.5))


def test_nerfstudio_s_k4_multiplies_the_eighth_power(tmp_path):
    lens = {"k1": 0.1, "k2": -0.4, "k3": 0.6, "k4": -0.25}
    camera = load(tmp_path, json.dumps({"w": 4000, "h": 3000, "fl_x": 3000, "frames": []} | lens))
    for x, y in [(0.1, 0), (0.5, 0.3), (-0.65, 0.49)]:
        stretch = 1 + sum(term * (x * x + y * y) ** power for power, term in enumerate(lens.values(), 1))
        expected = 3000 * stretch * np.array([x, y]) + [1999.5, 1499.5]
        assert camera.project([x, y, 1]) == pytest.approx(expected, abs=0.25)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_as_windows_saves_it(tmp_path, encoding):
    assert load(tmp_path, f"# caméra\n{ROS}".replace("\n", "\r\n"), encoding=encoding) == BENT


@given(
    st.floats(200, 5000),
    st.floats(100, 400),
    # A tangential term of 1 is refused, as no lens has it.
    st.lists(st.floats(-1, 1, exclude_min=True, exclude_max=True, allow_subnormal=False), min_size=8, max_size=8),
    st.sampled_from(["yml", "xml", "json"]),
)
def test_whatever_opencv_writes_is_read_back(tmp_path_factory, focal, centre, terms, suffix):
    camera = Camera(focal, focal * 1.01, centre, centre + 9, 640, 480, tuple(terms))
    path = tmp_path_factory.getbasetemp() / f"opencv.{suffix}"
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    entries = {"image_width": 640, "image_height": 480, "cameraMatrix": camera.matrix, "distCoeffs": np.array([terms])}
    for key, value in entries.items():
        storage.write(key, value)
    storage.release()
    assert Camera.load(path) == camera


@given(
    st.sampled_from([ROS, TOPIC, KALIBR, json.dumps(PLAIN)]),
    st.integers(0, 300),
    st.text("-:,[]{}&*e.0 \n", max_size=4),
)
def test_a_garbled_file_is_read_or_refused_but_never_crashes(tmp_path_factory, text, place, noise):
    with suppress(InputError):
        assert load(tmp_path_factory.getbasetemp(), text[:place] + noise + text[place + 2 :]).fx > 0


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name: robot", "no camera matrix"),
        (ROS.replace("plumb_bob", "double_sphere"), "double_sphere"),
        (ROS.replace("distortion_coefficients", "lens_distortion"), "not understood"),
        (ROS.replace("-0.25, 0.125", "-0,25, 0,125"), "distortion"),
        (ROS.split("distortion_coefficients")[0] + "distortion_coefficients:\n  rows: 1\n", "other than numbers"),
        (ROS.replace("500.5", "0"), "positive focal lengths"),
        (ROS + "image_width: 1280\n", "twice"),
        (json.dumps(PLAIN | {"fx": 0.78, "cx": 0.5}), "in pixels"),
        (json.dumps(PLAIN | {"fx": "500,5"}), "decimal point"),
        (json.dumps({"3": {"cam_K": K}, "17": {"cam_K": [600, *K[1:]]}}), "2 different cameras"),
        ("500,5 0 319,25\n0 510 241\n0 0 1", "decimal point"),
        ("k: !!python/object/apply:os.getcwd []", "camera matrix"),
        (SIZELESS.replace("572.4", "4.25").replace("573.6", "4.25"), "in pixels"),
        (json.dumps(PLAIN | {"cx": 31925}), "in pixels"),
        (json.dumps(PLAIN | {"fx": 5724114032}), "in pixels"),
        ('{"fl_x": 500, "w": 640, "h": 1e999}', "cannot be read"),
        (json.dumps(PLAIN | {"coeffs": D, "model": 3}), "ftheta"),
        (json.dumps(PLAIN | {"distortion": D, "model": 5}), "'5' is not supported"),
    ],
)
def test_what_is_ambiguous_names_its_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"camera.yaml.*{cause}"):
        load(tmp_path, text)


def test_real_files_have_their_stated_values(data):
    stated = re.findall(r"^(\S+)\n(?:  .*\n)*?  (fx=.*)", (data / "cameras/SOURCES.txt").read_text(), re.MULTILINE)
    assert len(stated) == 7
    for name, line in stated:
        values = dict(re.findall(r"(\w+)=(\[.*\]|\S+)", line))
        lens = json.loads(values["distortion"]), "fisheye" if values["model"] == "equidistant" else "pinhole"
        expected = Camera(*(json.loads(values[key]) for key in PLAIN), *lens)
        assert Camera.load(data / "cameras" / name).for_image(expected.width, expected.height) == expected
