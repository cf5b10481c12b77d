"""The full-size stand-in against transformers, on a photograph, with and without example boxes."""

import shutil

import numpy as np
import pytest

from tests.models.sam3.runs import assert_close, run_sam3
from tools.sam3 import meta_file
from tools.sam3.config import RELEASED
from tools.sam3.weights import Seeded

pytestmark = pytest.mark.full


@pytest.fixture
def standin(standins):
    return standins / "sam3"


@pytest.fixture(params=["model.safetensors", "sam3.pt"])
def weights(request, standin, tmp_path):
    if request.param == "model.safetensors":
        yield standin
        return
    shutil.copy(standin / "merges.txt", tmp_path)  # Without config.json, the sizes are the released ones.
    meta_file.write(tmp_path / "sam3.pt", Seeded(RELEASED))
    yield tmp_path
    (tmp_path / "sam3.pt").unlink()


def test_raw_outputs_are_those_of_transformers(tiercel, standin, weights, tmp_path):
    done = run_sam3(tiercel, weights, [standin / "frame.json"], dump=tmp_path / "dump", timeout=3600)
    assert_close(done.outputs, dict(np.load(standin / "golden.npz")), 1e-3)
