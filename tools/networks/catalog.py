"""The networks, and what each is given."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

# PyTorch's two exporters spell the same layers differently. Each is run at an opset that it is commonly used with.
OPSETS = {"torchscript": 17, "dynamo": 20}
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
PHOTO = Path(__file__).resolve().parents[2] / "docs/images/demo.jpg"


class Network(NamedTuple):
    source: str  # a repository of the hub, or MODULE:FUNCTION for an architecture that gets random weights
    size: tuple[int, ...] = (224, 224)  # rows and columns, or the number of tokens
    outputs: tuple[str, ...] = ("logits",)
    mean: tuple[float, ...] = IMAGENET_MEAN
    std: tuple[float, ...] = IMAGENET_STD

    def pixels(self, photo: Image.Image) -> np.ndarray:
        """The input `pixels`: the whole photograph, stretched."""
        resized = np.asarray(photo.convert("RGB").resize((self.size[1], self.size[0]), Image.Resampling.BILINEAR))
        return np.ascontiguousarray(((resized / 255 - self.mean) / self.std).transpose(2, 0, 1)[None], np.float32)

    def inputs(self) -> dict[str, np.ndarray]:
        """What it is exported and timed with. Noise keeps a detector's neighbouring cells from tying, and the last
        quarter of a text is padding.
        """
        random = np.random.default_rng(0)
        if len(self.size) == 2:
            return {"pixels": self.pixels(Image.open(PHOTO)) + random.standard_normal((3, *self.size), np.float32) / 2}
        mask = (np.arange(*self.size) < 0.75 * self.size[0]).astype(np.int64)[None]
        return {"input_ids": random.integers(1000, 20000, mask.shape) * mask, "attention_mask": mask}


TRAINED = {
    "resnet50": Network("timm/resnet50.a1_in1k"),
    "vit": Network("google/vit-base-patch16-224", mean=(0.5,) * 3, std=(0.5,) * 3),
    "detr": Network("facebook/detr-resnet-50", (750, 1333), ("logits", "pred_boxes")),
}
# One of each kind that users bring.
ZOO = {
    "mobilenet": Network("torchvision.models:mobilenet_v3_large"),
    "efficientnet": Network("torchvision.models:efficientnet_b0"),
    "convnext": Network("torchvision.models:convnext_tiny"),
    "regnet": Network("torchvision.models:regnet_y_800mf"),
    "shufflenet": Network("torchvision.models:shufflenet_v2_x1_0"),
    "densenet": Network("torchvision.models:densenet121"),
    "swin": Network("torchvision.models:swin_t"),
    "deeplab": Network("torchvision.models.segmentation:deeplabv3_resnet50", (256, 256), ("out",)),
    "unet": Network("tools.networks.definitions:UNet", (256, 256)),
    "yolox": Network("tools.networks.definitions:Detector", (416, 416), ("boxes", "scores", "labels")),
    "dinov2": Network("facebook/dinov2-small", outputs=("last_hidden_state",)),
    "minilm": Network("sentence-transformers/all-MiniLM-L6-v2", (128,), ("last_hidden_state",)),
}
NETWORKS = TRAINED | ZOO


def graph_path(folder: Path, name: str, exporter: str) -> Path:
    return folder / f"{name}_{exporter}.onnx"
