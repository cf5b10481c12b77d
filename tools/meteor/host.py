"""All that follows the network: from its raw outputs and a stream's past to the result."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tools.meteor import agents, lanes
from tools.meteor.config import CAMERAS
from tools.meteor.image_boxes import image_boxes, unknown_obstacles
from tools.meteor.params import Params
from tools.meteor.scores import sigmoid, softmax

LIGHTS = ["none", "green", "yellow", "red"]
Arrays = Mapping[str, np.ndarray]


@dataclass
class Stream:
    mode: int | None = None
    tracks: list[agents.Agent] = field(default_factory=list)
    accumulator: lanes.Accumulator | None = None

    def detections(self, outputs: Arrays, params: Params) -> dict[str, Any]:
        boxes = agents.boxes(outputs["hm"][0], outputs["reg"][0], params)
        if params.yaw_smoothing:
            boxes = self.tracks = [box | {"yaw": agents.smoothed_yaw(box, self.tracks)} for box in boxes]
        healthy = agents.is_healthy(outputs["stationary"])
        stationary = outputs["stationary"][0, 0] if healthy else None
        moving = [box | agents.motion(box, outputs["traj"][0], stationary, params) for box in boxes]
        return {"detections": moving, "stationary_head_healthy": healthy}

    def plan(self, ego: np.ndarray, params: Params) -> dict[str, Any]:
        logits, paths = ego[36:39].copy(), ego[:36].reshape(3, 6, 2).tolist()
        if self.mode is not None:
            logits[self.mode] += params.mode_hysteresis
        self.mode = int(logits.argmax()) if logits.max() - logits[0] >= params.straight_margin else 0
        plan = {"mode": self.mode, "mode_probs": softmax(logits).tolist(), "mode_logits": ego[36:39].tolist()}
        controls = {"steer": float(ego[39]), "accel": float(ego[40]), "brake_prob": float(sigmoid(ego[41]))}
        plan |= {"paths": paths, **controls, "dt": 0.5}
        return {"trajectory": paths[self.mode], "columns": ["x", "y"], "plan": plan}

    def lane(self, outputs: Arrays, pose: np.ndarray | None, params: Params) -> dict[str, Any]:
        lane = outputs["lane"][0]
        if params.seg_fuse and pose is None:
            self.accumulator = None
        if params.seg_fuse and pose is not None:
            self.accumulator = lanes.accumulate(outputs["lane_logit"][0], pose, self.accumulator)
            lane = lanes.fused(lane, self.accumulator.evidence)
        return {"lane": lanes.thinned(lane) if params.thin_road_edge else lane, "lane_classes": lanes.CLASSES}


def _in_images(inputs: Arrays, outputs: Arrays, params: Params) -> dict[str, Any]:
    cameras = [image_boxes(outputs, slot, params) for slot in range(len(CAMERAS))]
    hidden = {int(label) for label in params.det2d_hide.split(",") if label}
    shown = [[box.json() for box in boxes if box.label not in hidden] for boxes in cameras]
    obstacles = unknown_obstacles(cameras, inputs, outputs["depth_mean"][0], params) if params.unk2d else []
    light = int(outputs["tl"].argmax())
    return {
        "detections_2d": dict(zip(CAMERAS, shown, strict=True)),
        "unknown_obstacles": obstacles,
        "traffic_light": {"state": LIGHTS[light], "state_id": light, "probs": softmax(outputs["tl"][0]).tolist()},
    }


def _planar_pose(stream: Mapping[str, Any]) -> np.ndarray | None:
    if matrix := stream.get("T_world_from_ego"):
        return np.array([matrix[0][3], matrix[1][3], math.atan2(matrix[1][0], matrix[0][0])], np.float32)
    return np.array(stream["pose"], np.float32) if "pose" in stream else None


def dense_heads(outputs: Arrays) -> dict[str, np.ndarray]:
    heads = {name: outputs[name][0] for name in ("seg2d", "depth", "depth_mean")}
    heads["occupancy"] = outputs["occ"][0].argmax(0).astype(np.uint8)
    return heads | {"risk": sigmoid(outputs["risk"][0, 0]), "stationary": outputs["stationary"][0, 0]}


class Host:
    def __init__(self, max_streams: int = 16):
        self.max_streams = max_streams
        self.streams: dict[str, Stream] = {}  # least recently used first

    def _stream(self, given: Mapping[str, Any]) -> Stream:
        if not given:
            return Stream()
        name = given.get("id", "default")
        known = self.streams.pop(name, None)
        if len(self.streams) == self.max_streams:
            del self.streams[next(iter(self.streams))]
        self.streams[name] = Stream() if known is None or given.get("reset") else known
        return self.streams[name]

    def result(self, frame: Mapping[str, Any], inputs: Arrays, outputs: Arrays) -> dict[str, Any]:
        """The JSON without `meta` and `timing_ms`, and with `lane` as an array."""
        params, given = Params(**frame.get("params", {})), frame.get("stream", {})
        stream = self._stream(given)
        return {
            **stream.detections(outputs, params),
            **stream.plan(outputs["ego"][0], params),
            **stream.lane(outputs, _planar_pose(given), params),
            **_in_images(inputs, outputs, params),
        }
