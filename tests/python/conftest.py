import pytest

from tests.python.samples import METEOR_WEIGHTS
from tiercel import METEOR, BEVDet


@pytest.fixture(autouse=True)
def loads_the_library(in_process):
    """Every test here does."""


@pytest.fixture
def bevdet():
    with BEVDet.from_pretrained("demo") as model:
        yield model


@pytest.fixture
def meteor():
    with METEOR.from_pretrained(METEOR_WEIGHTS) as model:
        yield model
