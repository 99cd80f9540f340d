"""Running a network on the processor, with onnxruntime."""

import os
from collections.abc import Mapping
from typing import Protocol, cast

from posefold.geometry import Array


class Graph(Protocol):
    def run(self, outputs: None, inputs: Mapping[str, Array], /) -> list[Array]:
        """Give all outputs. It may be called from several threads."""


def open_graph(stored: bytes, threads: int) -> Graph:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when onnxruntime is imported
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # it would keep a plan for every input size
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return cast(Graph, onnxruntime.InferenceSession(stored, options, providers=["CPUExecutionProvider"]))
