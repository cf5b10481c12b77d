"""Where the command, the libraries and the demo are: in the wheel, or else in a checkout's build folder."""

import os
import sys
from pathlib import Path

from tiercel._errors import TiercelError


def _find(folder: str, name: str) -> Path:
    """`folder` is its place in a wheel. A build keeps everything beside the command."""
    packaged = [Path(entry, "native") for entry in sys.modules["tiercel"].__path__]  # An editable install has two.
    prefix = next(filter(Path.is_dir, packaged), None)
    if prefix:
        return prefix / folder / name
    command = Path(os.environ.get("TIERCEL_BIN") or Path(__file__).resolve().parents[2] / "build/tiercel")
    path = command.resolve().parent / name
    if not path.exists():
        raise TiercelError(f"there is no {path}: run `make`, set TIERCEL_BIN, or install the package with pip")
    return path


def command_path() -> Path:
    """The `tiercel` command that belongs to this package."""
    return _find("bin", "tiercel")


def demo_path() -> Path:
    """The shipped rendered scenes: `drive/*.json` for BEVDet, and `eight_cameras/000.json` for METEOR."""
    return _find("", "share/tiercel/demo")


def library_path(name: str) -> Path:
    return _find("lib", f"lib{name}.so")
