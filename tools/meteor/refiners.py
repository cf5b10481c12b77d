"""The last stage of the network: bounded corrections to the lanes, the boxes and the plan."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tools.meteor.config import AHEAD, Config
from tools.meteor.layers import WindowMean, down, mlp, pair, point, resize, unit


class MapRefiner(nn.Module):
    """A U-Net over one or two maps of logits, and a channel that tells how far ahead each row lies."""

    def __init__(self, channels: int, widths: Sequence[int], bound: float):
        super().__init__()
        self.bound, self.levels = bound, len(widths) - 1
        self.stem = nn.Sequential(*unit(channels + 1, widths[0]))
        for i in range(1, len(widths)):
            self.add_module(f"d{i}", down(widths[i - 1], widths[i]))
            self.add_module(f"u{i}", point(widths[i], widths[i - 1]))
            if i < self.levels:
                self.add_module(f"m{i}", pair(widths[i], widths[i]))
        self.out = nn.Sequential(*unit(widths[0], widths[0]), point(widths[0], channels))

    def forward(self, *maps: Tensor) -> Any:
        x = maps[0] if len(maps) == 1 else torch.cat(maps, 1)
        n, _, h, w = x.shape
        ahead = (AHEAD - (torch.arange(h, device=x.device, dtype=x.dtype) + 0.5) * (2 * AHEAD / h)) / AHEAD
        ahead = ahead.view(1, 1, h, 1).expand(1, 1, h, w).contiguous().expand(n, 1, h, w)
        pyramid = [self.stem(torch.cat([x, ahead], 1))]
        for i in range(1, self.levels + 1):
            pyramid.append(getattr(self, f"d{i}")(pyramid[-1]))
        y = pyramid.pop()
        for i in range(self.levels, 0, -1):
            finer = pyramid.pop()
            y = finer + resize(getattr(self, f"u{i}")(y), finer.shape[2:])
            y = getattr(self, f"m{i - 1}")(y) if i > 1 else self.out(y)
        y = self.bound * torch.tanh(y / self.bound)
        return x + y if len(maps) == 1 else (maps[0] + y[:, :2], maps[1] + y[:, 2:])


class PlanRefiner(nn.Module):
    def __init__(self, config: Config):
        super().__init__()
        state, hidden = 42 + 1 + config.bev_channels, config.width(256)
        self.mean = WindowMean(config.bev, (1, 1))
        self.norm, self.mlp = nn.LayerNorm(state), mlp(state, hidden, hidden, 36)

    def forward(self, plan: Tensor, v0: Tensor, fused: Tensor) -> Tensor:
        scene = self.mean.of(fused).flatten(1)
        state = torch.cat([plan.float(), v0.view(-1, 1).float(), scene.float()], 1)
        shift = torch.tanh(self.mlp(self.norm(state))) * 3.0
        result = plan.clone().float()
        result[:, :36] = plan[:, :36].float() + shift
        return result


class Refiners(nn.Module):
    def __init__(self, config: Config):
        super().__init__()
        self.seg = MapRefiner(9, [config.width(released) for released in (48, 96, 144, 192, 192)], 8.0)
        self.box = MapRefiner(8, [config.width(released) for released in (32, 64, 96, 128)], 6.0)
        self.e2e = PlanRefiner(config)

    def forward(
        self, lane: Tensor, hm: Tensor, reg: Tensor, plan: Tensor, v0: Tensor, fused: Tensor
    ) -> tuple[Tensor, ...]:
        lane = self.seg(lane.clamp(-20.0, 20.0))
        hm, reg = self.box(hm.clamp(-15.0, 15.0), reg.clamp(-20.0, 20.0))
        return lane, hm, reg, self.e2e(plan, v0, fused)
