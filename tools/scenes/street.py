"""Fills a road with traffic, people and scenery. Everything follows from the seed and the number of frames."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tools.scenes import shapes
from tools.scenes.road import CROSS_STREET_REACH, LANE_WIDTH, PAVEMENT_WIDTH, Road, random_road, surface
from tools.scenes.world import FRAME_INTERVAL_S, Body, Light, Motion, Scene

PAINTS = [
    (236, 236, 238), (178, 184, 192), (70, 74, 82), (196, 44, 42), (40, 88, 170), (236, 186, 48),
    (48, 130, 104), (226, 116, 44), (110, 166, 212), (122, 44, 70),
]  # fmt: skip
PLASTERS = [(226, 206, 174), (190, 120, 96), (232, 226, 212), (168, 184, 196), (222, 180, 128), (176, 190, 164)]
EGO_CLEARANCE = (8.5, 2.4)  # length and width kept free around the ego's origin
TRAFFIC_REACH = 60.0  # from the ego; people and vehicles that never come this near are left out


class _Occupancy:
    """The ground that bodies cover in each frame."""

    def __init__(self, times: np.ndarray):
        self.times = times
        self.poses, self.halves = np.empty((0, len(times), 3)), np.empty((0, 1, 2))

    def claim(self, motion: Motion, length: float, width: float) -> bool:
        """Takes the ground for a body unless, in some frame, no axis separates it from an earlier one."""
        poses, half = motion.at(self.times), np.array([length, width]) / 2
        dx, dy, turn = np.moveaxis(self.poses - poses, -1, 0)
        c, s = np.abs(np.cos(turn)), np.abs(np.sin(turn))
        apart = np.zeros(dx.shape, bool)
        for yaw, own, other in [(poses[:, 2], half, self.halves), (self.poses[..., 2], self.halves, half)]:
            along, across = dx * np.cos(yaw) + dy * np.sin(yaw), dy * np.cos(yaw) - dx * np.sin(yaw)
            apart |= np.abs(along) > own[..., 0] + other[..., 0] * c + other[..., 1] * s
            apart |= np.abs(across) > own[..., 1] + other[..., 0] * s + other[..., 1] * c
        if not apart.all():
            return False
        self.poses = np.concatenate([self.poses, poses[None]])
        self.halves = np.concatenate([self.halves, half[None, None]])
        return True


def _spaced(rng: np.random.Generator, start: float, end: float, least: float, mean: float) -> Iterator[float]:
    position = start + rng.uniform(0, mean)
    while position < end:
        yield position
        position += least + rng.exponential(mean - least)


def _colour(rng: np.random.Generator, palette: list[tuple[int, int, int]]) -> np.ndarray:
    return np.array(palette[rng.integers(len(palette))]) * rng.uniform(0.9, 1.06, 3)


def _vehicle(rng: np.random.Generator, motion: Motion, heavy_share: float) -> Body:
    if rng.random() < heavy_share:
        label, mesh = ("truck", shapes.truck()) if rng.random() < 0.6 else ("bus", shapes.bus())
    else:
        label, mesh = "car", shapes.car(str(rng.choice(list(shapes.CARS), p=[0.35, 0.3, 0.25, 0.1])))
    return Body(mesh.instance(_colour(rng, PAINTS), rng.uniform(0.97, 1.03, 3)), motion, label)


def _traffic(rng: np.random.Generator, road: Road) -> Iterator[Body]:
    """Some lanes stand still, so a vehicle's place does not give its speed away."""

    def flow() -> float:
        return 0.0 if rng.random() < 0.2 else rng.uniform(3, 10)

    for side in (-1, 1):
        speed = flow()
        for along in _spaced(rng, -CROSS_STREET_REACH + 20, CROSS_STREET_REACH - 20, 8, 24):
            if speed > 0 or abs(along) > road.kerb(1 if along > 0 else -1) + 3:
                turn = 0 if side < 0 else math.pi
                yield _vehicle(rng, road.on_cross_street(along, side * LANE_WIDTH / 2, turn, speed), 0.1)
    for side in (-1, 1):
        for lane in range(road.lanes):
            speed = flow()
            for along in _spaced(rng, road.start + 10, road.end - 10, 8, rng.uniform(18, 40)):
                across = side * (lane + 0.5) * LANE_WIDTH + rng.uniform(-0.3, 0.3)
                if speed > 0 or abs(along - road.junction) > 11:
                    yield _vehicle(rng, road.follow(along, across, -side, speed * rng.uniform(0.85, 1.15)), 0.16)


def _parked(rng: np.random.Generator, road: Road) -> Iterator[Body]:
    for side, angle in road.parking.items():
        if angle is None:
            continue
        across = side * (road.lanes * LANE_WIDTH + road.kerb(side)) / 2
        for along in _spaced(rng, road.start, road.end, 3.4 if angle else 6, rng.uniform(10, 22)):
            if abs(along - road.junction) > 11:
                turn = (math.pi if side > 0 else 0) - angle + rng.normal(0, 0.04)
                yield _vehicle(rng, road.place(along, across, turn), 0)


def _people(rng: np.random.Generator, road: Road) -> Iterator[Body]:
    motions = []
    for side in (-1, 1):
        for along in _spaced(rng, road.start, road.end, 2, 20):
            across = side * (road.kerb(side) + rng.uniform(1.6, PAVEMENT_WIDTH - 0.3))
            if rng.random() < 0.2:
                motions.append(road.place(along, across, rng.uniform(-math.pi, math.pi)))
            else:
                motions.append(road.follow(along, across, int(rng.choice([-1, 1])), rng.uniform(0.9, 1.7)))
        for _ in range(2):
            along, across = road.junction + side * 6.2 + rng.uniform(-1, 1), rng.uniform(-9, 9)
            motions.append(road.place(along, across, rng.choice([-1, 1]) * math.pi / 2, rng.uniform(0.9, 1.7)))
    for motion in motions:
        mesh = shapes.pedestrian(int(rng.integers(12))).instance(_colour(rng, PAINTS), rng.uniform(0.95, 1.05))
        yield Body(mesh, motion, "pedestrian")


def _cones(rng: np.random.Generator, road: Road) -> Iterator[Body]:
    for first in _spaced(rng, road.start, road.end, 15, 50):
        across, gap = rng.choice([-1, 0, 1]) * road.lanes * LANE_WIDTH, rng.uniform(2.5, 4)
        for index in range(rng.integers(2, 6)):
            yield Body(shapes.cone(), road.place(first + index * gap, across), "traffic_cone")


def _scenery(rng: np.random.Generator, road: Road) -> Iterator[Body]:
    def tree(motion: Motion) -> Body:
        leaves = _colour(rng, [(92, 146, 70), (116, 158, 66), (70, 128, 78), (150, 164, 62)])
        scale = np.array([1, 1, 0]) * rng.uniform(0.8, 1.1) + np.array([0, 0, rng.uniform(1, 1.25)])
        return Body(shapes.tree().instance(leaves, scale), replace(motion, yaw=rng.uniform(0, math.pi)))

    for side in (-1, 1):
        kerb, along = road.kerb(side), road.start
        while along < road.end:
            bays, across = int(rng.integers(3, 6)), side * (kerb + PAVEMENT_WIDTH + 6)
            stretch = 1 / (1 - road.curvature * across)  # of the centre line, against the row of houses
            half = (bays * 1.6 + 0.9) * stretch
            along += half
            if abs(along - road.junction) > half + 7 * stretch:
                if rng.random() < 0.8:
                    mesh = shapes.building(bays, int(rng.integers(2, 5)), int(rng.integers(4)))
                    yield Body(mesh.instance(_colour(rng, PLASTERS)), road.place(along, across))
                else:
                    for _ in range(3):
                        yield tree(road.place(along + rng.uniform(-half, half), across + rng.uniform(-2, 8)))
            along += half
        for along in _spaced(rng, road.start, road.end, 7, 13):
            if abs(along - road.junction) > 9:
                motion = road.place(along, side * (kerb + 0.8))
                yield tree(motion) if rng.random() < 0.65 else Body(shapes.lamp(), motion)
        for along in _spaced(rng, kerb + 18, CROSS_STREET_REACH, 4, 7):
            yield tree(road.on_cross_street(side * along, rng.choice([-6.0, 6.0])))


def _light(rng: np.random.Generator) -> Light:
    azimuth, elevation = rng.uniform(0, 2 * math.pi), math.radians(rng.uniform(32, 65))
    warmth, exposure = rng.uniform(0, 1), rng.uniform(0.88, 1.08)
    level = math.cos(elevation)
    return Light(
        sun=np.array([level * math.cos(azimuth), level * math.sin(azimuth), math.sin(elevation)]),
        sunlight=exposure * np.array([0.46 + 0.08 * warmth, 0.44, 0.38 - 0.1 * warmth]),
        ambient=exposure * np.array([0.66, 0.69, 0.75]),
        zenith=np.array([72, 134, 214]) + rng.uniform(0, 30),
        horizon=np.array([206 + 26 * warmth, 222, 238 - 16 * warmth]),
        cloud_cover=rng.uniform(0.2, 0.6),
    )


def street(seed: int, frames: int, speed: float | None = None) -> Scene:
    """`frames` are at 2 Hz. Without a `speed`, the seed picks the ego's."""
    rng = np.random.default_rng(seed)
    times = np.arange(frames) * FRAME_INTERVAL_S
    picked = 0.0 if rng.random() < 0.08 else rng.uniform(3, 10)
    speed = picked if speed is None else speed
    road = random_road(rng, speed * times[-1])
    ego = road.follow(0, -(rng.integers(road.lanes) + 0.5) * LANE_WIDTH, 1, speed)
    # The ego drifts up to a lane's half-width, so that it does not always point along the road.
    ego = replace(ego, yaw=ego.yaw + rng.uniform(-1, 1) * min(0.1, LANE_WIDTH / 2 / (1 + speed * times[-1])))

    occupancy, bodies = _Occupancy(times), []
    occupancy.claim(ego, *EGO_CLEARANCE)
    ego_path = ego.at(times)[:, :2]
    for kind in (_scenery, _traffic, _parked, _people, _cones):
        for body in kind(rng, road):
            if body.label and np.hypot(*(body.motion.at(times)[:, :2] - ego_path).T).min() > TRAFFIC_REACH:
                continue
            length, width = body.footprint
            if occupancy.claim(body.motion, length + 0.4, width + 0.2):
                bodies.append(body)
    return Scene(ego, surface(road, rng), bodies, _light(rng))
