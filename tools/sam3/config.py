"""The sizes of the released model, and of a tiny one for tests."""

from dataclasses import dataclass
from typing import Any, NamedTuple

PATCH, CONTEXT = 14, 32


class Stack(NamedTuple):
    layers: int
    heads: int
    width: int
    mlp_width: int

    def json(self, layers_key: str = "num_layers") -> dict[str, Any]:
        return {
            layers_key: self.layers,
            "num_attention_heads": self.heads,
            "hidden_size": self.width,
            "intermediate_size": self.mlp_width,
        }


@dataclass(frozen=True)
class Config:
    vit: Stack
    text: Stack
    geometry: Stack
    fusion: Stack
    decoder: Stack
    mask_heads: int
    grid: int
    position_grid: int
    window: int
    global_layers: tuple[int, ...]
    vocabulary: int
    pooled_width: int
    queries: int
    roi_size: int

    @property
    def width(self) -> int:
        return self.fusion.width

    @property
    def image_size(self) -> int:
        return self.grid * PATCH

    def json(self) -> dict[str, Any]:
        """The arguments of transformers' Sam3Config."""
        backbone = self.vit.json("num_hidden_layers") | {
            "model_type": "sam3_vit_model",
            "image_size": self.image_size,
            "patch_size": PATCH,
            "pretrain_image_size": self.position_grid * PATCH,
            "window_size": self.window,
            "global_attn_indexes": list(self.global_layers),
        }
        text = self.text.json("num_hidden_layers") | {
            "vocab_size": self.vocabulary,
            "bos_token_id": self.vocabulary - 2,
            "eos_token_id": self.vocabulary - 1,
            "max_position_embeddings": CONTEXT,
            "projection_dim": self.pooled_width,
            "hidden_act": "gelu",
        }
        return {
            "vision_config": {"backbone_config": backbone, "fpn_hidden_size": self.width},
            "text_config": text,
            "geometry_encoder_config": self.geometry.json() | {"roi_size": self.roi_size},
            "detr_encoder_config": self.fusion.json(),
            "detr_decoder_config": self.decoder.json() | {"num_queries": self.queries},
            "mask_decoder_config": {"hidden_size": self.width, "num_attention_heads": self.mask_heads},
        }


RELEASED = Config(
    vit=Stack(32, 16, 1024, 4736),
    text=Stack(24, 16, 1024, 4096),
    geometry=Stack(3, 8, 256, 2048),
    fusion=Stack(6, 8, 256, 2048),
    decoder=Stack(6, 8, 256, 2048),
    mask_heads=8,
    grid=72,
    position_grid=24,
    window=24,
    global_layers=(7, 15, 23, 31),
    vocabulary=49408,
    pooled_width=512,
    queries=200,
    roi_size=7,
)

# Sizes that the released model happens to share differ here, so that one taken for another shows.
TINY = Config(
    vit=Stack(3, 3, 48, 80),
    text=Stack(2, 5, 40, 56),
    geometry=Stack(2, 1, 32, 24),
    fusion=Stack(2, 2, 32, 64),
    decoder=Stack(3, 4, 32, 72),
    mask_heads=2,
    grid=6,
    position_grid=4,
    window=3,
    global_layers=(1,),
    vocabulary=600,
    pooled_width=16,
    queries=20,
    roi_size=2,
)
