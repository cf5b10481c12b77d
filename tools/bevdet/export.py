"""Writes a BevDet as ONNX."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import Tensor, nn

from tools.bevdet.config import CAMERAS, HISTORY_SLOTS, INPUTS, OUTPUTS, TABLES
from tools.bevdet.model import BevDet


class _Traced(nn.Module):
    """Lets any function of `net` be exported with the weights under their own names."""

    def __init__(self, net: nn.Module, run: Callable[..., Any]):
        super().__init__()
        self.net, self.run = net, run

    def forward(self, *inputs: Tensor) -> Any:
        return self.run(*inputs)


def write_onnx(
    path: Path, net: nn.Module, run: Callable[..., Any], inputs: dict[str, Tensor], outputs: list[str], **options: Any
) -> None:
    # The TorchScript exporter is the one that made the released file, so its graphs have the same habits.
    traced, example = _Traced(net, run).eval(), tuple(inputs.values())
    torch.onnx.export(
        traced, example, str(path), input_names=list(inputs), output_names=outputs, dynamo=False, **options
    )
    onnx.checker.check_model(str(path))


def _custom_node(op_type: str, shape: tuple[int, ...], *inputs: Tensor, **attributes: float) -> Tensor:
    """A placeholder that the tracer writes as one node of the domain `bevdet`."""

    class Node(torch.autograd.Function):
        @staticmethod
        def forward(*_: Any) -> Tensor:
            return torch.zeros(shape)

        @staticmethod
        def symbolic(graph: Any, *values: Any) -> Any:
            return graph.op(f"bevdet::{op_type}", *values, **attributes)

    return Node.apply(*inputs)


def write_released_form(path: Path, net: BevDet, inputs: Sequence[Tensor]) -> None:
    """With the released file's inputs, outputs and custom nodes. `inputs` is an example, as the network takes it."""
    config, cameras = net.config, len(CAMERAS)
    channels, side, _ = config.bev_shape

    def graph(images: Tensor, mean: Tensor, std: Tensor, cam_params: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
        *tables, history, transforms, flag = rest
        crop = {"crop_h_i": config.crop[0], "crop_w_i": config.crop[1], "resize_radio_f": float(config.resize)}
        pixels = _custom_node("Preprocess", (cameras, 3, *config.input_size), images, mean, std, **crop)
        lifted, grid = net.image_stage(pixels, cam_params), {"bev_h_i": side, "bev_w_i": side, "n_i": cameras}
        current = _custom_node("BEVPool", (1, *config.bev_shape), *lifted, *tables, **grid)
        past = _custom_node("AlignBEV", (1, HISTORY_SLOTS, *config.bev_shape), history, transforms)
        maps = _custom_node("GatherBEV", (1, (1 + HISTORY_SLOTS) * channels, side, side), past, current, flag)
        return (*net.bev_stage(maps), current)

    example = dict(zip(INPUTS, (inputs[0].view(torch.int32), *inputs[1:]), strict=True))
    lengths = {name: {0: axis} for name, axis in zip(TABLES, "MMMNN", strict=True)}
    write_onnx(path, net, graph, example, OUTPUTS, opset_version=13, custom_opsets={"bevdet": 1}, dynamic_axes=lengths)
