"""LINEMOD-Occluded for the benchmarks: its files, and the scorer on a part of its frames."""

import json

from benchmarks.harness import DATA, posefold, score

ROOT = DATA / "lmo"
CAMERA = ROOT / "camera.json"


def frames():
    """The settings were chosen on frames()[0::2], so frames()[1::2] is held out."""
    return sorted((ROOT / "test/000002/rgb").iterdir())


def locate(library, images, results, *options):
    return posefold("locate", library, *images, "--camera", CAMERA, "--min-score", 0, "--output", results, *options)


def read_lines(results):
    return [json.loads(line) for line in results.read_text(encoding="utf-8").splitlines()]


def score_lines(lines, folder, min_score=0.0):
    """The scorer's figures over just the frames that these lines answer."""
    root = folder / "truth"
    root.mkdir(exist_ok=True)
    for name in "test", "models_eval":
        if not (root / name).exists():
            (root / name).symlink_to(ROOT / name)
    answered = {int(line["image"].rpartition("/")[2].partition(".")[0]) for line in lines}
    targets = json.loads((ROOT / "test_targets_bop19.json").read_text())
    (root / "test_targets_bop19.json").write_text(json.dumps([one for one in targets if one["im_id"] in answered]))
    kept = [{**line, "detections": [d for d in line["detections"] if d["score"] >= min_score]} for line in lines]
    (folder / "scored.jsonl").write_text("".join(json.dumps(line) + "\n" for line in kept))
    figures = score("poses", folder / "scored.jsonl", root)
    return {name: figures[name] for name in ("targets", "mssd", "mspd", "precision", "depth_covered", "median_seconds")}


def result_line(image, poses, seconds=0.0):
    """A line as `posefold locate` writes it, from {object: camera_from_object}."""
    detections = [
        {
            "object": name,
            "score": 1.0,
            "camera_from_object": {"rotation": pose.rotation.tolist(), "translation": pose.translation.tolist()},
        }
        for name, pose in poses.items()
    ]
    return {"image": str(image), "frame": None, "seconds": seconds, "detections": detections}
