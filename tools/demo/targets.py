"""What the network should say about one frame, for each frustum ray and each BEV cell."""

import math
from dataclasses import dataclass

import numpy as np

from tools.bevdet.config import CLASSES, HEADS
from tools.bevdet.geometry import Calibration
from tools.demo.config import DEMO
from tools.scenes.render import Truth

LEAST_VISIBILITY = 0.15  # objects more hidden than this are taught neither as present nor as absent
BOX_CHANNELS = sum(HEADS.values()) - HEADS["heatmap"]
SMALL = ("pedestrian", "traffic_cone")


@dataclass(frozen=True)
class RayTargets:
    """Each is [camera, row, column]."""

    label: np.ndarray  # 0 for background, else 1 + the class
    depth: np.ndarray  # where the ray passes nearest to its object's centre, so that features pool around that centre
    yaw: np.ndarray
    weight: np.ndarray  # evens out near and far objects; 0 on the background


@dataclass(frozen=True)
class CellTargets:
    """Each is [channels, y, x]."""

    heat: np.ndarray  # exactly 1 in an object's own cell
    judged: np.ndarray  # 0 around hidden objects
    box: np.ndarray  # the heads before the heatmap, in order
    weight: np.ndarray  # of `box`; sums to 1 over a vehicle


def ray_targets(rig: list[Calibration], owners: np.ndarray, objects: list[Truth]) -> RayTargets:
    table = np.array([[0, 0, 0, 0]] + [[*o.center[:2], o.yaw, 1 + CLASSES.index(o.label)] for o in objects])[owners]
    rows, columns = (
        (np.linspace(0, size - 1, count) + crop) / DEMO.resize
        for size, count, crop in zip(DEMO.input_size, DEMO.feature_size, DEMO.crop, strict=True)
    )
    pixels = np.stack([*np.meshgrid(columns, rows), np.ones(DEMO.feature_size)], -1)
    rays = np.stack([pixels @ (camera.rotation @ np.linalg.inv(camera.intrinsics))[:2].T for camera in rig])
    to_centre = table[..., :2] - np.array([camera.translation[:2] for camera in rig])[:, None, None]
    depth = (to_centre * rays).sum(-1) / (rays * rays).sum(-1)
    weight = (owners > 0) * np.bincount(owners.ravel())[owners] ** -0.7
    return RayTargets(table[..., 3].astype(np.int64), *(a.astype(np.float32) for a in (depth, table[..., 2], weight)))


def cell_targets(objects: list[Truth]) -> CellTargets:
    side = DEMO.grid.cells
    heat, box = np.zeros((len(CLASSES), side, side), np.float32), np.zeros((BOX_CHANNELS, side, side), np.float32)
    judged, weight = np.ones((1, side, side), np.float32), np.zeros((1, side, side), np.float32)
    for item in objects:
        x, y = ((value - DEMO.grid.start) / DEMO.grid.step for value in item.center[:2])
        if not (0 <= x < side and 0 <= y < side):
            continue
        radius, sigma, importance = (3, 0.9, 0.5) if item.label in SMALL else (4, 1.4, 1.0)
        rows, columns = (slice(max(int(at) - radius, 0), min(int(at) + radius + 1, side)) for at in (y, x))
        cell_y, cell_x = np.mgrid[rows, columns]
        squared = (cell_x + 0.5 - x) ** 2 + (cell_y + 0.5 - y) ** 2
        if item.visibility < LEAST_VISIBILITY:
            judged[0, rows, columns] *= squared > (1.5 * sigma) ** 2
            continue
        plane = heat[CLASSES.index(item.label)]
        plane[rows, columns] = np.maximum(plane[rows, columns], 0.99 * np.exp(-squared / (2 * sigma**2)))
        plane[int(y), int(x)] = 1
        # The decode has no peak test, so every warm cell must point at the centre for NMS to merge them.
        share = np.exp(-squared / (2 * (1.2 * sigma) ** 2))
        share *= importance / share.sum()
        mine = share > weight[0, rows, columns]
        constants = [item.center[2], *np.log(item.size), math.sin(item.yaw), math.cos(item.yaw), *item.velocity]
        values = np.stack(np.broadcast_arrays(x - cell_x, y - cell_y, *constants))
        box[:, rows, columns] = np.where(mine, values, box[:, rows, columns])
        weight[0, rows, columns] = np.where(mine, share, weight[0, rows, columns])
    return CellTargets(heat, judged, box, weight)
