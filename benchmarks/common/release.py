"""Release 0.1.0, installed from git's history beside this checkout, to be timed against."""

import subprocess
import sys

from benchmarks.common.harness import OUT

COMMIT = "29237b1"
_OWN_NEEDS = ["poselib", "av<19"]  # every other dependency is shared, so that only posefold's own code differs


def release_variables():
    """Give the environment variables with which `posefold` is the release. It is installed on first use."""
    folder = OUT / "release"
    if not (folder / "posefold").exists():
        source = f"git+{OUT.parents[1].resolve().as_uri()}@{COMMIT}"
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", folder]
        subprocess.run([*install, source, *_OWN_NEEDS], check=True)
    return {"PYTHONPATH": str(folder)}
