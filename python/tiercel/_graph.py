"""Any ONNX file: arrays in, arrays out."""

import ctypes
import json
import os
import weakref
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiercel import _structs
from tiercel._errors import InputError
from tiercel._handle import Handle
from tiercel._library import Owned, c_text, core
from tiercel._output import DTYPES, read_tensors
from tiercel._settings import Options

_CODES = {np.dtype(name): code for code, name in DTYPES.items()}


def _dense(name: str, value: ArrayLike, declared: str | None) -> NDArray[Any]:
    """An array keeps its type. Python's own numbers have none, and take the declared one if that is of their kind."""
    try:
        array = np.asarray(value)
        if (
            not hasattr(value, "dtype")
            and declared
            and declared != "bfloat16"
            and np.can_cast(array.dtype, declared, "same_kind")
        ):
            array = np.asarray(value, declared)
    except (ValueError, OverflowError) as error:
        raise InputError(f"input '{name}': {error}") from None
    native = array.dtype.newbyteorder("=")
    if native not in _CODES:
        raise InputError(f"input '{name}': expected an array of numbers, found one of {array.dtype}")
    return np.asarray(array, native, order="C")


class Graph:
    """Compiled for the shapes that it is called with, of which the last `max_shapes` are kept.

    `settings` are `device`, `precision`, `threads`, `outputs` and the others that docs/settings.md lists for a graph.
    Any number of threads may call it. They take turns, and hold the GIL neither running nor waiting.
    """

    inputs: list[dict[str, Any]]
    """Each one's `name`, `dtype` and `shape` as the file declares them, with -1 for an open axis."""
    outputs: list[dict[str, Any]]

    def __init__(
        self, path: str | os.PathLike[str], *, max_shapes: int = 4, verbose: bool = False, **settings: Any
    ) -> None:
        self.path = os.fsdecode(path)
        arguments = c_text(self.path, "path"), min(max(max_shapes, 0), 2**31)
        self._handle = Handle("graph_cache", arguments, Options(None, settings), verbose)
        self._finalizer = weakref.finalize(self, self._handle.close)  # also at exit
        info = self._describe()
        self.inputs, self.outputs = info["inputs"], info["outputs"]

    def __call__(self, /, *arrays: ArrayLike | Mapping[str, ArrayLike], **named: ArrayLike) -> dict[str, NDArray[Any]]:
        """Takes the inputs in the file's order, by name, or as one mapping. Gives the outputs by name."""
        dtypes = {port["name"]: port["dtype"] for port in self.inputs}
        given = [(name, _dense(name, value, dtypes.get(name))) for name, value in self._named(arrays, named)]
        tensors = (_structs.Tensor * len(given))(
            *(
                _structs.Tensor(
                    c_text(name, "input"), _CODES[x.dtype], x.ndim, (ctypes.c_int64 * x.ndim)(*x.shape), x.ctypes.data
                )
                for name, x in given
            )
        )
        with self._handle as cache:
            result = Owned(core().make("graph_cache_run", cache, tensors, len(given)), "result_free")
        return read_tensors(result, "result_tensor")

    @property
    def compilations(self) -> int:
        """If it grows with every call, raise `max_shapes`, or pad the inputs to a few sizes."""
        return int(self._describe()["compilations"])

    def close(self) -> None:
        """Waits for a call that is under way, and frees the graph. It may be called again."""
        self._finalizer()

    def __enter__(self) -> "Graph":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a graph cannot be pickled or copied: open it in the process that calls it")

    def __repr__(self) -> str:
        return f"<Graph {self.path!r}{'' if self._finalizer.alive else ', closed'}>"

    def _named(self, arrays: tuple[Any, ...], named: Mapping[str, ArrayLike]) -> list[tuple[str, ArrayLike]]:
        if len(arrays) == 1 and isinstance(arrays[0], Mapping):
            return [*arrays[0].items(), *named.items()]
        names = [port["name"] for port in self.inputs if not port["optional"]]
        if len(arrays) > len(names):
            raise InputError(f"{len(arrays)} inputs are given, but the graph takes {len(names)}: {', '.join(names)}")
        return [*zip(names, arrays, strict=False), *named.items()]

    def _describe(self) -> dict[str, Any]:
        with self._handle as cache:
            return dict(json.loads(core().text("graph_cache_info_json", cache)))
