"""What depth and several views add: the bins, the cat with a real sensor's depth, and a real walk round a table."""

import numpy as np
from scipy.spatial.transform import Rotation

from benchmarks.common.data import DATA, images_of, is_there
from benchmarks.common.harness import locate, read_lines, report, work_folder, write_lines
from benchmarks.common.libraries import lmo_library, models_library
from benchmarks.common.scoring import PICKS, score_lines
from benchmarks.meshes.bins import BINS, part_in
from posefold import Pose
from posefold.formats.pose_files import read_poses

ROBOT_METRES, ROBOT_DEGREES = 0.0005, 0.05  # the noise on each axis of a camera's pose


def run():
    folder = work_folder("evidence")
    for part, needs in {bins: ["bins"], cat: ["cat", "lmo"], board: ["board"]}.items():
        if is_there(part.__name__, needs):
            part(folder)


def bins(folder):
    modes = {
        "depth": lambda scene: ["--depth", scene / "depth"],
        "together": lambda scene: ["--together", "--poses", scene / "scene_camera.json"],
        "together, noisy poses": lambda scene: ["--together", "--poses", noisy_poses(scene, folder)],
    }
    library = models_library("bins")
    for title, options in modes.items():
        lines = []
        for scene in sorted(BINS.glob("test/*")):
            images, results = sorted(scene.glob("rgb/*")), folder / "scene.jsonl"
            locate(library, BINS, images, results, "--object", part_in(images[0]), *options(scene))
            lines += read_lines(results)
        write_lines(folder / f"bins, {title}.jsonl", lines)
        report(f"bins, {title}", score_lines(library, BINS, lines, (*PICKS, "depth_covered", "median_seconds")))


def noisy_poses(scene, folder):
    """Write the cameras' poses as a robot would report them."""
    rng, rows = np.random.default_rng(int(scene.name)), ["image,x,y,z,qx,qy,qz,qw"]
    for name, true in read_poses(scene / "scene_camera.json").values.items():
        turn = Rotation.from_rotvec(rng.normal(0, ROBOT_DEGREES, 3), degrees=True)
        pose = true @ Pose(turn.as_matrix(), rng.normal(0, ROBOT_METRES, 3))
        rows.append(",".join(map(str, [name, *pose.translation, *pose.quaternion_xyzw])))
    (path := folder / "poses.csv").write_text("\n".join(rows))
    return path


def cat(folder):
    root, results = DATA / "cat", folder / "cat.jsonl"
    depth = images_of(root)[0].parents[1] / "depth"
    locate(lmo_library(), root, images_of(root), results, "--object", "obj_000006", "--depth", depth)
    figures = score_lines(lmo_library(), root, read_lines(results), ("add", "depth_covered", "median_seconds"))
    report("the cat from its mesh, with depth", figures)


def board(folder):
    """Each group's three views are a third of the walk apart."""
    root, library = DATA / "board", models_library("board")
    images, keys = images_of(root), ("targets", "add", "depth_covered", "median_seconds")
    groups, lines = [images[first :: len(images) // 3][:3] for first in range(len(images) // 3)], []
    locate(library, root, images[: 3 * len(groups)], folder / "alone.jsonl")
    report("board, each view alone", score_lines(library, root, read_lines(folder / "alone.jsonl"), keys))
    for group in groups:
        poses = group[0].parents[1] / "scene_camera.json"
        locate(library, root, group, folder / "group.jsonl", "--together", "--poses", poses)
        lines += read_lines(folder / "group.jsonl")
    write_lines(folder / "board.jsonl", lines)
    report("board, three views together", score_lines(library, root, lines, keys))
