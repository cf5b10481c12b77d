"""`tiercel.Graph`."""

import concurrent.futures

import numpy as np
import onnx
import pytest

from tests.graph.onnx.graphs import floats, ints, model, node, normal
from tiercel import Graph, InputError, ModelError, TiercelError, UnsupportedError

W = floats(1, 2, 3)


@pytest.fixture
def path(tmp_path):
    """y = x w, for any number of rows, and w has a default."""
    proto = model([node("Mul", "x,w", "y")], {"x": normal(2, 3), "w": W}, weights={"w": W})
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "rows"
    onnx.save(proto, tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


def test_inputs_come_in_any_form(path):
    x = normal(3, 3)
    with Graph(path, device="cpu") as graph:
        assert graph.inputs[0] == {
            "name": "x",
            "dtype": "float32",
            "shape": [-1, 3],
            "optional": False,
            "frozen": False,
        }
        for result in graph(x), graph(x=x.tolist()), graph({"x": np.asfortranarray(x)}), graph(x.astype(">f4")):
            np.testing.assert_array_equal(result["y"], x * W, strict=True)
        assert graph.compilations == 1
        np.testing.assert_array_equal(graph(x, w=-W)["y"], -x * W)
        np.testing.assert_array_equal(graph(x)["y"], x * W)
    with pytest.raises(TiercelError, match="closed"):
        graph(x)


def test_the_last_shapes_are_kept(path, monkeypatch):
    monkeypatch.chdir(path.parent)
    graph, counts = Graph(path.name, max_shapes=2, threads=1), []
    monkeypatch.chdir("/")
    for rows in 1, 2, 1, 0, 1, 2:
        np.testing.assert_array_equal(graph(normal(rows, 3))["y"], normal(rows, 3) * W, strict=True)
        counts.append(graph.compilations)
    assert counts == [1, 2, 2, 3, 3, 4]


def test_new_values_of_an_input_that_decides_a_shape_compile_again(tmp_path):
    onnx.save(model([node("Reshape", "x,to", "y")], {"x": normal(6), "to": ints(2, 3)}), tmp_path / "net.onnx")
    graph = Graph(tmp_path / "net.onnx")
    assert [graph(normal(6), to)["y"].shape for to in ([2, 3], [3, 2], [2, 3])] == [(2, 3), (3, 2), (2, 3)]
    assert graph.compilations == 2


def test_threads_share_it(path):
    graph = Graph(path, max_shapes=2, threads=2)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        inputs = [normal(rows % 3 + 1, 3) + rows for rows in range(30)]
        for x, result in zip(inputs, pool.map(graph, inputs), strict=True):
            np.testing.assert_array_equal(result["y"], x * W)


def test_a_changed_file_is_never_mixed_with_the_old(path):
    graph = Graph(path)
    graph(normal(1, 3))
    proto = onnx.load(path)
    proto.graph.node[0].op_type = "Max"
    onnx.save(proto, path.with_suffix(".new"))
    path.with_suffix(".new").replace(path)
    np.testing.assert_array_equal(graph(normal(1, 3))["y"], normal(1, 3) * W)
    with pytest.raises(ModelError, match="has changed since it was opened"):
        graph(normal(2, 3))


@pytest.mark.parametrize(
    ("arrays", "named", "fault"),
    [
        ((np.zeros((2, 3)),), {}, r"is float64 \[2,3\], but the graph takes float32"),
        ((normal(2, 4),), {}, "but the graph takes"),
        ((), {}, "'x' is missing"),
        ((), {"z": W}, "'z'"),
        ((normal(2, 3),), {"x": normal(2, 3)}, "given twice"),
        ((W, W), {}, "2 inputs are given"),
        ((["a"],), {}, "expected an array of numbers"),
        (([[1], [1, 2]],), {}, "input 'x'"),
    ],
)
def test_bad_inputs_are_named(path, arrays, named, fault):
    with pytest.raises(InputError, match=fault):
        Graph(path)(*arrays, **named)


def test_what_can_be_refused_on_opening_is(path):
    with pytest.raises(InputError, match="max_shapes"):
        Graph(path, max_shapes=0)
    with pytest.raises(InputError, match="threads"):
        Graph(path, thread=2)
    onnx.save(model([node("Det", "x", "y")], {"x": W}), path)
    with pytest.raises(UnsupportedError, match="Det"):
        Graph(path)
