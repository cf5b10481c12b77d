"""The tiny SAM 3 on a Blackhole, and on the CPU's model of one."""

import json

import pytest

from tests.models.sam3.runs import assert_close, golden
from tools.sam3.agreement import least_correlation


def test_fp32_gives_the_goldens(run, frame, blackhole):
    assert_close(run(frame, raw=True, device="blackhole", precision="fp32", timeout=1800).outputs, golden())


def test_fp16_masks_correlate_with_fp32(run, frame, blackhole_or_model):
    masks = run(frame, raw=True, device=blackhole_or_model, timeout=1800).outputs["pred_masks"]
    assert least_correlation(masks, golden()["pred_masks"]) >= 0.999


@pytest.mark.parametrize("with_boxes", [False, True])
def test_verify_finds_only_ties(tiercel, sam3_weights, frame, blackhole_or_model, with_boxes, tmp_path):
    """These masks cover under 333 pixels, so the default IoU lets none differ. The CPU's own fp16 flips one too."""
    prompts = [prompt for prompt in frame["prompts"] if ("boxes" in prompt) == with_boxes]
    assert prompts
    (tmp_path / "frame.json").write_text(json.dumps({**frame, "prompts": prompts}))
    words = ["sam3", tmp_path / "frame.json", "--weights", sam3_weights, "--device", blackhole_or_model, "--json"]
    done = tiercel("verify", *words, "--gates", "top_mask_iou=0.99", timeout=1800)
    assert "on the host" not in done.stderr
    report = json.loads(done.stdout)
    assert (report["passed"], report["precision"]) == (True, "fp16")


def test_each_node_of_the_model_agrees_with_its_reference(tiercel, sam3_weights, frame, tmp_path):
    """A card's first load evaluates the same references, among them that of a projection that rotates."""
    (tmp_path / "frame.json").write_text(json.dumps(frame))
    words = ["sam3", tmp_path / "frame.json", "--weights", sam3_weights, "--device", "blackhole_model"]
    assert json.loads(tiercel("verify", *words, "--nodes", "--json").stdout)["passed"]
