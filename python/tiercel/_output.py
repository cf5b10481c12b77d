"""What every model's result has. Nothing is converted before it is asked for."""

import base64
import contextlib
import ctypes
import io
import json
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tiercel._errors import InputError, UnsupportedError
from tiercel._frame import Request
from tiercel._library import Owned, core
from tiercel._picture import Picture, draw

# By tiercel_dtype.
DTYPES = {
    1: "f4",
    2: "u1",
    3: "i1",
    4: "u2",
    5: "i2",
    6: "i4",
    7: "i8",
    9: "?",
    10: "f2",
    11: "f8",
    12: "u4",
    13: "u8",
}


def copy_array(address: int, dtype: DTypeLike, shape: Iterable[int]) -> NDArray[Any]:
    array = np.empty(tuple(shape), dtype)
    ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


def read_tensors(result: Owned, function: str) -> dict[str, NDArray[Any]]:
    arrays = {}
    for tensor in core().items(function, result.pointer):
        name = tensor.name.decode()
        if tensor.dtype not in DTYPES:
            raise UnsupportedError(f"numpy has no type for the output '{name}'")
        arrays[name] = copy_array(tensor.data, DTYPES[tensor.dtype], tensor.shape[: tensor.rank])
    return arrays


def float_rows(rows: Iterable[Iterable[float]], columns: int) -> NDArray[np.float32]:
    return np.array([list(row) for row in rows], np.float32).reshape(-1, columns)


class Output:
    """One frame's result. It outlives its model, and can be pickled."""

    _CONVERTED: ClassVar[tuple[str, ...]] = ("_json", "_heads", "outputs")  # the members that read the library's result

    def __init__(self, result: Owned, request: Request, profile: dict[str, Any] | None = None) -> None:
        self._result = result
        self._request: Request | None = request
        self.profile = profile
        """Where the call's time went, if it had `profile=True`."""

    def to_dict(self, form: Literal["json", "npz"] = "json") -> dict[str, Any]:
        """What the command prints. The form "npz" adds `npz`: the dense heads and raw outputs, in base64."""
        if form not in ("json", "npz"):
            raise InputError(f"form: expected 'json' or 'npz', found {form!r}")
        result: dict[str, Any] = json.loads(self._json)
        if form == "npz":
            archive = io.BytesIO()
            arrays: dict[str, Any] = self._heads | {f"outputs/{name}": array for name, array in self.outputs.items()}
            np.savez(archive, **arrays)
            result["npz"] = base64.b64encode(archive.getvalue()).decode()
        return result

    @cached_property
    def timing_ms(self) -> dict[str, float]:
        return dict(self.to_dict()["timing_ms"])

    @cached_property
    def meta(self) -> dict[str, Any]:
        return dict(self.to_dict()["meta"])

    @cached_property
    def outputs(self) -> dict[str, NDArray[Any]]:
        """The network's raw outputs that the setting `outputs` chose."""
        return self._tensors("result_tensor")

    def plot(self, path: str | os.PathLike[str] | None = None) -> Picture:
        """The picture that the command's --plot draws, of the call's images as they are now. `path` saves it."""
        if path is not None and not os.fspath(path).lower().endswith(".png"):
            raise InputError(f"plot() writes a PNG, so its name must end in .png, unlike '{path}'")
        if self._request is None:
            raise InputError(
                "a result that was pickled or copied has no images; its plot() can be pickled in its place"
            )
        picture = draw(self._request, self._result, self.meta["model"], self.meta.get("notice"))
        if path is not None:
            picture.save(path)
        return picture

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {', '.join(self.to_dict())}>"

    def __getstate__(self) -> dict[str, Any]:
        state = {"profile": self.profile}
        for name in self._CONVERTED:
            with contextlib.suppress(InputError):  # It was left out, and the copy will say the same.
                state[name] = getattr(self, name)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _result=Owned(ctypes.c_void_p(), "result_free"), _request=None)

    @cached_property
    def _heads(self) -> dict[str, NDArray[Any]]:
        return self._tensors("result_head")

    @cached_property
    def _json(self) -> bytes:
        return core().text("result_json", self._result.pointer)

    def _items(self, function: str, *indices: int) -> Iterator[Any]:
        return core().items(function, self._result.pointer, *indices)

    def _tensors(self, function: str) -> dict[str, NDArray[Any]]:
        return read_tensors(self._result, function)

    def _part(self, key: str) -> Any:
        """Of the JSON."""
        result = self.to_dict()
        if key not in result:
            raise left_out(key)
        return result[key]


def left_out(output: str) -> InputError:
    return InputError(f"this result has no '{output}': the setting `outputs` left it out")


class BoxesOutput(Output):
    """A result with boxes in the ego frame."""

    _CONVERTED: ClassVar[tuple[str, ...]] = (*Output._CONVERTED, "boxes3d", "scores", "labels")
    _BOX_FUNCTION: str
    _BOX_COLUMNS: int

    def to_dicts(self) -> list[dict[str, Any]]:
        """The JSON's `detections`, best first."""
        return list(self._part("detections"))

    @cached_property
    def boxes3d(self) -> NDArray[np.float32]:
        """A row for each detection: its centre, size and yaw."""
        return float_rows(([*box.center, *box.size, box.yaw] for box in self._boxes), self._BOX_COLUMNS)

    @cached_property
    def scores(self) -> NDArray[np.float32]:
        return np.array([box.score for box in self._boxes], np.float32)

    @cached_property
    def labels(self) -> list[str]:
        return [box.label.decode() for box in self._boxes]

    @cached_property
    def _boxes(self) -> list[Any]:
        boxes = list(self._items(self._BOX_FUNCTION))
        if not boxes:
            self._part("detections")  # None that were found must not look like none that were looked for.
        return boxes
