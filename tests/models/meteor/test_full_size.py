"""The full-size stand-ins against ONNX Runtime and the oracle."""

import json

import pytest

from tests.conftest import ROOT
from tests.models.meteor.runs import assert_matches, decoded, onnx_runtime, run_meteor
from tools.meteor.agreement import faults
from tools.meteor.config import CAMERAS, RELEASED
from tools.meteor.frame import frame_inputs
from tools.meteor.host import Host

pytestmark = pytest.mark.full


@pytest.fixture(params=["meteor", "meteor_nan_guard"])
def standin(request, standins):
    return standins / request.param / RELEASED.file_name


@pytest.fixture(params=["rendered", "photographs"])
def sample(request):
    if request.param == "rendered":
        return ROOT / "demo/eight_cameras/000.json"
    return request.getfixturevalue("test_data") / "nuscenes_sample0/frame_meteor.json"


def test_raw_outputs_and_result(tiercel, standin, sample, tmp_path):
    content = json.loads(sample.read_text())
    inputs = frame_inputs(content, sample.parent, RELEASED.image)
    done = run_meteor(tiercel, standin, [sample], dump=tmp_path)
    assert not faults(done.outputs, onnx_runtime(standin)(inputs))
    assert done.results[0]["meta"]["present"] == [name in content["images"] for name in CAMERAS]
    assert_matches(decoded(done.results[0]), Host().result({}, inputs, done.outputs))  # A first frame has no past.
