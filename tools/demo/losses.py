"""The training losses. Sums are divided by a typical frame's object count, so every object weighs the same."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from tools.bevdet.config import CLASSES, HEADS
from tools.bevdet.geometry import depth_bins
from tools.demo.config import DEMO
from tools.demo.targets import CellTargets, RayTargets

TYPICAL_OBJECTS = 15
FALSE_ALARM_COST = 3  # focal loss inflates low scores; this makes the runtime's default threshold of 0.2 a useful one
HINT_CHANNELS = 1 + len(CLASSES) + 4  # class, and heading and twice the heading as sine and cosine


def _stacked(targets: Sequence[object], field: str) -> Tensor:
    return torch.from_numpy(np.stack([getattr(target, field) for target in targets]))


def ray_losses(depth_logits: Tensor, hints: Tensor, targets: Sequence[RayTargets]) -> dict[str, Tensor]:
    """`hints` come from a layer used in training only; it teaches the image stage long before boxes can."""
    label, depth, yaw, weight = (_stacked(targets, name).flatten() for name in ("label", "depth", "yaw", "weight"))
    log_p = depth_logits.permute(0, 2, 3, 1).flatten(0, 2).float().log_softmax(1)
    hints = hints.permute(0, 2, 3, 1).flatten(0, 2).float()
    on = label > 0
    # The background goes to the last bin, which lies off the grid.
    background = -(log_p[:, -1] * ~on).mean()
    classes = functional.cross_entropy(hints[:, :-4], label, reduction="none")

    bins = torch.from_numpy(depth_bins(DEMO))
    log_p, hints, yaw, depth = log_p[on], hints[on], yaw[on], depth[on].clamp(bins[0], bins[-1])
    weight = weight[on] / (2 * TYPICAL_OBJECTS * len(targets))
    wanted = (-0.5 * ((bins - depth[:, None]) / (0.35 + 0.012 * depth[:, None])) ** 2).softmax(1)
    miss = (log_p.exp() @ bins - depth).abs() / (depth + 5)
    angles = torch.stack([yaw.sin(), yaw.cos(), (2 * yaw).sin(), (2 * yaw).cos()], 1)
    return {
        "background": 4 * background,
        "class": 2 * classes.mean() + 0.5 * classes[on] @ weight,
        "depth_bins": functional.kl_div(log_p, wanted, reduction="none").sum(1) @ weight,
        "depth": 8 * miss @ weight,
        "ray_heading": 0.3 * (hints[:, -4:] - angles).abs().sum(1) @ weight,
    }


def cell_losses(heads: Tensor, targets: Sequence[CellTargets]) -> dict[str, Tensor]:
    heat, judged, box, weight = (_stacked(targets, name) for name in ("heat", "judged", "box", "weight"))
    count = TYPICAL_OBJECTS * len(targets)
    predicted, logits = heads.float().split([box.shape[1], HEADS["heatmap"]], 1)

    # CenterNet's focal loss.
    peaks = logits[heat == 1]
    found = -((1 - peaks.sigmoid()) ** 2 * functional.logsigmoid(peaks)).sum()
    invented = (logits.sigmoid() ** 2 * functional.softplus(logits) * ((1 - heat) ** 4 * judged)).sum()

    near = weight[:, 0] > 0
    share, sizes = weight[:, 0][near] / count, list(HEADS.values())[:-1]
    got, wanted = (maps.permute(0, 2, 3, 1)[near].split(sizes, 1) for maps in (predicted, box))
    offset, height, size, heading, velocity = ((a - b).abs().sum(1) for a, b in zip(got, wanted, strict=True))
    # A box turned end for end is half right; saying so keeps its axis true when front and back look alike.
    # It must weigh less than the full heading, or a box that starts out backwards stays so.
    axis = torch.minimum(heading, (got[3] + wanted[3]).abs().sum(1))
    return {
        "heat": (found + FALSE_ALARM_COST * invented) / count,
        "offset": 0.6 * offset @ share,
        "size": 0.6 * (height + size) @ share,
        "heading": (0.8 * heading + 0.4 * axis) @ share,
        "velocity": 0.4 * velocity @ share,
    }
