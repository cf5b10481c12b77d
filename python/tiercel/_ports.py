"""The arguments of the Tenstorrent ports' `from_pretrained`, as Tiercel's settings."""

import numbers
import os
import warnings
from collections.abc import Mapping
from typing import Any

from tiercel._errors import InputError
from tiercel._settings import Options

_TENSTORRENT_ONLY = ("dispatch", "num_command_queues")
_PRECISIONS = {"terms3": "bf16x3"}  # The other names are the same.


def drop_tenstorrent_arguments(settings: dict[str, Any]) -> None:
    for name in _TENSTORRENT_ONLY:
        if settings.pop(name, None) is not None:
            warnings.warn(f"{name} tunes a Tenstorrent port, and Tiercel ignores it", stacklevel=3)


def check_variant(variant: str | None) -> None:
    if variant not in (None, "default"):
        raise InputError(f"variant: there is only 'default', not {variant!r}; weights_dir names another export")


def take_region_precisions(model: str, regions: Mapping[str, str], settings: dict[str, Any]) -> list[str]:
    """Terms of a policy, from arguments such as `image_precision` or else their environment variables."""
    terms = []
    for name, region in regions.items():
        precision = settings.pop(name, None) or os.environ.get(f"{model}_{name}".upper())
        if precision:
            terms.append(f"{region}={_PRECISIONS.get(str(precision), precision)}")
    return terms


def set_precision(options: Options, region_terms: list[str]) -> None:
    whole = options.get("precision") or "default"
    policy = ",".join([_PRECISIONS.get(whole, whole), *region_terms])
    if policy != whole:
        options.set("precision", policy)


def set_device_id(options: Options, device_id: int | None) -> None:
    if device_id is None:
        return
    if isinstance(device_id, bool) or not isinstance(device_id, numbers.Integral) or device_id < 0:
        raise InputError(f"device_id: expected an integer from 0 up, found {device_id!r}")
    device = options.get("device") or "auto"
    kind, _, ordinal = device.partition(":")
    if (ordinal and ordinal != str(device_id)) or (kind == "cpu" and device_id):
        raise InputError(f"device_id is {device_id}, but the device is '{device}'")
    if device_id:  # Without a number, each kind means its first. The ports' `device_id=0` thus also runs on a CPU.
        options.set("device", f"{'cuda' if kind == 'auto' else kind}:{device_id}")
