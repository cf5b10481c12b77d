"""How far a run's raw outputs are from a reference's."""

from collections.abc import Mapping

import numpy as np

MAX_ERROR, MIN_AGREEMENT = 1e-3, 0.999


def agreement(got: np.ndarray, wanted: np.ndarray) -> float:
    """The share of equal cells. The float16 `depth_mean` follows an argmax too, and may differ by its rounding."""
    return float(np.isclose(got, wanted, rtol=2e-3 if wanted.dtype == np.float16 else 0, atol=0).mean())


def faults(got: Mapping[str, np.ndarray], wanted: Mapping[str, np.ndarray]) -> list[str]:
    """What keeps `got` from passing as fp32."""
    found = []
    for name, want in wanted.items():
        have = got[name]
        if (have.dtype, have.shape) != (want.dtype, want.shape):
            found.append(f"{name} is {have.dtype}{have.shape}, not {want.dtype}{want.shape}")
        elif want.dtype == np.float32:
            if not (error := np.linalg.norm(have - want) / np.linalg.norm(want)) < MAX_ERROR:
                found.append(f"{name} has a relative error of {error:.2g}")
        elif (share := agreement(have, want)) < MIN_AGREEMENT:
            found.append(f"{name} agrees on {share:.5f} of its cells")
    return found
