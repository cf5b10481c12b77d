"""Inputs to trace and to balance a stand-in with."""

import math

import torch
from torch import Tensor

from tools.meteor.config import CAMERAS, RELEASED, Config

SPEED = 8.0
# The training rig, rounded: x, y, z in metres; yaw and upward pitch in degrees; fx, fy, cx, cy at the released size.
RIG = (
    (1.07, 0.25, 1.87, 0.3, 1.2, 335.4, 292.1, 373.0, 219.6),
    (0.86, 0.69, 1.92, 61.0, -25.2, 335.4, 292.1, 373.0, 219.6),
    (0.81, -0.22, 1.98, -62.6, -24.0, 335.4, 292.1, 373.0, 219.6),
    (0.25, 0.36, 1.92, -179.5, -1.3, 335.4, 292.1, 373.0, 219.6),
    (0.62, 0.68, 1.93, 118.3, -27.0, 335.4, 292.1, 373.0, 219.6),
    (0.55, -0.21, 1.98, -118.2, -25.8, 335.4, 292.1, 373.0, 219.6),
    (1.21, 0.29, 1.86, 0.5, 1.1, 1414.7, 1240.9, 376.7, 222.7),
    (0.01, 0.29, 1.88, 179.6, -2.5, 1412.3, 1233.7, 403.1, 250.3),
)


def _patches(config: Config) -> Tensor:
    generator, (height, width) = torch.Generator().manual_seed(0), config.image
    images = torch.zeros(len(CAMERAS), 3, height, width, dtype=torch.int32)
    for side, span in ((48, 128), (16, 64), (4, 40), (1, 24)):
        shape = (len(CAMERAS), 3, math.ceil(height / side), math.ceil(width / side))
        tiles = torch.randint(span, shape, generator=generator, dtype=torch.int32)
        images += tiles.repeat_interleave(side, 2).repeat_interleave(side, 3)[..., :height, :width]
    return images.to(torch.uint8)


def example_inputs(config: Config) -> tuple[Tensor, ...]:
    """Random patches of several sizes, seen by the training rig."""
    intrinsics, poses = torch.eye(3).repeat(len(CAMERAS), 1, 1), torch.eye(4).repeat(len(CAMERAS), 1, 1)
    for i, (x, y, z, yaw, pitch, fx, fy, cx, cy) in enumerate(RIG):
        a, b = math.radians(yaw), math.radians(pitch)
        ahead = torch.tensor([math.cos(a) * math.cos(b), math.sin(a) * math.cos(b), math.sin(b)])
        right = torch.tensor([math.sin(a), -math.cos(a), 0.0])
        poses[i, :3, :3] = torch.stack([right, torch.linalg.cross(ahead, right), ahead])
        poses[i, :3, 3] = -poses[i, :3, :3] @ torch.tensor([x, y, z])
        intrinsics[i, :2] = torch.tensor([[fx, 0.0, cx], [0.0, fy, cy]]) * (config.image[0] / RELEASED.image[0])
    return _patches(config)[None], intrinsics[None], poses[None], torch.tensor([SPEED])
