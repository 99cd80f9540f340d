import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from posefold.errors import InputError
from posefold.formats.results import open_results, result_line
from posefold.formats.saved_results import read_results
from posefold.geometry import Pose
from posefold.records import Box, Detection, ViewAngles

HEADER, ROW = "scene_id,im_id,obj_id,score,R,t,time", "2,3,6,0.5,0 -1 0 1 0 0 0 0 1,10 20 900,-1"
vectors = st.tuples(*[st.floats(-3, 3)] * 3)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.mark.parametrize(("name", "format"), [("r.jsonl", None), ("r.csv", "bop")])
@given(vectors, vectors)
def test_a_written_pose_is_read_back(folder, name, format, turn, shift):
    pose = Pose(Rotation.from_rotvec(turn).as_matrix(), shift)
    found = Detection("obj_000006", 0.75, Box(1, 2, 3, 4), ViewAngles(10), pose)
    with open_results(folder / name, format) as results:
        results.write(result_line("000002/rgb/000003.png", None, 1.5, [found]))
    (answer,) = read_results(folder / name)
    assert (answer.seconds, answer.detections[0].object, answer.detections[0].score) == (1.5, "obj_000006", 0.75)
    assert np.allclose(answer.detections[0].camera_from_object.pose.matrix, pose.matrix)


@pytest.mark.parametrize(
    "text",
    [
        ROW,
        f"\ufeff{HEADER}\r\n\r\n{ROW}\r\n",
        f"{HEADER},\r{ROW},\r",
        f"{HEADER}\n{ROW}".replace(",", ";"),
        f"{HEADER.upper()}\n{ROW}".replace(",", "\t"),
        "\n".join(",".join(["note", *line.split(",")[::-1]]) for line in (HEADER, ROW)),
    ],
)
def test_bop_results_read_alike_however_they_were_saved(tmp_path, text):
    (tmp_path / "r.csv").write_bytes(text.encode())
    (answer,) = read_results(tmp_path / "r.csv")
    assert (answer.image, answer.seconds) == ("000002/000003", None)
    assert np.allclose(answer.detections[0].camera_from_object.pose.apply([1, 0, 0]), [0.01, 1.02, 0.9])


@given(st.integers(0, len(ROW) - 3))
def test_a_row_that_is_cut_short_is_never_taken(folder, length):
    (folder / "cut.csv").write_text(f"{HEADER}\n2{ROW[1 : length + 1]}")
    with pytest.raises(InputError, match="line 2"):
        read_results(folder / "cut.csv")
