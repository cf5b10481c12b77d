"""Times Tiercel beside its peers on the full-size stand-ins and fifteen other networks: fp32, the same threads and run.

They take turns, each in a new process every round, so that noise on the machine falls on all.
"""

import argparse
import contextlib
import json
import os
import statistics
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from bench import meteor
from bench.goldens import frame_of
from bench.trial import PACKAGES, SAM3_FRAME, Trial, output_of, positive, processor, speeds
from tools.meteor.config import RELEASED
from tools.networks.catalog import NETWORKS, OPSETS, ZOO
from tools.sam3.frame import COMPARED_OUTPUTS

BEVDET_METHOD = """\
Tiercel: `total_ms`, from decoded pixels to boxes, with a history that moves.
The peers: encode.onnx + decode.onnx. They have no BEVPool, which is in neither file, and they decode no boxes: both
favour them. Their memory includes Python and the input arrays."""
METEOR_METHOD = """\
All compute the 19 raw outputs and decode nothing. Tiercel: `total_ms`, from decoded pixels.
The peers start from the graph's inputs. Their memory includes Python and the input arrays."""
SAM3_METHOD = """\
Both run the image pass, one phrase, encoded already, and all 200 masks. Tiercel: `total_ms`, from decoded pixels.
PyTorch runs transformers' model from resized pixels. Its load draws the weights, and its memory includes Python."""
ONNX_PEERS = ("ONNX Runtime", "OpenVINO")


def bench_bevdet(trial: Trial) -> None:
    print(f"\n{trial.beside_peers(frame_of(trial.standin))}\n\n{BEVDET_METHOD}\n")


def bench_meteor(trial: Trial) -> None:
    table = trial.beside_peers(meteor.FRAME, "--outputs", "raw", "--set", "parity=true")
    print(f"\n{table}\n\n{METEOR_METHOD}\n", flush=True)
    with tempfile.TemporaryDirectory() as folder:
        frames = meteor.write_drive(Path(folder), 4)
        whole, plan = (
            [json.loads(line) for line in output_of(trial.tiercel("run", *frames, *flags)).splitlines()[1:]]
            for flags in ([], ["--outputs", "plan"])
        )
    print(
        f"A drive with fusion and {RELEASED.image[1]}x{RELEASED.image[0]} images; the median of frames 2 to 4, in ms:"
    )
    for name, milliseconds in {
        "the default outputs": meteor.median_ms(whole, "total"),
        "  of which the host, before the network": meteor.median_ms(whole, "preprocess", "upload"),
        "  of which the decoding inside the graph": meteor.median_ms(whole, "decode"),
        "  of which the host, after the network": meteor.median_ms(whole, "download", "postprocess"),
        "--outputs plan": meteor.median_ms(plan, "total"),
    }.items():
        print(f"{name:<42}{milliseconds:>10.1f}")


def bench_sam3(trial: Trial) -> None:
    print(f"\n{trial.beside_peers(trial.standin / SAM3_FRAME, '--outputs', COMPARED_OUTPUTS)}\n\n{SAM3_METHOD}\n")


@contextlib.contextmanager
def input_flags(model: str) -> Iterator[list[str]]:
    with tempfile.TemporaryDirectory() as folder:
        inputs = NETWORKS[model].inputs()
        for name, array in inputs.items():
            np.save(f"{folder}/{name}.npy", array)
        yield ["--input", *(f"{name}={folder}/{name}.npy" for name in inputs)]


def bench_network(trial: Trial) -> None:
    with input_flags(trial.model) as flags:
        print(f"\n{trial.beside_peers(*flags)}\n")


def bench_zoo(trial: Trial) -> None:
    """A row for each network, beside the peer that leaves the smaller lead."""
    print(f"\n{'':<14}{'ms':>8}" + "".join(f"{name:>14}" for name in trial.peers) + f"{'speed':>8}  (rounds)")
    if not trial.peers:
        raise SystemExit("the zoo is timed beside a peer, and none is installed")
    leads = []
    for model in ZOO:
        with input_flags(model) as flags:
            ours, theirs = replace(trial, model=model).take_turns(*flags)
        own, *others = (statistics.median(each.frame_ms for each in rounds) for rounds in (ours, *theirs.values()))
        ratios = min((speeds(ours, rounds) for rounds in theirs.values()), key=statistics.median)
        leads.append(statistics.median(ratios))
        times = f"{own:>8.2f}" + "".join(f"{ms:>14.2f}" for ms in others)
        print(f"{model:<14}{times}{leads[-1]:>7.2f}x  ({min(ratios):.2f} to {max(ratios):.2f})", flush=True)
    print(f"\nThe geometric mean is {statistics.geometric_mean(leads):.2f}x, and the least {min(leads):.2f}x.\n")


# With the peers, the rounds, and the runs in each. METEOR and SAM 3 take their peers many times as long.
# A short network's round is over within one burst of a shared host's load, so the zoo takes more of them.
MODELS = {
    "bevdet": (bench_bevdet, ONNX_PEERS, 5, 3),
    "meteor": (bench_meteor, ONNX_PEERS, 3, 1),
    "sam3": (bench_sam3, ("PyTorch",), 3, 1),
    "resnet50": (bench_network, ONNX_PEERS, 5, 30),
    "vit": (bench_network, ONNX_PEERS, 5, 10),
    "detr": (bench_network, ONNX_PEERS, 5, 3),
    "zoo": (bench_zoo, ONNX_PEERS, 9, 7),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiercel", type=Path, help="the command")
    parser.add_argument("standins", type=Path, help="holds a folder for each model's stand-in")
    parser.add_argument("--model", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    parser.add_argument(
        "--rounds", type=positive, help="default: 3 for METEOR and SAM 3, 9 for the zoo of twelve networks, else 5"
    )
    parser.add_argument("--runs", type=positive, help="timed frames in a round, after one untimed; default: 1 to 30")
    parser.add_argument("--isa", default="auto", help="Tiercel's cpu_isa; the peers use all that the processor has")
    parser.add_argument(
        "--exporter", choices=OPSETS, default="dynamo", help="the one of PyTorch's that wrote a network"
    )
    args = parser.parse_args()

    for model in args.model:
        bench, wanted, rounds, runs = MODELS[model]
        peers = [name for name in wanted if find_spec(PACKAGES[name])]
        versions = [
            f"{name} {version(PACKAGES[name]) if name in peers else 'SKIPPED: not installed'}" for name in wanted
        ]
        print(f"{model}, fp32, {args.threads} threads of {processor()}; {'; '.join(versions)}", flush=True)
        command, standins = args.tiercel.resolve(), args.standins.resolve()
        bench(
            Trial(
                command,
                model,
                peers,
                standins,
                args.isa,
                args.threads,
                args.rounds or rounds,
                args.runs or runs,
                args.exporter,
            )
        )


if __name__ == "__main__":
    main()
