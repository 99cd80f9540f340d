"""Writing the comparer into the package, as a graph that onnxruntime runs."""

import pickle
import re
from pathlib import Path
from unittest.mock import patch

import numpy as np
import onnx
import torch
from onnxruntime.quantization import CalibrationDataReader, QuantFormat, QuantType, quant_pre_process, quantize_static

from posefold import fitted
from posefold.geometry.crop import Photo
from posefold.methods.shapes import comparer
from training.cameras import through_a_camera
from training.candidates import learned_actor
from training.cast import OUT, RADIUS
from training.comparer.network import SIZE, Comparer
from training.scenes import scene_files

IN_FLOATS = "head|matching|reasoning|verdict"  # the other layers work in bytes, which takes a quarter off the time


class Answers(torch.nn.Module):
    """The outputs that the product reads."""

    def __init__(self, weights):
        super().__init__()
        self.comparer = Comparer()
        self.comparer.load_state_dict(weights)

    def forward(self, photo, drawing):
        cells, verdicts, _ = self.comparer(photo.permute(2, 0, 1)[None], drawing.permute(2, 0, 1)[None])
        return cells[0], verdicts[0]


class Examples(CalibrationDataReader):
    """What the product shows the network of rough poses in the traced scenes. That sets the range of each byte."""

    def __init__(self):
        self.inputs, rng = [], np.random.default_rng(0)
        with patch.object(comparer, "load_comparer", lambda: self):
            for scene in (pickle.loads(path.read_bytes()) for path in scene_files()[::4]):
                photo = Photo(through_a_camera(scene.image, rng), scene.camera)
                for name, pose in scene.copies[:1]:
                    learned = learned_actor(name)
                    step = rng.normal(0, rng.uniform(0, 0.3), 6) * np.repeat([1, RADIUS], 3)
                    comparer.compare(learned, photo, pose.nudged(step, learned.shape.centre))

    def run(self, outputs, inputs):
        self.inputs.append(inputs)
        return None, np.zeros(3)

    def get_next(self):
        return self.inputs.pop() if self.inputs else None


def ship_comparer(weights):
    examples, names = (torch.zeros(SIZE, SIZE, 4), torch.zeros(SIZE, SIZE, 8)), ["photo", "drawing"]
    torch.onnx.export(Answers(weights), examples, path := OUT / "comparer.onnx", input_names=names, dynamo=False)
    quant_pre_process(path, path, skip_symbolic_shape=True)
    exact = [node.name for node in onnx.load(path).graph.node if re.search(IN_FLOATS, node.name)]
    options = {"per_channel": True, "reduce_range": True}  # weights of seven bits cannot saturate on AVX2
    options |= {"op_types_to_quantize": ["Conv", "Add", "Relu"], "nodes_to_exclude": exact}
    quantize_static(path, path, Examples(), QuantFormat.QOperator, activation_type=QuantType.QUInt8, **options)
    model = onnx.load(path)
    for stored in model.graph.initializer:  # the other matrices are halved, and onnxruntime widens them as it loads
        if stored.data_type == onnx.TensorProto.FLOAT and len(stored.dims) > 1:
            name, halved = stored.name, np.float16(onnx.numpy_helper.to_array(stored))
            stored.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}.half"))
            model.graph.node.insert(0, onnx.helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT))
    used = [one for one in model.opset_import if any(node.domain == one.domain for node in model.graph.node)]
    model = onnx.helper.make_model(model.graph, opset_imports=used, ir_version=model.ir_version)
    del model.graph.value_info[:]
    Path(fitted.__file__).with_name("comparer.onnx").write_bytes(model.SerializeToString())
