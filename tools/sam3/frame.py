"""The frames that the goldens are of."""

from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image

RAW_OUTPUTS = ["pred_masks", "pred_boxes", "pred_logits", "presence_logits", "semantic_seg", "backbone"]
COMPARED_OUTPUTS = ",".join(RAW_OUTPUTS[:4])  # those that the peers compute


def write_picture(path: Path, seed: int = 0) -> Path:
    """Blocks under noise, which the tiny model shrinks along one axis and enlarges along the other."""
    random = np.random.default_rng(seed)
    blocks = random.integers(0, 200, (7, 13, 3), np.uint8).repeat(10, 0).repeat(10, 1)
    PIL.Image.fromarray(blocks + random.integers(0, 56, blocks.shape, np.uint8)).save(path)
    return path


def frame_about(image: Path, prompts: int | None = None) -> dict[str, Any]:
    size = np.tile(PIL.Image.open(image).size, 2)

    def boxes(*shares: list[float]) -> list[list[float]]:
        return (size * shares).tolist()

    cones = boxes([0.1, 0.45, 0.85, 0.7], [0.6, 0.2, 0.8, 1])
    extremes = boxes([0.98, 0.95, 1, 1], [0, 0, 1, 1], [0.3, 0.1, 0.5, 0.4])
    all_prompts = [
        {"text": "car"},
        {"text": "orange traffic cone", "boxes": cones, "box_labels": [1, 0]},
        {"boxes": extremes, "box_labels": [0, 1, 1]},  # less than a cell, and the whole image
        {"text": "road!+"},  # with id 0 in it
    ]
    return {"image": str(image), "prompts": all_prompts[:prompts]}
