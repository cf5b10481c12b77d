"""The images of a rig's cameras, as a list or a mapping, with or without calibrations of their own."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from tiercel._errors import InputError
from tiercel._images import Image


@dataclass(frozen=True, eq=False)
class CameraImage:
    """An image and its camera's name. A calibration given here prevails over the call's `calibration`."""

    name: str
    image: Image
    intrinsics: Any = None
    T_ref_from_camera: Any = None
    image_size: Sequence[int] | None = None


_Described: TypeAlias = CameraImage | Mapping[str, Any]
Images: TypeAlias = Mapping[str, Image | _Described] | Sequence[_Described]


def _describe(where: str, key: object, entry: object) -> tuple[object, object, dict[str, Any]]:
    """The camera's name, its image, and the rest."""
    if not isinstance(entry, CameraImage | Mapping):
        return key, entry, {}
    given = vars(entry) if isinstance(entry, CameraImage) else entry
    rest = {field: value for field, value in given.items() if value is not None}
    name = rest.pop("name", key)
    if key is not None and str(name).upper() != str(key).upper():
        raise InputError(f"{where}: its name is {name!r}")
    if "image" not in rest:
        raise InputError(f"{where}: there is no 'image'")
    return name, rest.pop("image"), rest


def _cameras(images: object) -> Iterator[tuple[str, object, dict[str, Any]]]:
    if isinstance(images, Mapping):
        entries = [(f"images.{key}", key, entry) for key, entry in images.items() if entry is not None]
    elif isinstance(images, list | tuple):
        entries = [(f"images[{index}]", None, entry) for index, entry in enumerate(images)]
    else:
        raise InputError(f"images: expected a mapping by camera, or a list, found {type(images).__name__}")
    seen = set()
    for where, key, entry in entries:
        name, image, rest = _describe(where, key, entry)
        if not isinstance(name, str):
            raise InputError(f"{where}: it needs its camera's name as text, as in CameraImage(name, image)")
        if name.upper() in seen:
            raise InputError(f"{where}: camera {name} is given twice")
        seen.add(name.upper())
        yield name, image, rest


def _overlay(calibration: Any, own: Mapping[str, dict[str, Any]]) -> object:
    """Lays the images' own calibrations over the rig's. A malformed rig is left for the library to refuse."""
    rig = {} if calibration is None else calibration
    if not isinstance(rig, Mapping) or not isinstance(rig.get("cameras"), Mapping | None):
        return calibration
    cameras = dict(rig.get("cameras") or {})
    spellings = {str(name).upper(): name for name in cameras}
    for name, pieces in own.items():
        key = spellings.get(name.upper(), name)
        earlier = cameras.get(key, {})
        if isinstance(earlier, Mapping):
            stale = {"image_size": None} if "intrinsics" in pieces else {}  # It described the earlier intrinsics.
            cameras[key] = {**earlier, **stale, **pieces}
    return {**rig, "cameras": cameras}


@functools.lru_cache(maxsize=16)
def _are_distinct_names(*names: object) -> bool:
    return len({name.upper() for name in names if type(name) is str}) == len(names)


def split_images(images: Images | None, calibration: object) -> tuple[dict[str, object], object]:
    """The bare images by camera, and the whole calibration."""
    if type(images) is dict and set(map(type, images.values())) == {np.ndarray} and _are_distinct_names(*images):
        return dict(images), calibration  # a short cut for loops over live cameras
    cameras = list(_cameras(images))
    own = {name: pieces for name, _, pieces in cameras if pieces}
    return {name: image for name, image, _ in cameras}, _overlay(calibration, own) if own else calibration
