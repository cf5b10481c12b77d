"""How far a run's raw outputs are from a reference's. Each figure is that of the worst prompt."""

from collections.abc import Mapping

import numpy as np


def relative_errors(got: Mapping[str, np.ndarray], wanted: Mapping[str, np.ndarray]) -> dict[str, float]:
    errors = {}
    for name, want in wanted.items():
        if got[name].shape != want.shape:
            raise ValueError(f"{name} is {got[name].shape}, not {want.shape}")
        difference, size = (np.linalg.norm(each.reshape(len(want), -1), axis=1) for each in (got[name] - want, want))
        errors[name] = float(np.max(difference / size))
    return errors


def least_correlation(got: np.ndarray, wanted: np.ndarray) -> float:
    return float(np.min([np.corrcoef(a.ravel(), b.ravel())[0, 1] for a, b in zip(got, wanted, strict=True)]))
