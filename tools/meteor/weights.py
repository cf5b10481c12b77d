"""Seeded random weights that keep the activations near 1, and have the release's 2:4 sparsity."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tools.meteor.config import OUTPUTS, Config
from tools.meteor.example import example_inputs
from tools.meteor.layers import resize
from tools.meteor.network import PLAN, Meteor, Network

KEPT_DENSE = (
    "ego_stem", "sem_ego", "delta_stat", "agent_delta", "traj_stem", "tfuse3", "tgate", "ctx", "risk_head", "tl_head",
    "depth_head.4", "occ_head",
)  # fmt: skip
# Layer: the mean of each channel and their deviation, such that every rule of the decoders has something to decide.
LIVELY = {
    "seg_head.out.3": ([0.0], 3.0),
    "depth_head.4": ([0.0], 3.0),
    "ctx": ([0.0], 1.0),
    "dec.out.3": ([0.0], 2.0),
    "lane_branch.6": ([0.0], 0.5),
    "hm_head": ([-2.5], 1.0),
    "reg_head": ([0.4, 0.4, 2.0, 1.3, 0.0, 0.0], 0.5),
    **{f"hm2d_head{scale}": ([-3.5], 0.9) for scale in ("", "8", "16")},
    **{f"reg2d_head{scale}": ([0.5, 0.5, 1.0, 1.0], 0.4) for scale in ("", "8", "16")},
    "occ_head": ([0.0], 1.0),
    "risk_head.2": ([-1.0], 1.0),
    "delta_stat.7": ([0.0], 1.5),
    "traj_head": ([0.0], 0.5),
    "refiner.seg.out.3": ([0.0], 0.5),
    "refiner.box.out.3": ([0.0], 0.15),
}


def _is_sparse(name: str, weight: Tensor) -> bool:
    wide = weight.shape[0] >= 32 and weight.shape[1] >= 16 and weight.shape[1] % 4 == 0
    return weight.dim() == 4 and wide and not name.startswith(KEPT_DENSE)


def _filter_length(name: str, layer: nn.Conv2d | nn.Linear) -> float:
    """The root of 2 ahead of a ReLU, and less where branches are summed."""
    leaf = name.rsplit(".", 1)[-1]
    if name == "stem.0":
        return 5.0
    if isinstance(layer, nn.Linear):
        return 0.7 if layer.out_features in (36, PLAN) else 1.2
    if layer.bias is not None:
        return {"lat": 0.5, "ctx": 1.0, "age": 0.5}.get(name[:3], 0.7 if leaf[0] in "us" else 1.2)
    if leaf == "conv2":
        return 0.35
    if "downsample" in name or name.endswith(("m1.0", "m2.0", "m3.0", "out.0", "m.0", "tfuse3_slim.0")):
        return 1.1
    return math.sqrt(2.0)


def _shape_filters(name: str, layer: nn.Conv2d | nn.Linear, weight: Tensor) -> Tensor:
    if _is_sparse(name, weight):
        groups = weight.view(weight.shape[0], -1, 4, weight.shape[2] * weight.shape[3])
        groups.scatter_(2, groups.abs().topk(2, 2, largest=False).indices, 0.0)
    filters = weight.view(weight.shape[0], -1)
    if isinstance(layer, nn.Conv2d):  # Damp the response to a constant input.
        live = filters != 0
        filters -= (1.0 if name == "stem.0" else 0.15) * live * filters.sum(1, True) / live.sum(1, True)
    filters *= _filter_length(name, layer) / filters.norm(dim=1, keepdim=True)
    return weight


def _randomize(net: Network, seed: int) -> None:
    generator = torch.Generator().manual_seed(seed)

    def noise(like: Tensor) -> Tensor:
        return torch.randn(like.shape, generator=generator)

    for name, layer in net.named_modules():
        if isinstance(layer, nn.Conv2d | nn.Linear):
            layer.weight.copy_(_shape_filters(name, layer, noise(layer.weight)))
            if layer.bias is not None:
                layer.bias.copy_(0.05 * noise(layer.bias))
                if name.startswith(("hm_head", "hm2d_head")):  # Few peaks, as in a trained detector.
                    layer.bias.sub_(2.19)
        elif isinstance(layer, nn.BatchNorm2d | nn.LayerNorm):
            layer.weight.copy_(1.0 + 0.05 * noise(layer.weight))
            layer.bias.copy_(0.05 * noise(layer.bias))
        elif isinstance(layer, nn.Embedding):
            layer.weight.copy_(noise(layer.weight))
        elif isinstance(layer, nn.MultiheadAttention):
            layer.in_proj_weight.copy_(noise(layer.in_proj_weight) / math.sqrt(layer.embed_dim))
            layer.in_proj_bias.copy_(0.05 * noise(layer.in_proj_bias))
    net.get_parameter("ego_mlp.0.weight")[:, -1] *= 0.3  # The speed arrives in m/s.


def _balance_classes(net: Network) -> None:
    """Centres the three argmax heads on a small patch, or one class would win nearly everywhere."""

    def centre(last: Any, gain: float, logits: Callable[[], Tensor]) -> Tensor:
        last.weight *= gain
        last.bias -= (logits().mean((0, 2, 3)) * 16).round() / 16  # Coarse, so that machines agree.
        return logits()

    features = net.encode(example_inputs(net.config)[0][0, :2, :, :192, :256] / 255.0)
    classes = centre(net.seg_head.out[-1], 5.0, lambda: net.seg_head(features))
    centre(net.depth_head[-1], 8.0, lambda: net.depth_head(features))
    context = net.ctx(features) + net.paint_proj(classes.softmax(1)[:, net.painted])
    bev = resize(context[:, :, 16:32, 16:32], (96, 96))
    thin = functional.pad(net.lane_branch(bev), (0, 0, 0, 0, 4, 2))
    lane = centre(net.dec.out[-1], 5.0, lambda: net.dec(bev) + thin)
    centre(net.refiner.seg.out[-1], 1.0, lambda: net.refiner.seg(lane))


def seeded(config: Config, seed: int = 0, nan_guard: bool = False) -> Meteor:
    model = Meteor(config, nan_guard).eval().requires_grad_(False)
    _randomize(model.net, seed)
    _balance_classes(model.net)
    return model


def enliven(model: Meteor) -> None:
    """Gives the heads the statistics of LIVELY on the example, and lets the speed choose the plan's mode."""
    layers = {model.net.get_submodule(name): wanted for name, wanted in LIVELY.items()}

    def standardize(layer: Any, inputs: tuple[Tensor, ...], output: Tensor) -> Tensor:
        means, deviation = layers[layer]
        gain = deviation / output.std((0, 2, 3))
        layer.weight *= gain.view(-1, 1, 1, 1)
        layer.bias.copy_((layer.bias - output.mean((0, 2, 3))) * gain + torch.tensor(means))
        return layer.forward(*inputs)

    # Left gains a logit of 0.25 with each m/s, right loses as much, and at the example's speed all three are level.
    modes, kinematics = slice(36, 39), model.net.kin_delta
    model.net.get_parameter("ego_mlp.6.weight")[modes] *= 0.1
    kinematics.weight[modes, 0] = torch.tensor([0.0, 0.25, -0.25]) * 15.0
    hooks = [layer.register_forward_hook(standardize) for layer in layers]
    outputs = dict(zip(OUTPUTS, model(*example_inputs(model.net.config)), strict=True))
    kinematics.bias[modes] -= outputs["ego"][0, modes]
    for hook in hooks:
        hook.remove()
