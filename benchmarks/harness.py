"""What the benchmarks share: the data, the unit of time, the command line, the scorer and the record of results."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

DATA = Path(os.environ.get("POSEFOLD_DATA") or "data").resolve()
TOOLS = DATA.parent / "tools"
OUT = Path(__file__).parent / "out"


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


def work_folder(name):
    """A new, empty folder. It stays after the run, so that libraries and results can be looked at."""
    folder = OUT / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def posefold(*args):
    """Run the command as a user would, in a process of its own. Its table is dropped, and its failure ends the run."""
    command = [str(Path(sys.executable).with_name("posefold")), *map(str, args)]
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, peak_bytes / 1e9)


def tool(script, *args):
    """What one of the data's own scripts prints. They use none of posefold's code."""
    if not (TOOLS / script).is_file():
        sys.exit(f"{TOOLS / script} is missing; set POSEFOLD_DATA to the data folder, which has tools/ beside it")
    return subprocess.check_output([sys.executable, TOOLS / script, *map(str, args)], text=True)


def sift_seconds():
    """The unit of time: one run of SIFT on a 640x480 photograph, on this machine, now."""
    return float(tool("yardstick.py"))


def score(kind, results, truth, *options):
    """The independent scorer's figures. `kind` is "poses" (truth is a BOP root) or "views" (truth is a CSV file)."""
    return json.loads(tool("score.py", kind, results, truth, *options))


def report(title, figures=(), **more):
    """Print one row of figures, and add it to benchmarks/out/results.jsonl."""
    row = {
        name: round(value, 3) if isinstance(value, float) else value
        for name, value in dict(figures, **more).items()
        if value is not None
    }
    print(f"{title}: " + ", ".join(f"{name} {value}" for name, value in row.items()), flush=True)
    OUT.mkdir(exist_ok=True)
    with (OUT / "results.jsonl").open("a", encoding="utf-8") as file:
        print(json.dumps({"benchmark": title, **row}, default=str), file=file)
