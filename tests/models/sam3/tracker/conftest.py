import pytest

from tools.sam3.tracker.config import SMALL
from tools.sam3.tracker.weights import write_folder


@pytest.fixture(autouse=True)
def loads_the_library(in_process):
    """Nearly every test here does."""


@pytest.fixture(scope="session", params=["model.safetensors", "sam3.pt"])
def either_file(request, tmp_path_factory):
    return write_folder(tmp_path_factory.mktemp("tracker_file"), SMALL, request.param)
