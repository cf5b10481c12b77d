"""Builds or downloads the networks of the catalog, and writes each as OUTDIR/NAME_EXPORTER.onnx."""

import argparse
import pkgutil
from pathlib import Path

import timm
import torch
import transformers
from torch import Tensor, nn

from tools.networks.catalog import NETWORKS, OPSETS, Network, graph_path


class NamedOutputs(nn.Module):
    """Gives the chosen members of the mapping that a model returns."""

    def __init__(self, net: nn.Module, outputs: tuple[str, ...]):
        super().__init__()
        self.net, self.outputs = net, outputs

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        result = self.net(*inputs)
        return tuple(result[name] for name in self.outputs)


def randomized(source: str, pixels: Tensor) -> nn.Module:
    """As it starts, an architecture has zeros and tiny gains that would hide whole branches, and no statistics."""
    torch.manual_seed(0)
    build = pkgutil.resolve_name(source)
    net = (build(weights_backbone=None) if "segmentation" in source else build()).eval().requires_grad_(False)
    for name, parameter in net.named_parameters():
        if parameter.squeeze().dim() <= 1:
            parameter.normal_(0, 0.1) if name.endswith("bias") else parameter.uniform_(0.3, 0.7)
    for norm in (layer for layer in net.modules() if isinstance(layer, nn.BatchNorm2d)):
        norm.train().momentum = 1
    net(torch.cat([pixels, torch.randn_like(pixels)]))
    return NamedOutputs(net, ("out",)) if "segmentation" in source else net


def load(network: Network, example: Tensor) -> nn.Module:
    if ":" in network.source:
        return randomized(network.source, example)
    if network.source.startswith("timm/"):
        return timm.create_model(f"hf_hub:{network.source}", pretrained=True)
    task = {
        "logits": transformers.AutoModelForImageClassification,
        "pred_boxes": transformers.AutoModelForObjectDetection,
        "last_hidden_state": transformers.AutoModel,
    }[network.outputs[-1]]
    return NamedOutputs(task.from_pretrained(network.source), network.outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outdir", type=Path, metavar="OUTDIR")
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--exporters", nargs="+", choices=OPSETS, default=list(OPSETS))
    args = parser.parse_args()

    args.outdir.mkdir(parents=True, exist_ok=True)
    for name in args.networks:
        network = NETWORKS[name]
        inputs = {name: torch.from_numpy(array) for name, array in network.inputs().items()}
        model = load(network, next(iter(inputs.values()))).eval().requires_grad_(False)
        for exporter in args.exporters:
            path = graph_path(args.outdir, name, exporter)
            torch.onnx.export(
                model,
                tuple(inputs.values()),
                str(path),
                input_names=list(inputs),
                output_names=list(network.outputs),
                opset_version=OPSETS[exporter],
                dynamo=exporter == "dynamo",
            )
            print(path)


if __name__ == "__main__":
    main()
