"""From a frame's JSON to the graph's inputs."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tools.bevdet.geometry import quaternion_matrix
from tools.meteor.config import CAMERAS, Size

DONORS = {"CAM_FRONT_NARROW": "CAM_FRONT_WIDE", "CAM_BACK_NARROW": "CAM_BACK_WIDE"}


def _transform(value: Any) -> np.ndarray:
    if isinstance(value, dict):
        value = np.column_stack([quaternion_matrix(value["rotation_wxyz"]), value["translation"]])
    return np.vstack([np.array(value, float)[:3], [0, 0, 0, 1]])


def _read(path: Path) -> np.ndarray:
    image = cv2.imread(str(path))
    if image is None:
        raise ValueError(f"cannot read the image {path}")
    return image[..., ::-1]


def frame_inputs(frame: dict[str, Any], folder: Path, size: Size) -> dict[str, np.ndarray]:
    """An absent narrow camera gets a black image and the calibration of the wide one beside it."""
    images = np.zeros((1, len(CAMERAS), 3, *size), np.uint8)
    intrinsics: dict[str, np.ndarray] = {}
    poses: dict[str, np.ndarray] = {}
    for slot, name in enumerate(CAMERAS):
        image = _read(folder / frame["images"][name]) if name in frame["images"] else np.zeros(0)
        if name in DONORS and not image.any():
            intrinsics[name], poses[name] = intrinsics[DONORS[name]], poses[DONORS[name]]
            continue
        camera = frame["calibration"]["cameras"][name]
        images[0, slot] = cv2.resize(image, size[::-1], interpolation=cv2.INTER_AREA).transpose(2, 0, 1)
        scale = [[size[1] / image.shape[1]], [size[0] / image.shape[0]], [1]]
        intrinsics[name] = np.array(camera["intrinsics"]) * scale
        poses[name] = np.linalg.inv(_transform(camera["T_ref_from_camera"]))
    return {
        "imgs": images,
        "K": np.array([list(intrinsics.values())], np.float32),
        "T_cam_ego": np.array([list(poses.values())], np.float32),
        "v0": np.array([frame["ego_speed"]], np.float32),
    }
