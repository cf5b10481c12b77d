"""SAM 3's PyTorch peer: transformers' model, set to Meta's function, with its phrase encoded beforehand.

Run as a program, it times the CPU and prints JSON as `tiercel bench` does.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import PIL.Image
import torch

from bench.timing import print_figures
from tools.sam3.config import RELEASED, Config
from tools.sam3.reference import processor, seeded


class Square:
    """The grid's size, which transformers uploads and then reads back: a CUDA graph cannot hold that."""

    shape = (1, 2)

    def __init__(self, side: int) -> None:
        self.side = side

    def __getitem__(self, index: object) -> int:
        return self.side


def cells(maps: torch.Tensor) -> torch.Tensor:
    return maps.flatten(2).transpose(1, 2)


def flatten_grid(maps: list[torch.Tensor], positions: list[torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor, Square]:
    return cells(maps[0]).contiguous(), cells(positions[0]).contiguous(), Square(maps[0].shape[-1])


class Peer(torch.nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        self.prepare = processor(config)
        self.model: Any = seeded(config, like_meta=True)
        self.model.detr_encoder._prepare_multilevel_features = flatten_grid

    def inputs(self, frame: Path) -> list[torch.Tensor]:
        content = json.loads(frame.read_text())
        image = PIL.Image.open(content["image"]).convert("RGB")
        given = self.prepare(images=image, text=content["prompts"][0]["text"], return_tensors="pt")
        text = self.model.get_text_features(given.input_ids, given.attention_mask, return_dict=True).pooler_output
        return [given.pixel_values, text, torch.nn.functional.pad(given.attention_mask, (0, 1), value=1)]

    def forward(self, pixels: torch.Tensor, text: torch.Tensor, mask: torch.Tensor) -> tuple[torch.Tensor, ...]:
        seen = self.model.get_vision_features(pixels)
        # The geometry encoder on its class token alone, which spares the peer a box of padding and its RoIAlign.
        geometry = self.model.geometry_encoder
        token = geometry.prompt_layer_norm(geometry.final_proj(geometry.cls_embed.weight))[None]
        for layer in geometry.layers:
            token = layer(token, cells(seen.fpn_hidden_states[2]), cells(seen.fpn_position_encoding[2]), None)
        prompt = SimpleNamespace(pooler_output=torch.cat([text, geometry.output_layer_norm(token).to(text.dtype)], 1))
        found = self.model(vision_embeds=seen, text_embeds=prompt, attention_mask=mask)
        return found.pred_masks, found.pred_boxes, found.pred_logits, found.presence_logits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frame", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--runs", type=int, required=True)
    args = parser.parse_args()

    torch.set_num_threads(args.threads)

    def load() -> Callable[[], object]:
        peer = Peer(RELEASED)
        inputs = peer.inputs(args.frame)
        return torch.inference_mode()(lambda: peer(*inputs))

    print_figures(load, args.runs)


if __name__ == "__main__":
    main()
