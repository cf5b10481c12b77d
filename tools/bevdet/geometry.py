"""What the host derives from calibration and poses. In float32 and in a fixed order, so that tables match exactly."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tools.bevdet.config import Config

f32 = np.float32
IDENTITY_TRANSFORM = np.array([1, 0, 0, 0, 1, 0], f32)


class Calibration(NamedTuple):
    """One camera, in float32. The intrinsics describe an image of Config.source_size."""

    intrinsics: np.ndarray
    rotation: np.ndarray  # camera to ego
    translation: np.ndarray

    @staticmethod
    def of(intrinsics: np.ndarray, ego_from_camera: np.ndarray) -> "Calibration":
        return Calibration(
            intrinsics.astype(f32), ego_from_camera[:3, :3].astype(f32), ego_from_camera[:3, 3].astype(f32)
        )


def quaternion_matrix(wxyz: Sequence[float]) -> np.ndarray:
    """Not normalised first, as in Autoware's node."""
    w, x, y, z = (f32(value) for value in wxyz)
    return np.array(
        [
            [1 - 2 * (y * y + z * z), 2 * (x * y - w * z), 2 * (x * z + w * y)],
            [2 * (x * y + w * z), 1 - 2 * (x * x + z * z), 2 * (y * z - w * x)],
            [2 * (x * z - w * y), 2 * (y * z + w * x), 1 - 2 * (x * x + y * y)],
        ],
        f32,
    )


def source_pixels(config: Config) -> tuple[np.ndarray, np.ndarray]:
    """The source row of each input row and the source column of each input column: what Preprocess picks."""
    rows, columns = (
        np.floor(np.arange(count, dtype=f32) / config.resize + f32(crop) / config.resize + 0.5).astype(np.int64)
        for count, crop in zip(config.input_size, config.crop, strict=True)
    )
    return rows, columns


def camera_parameters(config: Config, rig: Sequence[Calibration]) -> np.ndarray:
    """The graph's `cam_params`, [1, cameras, 27]."""
    resize_and_crop = [config.resize, 0, -config.crop[1], 0, config.resize, -config.crop[0]]
    no_augmentation = [1, 0, 0, 1, 1]
    rows = [
        [k[0, 0], k[1, 1], k[0, 2], k[1, 2], *resize_and_crop, *no_augmentation, *np.column_stack([r, t]).ravel()]
        for k, r, t in rig
    ]
    return np.array([rows], f32)


def _dot3(a: Any, b: Any) -> Any:
    return a[0] * b[0] + (a[1] * b[1] + a[2] * b[2])


def _inverse3(m: np.ndarray) -> np.ndarray:
    """The adjugate times 1 / det, every step rounded to float32."""

    def cofactor(i: int, j: int) -> np.float32:
        (a, b), (c, d) = ((i + 1) % 3, (i + 2) % 3), ((j + 1) % 3, (j + 2) % 3)
        return m[a, c] * m[b, d] - m[a, d] * m[b, c]

    scale = f32(1) / _dot3([cofactor(i, 0) for i in range(3)], m[:, 0])
    return np.array([[cofactor(j, i) * scale for j in range(3)] for i in range(3)], f32)


def depth_bins(config: Config) -> np.ndarray:
    return np.arange(config.depth.cells, dtype=f32) * f32(config.depth.step) + f32(config.depth.start)


def frustum_cells(config: Config, rig: Sequence[Calibration]) -> np.ndarray:
    """The BEV cell of every frustum point, or -1, as [camera, depth bin, row, column]."""
    rows, columns = (
        np.arange(count, dtype=f32) * f32(size - 1) / f32(count - 1)  # corner to corner
        for count, size in zip(config.feature_size, config.input_size, strict=True)
    )
    depth, v, u = np.meshgrid(depth_bins(config), rows, columns, indexing="ij")
    back, side = f32(1) / config.resize, config.grid.cells
    ray = [(u + f32(config.crop[1])) * back * depth, (v + f32(config.crop[0])) * back * depth, depth]
    cells = []
    for intrinsics, rotation, translation in rig:
        inverse = _inverse3(intrinsics)
        # Truncated, not floored: the deployed model keeps the cell below each axis's start too.
        x, y, z = (
            np.trunc((_dot3(_dot3(row, inverse), ray) + offset - f32(axis.start)) / f32(axis.step)).astype(np.int64)
            for row, offset, axis in zip(rotation, translation, (config.grid, config.grid, config.z), strict=True)
        )
        inside = (x >= 0) & (x < side) & (y >= 0) & (y < side) & (z == 0)
        cells.append(np.where(inside, y * side + x, -1))
    return np.stack(cells)


def rank_tables(config: Config, rig: Sequence[Calibration]) -> list[np.ndarray]:
    """The five int32 tables, in the order of config.TABLES."""
    cells = frustum_cells(config, rig).ravel()
    pixels = config.feature_size[0] * config.feature_size[1]
    point = np.flatnonzero(cells >= 0)
    point = point[np.argsort(cells[point], kind="stable")]
    pixel = point // (config.depth.cells * pixels) * pixels + point % pixels
    _, starts, lengths = np.unique(cells[point], return_index=True, return_counts=True)
    return [table.astype(np.int32) for table in (point, pixel, cells[point], starts, lengths)]


def history_transform(config: Config, pose_now: np.ndarray, pose_then: np.ndarray) -> np.ndarray:
    """Two 4x4 ego-to-world poses -> the six numbers that take a present cell to a cell of the history."""
    then_from_now = np.linalg.inv(pose_then) @ pose_now
    start, _, step = config.grid
    metres_from_cells = np.array([[step, 0, start], [0, step, start], [0, 0, 1]])
    level = np.vstack([then_from_now[:2, [0, 1, 3]], [0, 0, 1]])
    return (np.linalg.inv(metres_from_cells) @ level @ metres_from_cells)[:2].ravel().astype(f32)
