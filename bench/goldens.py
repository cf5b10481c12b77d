"""How far a run is from the BEVDet stand-in's fp32 goldens."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np


def frame_of(standin: Path) -> Path:
    """The frame that they were made from."""
    return Path((standin / "frame.txt").read_text().strip())


def head_errors(heads: Mapping[str, np.ndarray], standin: Path) -> dict[str, float]:
    """Relative L2, by head, for the first frame of a new stream."""
    goldens = {name: np.load(standin / f"golden/fresh/{name}.npy").astype(np.float64) for name in heads}
    return {name: float(np.linalg.norm(heads[name] - want) / np.linalg.norm(want)) for name, want in goldens.items()}
