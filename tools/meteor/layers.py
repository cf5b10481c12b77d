"""The blocks that the network is made of."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.meteor.config import Config, Size


def unit(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(True)]


def pair(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*unit(inputs, outputs), *unit(outputs, outputs))


def down(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(*unit(inputs, outputs, 2), pair(outputs, outputs))


def point(inputs: int, outputs: int) -> nn.Conv2d:
    return nn.Conv2d(inputs, outputs, 1)


def mlp(*widths: int) -> nn.Sequential:
    layers = [layer for a, b in pairwise(widths) for layer in (nn.Linear(a, b), nn.ReLU(True))]
    return nn.Sequential(*layers[:-1])


def resize(x: Tensor, size: tuple[int, ...]) -> Tensor:
    return functional.interpolate(x, size=size, mode="bilinear", align_corners=False)


def keep(module: nn.Module, **constants: Tensor) -> None:
    """Outside the state dict, so that they are exported as Constant nodes."""
    for name, value in constants.items():
        module.register_buffer(name, value, persistent=False)


class WindowMean(nn.Module):
    """Adaptive average pooling, as two matrix products. Through `of`, its nodes are named after the caller."""

    rows: Tensor
    columns: Tensor

    def __init__(self, source: Size, result: Size):
        super().__init__()
        keep(self, rows=self._averager(source[0], result[0]), columns=self._averager(source[1], result[1]))

    @staticmethod
    def _averager(n: int, m: int) -> Tensor:
        j, i = torch.arange(m)[:, None], torch.arange(n)[None]
        inside = ((i >= j * n // m) & (i < ((j + 1) * n + m - 1) // m)).double()
        return inside / inside.sum(1, keepdim=True)

    def of(self, x: Tensor) -> Tensor:
        return self.rows.to(x.dtype) @ (x @ self.columns.to(x.dtype).transpose(0, 1))

    forward = of


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int):
        super().__init__()
        self.conv1, self.bn1, self.relu = unit(inputs, outputs, stride)
        self.conv2, self.bn2, _ = unit(outputs, outputs)
        self.downsample = nn.Sequential(*unit(inputs, outputs, stride, kernel=1)[:2]) if stride > 1 else None

    def forward(self, x: Tensor) -> Tensor:
        y = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(y + (x if self.downsample is None else self.downsample(x)))


class TwoLevelDecoder(nn.Module):
    """Class logits at the size of its input. `skip` gives the `top` channels of the finest level."""

    def __init__(self, config: Config, inputs: int, skip: nn.Module, top: int, classes: int):
        super().__init__()
        half, quarter = config.width(192), config.width(320)
        self.skip, self.d1, self.d2 = skip, down(inputs, half), down(half, quarter)
        self.u1, self.m1, self.u2 = point(quarter, half), pair(half, half), point(half, top)
        self.out = nn.Sequential(*unit(top, top), point(top, classes))

    def forward(self, x: Tensor) -> Tensor:
        top, half = self.skip(x), self.d1(x)
        half = self.m1(half + resize(self.u1(self.d2(half)), half.shape[2:]))
        return self.out(top + resize(self.u2(half), top.shape[2:]))


class BoxStem(nn.Module):
    def __init__(self, inputs: int, outputs: int, coarse: int):
        super().__init__()
        self.stem, self.d8 = down(inputs, outputs), down(outputs, coarse)
        self.u, self.m = point(coarse, outputs), nn.Sequential(*unit(outputs, outputs))

    def forward(self, x: Tensor) -> Tensor:
        x = self.stem(x)
        return self.m(x + resize(self.u(self.d8(x)), x.shape[2:]))
