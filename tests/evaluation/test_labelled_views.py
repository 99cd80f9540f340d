import json
import shutil

import pytest

from posefold.evaluation import evaluate


@pytest.fixture
def test_set(views_folder, tmp_path):
    """Five queries, two of one file name, and two strangers."""
    rows = {
        "a/0.png": "obj1,358",
        "b/0.png": "obj2,90",
        "2.png": "obj2,10",
        "3.png": "obj3,0",
        "4.png": "obj3,30",
        "5.png": ",",
        "6.png": "teapot,0",
    }
    for name in rows:
        (tmp_path / "set" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(views_folder / "obj1__0.png", tmp_path / "set" / name)
    lines = ["image,object,azimuth", *(f"{name},{label}" for name, label in rows.items())]
    (tmp_path / "set/views.csv").write_text("\n".join(lines))
    return tmp_path / "set"


def test_saved_answers_from_another_machine_are_scored(views_library, test_set, tmp_path):
    answers = {
        "a/0.png": [("obj1", 0.9, 2), ("obj2", 0.1, 0)],  # 4 degrees off, across zero
        "b/0.png": [("obj2", 0.3, 91)],
        "c/0.png": [("obj3", 1.0, 0)],  # not in the data set
        "2.png": [("obj2", 0.8, 15)],
        "3.png": [("obj1", 0.7, 0)],
        "5.png": [("obj1", 0.2, 0)],
        "6.png": [],
    }
    lines = [
        {
            "image": "D:\\old\\" + name.replace("/", "\\"),
            "seconds": 0.25,
            "detections": [{"object": o, "score": score, "view": {"azimuth": a}} for o, score, a in found],
        }
        for name, found in answers.items()
    ]
    (tmp_path / "r.jsonl").write_text("\r\n".join(map(json.dumps, lines)), encoding="utf-16")
    evaluation = evaluate(views_library, test_set, results=tmp_path / "r.jsonl")
    assert evaluation.figures() == {
        "queries": 5,
        "recognised": 60,
        "wrong_object": 20,
        "within5": 40,
        "within3": 20,
        "nearest_view": 60,
        "median_degrees": 5,
        "strangers": 2,
        "strangers_accepted": 50,
        "median_seconds": 0.25,
        "mean_seconds": 0.25,
    }
    assert [evaluation.figures(0.5)[key] for key in ("recognised", "strangers_accepted")] == [40, 0]
    assert [note[:16] for note in evaluation.notes] == ["1 of the results", "1 of the images "]


def test_testing_on_learned_views_is_pointed_out(views_library, views_folder, command):
    status, table, messages = command("evaluate", views_library.path, views_folder)
    assert status == 0
    assert ["recognised", "100.00", "100.00", "%"] in [row.split() for row in table.splitlines()]
    assert "36 of the images are views that the library learned" in messages


def test_an_unreadable_image_is_a_miss_and_a_failure(views_library, test_set, command, tmp_path):
    (test_set / "a/0.png").write_bytes(b"not a picture")
    report = tmp_path / "report.html"
    status, figures, messages = command("evaluate", views_library.path, test_set, "--json", "--report", report)
    assert status == 1
    assert "0.png is not a readable image" in messages
    assert json.loads(figures)["by_object"]["obj1"]["recognised"] == 0
    assert "1 of the images failed" in report.read_text(encoding="utf-8")


@pytest.mark.parametrize("option", ["--report", "--output"])
def test_no_output_replaces_the_truth(views_library, test_set, command, option):
    table = test_set / "views.csv"
    before = table.read_bytes()
    assert command("evaluate", views_library.path, test_set, option, table)[0] == 2
    assert table.read_bytes() == before


def test_a_folder_without_truth_is_refused(views_library, command, tmp_path):
    status, _, messages = command("evaluate", views_library.path, tmp_path)
    assert status == 1
    assert "neither a BOP data set nor labelled views" in messages
