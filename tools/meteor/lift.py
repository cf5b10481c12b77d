"""From the cameras to the ground: each cell averages the cameras that see it, weighted by their depth estimates."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from tools.meteor.config import AHEAD, CAMERAS, DEPTH_BINS, LEFT, Config


def ground_points(config: Config) -> Tensor:
    """The centre of each cell, as (x, y, 0, 1)."""
    rows, columns = config.lift
    x, y = AHEAD - AHEAD / rows, LEFT - LEFT / columns
    ground = torch.zeros(rows, columns, 4)
    ground[..., 0] = torch.linspace(x, -x, rows)[:, None]
    ground[..., 1] = torch.linspace(y, -y, columns)
    ground[..., 3] = 1.0
    return ground.view(-1, 4)


def _geometry(config: Config, ground: Tensor, intrinsics: Tensor, poses: Tensor) -> tuple[Tensor, ...]:
    """All that depends on the calibration alone."""
    n = poses.shape[0] * poses.shape[1]  # A traced size keeps the Expand out of the constant.
    points = poses.reshape(n, 4, 4) @ ground.t().unsqueeze(0).expand(n, 4, ground.shape[0])
    xyz = [points[:, i] for i in range(3)]
    k = intrinsics.reshape(len(CAMERAS), 3, 3)
    seen, depth = xyz[2] > 0.5, xyz[2].clamp(min=0.5)
    pixel = [k[:, i, i].unsqueeze(-1) * xyz[i] / depth + k[:, i, 2].unsqueeze(-1) for i in (0, 1)]
    axes = list(zip(pixel, reversed(config.image), strict=True))
    for p, size in axes:
        seen = seen & (p >= 0) & (p < size)
    distance = (xyz[0] * xyz[0] + xyz[1] * xyz[1] + xyz[2] * xyz[2]).sqrt()
    seen = seen & (distance < 90.0)
    grid = [(p / (size - 1) * 2 - 1).clamp(-2, 2) for p, size in axes]
    position = ((distance - 1.0) / 1.25).clamp(0, DEPTH_BINS - 1 - 1e-4)
    low = position.floor().long()
    return torch.stack(grid, -1).unsqueeze(2), seen, low, (position - low.float()).unsqueeze(1)


def lift(config: Config, ground: Tensor, depth: Tensor, context: Tensor, intrinsics: Tensor, poses: Tensor) -> Tensor:
    with torch.autocast(poses.device.type, enabled=False):  # Pixel positions overflow float16.
        grid, seen, low, fraction = _geometry(config, ground, intrinsics, poses)
    context, depth = (functional.grid_sample(t, grid, align_corners=False).squeeze(-1) for t in (context, depth))
    near = depth.gather(1, low.unsqueeze(1))
    far = depth.gather(1, (low + 1).clamp(max=DEPTH_BINS - 1).unsqueeze(1))
    weight = near * (1 - fraction) + far * fraction + 0.05
    weight = weight * seen.unsqueeze(1).to(weight.dtype)
    channels, cells = context.shape[1], math.prod(config.lift)
    weight = weight.view(1, len(CAMERAS), 1, cells)
    total = (context.view(1, len(CAMERAS), channels, cells) * weight).sum(1)
    return (total / weight.sum(1).clamp(min=1e-4)).view(1, channels, *config.lift)
