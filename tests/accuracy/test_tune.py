"""`tiercel tune`: the policy that it finds, the held-out frames, and what it says of its costs."""

import json

import pytest

from tests.accuracy.subjects import EIGHT_CAMERAS, edited_frame, meteor
from tests.conftest import ROOT

LOOSE = ["--gates", "v11=0.02"]  # Three blocks' own roundings to bf16 pass this.


@pytest.fixture
def policy(tmp_path):
    return tmp_path / "policy.json"


@pytest.fixture
def tune(tiercel, policy):
    flags = ["--policy", policy, "--overwrite", "--json"]
    return lambda *words, **options: json.loads(tiercel("tune", *words, *flags, **options).stdout)


def test_meteors_depth_gate_needs_more_than_bf16_in_the_image_region_alone(tune, verify, policy, tmp_path):
    def swap_sides(content):
        images = content["images"]
        images["CAM_FRONT_LEFT"], images["CAM_BACK_RIGHT"] = images["CAM_BACK_RIGHT"], images["CAM_FRONT_LEFT"]

    words = meteor(EIGHT_CAMERAS, edited_frame(EIGHT_CAMERAS, tmp_path / "other.json", swap_sides))
    others = ["box_recall", "box_precision", "center_error_m", "seg2d", "lane", "waypoint_error_m"]
    gates = ["--gates", ",".join(f"{name}=off" for name in others)]
    report = tune(*words, *gates, "--among", "bf16x3,bf16")
    assert (report["policy"], report["needed_more"]) == ("bf16,image=bf16x3", {"image": "bf16x3"})
    first, last = report["trials"][0], report["trials"][-1]
    assert (first["policy"], first["outcome"], first["gates"][3]["name"]) == ("bf16", "rejected", "depth")
    assert (last["policy"], last["held_out"], last["passed"]) == (report["policy"], True, True)
    assert verify(*words, *gates, "--precision", policy)["precision"] == report["policy"]


def test_each_region_gets_the_least_that_it_needs(tiercel, blocks, policy):
    text = tiercel("tune", *blocks(offsets=(0, 300, 20), scales=(1, 1, 1)), *LOOSE, cwd=policy.parent).stdout
    assert "searching on 2 frames, with 1 held out\nThe CPU emulates the rounding, so nothing is timed." in text
    assert "region block1 needs bf16x3; in tf32: v11=" in text and "region block2 needs fp16; in bf16: v11=" in text
    assert "region block0" not in text and " ms" not in text
    content = json.loads(policy.read_text())
    assert (content["precision"], content["regions"]) == ("bf16", {"block1": "bf16x3", "block2": "fp16"})
    assert content["notes"]["emulated"] and content["notes"]["held_out_gates"]["v11"] <= 0.02


def test_the_cpu_ranks_by_the_model_and_reports_no_time(tune, blocks):
    report = tune(*blocks(offsets=(0, 1e4, 0)), "--among", "bf16,fp32", *LOOSE)
    costs = {trial["policy"]: trial["modelled_cost"] for trial in report["trials"]}
    # These products are bound by their bytes, and each block has a third of them.
    assert (costs["fp32"], costs["bf16"], costs[report["policy"]]) == pytest.approx((1, 1 / 2, 2 / 3))
    assert "device_ms" not in json.dumps(report) and "FLOP" in report["cost_model"]


def test_a_policy_that_fits_only_the_searched_frames_is_taken_back(tune, blocks):
    words = blocks(offsets=(0, 0, 20), scales=(100, 100, 1))
    assert tune(*words[:-1], "--hold-out", 0, *LOOSE)["policy"] == "bf16"
    report = tune(*words, *LOOSE)
    seen = [(trial["policy"], trial["held_out"], trial["outcome"]) for trial in report["trials"]]
    assert seen[:2] == [("bf16", False, "kept"), ("bf16", True, "rejected")]
    assert (report["policy"], report["needed_more"]) == ("fp16", {})


def test_the_held_out_frames_take_back_no_more_steps_than_they_must(tune, blocks):
    report = tune(*blocks(offsets=(0, 3000, 20), scales=(100, 100, 1)), *LOOSE, "--among", "bf16,fp32")
    assert [trial["outcome"] for trial in report["trials"] if trial["held_out"]] == ["rejected", "kept"]
    assert (report["policy"], report["needed_more"]) == ("fp32,block0=bf16", {"block1": "fp32", "block2": "fp32"})


def test_a_region_that_overflows_in_fp16_gets_another(tune, blocks):
    report = tune(*blocks(offsets=(0, 1e5, 0), scales=(1e4, 1e4)), *LOOSE)
    assert "overflows" in report["trials"][1]["fault"] and report["policy"] == "bf16,block1=tf32"


def test_where_nothing_passes_nothing_is_written(tiercel, blocks, policy):
    done = tiercel("tune", *blocks(offsets=(0, 300, 0)), "--among", "bf16,fp16", "--policy", policy, code=1)
    assert "no policy of these precisions passes" in done.stdout and not policy.exists()
    assert "no frame is held out" in done.stderr


def test_a_blackholes_policies_are_ranked_by_their_estimates(tune, blocks, tiercel, blackhole_plan):
    graph = blocks(offsets=(0, 0, 20), scales=(1, 1))
    report = tune(*graph, *LOOSE, "--device", "blackhole_model")
    assert "block2" in report["needed_more"]
    for trial in report["trials"]:
        flags = ["--device", "blackhole_plan", "--precision", trial["policy"], "--json"]
        estimate = json.loads(tiercel("info", *graph[:3], *flags).stdout)["estimate"]
        assert trial["estimated_ms"] == pytest.approx(estimate["ms"][1], abs=0.001)


def test_a_gpus_policies_are_timed(tune, blocks, gpu, policy):
    report = tune(*blocks(offsets=(0, 300, 0), scales=(1, 1)), *LOOSE, "--among", "fp16,fp32")
    assert (report["device"], report["emulated"], report["trials"][0]["outcome"]) == ("cuda", False, "rejected")
    assert all(trial["device_ms"] >= 0 and "modelled_cost" not in trial for trial in report["trials"])
    content = json.loads(policy.read_text())
    assert content["regions"].get("block1", content["precision"]) == "fp32"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--precision", "fp16"], "--among limits its choice"),
        (["--among", "fp8"], "--among: unknown precision 'fp8'"),
        (["--hold-out", "2"], "from 0 to 1"),
        (["--gates", "v11=off"], "no gate has anything to compare"),
    ],
)
def test_bad_usage_is_told_its_cause(tiercel, blocks, policy, flags, message):
    assert message in tiercel("tune", *blocks(scales=(1, 2)), "--policy", policy, *flags, code=2).stderr
    assert not policy.exists()


def test_a_frame_with_exposure_times_can_be_timed(tune, gpu, tmp_path):
    def stagger(content):
        content["stream"]["timestamp_s"] = 1e6
        content["images"]["CAM_BACK"] = {"image": content["images"]["CAM_BACK"], "timestamp_s": 1e6 + 0.03}

    frame = edited_frame(ROOT / "demo/drive/000.json", tmp_path / "frame.json", stagger)
    assert tune("bevdet", frame, "--weights", "demo", "--among", "fp32")["trials"][0]["device_ms"] >= 0
