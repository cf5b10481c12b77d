"""Writes a training checkpoint as bevdet_demo.onnx and bevdet_demo.yaml."""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import torch
import yaml

from tools.bevdet.config import CAMERA_PARAMETERS, CAMERAS, CLASSES, HEADS, HISTORY_SLOTS, MEAN, STD
from tools.bevdet.export import write_released_form
from tools.bevdet.frame import frame_inputs
from tools.bevdet.geometry import IDENTITY_TRANSFORM, Calibration
from tools.bevdet.history import History
from tools.demo.config import DEMO, TRAINING_RIG
from tools.demo.network import DemoNet
from tools.scenes.rig import load_rig, resized

NOTICE = "The demo model knows rendered scenes only; its results on real camera images mean nothing."


def description() -> dict[str, Any]:
    """In the layout of the released model's configuration file."""
    box_heads = {name: channels for name, channels in HEADS.items() if name != "heatmap"}
    axes = {"depth": DEMO.depth, "x": DEMO.grid, "y": DEMO.grid, "z": DEMO.z}
    return {
        "mean": MEAN,
        "std": STD,
        "use_depth": True,
        "use_adj": True,
        "adj_num": HISTORY_SLOTS,
        "transform_size": len(IDENTITY_TRANSFORM),
        "cam_params_size": CAMERA_PARAMETERS,
        "data_config": {
            "Ncams": len(CAMERAS),
            "cams": CAMERAS,
            "src_size": list(DEMO.source_size),
            "input_size": list(DEMO.input_size),
            "crop": list(DEMO.crop),
        },
        "grid_config": {name: list(axis) for name, axis in axes.items()},
        "model": {
            "bevpool_channels": DEMO.channels,
            "down_sample": DEMO.stride,
            "common_head": {"names": list(box_heads), "channels": list(box_heads.values())},
            "tasks": [{"num_class": len(CLASSES), "class_names": CLASSES}],
        },
        "test_cfg": {
            "score_threshold": 0.1,
            "max_per_img": 500,
            "post_max_size": 500,
            "nms_thr": [0.2],
            "nms_rescale_factor": [list(DEMO.nms_factors)],
        },
        "tiercel": {"notice": NOTICE, "training_rig": TRAINING_RIG},
    }


def load(checkpoint: Path) -> DemoNet:
    net = DemoNet()
    net.load_state_dict(torch.load(checkpoint)["net"])
    return net.deployed()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path)
    parser.add_argument("outdir", type=Path)
    args = parser.parse_args()
    if not args.checkpoint.is_file():
        parser.error(f"no checkpoint at {args.checkpoint}")
    cameras = resized(load_rig(TRAINING_RIG), DEMO.source_size[::-1])
    rig = [Calibration.of(cameras[name].intrinsics, cameras[name].ego_from_camera) for name in CAMERAS]
    images = np.zeros((len(CAMERAS), 3, *DEMO.source_size), np.uint8)
    example = [torch.from_numpy(a) for a in frame_inputs(DEMO, images, rig) + History(DEMO).inputs(np.eye(4))]
    args.outdir.mkdir(parents=True, exist_ok=True)
    write_released_form(args.outdir / "bevdet_demo.onnx", load(args.checkpoint), example)
    text = yaml.safe_dump(description(), sort_keys=False, default_flow_style=None, width=120)
    (args.outdir / "bevdet_demo.yaml").write_text(text)


if __name__ == "__main__":
    main()
