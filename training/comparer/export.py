"""Writing the comparer into the package, as a graph that onnxruntime runs."""

import io
from pathlib import Path

import numpy as np
import onnx
import torch

from posefold import fitted
from training.comparer.network import SIZE, Comparer


class Answers(torch.nn.Module):
    """The outputs that the product reads."""

    def __init__(self, weights):
        super().__init__()
        self.comparer = Comparer()
        self.comparer.load_state_dict(weights)

    def forward(self, photo, drawing):
        cells, verdicts, _ = self.comparer(photo.permute(2, 0, 1)[None], drawing.permute(2, 0, 1)[None])
        return cells[0], verdicts[0]


def ship_comparer(weights):
    examples, names = (torch.zeros(SIZE, SIZE, 4), torch.zeros(SIZE, SIZE, 8)), ["photo", "drawing"]
    torch.onnx.export(
        Answers(weights), examples, file := io.BytesIO(), input_names=names, do_constant_folding=False, dynamo=False
    )
    model = onnx.load_from_string(file.getvalue())
    for stored in model.graph.initializer:  # in half precision, which onnxruntime widens once as it loads them
        name = stored.name
        stored.CopyFrom(onnx.numpy_helper.from_array(np.float16(onnx.numpy_helper.to_array(stored)), f"{name}.half"))
        model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT))
    Path(fitted.__file__).with_name("comparer.onnx").write_bytes(model.SerializeToString())
