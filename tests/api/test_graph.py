"""A bare graph, run more than once."""

import ctypes
import json

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.api.library import Library, tensors

X = np.arange(6, dtype=np.float32).reshape(2, 3)
SHAPE, OTHER, GAIN = np.array([3, 2]), np.float32([-1, 1]), np.float32([5])


@pytest.fixture
def library(tiercel, in_process):
    return Library.beside(tiercel)


@pytest.fixture
def open_graph(library, tmp_path):
    """y = reshape(x * gain, shape), where gain is 2 unless given, and z = relu(other)."""
    nodes = [
        helper.make_node("Mul", ["x", "gain"], ["scaled"]),
        helper.make_node("Reshape", ["scaled", "shape"], ["y"]),
        helper.make_node("Relu", ["other"], ["z"]),
    ]
    value, real = helper.make_tensor_value_info, TensorProto.FLOAT
    inputs = [value("x", real, ["n", 3]), value("shape", TensorProto.INT64, [2])]
    inputs += [value("other", real, [2]), value("gain", real, [1])]
    default = numpy_helper.from_array(np.float32([2]), "gain")
    graph = helper.make_graph(nodes, "g", inputs, [value("y", real, None), value("z", real, None)], [default])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)]), tmp_path / "g.onnx")
    opened = []

    def open_graph(examples, **settings):
        opened.append(
            library.make("graph_open", bytes(tmp_path / "g.onnx"), *tensors(examples), library.options(**settings))
        )
        return opened[-1]

    yield open_graph
    for graph in opened:
        library.c.tiercel_graph_close(graph)


def test_new_inputs_give_new_outputs(library, open_graph):
    graph = open_graph({"x": X, "shape": SHAPE})
    for x, frozen in ((X, {"shape": SHAPE}), (X + 1, {})):
        outputs = library.run_graph(graph, other=OTHER, x=x, **frozen)
        assert np.array_equal(outputs["y"], 2 * x.reshape(3, 2))
        assert np.array_equal(outputs["z"], [0, 1])
    inputs = json.loads(ctypes.string_at(library.make("graph_info_json", graph)))["inputs"]
    assert inputs[:2] == [
        {"name": "x", "dtype": "float32", "shape": [2, 3], "frozen": False},
        {"name": "shape", "dtype": "int64", "shape": [2], "frozen": True},
    ]


def test_only_what_the_chosen_outputs_need_is_asked_for(library, open_graph):
    outputs = library.run_graph(open_graph({"x": X, "shape": SHAPE, "gain": GAIN}, outputs="y"), x=X, gain=GAIN)
    assert list(outputs) == ["y"]
    assert np.array_equal(outputs["y"], 5 * X.reshape(3, 2))


@pytest.mark.parametrize(
    ("inputs", "text"),
    [
        ({"x": X, "other": OTHER, "shape": np.array([2, 3])}, "input 'shape' decides a shape, so it was frozen"),
        ({"x": X}, "input 'other' is missing"),
        ({"x": X, "othr": OTHER}, "did you mean 'other'"),
        ({"x": X[:1], "other": OTHER}, r"is float32 \[1,3\], but the graph takes float32 \[2,3\]"),
        ({"x": np.float64(X), "other": OTHER}, "input 'x' is float64"),
    ],
)
def test_a_refused_run_does_no_harm(library, open_graph, inputs, text):
    graph = open_graph({"x": X, "shape": SHAPE})
    with pytest.raises(ValueError, match=text):
        library.run_graph(graph, **inputs)
    assert np.array_equal(library.run_graph(graph, x=X, other=OTHER)["y"], 2 * X.reshape(3, 2))


@pytest.mark.parametrize(
    ("examples", "text"),
    [
        ({"shape": SHAPE}, "input 'x' is missing, and the file leaves its shape open"),
        ({"x": X}, "'shape' decides a shape"),
        ({"x": X.reshape(3, 2), "shape": SHAPE}, r"but the graph takes float32 \[-1,3\]"),
    ],
)
def test_bad_examples(open_graph, examples, text):
    with pytest.raises(ValueError, match=text):
        open_graph(examples)
