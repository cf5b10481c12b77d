"""A publisher on Fast DDS plays a bag, and its subscriber gets what a replay of that bag writes."""

import base64
import json

import cv2
import numpy as np
import pytest
from pycocotools import mask as coco_mask

from tests.conftest import ROOT
from tests.drives.replay.drives import read_lines, read_mcap
from tests.drives.samples import first
from tests.drives.test_same_boxes import copy_demo
from tests.live.playing import PATIENT, connect, padded, payloads_in, results_of
from tests.models.meteor.runs import WEIGHTS as METEOR_WEIGHTS
from tools.drives.bag import STORE, messages_of
from tools.drives.recording import read_recording
from tools.live.messages import time_ns_of
from tools.live.system import await_status, until


def findings(line):
    return {key: value for key, value in line.items() if key not in ("replay", "timestamp_ns", "timing_ms", "meta")}


def corners(detection):
    box = detection.bbox
    x, y = box.center.position.x, box.center.position.y
    return [x - box.size_x / 2, y - box.size_y / 2, x + box.size_x / 2, y + box.size_y / 2]


def guess(detection):
    return detection.results[0].hypothesis.class_id, pytest.approx(detection.results[0].hypothesis.score)


@pytest.fixture
def replay(tiercel, bag, tmp_path):
    def replay(model, messages, *flags):
        outs = "--out", tmp_path / "out.jsonl", "--out", tmp_path / "out.mcap"
        tiercel("replay", model, bag(messages), "--threads", 1, *outs, *flags)
        return read_lines(tmp_path / "out.jsonl"), tmp_path / "out.mcap"

    return replay


@pytest.mark.parametrize("raw", [False, True], ids=["compressed", "raw"])
@pytest.mark.parametrize("whole", [False, pytest.param(True, marks=pytest.mark.full)], ids=["start", "whole"])
def test_bevdet_gives_the_boxes_of_replay(node, peer, replay, tmp_path, raw, whole):
    live, ros = node("bevdet", "--weights", "demo", *PATIENT), peer()
    recording = read_recording(ROOT / "demo/drive" if whole else copy_demo(tmp_path, list))
    messages = list(messages_of(recording, raw))
    lines, mcap = replay("bevdet", messages, "--weights", "demo")
    assert min(len(line["detections"]) for line in lines) >= 5

    *readers, diagnostics = connect(ros, messages, "/tiercel/objects", "/tiercel/markers", "/tiercel/result")
    objects, markers, results = results_of(ros, messages, *readers)
    assert [sample.payload for sample in objects] == padded(payloads_in(mcap, "/tiercel/objects"))
    assert [time_ns_of(readers[0].decode(each)) for each in objects] == [frame.time_ns for frame in recording.frames]
    for line, drawn, result in zip(lines, markers, results, strict=True):
        assert findings(json.loads(readers[2].decode(result).data)) == findings(line)
        clear, *shown = readers[1].decode(drawn).markers
        assert clear.action == clear.DELETEALL
        cubes = [[m.pose.position.x, m.pose.position.y, m.pose.position.z] for m in shown if m.type == m.CUBE]
        assert cubes == [pytest.approx(box["center"]) for box in line["detections"]]
        assert [m.text.split()[0] for m in shown if m.text] == [box["label"] for box in line["detections"]]

    status = await_status(diagnostics, lambda status: status.values["results"] == str(len(lines)))
    assert status.name == "tiercel: bevdet"
    assert (status.values["dropped_frames"], status.values["absent_cameras"]) == ("0", "")
    assert float(status.values["latency_ms"]) > float(status.values["model_ms"]) > 0
    live.await_log("CAM_BACK is /sensing/camera/camera4/image_raw")
    for remote in ros.remotes:
        if remote.kind == "writer" and remote.topic.startswith("rt/"):
            name = remote.type.replace("::dds_", "").replace("::", "/")[:-1]
            assert (remote.reliable, remote.user_data) == ("1", f"typehash={STORE.hash_rihs01(name)};")


def test_meteor(node, peer, replay):
    flags = "--weights", METEOR_WEIGHTS
    _, ros = node("meteor", *flags, *PATIENT), peer()
    recording = read_recording(ROOT / "demo/eight_cameras")
    messages = list(messages_of(recording))
    lines, mcap = replay("meteor", messages, *flags)
    names = "objects", "trajectory", "lane_map", "traffic_light", "markers", "camera/CAM_FRONT_WIDE/boxes"
    *readers, _ = connect(ros, messages, *(f"/tiercel/{name}" for name in names))
    samples = results_of(ros, messages, *readers)
    for reader, own in zip(readers[:2], samples, strict=False):
        assert [sample.payload for sample in own] == padded(payloads_in(mcap, reader.topic))

    line = lines[-1]
    grid, light, markers, boxes = (reader.decode(own[-1]) for reader, own in zip(readers[2:], samples[2:], strict=True))
    assert {time_ns_of(each) for each in (grid, light, boxes)} == {recording.frames[-1].time_ns}
    lane = cv2.imdecode(np.frombuffer(base64.b64decode(line["lane"]), np.uint8), cv2.IMREAD_UNCHANGED)
    assert len(np.unique(lane)) > 1
    assert np.array_equal(grid.data.reshape(grid.info.height, grid.info.width), lane[::-1, ::-1].T)
    origin = grid.info.origin.position
    assert (origin.x, origin.y, grid.info.resolution) == (line["meta"]["grid"]["x"][0], line["meta"]["grid"]["y"][0], 1)

    chances = dict(zip(("none", "green", "yellow", "red"), line["traffic_light"]["probs"], strict=True))
    assert {each.class_id: each.score for each in light.results} == pytest.approx(chances)
    assert light.results[0].class_id == line["traffic_light"]["state"]
    chosen = max((marker for marker in markers.markers if marker.ns == "plan"), key=lambda marker: marker.scale.x)
    assert [[point.x, point.y] for point in chosen.points[1:]] == [pytest.approx(at) for at in line["trajectory"]]

    [(_, marks)] = read_mcap(mcap)["/tiercel/camera/CAM_FRONT_WIDE/annotations"]
    outlines = [[each.points[0].x, each.points[0].y, each.points[2].x, each.points[2].y] for each in marks.points]
    assert [corners(each) for each in boxes.detections] == [pytest.approx(each) for each in outlines] != []
    wanted = line["detections_2d"]["CAM_FRONT_WIDE"]
    assert [guess(each) for each in boxes.detections] == [(each["label"], each["score"]) for each in wanted]


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_sam3(node, peer, replay, recording, sam3_weights):
    flags = "--weights", sam3_weights, "--prompt", "car", "--prompt", "señal", "--score-threshold", 0
    remap = "--ros-args", "-r", "~/input/image:=/sensing/camera/camera4/image_raw/compressed"
    _, ros = node("sam3", *flags, *remap), peer()
    messages = list(messages_of(first(recording, 1)))
    [line], _ = replay("sam3", messages, *flags, "--cameras", "image=camera4")
    *readers, _ = connect(ros, messages, "/tiercel/boxes", "/tiercel/masks")
    ros.play(messages)
    boxes, image = (reader.next() for reader in readers)

    wanted = [(answer["prompt"], each) for answer in line["results"] for each in answer["instances"]]
    assert [guess(each) for each in boxes.detections] == [(prompt, each["score"]) for prompt, each in wanted]
    assert [corners(each) for each in boxes.detections] == [pytest.approx(e["box_xyxy"], abs=1e-4) for _, e in wanted]
    masks = [coco_mask.decode(each["mask"]) for _, each in wanted]
    numbers = np.zeros(masks[0].shape, np.uint16)
    for index in sorted(range(len(masks)), key=lambda index: -int(masks[index].sum())):
        numbers[masks[index] > 0] = index + 1
    assert len(np.unique(numbers)) > 2
    assert np.array_equal(image.data.view(np.uint16).reshape(image.height, image.width), numbers)
    assert image.header == boxes.header == next(m.content.header for m in messages if "camera4/" in m.topic)

    spare = [writer for topic, writer in ros.writers.items() if "image_raw" in topic and "camera4" not in topic]
    until(lambda: not any(writer.matches for writer in spare), "the node to leave the other cameras alone")
