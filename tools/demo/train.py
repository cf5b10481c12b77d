"""Trains the demo model on one CPU core. Run the same command again to resume."""

import argparse
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from tools.bevdet.config import CAMERAS, HISTORY_SLOTS, MEAN, STD
from tools.bevdet.geometry import camera_parameters, frustum_cells
from tools.bevdet.history import History
from tools.bevdet.operators import align_bev
from tools.demo.clips import CLIP_FRAMES, Clip, training_clip
from tools.demo.config import DEMO
from tools.demo.losses import HINT_CHANNELS, cell_losses, ray_losses
from tools.demo.network import PIXEL_WIDTH, DemoNet
from tools.demo.targets import cell_targets, ray_targets

BATCH = 2
STREAMS = 16  # clips played side by side, so that neighbouring steps see different streets
NEGLIGIBLE_DEPTH = 1e-4  # frustum points less likely than this are not pooled, which leaves out most of them
FROZEN_NORM_FROM = 0.85  # of the steps; from here batch norms use their running statistics, as the export will
CHECKPOINT_STEPS = 100


class Stream:
    """A clip being played. Its history holds the maps of earlier steps, so each picture is encoded only once."""

    def __init__(self, clip: Clip, starts_with_reset: bool):
        self.clip, self.starts_with_reset = clip, starts_with_reset
        self.frame, self.history = 0, History(DEMO)
        self.cam_params = torch.from_numpy(camera_parameters(DEMO, clip.rig))
        self.cells = torch.from_numpy(frustum_cells(DEMO, clip.rig).ravel())
        self.on_grid = self.cells >= 0

    def advance(self, net: DemoNet, depth: Tensor, feat: Tensor) -> Tensor:
        """Pools this frame, and returns it joined with its history, as [cell, channel] in the features' type."""
        points = torch.nonzero((depth.flatten() > NEGLIGIBLE_DEPTH) & self.on_grid)[:, 0]
        rays = depth[0, 0].numel()
        current = net.pool(depth, feat, points, points // depth[0].numel() * rays + points % rays, self.cells[points])
        pose = self.clip.poses[self.frame]
        history, transforms, flag = self.history.inputs(pose, reset=self.starts_with_reset and self.frame == 0)
        self.history.push(current.detach().numpy(), pose)
        self.frame += 1
        # The same maps as net.gather(), without its copies and without a gradient for the history.
        if flag:
            past = align_bev(torch.from_numpy(history), torch.from_numpy(transforms), DEMO.bev_shape).flatten(0, 2)
        else:
            past = current.detach()[0].repeat(HISTORY_SLOTS, 1, 1)
        return torch.cat([maps.to(feat.dtype).flatten(1).t().contiguous() for maps in (current[0], past)], 1)


def batches(first_step: int, clips: int, cache: Path) -> Iterator[list[Stream]]:
    rng, number = np.random.default_rng(first_step), first_step * BATCH // CLIP_FRAMES
    playing: list[Stream] = []
    while True:
        playing = [stream for stream in playing if stream.frame < CLIP_FRAMES]
        while len(playing) < STREAMS:
            playing.append(Stream(training_clip(number % clips, cache), starts_with_reset=rng.random() < 0.5))
            number += 1
        yield [playing[index] for index in rng.choice(STREAMS, BATCH, replace=False)]


def losses(net: DemoNet, hints: nn.Module, streams: list[Stream], bf16: bool) -> dict[str, Tensor]:
    objects = [stream.clip.objects[stream.frame] for stream in streams]
    rays = [ray_targets(s.clip.rig, s.clip.owners[s.frame], seen) for s, seen in zip(streams, objects, strict=True)]
    pixels = torch.from_numpy(np.concatenate([stream.clip.pixels[stream.frame] for stream in streams])).float()
    # A random exposure and tint for each picture, applied with the normalisation in one pass over whole rows.
    gain = (1 + 0.08 * torch.randn(len(pixels), 1, 1) + 0.03 * torch.randn(len(pixels), 1, 3)) / torch.tensor(STD)
    width = DEMO.input_size[1]
    pixels.flatten(2).mul_(gain.repeat(1, 1, width)).sub_((torch.tensor(MEAN) / torch.tensor(STD)).repeat(width))

    with torch.autocast("cpu", enabled=bf16):
        features = net.pixel_features(pixels.permute(0, 3, 1, 2), torch.cat([stream.cam_params for stream in streams]))
        logits, feat, hinted = net.depth(features), net.context(features), hints(features)
    by_frame = zip(streams, logits.float().softmax(1).split(len(CAMERAS)), feat.split(len(CAMERAS)), strict=True)
    maps = torch.stack([stream.advance(net, depth, context) for stream, depth, context in by_frame])
    with torch.autocast("cpu", enabled=bf16):
        heads = net.joined_heads(maps.view(len(streams), *DEMO.bev_shape[1:], -1).permute(0, 3, 1, 2))
    return ray_losses(logits, hinted, rays) | cell_losses(heads, [cell_targets(seen) for seen in objects])


class Optimiser:
    """Muon for the inner convolutions, where it learns faster than AdamW, and AdamW for the rest."""

    def __init__(self, model: nn.Module):
        self.filters = [p for name, p in model.named_parameters() if name.endswith("conv.weight") and p.shape[1] > 3]
        self.others = [p for p in model.parameters() if all(p is not inner for inner in self.filters)]
        self.matrices = [self._as_matrix(weight.detach()) for weight in self.filters]
        self.parts = [
            torch.optim.Muon(
                self.matrices, weight_decay=0.05, momentum=0.92, ns_steps=4, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(self.others, betas=(0.9, 0.98), weight_decay=0.0, fused=True),
        ]

    @staticmethod
    def _as_matrix(weight: Tensor) -> Tensor:
        """Shares the memory of a channels-last weight."""
        return weight.permute(0, 2, 3, 1).flatten(1)

    def step(self, rate: float) -> None:
        nn.utils.clip_grad_norm_(self.filters + self.others, 10.0, error_if_nonfinite=True)
        for matrix, weight in zip(self.matrices, self.filters, strict=True):
            assert weight.grad is not None and matrix.data_ptr() == weight.data_ptr()
            matrix.grad, weight.grad = self._as_matrix(weight.grad), None
        for part in self.parts:
            for group in part.param_groups:
                group["lr"] = rate
            part.step()
            part.zero_grad()


def learning_rate(step: int, steps: int) -> float:
    """A short ramp, a plateau, and a straight fall over the last 60 %."""
    return 3e-3 * min((step + 1) / 60, 1, (steps - step) / (0.6 * steps))


def train(folder: Path, steps: int, clips: int, bf16: bool) -> None:
    torch.manual_seed(0)
    net, hints = DemoNet(), nn.Conv2d(PIXEL_WIDTH, HINT_CHANNELS, 1)
    model = nn.ModuleDict({"net": net, "hints": hints})
    for parameter in model.parameters():
        if parameter.dim() == 4:
            parameter.data = parameter.data.contiguous(memory_format=torch.channels_last)
    optimiser, checkpoint, done = Optimiser(model), folder / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        net.load_state_dict(saved["net"])
        hints.load_state_dict(saved["hints"])
        for part, state in zip(optimiser.parts, saved["optimiser"], strict=True):
            part.load_state_dict(state)

    totals: dict[str, float] = defaultdict(float)
    for step, streams in zip(range(done, steps), batches(done, clips, folder / "clips"), strict=False):
        model.train(step < FROZEN_NORM_FROM * steps)
        terms = losses(net, hints, streams, bf16)
        torch.stack(list(terms.values())).sum().backward()
        optimiser.step(learning_rate(step, steps))
        for name, term in terms.items():
            totals[name] += term.item()
        if (step + 1) % CHECKPOINT_STEPS == 0 or step + 1 == steps:
            means = " ".join(f"{name} {total / (step + 1 - done):.3f}" for name, total in totals.items())
            print(f"step {step + 1} cpu {time.process_time():.0f}s {means}", flush=True)
            totals, done = defaultdict(float), step + 1
            states = [part.state_dict() for part in optimiser.parts]
            partial = checkpoint.with_suffix(".partial")
            torch.save(
                {"step": done, "net": net.state_dict(), "hints": hints.state_dict(), "optimiser": states}, partial
            )
            partial.replace(checkpoint)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds the checkpoint and the rendered clips, 8 MB each")
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--clips", type=int, default=600)
    parser.add_argument(
        "--bf16", action="store_true", help="faster on a CPU with bf16 instructions, far slower without"
    )
    args = parser.parse_args()
    if args.steps < 1 or args.clips < 1:
        parser.error("--steps and --clips must be at least 1")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    cv2.setNumThreads(1)
    train(args.folder, args.steps, args.clips, args.bf16)


if __name__ == "__main__":
    main()
