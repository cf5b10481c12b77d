"""A stream's ring of past BEV maps."""

import numpy as np

from tools.bevdet.config import HISTORY_SLOTS, Config
from tools.bevdet.geometry import IDENTITY_TRANSFORM, history_transform


class History:
    def __init__(self, config: Config):
        self.config = config
        self.ring: list[tuple[np.ndarray, np.ndarray]] = []  # an unwarped map and its ego pose, newest first

    def inputs(self, pose: np.ndarray, reset: bool = False) -> list[np.ndarray]:
        """`adj_feats`, `transforms` and `flag` for the next frame. A new stream sees zeros; a reset, flag 0."""
        if reset:
            self.ring = []
        flag = np.array([[not reset]], np.int32)
        if not self.ring:
            maps = np.zeros((1, HISTORY_SLOTS, *self.config.bev_shape), np.float32)
            return [maps, np.tile(IDENTITY_TRANSFORM, (1, HISTORY_SLOTS, 1)), flag]
        transforms = np.array([[history_transform(self.config, pose, then) for _, then in self.ring]])
        return [np.stack([bev for bev, _ in self.ring], 1), transforms, flag]

    def push(self, curr_bevfeat: np.ndarray, pose: np.ndarray) -> None:
        """The first frame fills every slot."""
        entry = curr_bevfeat, pose
        self.ring = [entry, *self.ring[:-1]] if self.ring else [entry] * HISTORY_SLOTS
