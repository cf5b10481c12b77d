"""What stands in a street. Metres; x is forward and the origin is on the ground under the middle."""

from functools import cache

import numpy as np

from tools.scenes.mesh import Face, Material, Mesh, block, circle, loft, rectangle, walls

PAINT = Material((1, 1, 1), painted=True, gloss=0.25)
MATT = Material((1, 1, 1), painted=True)
TRIM = Material((0.72, 0.72, 0.72), painted=True)
GLASS = Material((34, 48, 62), gloss=0.7)
PANE = Material((78, 106, 132), gloss=0.8)
RUBBER = Material((26, 26, 29))
PLASTIC = Material((52, 54, 58))
STEEL = Material((168, 173, 180))
WHITE = Material((238, 238, 234))
HEADLIGHT = Material((255, 248, 214), glows=True)
TAILLIGHT = Material((226, 36, 34), glows=True)

# Length, width, waist and roof heights; then the cabin's rear foot, rear top, front top and front foot along x.
CARS = {
    "saloon": (4.6, 1.82, 0.92, 1.45, -1.65, -0.95, 0.35, 1.15),
    "hatchback": (4.1, 1.76, 0.93, 1.5, -1.97, -1.5, 0.3, 1.1),
    "suv": (4.7, 1.92, 1.08, 1.72, -2.27, -1.95, 0.45, 1.15),
    "van": (5.0, 1.96, 1.15, 1.98, -2.43, -2.3, 1.05, 1.8),
}


def _tyres(axles: list[float], width: float, radius: float) -> list[Face]:
    """The treads, which go under the body."""
    return [
        face
        for x in axles
        for y in (-width / 2 + 0.13, width / 2 - 0.13)
        for face in walls(
            rectangle(x - radius * 0.3, x + radius * 0.3, 0.24, 0, y),
            rectangle(x - radius, x + radius, 0.24, radius * 1.2, y),
            RUBBER,
        )
    ]


def _wheels(axles: list[float], width: float, radius: float) -> list[Face]:
    """The outer discs, which go over the body."""
    faces = []
    for x in axles:
        for side in (-1, 1):
            for fraction, material in [(1.0, RUBBER), (0.62, STEEL), (0.2, PLASTIC)]:
                u, v, _ = circle(radius * fraction, 0, 12).T
                faces.append(Face(np.column_stack([x - side * u, np.full(12, side * width / 2), radius + v]), material))
    return faces


def _ends(front: Face, back: Face, low: float, high: float) -> list[Face]:
    """Lamps between two heights, with a bumper and number plate below them."""
    faces = [front.patch(0.3, 0.7, low, high, RUBBER)]
    for face, lamp in [(front, HEADLIGHT), (back, TAILLIGHT)]:
        faces += [face.patch(0.03, 0.25, low, high, lamp), face.patch(0.75, 0.97, low, high, lamp)]
        faces += [face.patch(0, 1, 0, low * 0.45, PLASTIC), face.patch(0.38, 0.62, low * 0.35, low * 0.8, WHITE)]
    return faces


@cache
def car(style: str) -> Mesh:
    length, width, waist, roof, rear_foot, rear_top, front_top, front_foot = CARS[style]
    end, axles = length / 2, [-0.3 * length, 0.31 * length]
    shoulder = rectangle(-end, end, width, waist - 0.14)
    front, left, back, right = body = walls(rectangle(-end, end, width, 0.24), shoulder, PAINT)
    deck = loft([shoulder, rectangle(-end + 0.06, end - 0.4, width - 0.12, waist)], PAINT)
    cabin = loft(
        [rectangle(rear_foot, front_foot, width - 0.12, waist), rectangle(rear_top, front_top, width - 0.46, roof)],
        PAINT,
    )
    details = _ends(front, back, 0.62, 0.92)
    for side in (left, right):
        details += [side.patch(0, 1, 0, 0.14, PLASTIC), side.patch(0.497, 0.503, 0.14, 1, TRIM)]
    windows = [cabin[i].patch(0.05, 0.95, 0.08, 0.92, GLASS) for i in (0, 2)]
    windows += [cabin[i].patch(a, a + 0.43, 0.08, 0.88, GLASS) for i in (1, 3) for a in (0.05, 0.52)]
    return Mesh.of(_tyres(axles, width, 0.34) + body + details + deck + _wheels(axles, width, 0.34) + cabin + windows)


@cache
def truck() -> Mesh:
    axles = [-1.9, 2.3]
    cargo = block(-3.4, 1.5, 2.3, 0.95, 3.1, WHITE)
    chassis = block(-3.4, 1.5, 2.2, 0.45, 0.95, PLASTIC)
    belt = rectangle(1.5, 3.4, 2.2, 1.45)
    door = walls(rectangle(1.5, 3.4, 2.2, 0.4), belt, PAINT)
    cab = loft([belt, rectangle(1.5, 3.05, 2.1, 2.45)], PAINT)
    windows = [cab[i].patch(0.07, 0.93, 0.08, 0.82, GLASS) for i in (0, 1, 3)]
    livery = [cargo[i].patch(0.06, 0.94, 0.3, 0.55, MATT) for i in (1, 3)]
    livery += [cargo[2].patch(a, a + 0.44, 0.05, 0.95, STEEL) for a in (0.05, 0.51)]
    # The cab hides the load's front and is hidden by the rest of it; their backs and fronts that touch are left out.
    faces = [cargo[0], *door[:2], door[3], *cab[:2], *cab[3:], *windows, *chassis[1:4], *cargo[1:], *livery]
    return Mesh.of(_tyres(axles, 2.2, 0.45) + faces + _ends(door[0], chassis[2], 0.4, 0.7) + _wheels(axles, 2.2, 0.45))


@cache
def bus() -> Mesh:
    axles = [-2.9, 3.2]
    front, left, back, right, _ = body = block(-5.25, 5.25, 2.5, 0.32, 3.05, PAINT)
    details = [face.patch(0, 1, 0.87, 1, WHITE) for face in body[:4]]
    details += [front.patch(0.05, 0.95, 0.33, 0.84, GLASS), back.patch(0.1, 0.9, 0.52, 0.82, GLASS)]
    details.append(front.patch(0.25, 0.75, 0.89, 0.97, Material((255, 176, 40), glows=True)))
    details += [
        side.patch(a, a + 0.125, 0.42, 0.82, GLASS) for side in (left, right) for a in np.arange(7) * 0.137 + 0.03
    ]
    details += [right.patch(a, a + 0.1, 0.04, 0.82, GLASS) for a in (0.45, 0.875)]
    return Mesh.of(_tyres(axles, 2.5, 0.5) + body + details + _ends(front, back, 0.16, 0.24) + _wheels(axles, 2.5, 0.5))


@cache
def pedestrian(look: int) -> Mesh:
    """Caught in mid-stride."""
    trousers = Material([(44, 56, 92), (38, 38, 42), (128, 110, 84)][look % 3])
    skin = Material([(232, 190, 160), (190, 138, 100), (122, 82, 58), (222, 172, 132)][look % 4])
    hair = Material([(40, 30, 26), (110, 74, 40)][look % 2])
    legs, arms, outer = [], [], []
    for side in (-1, 1):
        foot, hand = side * 0.22, -side * 0.16
        hip = rectangle(-0.1, 0.1, 0.19, 0.88, side * 0.1)
        legs += walls(rectangle(foot - 0.08, foot + 0.08, 0.13, 0, side * 0.1), hip, trousers)
        shoulder = rectangle(-0.06, 0.06, 0.1, 1.44, side * 0.26)
        arm = walls(rectangle(hand - 0.04, hand + 0.04, 0.08, 0.84, side * 0.29), shoulder, TRIM)
        outer.append(arm.pop(2 - side))
        arms += arm
    torso = loft([rectangle(-0.11, 0.11, 0.39, 0.86), rectangle(-0.13, 0.13, 0.44, 1.46)], MATT)
    head = walls(circle(0.06, 1.46, 6), circle(0.115, 1.57, 6), skin)
    brow = circle(0.115, 1.66, 6)
    head += walls(circle(0.115, 1.57, 6), brow, skin) + loft([brow, circle(0.07, 1.75, 6)], hair)
    return Mesh.of(legs + arms + torso + outer + head)


@cache
def cone() -> Mesh:
    orange = Material((255, 108, 24))
    rings = [circle(0.17 - 0.2 * z, z, 8) for z in (0.04, 0.3, 0.46, 0.72)]
    faces = block(-0.21, 0.21, 0.42, 0, 0.04, orange) + walls(rings[0], rings[1], orange)
    return Mesh.of(faces + walls(rings[1], rings[2], WHITE) + loft(rings[2:], orange))


@cache
def tree() -> Mesh:
    """Its crown starts above every vehicle's roof."""
    trunk = walls(circle(0.17, 0, 5), circle(0.11, 3.4, 5), Material((104, 80, 60)))
    profile = [(0.1, 3.1), (1.2, 3.4), (1.75, 4.3), (1.6, 5.3), (0.9, 6.2), (0.05, 6.5)]
    crown = loft([circle(radius, z, 7) for radius, z in profile], MATT)
    return Mesh.of(crown[:7] + trunk + crown[7:], casts_shadow=crown)


@cache
def lamp() -> Mesh:
    pole = walls(circle(0.08, 0, 4), circle(0.05, 4.6, 4), PLASTIC)
    glass = walls(circle(0.12, 4.6, 4), circle(0.26, 5.1, 4), Material((250, 240, 205)))
    return Mesh.of(pole + glass + walls(circle(0.32, 5.1, 4), circle(0.02, 5.35, 4), PLASTIC), casts_shadow=pole)


@cache
def building(bays: int, floors: int, shop: int) -> Mesh:
    """`shop` picks the colour of the fascia over the ground floor."""
    length, height = bays * 3.2, floors * 3.2 + 0.8
    fascia = Material([(52, 98, 92), (150, 62, 54), (54, 74, 118), (196, 150, 70)][shop])
    storey = 3.2 / height
    faces = walls(rectangle(-length / 2, length / 2, 9.6, 0), rectangle(-length / 2, length / 2, 9.6, height), MATT)
    details = []
    for wall, columns in zip(faces, (3, bays, 3, bays), strict=True):
        details += [wall.patch(0, 1, 0, 0.14 * storey, TRIM), wall.patch(0, 1, 1 - 0.15 * storey, 1, WHITE)]
        details.append(wall.patch(0, 1, 0.88 * storey, 1.06 * storey, fascia))
        for column in range(columns):
            sill = 0.0 if column == shop % columns else 0.22
            details.append(
                wall.patch((column + 0.14) / columns, (column + 0.86) / columns, sill * storey, 0.8 * storey, PANE)
            )
            left, right = (column + 0.29) / columns, (column + 0.71) / columns
            for floor in range(1, floors):
                details.append(wall.patch(left, right, (floor + 0.32) * storey, (floor + 0.84) * storey, PANE))
    return Mesh.of(faces + details, casts_shadow=faces)
