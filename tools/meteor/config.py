"""The released file's interface, and the sizes that a stand-in may change."""

import math
from dataclasses import dataclass

CAMERAS = [
    "CAM_FRONT_WIDE", "CAM_FRONT_LEFT", "CAM_FRONT_RIGHT", "CAM_BACK_WIDE", "CAM_BACK_LEFT", "CAM_BACK_RIGHT",
    "CAM_FRONT_NARROW", "CAM_BACK_NARROW",
]  # fmt: skip
INPUTS = ["imgs", "K", "T_cam_ego", "v0"]
OUTPUTS = [
    "lane", "depth", "seg2d", "hm", "reg", "hm2d_s0", "hm2d_s1", "hm2d_s2", "reg2d_s0", "reg2d_s1", "reg2d_s2",
    "ego", "occ", "traj", "stationary", "tl", "risk", "lane_logit", "depth_mean",
]  # fmt: skip
DEPTH_BINS = 64
AHEAD, LEFT = 80.0, 50.0  # metres from the ego to the edges of the map

Size = tuple[int, int]  # rows, columns


def strided(size: Size, stride: int) -> Size:
    return math.ceil(size[0] / stride), math.ceil(size[1] / stride)


@dataclass(frozen=True)
class Config:
    file_name: str
    image: Size
    bev: Size
    bev_channels: int
    thinning: int  # how many times narrower than the released ones the hidden layers are

    @property
    def lift(self) -> Size:
        return strided(self.bev, 2)

    def width(self, released: int) -> int:
        return max(8, 4 * math.ceil(released / self.thinning / 4))

    def around_ego(self, ahead: float, left: float) -> tuple[slice, slice]:
        """The rows and columns of the map that lie within so many metres."""
        rows, columns = round(ahead / AHEAD * self.bev[0] / 2), round(left / LEFT * self.bev[1] / 2)
        row, column = self.bev[0] // 2, self.bev[1] // 2
        return slice(row - rows, row + rows), slice(column - columns, column + columns)


RELEASED = Config("meteor_v157c3Z.onnx", image=(432, 768), bev=(800, 500), bev_channels=96, thinning=1)
REDUCED = Config("meteor_reduced.onnx", image=(144, 256), bev=(160, 100), bev_channels=12, thinning=16)
