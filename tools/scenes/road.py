"""A curving main road with one straight cross street, and its surface."""

import math
from dataclasses import dataclass

import numpy as np

from tools.scenes.mesh import Face, Material, Mesh, circle
from tools.scenes.world import Motion

LANE_WIDTH = 3.5
PAVEMENT_WIDTH = 4.0
CROSS_STREET_REACH = 70.0


@dataclass(frozen=True)
class Road:
    """Places are given as `along` the centre line and `across` it, left positive. Traffic keeps right."""

    curvature: float
    start: float
    end: float
    lanes: int  # each way
    parking: dict[int, float | None]  # by side, 1 for left: the angle of the bays, or None for no parking
    junction: float

    def kerb(self, side: int) -> float:
        angle = self.parking[side]
        return self.lanes * LANE_WIDTH + (0.4 if angle is None else 2.5 if angle == 0 else 5.4)

    def point(self, along: np.ndarray | float, across: np.ndarray | float) -> np.ndarray:
        x, y, yaw = np.moveaxis(Motion(0, 0, 0, 1, self.curvature).at(along), -1, 0)
        return np.stack([x - across * np.sin(yaw), y + across * np.cos(yaw), np.zeros_like(x)], -1)

    def place(self, along: float, across: float, turn: float = 0.0, speed: float = 0.0) -> Motion:
        """Moving in a straight line, at `turn` from the road's direction."""
        x, y, _ = self.point(along, across)
        return Motion(x, y, along * self.curvature + turn, speed)

    def follow(self, along: float, across: float, direction: int, speed: float) -> Motion:
        """Keeping its distance from the centre line, with (1) or against (-1) the road's direction."""
        x, y, _ = self.point(along, across)
        yaw_rate = direction * speed * self.curvature / (1 - self.curvature * across)
        return Motion(x, y, along * self.curvature + (0 if direction > 0 else math.pi), speed, yaw_rate)

    def on_cross_street(self, along: float, across: float, turn: float = 0.0, speed: float = 0.0) -> Motion:
        """Like place(), in the cross street's own coordinates; it runs to the main road's left."""
        origin = self.place(self.junction, 0, math.pi / 2)
        c, s = math.cos(origin.yaw), math.sin(origin.yaw)
        return Motion(origin.x + along * c - across * s, origin.y + along * s + across * c, origin.yaw + turn, speed)


def random_road(rng: np.random.Generator, distance: float) -> Road:
    """A road with room to drive `distance` metres from its origin."""
    start, end = -80.0, distance + 100
    sharpest = min(1 / 70, 4 / (end - start))  # so that a long road never meets itself
    bays = [None, 0.0, 0.0, 0.0, math.radians(55), math.radians(90)]
    return Road(
        curvature=rng.uniform(-1, 1) * sharpest,
        start=start,
        end=end,
        lanes=int(rng.integers(1, 3)),
        parking={side: bays[rng.integers(len(bays))] for side in (-1, 1)},
        junction=rng.uniform(-5, distance + 25),
    )


def surface(road: Road, rng: np.random.Generator) -> Mesh:
    def tinted(colour: tuple[int, int, int], spread: float) -> Material:
        red, green, blue = np.array(colour) * rng.uniform(1 - spread, 1 + spread)
        return Material((red, green, blue))

    asphalt, paving, grass = tinted((98, 100, 106), 0.2), tinted((186, 180, 170), 0.1), tinted((116, 150, 84), 0.15)
    white, yellow, stone = Material((232, 232, 226)), Material((232, 192, 72)), Material((212, 210, 204))
    faces = [Face(circle(900, 0, 12), grass)]

    def strip(starts: np.ndarray, length: float, across: float, width: float, material: Material) -> None:
        along = starts[:, None] + np.array([0, length, length, 0])
        quads = road.point(along, across + np.array([-0.5, -0.5, 0.5, 0.5]) * width)
        faces.extend(Face(quad, material) for quad in quads)

    def cross_strip(start: float, end: float, across: float, width: float, material: Material) -> None:
        right, left = across - width / 2, across + width / 2
        corners = [road.on_cross_street(*at) for at in [(start, right), (end, right), (end, left), (start, left)]]
        faces.append(Face(np.array([[corner.x, corner.y, 0] for corner in corners]), material))

    pieces = road.junction + 4 * np.arange((road.start - road.junction) // 4, (road.end - road.junction) // 4)
    left, right, reach = road.kerb(1), -road.kerb(-1), CROSS_STREET_REACH
    middle, width = (left + right) / 2, left - right
    strip(pieces, 4, middle, width + 2 * PAVEMENT_WIDTH + 3, paving)
    cross_strip(-reach, reach, 0, 2 * LANE_WIDTH + 8, paving)
    strip(pieces, 4, middle, width + 0.6, stone)
    cross_strip(-reach, reach, 0, 2 * LANE_WIDTH + 1.4, stone)
    strip(pieces, 4, middle, width, asphalt)
    cross_strip(-reach, reach, 0, 2 * LANE_WIDTH + 0.8, asphalt)

    marked = pieces[np.abs(pieces + 2 - road.junction) > 9]
    for side in (-1, 1):
        strip(marked, 4, side * 0.13, 0.11, yellow)
        strip(marked, 4, side * road.lanes * LANE_WIDTH, 0.12, white)
        if road.lanes == 2:
            strip(marked[::2], 3, side * LANE_WIDTH, 0.13, white)
        for across in np.arange(right + 0.7, left - 0.4, 1.0):
            strip(np.array([road.junction + side * 6.2 - 1.4]), 2.8, across, 0.5, white)
    for along in np.concatenate([np.arange(left + 3, reach, 6), np.arange(right - 6, -reach, -6)]):
        cross_strip(along, along + 3, 0, 0.13, white)
    return Mesh.of(faces)
