"""Times the BEVDet stand-in under torch.compile, in fp16 inside a CUDA graph, and prints JSON.

Inputs stay on the GPU, so the time is the device's alone. `errors` are its distances from the fp32 goldens.
"""

import argparse
import json
import statistics
from collections.abc import Callable
from pathlib import Path

import torch

from bench.goldens import head_errors
from tools.bevdet.config import HEAD_OUTPUTS
from tools.bevdet.network import seeded
from tools.bevdet.standin import example_inputs


def captured(run: Callable[[], object]) -> Callable[[], None]:
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            run()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        run()
    return graph.replay


def device_ms(replay: Callable[[], None]) -> float:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    replay()
    stop.record()
    stop.synchronize()
    return start.elapsed_time(stop)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("standin", type=Path)
    parser.add_argument("frame", type=Path)
    parser.add_argument("--runs", type=int, required=True)
    args = parser.parse_args()

    torch.backends.cudnn.benchmark = True
    net, inputs = seeded().cuda(), [tensor.cuda() for tensor in example_inputs(args.frame)]
    for layer in net.modules():  # Halved once, so that autocast has no weights to convert.
        if isinstance(layer, torch.nn.Conv2d | torch.nn.Linear):
            layer.half()
        if isinstance(layer, torch.nn.Conv2d):
            layer.weight.data = layer.weight.data.contiguous(memory_format=torch.channels_last)

    def in_half(model: Callable[..., tuple[torch.Tensor, ...]]) -> tuple[torch.Tensor, ...]:
        with torch.no_grad(), torch.autocast("cuda", torch.float16, cache_enabled=False):
            return model(*inputs)

    heads = {name: head.float().cpu().numpy() for name, head in zip(HEAD_OUTPUTS, in_half(net), strict=False)}
    compiled = torch.compile(net)
    replay = captured(lambda: in_half(compiled))
    times = [device_ms(replay) for _ in range(2 * args.runs)][args.runs :]
    errors = head_errors(heads, args.standin)
    print(json.dumps({"device_ms": statistics.median(times), "errors": errors, "version": torch.__version__}))


if __name__ == "__main__":
    main()
