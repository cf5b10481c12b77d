"""Pictures of results."""

import ctypes
import os
from dataclasses import dataclass, field
from pathlib import Path

from tiercel._frame import Frame
from tiercel._library import Owned, extras


@dataclass(frozen=True)
class Picture:
    """A notebook shows it inline."""

    png: bytes = field(repr=False)

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(path).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png


def draw(frame: Frame, result: Owned, title: str, notice: str | None) -> Picture:
    size, words = ctypes.c_size_t(), (title.encode(), notice.encode() if notice else None)
    png = Owned(extras().make("result_png", frame.handle.pointer, result.pointer, *words, size), "text_free")
    return Picture(ctypes.string_at(png.pointer, size.value))
