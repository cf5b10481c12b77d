"""A small drive in which no two images are alike, and what reading it must give."""

import json
import math
import zlib
from typing import NamedTuple

import cv2
import numpy as np
import pytest
from mcap.writer import CompressionType, Writer

from tools.drives.bag import STORE
from tools.drives.recording import START_NS, Frame, Recording, read_image
from tools.scenes.rig import load_rig, perturbed, resized
from tools.scenes.world import Motion, pose_matrices

SIX = tuple(load_rig("demo6"))
EIGHT = tuple(load_rig("demo8"))
SIZE = (64, 36)
MOTION = Motion(1200.0, -800.0, 2.9, speed=8.0, yaw_rate=0.6)  # The heading passes 180 degrees.
INTERVAL_S = 0.1
CHORD_SPEED = 2 * MOTION.speed / MOTION.yaw_rate * math.sin(MOTION.yaw_rate * INTERVAL_S / 2) / INTERVAL_S


class Reading(NamedTuple):
    frames: list
    messages: str


def pose_at(time_ns):
    return pose_matrices(MOTION.at((time_ns - START_NS) / 1e9))


def small_recording(folder, length=6, preset="demo6"):
    rig, frames = perturbed(resized(load_rig(preset), SIZE), 1), []
    for index in range(length):
        images = {name: folder / f"{index}_{name}.jpg" for name in rig}
        for number, path in enumerate(images.values()):
            cv2.imwrite(str(path), np.random.default_rng([index, number]).integers(0, 256, (*SIZE[::-1], 3), np.uint8))
        time_ns = START_NS + round(index * INTERVAL_S * 1e9)
        frames.append(Frame(time_ns, pose_at(time_ns), MOTION.speed, images))
    return Recording(rig, frames)


def write_frames(folder, recording, name="{:03d}.json", **stream):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(recording.frames):
        (x, y), yaw = frame.world_from_ego[:2, 3], math.atan2(frame.world_from_ego[1, 0], frame.world_from_ego[0, 0])
        pose = {"x": x, "y": y, "z": 0, "roll": 0, "pitch": 0, "yaw": yaw}
        content = {
            "images": {camera: str(path) for camera, path in frame.images.items()},
            "calibration": {"cameras": {camera: value.to_json() for camera, value in recording.rig.items()}},
            "ego_speed": frame.speed,
            "stream": {"timestamp_s": (frame.time_ns - START_NS) / 1e9, "T_world_from_ego": pose, **stream},
        }
        (folder / name.format(index)).write_text(json.dumps(content))
    return folder


def edit_json(path, edit):
    content = json.loads(path.read_text())
    edit(content)
    path.write_text(json.dumps(content))


def write_mcap(path, messages, compression="none", **options):
    """By the `mcap` library, which unlike `rosbags` has lz4, checksums and chunks of any size."""
    with path.open("wb") as file:
        writer, channels = Writer(file, compression=CompressionType[compression.upper()], **options), {}
        writer.start("ros2")
        for topic, time_ns, content in messages:
            kind = content.__msgtype__
            if topic not in channels:
                channels[topic] = writer.register_channel(topic, "cdr", writer.register_schema(kind, "ros2msg", b""))
            writer.add_message(channels[topic], time_ns, bytes(STORE.serialize_cdr(content, kind)), time_ns)
        writer.finish()
    return path


def without(messages, *parts):
    return [message for message in messages if not any(part in message.topic for part in parts)]


def crc(bgr):
    return zlib.crc32(np.ascontiguousarray(bgr[..., ::-1]))


def near(matrix, tolerance=1e-6):
    return pytest.approx(np.ravel(matrix).tolist(), abs=tolerance)


def assert_cameras(got, frame, rig):
    assert list(got["cameras"]) == list(rig)
    for name, camera in rig.items():
        assert got["cameras"][name] == {
            "size": list(camera.size),
            "crc": crc(read_image(frame.images[name])),
            "intrinsics": near(camera.intrinsics),
            "mounting": near(camera.ego_from_camera),
        }


def assert_recording(frames, recording, speed=MOTION.speed, start_ns=START_NS):
    assert [got["time_ns"] - start_ns for got in frames] == [frame.time_ns - START_NS for frame in recording.frames]
    assert [got["reset"] for got in frames] == [True] + [False] * (len(frames) - 1)
    for got, frame in zip(frames, recording.frames, strict=True):
        assert_cameras(got, frame, recording.rig)
        assert got["pose"] == near(frame.world_from_ego)
        assert got["speed"] == pytest.approx(speed, abs=1e-5)


def first(recording, count):
    return Recording(recording.rig, recording.frames[:count])
