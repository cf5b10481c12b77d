"""Checks that `tiercel replay` keeps the rate of its slowest stage, and that a long drive takes no more memory.

Both drives are ROS 2 bags in MCAP that repeat one frame's images. Exits with 1 if a target is missed.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.trial import measure, output_of, positive, processor

LEAST_SHARE_OF_RATE = 0.9
MOST_GROWTH_OF_MEMORY = 1.05
MOST_SLOWDOWN = 1.1  # of a frame, in the long drive


@dataclass(frozen=True)
class Replayed:
    frames: int
    frame_ms: float
    stage_ms: dict[str, float]  # for one frame, with the decoders side by side
    peak_mb: float


def write_drive(folder: Path, frame: Path, length: int) -> Path:
    content = json.loads(frame.read_text())
    content["images"] = {name: str(frame.resolve().parent / path) for name, path in content["images"].items()}
    folder.mkdir()
    for index in range(length):
        pose = {"x": 4.0 * index, "y": 0, "z": 0, "roll": 0, "pitch": 0, "yaw": 0}
        stream = {"timestamp_s": index / 2, "T_world_from_ego": pose}
        (folder / f"{index:06d}.json").write_text(json.dumps(content | {"ego_speed": 8.0, "stream": stream}))
    bag = folder.with_suffix(".bag")
    output_of([sys.executable, "-m", "tools.drives.bag", bag, folder])  # Apart: a child inherits our peak memory.
    return bag


def replay(tiercel: Path, drive: Path, flags: list[str]) -> Replayed:
    outs = [f"--out={drive}.{ending}" for ending in ("jsonl", "json", "mcap")]
    with tempfile.TemporaryFile("w+") as messages:
        words = [str(tiercel), "replay", "bevdet", str(drive), "--json", *outs, *flags]
        process = subprocess.Popen(words, stdout=subprocess.PIPE, stderr=messages, text=True)
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            messages.seek(0)
            raise SystemExit(f"{' '.join(words)} failed:\n{messages.read()}")
    if usage.ru_maxrss <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        raise SystemExit("this script's own memory hides the replay's")
    report = json.loads(output)
    stages = report["stage_ms"] | {"decode": report["stage_ms"]["decode"] / report["decoders"]}
    frames = report["frames"]
    each = {name: ms / frames for name, ms in stages.items()}
    return Replayed(frames, report["wall_ms"] / frames, each, usage.ru_maxrss * 1024e-6)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiercel", type=Path, help="the command")
    parser.add_argument("weights", help="BEVDet's: a stand-in's folder, or demo")
    parser.add_argument("frame", type=Path, metavar="FRAME.json")
    parser.add_argument("--frames", type=positive, default=12, help="of the short drive; 10 fill the history")
    parser.add_argument("--times", type=positive, default=10, help="how much longer the long drive is")
    parser.add_argument("--device", default="cpu")
    args = parser.parse_args()

    flags = ["--weights", args.weights, "--device", args.device]
    model = [args.tiercel.resolve(), "bench", "bevdet", args.frame.resolve(), "--json", "--runs", args.frames, *flags]
    with tempfile.TemporaryDirectory() as folder:
        lengths = {"short": args.frames, "long": args.times * args.frames}
        drives = [write_drive(Path(folder, name), args.frame, length) for name, length in lengths.items()]
        alone_ms = measure(model).frame_ms
        short, long = (replay(args.tiercel, drive, flags) for drive in drives)

    print(f"{len(os.sched_getaffinity(0))} cores of {processor()}; JSON Lines, nuScenes results and MCAP; ms a frame")
    print(f"{'frames':>8}{'replay':>10}{''.join(f'{name:>10}' for name in long.stage_ms)}{'peak, MB':>10}")
    for run in (short, long):
        stages = "".join(f"{ms:>10.1f}" for ms in run.stage_ms.values())
        print(f"{run.frames:>8}{run.frame_ms:>10.1f}{stages}{run.peak_mb:>10.1f}")
    print(f"The model alone, by `tiercel bench`: {alone_ms:.1f}\n")

    # In a replay the stages slow each other down, so the model is timed apart.
    slowest_ms = max((long.stage_ms | {"run": alone_ms}).values())
    share, growth, slowdown = slowest_ms / long.frame_ms, long.peak_mb / short.peak_mb, long.frame_ms / short.frame_ms
    targets = {
        f"rate: {share:.1%} of the slowest stage's": share >= LEAST_SHARE_OF_RATE,
        f"{args.times} times the drive: {growth:.3f} times the memory": growth <= MOST_GROWTH_OF_MEMORY,
        f"{args.times} times the drive: {args.times * slowdown:.2f} times the time": slowdown <= MOST_SLOWDOWN,
    }
    for figure, met in targets.items():
        print(f"{figure:<56}{'met' if met else 'MISSED'}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
