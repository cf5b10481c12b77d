"""`tiercel verify`: what passes, what fails and where, and what is never called passed."""

import json

import numpy as np
import pytest

from tests.accuracy.subjects import DRIVE, EIGHT_CAMERAS, REDUCED_METEOR, demo, edited_frame, meteor


def results(report):
    return {name: gate["result"] for name, gate in report["gates"].items()}


def test_the_demo_model_passes_in_fp16_and_the_report_says_that_it_is_emulated(tiercel):
    done = tiercel("verify", *demo(len(DRIVE)), "--precision", "fp16")
    assert done.stdout.startswith("cpu in fp16 (emulated) against cpu in fp32, on 10 frames\n")
    assert done.stdout.endswith("\npassed 3 of 3 gates\n")
    assert done.stderr.count("emulates") == done.stderr.count("rendered scenes only") == 1


def test_bounds_can_be_tightened_and_a_failure_names_the_coarse_region(tiercel):
    gates = ["--gates", "center_error_m=0.001"]
    tiercel("verify", *demo(), *gates, "--precision", "fp16")
    text = tiercel("verify", *demo(), *gates, "--precision", "fp16,bev_decode=bf16", code=1).stdout
    assert f"FAILED, worst on {DRIVE[0]}\n" in text
    assert text.endswith("FAILED: the error first grows in region bev_decode\n")


@pytest.mark.parametrize(("policy", "region", "gate"), [("bf16", "image", "depth"), ("fp32,bev=bf16", "bev", "lane")])
def test_meteor_fails_a_coarse_policy(verify, policy, region, gate):
    report = verify(*meteor(), "--precision", policy, code=1)
    assert (report["passed"], results(report)[gate], report["growth"]["first_region"]) == (False, "failed", region)
    assert [each["region"] for each in report["growth"]["regions"]] == ["image", "bev", "decode"]


def test_meteors_figures_are_those_of_its_results_and_leave_out_an_absent_camera(tiercel, verify, tmp_path):
    frame = edited_frame(
        EIGHT_CAMERAS, tmp_path / "seven.json", lambda content: content["images"].pop("CAM_BACK_NARROW")
    )

    def run(precision):
        flags = ["--device", "cpu", "--precision", precision, "--outputs", "plan,depth,seg2d"]
        done = tiercel("run", "meteor", frame, "--weights", REDUCED_METEOR, *flags, "--dump", tmp_path / precision)
        maps = {name: np.load(tmp_path / precision / f"{name}.npy")[0, :7] for name in ("depth", "seg2d")}
        return maps | {"paths": np.array(json.loads(done.stdout)["plan"]["paths"])}

    exact, coarse = run("fp32"), run("bf16")
    gates = verify(*meteor(frame), "--precision", "bf16", code=1)["gates"]
    for name in ("depth", "seg2d"):
        assert gates[name]["value"] == pytest.approx((exact[name] == coarse[name]).mean(), abs=1e-4)
    farthest = np.linalg.norm(exact["paths"] - coarse["paths"], axis=-1).max()
    assert gates["waypoint_error_m"]["value"] == pytest.approx(farthest, rel=1e-2)
    bounds = {name: gate.get("at_least", gate.get("at_most")) for name, gate in gates.items()}
    assert list(bounds.values()) == [0.95, 0.95, 0.05, 0.99, 0.99, 0.99, 0.1]


def test_a_gate_with_nothing_to_compare_has_not_passed(tiercel, verify):
    text = tiercel("verify", *demo(), "--precision", "fp16", "--score-threshold", 1, code=1).stdout
    assert text.count("nothing to compare") == 3 and "passed" not in text
    assert text.endswith("NOT VERIFIED: no gate had anything to compare\n")

    report = verify(*meteor(), "--precision", "bf16x3", "--det3d-threshold", 1, "--gates", "lane=off")
    assert list(results(report).values()) == ["nothing to compare"] * 3 + ["passed", "passed", "off", "passed"]
    assert report["gates"]["box_recall"]["value"] is None


def test_a_bare_graph_has_a_gate_for_each_output_and_a_frame_for_each_input(verify, blocks):
    words = blocks(offsets=(0, 300, 0), scales=(300, 1, 300), outputs=(3, -1))
    assert results(verify(*words, "--precision", "fp16,block1=bf16x3")) == {"v3": "passed", "v11": "passed"}
    report = verify(*words, "--precision", "fp16", code=1)
    assert results(report) == {"v3": "passed", "v11": "failed"}
    assert (report["frames"], report["gates"]["v11"]["worst_frame"]) == (3, "inputs 2")
    assert report["growth"]["first_region"] == "block1"


def test_overflow_is_a_failure_that_names_its_region(verify, blocks):
    report = verify(*blocks(offsets=(0, 1e5, 0)), "--precision", "fp16", code=1)
    assert "fp16 overflows" in report["fault"] and not report["passed"]
    assert report["growth"]["first_region"] == "block1"


def test_a_gpu_is_compared_with_the_cpu(verify, blocks, gpu):
    words = blocks(offsets=(0, 0, 300))
    report = verify(*words, code=1)
    assert (report["device"], report["precision"], report["emulated"]) == ("cuda", "fp16", False)
    assert (report["reference"]["device"], report["growth"]["first_region"]) == ("cpu", "block2")
    assert verify(*words, "--precision", "fp16,block2=fp32")["passed"]


def test_a_run_emulates_only_on_a_cpu_that_was_named_and_says_so(tiercel, blocks):
    words = ["graph", *blocks()]
    assert "set device to cpu" in tiercel(*words, "--precision", "fp16", code=2).stderr
    done = tiercel(*words, "--precision", "fp16", "--device", "cpu")
    assert json.loads(done.stdout)["meta"]["emulated"] and "warning: precision: the CPU only emulates" in done.stderr
    assert "emulate" not in tiercel(*words, "--device", "cpu").stdout


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--gates", "box_recal=0.9"], "did you mean 'box_recall'"),
        (["--gates", "box_recall=95"], "above 0 and up to 1, not 95"),
        (["--gates", "center_error_m=nan"], "finite and not negative"),
        (["--gates", "box_recall"], "expected NAME=BOUND or NAME=off"),
        (["--outputs", "raw"], "gates choose its outputs"),
        (["--precision", "fp16,encoder=bf16"], "did you mean 'encode'"),
        (["--freeze", "a", "--against", "b"], "not both"),
        (["nowhere.json"], "nowhere.json"),
    ],
)
def test_bad_usage_is_told_its_cause(tiercel, flags, message):
    done = tiercel("verify", *demo(), *flags, code=2)
    assert message in done.stderr and not done.stdout
