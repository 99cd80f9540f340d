"""Answering inputs on Ray Data actors. Ray runs a lost worker's block again, so no image is lost or repeated."""

import itertools
import json
import logging
from collections.abc import Generator, Iterator, Sequence
from pathlib import Path

from posefold.batch.answers import Request, answer_input
from posefold.batch.inputs import Input
from posefold.errors import SetupError
from posefold.formats.results import Line
from posefold.formats.video import is_video
from posefold.library import Library

# Enough images to pay for scheduling a block, and few enough that results keep flowing.
_MOST_IN_BLOCK = 16


class Worker:
    """Loads the library once."""

    def __init__(self, library: Path, request: Request) -> None:
        self._library, self._request = Library(library).load(), request

    def __call__(self, block: dict[str, str]) -> Iterator[dict[str, str]]:
        for source in json.loads(block["inputs"]):
            for line in answer_input(self._library, self._request, Input(*source)):
                yield {"line": json.dumps(line)}


def answer_on_ray(library: Path, request: Request, inputs: Sequence[Input]) -> Generator[Line, None, None]:
    """The inputs' lines in their order, from one worker on each of the cluster's cores."""
    import ray
    import ray.data

    if not inputs:
        return
    context = ray.data.DataContext.get_current()
    context.execution_options.preserve_order = True
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    cores = max(int(ray.cluster_resources().get("CPU", 1)), 1)
    blocks = [{"inputs": json.dumps(block)} for block in _blocks(inputs, cores)]
    lines = ray.data.from_items(blocks, override_num_blocks=len(blocks)).flat_map(
        Worker,
        fn_constructor_args=(library, request),
        compute=ray.data.ActorPoolStrategy(size=min(cores, len(blocks))),
        num_cpus=1,
    )
    try:
        for batch in lines.iter_batches(batch_size=None, prefetch_batches=0):
            yield from map(json.loads, batch["line"])
    except ray.exceptions.RayError as error:
        cause = str(error).strip().rpartition("\n")[2]
        raise SetupError(
            f"Ray's workers failed ({cause}); check that every node has posefold, enough memory, and the same paths "
            "to the library and the inputs, then add --resume"
        ) from None


def _blocks(inputs: Sequence[Input], cores: int) -> Iterator[list[Input]]:
    """Runs of images, short enough to keep every core busy. A video is a block of its own."""
    size = min(max(len(inputs) // (8 * cores), 1), _MOST_IN_BLOCK)
    for are_videos, run in itertools.groupby(inputs, lambda source: is_video(source.path)):
        while block := list(itertools.islice(run, 1 if are_videos else size)):
            yield block
