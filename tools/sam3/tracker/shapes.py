"""The name and shape of every tensor that transformers' Sam3VideoModel has beside its detector."""

from tools.sam3 import shapes as detector
from tools.sam3.shapes import Shape, Tensors, layer
from tools.sam3.tracker.config import MEMORY_WIDTH, Tracker

MASKS = 4


def _attention(name: str, width: int, inner: int, source: int = 0) -> Tensors:
    yield from layer(f"{name}.q_proj", inner, width)
    yield from layer(f"{name}.k_proj", inner, source or width)
    yield from layer(f"{name}.v_proj", inner, source or width)
    yield from layer(f"{name}.o_proj", width, inner)


def _mlp(name: str, width: int, outputs: int) -> Tensors:
    for part, count in (("proj_in", width), ("layers.0", width), ("proj_out", outputs)):
        yield from layer(f"{name}.{part}", count, width)


def _prompt_encoder(width: int) -> Tensors:
    at = "prompt_encoder"
    yield "shared_image_embedding.positional_embedding", (2, width // 2)
    yield f"{at}.shared_embedding.positional_embedding", (2, width // 2)
    for name, rows in (("point", 4), ("not_a_point", 1), ("no_mask", 1)):
        yield f"{at}.{name}_embed.weight", (rows, width)
    for number, (inputs, outputs) in enumerate([(1, 4), (4, 16)], 1):
        yield from layer(f"{at}.mask_embed.conv{number}", outputs, inputs, 2, 2)
        yield from layer(f"{at}.mask_embed.layer_norm{number}", outputs)
    yield from layer(f"{at}.mask_embed.conv3", width, 16, 1, 1)
    yield from layer("mask_downsample", 1, 1, 4, 4)


def _mask_decoder(config: Tracker) -> Tensors:
    at, width = "mask_decoder", config.decoder.width
    for name, rows in (("obj_score_token", 1), ("iou_token", 1), ("mask_tokens", MASKS)):
        yield f"{at}.{name}.weight", (rows, width)
    for number in range(config.decoder.layers):
        block = f"{at}.transformer.layers.{number}"
        yield from _attention(f"{block}.self_attn", width, width)
        for way in ("token_to_image", "image_to_token"):
            yield from _attention(f"{block}.cross_attn_{way}", width, width // 2)
        for norm in range(1, 5):
            yield from layer(f"{block}.layer_norm{norm}", width)
        yield from layer(f"{block}.mlp.proj_in", config.decoder.mlp_width, width)
        yield from layer(f"{block}.mlp.proj_out", width, config.decoder.mlp_width)
    yield from _attention(f"{at}.transformer.final_attn_token_to_image", width, width // 2)
    yield from layer(f"{at}.transformer.layer_norm_final_attn", width)
    yield from layer(f"{at}.upscale_conv1", width, width // 4, 2, 2, biases=width // 4)
    yield from layer(f"{at}.upscale_layer_norm", width // 4)
    yield from layer(f"{at}.upscale_conv2", width // 4, width // 8, 2, 2, biases=width // 8)
    yield from layer(f"{at}.conv_s0", width // 8, width, 1, 1)
    yield from layer(f"{at}.conv_s1", width // 4, width, 1, 1)
    for mask in range(MASKS):
        yield from _mlp(f"{at}.output_hypernetworks_mlps.{mask}", width, width // 8)
    yield from _mlp(f"{at}.iou_prediction_head", width, MASKS)
    yield from _mlp(f"{at}.pred_obj_score_head", width, 1)
    yield from _mlp("object_pointer_proj", width, width)


def _memory(config: Tracker) -> Tensors:
    at, width = "memory_encoder", config.attention.width
    for number in range(4):
        yield from layer(f"{at}.mask_downsampler.layers.{number}.conv", 4 ** (number + 1), 4**number, 3, 3)
        yield from layer(f"{at}.mask_downsampler.layers.{number}.layer_norm", 4 ** (number + 1))
    yield from layer(f"{at}.mask_downsampler.final_conv", width, 256, 1, 1)
    yield from layer(f"{at}.feature_projection", width, width, 1, 1)
    for number in range(config.fuser_layers):
        block = f"{at}.memory_fuser.layers.{number}"
        yield from layer(f"{block}.depthwise_conv", width, 1, 7, 7)
        yield from layer(f"{block}.layer_norm", width)
        yield from layer(f"{block}.pointwise_conv1", config.fuser_width, width)
        yield from layer(f"{block}.pointwise_conv2", width, config.fuser_width)
        yield f"{block}.scale", (width,)
    yield from layer(f"{at}.projection", MEMORY_WIDTH, width, 1, 1)

    for number in range(config.attention.layers):
        block = f"memory_attention.layers.{number}"
        yield from _attention(f"{block}.self_attn", width, width)
        yield from _attention(f"{block}.cross_attn_image", width, width, MEMORY_WIDTH)
        yield from layer(f"{block}.linear1", config.attention.mlp_width, width)
        yield from layer(f"{block}.linear2", width, config.attention.mlp_width)
        for norm in range(1, 4):
            yield from layer(f"{block}.layer_norm{norm}", width)
    yield from layer("memory_attention.layer_norm", width)
    yield from layer("temporal_positional_encoding_projection_layer", MEMORY_WIDTH, width)
    yield "memory_temporal_positional_encoding", (7, 1, 1, MEMORY_WIDTH)
    yield "occlusion_spatial_embedding_parameter", (1, MEMORY_WIDTH)
    yield "no_memory_embedding", (1, 1, width)
    yield "no_memory_positional_encoding", (1, 1, width)
    yield "no_object_pointer", (1, width)


def shapes(config: Tracker) -> dict[str, Shape]:
    neck = "vision_encoder.neck."
    necks = {name: shape for name, shape in detector.shapes(config.detector).items() if name.startswith(neck)}
    own = [*_prompt_encoder(config.detector.width), *_mask_decoder(config), *_memory(config)]
    return {name.replace(neck, "tracker_neck."): shape for name, shape in necks.items()} | {
        f"tracker_model.{name}": shape for name, shape in own
    }
