"""Fetching the backbone's weights once, and caching the network that is built from them."""

import hashlib
import os
from pathlib import Path

import platformdirs
from filelock import FileLock
from safetensors.numpy import load, save_file

from posefold.errors import SetupError
from posefold.features.dinov2_graph import build_graph, position_table

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
FILE_NAME = "model.safetensors"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_GRAPH_VERSION = 1


def cache_folder() -> Path:
    return Path(os.environ.get("POSEFOLD_CACHE") or platformdirs.user_cache_dir("posefold"))


def network_files(layers: tuple[int, ...]) -> tuple[Path, Path]:
    """The ONNX graph that ends at these layers, and its table of positions. Both are built on first use."""
    folder = cache_folder() / f"dinov2-small-{_GRAPH_VERSION}"
    graph, positions = (folder / f"layers-{'-'.join(map(str, layers))}{end}" for end in (".onnx", ".safetensors"))
    if graph.exists():
        return graph, positions
    weights = load(_published_weights())
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "lock"):
            if not graph.exists():
                class_token, grid = position_table(weights)
                save_file({"class_token": class_token, "grid": grid}, positions)
                unfinished = graph.with_suffix(".part")
                unfinished.write_bytes(build_graph(weights, layers).SerializeToString())
                unfinished.replace(graph)
    except OSError as error:
        raise SetupError(f"cannot write to {folder} ({error.strerror}); set POSEFOLD_CACHE to another folder") from None
    return graph, positions


def _published_weights() -> bytes:
    named = os.environ.get("POSEFOLD_WEIGHTS")
    path = Path(named, FILE_NAME) if named else _download()
    content = path.read_bytes() if path.is_file() else b""
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise SetupError(f"{path} is missing or is not the {FILE_NAME} of {REPOSITORY}; download that file again")
    return content


def _download() -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(REPOSITORY, FILE_NAME, revision=REVISION, token=False))
    except Exception as error:  # the hub's HTTP client, and so its errors, differ between releases
        raise SetupError(
            f"cannot download the DINOv2 weights ({type(error).__name__}); go online once, or put {FILE_NAME} from "
            f"huggingface.co/{REPOSITORY} in a folder and set POSEFOLD_WEIGHTS to that folder"
        ) from error
