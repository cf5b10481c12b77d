"""Projects convex polygons, fills them, and orders solids from back to front."""

from dataclasses import dataclass

import cv2
import numpy as np

NEAR = 0.3
SUBPIXEL_BITS = 4


def in_view(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """[n, corners, (uz, vz, z)] -> whether each hull may reach the picture."""
    u, v, z = np.ascontiguousarray(points.transpose(2, 1, 0))
    inside = np.stack([z > NEAR, u > -z, v > -z, u < size[0] * z, v < size[1] * z])
    return np.asarray(inside.any(1).all(0))


def _fixed_point(points: np.ndarray) -> np.ndarray:
    pixels = points[..., :2] * ((1 << SUBPIXEL_BITS) / np.maximum(points[..., 2:], NEAR))
    return np.rint(pixels).astype(np.int32)


def _cut_at_near_plane(points: np.ndarray) -> np.ndarray:
    kept, corners = [], points.tolist()
    for a, b in zip(corners, corners[1:] + corners[:1], strict=True):
        if a[2] >= NEAR:
            kept.append(a)
        if (a[2] >= NEAR) != (b[2] >= NEAR):
            share = (NEAR - a[2]) / (b[2] - a[2])
            kept.append([a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share, NEAR])
    return np.array(kept)


def outlines(points: np.ndarray, corners: np.ndarray) -> list[np.ndarray]:
    """Padded polygons that are in_view() -> what fill() takes."""
    result = [polygon[:count] for polygon, count in zip(_fixed_point(points), corners.tolist(), strict=True)]
    for index in np.flatnonzero((points[..., 2] < NEAR).any(1)):
        result[index] = _fixed_point(_cut_at_near_plane(points[index, : corners[index]]))
    return result


def fill(image: np.ndarray, polygons: list[np.ndarray], colours: list[list[float]]) -> None:
    for polygon, colour in zip(polygons, colours, strict=True):
        cv2.fillConvexPoly(image, polygon, colour, cv2.LINE_8, SUBPIXEL_BITS)


def windows(points: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """[n, corners, (uz, vz, z)] -> left, top, right, bottom of a pixel range that holds each hull."""
    # Every point of a hull's cut by the near plane lies on a line between two of its corners.
    a, b = points[:, :, None], points[:, None]
    rise = b[..., 2:] - a[..., 2:]
    share = np.clip((NEAR - a[..., 2:]) / np.where(rise > 0, rise, np.inf), 0, 1)
    moved = (a + (b - a) * share).reshape(len(points), points.shape[1] ** 2, 3).transpose(2, 0, 1)
    pixels, valid = moved[:2] / np.maximum(moved[2], NEAR), moved[2] > NEAR * 0.99
    low, high = np.where(valid, pixels, np.inf).min(2).T - 1, np.where(valid, pixels, -np.inf).max(2).T + 2
    return np.hstack([np.clip(low, 0, size), np.clip(high, 0, size)]).astype(int)


@dataclass(frozen=True)
class Footprints:
    """Rectangles on the ground that do not overlap."""

    poses: np.ndarray  # x, y, yaw
    halves: np.ndarray  # half length, half width

    def back_to_front(self, eye: np.ndarray, ranges: np.ndarray) -> list[int]:
        """A painting order, given windows(). Distance alone would put a long bus over the car beside its far end."""
        centres, yaw = self.poses[:, :2], self.poses[:, 2]
        axes = np.array([[np.cos(yaw), np.sin(yaw)], [-np.sin(yaw), np.cos(yaw)]]).transpose(2, 0, 1)
        offset = np.einsum("iak,ijk->ija", axes, centres[None] - centres[:, None])
        reach = (np.abs(np.einsum("iak,jbk->ijab", axes, axes)) * self.halves[None, :, None]).sum(3)
        eye_offset = np.einsum("iak,ik->ia", axes, eye[:2] - centres)
        # [i, j]: a side of i has all of j beyond it, and the eye is on i's side of it or on j's.
        separates = np.abs(offset) - reach > self.halves[:, None]
        eye_beyond = np.sign(offset) * eye_offset[:, None] > self.halves[:, None]
        cannot_be_hidden = (separates & ~eye_beyond).any(2) | (separates & eye_beyond).any(2).T
        meet = (ranges[:, None, :2] < ranges[None, :, 2:]).all(2)
        waits_for = cannot_be_hidden & ~cannot_be_hidden.T & meet & meet.T

        order: list[int] = []
        seen = np.zeros(len(centres), bool)

        def visit(index: int) -> None:
            if not seen[index]:
                seen[index] = True
                for other in np.flatnonzero(waits_for[index] & ~seen).tolist():
                    visit(other)
                order.append(index)

        for index in np.argsort(-np.hypot(*(centres - eye[:2]).T)).tolist():
            visit(index)
        return order
