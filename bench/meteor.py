"""The frames that METEOR is measured on: eight images of the network's own size, with a pose, so that fusion runs."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tools.meteor.config import RELEASED
from tools.meteor.frame import frame_inputs

FRAME = Path(__file__).resolve().parents[1] / "demo/eight_cameras/000.json"


def graph_inputs() -> dict[str, np.ndarray]:
    return frame_inputs(json.loads(FRAME.read_text()), FRAME.parent, RELEASED.image)


def write_drive(folder: Path, count: int, new_rigs: bool = False) -> list[Path]:
    """FRAME at one place after another. With `new_rigs`, every second frame has a calibration not seen before."""
    frame, paths = json.loads(FRAME.read_text()), [folder / f"frame{step}.json" for step in range(count)]
    frame["images"] = {name: str(FRAME.parent / file) for name, file in frame["images"].items()}
    for step, path in enumerate(paths):
        frame["stream"]["T_world_from_ego"] |= {"x": 1.6 * step, "yaw": 0.008 * step}
        if new_rigs and step % 2 == 0:
            frame["calibration"]["cameras"]["CAM_FRONT_WIDE"]["intrinsics"][0][2] += 0.1
        path.write_text(json.dumps(frame))
    return paths


def median_ms(results: Sequence[Any], *phases: str) -> float:
    return statistics.median(sum(result["timing_ms"][phase] for phase in phases) for result in results)
