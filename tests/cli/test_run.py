"""`tiercel run` with the demo model."""

import json
import os
import re
from collections import Counter

import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def run(tiercel):
    return lambda *words, **options: tiercel("run", "bevdet", "--weights", "demo", *words, **options)


def results(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def scores(done):
    return [detection["score"] for detection in results(done)[-1]["detections"]]


def test_a_line_for_each_frame_in_order(run, frames):
    done = run(*frames[:3])
    numbers = [result["meta"]["stream"]["frame"] for result in results(done)]
    assert numbers == list(range(numbers[0], numbers[0] + 3))
    assert done.stderr.count("rendered scenes only") == 1


def test_bad_frames_are_named_and_the_rest_still_run(run, frames, edited_frame, tmp_path):
    (tmp_path / "broken.json").write_text("{")
    bad = [tmp_path / "absent.json", tmp_path / "broken.json", edited_frame("range.json", params={"max_pre_nms": 0})]
    done = run(bad[0], frames[0], *bad[1:], frames[1], code=2)
    errors = [line for line in done.stderr.splitlines() if "error:" in line]
    assert [line.count(str(path)) for line, path in zip(errors, bad, strict=True)] == [1, 1, 1]
    assert done.stderr.endswith("3 of 5 frames failed\n")
    assert [r["detections"] for r in results(done)] == [r["detections"] for r in results(run(*frames[:2]))]


def test_the_command_line_wins_over_the_frame_and_the_frame_over_the_environment(run, frames, edited_frame):
    every = scores(run(frames[0], "--score-threshold", 0))
    low, high = ((every[k] + every[k + 1]) / 2 for k in (2, 0))
    frame = edited_frame("frame.json", params={"score_threshold": low})
    assert len(scores(run(frames[0], env={"BEVDET_SCORE_THRESHOLD": high}))) == 1
    assert len(scores(run(frame, env={"BEVDET_SCORE_THRESHOLD": high}))) == 3
    assert len(scores(run(frame, f"--score-threshold={high}"))) == 1
    assert len(scores(run(frame, "--set", f"score_threshold={high}"))) == 1


def test_dump_holds_the_last_frames_raw_outputs(run, frames, tmp_path):
    done = run(*frames[:2], "--dump", tmp_path / "new/folder")
    files = {path.stem: np.load(path) for path in (tmp_path / "new/folder").iterdir()}
    assert set(files) >= {"reg_0", "height_0", "dim_0", "rot_0", "vel_0", "heatmap_0"}
    assert 1 / (1 + np.exp(-files["heatmap_0"].max())) == pytest.approx(scores(done)[0], abs=1e-6)


def test_outputs_narrows_a_dump(run, frames, tmp_path):
    run(frames[0], "--outputs", "heatmap_0", "--dump", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["heatmap_0.npy"]


def test_plot_draws_the_detections_and_says_what_they_are(run, frames, tmp_path):
    path = tmp_path / "new/drive.png"
    done = run(*frames[:2], "--plot", path)
    labels = Counter(detection["label"] for detection in results(done)[-1]["detections"])
    found, where = done.stderr.splitlines()[-2:]
    assert found.startswith(f"tiercel: found {labels.total()} objects in {frames[1]}: ")
    assert {label: int(count) for count, label in re.findall(r"[:,] (\d+) (\w+)", found)} == labels
    assert where == f"tiercel: the picture is in {path}"

    run(*frames[:2], "--plot", tmp_path / "empty.png", "--score-threshold", 1)
    full, empty = (np.asarray(Image.open(each)) for each in (path, tmp_path / "empty.png"))
    car, notice = (0x38, 0xD6, 0xFF), (0xE3, 0xB3, 0x41)
    assert (full == car).all(axis=2).sum() > 500
    assert (empty == car).all(axis=2).sum() == 0
    assert (full[-40:] == notice).all(axis=2).sum() > 500


def test_a_failed_last_frame_is_not_pictured_by_an_earlier_one(run, frames, tmp_path):
    done = run(frames[0], "absent.json", "--plot", "drive.png", "--dump", ".", code=2, cwd=tmp_path)
    assert "no file was written" in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("flag", ["--plot", "--dump"])
def test_a_folder_that_cannot_be_made_costs_no_run(run, frames, tmp_path, flag):
    (tmp_path / "file").touch()
    done = run(frames[0], flag, tmp_path / "file/out.png", code=1)
    assert "a file has that name" in done.stderr
    assert done.stdout == ""


def test_a_failed_write_outranks_a_bad_frame(run, frames, tmp_path):
    (tmp_path / "taken.png").mkdir()
    done = run(tmp_path / "absent.json", frames[0], "--plot", tmp_path / "taken.png", code=1)
    assert "Is a directory" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["taken.png"]


def test_a_broken_pipe_stops_the_run(run, frames):
    reader, writer = os.pipe()
    os.close(reader)
    done = run(*frames[:2], code=1, stdout=writer)
    os.close(writer)
    assert done.stderr.count("cannot write to standard output: Broken pipe") == 1


def test_a_device_that_is_not_here_is_refused(run, frames):
    done = run(frames[0], "--device", "cuda:99", code=2)
    assert "cuda" in done.stderr
    assert done.stdout == ""
