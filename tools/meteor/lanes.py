"""The lane map: fusion over time, and the thinning of road edges."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tools.meteor.config import AHEAD

CLASSES = ["bg", "road", "sidewalk", "crosswalk", "laneline", "stopline", "road_edge", "marking", "parking"]
ROAD_EDGE, DRIVABLE, THIN = 6, [1, 3, 4, 5], [3, 4, 5, 6]
FUSED_AHEAD = 45.0  # metres


class Accumulator(NamedTuple):
    evidence: np.ndarray  # [class, row, column]
    pose: np.ndarray  # float32 x, y, yaw


def source_cells(before: np.ndarray, now: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray] | None:
    """The row and column that each cell had before, in the fixed point of OpenCV 4's warpAffine. None after a jump."""
    dx, dy, turn = (now - before).tolist()
    c, s = math.cos(before[2]), math.sin(before[2])
    ahead, left = c * dx + s * dy, c * dy - s * dx
    if abs(ahead) + abs(left) >= 10 or abs(turn) >= 0.5:
        return None
    c, s, row, column, per_metre = math.cos(turn), math.sin(turn), shape[0] / 2, shape[1] / 2, shape[0] / (2 * AHEAD)
    rows, columns = np.indices(shape)

    def axis(*terms: float) -> np.ndarray:
        by_column, by_row, offset = np.array(terms, np.float32).tolist()
        return (np.rint(1024 * (by_row * rows + offset)) + np.rint(1024 * by_column * columns) + 512).astype(int) >> 10

    return (
        axis(-s, c, row + column * s - row * c - per_metre * ahead),
        axis(c, s, column - column * c - row * s - per_metre * left),
    )


def accumulate(logits: np.ndarray, pose: np.ndarray, past: Accumulator | None) -> Accumulator:
    top = logits.max(0)
    evidence = logits - (top + np.log(np.exp(logits - top).sum(0)))
    if past and (sources := source_cells(past.pose, pose, top.shape)):
        rows, columns = sources
        inside = (rows >= 0) & (rows < top.shape[0]) & (columns >= 0) & (columns < top.shape[1])
        evidence[:, inside] += np.float32(0.7) * past.evidence[:, rows[inside], columns[inside]]
    return Accumulator(evidence, pose)


def fused(lane: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    near = np.arange(len(lane))[:, None] >= (AHEAD - FUSED_AHEAD) * len(lane) / (2 * AHEAD)
    return np.where(near & ~np.isin(lane, THIN), evidence.argmax(0), lane)


def thinned(lane: np.ndarray) -> np.ndarray:
    by_road = sliding_window_view(np.pad(np.isin(lane, DRIVABLE), 1), (3, 3)).any((2, 3))
    return np.where((lane == ROAD_EDGE) & ~by_road, 0, lane)
