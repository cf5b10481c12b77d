"""Paints a scene through a rig, and says what each picture shows."""

import itertools
from dataclasses import dataclass

import cv2
import numpy as np

from tools.scenes import backdrop, raster
from tools.scenes.mesh import CORNERS
from tools.scenes.rig import Camera, Rig
from tools.scenes.world import FRAME_INTERVAL_S, Body, Motion, Scene, pose_matrices

HAZE_DISTANCE = 420.0
SHADOW = 158  # of 255
MAX_OBJECTS = 255  # an object's number is painted into the picture's fourth channel
TRUTH_RANGE = 60.0
BOX_CORNERS = np.array(list(itertools.product((-0.5, 0.5), (-0.5, 0.5), (0, 1))))


@dataclass(frozen=True)
class Truth:
    """An object in the ego frame."""

    id: int  # the same in every frame of a scene
    label: str
    center: list[float]
    size: list[float]
    yaw: float
    velocity: list[float]  # over the ground, along the ego axes
    visibility: float  # of the pixels it would cover in all the pictures, the share that nothing hides


@dataclass(frozen=True)
class Frame:
    ego_pose: np.ndarray  # x, y, yaw in the world
    images: dict[str, np.ndarray]  # B, G, R
    instances: dict[str, np.ndarray]  # per pixel, 1 + an index into objects, or 0
    objects: list[Truth]


@dataclass(frozen=True)
class _Moment:
    """What all cameras share at one time. Body 0 is the ground."""

    poses: np.ndarray
    matrices: np.ndarray
    numbers: np.ndarray  # by body, as in Frame.instances
    shadows: np.ndarray


class Renderer:
    def __init__(self, scene: Scene):
        self.scene = scene
        self.bodies = [Body(scene.ground, Motion(0, 0, 0)), *scene.bodies]
        meshes = [body.mesh for body in self.bodies]
        self.owner = np.repeat(np.arange(len(meshes)), [len(mesh.points) for mesh in meshes])
        self.points, self.corners, self.colours, self.gloss, self.glows = (
            np.concatenate([getattr(mesh, field) for mesh in meshes])
            for field in ("points", "corners", "colours", "gloss", "glows")
        )
        first, second, third = self.points[:, :3].transpose(1, 0, 2)
        normals = np.cross(second - first, third - first)
        self.normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
        self.centres = (first + third) / 2
        self.sizes = np.maximum([body.size for body in self.bodies], 0.01)  # the ground has no height
        self.boxes = BOX_CORNERS * self.sizes[:, None]
        self.halves = np.array([body.footprint / 2 for body in self.bodies])
        self.moving = [index for index, body in enumerate(self.bodies) if body.motion.speed]
        self.first_poses = np.array([[body.motion.x, body.motion.y, body.motion.yaw] for body in self.bodies])
        self.first_shadows = np.array(
            [self._shadow(*pair) for pair in zip(self.bodies, pose_matrices(self.first_poses), strict=True)]
        )

    def frame(self, index: float, rig: Rig, supersample: int = 1) -> Frame:
        """`index` counts at 2 Hz. `supersample` paints that many samples each way for a pixel, which smooths edges."""
        time = index * FRAME_INTERVAL_S
        ego_pose, poses, shadows = self.scene.ego.at(time), self.first_poses.copy(), self.first_shadows.copy()
        for body in self.moving:
            poses[body] = self.bodies[body].motion.at(time)
        matrices = pose_matrices(poses)
        for body in self.moving:
            shadows[body] = self._shadow(self.bodies[body], matrices[body])
        distance = np.hypot(*(poses[:, :2] - ego_pose[:2]).T)
        listed = [i for i, body in enumerate(self.bodies) if body.label and distance[i] < TRUTH_RANGE]
        if len(listed) > MAX_OBJECTS:
            raise ValueError(f"{len(listed)} objects are near the ego; at most {MAX_OBJECTS} can be told apart")
        numbers = np.zeros(len(self.bodies), int)
        numbers[listed] = np.arange(len(listed)) + 1
        moment = _Moment(poses, matrices, numbers, shadows[1:])

        world_from_ego = pose_matrices(ego_pose)
        images, instances, pixels = {}, {}, np.zeros((2, len(self.bodies)))
        for name, camera in rig.items():
            canvas = self._paint(moment, _oversampled(camera, supersample), world_from_ego, pixels)
            instances[name] = cv2.extractChannel(canvas, 3)[
                supersample // 2 :: supersample, supersample // 2 :: supersample
            ]
            if supersample > 1:
                canvas = cv2.resize(canvas, camera.size, interpolation=cv2.INTER_AREA)
            images[name] = cv2.cvtColor(canvas, cv2.COLOR_BGRA2BGR)
        in_ego = np.linalg.inv(world_from_ego) @ matrices
        objects = [self._truth(i, in_ego[i], pixels[1, i] / max(pixels[0, i], 1)) for i in listed]
        return Frame(ego_pose, images, instances, objects)

    def _truth(self, index: int, ego_from_body: np.ndarray, visibility: float) -> Truth:
        body, heading = self.bodies[index], ego_from_body[:2, 0]
        return Truth(
            id=index,
            label=str(body.label),
            center=[*ego_from_body[:2, 3].tolist(), float(body.size[2] / 2)],
            size=body.size.tolist(),
            yaw=float(np.arctan2(heading[1], heading[0])),
            velocity=(heading * body.motion.speed).tolist(),
            visibility=float(visibility),
        )

    def _shadow(self, body: Body, world_from_body: np.ndarray) -> np.ndarray:
        points, sun = body.mesh.outline @ world_from_body[:3, :3].T + world_from_body[:3, 3], self.scene.light.sun
        hull = cv2.convexHull((points[:, :2] - points[:, 2:] * sun[:2] / sun[2]).astype(np.float32))
        if len(hull) > CORNERS:
            hull = cv2.approxPolyN(hull, CORNERS)
        shadow = np.zeros((CORNERS, 3))
        shadow[:, :2] = hull.reshape(-1, 2).take(np.arange(CORNERS), 0, mode="clip")
        return shadow

    def _paint(self, moment: _Moment, camera: Camera, world_from_ego: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """B, G, R and object number. Adds each object's pixels, all and then unhidden, to the two rows of `pixels`."""
        world_from_camera = world_from_ego @ camera.ego_from_camera
        eye, rays = world_from_camera[:3, 3], world_from_camera[:3, :3] @ np.linalg.inv(camera.intrinsics)
        projection = camera.intrinsics @ np.linalg.inv(world_from_camera)[:3]
        by_body = (projection @ moment.matrices).transpose(0, 2, 1).astype(np.float32)
        boxes = self.boxes @ by_body[:, :3] + by_body[:, 3:]
        # OpenCV fills half a pixel beyond every edge, which would make far objects look nearer. Shrink them by that.
        pixel = np.maximum(by_body[:, 3, 2], 0) / camera.intrinsics[1, 1] * (moment.numbers > 0)
        shrink = np.minimum(pixel[:, None] / self.sizes, 0.5)
        by_body[:, 3] += by_body[:, 2] * shrink[:, 2:] * self.sizes[:, 2:] / 2
        by_body[:, :3] *= 1 - shrink[:, :, None]
        body_in_view = raster.in_view(boxes, camera.size)
        body_in_view[0] = True

        # The eye and the sun go into each body's frame, which is cheaper than taking every face out of it.
        turns = moment.matrices[:, :3, :3]
        local_eye, local_sun = (
            np.einsum("bij,bi->bj", turns, eye - moment.matrices[:, :3, 3]),
            self.scene.light.sun @ turns,
        )
        faces = np.flatnonzero(body_in_view[self.owner])
        faces = faces[
            np.einsum("fi,fi->f", local_eye[self.owner[faces]] - self.centres[faces], self.normals[faces]) > 0
        ]
        matrices = by_body[self.owner[faces]]
        points = self.points[faces] @ matrices[:, :3] + matrices[:, 3:]
        shown = raster.in_view(points, camera.size)
        faces, owner = faces[shown], self.owner[faces[shown]]
        polygons = raster.outlines(points[shown], self.corners[faces])
        shades = self._shade(faces, local_eye[owner], local_sun[owner])
        colours = np.column_stack([shades[:, ::-1], moment.numbers[owner]]).tolist()
        starts = np.searchsorted(owner, np.arange(len(self.bodies) + 1)).tolist()

        canvas = backdrop.sky(self.scene.light, rays, camera.size)
        raster.fill(canvas, polygons[: starts[1]], colours[: starts[1]])
        _darken_ground(canvas, moment.shadows @ projection[:, :3].T + projection[:, 3], rays, eye)

        solids = np.flatnonzero(body_in_view)[1:]
        ranges = raster.windows(boxes[solids], camera.size)
        order = raster.Footprints(moment.poses[solids], self.halves[solids]).back_to_front(eye, ranges)
        counted = []
        for body, (left, top, right, bottom) in zip(solids[order].tolist(), ranges[order].tolist(), strict=True):
            raster.fill(canvas, polygons[starts[body] : starts[body + 1]], colours[starts[body] : starts[body + 1]])
            if number := int(moment.numbers[body]):
                window = canvas[top:bottom, left:right, 3]
                pixels[0, body] += np.count_nonzero(window == number)
                counted.append((body, window, number))
        for body, window, number in counted:
            pixels[1, body] += np.count_nonzero(window == number)
        return canvas

    def _shade(self, faces: np.ndarray, eye: np.ndarray, sun: np.ndarray) -> np.ndarray:
        light, normals, to_eye = self.scene.light, self.normals[faces], eye - self.centres[faces]
        distance = np.linalg.norm(to_eye, axis=1, keepdims=True)
        sunlit = np.maximum((normals * sun).sum(1, keepdims=True), 0)
        lit = light.ambient * (0.92 + 0.1 * normals[:, 2:] + 0.04 * np.abs(normals[:, :1])) + light.sunlight * sunlit
        colours = self.colours[faces] * np.where(self.glows[faces, None], 1, lit)
        grazing = 1 - (normals * to_eye).sum(1, keepdims=True) / distance
        mirrored = self.gloss[faces, None] * (0.08 + 0.5 * grazing**3)
        colours += ((light.zenith + light.horizon) / 2 - colours) * mirrored
        # The ground's faces are large, and haze by the face would show their edges.
        haze = (1 - np.exp(-distance / HAZE_DISTANCE)) * (self.owner[faces, None] > 0)
        return np.clip(colours + (light.horizon - colours) * haze, 0, 255)


def _oversampled(camera: Camera, factor: int) -> Camera:
    """The camera whose pixels, averaged in blocks, are those of `camera`."""
    finer = np.array([[factor, 0, (factor - 1) / 2], [0, factor, (factor - 1) / 2], [0, 0, 1]])
    return Camera(finer @ camera.intrinsics, camera.ego_from_camera, (camera.size[0] * factor, camera.size[1] * factor))


def _darken_ground(canvas: np.ndarray, shadows: np.ndarray, rays: np.ndarray, eye: np.ndarray) -> None:
    """Lays grain and projected shadows over the rows that reach the ground."""
    height, width = canvas.shape[:2]
    lowest = min(0, rays[2, 0] * width) + rays[2, 1] * np.arange(height) + rays[2, 2]
    rows = np.flatnonzero(lowest < -0.004)
    if not len(rows):
        return
    top, bottom = rows[0], rows[-1] + 1
    shadows = shadows[raster.in_view(shadows, (width, height))]
    shade = np.full((height, width), 255, np.uint8)
    raster.fill(shade, raster.outlines(shadows, np.full(len(shadows), CORNERS)), [[SHADOW]] * len(shadows))
    grain = backdrop.ground_grain(rays @ np.array([[1, 0, 0], [0, 1, top], [0, 0, 1]]), eye, (width, bottom - top))
    softness = width // 400 * 2 + 1
    factor = cv2.multiply(cv2.blur(shade[top:bottom], (softness, softness)), grain, scale=1 / 255)
    canvas[top:bottom] = cv2.multiply(canvas[top:bottom], cv2.cvtColor(factor, cv2.COLOR_GRAY2BGRA), scale=1 / 255)
