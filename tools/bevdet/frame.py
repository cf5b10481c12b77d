"""Reads a frame file into the graph's inputs."""

import json
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from tools.bevdet.config import CAMERAS, MEAN, STD, Config
from tools.bevdet.geometry import Calibration, camera_parameters, quaternion_matrix, rank_tables


def _ego_from_camera(value: Any) -> np.ndarray:
    if not isinstance(value, dict):
        return np.array(value, float).reshape(-1, 4)[[0, 1, 2]]
    return np.column_stack([quaternion_matrix(value["rotation_wxyz"]), value["translation"]])


def read_frame(path: Path, config: Config) -> tuple[np.ndarray, list[Calibration]]:
    """uint8 [camera, (B, G, R), row, column] at the model's source size, and the calibration scaled to it."""
    frame, (height, width) = json.loads(path.read_text()), config.source_size
    images, rig = [], []
    for name in CAMERAS:
        try:
            file, camera = path.parent / frame["images"][name], frame["calibration"]["cameras"][name]
            intrinsics = np.array(camera["intrinsics"], float).reshape(3, 3)
            pose = _ego_from_camera(camera["T_ref_from_camera"])
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(
                f"{path}: {name} needs an image, 3x3 intrinsics, and T_ref_from_camera as a matrix "
                f"or as translation and rotation_wxyz ({error!r})"
            ) from error
        image = cv2.imread(str(file)) if file.is_file() else None
        if image is None:
            raise ValueError(f"{path}: cannot read the image {file}")
        scale = np.array([[width / image.shape[1]], [height / image.shape[0]], [1]])
        images.append(cv2.resize(image, (width, height)).transpose(2, 0, 1))
        rig.append(Calibration.of(intrinsics * scale, pose))
    return np.ascontiguousarray(images), rig


def frame_inputs(config: Config, images: np.ndarray, rig: list[Calibration]) -> list[np.ndarray]:
    """The inputs before the history's three, with `images` still as bytes."""
    statistics = np.array(MEAN, np.float32), np.array(STD, np.float32)
    return [images, *statistics, camera_parameters(config, rig), *rank_tables(config, rig)]
