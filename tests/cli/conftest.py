import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

DEMO = Path(__file__).resolve().parents[2] / "demo"


@pytest.fixture
def frames():
    """The demo's drive."""
    return sorted((DEMO / "drive").glob("[0-9]*.json"))


@pytest.fixture
def edited_frame(frames, tmp_path):
    """Writes the demo's first frame with some of its fields replaced."""

    def write(name, **fields):
        frame = json.loads(frames[0].read_text())
        frame["images"] = {camera: str(frames[0].parent / path) for camera, path in frame["images"].items()}
        (tmp_path / name).write_text(json.dumps(frame | fields))
        return tmp_path / name

    return write


@pytest.fixture
def sums(tmp_path):
    """Writes a graph whose k-th output is a + (k + 1) b, and inputs for it. Returns the words that name them all."""

    def write(*outputs, operator="Add"):
        previous = ["a", *outputs]
        nodes = [helper.make_node(operator, [previous[k], "b=c"], [name]) for k, name in enumerate(outputs)]
        inputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, ["n", 3]) for name in ("a", "b=c")]
        results = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
        graph = helper.make_graph(nodes, "sums", inputs, results)
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), tmp_path / "sums.onnx")
        np.save(tmp_path / "a=.npy", np.arange(6, dtype=np.float32).reshape(2, 3))
        np.save(tmp_path / "b.npy", np.ones((2, 3), np.float32))
        return [tmp_path / "sums.onnx", "--input", f"a={tmp_path}/a=.npy", f"b=c={tmp_path}/b.npy"]

    return write
