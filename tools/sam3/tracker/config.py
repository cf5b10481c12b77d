"""The tracker's sizes and rules: the released ones, and tiny ones for tests."""

from dataclasses import dataclass, field, replace
from typing import Any

from tools.sam3.config import RELEASED, TINY, Config, Stack

MEMORY_WIDTH = 64  # transformers fixes it


@dataclass(frozen=True)
class Tracker:
    detector: Config
    decoder: Stack
    attention: Stack
    fuser_layers: int
    fuser_width: int
    presence_bias: float  # of the object logit: it decides how often random weights lose sight of an object
    gains: dict[str, float]  # of the tensors whose names end so
    rules: dict[str, Any] = field(default_factory=dict)  # the top level of config.json

    def with_rules(self, **rules: Any) -> "Tracker":
        return replace(self, rules=self.rules | rules)

    def json(self) -> dict[str, Any]:
        """The arguments of transformers' Sam3VideoConfig."""
        detector, width, grid = self.detector.json(), self.detector.width, self.detector.grid
        sides = [[grid * scale] * 2 for scale in (4, 2, 1)]
        tracker = {
            "vision_config": detector["vision_config"] | {"backbone_feature_sizes": sides},
            "image_size": self.detector.image_size,
            "prompt_encoder_config": {"hidden_size": width, "image_size": self.detector.image_size},
            "mask_decoder_config": {
                "hidden_size": width,
                "iou_head_hidden_dim": width,
                "mlp_dim": self.decoder.mlp_width,
                "num_hidden_layers": self.decoder.layers,
                "num_attention_heads": self.decoder.heads,
            },
            "memory_attention_hidden_size": width,
            "memory_attention_num_layers": self.attention.layers,
            "memory_attention_feed_forward_hidden_size": self.attention.mlp_width,
            "memory_encoder_hidden_size": width,
            "mask_downsampler_embed_dim": width,
            "memory_fuser_embed_dim": width,
            "memory_fuser_num_layers": self.fuser_layers,
            "memory_fuser_intermediate_dim": self.fuser_width,
        }
        return {"detector_config": detector, "tracker_config": tracker, "low_res_mask_size": 4 * grid} | self.rules


# Random weights find nothing real, so these rules are set to make objects come and go within three frames.
FULL_SIZE = Tracker(
    RELEASED,
    decoder=Stack(2, 8, 256, 2048),
    attention=Stack(4, 1, 256, 2048),
    fuser_layers=2,
    fuser_width=1024,
    presence_bias=12,
    gains={"cross_attn_image.q_proj.weight": 4, "cross_attn_image.o_proj.weight": 2},  # or all memories weigh alike
    rules={
        "score_threshold_detection": 0.0855,
        "new_det_thresh": 0.05,
        "assoc_iou_thresh": 0.001,
        "trk_assoc_iou_thresh": 0.99,
        "hotstart_unmatch_thresh": 2,
        "max_num_objects": 4,
    },
)

# A pointer is cut into tokens of a memory's width, so the tiny detector is too narrow.
_WIDE = {name: getattr(TINY, name)._replace(width=2 * MEMORY_WIDTH) for name in ("geometry", "fusion", "decoder")}
SMALL = Tracker(
    replace(TINY, **_WIDE),
    decoder=Stack(2, 4, 128, 48),
    attention=Stack(2, 1, 128, 40),
    fuser_layers=1,
    fuser_width=24,
    presence_bias=-2.2,
    # A mask feeds the next through its memory. At full strength that loop swells rounding until, over a long clip,
    # transformers disagrees with itself. At this strength, no mask of the clip hangs on the rounding of one cell.
    gains={"cross_attn_image.q_proj.weight": 2, "final_conv.weight": 0.05},
    rules={
        "score_threshold_detection": 0.4,
        "det_nms_thresh": 0.8,
        "new_det_thresh": 0.45,
        "assoc_iou_thresh": 0.58,
        "trk_assoc_iou_thresh": 0.55,
        "hotstart_delay": 6,
        "hotstart_unmatch_thresh": 3,
        "hotstart_dup_thresh": 3,
        "recondition_every_nth_frame": 3,
        "high_conf_thresh": 0.42,
        "high_iou_thresh": 0.52,
        "suppress_overlapping_based_on_recent_occlusion_threshold": 0.8,
        "fill_hole_area": 3,
        "max_num_objects": 6,
    },
)

# The other side of each switch among the rules, and objects that are often out of sight.
FICKLE = replace(SMALL, presence_bias=-3.4).with_rules(
    recondition_on_trk_masks=False,
    suppress_unmatched_only_within_hotstart=False,
    decrease_trk_keep_alive_for_empty_masklets=True,
    init_trk_keep_alive=4,
    max_trk_keep_alive=5,
    hotstart_dup_thresh=6,
    suppress_overlapping_based_on_recent_occlusion_threshold=0.6,
)

# The released tracker on the tiny grid, which Meta's package can run. It has one threshold for a refresh.
_WIDEST = {name: stack._replace(width=256) for name, stack in _WIDE.items()}
FOR_META = replace(
    FULL_SIZE,
    detector=replace(TINY, **_WIDEST),
    presence_bias=-4.2,
    gains=SMALL.gains | {"final_conv.weight": 0.12},
    rules=SMALL.rules,
).with_rules(
    new_det_thresh=0.4,
    assoc_iou_thresh=0.45,
    trk_assoc_iou_thresh=0.4,
    hotstart_unmatch_thresh=6,
    hotstart_dup_thresh=6,
    recondition_every_nth_frame=2,
    high_conf_thresh=0.2,
    high_iou_thresh=0.2,
    max_num_objects=5,
)
