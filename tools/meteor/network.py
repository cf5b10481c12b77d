"""The released model's layers.

Modules have the release's names, so that the exported nodes do too. The casts that do nothing, the all-zero history and
the slice assignments are deliberate: the release holds them as nodes. For fp16 use autocast; half() would also round
the lift's geometry.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import Sequential, functional

from tools.meteor.config import CAMERAS, DEPTH_BINS, Config, strided
from tools.meteor.layers import (
    BoxStem,
    Residual,
    TwoLevelDecoder,
    WindowMean,
    down,
    keep,
    mlp,
    pair,
    point,
    resize,
    unit,
)
from tools.meteor.lift import ground_points, lift
from tools.meteor.refiners import Refiners

PAINTED = (2, 3, 4, 5, 6, 7, 8, 13)  # the image classes whose probabilities are lifted with the features
RESNET_34 = ((64, 3), (128, 4), (256, 6), (512, 3))
TOKENS = (25, 16)
PLAN = 42  # 3 paths of 6 points, their 3 logits, steer, acceleration and brake


def _per_camera(x: Tensor) -> Tensor:
    return x.view(1, len(CAMERAS), *x.shape[1:])


def _attend(attention: nn.Module, queries: nn.Embedding, pool: WindowMean, x: Tensor, batch: int) -> Tensor:
    tokens = pool.of(x).flatten(2).transpose(1, 2)
    return attention(queries.weight.unsqueeze(0).expand(batch, -1, -1), tokens, tokens)[0]


class Network(nn.Module):
    ground: Tensor
    painted: Tensor

    def __init__(self, config: Config, nan_guard: bool):
        super().__init__()
        self.config, self.nan_guard = config, nan_guard
        self._add_image_branch()
        self._add_map_heads()
        self._add_planner()
        self.refiner = Refiners(config)
        keep(self, ground=ground_points(config), painted=torch.tensor(PAINTED))

    def _add_image_branch(self) -> None:
        w, bev = self.config.width, self.config.bev_channels
        features, inputs = w(160), w(64)
        self.stem = Sequential(*unit(3, inputs, 2, kernel=7), nn.MaxPool2d(3, 2, 1))
        for level, (released, blocks) in enumerate(RESNET_34, 1):
            outputs = w(released)
            first = Residual(inputs, outputs, 2 if level > 1 else 1)
            rest = [Residual(outputs, outputs, 1) for _ in range(blocks - 1)]
            self.add_module(f"layer{level}", Sequential(first, *rest))
            self.add_module(f"lat{level}", point(outputs, features))
            inputs = outputs
        self.fuse = Sequential(*unit(features, features))
        self.seg_head = TwoLevelDecoder(self.config, features, point(features, w(96)), w(96), 21)
        tower = pair(features, w(128)), pair(w(128), w(128)), pair(w(128), w(96)), pair(w(96), w(64))
        self.depth_head = Sequential(*tower, point(w(64), DEPTH_BINS))
        self.ctx, self.paint_proj = point(features, bev), point(len(PAINTED), bev)
        self.det2d_stem = pair(features, w(128))
        self.det2d_d8, self.det2d_d16 = down(w(128), w(192)), down(w(192), w(256))
        for scale, released in (("", 128), ("8", 192), ("16", 256)):
            self.add_module(f"hm2d_head{scale}", point(w(released), 10))
            self.add_module(f"reg2d_head{scale}", point(w(released), 4))
        mean = WindowMean(strided(self.config.image, 16), (1, 1))
        self.tl_head = Sequential(*down(2 * features, w(128)), *down(w(128), w(128)), mean)
        self.tl_fc = nn.Linear(w(128), 4)

    def _add_map_heads(self) -> None:
        w, bev = self.config.width, self.config.bev_channels
        boxes = w(128)
        self.tgate_slim = point(bev, 4)
        self.tfuse3_slim = Sequential(*unit(bev, bev, kernel=1), pair(bev, bev))
        self.dec = TwoLevelDecoder(self.config, bev, pair(bev, w(64)), w(64), 9)
        self.lane_branch = Sequential(*pair(bev, w(64)), point(w(64), 3))
        self.det_stem, self.hm_head, self.reg_head = BoxStem(bev, boxes, w(256)), point(boxes, 2), point(boxes, 6)
        self.occ_stem, self.occ_head = Sequential(*unit(bev, w(128), 2), pair(w(128), w(192))), point(w(192), 10 * 16)
        self.risk_head = Sequential(pair(bev, w(64)), pair(w(64), w(64)), point(w(64), 1))
        self.delta_stat = Sequential(nn.AvgPool2d(2), *pair(bev, w(48)), point(w(48), 1))
        self.traj_stem, self.traj_head = down(2 * bev, boxes), point(2 * boxes + 2, 39)
        self.agent_q, self.agent_attn = nn.Embedding(4, boxes), nn.MultiheadAttention(boxes, 4, batch_first=True)
        self.agent_delta = point(boxes, 2 * boxes)
        self.box_tokens = WindowMean(self.config.lift, TOKENS)

    def _add_planner(self) -> None:
        w, bev, coarse = self.config.width, self.config.bev_channels, strided(self.config.bev, 32)
        tower = *unit(bev, w(128), 4), pair(w(128), w(128)), *down(w(128), w(192)), *down(w(192), w(256))
        self.ego_stem = Sequential(*tower, *unit(w(256), w(256), 2), WindowMean(coarse, (1, 1)))
        self.ego_mlp = mlp(w(256) + 1, w(512), w(512), w(256), PLAN)
        self.ego_q, self.ego_attn = nn.Embedding(3, bev), nn.MultiheadAttention(bev, 4, batch_first=True)
        self.ego_delta = nn.Linear(3 * bev, PLAN)
        tower = *unit(9 + 2, w(64), 4), *unit(w(64), w(64), 2), *unit(w(64), w(64), 2)
        self.sem_ego = Sequential(*tower, WindowMean(coarse, (5, 4)), nn.Flatten(), *mlp(5 * 4 * w(64), w(256), PLAN))
        self.kin_delta, self.dec_head = nn.Linear(7, PLAN), nn.Linear(bev, 36)
        self.risk_gate, self.dec_gate = nn.Parameter(torch.full((1,), 0.5)), nn.Parameter(torch.full((1,), 0.3))
        self.fused_tokens, self.fused_mean = WindowMean(self.config.bev, TOKENS), WindowMean(self.config.bev, (1, 1))

    def _guarded(self, x: Tensor) -> Tensor:
        return torch.nan_to_num(x, 0.0, 30.0, -30.0) if self.nan_guard else x

    def encode(self, x: Tensor) -> Tensor:
        x, levels = self.stem(x), []
        for i in (1, 2, 3, 4):
            x = getattr(self, f"layer{i}")(x)
            levels.append(x)
        total = self.get_submodule("lat1")(levels[0])
        for i in (2, 3, 4):
            total = total + resize(getattr(self, f"lat{i}")(levels[i - 1]), levels[0].shape[2:])
        return self.fuse(total)

    def _plan(self, fused: Tensor, lane: Tensor, hm: Tensor, risk: Tensor, v0: Tensor) -> Tensor:
        scene = self.ego_stem(fused).flatten(1)
        plan = self.ego_mlp(torch.cat([scene, v0.view(1, 1).to(scene.dtype)], 1))
        focus = _attend(self.ego_attn, self.ego_q, self.fused_tokens, fused, lane.shape[0])
        plan = plan + self.ego_delta(focus.flatten(1))
        meaning = torch.cat([functional.avg_pool2d(lane.float().softmax(1), 2), hm.float().sigmoid()], 1)
        plan = plan + self.sem_ego(meaning.to(plan.dtype))
        motion = torch.zeros(lane.shape[0], 7, device=plan.device, dtype=plan.dtype)
        motion[:, 0] = v0.view(-1).to(plan.dtype) / 15.0
        return self._smoothed(self._wary(plan + self.kin_delta(motion), risk), fused)

    def _wary(self, plan: Tensor, risk: Tensor) -> Tensor:
        """Lowers each mode's logit by the risk along its path."""
        n, path = plan.shape[0], plan[:, :36].view(plan.shape[0], 3, 6, 2)
        where = torch.stack([-path[..., 1] / 25.0, (40.0 - path[..., 0]) / 40.0 - 1.0], -1).view(n, 3, 6, 2)
        danger = functional.grid_sample(risk.float().sigmoid(), where, padding_mode="border", align_corners=False)
        plan = plan.clone()
        plan[:, 36:39] = plan[:, 36:39] - self.risk_gate * danger.mean(3).squeeze(1).to(plan.dtype)
        return plan

    def _smoothed(self, plan: Tensor, fused: Tensor) -> Tensor:
        """Draws the paths toward a rollout of headings and speeds."""
        n = plan.shape[0]
        profile = self.dec_head(self.fused_mean.of(fused).flatten(1).float()).view(n, 3, 12)
        heading, speed = profile[:, :, :6], profile[:, :, 6:]
        stride = 0.5 * (speed.clamp(min=0) + (-speed.abs()).exp().log1p()).clamp(max=25.0)
        rollout = torch.stack([(stride * f(heading)).cumsum(2) for f in (torch.cos, torch.sin)], -1)
        path = plan[:, :36].view(n, 3, 6, 2)
        plan = plan.clone()
        plan[:, :36] = (path + self.dec_gate.tanh() * (rollout.to(plan.dtype) - path)).reshape(n, 36)
        return plan

    def _boxes_2d(self, x: Tensor) -> list[Tensor]:
        hm, reg = [], []
        for scale, tower in (("", self.det2d_stem), ("8", self.det2d_d8), ("16", self.det2d_d16)):
            x = tower(x)
            hm.append(_per_camera(getattr(self, f"hm2d_head{scale}")(x)))
            reg.append(_per_camera(getattr(self, f"reg2d_head{scale}")(x)))
        return hm + reg

    def forward(self, images: Tensor, intrinsics: Tensor, poses: Tensor, v0: Tensor) -> tuple[Tensor, ...]:
        config = self.config
        features = self.encode(images.reshape(len(CAMERAS), 3, *config.image))
        classes = self.seg_head(features)
        seg2d = self._guarded(classes).clamp(-30.0, 30.0)
        depth = self.depth_head(features)
        likelihood = depth.softmax(1)
        context = self.ctx(features)
        paint = self._guarded(classes.float()).softmax(1).index_select(1, self.painted)
        context = context + self.paint_proj(paint.to(context.dtype))
        bev = lift(config, self.ground, likelihood, context, intrinsics, poses)
        if bev.dtype != context.dtype:  # Under autocast the sampling ran in fp32.
            bev = bev.to(context.dtype)
        bev = resize(bev, config.bev)

        history = torch.zeros(1, config.bev_channels, *config.bev, dtype=bev.dtype, device=bev.device)
        fused = bev + self.tfuse3_slim(bev * (4.0 * self.tgate_slim(bev).softmax(1)[:, 0:1]))
        boxes = self.det_stem(bev)
        reg = self.reg_head(boxes)
        lane = self.dec(bev)
        thin = self.lane_branch(bev.to(fused.dtype)).to(lane.dtype)
        lane = torch.cat([lane[:, :4], lane[:, 4:7] + thin, lane[:, 7:]], 1)
        hm = self.hm_head(boxes)
        boxes_2d = self._boxes_2d(features)
        rows, columns = config.around_ego(40, 40)
        occ = self.occ_head(self.occ_stem(bev[:, :, rows, columns]))
        occ = occ.view(occ.shape[0], 10, 16, *occ.shape[2:])

        has_history = (history if self.nan_guard else history[:, :16]).abs().sum(1, keepdim=True) > 0
        change = (bev - history) * has_history.to(bev.dtype)
        agents = torch.cat([self.traj_stem(torch.cat([fused, change], 1)), boxes], 1)
        agents = torch.cat([agents, reg[:, 4:6]], 1)
        views = _per_camera(features)
        light = self.tl_fc(self.tl_head(torch.cat([views[:, 0], views[:, 6]], 1)).flatten(1))
        rows, columns = config.around_ego(40, 25)
        risk = self.risk_head(fused[:, :, rows, columns])
        crowd = _attend(self.agent_attn, self.agent_q, self.box_tokens, boxes, lane.shape[0]).mean(1)
        agents = agents[:, : self.agent_delta.out_channels] + self.agent_delta(crowd[:, :, None, None])
        traj = self.traj_head(torch.cat([agents, reg[:, 4:6]], 1))
        stationary = self.delta_stat((bev - history).abs())

        ego = self._plan(fused, lane, hm, risk, v0)
        lane, hm, reg, ego = self.refiner(lane.float(), hm.float(), reg.float(), ego.float(), v0, fused.float())
        return lane, _per_camera(depth), _per_camera(seg2d), hm, reg, *boxes_2d, ego, occ, traj, stationary, light, risk


def _mean_depth(logits: Tensor) -> Tensor:
    """In metres, at half the size: the mean over the best bin and two on either side."""
    batch, cameras, bins, h, w = logits.shape
    coarse = functional.avg_pool2d(logits.float().reshape(batch * cameras, bins, h, w), 2)
    p = coarse.reshape(batch, cameras, bins, *coarse.shape[2:]).softmax(2)
    metres = torch.linspace(0.0, math.log(79.75), bins, device=p.device).exp().view(1, 1, bins, 1, 1)
    offset = torch.arange(bins, device=p.device).view(1, 1, bins, 1, 1) - p.argmax(2, keepdim=True)
    p = p * (offset.abs() <= 2).to(p.dtype)
    return ((p * metres).sum(2) / p.sum(2).clamp(min=1e-6)).half()


class Meteor(nn.Module):
    """From INPUTS to OUTPUTS. With `nan_guard`, the form that upstream's exporter writes unless told to be fast."""

    def __init__(self, config: Config, nan_guard: bool):
        super().__init__()
        self.net = Network(config, nan_guard)

    def forward(self, images: Tensor, intrinsics: Tensor, poses: Tensor, v0: Tensor) -> tuple[Tensor, ...]:
        lane, depth, seg2d, *rest = self.net(images.to(torch.float32) / 255.0, intrinsics, poses, v0)
        depth_mean = _mean_depth(depth)
        labels = [logits.argmax(axis).to(torch.uint8) for logits, axis in ((lane, 1), (depth, 2), (seg2d, 2))]
        return *labels, *rest, lane, depth_mean
