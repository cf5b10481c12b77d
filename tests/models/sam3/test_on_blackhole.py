"""The tiny SAM 3 on a Blackhole."""

from tests.models.sam3.runs import assert_close, golden
from tools.sam3.agreement import least_correlation


def test_fp32_gives_the_goldens(run, frame, blackhole):
    assert_close(run(frame, raw=True, device="blackhole", precision="fp32", timeout=1800).outputs, golden())


def test_fp16_masks_correlate_with_fp32(run, frame, blackhole):
    masks = run(frame, raw=True, device="blackhole", timeout=1800).outputs["pred_masks"]
    assert least_correlation(masks, golden()["pred_masks"]) >= 0.999
