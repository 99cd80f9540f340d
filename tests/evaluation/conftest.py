import json
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh

from posefold import Library
from posefold.formats.images import write_image
from posefold.geometry import Camera, Pose, Shape, render
from posefold.geometry.viewpoints import direction_from_angles, look_at

CAMERA = Camera(300, 300, 159.5, 119.5, 320, 240)
HALF_TURN = np.diag([-1.0, -1, 1, 1])
BRICK, ROD = 1, 2


def spaced(values):
    return " ".join(map(str, values.ravel()))


def at(x, y=0.0):
    return Pose(translation=(x, y, 0)) @ look_at(np.zeros(3), direction_from_angles(30, 35), 0.6)


# Two bricks and a rod; in another scene, under the same image number, a rod and a brick that is nearly hidden.
TRUTH = {
    1: [(BRICK, at(-0.15), 1.0), (BRICK, at(0.15), 0.8), (ROD, at(0, 0.1), 1.0)],
    2: [(BRICK, at(0.1), 0.02), (ROD, at(-0.1), 0.9)],
}


@pytest.fixture(scope="session")
def views_library(views_folder, tmp_path_factory):
    library = Library(tmp_path_factory.mktemp("evaluation") / "views.lib", method="eigenspace")
    library.learn(views_folder)
    return library


@pytest.fixture
def bop(tmp_path):
    """A BOP data set of a brick that a half turn leaves alike, and a rod whose axis misses its origin."""
    root = tmp_path / "set"
    meshes = {BRICK: trimesh.creation.box((120, 40, 30)), ROD: trimesh.creation.cylinder(15, 40, sections=24)}
    meshes[ROD].apply_translation((10, 0, 0))
    infos = {
        BRICK: {"diameter": 130, "symmetries_discrete": [HALF_TURN.ravel().tolist()]},
        ROD: {"diameter": 50, "symmetries_continuous": [{"axis": [0, 0, 1], "offset": [10, 0, 0]}]},
    }
    files = {"models_eval/models_info.json": infos}
    (root / "models_eval").mkdir(parents=True)
    for number, mesh in meshes.items():
        mesh.export(root / f"models_eval/obj_{number:06d}.ply")
    for scene, copies in TRUTH.items():
        folder = f"test/{scene:06d}"
        poses = [
            {"obj_id": n, "cam_R_m2c": pose.rotation.ravel().tolist(), "cam_t_m2c": (1000 * pose.translation).tolist()}
            for n, pose, _ in copies
        ]
        files[f"{folder}/scene_gt.json"] = {7: poses}
        files[f"{folder}/scene_gt_info.json"] = {7: [{"visib_fract": share} for *_, share in copies]}
        files[f"{folder}/scene_camera.json"] = {7: {"cam_K": CAMERA.matrix.ravel().tolist()}}
        layers = [render(Shape(meshes[n].vertices / 1000, meshes[n].faces), CAMERA, p).lit() for n, p, _ in copies]
        (root / folder / "rgb").mkdir(parents=True)
        write_image(root / folder / "rgb/000007.png", np.max(layers, axis=0))
    counts = [(1, BRICK, 2), (1, ROD, 1), (2, ROD, 1)]
    files["test_targets_bop19.json"] = [{"scene_id": s, "im_id": 7, "obj_id": n, "inst_count": c} for s, n, c in counts]
    for name, content in files.items():
        (root / name).write_text(json.dumps(content))

    def results(*estimates):
        """A BOP results file of (scene, object, score, pose) rows."""
        rows = [
            f"{scene},7,{number},{score},{spaced(pose.rotation)},{spaced(1000 * pose.translation)},2"
            for scene, number, score, pose in estimates
        ]
        (tmp_path / "results.csv").write_text("\n".join(["scene_id,im_id,obj_id,score,R,t,time", *rows]))
        return tmp_path / "results.csv"

    exact = [(scene, n, 0.9, pose) for scene, copies in TRUTH.items() for n, pose, share in copies if share > 0.1]
    return SimpleNamespace(root=root, results=results, exact=exact, at=at)
