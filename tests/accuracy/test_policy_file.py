"""Policy files for --precision, and the structural hash that ties one to its network."""

import json
from pathlib import Path

import pytest

from tests.accuracy.subjects import REDUCED_METEOR

VERSION_1 = Path(__file__).parent / "version1"


@pytest.fixture
def info(tiercel):
    return lambda *words, **options: json.loads(tiercel("info", *words, "--device", "cpu", "--json", **options).stdout)


@pytest.mark.parametrize(
    "settings",
    [[], ["--outputs", "plan"], ["--outputs", "raw,heads", "--input-norm", "imagenet", "--max-streams", 2]],
)
def test_version_1_still_opens_whatever_the_outputs_and_settings(info, settings):
    facts = info("meteor", "--weights", REDUCED_METEOR, "--precision", VERSION_1 / "meteor_policy.json", *settings)
    assert (facts["precision"], facts["emulated"]) == ("fp16,decode=bf16", True)


def test_the_hash_follows_the_layers_and_not_their_values_or_the_outputs(info, blocks):
    three = info(*blocks())
    assert info(*blocks(offsets=(1, 2, 3)))["graph_hash"] == three["graph_hash"]
    assert info(*blocks(offsets=(0, 0)))["graph_hash"] != three["graph_hash"]
    first = info(*blocks(outputs=(3, -1)), "--outputs", "v3")
    assert first["graph_hash"] == three["graph_hash"]
    assert first["regions"] == info(*blocks(outputs=(3, -1)))["regions"]


def test_a_file_for_another_network_is_refused(tiercel):
    words = ["info", "bevdet", "--weights", "demo", "--device", "cpu", "--precision", VERSION_1 / "meteor_policy.json"]
    assert "made for another network" in tiercel(*words, code=2).stderr


def test_a_file_written_by_hand_needs_no_hash_and_no_ending(info, blocks, tmp_path):
    content = {"format": "tiercel-policy", "version": 1, "precision": "tf32", "regions": {"block1": "fp32"}}
    (tmp_path / "mine").write_text(json.dumps(content), encoding="utf-8-sig")
    assert info(*blocks(), "--precision", "mine", cwd=tmp_path)["precision"] == "tf32,block1=fp32"


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"version": 2}, "needs a later Tiercel"),
        ({"version": None}, "version: expected a number, found nothing"),
        ({"format": None}, "not a tiercel-policy file"),
        ({"precision": "fp61"}, "precision: unknown precision 'fp61'"),
        ({"precision": None}, "precision: expected text"),
        ({"region": {}}, "did you mean 'regions'"),
        ({"regions": ["block1"]}, "regions: expected an object"),
        ({"regions": {"block1": 16}}, "regions.block1: expected text"),
        ({"regions": {"block7": "fp32"}}, "unknown region 'block7'"),
        ({"graph_hash": "abc"}, "16 hexadecimal digits"),
    ],
)
def test_a_bad_file_is_refused_by_its_field(tiercel, blocks, tmp_path, members, message):
    (tmp_path / "p.json").write_text(
        json.dumps({"format": "tiercel-policy", "version": 1, "precision": "fp32"} | members)
    )
    assert message in tiercel("graph", *blocks(), "--precision", tmp_path / "p.json", code=2).stderr


def test_a_missing_file_is_not_taken_for_a_name(tiercel, blocks):
    assert "cannot read 'nowhere.json'" in tiercel("graph", *blocks(), "--precision", "nowhere.json", code=2).stderr
