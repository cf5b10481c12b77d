"""Training clips: short rendered drives, reduced to the pixels that the network reads and cached on disk."""

import pickle
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from tools.bevdet.config import CAMERAS
from tools.bevdet.geometry import Calibration, source_pixels
from tools.demo.config import DEMO, FIRST_TRAINING_SEED, TRAINING_RIG
from tools.scenes.render import MAX_OBJECTS, Renderer, Truth
from tools.scenes.rig import load_rig, perturbed, resized
from tools.scenes.street import street
from tools.scenes.world import pose_matrices

CLIP_FRAMES = 10


@dataclass(frozen=True)
class Clip:
    rig: list[Calibration]
    poses: np.ndarray  # [frame, 4, 4], ego to world
    pixels: np.ndarray  # [frame, camera, row, column, (B, G, R)]
    owners: np.ndarray  # [frame, camera, feature row, feature column]: 1 + an index into that frame's objects, or 0
    objects: list[list[Truth]]


def _owners(instances: np.ndarray) -> np.ndarray:
    """Gives each frustum ray to an object near it. Small objects count for more, or they would get no ray at all."""
    (height, width), (rows, columns) = DEMO.input_size, DEMO.feature_size
    camera, v, u = np.nonzero(instances)
    number = instances[camera, v, u].astype(np.int64)
    ray = (camera * rows + np.rint(v * (rows - 1) / (height - 1))) * columns + np.rint(u * (columns - 1) / (width - 1))
    pairs, count = np.unique(ray.astype(np.int64) * (MAX_OBJECTS + 1) + number, return_counts=True)
    rays, numbers = np.divmod(pairs, MAX_OBJECTS + 1)
    area = np.bincount(number)[numbers]
    order = np.argsort(count / np.sqrt(area))
    order = order[(count >= np.clip(0.12 * area, 2, 16))[order]]
    owners = np.zeros(len(instances) * rows * columns, np.uint8)
    owners[rays[order]] = numbers[order]  # the last, strongest claim stays
    return owners.reshape(-1, rows, columns)


def render_clip(seed: int) -> Clip:
    rng = np.random.default_rng([seed, 2])
    source_size = DEMO.source_size[1], DEMO.source_size[0]
    rig = perturbed(load_rig(TRAINING_RIG), seed)
    # Larger pictures, which the runtime shrinks, cost more to render; blur stands in for them in most clips.
    large = rng.random() < 0.1
    blur = 0 if large or rng.random() < 0.5 else rng.uniform(0.35, 0.6)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(75, 96))]
    rows, columns = source_pixels(DEMO)

    def as_the_runtime_sees(image: np.ndarray) -> np.ndarray:
        if blur:
            image = cv2.GaussianBlur(image, (3, 3), blur)
        decoded = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
        assert decoded is not None
        return cv2.resize(decoded, source_size).take(rows, 0).take(columns, 1)

    renderer, source_rig = Renderer(street(seed, CLIP_FRAMES)), resized(rig, source_size)
    frames = [renderer.frame(index, rig if large else source_rig) for index in range(CLIP_FRAMES)]
    owners = []
    for frame in frames:
        maps = [cv2.resize(frame.instances[name], source_size, interpolation=cv2.INTER_NEAREST) for name in CAMERAS]
        owners.append(_owners(np.stack(maps).take(rows, 1).take(columns, 2)))
    return Clip(
        rig=[Calibration.of(source_rig[name].intrinsics, source_rig[name].ego_from_camera) for name in CAMERAS],
        poses=pose_matrices(np.array([frame.ego_pose for frame in frames])),
        pixels=np.array([[as_the_runtime_sees(frame.images[name]) for name in CAMERAS] for frame in frames]),
        owners=np.array(owners),
        objects=[frame.objects for frame in frames],
    )


def training_clip(number: int, cache: Path) -> Clip:
    path = cache / f"{number:04d}.pickle"
    if path.exists():
        return pickle.loads(path.read_bytes())
    clip = render_clip(FIRST_TRAINING_SEED + number)
    cache.mkdir(parents=True, exist_ok=True)
    partial = path.with_suffix(".partial")
    partial.write_bytes(pickle.dumps(clip))
    partial.replace(path)
    return clip
