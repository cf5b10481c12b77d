"""The road users: boxes on the ground, their futures, and whether they stand."""

import math
from typing import Any

import cv2
import numpy as np

from tools.meteor.config import AHEAD, LEFT
from tools.meteor.params import Params
from tools.meteor.scores import peaks

LABELS = ["VEHICLE", "VRU"]
Agent = dict[str, Any]  # as in the result's JSON


def _overlap(a: Agent, b: Agent) -> float:
    """Around a's centre, where OpenCV's float32 corners are most exact."""
    shapes = [
        (np.subtract(box["center"], a["center"]).tolist(), box["size"], math.degrees(box["yaw"])) for box in (a, b)
    ]
    return cv2.intersectConvexConvex(cv2.boxPoints(shapes[0]), cv2.boxPoints(shapes[1]))[0]


def suppresses(kept: Agent, box: Agent, params: Params) -> bool:
    if kept["label_id"] != box["label_id"]:
        return False
    shared, a, b = _overlap(kept, box), math.prod(kept["size"]), math.prod(box["size"])
    iou, containment = shared / max(a + b - shared, 1e-6), shared / max(min(a, b), 1e-6)
    return iou > params.bev_nms_iou or containment > params.bev_nms_containment


def boxes(hm: np.ndarray, reg: np.ndarray, params: Params) -> list[Agent]:
    cell = np.float32(2 * AHEAD / hm.shape[1])
    kept: list[Agent] = []
    for score, label, row, column in peaks(hm, params.det3d_threshold, params.det3d_topk):
        g = reg[:, row, column]
        x, y = float(AHEAD - (row + g[0]) * cell), float(LEFT - (column + g[1]) * cell)
        box = {"label": LABELS[label], "label_id": label, "score": score, "center": [x, y]}
        box |= {"size": np.exp(g[2:4]).tolist(), "yaw": math.atan2(g[4], g[5])}
        wanted = score > (params.vehicle_threshold, params.vru_threshold)[label] and abs(x) <= 78
        if wanted and not any(suppresses(other, box, params) for other in kept):
            kept.append(box)
    return kept


def _wrap(angle: float) -> float:
    return (angle + math.pi) % (2 * math.pi) - math.pi


def smoothed_yaw(box: Agent, tracks: list[Agent]) -> float:
    """Most of the way to the nearest box of the last frame, whichever end of this one is its front."""
    track = min(tracks, key=lambda track: math.dist(track["center"], box["center"]), default=None)
    if not track or math.dist(track["center"], box["center"]) >= 2.5:
        return box["yaw"]
    turn = _wrap(box["yaw"] - track["yaw"])
    return track["yaw"] + 0.4 * (_wrap(turn + math.pi) if abs(turn) > math.pi / 2 else turn)


def is_healthy(stationary: np.ndarray) -> bool:
    values = stationary[np.isfinite(stationary)].astype(float)
    return bool(values.size and values.std() >= 0.05 and np.ptp(values) >= 0.2)


def motion(box: Agent, traj: np.ndarray, stationary: np.ndarray | None, params: Params) -> dict[str, Any]:
    """Without a healthy `stationary` map, a box stands if its future ends near it."""
    (x, y), (rows, columns) = box["center"], traj.shape[1:]
    row, column = int((AHEAD - x) / (2 * AHEAD / rows)), int((LEFT - y) / (2 * LEFT / columns))
    if not (0 <= row < rows and 0 <= column < columns):
        return {"stationary": False, "future": None, "future_mode": None}
    mode = int(traj[36:, row, column].argmax())
    offsets = traj[:36, row, column].reshape(3, 6, 2)[mode]
    if stationary is None:
        stands = math.hypot(*offsets[-1]) < 0.5
    else:
        stands = bool(stationary[row, column] > params.stationary_logit_threshold)
    return {"stationary": stands, "future": (offsets + np.array([x, y])).tolist(), "future_mode": mode}
