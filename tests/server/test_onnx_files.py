"""An ONNX file, through the Open Inference Protocol."""

import json

import numpy as np
import onnx
import pytest

from tests.graph.onnx.graphs import ints, model, node, normal
from tests.server.serving import serve

INFER = "/v2/models/my_net_v2/infer"
X = normal(2, 3)


@pytest.fixture(scope="module")
def server(tiercel, weights, tmp_path_factory):
    nodes = [node("Sqrt", "x", "root"), node("Gather", "x,rows", "picked"), node("IsNaN", "root", "bad")]
    proto = model(nodes, {"x": X, "rows": ints(0)}, "root,picked,bad")
    for port in proto.graph.input:
        port.type.tensor_type.shape.dim[0].dim_param = "n" + port.name
    path = tmp_path_factory.mktemp("onnx") / 'my"net.v2.onnx'
    onnx.save(onnx.shape_inference.infer_shapes(proto), path)
    with serve(tiercel, path, "bevdet", "--weights", weights, "--set", "my_net_v2.threads=1") as server:
        yield server


def request(x=abs(X), rows=(1,), **more):  # noqa: B008
    inputs = [
        {"name": "x", "datatype": "FP32", "shape": list(x.shape), "data": x.tolist()},
        {"name": "rows", "datatype": "INT64", "shape": [len(rows)], "data": list(rows)},
    ]
    return {"inputs": inputs, **more}


def test_it_is_described(server):
    assert server.ask("/v2/models/my_net_v2")["inputs"][0] == {"name": "x", "datatype": "FP32", "shape": [-1, 3]}
    assert [each["id"] for each in server.ask("/v1/models")["data"]] == ["bevdet"]
    assert INFER in server.request("/predict", {}).error(400)
    assert server.ask("/openapi.json")


def test_tensors_in_json_of_changing_shapes(server):
    before = server.ask("/info")["compilations"]
    for count in 5, 6, 5:
        x = abs(normal(count, 3))
        reply = server.ask(INFER, request(x, [1, 0], id="7"))
        got = {each["name"]: np.reshape(each["data"], each["shape"]) for each in reply["outputs"]}
        assert reply["id"] == "7" and not got["bad"].any()
        np.testing.assert_array_equal(got["root"].astype(np.float32), np.sqrt(x))
        np.testing.assert_array_equal(got["picked"].astype(np.float32), x[[1, 0]])
    assert server.ask("/info")["compilations"] == before + 2


def test_binary_tensors(server):
    body = request(outputs=[{"name": "bad"}, {"name": "root", "parameters": {"binary_data": True}}])
    body["inputs"][0] = {"name": "x", "datatype": "FP32", "shape": [2, 3], "parameters": {"binary_data_size": X.nbytes}}
    head = json.dumps(body).encode()
    reply = server.request(INFER, head + X.tobytes(), {"Inference-Header-Content-Length": str(len(head))})
    length = int(reply.headers["Inference-Header-Content-Length"])
    assert json.loads(reply.body[:length])["outputs"][0]["data"] == (X < 0).ravel().tolist()
    np.testing.assert_array_equal(
        np.frombuffer(reply.body[length:], np.float32), np.sqrt(np.where(X < 0, np.nan, X)).ravel()
    )


def changed(index, **fields):
    body = request()
    body["inputs"][index] |= fields
    return body


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (request(X), "output 'root' is too large for JSON, or holds"),
        (request(rows=[2]), "out of range"),
        (request(outputs=[{"name": "rot"}]), "root"),
        (changed(0, shape=[3, 2]), "but the graph takes float32"),
        (changed(0, shape=[2**31 - 1, 3]), "inputs[0]: expected 6442450941 values of FP32"),
        (changed(0, data=[1e39] * 6), "expected 6 values of FP32"),
        (changed(0, datatype="BYTES"), "inputs[0].datatype"),
        (changed(1, shape=[1.0]), "inputs[1].shape[0]: expected a whole number without a decimal point, found 1.0"),
        (changed(1, data=[1.0]), "expected 1 values of INT64, without a decimal point"),
        (changed(1, data=[0.5]), "expected 1 values of INT64"),
        (changed(1, datatype="INT8", data=[128]), "expected 1 values of INT8"),
        (changed(1, name="x"), "given twice"),
        ({"inputs": []}, "'x' is missing"),
    ],
)
def test_a_bad_request_is_named(server, body, fault):
    assert fault in server.request(INFER, body).error(400)


@pytest.mark.full
def test_tritons_client(server):
    triton = pytest.importorskip("tritonclient.http")
    inputs = [
        triton.InferInput("x", [2, 3], "FP32").set_data_from_numpy(X),
        triton.InferInput("rows", [1], "INT64").set_data_from_numpy(ints(1)),
    ]
    reply = triton.InferenceServerClient("{}:{}".format(*server.address)).infer("my_net_v2", inputs)
    np.testing.assert_array_equal(reply.as_numpy("picked"), X[1:])
