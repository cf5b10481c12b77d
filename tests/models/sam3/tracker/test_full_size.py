"""The full-size stand-in with its tracker, against transformers and against Meta's own package."""

import numpy as np
import pytest

from tests.models.sam3.runs import assert_close
from tests.models.sam3.tracker.runs import (
    WITH_LOGITS,
    assert_clicks,
    assert_logits,
    assert_shown,
    iou,
    open_model,
    tracked,
)
from tools.sam3.frame import COMPARED_OUTPUTS
from tools.sam3.tracker.config import FULL_SIZE
from tools.sam3.tracker.frames import clicks_on, phrase_clip
from tools.sam3.tracker.weights import write_folder

pytestmark = pytest.mark.full


@pytest.fixture
def standin(standins):
    return standins / "sam3_tracker"


@pytest.fixture(params=["model.safetensors", "sam3.pt"])
def weights(request, standin, tmp_path):
    if request.param == "model.safetensors":
        yield standin
        return
    yield write_folder(tmp_path, FULL_SIZE, "sam3.pt")
    (tmp_path / "sam3.pt").unlink()


def test_clicks_and_a_clip_are_those_of_transformers(standin, weights):
    images, wanted = sorted(standin.glob("*.png")), np.load(standin / "phrases.npz")
    with open_model(weights, track=True, reference="transformers", threads=0) as model:
        assert_clicks(model(images[0], clicks_on(images[0])), np.load(standin / "clicks.npz"))
        outputs = [model(**frame) for frame in phrase_clip(images)]
    for number, output in enumerate(outputs):
        assert_logits(output, wanted, number)
        assert_shown(tracked(output), wanted, number, "online")
    assert [sorted(tracked(output)) for output in outputs] == [[0], [0, 1], [1]]


def test_a_phrase_and_clicks_are_those_of_metas_package(standin):
    image, wanted = standin / "000.png", np.load(standin / "meta.npz")
    with open_model(standin, outputs=f"{WITH_LOGITS},{COMPARED_OUTPUTS}", threads=0) as model:
        output = model(image, ["car", *clicks_on(image)])
    assert_close(output.outputs, {name: wanted[name] for name in COMPARED_OUTPUTS.split(",")}, 1e-3)
    output.outputs["mask_logits"] = output.outputs["mask_logits"].clip(-32, 32)  # as the package returns them
    assert_clicks(output, wanted)
    for answer, mask in zip(output.results[1:], wanted["masks"], strict=True):
        assert iou(answer.masks[0], mask) >= 0.999
