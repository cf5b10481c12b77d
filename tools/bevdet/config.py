"""BEVDet's interface, and the sizes that may differ from one model to another."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

CAMERAS = ["CAM_FRONT_LEFT", "CAM_FRONT", "CAM_FRONT_RIGHT", "CAM_BACK_LEFT", "CAM_BACK", "CAM_BACK_RIGHT"]
CLASSES = [
    "car", "truck", "construction_vehicle", "bus", "trailer",
    "barrier", "motorcycle", "bicycle", "pedestrian", "traffic_cone",
]  # fmt: skip
TABLES = ["ranks_depth", "ranks_feat", "ranks_bev", "interval_starts", "interval_lengths"]
INPUTS = ["images", "mean", "std", "cam_params", *TABLES, "adj_feats", "transforms", "flag"]
HEADS = {"reg": 2, "height": 1, "dim": 3, "rot": 2, "vel": 2, "heatmap": len(CLASSES)}
HEAD_OUTPUTS = [f"{name}_0" for name in HEADS]
OUTPUTS = [*HEAD_OUTPUTS, "curr_bevfeat"]
MEAN, STD = [123.675, 116.28, 103.53], [58.395, 57.12, 57.375]  # applied to B, G, R in this order
CAMERA_PARAMETERS = 27
HISTORY_SLOTS = 8


class Axis(NamedTuple):
    start: float
    end: float
    step: float

    @property
    def cells(self) -> int:
        return round((self.end - self.start) / self.step)


@dataclass(frozen=True)
class Config:
    """Sizes are (height, width)."""

    source_size: tuple[int, int]
    input_size: tuple[int, int]
    crop: tuple[int, int]
    stride: int
    depth: Axis
    grid: Axis  # both x and y
    z: Axis
    channels: int
    nms_factors: tuple[float, ...]

    @property
    def resize(self) -> np.float32:
        return np.float32(self.input_size[1]) / np.float32(self.source_size[1])

    @property
    def feature_size(self) -> tuple[int, int]:
        return self.input_size[0] // self.stride, self.input_size[1] // self.stride

    @property
    def bev_shape(self) -> tuple[int, int, int]:
        return self.channels, self.grid.cells, self.grid.cells


RELEASED = Config(
    source_size=(900, 1600),
    input_size=(256, 704),
    crop=(140, 0),
    stride=16,
    depth=Axis(1.0, 60.0, 0.5),
    grid=Axis(-51.2, 51.2, 0.8),
    z=Axis(-5.0, 3.0, 8.0),
    channels=80,
    nms_factors=(1.0, 0.7, 0.7, 0.4, 0.55, 1.1, 1.0, 1.0, 1.5, 3.5),
)
