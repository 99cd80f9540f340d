"""Both examples, run as scripts on a file, with the real search."""

import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

from posefold import Camera, Pose, Symmetry
from posefold.formats.video_out import VideoWriter
from posefold.geometry.viewpoints import direction_from_angles, look_at
from posefold.synthetic.objects import generated_object
from posefold.synthetic.scenes import render_scene

EXAMPLES = Path(__file__).parents[2] / "examples"
CAMERA, SHAPE = Camera.from_fov(50, 480, 360), generated_object(0)
START = look_at(SHAPE.centre, direction_from_angles(40, 30), 0.7)
POSES = [Pose(translation=[0.005 * index, 0, 0]) @ START for index in range(5)]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("examples"), np.random.default_rng(0)
    fields = ("fx", "fy", "cx", "cy", "width", "height")
    (folder / "camera.json").write_text(json.dumps({name: getattr(CAMERA, name) for name in fields}))
    with VideoWriter(folder / "bench.mp4", CAMERA.width, CAMERA.height) as video:
        for index, pose in enumerate(POSES):
            video.write(render_scene([(SHAPE, pose)], CAMERA, rng, (150, 140, 120)), index / 30)
    return folder / "camera.json", folder / "bench.mp4"


@pytest.fixture
def run(monkeypatch, capsys):
    def printed_lines(script, *arguments):
        monkeypatch.setattr(sys, "argv", [script, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / script), run_name="__main__")
        return capsys.readouterr().out.splitlines()

    return printed_lines


def test_the_webcam_loop_prints_where_the_object_is(run, mesh_library, files):
    lines = run("webcam.py", mesh_library.path, *files)
    assert all("#1 thing" in line for line in lines)
    places = np.array([line.split()[-4:-1] for line in lines], float)
    assert places == pytest.approx(np.array([pose.translation for pose in POSES]), abs=0.01)


def test_the_grasp_follows_the_object_in_the_frame_of_the_robot(run, mesh_library, files):
    goals = np.array(
        [json.loads(line)["robot_from_gripper"] for line in run("grasp.py", mesh_library.path, *files, "thing")]
    )
    assert goals[:, :3, 3] == pytest.approx(np.array([[0.5 + 0.005 * index, 0, 0.1] for index in range(5)]), abs=0.01)
    assert goals[:, 2, 2] == pytest.approx(-1, abs=0.01)


def test_a_can_is_grasped_from_the_nearest_side_that_is_free():
    example = runpy.run_path(str(EXAMPLES / "grasp.py"))
    along_x = Pose([[0, 0, 1], [1, 0, 0], [0, 1, 0]])
    can = Symmetry.about(np.array([0, 0, 1.0]), None, np.zeros(3))
    turned = Pose([[0, -1, 0], [1, 0, 0], [0, 0, 1]])
    grasps = example["equivalent_grasps"](turned, can, along_x)
    assert example["choose_grasp"](grasps, along_x, []).degrees_to(along_x) == pytest.approx(0, abs=1e-6)
    # Its near corners lie 45 degrees to each side, 71 mm out; passing them 30 mm clear takes 25 degrees more.
    in_the_way = example["Obstacle"](Pose(translation=[-0.1, 0, 0]), np.array([0.1, 0.1, 0.1]))
    assert 70 <= round(example["choose_grasp"](grasps, along_x, [in_the_way]).degrees_to(along_x)) <= 80
    all_round = example["Obstacle"](Pose(), np.array([0.5, 0.5, 0.1]))
    assert example["choose_grasp"](grasps, along_x, [all_round]) is None
