"""The networks, and what each is given."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

# PyTorch's two exporters spell the same layers differently. Each is run at an opset that it is commonly used with.
OPSETS = {"torchscript": 17, "dynamo": 20}
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Network(NamedTuple):
    repository: str
    size: tuple[int, int]  # rows and columns
    outputs: tuple[str, ...] = ("logits",)
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD

    def pixels(self, photo: Image.Image) -> np.ndarray:
        """The input `pixels`: the whole photograph, stretched."""
        resized = np.asarray(photo.convert("RGB").resize(self.size[::-1], Image.Resampling.BILINEAR))
        return np.ascontiguousarray(((resized / 255 - self.mean) / self.std).transpose(2, 0, 1)[None], np.float32)


NETWORKS = {
    "resnet50": Network("timm/resnet50.a1_in1k", (224, 224)),
    "vit": Network("google/vit-base-patch16-224", (224, 224), mean=(0.5,) * 3, std=(0.5,) * 3),
    "detr": Network("facebook/detr-resnet-50", (750, 1333), ("logits", "pred_boxes")),
}


def graph_path(folder: Path, name: str, exporter: str) -> Path:
    return folder / f"{name}_{exporter}.onnx"
