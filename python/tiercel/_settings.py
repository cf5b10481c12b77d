"""Python values as the library's settings, and its table of settings as Python values."""

import os
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from tiercel._errors import InputError
from tiercel._frame import merge_params
from tiercel._library import Owned, c_text, core


def _setting_text(name: str, value: object) -> str:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str | int | float):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return ",".join(f"{key}={_setting_text(name, item)}" for key, item in value.items())
    if isinstance(value, list | tuple | set | frozenset | range):
        return ",".join(_setting_text(name, item) for item in value)
    raise InputError(f"{name}: expected text, a number, a boolean, a list or a mapping, found {type(value).__name__}")


class Options:
    """The settings that a model, or with None a graph, will be opened with."""

    def __init__(self, model: str | None, settings: Mapping[str, object]) -> None:
        self.model = (model or "").encode()
        self._named: set[str] = set()
        self.handle = Owned(core().make("options_create"), "options_free")
        for name, value in settings.items():
            if value is not None:
                self.set(name, value)

    def set(self, name: str, value: object) -> None:
        core().call("options_set", self.handle.pointer, c_text(name, name), c_text(_setting_text(name, value), name))
        self._named.add(name)

    def is_given(self, name: str) -> bool:
        """Here, or by the environment."""
        prefixes = self.model.decode(), "tiercel"
        return name in self._named or any(os.environ.get(f"{prefix}_{name}".upper()) for prefix in prefixes)

    def get(self, name: str) -> str | None:
        """What opening would use: the value set here, the environment's, or the default."""
        text = core().functions["options_get"](self.handle.pointer, self.model or None, name.encode())
        return None if text is None else os.fsdecode(text)

    def check(self) -> None:
        core().call("options_check", self.handle.pointer, self.model or None)


class Parameter(NamedTuple):
    """A setting that a call may give. The range of a tuple or a set is that of each of its numbers."""

    type: type
    minimum: float | None
    maximum: float | None
    default: Any


def _per_class(text: str) -> tuple[float, ...] | dict[str, float]:
    items = [item.rpartition("=") for item in text.split(",")]
    numbers = tuple(float(number) for _, _, number in items)
    return dict(zip((name.strip() for name, _, _ in items), numbers, strict=True)) if "=" in text else numbers


# By tiercel_setting_type: the Python type, and how to read a text that the library has checked.
_TYPES: tuple[tuple[type, Callable[[str], object]], ...] = (
    (str, str),
    (str, str),
    (bool, lambda text: text.lower() in ("true", "yes", "on", "1")),
    (int, lambda text: int(float(text))),
    (float, float),
    (tuple, _per_class),
    (set, lambda text: {int(item) for item in text.split(",") if item not in ("", "none")}),
)


def _parameter(setting: Any, loaded: Mapping[str, object]) -> Parameter:
    kind, read = _TYPES[setting.type]
    default = loaded.get(setting.name.decode(), setting.default_text and setting.default_text.decode())
    if isinstance(default, str):
        default = read(default)
    if kind in (str, bool):
        return Parameter(kind, None, None, default)
    low, high = (float(limit) for limit in setting.range[1:-1].split(b","))
    return Parameter(kind, int(low), int(high), default) if kind in (int, set) else Parameter(kind, low, high, default)


class RuntimeParams:
    """`RUNTIME_PARAMS`, read on use so that importing loads nothing. A model's defaults are those that it loaded."""

    def __get__(self, model: Any, owner: Any) -> Mapping[str, Parameter]:
        rows, loaded = core().items("setting_at", owner.NAME.encode()), model.info["settings"] if model else {}
        return MappingProxyType({row.name.decode(): _parameter(row, loaded) for row in rows if row.per_call})


class ParamsValidator:
    """`validate_params`, which like `RUNTIME_PARAMS` has a model's own defaults when it is reached through one."""

    def __get__(self, model: Any, owner: Any) -> Callable[..., dict[str, Any]]:
        def validate_params(params: Mapping[str, object] | None = None, /, **keywords: object) -> dict[str, Any]:
            """Every per-call setting, in its own type, with these over the defaults. A bad one is an InputError."""
            table, merged = (model or owner).RUNTIME_PARAMS, merge_params({}, params, keywords) or {}
            given = {name: value for name, value in merged.items() if value is not None}
            if unknown := given.keys() - table.keys():
                raise InputError(f"params: {min(unknown)!r} is no per-call setting; these are: {', '.join(table)}")
            Options(owner.NAME, {**given, "precision": "default"}).check()
            readers = dict(_TYPES)
            read = {name: readers[table[name].type](_setting_text(name, value)) for name, value in given.items()}
            return {name: parameter.default for name, parameter in table.items()} | read

        return validate_params
