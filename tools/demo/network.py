"""The demo model's layers."""

import copy

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from tools.bevdet.config import CAMERA_PARAMETERS, CAMERAS, HEADS, HISTORY_SLOTS
from tools.bevdet.geometry import Calibration, camera_parameters
from tools.bevdet.model import BevDet
from tools.demo.config import DEMO, FIRST_TRAINING_SEED, TRAINING_RIG
from tools.scenes.rig import load_rig, perturbed, resized

PIXEL_WIDTH = 96  # channels of the last layer that depth and features share
# Outputs are learned in these units, so that one learning rate suits them all.
HEAD_UNITS = {"vel": 4.0, "heatmap": 2.0}
HEAD_START = {"reg": [0.5, 0.5], "height": [0.8], "dim": [1.0, 0.4, 0.5], "heatmap": [-5.0] * HEADS["heatmap"]}


class Conv(nn.Module):
    """A convolution and the batch norm that the export folds into it."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, stride: int = 1, relu: bool = True):
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
        self.norm: nn.Module = nn.BatchNorm2d(outputs, momentum=0.03)
        self.relu = relu

    def fold(self) -> None:
        assert isinstance(self.norm, nn.BatchNorm2d)
        self.conv, self.norm = fuse_conv_bn_eval(self.conv, self.norm), nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        x = self.norm(self.conv(x))
        return x.relu_() if self.relu else x


class Residual(nn.Module):
    def __init__(self, width: int):
        super().__init__()
        self.branch = nn.Sequential(Conv(width, width), Conv(width, width, relu=False))

    def forward(self, x: Tensor) -> Tensor:
        return (x + self.branch(x)).relu_()


def doubled(x: Tensor) -> Tensor:
    return functional.interpolate(x, scale_factor=2.0, mode="nearest")


class Hourglass(nn.Module):
    """Two coarser levels added back to the input, for context."""

    def __init__(self, width: int, inner: int):
        super().__init__()
        self.half_size = nn.Sequential(Conv(width, inner, stride=2), Residual(inner))
        self.quarter_size = nn.Sequential(Conv(inner, inner, stride=2), Conv(inner, inner))
        self.narrow, self.smooth = Conv(inner, width, 1), Conv(width, width)

    def forward(self, x: Tensor) -> Tensor:
        half = self.half_size(x)
        return self.smooth(x + doubled(self.narrow(half + doubled(self.quarter_size(half)))))


class CameraGate(nn.Module):
    """Scales channels by the calibration, which is how depth learns of focal length and heading of the camera's yaw."""

    mean: Tensor
    variance: Tensor

    def __init__(self, width: int):
        super().__init__()
        preset = resized(load_rig(TRAINING_RIG), DEMO.source_size[::-1])
        rigs = [perturbed(preset, FIRST_TRAINING_SEED + number) for number in range(50)]
        cameras = [Calibration.of(rig[name].intrinsics, rig[name].ego_from_camera) for rig in rigs for name in CAMERAS]
        rows = camera_parameters(DEMO, cameras)[0]
        self.register_buffer("mean", torch.from_numpy(rows.mean(0)))
        self.register_buffer("variance", torch.from_numpy(np.where(np.ptp(rows, 0) > 0, rows.var(0), np.float32(1))))
        self.layers = nn.Sequential(nn.Linear(CAMERA_PARAMETERS, 64), nn.ReLU(), nn.Linear(64, width), nn.Sigmoid())

    def forward(self, x: Tensor, cam_params: Tensor) -> Tensor:
        camera = functional.batch_norm(cam_params.reshape(-1, CAMERA_PARAMETERS), self.mean, self.variance)
        return x * self.layers(camera).unsqueeze(2).unsqueeze(3)


class DemoNet(BevDet):
    def __init__(self) -> None:
        super().__init__(DEMO)
        self.backbone = nn.Sequential(
            Conv(3, 16, stride=2), Conv(16, 32, stride=2), Conv(32, 64, stride=2), Residual(64), Hourglass(64, 96)
        )
        self.gate, self.mix = CameraGate(64), Conv(64, PIXEL_WIDTH, 1)
        self.depth, self.context = nn.Conv2d(PIXEL_WIDTH, DEMO.depth.cells, 1), nn.Conv2d(PIXEL_WIDTH, DEMO.channels, 1)

        stacked = DEMO.channels * (1 + HISTORY_SLOTS)
        self.bev_fine = Conv(stacked, 32, 1)
        self.bev_coarse = nn.Sequential(Conv(stacked, 64, stride=2), Residual(64), Hourglass(64, 80), Conv(64, 32, 1))
        self.bev_join = Conv(32, 48)
        self.heads = nn.ModuleDict({name: nn.Conv2d(48, channels, 3, padding=1) for name, channels in HEADS.items()})
        with torch.no_grad():
            for name, head in self.head_layers().items():
                head.weight *= 0.1
                head.get_parameter("bias").copy_(torch.tensor(HEAD_START.get(name, 0.0)) / HEAD_UNITS.get(name, 1))
            # Start on the present frame: the history is noise until depth has been learned.
            for first in (self.bev_fine, self.bev_coarse[0]):
                first.get_parameter("conv.weight")[:, DEMO.channels :] *= 0.2

    def head_layers(self) -> dict[str, nn.Conv2d]:
        return {name: head for name, head in self.heads.items() if isinstance(head, nn.Conv2d)}

    def pixel_features(self, pixels: Tensor, cam_params: Tensor) -> Tensor:
        return self.mix(self.gate(self.backbone(pixels), cam_params))

    def cell_features(self, maps: Tensor) -> Tensor:
        return self.bev_join(self.bev_fine(maps) + doubled(self.bev_coarse(maps)))

    def joined_heads(self, maps: Tensor) -> Tensor:
        """For training: the heads as one convolution, which is faster, and in their true units."""
        heads = [(head, HEAD_UNITS.get(name, 1)) for name, head in self.head_layers().items()]
        weight = torch.cat([head.weight * unit for head, unit in heads])
        bias = torch.cat([head.get_parameter("bias") * unit for head, unit in heads])
        return functional.conv2d(self.cell_features(maps), weight, bias, padding=1)

    def image_stage(self, pixels: Tensor, cam_params: Tensor) -> tuple[Tensor, Tensor]:
        features = self.pixel_features(pixels, cam_params)
        return self.depth(features).softmax(1), self.context(features)

    def bev_stage(self, maps: Tensor) -> tuple[Tensor, ...]:
        """In true units only on the copy that deployed() returns."""
        features = self.cell_features(maps)
        return tuple(head(features) for head in self.heads.values())

    def deployed(self) -> "DemoNet":
        """A copy for inference, with batch norms and the heads' units folded into the weights."""
        net = copy.deepcopy(self).eval().requires_grad_(False)
        for layer in list(net.modules()):
            if isinstance(layer, Conv):
                layer.fold()
        for name, unit in HEAD_UNITS.items():
            for parameter in net.heads[name].parameters():
                parameter.mul_(unit)
        return net.requires_grad_(False)
