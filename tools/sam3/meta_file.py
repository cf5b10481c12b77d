"""Writes weights as sam3.pt has them: under Meta's names, in a torch.save archive. It needs numpy alone."""

import math
import pickle
import re
import struct
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

# For each module of transformers' model: Meta's name for it, and the words that differ within it.
MODULES = {
    "vision_encoder.backbone": (
        "backbone.vision_backbone.trunk",
        {
            "embeddings.patch_embeddings.projection": "patch_embed.proj",
            "embeddings.position_embeddings": "pos_embed",
            "layer_norm": "ln_pre",
            "layers": "blocks",
            "attention.q_proj": "attn.qkv",
            "attention.o_proj": "attn.proj",
            "mlp.fc1": "mlp.fc1",
            "mlp.fc2": "mlp.fc2",
        },
    ),
    "vision_encoder.neck.fpn_layers": (
        "backbone.vision_backbone.convs",
        {
            "0.scale_layers.0": "0.dconv_2x2_0",
            "0.scale_layers.2": "0.dconv_2x2_1",
            "1.scale_layers.0": "1.dconv_2x2",
            "proj1": "conv_1x1",
            "proj2": "conv_3x3",
        },
    ),
    "text_encoder": (
        "backbone.language_backbone.encoder",
        {
            "text_projection.weight": "text_projection",
            "text_model.embeddings.token_embedding": "token_embedding",
            "text_model.embeddings.position_embedding.weight": "positional_embedding",
            "text_model.encoder.layers": "transformer.resblocks",
            "text_model.final_layer_norm": "ln_final",
            "layer_norm1": "ln_1",
            "layer_norm2": "ln_2",
            "self_attn": "attn",
            "mlp.fc1": "mlp.c_fc",
            "mlp.fc2": "mlp.c_proj",
        },
    ),
    "text_projection": ("backbone.language_backbone.resizer", {}),
    "geometry_encoder": (
        "geometry_encoder",
        {
            "layers": "encode",
            "vision_layer_norm": "img_pre_norm",
            "prompt_layer_norm": "norm",
            "output_layer_norm": "encode_norm",
        },
    ),
    "detr_encoder": ("transformer.encoder", {}),
    "detr_decoder": (
        "transformer.decoder",
        {
            "self_attn_layer_norm": "norm2",
            "text_cross_attn": "ca_text",
            "text_cross_attn_layer_norm": "catext_norm",
            "vision_cross_attn": "cross_attn",
            "vision_cross_attn_layer_norm": "norm1",
            "mlp_layer_norm": "norm3",
            "output_layer_norm": "norm",
            "box_head": "bbox_embed",
            "presence_layer_norm": "presence_token_out_norm",
            "presence_head": "presence_token_head",
            "box_rpb_embed_x": "boxRPB_embed_x",
            "box_rpb_embed_y": "boxRPB_embed_y",
        },
    ),
    "dot_product_scoring": (
        "dot_prod_scoring",
        {
            "text_mlp": "prompt_mlp",
            "text_mlp_out_norm": "prompt_mlp.out_norm",
            "text_proj": "prompt_proj",
            "query_proj": "hs_proj",
        },
    ),
    "mask_decoder": (
        "segmentation_head",
        {
            "prompt_cross_attn": "cross_attend_prompt",
            "prompt_cross_attn_norm": "cross_attn_norm",
            "mask_embedder": "mask_predictor.mask_embed",
            "instance_projection": "instance_seg_head",
            "semantic_projection": "semantic_seg_head",
        },
    ),
}
EVERYWHERE = {
    "q_proj.weight": "in_proj_weight",
    "q_proj.bias": "in_proj_bias",
    "o_proj": "out_proj",
    "cross_attn": "cross_attn_image",
    "mlp.fc1": "linear1",
    "mlp.fc2": "linear2",
    **{f"layer_norm{n}": f"norm{n}" for n in (1, 2, 3)},
    **{f"layer{n}": f"layers.{n - 1}" for n in (1, 2, 3)},
}
ALIGNMENT, HEADER_SIZE = 64, 34  # of each storage; of a member's header, less its name and its padding
STORAGES = {"float32": "FloatStorage", "float16": "HalfStorage", "complex64": "ComplexFloatStorage"}


def meta_name(name: str) -> str:
    """Of the tensor that holds this one. Neither name has its file's prefix."""
    module = next(module for module in MODULES if name.startswith(f"{module}."))
    theirs, own_words = MODULES[module]
    words = EVERYWHERE | own_words
    rest = re.sub(r"\.[kv]_proj\.", ".q_proj.", name.removeprefix(module))
    return theirs + re.sub(rf"\b({'|'.join(map(re.escape, words))})\b", lambda found: words[found[0]], rest)


def meta_tensors(tensors: Mapping[str, np.ndarray]) -> Iterator[tuple[str, np.ndarray]]:
    for name in tensors:
        if re.search(r"\.[kv]_proj\.", name):
            continue
        tensor = tensors[name]
        if ".q_proj." in name:
            tensor = np.concatenate([tensor, *(tensors[name.replace(".q_", f".{part}_")] for part in "kv")])
        elif name.endswith("position_embeddings"):
            tensor = np.insert(tensor, 0, 99, axis=1)  # the class token's row, which nothing may use
        elif name == "text_encoder.text_projection.weight":
            tensor = tensor.T
        yield f"detector.{meta_name(name)}", tensor


def _pickled(value: object) -> bytes:
    """Bytes stand for what is pickled already."""
    if isinstance(value, str):
        return pickle.BINUNICODE + struct.pack("<I", len(value.encode())) + value.encode()
    if isinstance(value, int):
        return pickle.BININT + struct.pack("<i", value)
    if isinstance(value, tuple):
        return pickle.MARK + b"".join(map(_pickled, value)) + pickle.TUPLE
    assert isinstance(value, bytes)
    return value


def _global(module: str, name: str) -> bytes:
    return pickle.GLOBAL + f"{module}\n{name}\n".encode()


def _pickled_tensor(tensor: np.ndarray, key: str) -> bytes:
    kind = _global("torch", STORAGES[tensor.dtype.name])
    storage = _pickled(("storage", kind, key, "cpu", tensor.size)) + pickle.BINPERSID
    strides = tuple(math.prod(tensor.shape[axis + 1 :]) for axis in range(tensor.ndim))
    hooks = _global("collections", "OrderedDict") + pickle.EMPTY_TUPLE + pickle.REDUCE
    arguments = (storage, 0, tensor.shape, strides, pickle.NEWFALSE, hooks)
    return _global("torch._utils", "_rebuild_tensor_v2") + _pickled(arguments) + pickle.REDUCE


def write_archive(path: Path, tensors: Iterable[tuple[str, np.ndarray]]) -> None:
    """Holds one tensor in memory at a time."""
    items = b""
    with zipfile.ZipFile(path, "w") as archive:
        for key, (name, tensor) in enumerate(tensors):
            member = zipfile.ZipInfo(f"sam3/data/{key}")
            padding = -(archive.start_dir + HEADER_SIZE + len(member.filename)) % ALIGNMENT
            member.extra = struct.pack("<2sH", b"FB", padding) + bytes(padding)
            archive.writestr(member, tensor.tobytes())
            items += _pickled(name) + _pickled_tensor(tensor, str(key))
        root = pickle.EMPTY_DICT + pickle.MARK + items + pickle.SETITEMS
        archive.writestr("sam3/data.pkl", pickle.PROTO + b"\2" + root + pickle.STOP)
        archive.writestr("sam3/byteorder", "little")
        archive.writestr("sam3/version", "3\n")


def write(path: Path, tensors: Mapping[str, np.ndarray]) -> None:
    """`tensors` have transformers' names, without a prefix."""
    write_archive(path, meta_tensors(tensors))
