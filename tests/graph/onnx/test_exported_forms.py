"""What exporters write besides plain nodes of recent opsets, against ONNX Runtime."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, TensorProto, helper, numpy_helper
from onnxruntime import quantization

from tests.graph.onnx.graphs import floats, ints, model, node, normal, onnx_runtime

X = {"x": normal(2, 3, 6, 8)}
LIGHT = Path(onnx.__file__).parent / "backend/test/data/light"


def assert_agrees(run, proto, inputs, tolerance=1e-5):
    got, wanted = run(proto, **inputs), onnx_runtime(proto, inputs)
    assert got.keys() == wanted.keys()
    for name, want in wanted.items():
        scale = float(np.abs(want).max(initial=0)) if want.dtype.kind == "f" else 0
        np.testing.assert_allclose(got[name], want, rtol=0, atol=tolerance * scale, strict=True)
    return got


def body(nodes, inputs=(), outputs=(), weights=()):
    """A port is a name, or a name and the type of its one number."""

    def port(p):
        return helper.make_empty_tensor_value_info(p) if isinstance(p, str) else helper.make_tensor_value_info(*p, [])

    tensors = [numpy_helper.from_array(array, name) for name, array in dict(weights).items()]
    return helper.make_graph(nodes, "body", [port(p) for p in inputs], [port(p) for p in outputs], tensors)


TURN, GO_ON = ("turn", TensorProto.INT64), ("go_on", TensorProto.BOOL)


@pytest.mark.parametrize(
    ("opset", "old", "weights"),
    [
        (7, node("Clip", "x", "y", min=-0.5), {}),
        (7, node("Pad", "x", "y", pads=[0, 0, 1, 2, 0, 1, 0, 3], value=1.5), {}),
        (10, node("Pad", "x", "y", pads=[0, 0, 1, 2, 0, 0, 2, 3], mode="reflect"), {}),
        (9, node("Slice", "x", "y", starts=[1, -5], ends=[2**62, -1], axes=[1, 3]), {}),
        (9, node("TopK", "x", "y,i", k=2, axis=2), {}),
        (7, node("Upsample", "x", "y", scales=[1.0, 1.0, 2.0, 1.5]), {}),
        (9, node("Upsample", "x,s", "y", mode="linear"), {"s": floats(1, 1, 2, 3)}),
        (10, node("Resize", "x,s", "y"), {"s": floats(1, 1, 0.6, 0.6)}),
        (10, node("Resize", "x,s", "y", mode="linear"), {"s": floats(1, 1, 0.6, 1.7)}),
        (7, node("BatchNormalization", "x,w,w,w,w", "y", spatial=1), {"w": floats(1, 2, 3)}),
        (7, node("Softmax", "x", "y"), {}),
        (7, node("LRN", "x", "y", size=3, alpha=0.3), {}),
        (18, node("Resize", "x,,,s", "y", mode="cubic", antialias=1, exclude_outside=1), {"s": ints(2, 3, 4, 3)}),
        (18, node("Resize", "x,,,s", "y", mode="linear", antialias=1, exclude_outside=1), {"s": ints(2, 3, 9, 3)}),
        (12, node("Einsum", "x,w,v", "y", equation="n...hw, ww,hk -> k...n"), {"w": normal(8, 8), "v": normal(6, 2)}),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_a_form_of_some_opset(run, opset, old, weights):
    assert_agrees(run, model([old], X, ",".join(old.output), weights, opset), X)


@pytest.mark.parametrize("shape", [(3, 3), (2, 3, 3), (2, 3, 3, 3, 3)])
def test_a_batch_norm_of_any_rank_scales_axis_1(run, shape):
    inputs, terms = {"x": normal(*shape)}, {"w": floats(1, 2, 3), "b": floats(-1, 0.5, 4)}
    assert_agrees(run, model([node("BatchNormalization", "x,w,b,b,w", "y")], inputs, "y", terms, 15), inputs)


@pytest.mark.full
@pytest.mark.parametrize("path", sorted(LIGHT.glob("*.onnx")), ids=lambda path: path.stem)
def test_a_light_model(run, path):
    graph = onnx.load(path).graph
    [image] = [port for port in graph.input if port.name not in {tensor.name for tensor in graph.initializer}]
    shape = [axis.dim_value for axis in image.type.tensor_type.shape.dim]
    pixels = (np.arange(np.prod(shape)).reshape(shape) / np.prod(shape)).astype(
        np.float32
    )  # as ONNX's own runner has it
    [got] = run(path, **{image.name: pixels}).values()
    want = numpy_helper.to_array(onnx.load_tensor(str(path.with_name(f"{path.stem}_output_0.pb"))))
    np.testing.assert_allclose(got, want, rtol=2e-3, atol=1e-7)


# ---- Functions and control flow


def with_functions(proto, *functions):
    proto.functions.extend(functions)
    proto.opset_import.append(helper.make_opsetid("local", 1))
    return proto


def function(name, inputs, nodes, **more):
    opsets = [helper.make_opsetid("", 13), helper.make_opsetid("local", 1)]
    return helper.make_function("local", name, inputs.split(","), ["out"], nodes, opsets, **more)


def referring(proto, name, reference):
    proto.attribute.append(AttributeProto(name=name, ref_attr_name=reference, type=AttributeProto.FLOAT))
    return proto


def test_functions_pass_on_attributes_and_absent_inputs(run):
    leak = [referring(node("LeakyRelu", "a", "b"), "alpha", "slope"), node("Clip", "b,,most", "out")]
    twice = [
        referring(node("Leak", "a", "b", domain="local"), "slope", "first"),
        node("Leak", "b,most", "out", domain="local"),
    ]
    nodes = [node("Twice", "x,most", "y", domain="local", first=3.0), node("Leak", "x", "z", domain="local", slope=2.0)]
    functions = (
        function("Leak", "a,most", leak, attribute_protos=[helper.make_attribute("slope", 0.25)]),
        function("Twice", "a,most", twice, attributes=["first"]),
    )
    got = run(with_functions(model(nodes, X, "y,z", {"most": np.float32(1)}), *functions), **X)
    np.testing.assert_allclose(got["y"], np.where(X["x"] < 0, 0.75 * X["x"], np.minimum(X["x"], 1)), rtol=1e-6)
    np.testing.assert_allclose(got["z"], np.where(X["x"] < 0, 2 * X["x"], X["x"]))


def test_a_function_that_computes_a_shape_in_one_call_freezes_nothing_in_another(run, tiercel):
    inputs = {"n": ints(2), "k": ints(*range(8))}
    nodes = [node("Double", f"{name}", f"{name}2", domain="local") for name in inputs]
    nodes += [node("Concat", "n2,n", "shape", axis=0), node("Reshape", "k2,shape", "y")]
    assert_agrees(
        run, with_functions(model(nodes, inputs), function("Double", "a", [node("Add", "a,a", "out")])), inputs
    )
    words = [f"n={run.folder}/input0.npy", f"k={run.folder}/input1.npy"]
    described = tiercel("info", run.folder / "model.onnx", "--json", "--input", *words).stdout
    assert [port["frozen"] for port in json.loads(described)["inputs"]] == [True, False]


@pytest.mark.parametrize("channels", [1, 3])
def test_an_if_on_a_shape_uses_names_from_outside(run, channels):
    inputs = {"x": normal(2, channels, 4)}
    branches = {
        "then_branch": body([node("Squeeze", "late,one", "a")], outputs=["a"]),
        "else_branch": body([node("Mul", "late,w", "b")], outputs=["b"], weights={"w": floats(2)}),
    }
    nodes = [node("If", "is_one", "y", **branches), node("Shape", "x", "shape"), node("Gather", "shape,one", "size")]
    nodes += [node("Equal", "size,one", "is_one"), node("Neg", "x", "late")]
    want = -inputs["x"][:, 0] if channels == 1 else -2 * inputs["x"]
    np.testing.assert_array_equal(run(model(nodes, inputs, weights={"one": ints(1)}), **inputs)["y"], want, strict=True)


def test_a_loop_carries_values_and_sequences_until_its_condition_fails(run):
    steps = [node("Gather", "x,turn", "row", axis=2), node("Add", "sum,row", "sum2"), node("Neg", "row", "each")]
    steps += [node("SequenceInsert", "rows,sum2,zero", "rows2"), node("Less", "turn,three", "again")]
    inner = body(steps, [TURN, GO_ON, "sum", "rows"], [("again", TensorProto.BOOL), "sum2", "rows2", "each"])
    nodes = [node("SequenceEmpty", "", "none"), node("Loop", ",yes,start,none", "y,all,z", body=inner)]
    nodes += [
        node("SequenceErase", "all,three", "fewer"),
        node("ConcatFromSequence", "fewer", "w", axis=-1, new_axis=1),
    ]
    nodes += [node("SequenceLength", "all", "n"), node("SplitToSequence", "x,three", "parts", axis=3)]
    nodes += [node("SequenceAt", "parts,last", "end"), node("SequenceConstruct", "end,x", "two")]
    nodes += [node("ConcatFromSequence", "two", "v", axis=3)]
    weights = {"yes": np.array(True), "start": normal(2, 3, 8)}
    weights |= {"zero": np.int64(0), "three": np.int64(3), "last": np.int64(-1)}
    assert assert_agrees(run, model(nodes, X, "y,z,w,n,v", weights), X)["n"] == 4


ENDLESS = body([node("Neg", "a", "b")], [TURN, GO_ON, "a"], [GO_ON, "b"])
PLAIN = body([node("Neg", "x", "a")], outputs=["a"])


@pytest.mark.parametrize(
    ("proto", "fault"),
    [
        (model([node("Loop", ",,x", "y", body=ENDLESS)], X), "unrolled, the graph is too large"),
        (model([node("Loop", ",", "y", body=ENDLESS)], X), "not as many as its body's"),
        (model([node("If", "x", "y", then_branch=PLAIN)], X), "has no else_branch"),
        (model([node("If", "x", "y", then_branch=PLAIN, else_branch=PLAIN)], X), "must be one number"),
        (model([node("SequenceConstruct", "x", "y")], X), "output 'y': it is not a tensor"),
        (model([node("SequenceConstruct", "x", "s"), node("Neg", "s", "y")], X), "takes no sequence"),
        (
            with_functions(
                model([node("Again", "x", "y", domain="local")], X),
                function("Again", "a", [node("Again", "a", "out", domain="local")]),
            ),
            "calls itself",
        ),
        (model([node("Einsum", "x", "y", equation="abc->a")], X), "does not fit its inputs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_built_is_refused(run, proto, fault):
    assert fault in run.refusal(proto, **X)


# ---- Sizes that vary

BOXES = {"boxes": np.abs(normal(60, 4)).cumsum(1), "scores": normal(60)}
FILTERED = [
    node("Greater", "scores,least", "good"),
    node("NonZero", "good", "places"),
    node("Transpose", "places", "rows"),
    node("GatherND", "boxes,rows", "b"),
    node("GatherND", "scores,rows", "s"),
]
INDICES = {"zero": ints(0), "one": ints(1), "two": np.int64(2), "first_two": ints(0, 1), "five": ints(5)}
INDICES |= {"many": ints(2**62), "back": ints(-1), "overlap": floats(0.3)}


def detector(least):
    nodes = [*FILTERED, node("Unsqueeze", "b,zero", "b3"), node("Unsqueeze", "s,first_two", "s3")]
    nodes += [node("NonMaxSuppression", "b3,s3,many,overlap", "picked"), node("Gather", "picked,two", "kept", axis=1)]
    nodes += [
        node("Gather", "b,kept", "best"),
        node("Gather", "s,kept", "sure"),
        node("Unsqueeze", "sure,one", "column"),
    ]
    nodes += [node("Concat", "best,column", "both", axis=1), node("Slice", "both,zero,five", "y")]
    nodes += [node("ReduceMax", "both", "z", axes=[1], keepdims=0)]
    return model(nodes, BOXES, "y,z,places", INDICES | {"least": floats(least)})


@pytest.mark.parametrize(("least", "sizes"), [(-9, range(6, 60)), (1.5, range(1, 5)), (9, [0])])
def test_a_detector_gives_as_many_boxes_as_it_finds(run, least, sizes):
    assert len(assert_agrees(run, detector(least), BOXES)["z"]) in sizes
    run.flags = ["--outputs", "z"]
    assert len(run(detector(least), **BOXES)["z"]) in sizes


def test_a_detector_on_the_gpu(run, gpu):
    run.flags = ["--device", "cuda"]
    assert_agrees(run, detector(0), BOXES)


@pytest.mark.parametrize(
    "use",
    [
        node("Shape", "b", "y"),
        node("ReduceMax", "b", "y"),
        node("Slice", "b,zero,back", "y"),
        node("Add", "s,scores", "y"),
        node("Concat", "b,b", "y", axis=0),
        node("Reshape", "b,back", "y"),
        node("Gather", "b,back", "y"),
        node("Softmax", "s", "y"),
    ],
    ids=lambda use: use.op_type,
)
def test_a_use_that_would_see_the_padding_is_refused(run, use):
    assert "is known only in a run" in run.refusal(
        model([*FILTERED, use], BOXES, "y", INDICES | {"least": floats(0)}), **BOXES
    )


# ---- Quantised files


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, inputs):
        self.left = [inputs]

    def get_next(self):
        return self.left.pop() if self.left else None


@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_a_quantised_file(run, tmp_path, form):
    """Its sums are too long for one exact part. Weights have seven bits, or ONNX Runtime saturates on AVX2."""
    inputs = {"x": normal(1, 40, 12, 12)}
    nodes = [node("Conv", "x,w,b", "c", pads=[1] * 4), node("Reshape", "c,shape", "r"), node("MatMul", "r,m", "y")]
    weights = {"w": normal(48, 40, 3, 3), "b": normal(48), "shape": ints(12, 576), "m": normal(576, 10)}
    plain, quantised = tmp_path / "plain.onnx", tmp_path / "quantised.onnx"
    onnx.save(onnx.shape_inference.infer_shapes(model(nodes, inputs, weights=weights)), plain)
    if form == "dynamic":
        quantization.quantize_dynamic(plain, quantised, weight_type=quantization.QuantType.QUInt8, reduce_range=True)
    else:
        style = {"per_channel": True, "reduce_range": True, "activation_type": quantization.QuantType.QUInt8}
        quantization.quantize_static(plain, quantised, Calibration(inputs), quantization.QuantFormat[form], **style)
    proto = onnx.load(quantised)
    if form != "QDQ":
        assert_agrees(run, proto, inputs, 1e-6)
        return
    # Its sums are floats, so one that lies on the edge between two codes may fall either way.
    got, want = assert_agrees(run, proto, inputs, 1 / 100)["y"], onnx_runtime(proto, inputs)["y"]
    assert np.mean(got == want) > 0.95


def test_sums_of_integer_products_are_exact(run):
    codes = np.random.default_rng(0).integers(200, 256, (1300, 9), np.uint8)
    inputs = {"x": codes.T.copy()}
    got = run(model([node("MatMulInteger", "x,w", "y")], inputs, weights={"w": codes}), **inputs)["y"]
    np.testing.assert_array_equal(got, codes.T.astype(np.int32) @ codes, strict=True)


@pytest.mark.parametrize("rest", [[node("Neg", "first", "z"), node("Exp", "z", "y")], [node("Relu", "first", "y")]])
def test_a_constant_that_is_joined_and_sliced_out_again(run, rest):
    """As a class token is. What follows it turns out to be constant only after the import."""
    nodes = [node("Concat", "token,x", "all", axis=0), node("Slice", "all,zero,one,zero", "first"), *rest]
    weights, inputs = {"token": normal(1, 4), "zero": ints(0), "one": ints(1)}, {"x": normal(2, 4)}
    assert_agrees(run, model([*nodes, node("Mul", "y,x", "out")], inputs, "y,out", weights), inputs)
