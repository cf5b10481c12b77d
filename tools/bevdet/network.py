"""The released model's layers, with batch norms folded and seeded random weights."""

import math

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import relu

from tools.bevdet.config import CAMERA_PARAMETERS, HEADS, HISTORY_SLOTS, RELEASED, Config
from tools.bevdet.geometry import depth_bins
from tools.bevdet.model import BevDet
from tools.bevdet.operators import cast

RELU_GAIN = 1.7  # the filter length that undoes a preceding ReLU
HEAD_GAINS = {"reg": 0.3, "height": 0.5, "dim": 0.3, "rot": 1.7, "vel": 1.7, "heatmap": 2.5}
HEAD_OFFSETS = {"reg": [0.5], "height": [0.8], "dim": [1.2, 0.5, 0.45], "heatmap": [-5.0]}
# Of roughly the size that a nuScenes rig gives cam_params.
CAMERA_MEAN = [
    1190, 1190, 815, 480, 0.4, 0, 0, 0, 0.4, -130, 0.5, 0, 0, 0.5, 1, 0, 0, 0, 1.1, 0, 0, 0, 0, 0, -0.9, 0, 1.5,
]  # fmt: skip
CAMERA_DEVIATION = [
    170, 170, 15, 20, 0.1, 0.1, 30, 0.1, 0.1, 30, 0.7, 0.2, 0.2, 0.7, 0.1,
    0.7, 0.1, 0.7, 0.6, 0.7, 0.1, 0.7, 0.4, 0.1, 0.2, 0.1, 0.1,
]  # fmt: skip


class Conv(nn.Conv2d):
    """`gain` is the length that seeded() gives each filter."""

    def __init__(
        self, inputs: int, outputs: int, kernel: int, stride: int = 1, dilation: int = 1, gain: float = RELU_GAIN
    ):
        super().__init__(inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation)
        self.gain = gain


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int, gain: float):
        super().__init__(inputs, outputs)
        self.gain = gain


def enlarged(x: Tensor, factor: float) -> Tensor:
    return functional.interpolate(x, scale_factor=factor, mode="bilinear", align_corners=True)


class Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int):
        super().__init__()
        self.conv1, self.conv2 = Conv(inputs, width, 1, gain=1.4), Conv(width, width, 3, stride)
        self.conv3 = Conv(width, 4 * width, 1, gain=0.7)
        self.skip = Conv(inputs, 4 * width, 1, stride, gain=1.25) if inputs != 4 * width else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return relu(self.conv3(relu(self.conv2(relu(self.conv1(x))))) + self.skip(x))


class Basic(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int = 1):
        super().__init__()
        self.conv1, self.conv2 = Conv(inputs, outputs, 3, stride, gain=1.4), Conv(outputs, outputs, 3, gain=0.9)
        self.skip = Conv(inputs, outputs, 3, stride, gain=1.25) if stride != 1 else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return relu(self.conv2(relu(self.conv1(x))) + self.skip(x))


class Backbone(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = Conv(3, 64, 7, 2, gain=2.5)
        self.stages, inputs = nn.ModuleList(), 64
        for width, count, stride in [(64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2)]:
            rest = [Bottleneck(4 * width, width, 1) for _ in range(count - 1)]
            self.stages.append(nn.Sequential(Bottleneck(inputs, width, stride), *rest))
            inputs = 4 * width

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        c4 = self.stages[2](self.stages[1](self.stages[0](functional.max_pool2d(relu(self.stem(x)), 3, 2, 1))))
        return c4, self.stages[3](c4)


class ImageNeck(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.from4, self.from5 = Conv(1024, 512, 1, gain=0.8), Conv(2048, 512, 1, gain=0.8)
        self.smooth = Conv(512, 512, 3, gain=1.0)

    def forward(self, c4: Tensor, c5: Tensor) -> Tensor:
        fine, coarse = self.from4(c4), self.from5(c5)
        return self.smooth(fine + functional.interpolate(coarse, size=fine.shape[2:], mode="nearest"))


class CameraGate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.fc1, self.fc2 = Linear(CAMERA_PARAMETERS, 512, 1.0), Linear(512, 512, RELU_GAIN)
        self.squeeze, self.expand = Conv(512, 512, 1, gain=1.0), Conv(512, 512, 1)

    def forward(self, x: Tensor, camera: Tensor) -> Tensor:
        code = self.fc2(relu(self.fc1(camera))).unsqueeze(2).unsqueeze(3)
        return x * torch.sigmoid(self.expand(relu(self.squeeze(code))))


class Pyramid(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.branches = nn.ModuleList([Conv(512, 96, 1)] + [Conv(512, 96, 3, dilation=d) for d in (6, 12, 18)])
        self.whole, self.merge = Conv(512, 96, 1), Conv(480, 512, 1)

    def forward(self, x: Tensor) -> Tensor:
        parts = [relu(branch(x)) for branch in self.branches]
        pooled = relu(self.whole(functional.adaptive_avg_pool2d(x, 1)))
        parts.append(functional.interpolate(pooled, size=parts[3].shape[2:], mode="bilinear", align_corners=True))
        return relu(self.merge(torch.cat(parts, 1)))


class DepthNet(nn.Module):
    def __init__(self, config: Config):
        super().__init__()
        self.norm = nn.BatchNorm1d(CAMERA_PARAMETERS)
        self.reduce = Conv(512, 512, 3, gain=2.5)
        self.context_gate, self.depth_gate = CameraGate(), CameraGate()
        self.context = Conv(512, config.channels, 1, gain=12.0)
        self.blocks = nn.Sequential(*[Basic(512, 512) for _ in range(3)])
        self.pyramid = Pyramid()
        self.logits = Conv(512, config.depth.cells, 1, gain=6.0)

    def norm_tensors(self) -> list[Tensor]:
        return [getattr(self.norm, name) for name in ("running_mean", "running_var", "weight", "bias")]

    def forward(self, x: Tensor, cam_params: Tensor) -> tuple[Tensor, Tensor]:
        # In float32 even when the network is not: focal lengths need the digits.
        mean, variance, scale, offset = (cast(tensor, torch.float32) for tensor in self.norm_tensors())
        camera = functional.batch_norm(cam_params.reshape(-1, CAMERA_PARAMETERS), mean, variance, scale, offset)
        camera = cast(camera, x.dtype)
        x = relu(self.reduce(x))
        feat = self.context(self.context_gate(x, camera))
        return self.logits(self.pyramid(self.blocks(self.depth_gate(x, camera)))).softmax(1), feat


class BevBackbone(nn.Module):
    def __init__(self, config: Config):
        super().__init__()
        widths = [((1 + HISTORY_SLOTS) * config.channels, 160), (160, 320), (320, 640)]
        self.stages = nn.ModuleList(nn.Sequential(Basic(a, b, 2), Basic(b, b)) for a, b in widths)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        fine = self.stages[0](x)
        return fine, self.stages[2](self.stages[1](fine))


class BevNeck(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.mix1, self.mix2 = Conv(800, 512, 3), Conv(512, 512, 3)
        self.wide, self.out = Conv(512, 256, 3), Conv(256, 256, 1)

    def forward(self, fine: Tensor, coarse: Tensor) -> Tensor:
        x = relu(self.mix2(relu(self.mix1(torch.cat([fine, enlarged(coarse, 4.0)], 1)))))
        return self.out(relu(self.wide(enlarged(x, 2.0))))


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.shared = Conv(256, 64, 3, gain=1.0)
        self.branches = nn.ModuleDict()
        for name, channels in HEADS.items():
            self.branches[name] = nn.Sequential(
                Conv(64, 64, 3), nn.ReLU(), Conv(64, channels, 3, gain=HEAD_GAINS[name])
            )

    def forward(self, x: Tensor) -> tuple[Tensor, ...]:
        x = relu(self.shared(x))
        return tuple(branch(x) for branch in self.branches.values())


class StandIn(BevDet):
    """Also runs after .half(), .cuda() and in channels-last form, and can be captured in a CUDA graph."""

    def __init__(self, config: Config):
        super().__init__(config)
        self.backbone, self.image_neck, self.depth_net = Backbone(), ImageNeck(), DepthNet(config)
        self.bev_backbone, self.bev_neck, self.head = BevBackbone(config), BevNeck(), Head()

    def image_stage(self, pixels: Tensor, cam_params: Tensor) -> tuple[Tensor, Tensor]:
        pixels = cast(pixels, self.backbone.stem.weight.dtype)
        return self.depth_net(self.image_neck(*self.backbone(pixels)), cam_params)

    def bev_stage(self, maps: Tensor) -> tuple[Tensor, ...]:
        return self.head(self.bev_neck(*self.bev_backbone(cast(maps, self.backbone.stem.weight.dtype))))


def _put(tensor: Tensor, values: ArrayLike) -> None:
    tensor.copy_(torch.from_numpy(np.asarray(values, np.float32)).view_as(tensor))


def seeded(seed: int = 0, config: Config = RELEASED) -> StandIn:
    """Weights depend on the seed alone. Filters sum to zero, so the image's signal survives the ReLUs' offset."""
    rng = np.random.RandomState(seed)
    net = StandIn(config).eval().requires_grad_(False)
    for layer in net.modules():
        if isinstance(layer, Conv | Linear):
            filters = rng.standard_normal(tuple(layer.weight.shape)).reshape(len(layer.weight), -1)
            filters -= filters.mean(1, keepdims=True)
            _put(layer.weight, filters * (layer.gain / np.sqrt((filters * filters).sum(1, keepdims=True))))
            _put(layer.get_parameter("bias"), 0.05 * rng.standard_normal(len(filters)))

    mean, variance, scale, offset = net.depth_net.norm_tensors()
    _put(mean, CAMERA_MEAN)
    _put(variance, np.square(CAMERA_DEVIATION))
    _put(scale, 1 + 0.1 * rng.standard_normal(CAMERA_PARAMETERS))
    _put(offset, 0.1 * rng.standard_normal(CAMERA_PARAMETERS))
    # Near cells collect far more frustum points than far ones; favouring far bins evens the BEV out.
    favour = 1.5 * np.log(depth_bins(config).astype(np.float64) / 30)
    net.get_parameter("depth_net.logits.bias").add_(torch.from_numpy(favour.astype(np.float32)))
    # The present frame carries 3/4 of the first BEV block's input, so an empty history gives similar scores.
    maps = 1 + HISTORY_SLOTS
    share = torch.tensor([math.sqrt(maps * 0.75)] + [math.sqrt(maps * 0.25 / HISTORY_SLOTS)] * HISTORY_SLOTS)
    for name in ("conv1", "skip"):
        net.get_parameter(f"bev_backbone.stages.0.0.{name}.weight").mul_(
            share.repeat_interleave(config.channels).view(1, -1, 1, 1)
        )
    for name, values in HEAD_OFFSETS.items():
        net.get_parameter(f"head.branches.{name}.2.bias").add_(torch.tensor(values))
    return net
