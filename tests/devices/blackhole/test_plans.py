"""`blackhole_plan` compiles for the chip and estimates, with neither a card nor the simulator."""

import json

import pytest

from tests.accuracy.subjects import demo

PLAN = ["--device", "blackhole_plan"]
UNITS = {"matrix unit", "vector unit", "unpackers", "packer", "network", "DRAM", "barrier"}
CORES = {f"core {name}" for name in ("B", "T0", "T1", "T2", "NC")}


@pytest.fixture
def profile(tiercel, blackhole_plan):
    return lambda *flags, **how: tiercel("profile", *demo(), *PLAN, *flags, **how)


def test_the_programs_estimates_add_up_to_the_frames(tiercel, profile):
    estimate = json.loads(profile("--json").stdout)["estimate"]
    programs, transfers = estimate.pop("programs"), estimate.pop("transfers_ms")
    assert estimate == json.loads(tiercel("info", "bevdet", "--weights", "demo", *PLAN, "--json").stdout)["estimate"]
    assert estimate["host_programs"] == 0 and 0 < estimate["ms"][0] < estimate["ms"][1]
    for end in (0, 1):
        total = transfers[end] + sum(program["ms"][end] for program in programs)
        assert total == pytest.approx(estimate["ms"][end], abs=0.0005 * (len(programs) + 2))
    assert {program["bound"] for program in programs} <= UNITS | CORES
    assert all(program["matrix_busy"] == 0 for program in programs if program["op"] != "Conv")


def test_more_terms_and_more_phases_are_estimated_to_take_longer(profile):
    choices = [("fp16", 1), ("fp16", 4), ("bf16x3", 4), ("fp32", 4)]
    flags = [("--precision", precision, "--set", f"fidelity={phases}", "--json") for precision, phases in choices]
    times = [json.loads(profile(*own).stdout)["estimate"]["ms"][1] for own in flags]
    assert times == sorted(set(times))


def test_the_table_calls_it_an_estimate(profile):
    assert "The estimate of a frame, which no card has checked" in profile().stdout


def test_what_needs_a_run_is_refused(tiercel, profile, tmp_path):
    assert "blackhole_plan runs nothing" in tiercel("run", *demo(), *PLAN, code=2).stderr
    assert "only estimates" in profile("--trace", tmp_path / "trace.json", code=2).stderr
    assert not list(tmp_path.glob("trace*"))


@pytest.fixture
def describe(tiercel, blackhole_plan, standins):
    def describe(model):
        done = tiercel("info", model, "--weights", standins / model, *PLAN, "--json", timeout=1800)
        facts = json.loads(done.stdout)
        assert facts["placement"]["tiles"] == 120
        for name, count in facts["placement"]["host_operators"].items():
            assert f"{count} {name}" in done.stderr
        return facts

    return describe


@pytest.mark.full
def test_bevdet_keeps_half_of_its_traffic_out_of_dram(describe):
    facts = describe("bevdet")
    placement = facts["placement"]
    assert not placement["host_operators"]
    assert facts["estimate"]["ms"][1] <= 12
    assert placement["dram_bytes"] <= placement["dram_bytes_without_l1"] / 2


@pytest.mark.full
def test_meteor_leaves_nothing_of_a_frame_to_the_host(describe):
    facts = describe("meteor")
    assert facts["programs"] < 500
    assert facts["estimate"]["host_programs"] == 0
    assert facts["estimate"]["ms"][1] <= 80


@pytest.mark.full
def test_sam3_leaves_nothing_to_the_host(describe):
    facts = describe("sam3")
    assert not facts["placement"]["host_operators"]
    assert facts["estimate"]["ms"][1] <= 110
