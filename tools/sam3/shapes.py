"""The name and shape of every tensor of transformers' Sam3Model."""

from collections.abc import Iterator
from itertools import pairwise

from tools.sam3.config import CONTEXT, PATCH, Config, Stack

Shape = tuple[int, ...]
Tensors = Iterator[tuple[str, Shape]]


def layer(name: str, *shape: int, biases: int = 0) -> Tensors:
    yield f"{name}.weight", shape
    yield f"{name}.bias", (biases or shape[0],)


def _mlp(name: str, *widths: int, first: int = 1) -> Tensors:
    for number, (inputs, outputs) in enumerate(pairwise(widths), first):
        yield from layer(f"{name}{number}", outputs, inputs)


def _attention(name: str, width: int, output: str = "o_proj") -> Tensors:
    for part in ("q_proj", "k_proj", "v_proj", output):
        yield from layer(f"{name}.{part}", width, width)


def _stack(name: str, stack: Stack, attentions: list[str], norms: list[str] | None = None, **options: str) -> Tensors:
    for number in range(stack.layers):
        at = f"{name}.layers.{number}"
        for attention in attentions:
            yield from _attention(f"{at}.{attention}", stack.width, **options)
        for norm in norms or [f"layer_norm{n + 1}" for n in range(len(attentions) + 1)]:
            yield from layer(f"{at}.{norm}", stack.width)
        yield from _mlp(f"{at}.mlp.fc", stack.width, stack.mlp_width, stack.width)


def _vision(config: Config) -> Tensors:
    at, wide = "vision_encoder.backbone", config.vit.width
    yield f"{at}.embeddings.patch_embeddings.projection.weight", (wide, 3, PATCH, PATCH)
    yield f"{at}.embeddings.position_embeddings", (1, config.position_grid**2, wide)
    yield from layer(f"{at}.layer_norm", wide)
    yield from _stack(at, config.vit, ["attention"])
    for level, doublings in enumerate([2, 1, 0, 0]):
        at = f"vision_encoder.neck.fpn_layers.{level}"
        for step in range(doublings):
            inputs = wide >> step
            yield from layer(f"{at}.scale_layers.{2 * step}", inputs, inputs // 2, 2, 2, biases=inputs // 2)
        yield from layer(f"{at}.proj1", config.width, wide >> doublings, 1, 1)
        yield from layer(f"{at}.proj2", config.width, config.width, 3, 3)


def _text(config: Config) -> Tensors:
    at, wide = "text_encoder.text_model", config.text.width
    yield f"{at}.embeddings.token_embedding.weight", (config.vocabulary, wide)
    yield f"{at}.embeddings.position_embedding.weight", (CONTEXT, wide)
    yield from _stack(f"{at}.encoder", config.text, ["self_attn"], output="out_proj")
    yield from layer(f"{at}.final_layer_norm", wide)
    yield "text_encoder.text_projection.weight", (config.pooled_width, wide)
    yield from layer("text_projection", config.width, wide)


def _geometry(config: Config) -> Tensors:
    at, width = "geometry_encoder", config.width
    yield f"{at}.cls_embed.weight", (1, width)
    yield f"{at}.label_embed.weight", (2, width)
    yield from layer(f"{at}.boxes_direct_project", width, 4)
    yield from layer(f"{at}.boxes_pool_project", width, width, config.roi_size, config.roi_size)
    yield from layer(f"{at}.boxes_pos_enc_project", width, width + 2)
    yield from layer(f"{at}.final_proj", width, width)
    for norm in ("vision", "prompt", "output"):
        yield from layer(f"{at}.{norm}_layer_norm", width)
    yield from _stack(at, config.geometry, ["self_attn", "cross_attn"])


def _decoder(config: Config) -> Tensors:
    at, width = "detr_decoder", config.width
    yield f"{at}.query_embed.weight", (config.queries, width)
    yield f"{at}.reference_points.weight", (config.queries, 4)
    yield f"{at}.presence_token.weight", (1, width)
    attentions = ["self_attn", "text_cross_attn", "vision_cross_attn"]
    yield from _stack(at, config.decoder, attentions, [f"{part}_layer_norm" for part in [*attentions, "mlp"]])
    for norm in ("output", "presence"):
        yield from layer(f"{at}.{norm}_layer_norm", width)
    yield from _mlp(f"{at}.box_head.layer", width, width, width, 4)
    yield from _mlp(f"{at}.presence_head.layer", width, width, width, 1)
    yield from _mlp(f"{at}.ref_point_head.layer", 2 * width, width, width)
    for axis in "xy":
        yield from _mlp(f"{at}.box_rpb_embed_{axis}.layer", 2, width, config.decoder.heads)


def _heads(config: Config) -> Tensors:
    at, width = "dot_product_scoring", config.width
    yield from _mlp(f"{at}.text_mlp.layer", width, config.decoder.mlp_width, width)
    yield from layer(f"{at}.text_mlp_out_norm", width)
    for side in ("text", "query"):
        yield from layer(f"{at}.{side}_proj", width, width)

    at = "mask_decoder"
    yield from _attention(f"{at}.prompt_cross_attn", width)
    yield from layer(f"{at}.prompt_cross_attn_norm", width)
    for stage in range(3):
        yield from layer(f"{at}.pixel_decoder.conv_layers.{stage}", width, width, 3, 3)
        yield from layer(f"{at}.pixel_decoder.norms.{stage}", width)
    yield from _mlp(f"{at}.mask_embedder.layers.", width, width, width, width, first=0)
    yield from layer(f"{at}.instance_projection", width, width, 1, 1)
    yield from layer(f"{at}.semantic_projection", 1, width, 1, 1)


def shapes(config: Config) -> dict[str, Shape]:
    fusion = _stack("detr_encoder", config.fusion, ["self_attn", "cross_attn"])
    return dict([*_vision(config), *_text(config), *_geometry(config), *fusion, *_decoder(config), *_heads(config)])
