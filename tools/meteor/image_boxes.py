"""The 2D boxes, and the unknown obstacles that are placed on the ground from them."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from tools.meteor.params import Params
from tools.meteor.scores import peaks

LABELS = [
    "obstacle", "car", "truck", "bus", "bicycle", "motorcycle", "pedestrian", "road_paint", "traffic_light",
    "traffic_sign",
]  # fmt: skip


class ImageBox(NamedTuple):
    label: int
    score: float
    u: float
    v: float
    width: float
    height: float

    def json(self) -> dict[str, Any]:
        corners = [self.u - self.width / 2, self.v - self.height / 2, self.u + self.width / 2, self.v + self.height / 2]
        return {"label": LABELS[self.label], "label_id": self.label, "score": self.score, "box_xyxy": corners}


def image_boxes(outputs: Mapping[str, np.ndarray], slot: int, params: Params) -> list[ImageBox]:
    found = []
    for scale, stride in enumerate((4, 8, 16)):
        hm, reg = outputs[f"hm2d_s{scale}"][0, slot], outputs[f"reg2d_s{scale}"][0, slot]
        for score, label, row, column in peaks(hm.clip(-50, 50), params.det2d_threshold, params.det2d_topk):
            g = reg[:, row, column]
            cells = np.array([column + g[1], row + g[0], *np.exp(g[2:])])
            found.append(ImageBox(label, score, *(cells * stride).tolist()))
    return found


def place(box: ImageBox, k: np.ndarray, pose: np.ndarray, depth_mean: np.ndarray, ground_z: float) -> np.ndarray | None:
    """Where its foot meets the ground, or failing that, where the depth map puts its centre."""
    k, to_ego = k.astype(float), pose[:3, :3].T.astype(float)
    origin = -to_ego @ pose[:3, 3]

    def ray(v: float) -> np.ndarray:
        return to_ego @ [(box.u - k[0, 2]) / k[0, 0], (v - k[1, 2]) / k[1, 1], 1]

    foot = ray(box.v + box.height / 2)
    if foot[2] < -1e-6 and (reach := (ground_z - origin[2]) / foot[2]) > 0:
        point = (origin + reach * foot)[:2]
        if 1.5 < math.hypot(*point) < 60:
            return point
    row, column = np.clip([int((box.v + 0.35 * box.height) / 8), int(box.u / 8)], 0, np.subtract(depth_mean.shape, 1))
    window = np.sort(depth_mean[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3], None)
    depth = float(window[window.size // 2])
    return (origin + depth * ray(box.v))[:2] if 1.5 < depth < 50 else None


def unknown_obstacles(
    cameras: list[list[ImageBox]], inputs: Mapping[str, np.ndarray], depth_mean: np.ndarray, params: Params
) -> list[list[float]]:
    threshold = params.det2d_threshold if params.unk2d_threshold is None else params.unk2d_threshold
    candidates = [(slot, box) for slot, boxes in enumerate(cameras) for box in boxes]
    kept: list[list[float]] = []
    for slot, box in sorted(candidates, key=lambda candidate: -candidate[1].score):
        if box.label != 0 or box.score < threshold:
            continue
        point = place(box, inputs["K"][0, slot], inputs["T_cam_ego"][0, slot], depth_mean[slot], params.ground_z)
        if point is None or abs(point[0]) > 60 or abs(point[1]) > 25:
            continue
        if all(math.dist(point, other) > 1.5 for other in kept):
            kept.append(point.tolist())
    return kept
