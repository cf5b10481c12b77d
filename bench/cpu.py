"""Times Tiercel beside ONNX Runtime or PyTorch on the full-size stand-ins: fp32, the same threads, the same run.

The two take turns, each in a new process every round, so that noise on the machine falls on both.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

from bench import meteor
from bench.goldens import frame_of
from tools.meteor.config import RELEASED
from tools.sam3.frame import COMPARED_OUTPUTS

BEVDET_METHOD = """\
Tiercel: `total_ms`, from decoded pixels to boxes, with a history that moves.
ONNX Runtime: encode.onnx + decode.onnx. It has no BEVPool, which is in neither file, and it decodes no boxes: both
favour it. Its memory includes Python and the input arrays."""
METEOR_METHOD = """\
Both compute all 19 raw outputs and decode nothing. Tiercel: `total_ms`, from decoded pixels.
ONNX Runtime starts from the graph's inputs. Its memory includes Python and the input arrays."""
SAM3_METHOD = """\
Both run the image pass, one phrase, encoded already, and all 200 masks. Tiercel: `total_ms`, from decoded pixels.
PyTorch runs transformers' model from resized pixels. Its load draws the weights, and its memory includes Python."""
PACKAGES = {"ONNX Runtime": "onnxruntime", "PyTorch": "torch"}


@dataclass(frozen=True)
class Round:
    frame_ms: float
    load_ms: float
    peak_mb: float


def output_of(command: list[object]) -> str:
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def measure(command: list[object]) -> Round:
    figures = json.loads(output_of(command))
    return Round(figures["total_ms"]["p50"], figures["load_ms"], figures["peak_rss_mb"])


def report(ours: list[Round], theirs: list[Round], peer_name: str) -> str:
    lines = [f"{'':<14}{'frame, ms':>10}{'(rounds)':>20}{'load, ms':>11}{'peak, MB':>11}"]
    for name, rounds in (("Tiercel", ours), (peer_name, theirs)):
        times = [each.frame_ms for each in rounds]
        spread = f"({min(times):.0f} to {max(times):.0f})"
        load_ms, peak_mb = statistics.median(each.load_ms for each in rounds), max(each.peak_mb for each in rounds)
        lines.append(f"{name:<14}{statistics.median(times):>10.0f}{spread:>20}{load_ms:>11.0f}{peak_mb:>11.0f}")
    ratios = [peer.frame_ms / own.frame_ms for own, peer in zip(ours, theirs, strict=True)]
    lines.append(
        f"\nTiercel runs at {statistics.median(ratios):.2f}x the speed of {peer_name} "
        f"(the median of {len(ratios)} rounds; {min(ratios):.2f}x to {max(ratios):.2f}x)."
    )
    return "\n".join(lines)


def processor() -> str:
    names = (line for line in Path("/proc/cpuinfo").read_text().splitlines() if line.startswith("model name"))
    return next(names, platform.machine()).split(":")[-1].strip()


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


@dataclass(frozen=True)
class Trial:
    """One model's measurements."""

    command: Path
    model: str
    peer_name: str
    standin: Path
    threads: int
    rounds: int
    runs: int

    def tiercel(self, verb: str, *words: object) -> list[object]:
        settings = ["--weights", self.standin, "--device", "cpu", "--precision", "fp32", "--threads", self.threads]
        return [self.command, verb, self.model, *words, *settings]

    def bench(self, frame: Path, *flags: object) -> list[object]:
        return self.tiercel("bench", frame, "--json", "--runs", self.runs, *flags)

    def beside_peer(self, frame: Path, *flags: object) -> str:
        program = (
            ["bench.sam3", frame] if self.model == "sam3" else ["bench.onnxruntime_peer", self.model, self.standin]
        )
        peer: list[object] = [sys.executable, "-m", *program]
        ours: list[Round] = []
        theirs: list[Round] = []
        turns = [(self.bench(frame, *flags), ours), ([*peer, "--threads", self.threads, "--runs", self.runs], theirs)]
        for number in range(1, self.rounds + 1):
            for command, rounds in turns:
                rounds.append(measure(command))
            turns.reverse()
            print(f"round {number}: {ours[-1].frame_ms:.0f} ms beside {theirs[-1].frame_ms:.0f} ms", file=sys.stderr)
        return report(ours, theirs, self.peer_name)


def bench_bevdet(trial: Trial) -> None:
    print(f"\n{trial.beside_peer(frame_of(trial.standin))}\n\n{BEVDET_METHOD}\n")


def bench_meteor(trial: Trial) -> None:
    print(f"\n{trial.beside_peer(meteor.FRAME, '--outputs', 'raw')}\n\n{METEOR_METHOD}\n", flush=True)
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
    print(f"\n{trial.beside_peer(trial.standin / 'one_prompt.json', '--outputs', COMPARED_OUTPUTS)}\n\n{SAM3_METHOD}\n")


# With the peer, the rounds, and the runs in each. The larger two take their peers many times as long.
MODELS = {
    "bevdet": (bench_bevdet, "ONNX Runtime", 5, 3),
    "meteor": (bench_meteor, "ONNX Runtime", 3, 1),
    "sam3": (bench_sam3, "PyTorch", 3, 1),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiercel", type=Path, help="the command")
    parser.add_argument("standins", type=Path, help="holds a folder for each model's stand-in")
    parser.add_argument("--model", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=positive, help="default: 5 for BEVDet, else 3")
    parser.add_argument(
        "--runs", type=positive, help="timed frames in a round, after one untimed: 3 for BEVDet, else 1"
    )
    args = parser.parse_args()

    for model in args.model:
        bench, peer, rounds, runs = MODELS[model]
        print(f"{model} stand-in, fp32, {args.threads} threads of {processor()}; {peer} {version(PACKAGES[peer])}")
        standin = args.standins.resolve() / model
        bench(
            Trial(args.tiercel.resolve(), model, peer, standin, args.threads, args.rounds or rounds, args.runs or runs)
        )


if __name__ == "__main__":
    main()
