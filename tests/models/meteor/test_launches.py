"""What the passes leave of METEOR for one frame: its launches, and the bytes that it moves outside its GEMMs."""

import json
from pathlib import Path

import pytest

from tests.conftest import ROOT, Command
from tests.models.meteor.runs import WEIGHTS


def assert_lean(tiercel: Command, weights: Path, most_bytes: float) -> None:
    frame = ROOT / "demo/eight_cameras/000.json"
    profile = json.loads(tiercel("profile", "meteor", frame, "--weights", weights, "--device", "cpu", "--json").stdout)
    programs = [program for program in profile["programs"] if "frame" in program["phase"]]
    others = [program for program in programs if program["class"] not in ("convolution", "matmul")]
    assert 0 < len(others) < sum(program["launches"] for program in programs) <= 280
    assert sum(program["bytes"] for program in others) <= most_bytes
    assert [program["op"] for program in programs if program["kernel"] == "reference"] == []


def test_reduced(tiercel: Command) -> None:
    assert_lean(tiercel, WEIGHTS, 65e6)


@pytest.mark.full
@pytest.mark.parametrize("standin", ["meteor", "meteor_nan_guard"])
def test_full_size(tiercel: Command, standins: Path, standin: str) -> None:
    assert_lean(tiercel, standins / standin, 2.5e9)
