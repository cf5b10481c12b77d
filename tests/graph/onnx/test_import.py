"""The forms that an ONNX file may take, and what its faults are called."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.graph.onnx.graphs import floats, ints, model, node, normal

X = {"x": floats(1, -2, 3)}
W = floats(10, 20, 30)
DTYPES = [
    "bool",
    "float16",
    "float32",
    "float64",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
]


def add_weight():
    return model([node("Add", "x,w", "y")], X, weights={"w": W})


def assert_same(got, want):
    np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("dtype", DTYPES)
def test_raw_and_typed_tensors(run, dtype):
    limits = np.iinfo(dtype) if "int" in dtype else np.finfo(dtype) if "float" in dtype else None
    want = np.array([limits.min, 1, limits.max] if limits else [0, 1, 1], dtype)
    raw = numpy_helper.from_array(want, "raw")
    typed = helper.make_tensor("typed", raw.data_type, [3], want.tolist())
    assert raw.raw_data and not typed.raw_data
    results = run(model([node("Concat", "raw,x,typed", "y", axis=0)], {"x": want}, weights=[raw, typed]), x=want)
    assert_same(results["y"], np.tile(want, 3))


@pytest.mark.parametrize(
    ("form", "value", "want"),
    [
        ("value", numpy_helper.from_array(W), W),
        ("value", numpy_helper.from_array(np.int32(7)), np.int32(7)),
        ("value_float", 0.25, np.float32(0.25)),
        ("value_int", -(2**40), np.int64(-(2**40))),
        ("value_floats", [0.5, -1.0], floats(0.5, -1)),
        ("value_ints", [-1, 2**62], ints(-1, 2**62)),
    ],
    ids=["tensor", "scalar", "float", "int", "floats", "ints"],
)
def test_constant_nodes(run, form, value, want):
    assert_same(run(model([node("Constant", "", "y", **{form: value})], {}))["y"], want)


def test_absent_inputs_are_empty_names_or_empty_tensors(run):
    nodes = [node("Clip", "x,,high", "y"), node("Clip", "x,none,high", "z")]
    results = run(model(nodes, X, "y,z", {"none": floats(), "high": np.float32(2)}), **X)
    assert_same(results["y"], floats(1, -2, 2))
    assert_same(results["z"], floats(1, -2, 2))


def test_unused_optional_outputs_are_dropped(run):
    x = floats(1, 5, 2, 3).reshape(1, 1, 4)
    nodes = [node("MaxPool", "x", "pooled,indices", kernel_shape=[2], strides=[2]), node("Dropout", "pooled", "y,")]
    assert_same(run(model(nodes, {"x": x}), x=x)["y"], floats(5, 3).reshape(1, 1, 2))


def test_unused_statistics_still_mean_training(run):
    x = normal(2, 3)
    proto = model([node("BatchNormalization", "x,w,w,w,w", "y,a,b,c,d")], {"x": x}, weights={"w": W})
    assert "has 5 outputs" in run.refusal(proto, x=x)


def test_nodes_come_in_any_order(run):
    nodes = [node("Add", f"v{i},x", f"v{i + 1}") for i in range(200)] + [node("Neg", "x", "v0")]
    np.random.default_rng(0).shuffle(nodes)
    assert_same(run(model(nodes, X, "v200"), **X)["v200"], 199 * X["x"])


def test_an_input_or_a_weight_may_be_an_output(run):
    results = run(model([], X, "x,w", {"w": W}), **X)
    assert_same(results["x"], X["x"])
    assert_same(results["w"], W)


def test_open_axes_are_taken_from_the_input(run):
    proto = model([node("Neg", "x", "y")], X)
    proto.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "n"
    proto.graph.output[0].CopyFrom(helper.make_tensor_value_info("y", TensorProto.FLOAT, ["unknown"]))
    assert_same(run(proto, x=floats(1, 2))["y"], floats(-1, -2))


def test_an_initializer_is_the_default_of_its_input(run):
    proto = model([node("Add", "x,w", "y")], {**X, "w": W}, weights={"w": W})
    assert_same(run(proto, **X)["y"], floats(11, 18, 33))
    assert_same(run(proto, **X, w=floats(1, 1, 1))["y"], floats(2, -1, 4))


def test_an_input_that_decides_a_shape_is_frozen(run):
    inputs = {"x": normal(2, 6), "rows": ints(3)}
    nodes = [node("Concat", "rows,rest", "shape", axis=0), node("Reshape", "x,shape", "y")]
    assert_same(run(model(nodes, inputs, weights={"rest": ints(-1)}), **inputs)["y"], inputs["x"].reshape(3, 4))


def test_every_offending_node_and_attribute_is_listed(run):
    nodes = [
        node("LSTM", "x", "a", name="memory"),
        node("Resize", "a,,w", "b", name="up", mode="quintic", nearest_mode="up", colour="red"),
        node("Warp", "b", "c", name="custom", domain="acme"),
        node("Store", "c", "d", name="internal"),
        node("Conv", "d,w,w,w", "e", name="fused"),
        node("Softmax", "e", "f", name="soft", axis=1.5),
        node("Constant", "", "g", name="words", value_strings=["a"]),
        node("Relu", "f", "y", name="fine"),
    ]
    message = run.refusal(model(nodes, X, weights={"w": W}), **X)
    assert "'fine'" not in message
    for fault in [
        "7 faults",
        "node 'memory' (LSTM): this operator is not supported",
        "node 'up' (Resize): mode 'quintic' is not supported; nearest_mode 'up' is not supported; attribute 'colour'",
        "node 'custom' (Warp): this operator of domain 'acme' is not supported",
        "node 'internal' (Store): this operator is not supported",
        "node 'fused' (Conv): has 4 inputs",
        "node 'soft' (Softmax): attribute 'axis' must be an integer",
        "node 'words' (Constant): attribute 'value_strings'",
    ]:
        assert fault in message


def test_a_list_too_long_for_one_message_is_still_whole(run):
    message = run.refusal(model([node("Det", "x", f"y{i}") for i in range(300)], X, "y0"), **X)
    assert [message.count(f"node 'y{i}' (Det)") for i in range(300)] == [1] * 300


def test_shape_faults_are_listed_but_not_their_consequences(run):
    nodes = [node("Add", "x,w", "a"), node("Relu", "a", "y"), node("Reshape", "x,shape", "z")]
    message = run.refusal(model(nodes, X, "y,z", {"w": floats(1, 2), "shape": ints(2, 2)}), **X)
    assert "2 faults" in message
    assert "shapes [3] and [2] do not broadcast" in message
    assert "cannot reshape [3] to [2,2]" in message


@pytest.mark.parametrize(
    ("proto", "fault"),
    [
        (model([node("Add", "x,b", "y"), node("Neg", "y", "b")], X), "the graph has a cycle through"),
        (model([node("Neg", "y", "y")], X), "the graph has a cycle through 'y'"),
        (model([node("Add", "x,ghost", "y")], X), "node 'y' (Add): 'ghost' is not defined"),
        (model([node("Neg", "x", "z")], X), "outputs: 'y' is not defined"),
        (model([node("Neg", "x", "y"), node("Abs", "x", "y")], X), "'y' is defined twice"),
        (model([node("Neg", "w", "x")], X, "x", {"w": W}), "'x' is defined twice"),
        (model([node("Add", "x,", "y")], X), "input 1 is missing"),
        (model([node("Neg", "x", "y")], X, opset=6), "opset 6 is not supported, only 7 to 23"),
        (model([node("Neg", "x", "y")], X, opset=24), "opset 24 is not supported, only 7 to 23"),
        (
            model([], X, weights=[TensorProto(name="y", data_type=1, dims=[3], raw_data=b"1234")]),
            "4 bytes do not make float32 [3]",
        ),
        (
            model([], X, weights=[TensorProto(name="y", data_type=7, dims=[2**39], int64_data=[1])]),
            "1 numbers do not make int64",
        ),
        (model([], X, weights=[TensorProto(name="y", data_type=1, dims=[2**32, 2**32])]), "is out of range"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_graph_is_refused(run, proto, fault):
    message = run.refusal(proto, **X)
    assert fault in message
    assert "model.onnx" in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 305\n", "a Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html><body>Sign in</body></html>", "an HTML or XML page"),
        (b'{"error": "not found"}', "JSON, not a model"),
        (add_weight().SerializeToString()[:40], "cut short"),
        (bytes(100), "damaged or not ONNX"),
    ],
    ids=["empty", "pointer", "html", "json", "truncated", "zeros"],
)
def test_a_file_that_is_no_model_is_named_with_the_cause(run, tmp_path, content, cause):
    (tmp_path / "download.onnx").write_bytes(content)
    message = run.refusal(tmp_path / "download.onnx", **X)
    assert cause in message
    assert "download.onnx" in message


def save_with_external_weight(path, **entries):
    proto = add_weight()
    weight = proto.graph.initializer[0]
    weight.ClearField("raw_data")
    weight.data_location = TensorProto.EXTERNAL
    for key, value in entries.items():
        weight.external_data.add(key=key, value=str(value))
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(proto.SerializeToString())
    return path


@pytest.mark.parametrize("one_file", [True, False])
def test_external_data_as_onnx_saves_it(run, tmp_path, one_file):
    nodes = [node("Constant", "", "c", value=numpy_helper.from_array(2 * W, "c")), node("Sum", "x,w,c", "y")]
    options = {"all_tensors_to_one_file": one_file, "size_threshold": 0, "convert_attribute": True}
    onnx.save(model(nodes, X, weights={"w": W}), tmp_path / "m.onnx", save_as_external_data=True, **options)
    assert W.tobytes() not in (tmp_path / "m.onnx").read_bytes()
    assert_same(run(tmp_path / "m.onnx", **X)["y"], floats(31, 58, 93))


def test_external_data_in_a_hugging_face_cache(run, tmp_path):
    save_with_external_weight(tmp_path / "blobs/1f", location="weights.bin", offset=3)
    (tmp_path / "blobs/2e").write_bytes(b"odd" + W.tobytes())
    snapshot = tmp_path / "snapshots/main"
    snapshot.mkdir(parents=True)
    (snapshot / "m.onnx").symlink_to("../../blobs/1f")
    (snapshot / "weights.bin").symlink_to("../../blobs/2e")
    assert_same(run(snapshot / "m.onnx", **X)["y"], floats(11, 18, 33))


@pytest.mark.parametrize(
    ("entries", "fault"),
    [
        ({"location": "../model.bin"}, "inside the model's folder"),
        ({"location": "link.bin"}, "inside the model's folder"),
        ({"location": "/w.bin"}, "must be a relative path"),
        ({"location": "absent.bin"}, "absent.bin': No such file"),
        ({"location": "w.bin", "offset": 4}, "'w.bin' is cut short"),
        ({"location": "w.bin", "offset": 2**64 - 4}, "'w.bin' is cut short"),
        ({"location": "w.bin", "offset": -4}, "offset '-4' is not a number of bytes"),
        ({"location": "w.bin", "length": 8}, "8 bytes of external data do not make float32 [3]"),
    ],
)
def test_bad_external_data_is_refused(run, tmp_path, entries, fault):
    path = save_with_external_weight(tmp_path / "model/m.onnx", **entries)
    (tmp_path / "model/w.bin").write_bytes(W.tobytes())
    (tmp_path / "model.bin").write_bytes(W.tobytes())
    (tmp_path / "model/link.bin").symlink_to("../model.bin")
    assert fault in run.refusal(path, **X)
