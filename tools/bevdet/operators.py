"""The four custom operators in PyTorch, with no host reads and no shapes that depend on data."""

import torch
from torch import Tensor
from torch.nn import functional

from tools.bevdet.config import HISTORY_SLOTS


def cast(x: Tensor, dtype: torch.dtype) -> Tensor:
    """Unlike Tensor.to, leaves no Cast node in an export when there is nothing to do."""
    return x if x.dtype == dtype else x.to(dtype)


def preprocess(images: Tensor, mean: Tensor, std: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
    """`rows` and `columns` come from geometry.source_pixels."""
    picked = images.index_select(2, rows).index_select(3, columns).float()
    return (picked - mean.view(1, 3, 1, 1)) / std.view(1, 3, 1, 1)


def bev_pool(
    depth: Tensor, feat: Tensor, ranks_depth: Tensor, ranks_feat: Tensor, ranks_bev: Tensor, side: int
) -> Tensor:
    """The two interval tables are implied by ranks_bev."""
    channels = feat.shape[1]
    pixels = feat.permute(0, 2, 3, 1).reshape(-1, channels)
    terms = pixels.index_select(0, ranks_feat).float() * depth.reshape(-1).index_select(0, ranks_depth).float()[:, None]
    cells = terms.new_zeros(side * side, channels).index_add(0, ranks_bev, terms)
    return cells.view(1, side, side, channels).permute(0, 3, 1, 2)


def align_bev(history: Tensor, transforms: Tensor, shape: tuple[int, int, int]) -> Tensor:
    """`shape` is one map's. grid_sample's coordinates add about 1e-5 cell of rounding to the released operator's."""
    side = shape[2]
    steps = torch.arange(side, dtype=torch.float32, device=history.device)
    m = cast(transforms, torch.float32).view(HISTORY_SLOTS, 1, 1, 2, 3)
    where = m[..., 0] * steps.view(1, 1, side, 1) + m[..., 1] * steps.view(1, side, 1, 1) + m[..., 2]
    maps = cast(history, torch.float32).view(HISTORY_SLOTS, *shape)
    grid = where / ((side - 1) / 2) - 1
    return functional.grid_sample(maps, grid, "bilinear", "zeros", align_corners=True).reshape(1, HISTORY_SLOTS, *shape)


def gather_bev(history: Tensor, current: Tensor, flag: Tensor, shape: tuple[int, int, int]) -> Tensor:
    past = torch.where(flag.view(1, 1, 1, 1, 1) != 0, history, current.unsqueeze(1))
    return torch.cat([current, past.reshape(1, HISTORY_SLOTS * shape[0], *shape[1:])], 1)
