"""Pictures of results."""

import ctypes
import os
from dataclasses import dataclass, field
from pathlib import Path

from tiercel._draft import whole_file
from tiercel._frame import Frame, Request
from tiercel._library import Owned, extras


@dataclass(frozen=True)
class Picture:
    """A notebook shows it inline."""

    png: bytes = field(repr=False)
    _inputs: tuple[str, ...] = field(default=(), repr=False, compare=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        """It replaces any file but one of the images that it shows."""
        with whole_file(Path(path), may_replace=True, inputs=self._inputs) as write:
            write(self.png)

    def _repr_png_(self) -> bytes:
        return self.png


def draw(request: Request, result: Owned, title: str, notice: str | None) -> Picture:
    frame = Frame(request)
    inputs = tuple(
        str(Path(each).absolute()) for each in request.images.values() if isinstance(each, str | os.PathLike)
    )
    size, words = ctypes.c_size_t(), (title.encode(), notice.encode() if notice else None)
    png = Owned(extras().make("result_png", frame.handle.pointer, result.pointer, *words, size), "text_free")
    return Picture(ctypes.string_at(png.pointer, size.value), inputs)
