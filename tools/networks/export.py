"""Downloads trained networks from the Hugging Face hub, and writes each as OUTDIR/NAME_EXPORTER.onnx."""

import argparse
from pathlib import Path

import timm
import torch
import transformers
from torch import Tensor, nn

from tools.networks.catalog import NETWORKS, OPSETS, Network, graph_path


class NamedOutputs(nn.Module):
    """Gives the chosen members of what a model of `transformers` returns."""

    def __init__(self, net: nn.Module, outputs: tuple[str, ...]):
        super().__init__()
        self.net, self.outputs = net, outputs

    def forward(self, pixels: Tensor) -> tuple[Tensor, ...]:
        result = self.net(pixel_values=pixels)
        return tuple(result[name] for name in self.outputs)


def load(network: Network) -> nn.Module:
    if network.repository.startswith("timm/"):
        return timm.create_model(f"hf_hub:{network.repository}", pretrained=True)
    detects = "pred_boxes" in network.outputs
    task = transformers.AutoModelForObjectDetection if detects else transformers.AutoModelForImageClassification
    return NamedOutputs(task.from_pretrained(network.repository), network.outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("outdir", type=Path, metavar="OUTDIR")
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=list(NETWORKS))
    parser.add_argument("--exporters", nargs="+", choices=OPSETS, default=list(OPSETS))
    args = parser.parse_args()

    args.outdir.mkdir(parents=True, exist_ok=True)
    for name in args.networks:
        network = NETWORKS[name]
        model = load(network).eval().requires_grad_(False)
        for exporter in args.exporters:
            path = graph_path(args.outdir, name, exporter)
            torch.onnx.export(
                model,
                (torch.zeros(1, 3, *network.size),),
                str(path),
                input_names=["pixels"],
                output_names=list(network.outputs),
                opset_version=OPSETS[exporter],
                dynamo=exporter == "dynamo",
            )
            print(path)


if __name__ == "__main__":
    main()
