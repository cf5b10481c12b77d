"""SAM 3's gates, on the tiny model."""

import json

import numpy as np
import pytest

from tests.conftest import ROOT

IMAGE = ROOT / "demo/drive/images/000_CAM_FRONT.jpg"
STRICT = ["--gates", "mask_correlation=0.9999999"]  # bf16 in any region fails this, and bf16x3 passes it.


@pytest.fixture
def sam3(sam3_weights):
    return ["sam3", "--image", IMAGE, "--prompt", "car", "--prompt", "traffic cone", "--weights", sam3_weights]


def test_the_figures_are_those_of_the_raw_outputs_for_the_worst_prompt(tiercel, verify, sam3, tmp_path):
    def run(precision):
        flags = ["--device", "cpu", "--precision", precision, "--outputs", "instances,pred_masks,pred_logits,backbone"]
        done = tiercel("run", *sam3, *flags, "--dump", tmp_path / precision)
        masks, logits, backbone = (
            np.load(tmp_path / precision / f"{name}.npy") for name in ("pred_masks", "pred_logits", "backbone")
        )
        answers = json.loads(done.stdout)["results"]
        scores = np.array([max(each["score"] for each in answer["instances"]) for answer in answers])
        counts = np.array([len(answer["instances"]) for answer in answers])
        return masks[[0, 1], logits.argmax(1)] > 0, counts, scores, masks.reshape(2, -1), backbone.reshape(1, -1)

    def correlation(a, b):
        return min(np.corrcoef(x, y)[0, 1] for x, y in zip(a, b, strict=True))

    top, counts, scores, masks, backbone = zip(run("fp32"), run("bf16"), strict=True)
    wanted = {
        "top_mask_iou": ((top[0] & top[1]).sum((1, 2)) / (top[0] | top[1]).sum((1, 2))).min(),
        "instance_count_error": abs(counts[0] - counts[1]).max(),
        "top_score_error": abs(scores[0] - scores[1]).max(),
        "mask_correlation": correlation(*masks),
        "backbone_correlation": correlation(*backbone),
    }
    gates = verify(*sam3, *STRICT, "--precision", "bf16", code=1)["gates"]
    assert {name: gate["value"] for name, gate in gates.items()} == pytest.approx(wanted, abs=2e-6)


@pytest.mark.parametrize("region", ["text", "fusion", "masks"])
def test_a_coarse_region_is_named_against_a_frozen_file(verify, sam3, tmp_path, region):
    assert verify(*sam3, *STRICT, "--precision", "bf16x3", "--freeze", tmp_path / "frozen.json")["passed"]
    report = verify(*sam3, "--precision", f"fp32,{region}=bf16", "--against", tmp_path / "frozen.json", code=1)
    assert report["growth"]["first_region"] == region and len(report["growth"]["regions"]) == 8


def test_without_an_instance_there_is_no_top_mask_to_compare(verify, sam3):
    gates = verify(*sam3, "--precision", "bf16x3", "--score-threshold", 1)["gates"]
    assert (gates["top_mask_iou"]["result"], gates["top_score_error"]["result"]) == ("nothing to compare", "passed")
    assert [gate.get("at_least", gate.get("at_most")) for gate in gates.values()] == [0.997, 0, 0.002, 0.98, 0.99]


def test_other_prompts_are_other_frames(tiercel, sam3, tmp_path):
    tiercel("verify", *sam3, "--freeze", tmp_path / "frozen.json")
    words = ["truck" if word == "car" else word for word in sam3]
    assert "holds other data" in tiercel("verify", *words, "--against", tmp_path / "frozen.json", code=2).stderr


def test_a_tuned_policy_serves_a_run_of_other_outputs(tiercel, sam3, tmp_path):
    flags = ["--among", "bf16,bf16x3", "--policy", tmp_path / "policy.json", "--json"]
    report = json.loads(tiercel("tune", *sam3, *STRICT, *flags).stdout)
    assert report["needed_more"] and report["trials"][0]["outcome"] == "rejected"
    done = tiercel("run", *sam3, "--device", "cpu", "--precision", tmp_path / "policy.json", "--max-boxes", 30)
    assert json.loads(done.stdout)["meta"]["precision"] == report["policy"]
