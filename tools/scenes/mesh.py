"""Flat-shaded meshes. Faces are listed back to front, so painting those that face the eye needs no z-buffer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

CORNERS = 12  # every face is padded to this many by repeating its last
Colour = tuple[float, float, float]  # R, G, B in 0..255


@dataclass(frozen=True)
class Material:
    colour: Colour  # for a painted material, a factor on the body's paint
    painted: bool = False
    gloss: float = 0.0
    glows: bool = False


@dataclass(frozen=True)
class Face:
    points: np.ndarray  # convex, counter-clockwise seen from outside
    material: Material

    def patch(self, left: float, right: float, low: float, high: float, material: Material) -> "Face":
        """A rectangle on this four-cornered face, in fractions of its width and height."""
        a, b, c, d = self.points
        u, v = np.array([[left], [right], [right], [left]]), np.array([[low], [low], [high], [high]])
        return Face((a + (b - a) * u) * (1 - v) + (d + (c - d) * u) * v, material)


@dataclass(frozen=True)
class Mesh:
    points: np.ndarray  # [faces, CORNERS, 3]
    corners: np.ndarray  # [faces], before padding
    colours: np.ndarray  # [faces, 3]
    painted: np.ndarray
    gloss: np.ndarray
    glows: np.ndarray
    outline: np.ndarray  # [n, 3], the points whose hull casts the shadow

    @staticmethod
    def of(faces: Sequence[Face], casts_shadow: Sequence[Face] | None = None) -> "Mesh":
        padding = np.arange(CORNERS)
        return Mesh(
            np.array([face.points.take(padding, 0, mode="clip") for face in faces], np.float32),
            np.array([len(face.points) for face in faces]),
            np.array([face.material.colour for face in faces], np.float32),
            np.array([face.material.painted for face in faces]),
            np.array([face.material.gloss for face in faces], np.float32),
            np.array([face.material.glows for face in faces]),
            np.concatenate([face.points for face in casts_shadow or faces]).astype(np.float32),
        )

    def instance(self, paint: ArrayLike, scale: ArrayLike = 1.0) -> "Mesh":
        factor = np.asarray(scale, np.float32)
        colours = np.where(self.painted[:, None], self.colours * np.asarray(paint, np.float32), self.colours)
        return replace(self, points=self.points * factor, outline=self.outline * factor, colours=colours)

    @property
    def size(self) -> np.ndarray:
        """Length, width and height of the smallest box that is centred on the origin and stands on the ground."""
        reach = np.abs(self.points.transpose(2, 0, 1).reshape(3, -1)).max(1)
        return reach * np.array([2.0, 2.0, 1.0])


def rectangle(back: float, front: float, width: float, z: float, y: float = 0.0) -> np.ndarray:
    """A level ring whose edges are, in order, the front, left, back and right."""
    right, left = y - width / 2, y + width / 2
    return np.array([[front, right, z], [front, left, z], [back, left, z], [back, right, z]])


def circle(radius: float, z: float, sides: int, x: float = 0.0, y: float = 0.0) -> np.ndarray:
    angle = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return np.column_stack([x + radius * np.cos(angle), y + radius * np.sin(angle), np.full(sides, z)])


def walls(low: np.ndarray, high: np.ndarray, material: Material) -> list[Face]:
    """The faces between two rings."""
    quads = np.stack([low, np.roll(low, -1, 0), np.roll(high, -1, 0), high], 1)
    return [Face(quad, material) for quad in quads]


def loft(rings: Sequence[np.ndarray], material: Material) -> list[Face]:
    """A solid through rings listed from the bottom up, with a lid."""
    sides = [face for i in range(len(rings) - 1) for face in walls(rings[i], rings[i + 1], material)]
    return [*sides, Face(rings[-1], material)]


def block(
    back: float, front: float, width: float, low: float, high: float, material: Material, y: float = 0.0
) -> list[Face]:
    """Front, left, back, right and top."""
    return loft([rectangle(back, front, width, low, y), rectangle(back, front, width, high, y)], material)
