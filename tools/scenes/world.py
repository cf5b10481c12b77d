"""A scene: bodies that move over a flat ground, and the light on them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tools.scenes.mesh import Mesh

FRAME_INTERVAL_S = 0.5


@dataclass(frozen=True)
class Motion:
    """Constant speed and turn rate from a pose at time 0."""

    x: float
    y: float
    yaw: float
    speed: float = 0.0
    yaw_rate: float = 0.0

    def at(self, time: float | np.ndarray) -> np.ndarray:
        """x, y and yaw along the last axis."""
        turn = self.yaw_rate * np.asarray(time)
        chord, direction = self.speed * time * np.sinc(turn / (2 * np.pi)), self.yaw + turn / 2
        return np.stack([self.x + chord * np.cos(direction), self.y + chord * np.sin(direction), self.yaw + turn], -1)


@dataclass(frozen=True)
class Body:
    mesh: Mesh
    motion: Motion
    label: str | None = None  # a BEVDet class; None for scenery

    @cached_property
    def size(self) -> np.ndarray:
        return self.mesh.size

    @cached_property
    def footprint(self) -> np.ndarray:
        """Length and width of the ground it stands on: a tree's trunk, not its crown."""
        points = self.mesh.points.reshape(-1, 3)
        return self.size[:2] if self.label else 2.0 * np.abs(points[points[:, 2] == 0, :2]).max(0)


@dataclass(frozen=True)
class Light:
    sun: np.ndarray  # unit vector towards it
    sunlight: np.ndarray  # R, G, B factors
    ambient: np.ndarray
    zenith: np.ndarray  # R, G, B in 0..255
    horizon: np.ndarray
    cloud_cover: float


@dataclass(frozen=True)
class Scene:
    ego: Motion
    ground: Mesh
    bodies: list[Body]
    light: Light


def pose_matrices(poses: np.ndarray) -> np.ndarray:
    """[..., (x, y, yaw)] -> [..., 4, 4], from the body's frame to the world's."""
    x, y, yaw = np.moveaxis(poses, -1, 0)
    matrices = np.tile(np.eye(4), (*x.shape, 1, 1))
    matrices[..., 0, 0] = matrices[..., 1, 1] = np.cos(yaw)
    matrices[..., 1, 0], matrices[..., 0, 1] = np.sin(yaw), -np.sin(yaw)
    matrices[..., 0, 3], matrices[..., 1, 3] = x, y
    return matrices
