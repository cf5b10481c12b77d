"""How many launches a frame of a full-size stand-in takes, as the emulator counts them without running it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

FRAME = 4  # tc_rate's bit


def launches(tiercel: Callable[..., Any], standins: Path, model: str, folder: Path) -> list[tuple[int, int, str]]:
    """Gives each program's launches, rates and region. It loads in the default precision."""
    weights, listed = standins / model, folder / "launches.txt"
    flags = ("--weights", weights, "--device", "cuda")
    tiercel("info", model, *flags, env={"EMULATOR_LAUNCHES": listed}, timeout=1200)
    rows = [line.split() for line in listed.read_text().splitlines()]
    assert len(rows) > 100 and all(int(row[0]) for row in rows)
    return [(int(count), int(rates), region) for count, rates, region, *_ in rows]


@pytest.mark.full
def test_a_frame_of_bevdet_takes_at_most_120(tiercel, gpu, standins, tmp_path):
    gpu.emulator()
    assert sum(count for count, rates, _ in launches(tiercel, standins, "bevdet", tmp_path) if rates & FRAME) <= 120


@pytest.mark.full
def test_sam3_takes_at_most_550_for_an_image_and_a_known_phrase(tiercel, gpu, standins, tmp_path):
    gpu.emulator()
    assert sum(count for count, _, region in launches(tiercel, standins, "sam3", tmp_path) if region != "text") <= 550


@pytest.mark.full
def test_a_frame_of_meteor_takes_at_most_300(tiercel, gpu, standins, tmp_path):
    gpu.emulator()
    assert sum(count for count, rates, _ in launches(tiercel, standins, "meteor", tmp_path) if rates & FRAME) <= 300
