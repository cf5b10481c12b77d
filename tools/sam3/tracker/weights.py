"""Writes seeded random weights of the detector and the tracker, in either released file. It needs numpy alone."""

import argparse
import itertools
import json
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tools.sam3 import meta_file, weights
from tools.sam3.tracker.config import FULL_SIZE, SMALL, Tracker
from tools.sam3.tracker.shapes import shapes

FREQUENCIES = "tracker_model.shared_image_embedding.positional_embedding"  # The prompt encoder has a copy.

# Without these gains, a wrong or missing embedding would hardly show.
GAINS = {
    "positional_embedding": 8,
    "memory_temporal_positional_encoding": 8,
    "occlusion_spatial_embedding_parameter": 8,
    "no_memory_embedding": 4,
    "no_object_pointer": 8,
    "pred_obj_score_head.proj_out.weight": 6,
}

# From transformers' names to Meta's. Each row applies in turn.
RENAMINGS = [
    (r"^shared_image_embedding.*", "sam_prompt_encoder.pe_layer.positional_encoding_gaussian_matrix"),
    (r"^(prompt_encoder|mask_decoder)", r"sam_\1"),
    (r"mask_embed\.conv(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 3}"),
    (r"mask_embed\.layer_norm(\d)", lambda m: f"mask_downscaling.{3 * int(m[1]) - 2}"),
    (r"mlp\.proj_(in|out)", lambda m: f"mlp.lin{1 + (m[1] == 'out')}"),
    (r"layers\.0\.(weight|bias)", r"layers.1.\1"),
    (r"proj_(in|out)", lambda m: f"layers.{2 * (m[1] == 'out')}"),
    (r"o_proj", "out_proj"),
    (r"upscale_conv(\d)", lambda m: f"output_upscaling.{3 * int(m[1]) - 3}"),
    (r"upscale_layer_norm", "output_upscaling.1"),
    (r"downsampler\.layers\.(\d)\.(\w+)", lambda m: f"downsampler.encoder.{3 * int(m[1]) + (m[2] != 'conv')}"),
    (r"final_conv", "encoder.12"),
    (r"layer_norm", "norm"),
    (r"^memory_encoder\.projection", "memory_encoder.out_proj"),
    (r"^memory_encoder", "maskmem_backbone"),
    (r"feature_projection", "pix_feat_proj"),
    (r"memory_fuser", "fuser"),
    (r"depthwise_conv", "dwconv"),
    (r"pointwise_conv", "pwconv"),
    (r"scale$", "gamma"),
    (r"^memory_attention", "transformer.encoder"),
    (r"^object_pointer_proj", "obj_ptr_proj"),
    (r"^temporal_positional_encoding_projection_layer", "obj_ptr_tpos_proj"),
    (r"^memory_temporal_positional_encoding", "maskmem_tpos_enc"),
    (r"^occlusion_spatial_embedding_parameter", "no_obj_embed_spatial"),
    (r"^no_memory_embedding", "no_mem_embed"),
    (r"^no_memory_positional_encoding", "no_mem_pos_enc"),
    (r"^no_object_pointer", "no_obj_ptr"),
]


class Seeded(weights.Seeded):
    """The detector's tensors have no prefix, and the tracker's have theirs."""

    def __init__(self, config: Tracker) -> None:
        super().__init__(config.detector)
        self.shapes |= shapes(config)
        self.presence_bias, self.gains = config.presence_bias, GAINS | config.gains

    def __getitem__(self, name: str) -> np.ndarray:
        values = super().__getitem__(FREQUENCIES if name.endswith("shared_embedding.positional_embedding") else name)
        if name.endswith("pred_obj_score_head.proj_out.bias"):
            values += self.presence_bias
        values *= next((gain for ending, gain in self.gains.items() if name.endswith(ending)), 1)
        return values


def meta_tensors(config: Tracker) -> Iterator[tuple[str, np.ndarray]]:
    """The tracker's alone."""
    tensors = Seeded(config)
    for name in shapes(config):
        module, rest = name.split(".", 1)
        if module == "tracker_neck":
            twin = meta_file.meta_name(f"vision_encoder.neck.{rest}")
            yield f"detector.{twin.replace('.convs.', '.sam2_convs.')}", tensors[name]
        elif rest == "prompt_encoder.point_embed.weight":
            for label, row in enumerate(tensors[name]):
                yield f"tracker.sam_prompt_encoder.point_embeddings.{label}.weight", row[None]
        elif "shared_embedding" not in rest:
            for pattern, replacement in RENAMINGS:
                rest = re.sub(pattern, replacement, rest)  # type: ignore[call-overload]
            yield f"tracker.{rest}", tensors[name]


def write_config(folder: Path, config: Tracker) -> None:
    (folder / "config.json").write_text(json.dumps({"model_type": "sam3_video"} | config.json()))


def write_folder(folder: Path, config: Tracker, file: str = "model.safetensors") -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    write_config(folder, config)
    weights.write_merges(folder, config.detector)
    if file == "sam3.pt":
        detector = meta_file.meta_tensors(weights.Seeded(config.detector))
        meta_file.write_archive(folder / file, itertools.chain(detector, meta_tensors(config)))
    else:
        weights.write_safetensors(folder / file, Seeded(config))
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--full-size", action="store_true", help="the released sizes, 3.4 GB, and not tiny ones")
    args = parser.parse_args()
    write_folder(args.folder, FULL_SIZE if args.full_size else SMALL)


if __name__ == "__main__":
    main()
