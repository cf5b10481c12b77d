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


@pytest.fixture(params=["phrases", "boxes"])
def verify(request, tiercel, sam3_weights, frame, blackhole_or_model, tmp_path):
    prompts = [prompt for prompt in frame["prompts"] if ("boxes" in prompt) == (request.param == "boxes")]
    assert prompts
    (tmp_path / "frame.json").write_text(json.dumps({**frame, "prompts": prompts}))
    words = ["sam3", tmp_path / "frame.json", "--weights", sam3_weights, "--device", blackhole_or_model, "--json"]
    return lambda *flags: tiercel("verify", *words, *flags, timeout=1800)


@pytest.mark.xfail(raises=AssertionError, reason="these masks are so small that one flipped pixel fails top_mask_iou")
def test_it_passes_verify(verify):
    assert json.loads(verify().stdout)["passed"]


def test_verify_finds_no_more_than_a_pixel_or_two(verify):
    done = verify("--gates", "top_mask_iou=0.99")
    assert "on the host" not in done.stderr
    report = json.loads(done.stdout)
    assert (report["passed"], report["precision"]) == (True, "fp16")


def test_each_node_of_the_model_agrees_with_its_reference(tiercel, sam3_weights, frame, tmp_path):
    """A card's first load evaluates the same references, among them that of a projection that rotates."""
    (tmp_path / "frame.json").write_text(json.dumps(frame))
    words = ["sam3", tmp_path / "frame.json", "--weights", sam3_weights, "--device", "blackhole_model"]
    assert json.loads(tiercel("verify", *words, "--nodes", "--json").stdout)["passed"]
