import codecs
import json

import pytest

from tests.cli.conftest import DEMO


@pytest.fixture
def profile(tiercel, sums):
    """Profiles a graph of sums."""

    def run(*flags, outputs=("x", "y"), **options):
        return tiercel("profile", *sums(*outputs), "--device", "cpu", *flags, **options)

    return run


@pytest.fixture(scope="module")
def saved(tiercel, tmp_path_factory):
    """The demo's second frame: its profile and its trace."""
    trace = tmp_path_factory.mktemp("profile") / "trace.json"
    frames = [DEMO / "drive/000.json", DEMO / "drive/001.json"]
    done = tiercel("profile", "bevdet", *frames, "--weights", "demo", "--device", "cpu", "--json", "--trace", trace)
    return json.loads(done.stdout), json.loads(trace.read_text())


def test_the_last_frame_is_profiled(saved):
    report, _ = saved
    assert (report["format"], report["model"], report["host_fallbacks"]) == (1, "bevdet", 0)
    assert [(phase["name"], phase["where"]) for phase in report["phases"]] == [
        ("decode", "host"),
        ("prepare", "host"),
        ("upload", "transfer"),
        ("stage rig+frame", "device"),
        ("readback", "transfer"),
        ("postprocess", "host"),
        ("profiler", "host"),
    ]
    assert report["unaccounted_ms"] >= 0
    assert [region["name"] for region in report["regions"]] == ["encode", "bevpool", "bev_decode"]
    assert report["limits"]["gflop_per_s"]["fp32"] > 0
    assert report["limits"]["gb_per_s"] > 0


def test_repeated_runs_of_a_prompt_are_new_frames(tiercel, sam3_weights):
    words = ["sam3", DEMO / "drive/images/000_CAM_FRONT.jpg", "--prompt", "car", "--weights", sam3_weights]
    report = json.loads(tiercel("profile", *words, "--device", "cpu", "--runs", 2, "--json").stdout)
    regions = {region["name"] for region in report["regions"]}
    assert "backbone" in regions
    assert "text" not in regions


def products_along(pixels, side, stride):
    """A tile has `side` pixels or one fewer, and one of n pixels takes n + 2 products, or at stride 2, 2 n + 1."""
    tiles = -(-pixels // side)
    return stride * max(pixels, tiles * (side - 1)) + (3 - stride) * tiles


def test_winograd_is_held_to_the_products_that_it_makes(saved):
    programs = [program for program in saved[0]["programs"] if program["op"] == "Conv"]
    assert {program["kernel"] for program in programs} == {"conv", "winograd"}
    for program in programs:
        (_, depth, rows, columns), (images, filters, height, width) = program["inputs"][1], program["outputs"][0]
        products = [rows * columns * height * width]
        if program["kernel"] == "winograd":
            schemes = [(4, 2)] if program["inputs"][0][2] > height else [(4, 1), (6, 1)]
            products = [products_along(height, *scheme) * products_along(width, *scheme) for scheme in schemes]
        assert program["flop"] / (2 * images * filters * depth) in products


def test_in_the_trace_programs_nest_in_their_stage(saved):
    report, trace = saved
    tracks = {event["tid"]: event["args"]["name"] for event in trace["traceEvents"] if event["name"] == "thread_name"}
    slices = [event for event in trace["traceEvents"] if event["ph"] == "X"]
    stage, *programs = [event for event in slices if tracks[event["tid"]] == "device"]
    assert [event["args"]["name"] for event in programs] == [program["name"] for program in report["programs"]]
    edges = [edge for event in programs for edge in (event["ts"], event["ts"] + event["dur"])]
    edges = [stage["ts"], *edges, stage["ts"] + stage["dur"], 1e3 * report["wall_ms"]]
    assert edges == sorted(edges)
    assert [event["name"] for event in slices if tracks[event["tid"]] == "host"][:2] == ["decode", "prepare"]


def test_a_graph_is_profiled_and_compared(profile, tmp_path):
    old = json.loads(profile("--json", "--runs", 3).stdout)
    assert (old["model"], old["launches"]) == (None, 2)
    assert [(program["op"], program["flop"], program["bytes"]) for program in old["programs"]] == [("Add", 6, 72)] * 2

    old["programs"][1]["ms"] = 1e6
    (tmp_path / "old.json").write_bytes(codecs.BOM_UTF16_LE + json.dumps(old, indent=1).encode("utf-16-le"))
    new = json.loads(profile("--json", "--compare", tmp_path / "old.json", outputs="xyz").stdout)
    wall, programs = new["comparison"]["wall"], new["comparison"]["programs"]
    assert (wall["old_ms"], wall["ms"], wall["old_launches"], wall["launches"]) == (
        old["wall_ms"],
        new["wall_ms"],
        2,
        3,
    )
    assert programs[0]["change_ms"] == pytest.approx(new["programs"][1]["ms"] - 1e6, abs=1e-5)
    assert [row["name"] for row in programs if row.get("only_in") == "new"] == [new["programs"][2]["name"]]


def test_the_tables_show_names_as_text(profile, saved, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(saved[0]))
    text = profile("--programs", "--compare", tmp_path / "old.json", outputs=["\x1b[2J%s"]).stdout
    for part in ("unaccounted", "Host fallbacks: 0", "  program\n", "Compared with bevdet on cpu"):
        assert part in text
    assert "\\x1b[2J%s: Add [2,3] [2,3] by elementwise" in text
    assert "bev_decode, only in the old" in text
    assert "\x1b" not in text


def test_a_gpu_shows_every_transfer(tiercel, sums, gpu):
    report = json.loads(tiercel("profile", *sums("x"), "--device", "cuda", "--json").stdout)
    assert [(row["phase"], row["name"], row["bytes"]) for row in report["transfers"]] == [
        ("upload", "a", 24),
        ("upload", "b=c", 24),
        ("readback", "x", 24),
    ]
    assert report["launches"] == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda old: "", "it is empty"),
        (lambda old: "bevdet on cpu", "not valid JSON at line 1"),
        (lambda old: '{"device_ms": {"p50": 1}}', "not what `tiercel profile --json` prints"),
        (lambda old: json.dumps(old | {"format": 2}), "its format is 2, and this version reads format 1"),
        (lambda old: json.dumps(old | {"wall_ms": float("nan")}), "wall_ms: expected a time or a count"),
        (lambda old: json.dumps(old | {"regions": {}}), "regions: expected a list"),
        (lambda old: json.dumps(old | {"programs": [{"ms": 1}]}), "programs[0].name: expected text"),
    ],
)
def test_a_bad_old_profile_is_refused_before_the_run(profile, saved, tmp_path, edit, message):
    (tmp_path / "old.json").write_text(edit(saved[0]))
    done = profile("--compare", tmp_path / "old.json", code=2)
    assert message in done.stderr
    assert "old.json" in done.stderr
    assert not done.stdout


def test_an_emulated_precision_is_not_timed(profile):
    done = profile("--precision", "bf16", code=2)
    assert "only emulates bf16" in done.stderr
    assert not done.stdout


def test_a_trace_that_cannot_be_written_costs_no_run(profile, tmp_path):
    done = profile("--json", "--trace", tmp_path, code=1)
    assert ("Is a directory" in done.stderr, done.stdout) == (True, "")
