"""How many launches a frame of a full-size stand-in takes, as the emulator counts them without running it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

FRAME = 4  # tc_rate's bit


def launches(tiercel: Callable[..., Any], model: str, folder: Path) -> list[tuple[int, int, str]]:
    """Gives each program's launches, rates and region. It loads in the default precision."""
    if not os.environ.get("TIERCEL_STANDINS"):
        pytest.skip("TIERCEL_STANDINS is not set")
    weights, listed = Path(os.environ["TIERCEL_STANDINS"]) / model, folder / "launches.txt"
    flags = ("--weights", weights, "--device", "cuda")
    tiercel("info", model, *flags, env={"EMULATOR_LAUNCHES": listed}, timeout=1200)
    rows = [line.split() for line in listed.read_text().splitlines()]
    assert len(rows) > 100 and all(int(row[0]) for row in rows)
    return [(int(count), int(rates), region) for count, rates, region, *_ in rows]


@pytest.mark.full
def test_a_frame_of_bevdet_takes_at_most_120(tiercel, gpu, tmp_path):
    gpu.emulator()
    assert sum(count for count, rates, _ in launches(tiercel, "bevdet", tmp_path) if rates & FRAME) <= 120


@pytest.mark.full
def test_sam3_takes_at_most_550_for_an_image_and_a_known_phrase(tiercel, gpu, tmp_path):
    gpu.emulator()
    assert sum(count for count, _, region in launches(tiercel, "sam3", tmp_path) if region != "text") <= 550


@pytest.mark.full
def test_a_frame_of_meteor_takes_at_most_300(tiercel, gpu, tmp_path):
    gpu.emulator()
    assert sum(count for count, rates, _ in launches(tiercel, "meteor", tmp_path) if rates & FRAME) <= 300
