"""The Open Inference Protocol: by hand, and through Triton's and KServe's own clients."""

import asyncio
import base64
import io
import json

import numpy as np
import pytest
from PIL import Image

from tests.server.serving import binary_inference, encode, inline, load, untimed

INFER = "/v2/models/bevdet/infer"


def string(name, text):
    return {"name": name, "shape": [1], "datatype": "BYTES", "data": [text]}


def pixels(file):
    return np.asarray(Image.open(io.BytesIO(file)).convert("RGB"))


def test_tensors_in_json(server, sample):
    path, wanted = sample
    content, files = load(path)
    inputs = [string(camera, base64.b64encode(file).decode()) for camera, file in files.items()]
    for tensor, arrange in zip(inputs, (np.ravel, np.asarray), strict=False):
        image = pixels(files[tensor["name"]])
        tensor.update(datatype="UINT8", shape=image.shape, data=arrange(image).tolist())
    outputs = [{"name": "picture"}, {"name": "result"}]
    reply = server.ask(
        INFER, {"id": "42", "inputs": [*inputs, string("frame", json.dumps(content))], "outputs": outputs}
    )
    picture, result = reply["outputs"]
    assert (reply["model_name"], reply["id"], result["datatype"], result["shape"]) == ("bevdet", "42", "BYTES", [1])
    assert untimed(json.loads(result["data"][0])) == wanted
    assert base64.b64decode(picture["data"][0]).startswith(b"\x89PNG")


def test_a_request_may_name_the_version_and_no_output(server, sample):
    path, wanted = sample
    batched = string("frame", [json.dumps(inline(path))]) | {"shape": [1, 1]}
    reply = server.ask("/v2/models/bevdet/versions/1/infer", {"model_name": "bevdet", "inputs": [batched]})
    model = server.ask("/v2/models/bevdet")
    assert [each["name"] for each in reply["outputs"]] == [each["name"] for each in model["outputs"]]
    assert [reply["model_version"]] == model["versions"]
    assert untimed(json.loads(reply["outputs"][0]["data"][0])) == wanted
    assert "only the version 1" in server.request("/v2/models/bevdet/versions/2/infer", {}).error(404)


def test_binary_tensors(server, sample):
    path, wanted = sample
    body, headers = binary_inference(*load(path))
    reply = server.request(INFER, body, headers)
    split = int(reply.headers["Inference-Header-Content-Length"])
    [output], blob = json.loads(reply.body[:split])["outputs"], reply.body[split:]
    assert output["parameters"]["binary_data_size"] == len(blob) == 4 + int.from_bytes(blob[:4], "little")
    assert untimed(json.loads(blob[4:])) == wanted

    assert "inputs[6].parameters.binary_data_size" in server.request(INFER, body[:-1], headers).error(400)
    assert "1 bytes of the body belong to no input" in server.request(INFER, body + b"x", headers).error(400)
    at = int(headers["Inference-Header-Content-Length"]) + 3
    wrong_length = body[:at] + b"\xff" + body[at + 1 :]
    assert "inputs[0]: expected one string" in server.request(INFER, wrong_length, headers).error(400)
    for length in (len(body) + 1, -1, "x"):
        assert "Inference-Header" in server.request(INFER, body, {"Inference-Header-Content-Length": length}).error(400)


NO_POINT = "expected a whole number without a decimal point"


def image(shape, data):
    return {"inputs": [{"name": "CAM_FRONT", "datatype": "UINT8", "shape": shape, "data": data}]}


@pytest.mark.parametrize(
    ("changes", "told"),
    [
        ({"inputs": {}}, "inputs: expected a list"),
        ({"inputs": []}, "inputs: there is none named 'frame'"),
        ({"inputs": [string("frame", "{}")] * 2}, "inputs[1]: 'frame' is given twice"),
        ({"inputs": [string("frame", "{")]}, "inputs[0]: not valid JSON"),
        ({"inputs": [string("frame", 1)]}, "inputs[0]: expected one string"),
        ({"inputs": [string("frame", "{}") | {"datatype": "FP32"}]}, "inputs[0].datatype: expected BYTES"),
        (
            {"inputs": [string("CAM_FRONT", "front.png")]},
            "inputs[0].data[0]: expected a JPEG, PNG, WebP, TIFF or BMP file",
        ),
        ({"inputs": [string("frame", "{}") | {"shape": [2]}]}, "inputs[0].shape: expected [1]"),
        ({"inputs": [{"name": "frame", "datatype": "BYTES", "data": ["{}"]}]}, "inputs[0].shape"),
        (image([2, 1, 1, 3], [0] * 6), "inputs[0].shape: expected [height, width, 3]"),
        (image([3, 2, 2], []), "inputs[0].shape: expected [height, width, 3]"),
        (image([-1, 2, 3], []), "inputs[0].shape[0]: expected a whole number"),
        (image([2**31, 2, 3], []), f"inputs[0].shape[0]: expected a whole number from 0 to {2**31 - 1}, found {2**31}"),
        (image([1, 1, 3.0], [0] * 3), f"inputs[0].shape[2]: {NO_POINT}, found 3.0"),
        ({"inputs": [string("frame", "{}") | {"shape": [1.0]}]}, f"inputs[0].shape[0]: {NO_POINT}, found 1.0"),
        (image([1, 1, 3], [0, 0, 1.0]), "inputs[0]: expected 3 values from 0 to 255, without a decimal point"),
        (image([1, 1, 3], [0, 0]), "inputs[0]: expected 3 values"),
        (image([30000, 30000, 3], [0]), "inputs[0]: expected 2700000000 values"),
        (image([1, 1, 3], [0, 0, 0, 0]), "inputs[0]: expected 3 values"),
        (image([1, 1, 3], [0, 0, 256]), "inputs[0]: expected 3 values from 0 to 255"),
        ({"outputs": [{"name": "reslut"}]}, "outputs[0]: unknown output 'reslut'"),
        ({"outputs": [{"name": "result"}] * 4}, "outputs[1]: 'result' is asked for twice"),
        ({"parameters": {"sequence_id": 7}}, "parameters.sequence_id: give it as stream.id"),
        ({"id": 7}, "id: expected text"),
    ],
)
def test_a_bad_request_is_told_its_field_and_runs_nothing(server, frame, changes, told):
    request = {"inputs": [string("frame", json.dumps(inline(frame(id="untouched"))))]} | changes
    assert server.request(INFER, request).error(400).startswith(told)
    assert "untouched" not in server.ask("/info")["streams"]["ids"]


@pytest.mark.full
@pytest.mark.parametrize("binary", [True, False])
def test_tritonclient(server, sample, binary):
    import tritonclient.http as triton
    from tritonclient.utils import InferenceServerException, np_to_triton_dtype

    def tensor(name, value):
        return triton.InferInput(name, value.shape, np_to_triton_dtype(value.dtype)).set_data_from_numpy(value, binary)

    path, wanted = sample
    content, files = load(path)
    as_files = {name: np.array([file if binary else base64.b64encode(file)], object) for name, file in files.items()}
    with triton.InferenceServerClient(server.url.removeprefix("http://")) as client:
        assert client.is_server_live() and client.is_server_ready() and client.is_model_ready("bevdet")
        assert not client.is_model_ready("meteor")
        assert client.get_server_metadata()["name"] == "tiercel"
        assert {entry["name"] for entry in client.get_model_metadata("bevdet")["inputs"]} == {"frame", *files}
        for images in (as_files, {name: pixels(file) for name, file in files.items()}):
            inputs = [tensor(*entry) for entry in (images | {"frame": np.array([encode(content)], object)}).items()]
            for outputs in (None, [triton.InferRequestedOutput(name, binary) for name in ("npz", "result")]):
                result = client.infer("bevdet", inputs, outputs=outputs).as_numpy("result")[0]
                assert untimed(json.loads(result)) == wanted
        for algorithm in "gzip", "deflate":
            options = {"request_compression_algorithm": algorithm, "response_compression_algorithm": algorithm}
            reply = client.infer("bevdet", inputs, model_version="1", **options)
            assert untimed(json.loads(reply.as_numpy("result")[0])) == wanted
        with pytest.raises(InferenceServerException, match="none named 'frame'"):
            client.infer("bevdet", inputs[:-1])


@pytest.mark.full
@pytest.mark.parametrize("binary", [True, False])
def test_kserves_client(server, sample, binary):
    from kserve import InferenceRESTClient, InferInput, InferRequest, RESTConfig

    def tensor(name, datatype, value):
        made = InferInput(name, list(value.shape), datatype)
        made.set_data_from_numpy(value, binary)
        return made

    async def infer(inputs):
        client = InferenceRESTClient(RESTConfig(protocol="v2"))
        try:
            assert await client.is_server_ready(server.url) and await client.is_model_ready(server.url, "bevdet")
            return await client.infer(server.url, InferRequest("bevdet", inputs), model_name="bevdet")
        finally:
            await client.close()

    path, wanted = sample
    content, files = load(path)
    inputs = [tensor(name, "UINT8", pixels(file)) for name, file in files.items()]
    reply = asyncio.run(infer([*inputs, tensor("frame", "BYTES", np.array([encode(content)], object))]))
    assert untimed(json.loads(reply.get_output_by_name("result").data[0])) == wanted
