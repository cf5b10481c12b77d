"""The two shared libraries, through ctypes. Neither is loaded before it is needed."""

import ctypes
import functools
import itertools
from collections.abc import Iterator
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from typing import Any, NamedTuple, NoReturn

from tiercel import _structs
from tiercel._errors import BY_STATUS, InputError, TiercelError
from tiercel._installation import library_path

LogFunction = CFUNCTYPE(None, c_void_p, c_int, c_char_p)
ProgressFunction = CFUNCTYPE(None, c_void_p, c_int64, c_int64)


class _Signature(NamedTuple):
    result: Any
    arguments: tuple[Any, ...]
    # Only a slow call releases the GIL: beside a busy thread, getting it back takes a switch interval.
    slow: bool = False


def _status(*arguments: Any, slow: bool = False) -> _Signature:
    return _Signature(c_int, (*arguments, POINTER(_structs.Error)), slow)


def _item(struct: type[ctypes.Structure], indices: int = 1) -> _Signature:
    return _Signature(POINTER(struct), (c_void_p, *[c_size_t] * indices))


_OUT = POINTER(c_void_p)
_FREE = _Signature(None, (c_void_p,))
_SET_PIXELS = _status(c_void_p, c_char_p, c_void_p, c_int, c_int32, c_int32, c_size_t)

_CORE = {
    "text_free": _FREE,
    "setting_at": _Signature(POINTER(_structs.Setting), (c_char_p, c_size_t)),
    "options_create": _status(_OUT),
    "options_free": _FREE,
    "options_set": _status(c_void_p, c_char_p, c_char_p),
    "options_set_log": _Signature(None, (c_void_p, LogFunction, c_void_p)),
    "options_get": _Signature(c_char_p, (c_void_p, c_char_p, c_char_p)),
    "options_check": _status(c_void_p, c_char_p),
    "frame_parse_over": _status(c_void_p, c_char_p, c_size_t, c_char_p, _OUT),
    "frame_free": _FREE,
    "frame_set_pixels": _SET_PIXELS,
    "frame_set_device_pixels": _SET_PIXELS,
    "frame_set_encoded": _status(c_void_p, c_char_p, c_char_p, c_size_t, slow=True),
    "model_open": _status(c_char_p, c_void_p, _OUT, slow=True),
    "model_close": _Signature(None, (c_void_p,), slow=True),
    "model_run": _status(c_void_p, c_void_p, _OUT, slow=True),
    "model_profile": _status(c_void_p, c_void_p, _OUT, _OUT, slow=True),
    "model_info_json": _status(c_void_p, _OUT),
    "model_streams_json": _status(c_void_p, _OUT),
    "graph_cache_open": _status(c_char_p, c_size_t, c_void_p, _OUT, slow=True),
    "graph_cache_close": _Signature(None, (c_void_p,), slow=True),
    "graph_cache_run": _status(c_void_p, POINTER(_structs.Tensor), c_size_t, _OUT, slow=True),
    "graph_cache_info_json": _status(c_void_p, _OUT),
    "result_free": _FREE,
    "result_json": _status(c_void_p, _OUT, slow=True),
    "result_tensor": _item(_structs.Tensor),
    "result_head": _item(_structs.Tensor),
    "result_detection": _item(_structs.Detection),
    "result_agent": _item(_structs.Agent),
    "result_plan": _item(_structs.Plan, 0),
    "result_lane_map": _item(_structs.LaneMap, 0),
    "result_answer": _item(_structs.Answer),
    "result_instance": _item(_structs.Instance, 2),
}

_EXTRAS = {
    "frame_accept_photos": _Signature(None, (c_void_p,)),
    "weights_obtain": _status(*[c_char_p] * 4, LogFunction, ProgressFunction, c_void_p, _OUT, slow=True),
    "result_png": _status(c_void_p, c_void_p, c_char_p, c_char_p, POINTER(c_size_t), _OUT, slow=True),
}


class Library:
    """Functions go by their names without `tiercel_`."""

    def __init__(self, name: str, signatures: dict[str, _Signature]) -> None:
        path = library_path(name)
        try:
            releasing, holding = ctypes.CDLL(str(path)), ctypes.PyDLL(str(path))
        except OSError as error:
            raise TiercelError(f"cannot load {path}: {error}") from None
        self.functions: dict[str, Any] = {}
        for short, signature in signatures.items():
            function = self.functions[short] = (releasing if signature.slow else holding)[f"tiercel_{short}"]
            function.restype, function.argtypes = signature.result, signature.arguments

    def call(self, name: str, *arguments: Any) -> None:
        """Calls a function that can fail."""
        error = _structs.Error()
        if status := self.functions[name](*arguments, error):
            raise BY_STATUS.get(status, TiercelError)(error.message.decode(errors="replace"))

    def make(self, name: str, *arguments: Any) -> c_void_p:
        """What the function gives back through `out`."""
        out = c_void_p()
        self.call(name, *arguments, out)
        return out

    def text(self, name: str, *arguments: Any) -> bytes:
        text = Owned(self.make(name, *arguments), "text_free")
        return ctypes.string_at(text.pointer)

    def items(self, name: str, *arguments: Any) -> Iterator[Any]:
        """The structs of a function that takes an index. They belong to the object that they came from."""
        for index in itertools.count():
            item = self.functions[name](*arguments, index)
            if not item:
                return
            yield item.contents


class Owned:
    """An object of the library, which is freed with this one."""

    __slots__ = ("_free", "pointer")

    def __init__(self, pointer: c_void_p, free: str) -> None:
        self.pointer, self._free = pointer, core().functions[free]

    def __del__(self) -> None:
        self._free(self.pointer)

    def __reduce__(self) -> NoReturn:
        raise TypeError("an object of the library cannot be copied: it would be freed twice")


@functools.cache
def core() -> Library:
    return Library("tiercel", _CORE)


@functools.cache
def extras() -> Library:
    return Library("tiercel_extras", _EXTRAS)


@functools.lru_cache(maxsize=256)  # Cameras' names come with every frame.
def c_text(text: str, what: str) -> bytes:
    """Refuses text that C would cut short."""
    if "\0" in text:
        raise InputError(f"{what}: {text!r} holds a null character")
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise InputError(f"{what}: {text!r} is not valid Unicode") from None
