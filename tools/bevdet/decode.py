"""From head maps to boxes, in float64 and with the exact overlap."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tools.bevdet.config import Config

COLUMNS = "x y z_centre l w h yaw vx vy score label"


class Footprint(NamedTuple):
    x: float
    y: float
    length: float
    width: float
    yaw: float


def _turned(x: float, y: float, angle: float) -> tuple[float, float]:
    return x * math.cos(angle) - y * math.sin(angle), x * math.sin(angle) + y * math.cos(angle)


def overlap(a: Footprint, b: Footprint) -> float:
    """The shared area: b clipped by a's four sides, in a's own axes."""
    polygon = []
    for along, across in [(-1, -1), (1, -1), (1, 1), (-1, 1)]:
        x, y = _turned(along * b.length / 2, across * b.width / 2, b.yaw)
        polygon.append(_turned(x + b.x - a.x, y + b.y - a.y, -a.yaw))
    for axis, sign in [(0, 1), (0, -1), (1, 1), (1, -1)]:
        kept = []
        for p, q in zip(polygon, polygon[1:] + polygon[:1], strict=True):
            p_inside, q_inside = ((a.length, a.width)[axis] / 2 - sign * point[axis] for point in (p, q))
            if p_inside >= 0:
                kept.append(p)
            if p_inside * q_inside < 0:
                share = p_inside / (p_inside - q_inside)
                kept.append((p[0] + (q[0] - p[0]) * share, p[1] + (q[1] - p[1]) * share))
        polygon = kept
    return abs(sum(p[0] * q[1] - p[1] * q[0] for p, q in zip(polygon, polygon[1:] + polygon[:1], strict=True))) / 2


def iou(a: Footprint, b: Footprint) -> float:
    shared = overlap(a, b)
    return shared / max(a.length * a.width + b.length * b.width - shared, 1e-8)


def boxes(
    config: Config,
    heads: Sequence[np.ndarray],
    decode_threshold: float = 0.1,
    iou_threshold: float = 0.2,
    max_pre_nms: int = 500,
) -> np.ndarray:
    """Rows of COLUMNS after Scale-NMS, best first, before the final score filter."""
    reg, height, dim, rot, vel, heat = (head.astype(np.float64).reshape(head.shape[1], -1) for head in heads)
    score, label = 1 / (1 + np.exp(-heat.max(0))), heat.argmax(0)
    order = np.argsort(-score, kind="stable")[:max_pre_nms]
    grid, rows = config.grid, []
    survivors: list[Footprint] = []
    for cell in order[score[order] > decode_threshold]:
        x, y = (np.array([cell % grid.cells, cell // grid.cells]) + reg[:, cell]) * grid.step + grid.start
        size, yaw, factor = np.exp(dim[:, cell]), math.atan2(*rot[:, cell]), config.nms_factors[label[cell]]
        candidate = Footprint(x, y, size[0] * factor, size[1] * factor, yaw)
        if all(iou(survivor, candidate) <= iou_threshold for survivor in survivors):
            survivors.append(candidate)
            rows.append([x, y, height[0, cell], *size, yaw, *vel[:, cell], score[cell], label[cell]])
    return np.array(rows).reshape(-1, len(COLUMNS.split()))
