"""From logits to probabilities and peaks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def softmax(logits: np.ndarray) -> np.ndarray:
    weights = np.exp(logits.astype(float) - logits.max())
    return weights / weights.sum()


def peaks(logits: np.ndarray, threshold: float, count: int) -> list[tuple[float, int, int, int]]:
    """(score, class, row, column) of the best cells that no neighbour of their class exceeds."""
    padded = np.pad(logits, ((0, 0), (1, 1), (1, 1)), constant_values=-np.inf)
    scores = sigmoid(logits)
    found = (scores > threshold) & (logits >= sliding_window_view(padded, (3, 3), (1, 2)).max((3, 4)))
    cells = [(float(scores[k, r, c]), k, r, c) for k, r, c in np.argwhere(found).tolist()]
    return sorted(cells, key=lambda cell: -cell[0])[:count]
