"""Camera perception networks, compiled once and replayed per frame."""

from tiercel._errors import TiercelError
from tiercel._installation import command_path, demo_path

__all__ = ["TiercelError", "command_path", "demo_path"]
