"""The trained demo model and the reduced METEOR on a Blackhole, and on the CPU's model of one."""

import json

import pytest

from tests.accuracy.subjects import demo, meteor

SLOW = {"timeout": 1800}  # The simulator takes minutes over a frame.


def objects(tiercel, *flags):
    done = tiercel("run", *demo(3), *flags, **SLOW)
    return [json.loads(line)["detections"] for line in done.stdout.splitlines()], done.stderr


def test_three_frames_give_the_cpus_objects_with_nothing_left_to_the_host(tiercel, blackhole_or_model):
    (got, messages), (wanted, _) = objects(tiercel, "--device", blackhole_or_model), objects(tiercel, "--device", "cpu")
    assert "on the host" not in messages
    assert len(wanted) == 3
    for found, expected in zip(got, wanted, strict=True):
        assert len(found) == len(expected) > 10
        for box in expected:
            twins = [other for other in found if other["center"] == pytest.approx(box["center"], abs=0.02)]
            assert [(twin["label"], twin["score"]) for twin in twins] == [
                (box["label"], pytest.approx(box["score"], abs=0.01))
            ]


def test_it_passes_verify(tiercel, blackhole_or_model):
    report = json.loads(tiercel("verify", *demo(3), "--device", blackhole_or_model, "--json", **SLOW).stdout)
    assert (report["passed"], report["precision"], report["emulated"]) == (
        True,
        "fp16",
        blackhole_or_model == "blackhole_model",
    )


def test_meteor_passes_verify_by_default(tiercel, blackhole_or_model):
    report = json.loads(tiercel("verify", *meteor(), "--device", blackhole_or_model, "--json", **SLOW).stdout)
    assert (report["passed"], report["precision"]) == (True, "fp16")


def test_the_model_shows_what_the_lowest_fidelity_does(tiercel):
    flags = ["--device", "blackhole_model", "--precision", "bf16", "--set", "fidelity=1", "--json"]
    assert not json.loads(tiercel("verify", *demo(), *flags, code=1).stdout)["passed"]
