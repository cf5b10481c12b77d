"""layers.txt, which plans.c has the real cuDNN plan, is what the full-size stand-ins ask of it."""

import collections
from pathlib import Path

import pytest

LIST = Path(__file__).with_name("layers.txt")


@pytest.mark.full
@pytest.mark.parametrize("model", ["bevdet", "meteor", "sam3"])
def test_the_list_is_current(tiercel, gpu, standins, model, tmp_path):
    gpu.emulator()
    weights, asked = standins / model, tmp_path / "asked.txt"
    tiercel("info", model, "--weights", weights, "--device", "cuda", env={"EMULATOR_LAYERS": asked}, timeout=1200)
    kinds = collections.Counter(tactics for tactics in asked.read_text().splitlines() if "only_cublas" not in tactics)
    lines = [f"{model} {count}{tactics}\n" for tactics, count in sorted(kinds.items())]
    (tmp_path / "layers.txt").write_text("".join(lines))
    listed = [line for line in LIST.read_text().splitlines(keepends=True) if line.startswith(model)]
    assert listed == lines, f"put the lines of {tmp_path}/layers.txt in place of {model}'s"
