"""The shipped demo file keeps the released interface and its size budget."""

from pathlib import Path

import onnx
import pytest

from tools.bevdet.config import HISTORY_SLOTS, INPUTS, OUTPUTS
from tools.demo.config import DEMO

FILE = Path(__file__).resolve().parents[2] / "demo" / "model" / "bevdet_demo.onnx"


@pytest.fixture(scope="module")
def model():
    return onnx.load(FILE)


def test_interface_is_the_released_one(model):
    assert [value.name for value in model.graph.input] == INPUTS
    assert [value.name for value in model.graph.output] == OUTPUTS
    assert {entry.domain: entry.version for entry in model.opset_import} == {"": 13, "bevdet": 1}
    custom = [node.op_type for node in model.graph.node if node.domain == "bevdet"]
    assert custom == ["Preprocess", "BEVPool", "AlignBEV", "GatherBEV"]


def test_size_and_work_are_within_budget(model):
    channels, side, _ = DEMO.bev_shape
    custom_shapes = {
        "Preprocess": [6, 3, *DEMO.input_size],
        "GatherBEV": [1, (1 + HISTORY_SLOTS) * channels, side, side],
    }
    typed = onnx.ModelProto.FromString(model.SerializeToString())
    for node in typed.graph.node:
        if shape := custom_shapes.get(node.op_type):
            typed.graph.value_info.append(
                onnx.helper.make_tensor_value_info(node.output[0], onnx.TensorProto.FLOAT, shape)
            )
    graph = onnx.shape_inference.infer_shapes(typed).graph
    shapes = {v.name: [d.dim_value for d in v.type.tensor_type.shape.dim] for v in graph.value_info}
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor).size for tensor in graph.initializer}
    work = []
    for node in graph.node:
        if node.op_type == "Conv":
            batch, _, height, width = shapes[node.input[0]]
            stride = onnx.helper.get_node_attr_value(node, "strides")[0]
            work.append(weights[node.input[1]] * batch * (height // stride) * (width // stride))
    print(f"{sum(work) / 1e9:.2f} GMAC, {FILE.stat().st_size / 1e6:.2f} MB")
    assert min(work) > 0 and sum(work) <= 2e9
    assert FILE.stat().st_size < 5e6
