"""The files and inputs that the trained networks are measured on."""

from pathlib import Path

import numpy as np
from PIL import Image

from tools.networks.catalog import NETWORKS, graph_path

PHOTO = Path(__file__).resolve().parents[1] / "docs/images/demo.jpg"


def network_file(folder: Path, name: str) -> Path:
    """As PyTorch's default exporter writes it."""
    return graph_path(folder, name, "dynamo")


def network_pixels(name: str) -> np.ndarray:
    return NETWORKS[name].pixels(Image.open(PHOTO))
