"""The settings that a frame may change, with upstream's defaults."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Params:
    det3d_threshold: float = 0.15
    det3d_topk: int = 64
    vehicle_threshold: float = 0.35
    vru_threshold: float = 0.15
    bev_nms_iou: float = 0.3
    bev_nms_containment: float = 0.6
    stationary_logit_threshold: float = 0.0
    det2d_threshold: float = 0.3
    det2d_topk: int = 48
    det2d_hide: str = "7"
    unk2d: bool = True
    unk2d_threshold: float | None = None  # follows det2d_threshold
    ground_z: float = 0.0
    mode_hysteresis: float = 0.35
    straight_margin: float = 1.0
    seg_fuse: bool = True
    thin_road_edge: bool = True
    yaw_smoothing: bool = True
