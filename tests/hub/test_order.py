"""Which weights a command takes: --weights, BEVDET_WEIGHTS_DIR, the cache, the hub."""

import json
import shutil
from pathlib import Path

import pytest

from tests.hub.bevdet_release import ONNX, REVISION, YAML

DEMO = Path(__file__).resolve().parents[2] / "demo"
FRAME = DEMO / "drive/000.json"


@pytest.fixture
def working_hub(hub):
    """It serves the demo model under the released files' names."""
    hub.files = {name: next((DEMO / "model").glob(f"*{Path(name).suffix}")).read_bytes() for name in (ONNX, YAML)}
    return hub


def chosen_folder(tiercel, *words, **options):
    return Path(json.loads(tiercel("info", "bevdet", "--json", *words, **options).stdout)["weights"]).parent


def test_run_downloads_once_and_then_works_offline(tiercel, working_hub):
    runs = [
        tiercel("run", "bevdet", FRAME),
        tiercel("run", "bevdet", FRAME),
        tiercel("run", "bevdet", FRAME, env={"HF_HUB_OFFLINE": 1}),
    ]
    wanted = json.loads(tiercel("run", "bevdet", FRAME, "--weights", "demo").stdout)["detections"]
    assert wanted
    assert [json.loads(done.stdout)["detections"] for done in runs] == [wanted] * 3
    assert sum(request.method == "HEAD" for request in working_hub.requests) == 2  # one for each file


def test_the_order(tiercel, working_hub, cache, tmp_path):
    given, variable = (shutil.copytree(DEMO / "model", tmp_path / name) for name in ("given", "variable"))
    tiercel("pull", "bevdet")
    assert chosen_folder(tiercel) == chosen_folder(tiercel, env={"BEVDET_WEIGHTS_DIR": ""}) == cache.snapshot
    assert chosen_folder(tiercel, env={"BEVDET_WEIGHTS_DIR": variable}) == variable
    assert chosen_folder(tiercel, "--weights", given, env={"BEVDET_WEIGHTS_DIR": variable}) == given


def test_a_wrong_choice_is_not_passed_over(tiercel, working_hub, tmp_path):
    absent = tmp_path / "absent"
    assert str(absent) in tiercel("run", "bevdet", FRAME, "--weights", absent, code=2).stderr
    assert "BEVDET_WEIGHTS_DIR" in tiercel("run", "bevdet", FRAME, env={"BEVDET_WEIGHTS_DIR": absent}, code=2).stderr
    assert ".onnx" in tiercel("run", "bevdet", FRAME, env={"BEVDET_WEIGHTS_DIR": tmp_path}, code=2).stderr
    assert working_hub.requests == []


def test_a_mistake_costs_no_download(tiercel, hub):
    tiercel("run", "bevdet", "absent.json", code=2)
    tiercel("bench", "bevdet", "absent.json", code=2)
    tiercel("run", "bevdet", FRAME, "--score-threshold", 7, code=2)
    assert hub.requests == []


def test_info_downloads_nothing(tiercel, hub):
    done = tiercel("info", "bevdet", "--json")
    facts = json.loads(done.stdout)
    assert (facts["weights"], facts["release"]["revision"]) == (None, REVISION)
    assert "tiercel pull bevdet" in done.stderr
    assert hub.requests == []


def test_missing_weights_come_before_the_device_and_the_demo_is_only_offered(tiercel, cache):
    done = tiercel("run", "bevdet", FRAME, FRAME, "--device", "cuda:99", code=1)
    assert done.stderr.count("HF_HUB_OFFLINE is set") == 1
    assert "--weights demo" in done.stderr
    assert "cuda" not in done.stderr
    assert done.stdout == ""


def test_a_damaged_cache_points_to_pull(tiercel, working_hub, cache):
    tiercel("pull", "bevdet")
    (cache.snapshot / ONNX).write_bytes(working_hub.files[ONNX][:1000])
    assert "tiercel pull bevdet" in tiercel("run", "bevdet", FRAME, code=2).stderr
    tiercel("pull", "bevdet")
    tiercel("run", "bevdet", FRAME)


def test_an_installed_command_finds_its_demo(tiercel, tmp_path):
    (tmp_path / "bin").mkdir()
    installed = type(tiercel)(shutil.copy(tiercel, tmp_path / "bin/tiercel"))
    assert "not installed" in installed("info", "bevdet", "--weights", "demo", code=2).stderr
    model = shutil.copytree(DEMO / "model", tmp_path / "share/tiercel/demo/model")
    assert chosen_folder(installed, "--weights", "demo", cwd="/") == model
