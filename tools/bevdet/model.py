"""What every BEVDet shares: two learned stages joined by the custom operators."""

import torch
from torch import Tensor, nn

from tools.bevdet import operators
from tools.bevdet.config import Config
from tools.bevdet.geometry import source_pixels


class BevDet(nn.Module):
    """Called with the graph's inputs (`images` as uint8), it returns the graph's outputs."""

    rows: Tensor
    columns: Tensor

    def __init__(self, config: Config):
        super().__init__()
        self.config = config
        for name, indices in zip(("rows", "columns"), source_pixels(config), strict=True):
            self.register_buffer(name, torch.from_numpy(indices), persistent=False)

    def image_stage(self, pixels: Tensor, cam_params: Tensor) -> tuple[Tensor, Tensor]:
        """Normalised pixels -> depth probabilities and features."""
        raise NotImplementedError

    def bev_stage(self, maps: Tensor) -> tuple[Tensor, ...]:
        """The present map and its history, joined along channels -> the six heads."""
        raise NotImplementedError

    def encode(self, images: Tensor, mean: Tensor, std: Tensor, cam_params: Tensor) -> tuple[Tensor, Tensor]:
        return self.image_stage(operators.preprocess(images, mean, std, self.rows, self.columns), cam_params)

    def pool(self, depth: Tensor, feat: Tensor, ranks_depth: Tensor, ranks_feat: Tensor, ranks_bev: Tensor) -> Tensor:
        return operators.bev_pool(depth, feat, ranks_depth, ranks_feat, ranks_bev, self.config.grid.cells)

    def gather(self, current: Tensor, history: Tensor, transforms: Tensor, flag: Tensor) -> Tensor:
        shape = self.config.bev_shape
        return operators.gather_bev(operators.align_bev(history, transforms, shape), current, flag, shape)

    def decode(self, current: Tensor, history: Tensor, transforms: Tensor, flag: Tensor) -> tuple[Tensor, ...]:
        return self.bev_stage(self.gather(current, history, transforms, flag))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        depth, feat = self.encode(*inputs[:4])
        current = self.pool(depth, feat, *inputs[4:7])
        return (*self.decode(current, *inputs[9:]), current)
