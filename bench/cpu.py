"""Times Tiercel beside ONNX Runtime on the full-size BEVDet stand-in: fp32, the same threads, the same run.

The two take turns, each in a new process every round, so that noise on the machine falls on both.
"""

import argparse
import json
import os
import platform
import statistics
import subprocess
import sys
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

METHOD = """\
Tiercel: `total_ms`, from decoded pixels to boxes, with a history that moves.
ONNX Runtime: encode.onnx + decode.onnx. It has no BEVPool, which is in neither file, and it decodes no boxes: both
favour it. Its memory includes Python and the input arrays."""


@dataclass(frozen=True)
class Round:
    frame_ms: float
    load_ms: float
    peak_mb: float


def measure(command: list[str]) -> Round:
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    if done.returncode:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    figures = json.loads(done.stdout)
    return Round(figures["total_ms"]["p50"], figures["load_ms"], figures["peak_rss_mb"])


def report(ours: list[Round], theirs: list[Round]) -> str:
    lines = [f"{'':<14}{'frame, ms':>10}{'(rounds)':>20}{'load, ms':>11}{'peak, MB':>11}"]
    for name, rounds in (("Tiercel", ours), ("ONNX Runtime", theirs)):
        times = [each.frame_ms for each in rounds]
        spread = f"({min(times):.0f} to {max(times):.0f})"
        load_ms, peak_mb = statistics.median(each.load_ms for each in rounds), max(each.peak_mb for each in rounds)
        lines.append(f"{name:<14}{statistics.median(times):>10.0f}{spread:>20}{load_ms:>11.0f}{peak_mb:>11.0f}")
    ratios = [peer.frame_ms / own.frame_ms for own, peer in zip(ours, theirs, strict=True)]
    lines.append(
        f"\nTiercel runs at {statistics.median(ratios):.2f}x the speed of ONNX Runtime "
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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiercel", type=Path, help="the command")
    parser.add_argument("standin", type=Path, help="the stand-in's folder")
    parser.add_argument("--frame", type=Path, help="default: the one that the stand-in was made from")
    parser.add_argument("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--rounds", type=positive, default=5)
    parser.add_argument("--runs", type=positive, default=3, help="timed frames in a round, after one untimed")
    args = parser.parse_args()

    standin = args.standin.resolve()
    if not args.frame and not (standin / "frame.txt").is_file():
        parser.error(f"{standin} has no frame.txt, so --frame is needed")
    frame = args.frame.resolve() if args.frame else (standin / "frame.txt").read_text().strip()
    both = ["--threads", str(args.threads), "--runs", str(args.runs)]
    tiercel = [str(args.tiercel.resolve()), "bench", "bevdet", str(frame), "--json", *both]
    tiercel += ["--weights", str(standin / "bevdet_one_lt_d.onnx"), "--device", "cpu", "--precision", "fp32"]
    peer = [sys.executable, "-m", "bench.onnxruntime_peer", str(standin), *both]

    print(f"BEVDet stand-in, fp32, {args.threads} threads of {processor()}; ONNX Runtime {version('onnxruntime')}")
    ours: list[Round] = []
    theirs: list[Round] = []
    turns = [(tiercel, ours), (peer, theirs)]
    for number in range(1, args.rounds + 1):
        for command, rounds in turns:
            rounds.append(measure(command))
        turns.reverse()
        print(f"round {number}: {ours[-1].frame_ms:.0f} ms beside {theirs[-1].frame_ms:.0f} ms", file=sys.stderr)
    print(f"\n{report(ours, theirs)}\n\n{METHOD}")


if __name__ == "__main__":
    main()
