import json
import shutil
import subprocess
import sys
from pathlib import Path

import av
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from posefold import Library
from posefold.batch.inputs import list_inputs
from posefold.formats.images import image_files, read_image


@pytest.fixture(scope="module")
def library(tmp_path_factory, views_folder):
    path = tmp_path_factory.mktemp("batch") / "views.lib"
    Library(path, "eigenspace").learn(views_folder)
    return path


@pytest.fixture
def video(tmp_path, views_folder):
    with av.open(path := tmp_path / "clip.mkv", "w") as container:
        stream = container.add_stream("ffv1", width=64, height=64, pix_fmt="bgr0")
        for image in image_files(views_folder)[:5]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(read_image(image))))
        container.mux(stream.encode())
    return path


def answers(text):
    return [{key: value for key, value in json.loads(line).items() if key != "seconds"} for line in text.splitlines()]


def test_a_failing_input_stops_no_other(command, library, views_folder, video, tmp_path):
    (tmp_path / "empty").mkdir()
    inputs = [tmp_path / "missing.jpg", video, tmp_path / "empty", views_folder / "obj3__0.png"]
    status, text, _ = command("locate", library, *inputs, "--output", "-")
    lines = [(line["frame"], "error" in line, len(line["detections"])) for line in answers(text)]
    assert status == 1
    assert lines == [(None, True, 0), *[(frame, False, 1) for frame in range(5)], (None, True, 0), (None, False, 1)]


@pytest.mark.parametrize("kept", [0, 3, 6, 7])
def test_resuming_answers_only_what_is_missing(command, library, views_folder, video, tmp_path, kept):
    output = tmp_path / "found.jsonl"
    arguments = [
        "locate",
        library,
        views_folder / "obj2__0.png",
        video,
        views_folder / "obj3__0.png",
        "--output",
        output,
    ]
    command(*arguments)
    whole = output.read_text()
    start = "".join(whole.splitlines(keepends=True)[:kept])
    output.write_text(start + '{"image": "cut o')
    assert command(*arguments, "--resume", "--draw", tmp_path / "drawn")[0] == 0
    assert output.read_text().startswith(start) and answers(output.read_text()) == answers(whole)
    assert len(list((tmp_path / "drawn").iterdir())) == 7 - kept


def test_resuming_repeats_no_error(command, library, tmp_path):
    arguments = [
        "locate",
        library,
        tmp_path / "a.mp4",
        tmp_path / "b.jpg",
        "--output",
        tmp_path / "a.jsonl",
        "--resume",
    ]
    command(*arguments)
    command(*arguments)
    assert len(answers((tmp_path / "a.jsonl").read_text())) == 2


def test_drawings_replace_neither_inputs_nor_each_other(command, library, views_folder, tmp_path):
    for folder, name in (("left", "obj1__0.png"), ("right", "obj2__0.png")):
        (tmp_path / folder).mkdir()
        shutil.copy(views_folder / name, tmp_path / folder / "a.jpg")
    arguments = ["locate", library, tmp_path / "left", tmp_path / "right", "--draw", tmp_path / "left"]
    assert command(*arguments)[0] == 0
    files = {path.name: path.read_bytes() for path in (tmp_path / "left").iterdir()}
    assert len(set(files.values())) == 3 and files["a.jpg"] == (views_folder / "obj1__0.png").read_bytes()
    status, _, message = command(*arguments)
    assert status == 2 and "would overwrite the input" in message


@given(st.lists(st.from_regex(r"[xy]/[aA](-[23]){0,2}\.(jpg|png)", fullmatch=True), unique=True, max_size=12))
def test_every_input_has_its_own_drawing(names):
    assert len({source.stem.lower() for source in list_inputs(map(Path, names))}) == len(names)


def test_ray_gives_the_same_lines_although_a_worker_is_killed(command, library, views_folder, video, tmp_path):
    pytest.importorskip("ray.data")
    for copy in range(8):
        shutil.copytree(views_folder, tmp_path / f"copy{copy}")
    arguments = ["locate", library, *tmp_path.glob("copy*"), tmp_path / "missing.jpg", video, "--output", "-"]
    with subprocess.Popen(
        [sys.executable, "-m", "posefold", *arguments, "--ray", "local"], stdout=subprocess.PIPE, text=True
    ) as process:
        first = process.stdout.readline()
        children = psutil.Process(process.pid).children(recursive=True)
        next(child for child in children if "ray::MapWorker" in " ".join(child.cmdline())).kill()
        rest = process.stdout.read()
    assert process.returncode == 1 and answers(first + rest) == answers(command(*arguments)[1])
