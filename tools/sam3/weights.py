"""Writes a folder of seeded random weights, laid out like the release. It needs numpy alone."""

import argparse
import itertools
import json
import math
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from tools.sam3.config import RELEASED, TINY, Config
from tools.sam3.shapes import Shape, shapes

TABLES = ("embed.weight", "embedding.weight", "token.weight", "reference_points.weight")
WORDS = ("car", "cone", "person", "road", "traffic", "truck", "visual")  # that the merges spell
END = "</w>"
UNMERGED_IDS = 2 * 256 + 2  # each byte, alone and ending a word; and the marks of start and end


def _range(name: str, shape: Shape) -> tuple[float, float]:
    """The centre and the deviation. Biases and norm scales are random too, or a swap of two would not show."""
    if name.endswith("presence_head.layer3.bias"):
        return 2, 0.1  # so that some queries pass the default threshold
    if name.endswith(".bias"):
        return 0, 0.1
    if len(shape) == 1:
        return 1, 0.2
    if name.startswith("vision_encoder.backbone.embeddings"):
        return 0, 0.001  # so that the first norm's epsilon matters
    if name.endswith(TABLES):
        return 0, 1
    inputs = shape[0] if "scale_layers" in name else math.prod(shape[1:])
    # Full-sized steps would drive the boxes to the edges, and full-sized branches make all queries alike.
    is_damped = name.startswith("detr_decoder") and name.endswith(("box_head.layer3.weight", "o_proj.weight"))
    return 0, (0.4 if is_damped else 1) / math.sqrt(inputs)


class Seeded(Mapping[str, np.ndarray]):
    """Each tensor is made from its name when it is asked for, so the model is never in memory all at once."""

    def __init__(self, config: Config) -> None:
        self.shapes = shapes(config)

    def __getitem__(self, name: str) -> np.ndarray:
        centre, deviation = _range(name, self.shapes[name])
        values = np.random.default_rng(zlib.crc32(name.encode())).random(self.shapes[name], np.float32)
        values -= 0.5
        values *= deviation * math.sqrt(12)
        values += centre
        return values

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)


def write_safetensors(path: Path, tensors: Seeded) -> None:
    header, offset = {}, 0
    for name, shape in tensors.shapes.items():
        end = offset + 4 * math.prod(shape)
        prefix = "" if name.startswith("tracker_") else "detector_model."
        header[prefix + name] = {"dtype": "F32", "shape": shape, "data_offsets": [offset, end]}
        offset = end
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with path.open("wb") as file:
        file.write(len(text).to_bytes(8, "little") + text)
        for tensor in tensors.values():
            file.write(tensor.data)


def byte_symbols() -> list[str]:
    """In the order of their ids."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    return [chr(code) for code in [*printable, *range(256, 512 - len(printable))]]


def merges(config: Config) -> list[tuple[str, str]]:
    """CLIP's own are not ours to ship. These spell a few words, and then pair bytes to fill the vocabulary."""
    spelt = [(word[:at], word[at] + END * (at + 1 == len(word))) for word in WORDS for at in range(1, len(word))]
    symbols = byte_symbols()[64:]  # from "a" on
    paired = ((left, right + end) for left, right, end in itertools.product(symbols, symbols, ["", END]))
    return list(dict.fromkeys([*spelt, *paired]))[: config.vocabulary - UNMERGED_IDS]


def write_merges(folder: Path, config: Config) -> None:
    lines = ["#version: 0.2", *map(" ".join, merges(config))]
    (folder / "merges.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_folder(folder: Path, config: Config) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"model_type": "sam3_video", "detector_config": config.json()}))
    write_merges(folder, config)
    write_safetensors(folder / "model.safetensors", Seeded(config))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full-size", action="store_true", help="the released sizes, 3.4 GB, and not tiny ones")
    args = parser.parse_args()
    write_folder(args.folder, RELEASED if args.full_size else TINY)


if __name__ == "__main__":
    main()
