"""Checks and times the CUDA device on a real GPU, and prints one table. The exit code is 1 if a line fails."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench import meteor
from bench.goldens import frame_of, head_errors
from bench.onnx_peers import open_graph
from tools.bevdet.config import HEAD_OUTPUTS
from tools.meteor.agreement import agreement, faults
from tools.meteor.config import OUTPUTS, RELEASED
from tools.sam3.agreement import least_correlation, relative_errors
from tools.sam3.frame import COMPARED_OUTPUTS, RAW_OUTPUTS
from tools.sam3.weights import WORDS

ROOT = Path(__file__).resolve().parents[1]
RUNS = 200


class Line(NamedTuple):
    check: str
    found: str
    passed: bool | None  # None: it could not be checked


def at_most(check: str, value: float, limit: float, unit: str = "") -> Line:
    return Line(check, f"{value:.3g}{unit} (at most {limit:g}{unit})", value <= limit)


class CommandError(Exception):
    pass


@dataclass
class Checks:
    build: Path
    standins: Path
    scratch: Path
    peers: dict[str, Any] = field(default_factory=dict)

    def call(self, *words: object, cache: str = "tuning") -> str:
        variables = {"TIERCEL_TEST_GPU": "1", "TIERCEL_BIN": str(self.build / "tiercel")}
        variables["TIERCEL_CACHE"] = str(self.scratch / cache)
        command = [str(word) for word in words]
        done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT, env=os.environ | variables)
        if done.returncode:
            raise CommandError(f"{' '.join(command)}\n{done.stdout[-3000:]}{done.stderr[-3000:]}")
        return done.stdout

    def outcome(self, check: str, *words: object) -> Line:
        try:
            self.call(*words)
        except CommandError as failure:
            print(failure, file=sys.stderr)
            return Line(check, "see above", False)
        return Line(check, "", True)

    def tiercel(self, command: str, model: str, *words: object, cache: str = "tuning") -> list[Any]:
        settings = ["--weights", self.standins / model, "--device", "cuda"]
        printed = self.call(self.build / "tiercel", command, model, *words, *settings, cache=cache)
        return [json.loads(line) for line in printed.splitlines()]

    def frame(self, model: str) -> Path:
        if model == "sam3":
            return self.standins / model / "frame.json"
        return frame_of(self.standins / model) if model == "bevdet" else meteor.FRAME

    def dump(self, model: str, precision: str, names: list[str]) -> dict[str, np.ndarray]:
        folder = self.scratch / model / precision
        self.tiercel("run", model, self.frame(model), "--precision", precision, "--dump", folder)
        return {name: np.load(folder / f"{name}.npy") for name in names}

    def bench(self, model: str, frame: Path | None = None, *words: object, runs: int = RUNS) -> Any:
        flags = ["--json", "--precision", "fp16", "--runs", runs, "--warmup", runs, *words]
        return self.tiercel("bench", model, frame or self.frame(model), *flags, cache="speed")[0]

    def peer(self, model: str) -> Any:
        if model not in self.peers:
            printed = self.call(sys.executable, "-m", "bench.torch_peer", model, self.standins / model, "--runs", RUNS)
            self.peers[model] = json.loads(printed)
        return self.peers[model]

    def pace(self, model: str, figures: Any, overhead_ms: float, speedup: float) -> Iterator[Line]:
        ours = figures["device_ms"]["p50"]
        yield at_most("whole call over device time", figures["total_ms"]["p50"] - ours, overhead_ms, " ms")
        yield at_most("device time: p99 over p50", figures["device_ms"]["p99"] / ours, 1.05, "x")
        yield self.beside_peer(model, ours, speedup)

    def beside_peer(self, model: str, ours: float, speedup: float) -> Line:
        theirs = self.peer(model)["device_ms"]
        found = f"{ours:.3f} ms beside {theirs:.3f} ms: {theirs / ours:.2f}x (at least {speedup}x)"
        return Line(f"speed beside torch.compile {self.peer(model)['version']}", found, theirs / ours >= speedup)

    def tests(self) -> Iterator[Line]:
        yield self.outcome("operator suite", self.build / "tests/test_devices_cuda")
        yield self.outcome("lanes, policies, tuning cache", self.build / "tests/test_devices_cuda_runtime")
        yield self.outcome("our tensor-core convolutions", self.build / "tests/test_devices_cuda_tiled")
        yield self.outcome("node cases; 2,000 frames of streams and rigs", sys.executable, "-m", "pytest", "-m", "gpu")

    def sanitizer(self) -> Iterator[Line]:
        for tool in ("memcheck", "racecheck", "synccheck"):
            if not shutil.which("compute-sanitizer"):
                yield Line(f"compute-sanitizer {tool}", "it is not installed", None)
                continue
            flags = ["--tool", tool, "--error-exitcode", 1, "--kernel-name", "kns=tc_", "--report-api-errors", "no"]
            suite = self.build / "tests/test_devices_cuda"
            yield self.outcome(f"compute-sanitizer {tool}", "compute-sanitizer", *flags, suite)

    def bevdet_accuracy(self) -> Iterator[Line]:
        exact, half = (
            head_errors(self.dump("bevdet", precision, HEAD_OUTPUTS), self.standins / "bevdet")
            for precision in ("fp32", "fp16")
        )
        yield at_most("fp32: worst head from the golden", float(np.max(list(exact.values()))), 2e-3)
        ratios = [error / self.peer("bevdet")["errors"][name] for name, error in half.items()]
        yield at_most("fp16: worst head's error over PyTorch's", float(np.max(ratios)), 1.5, "x")

    def bevdet_speed(self) -> Iterator[Line]:
        cold, warm = self.bench("bevdet"), self.bench("bevdet")
        yield at_most("load, cold cache", cold["load_ms"] / 1e3, 60, " s")
        yield at_most("load, warm cache", warm["load_ms"] / 1e3, 3, " s")
        yield from self.pace("bevdet", warm, overhead_ms=1.5, speedup=1.5)

    def meteor_accuracy(self) -> Iterator[Line]:
        reference = open_graph(self.standins / "meteor" / RELEASED.file_name, len(os.sched_getaffinity(0)))
        wanted = dict(zip(OUTPUTS, reference.run(OUTPUTS, meteor.graph_inputs()), strict=True))
        found = faults(self.dump("meteor", "fp32", OUTPUTS), wanted)
        yield Line("fp32: all outputs as in ONNX Runtime", "; ".join(found), not found)
        share = agreement(self.dump("meteor", "fp16", ["depth"])["depth"], wanted["depth"])
        yield Line("fp16: depth agreement", f"{share:.4f} (at least 0.99)", share >= 0.99)

    def meteor_speed(self) -> Iterator[Line]:
        yield from self.pace("meteor", self.bench("meteor"), overhead_ms=2, speedup=2)
        frames = meteor.write_drive(self.scratch, 42, new_rigs=True)
        results = self.tiercel("run", "meteor", *frames, "--precision", "fp16", cache="speed")
        new, known = (meteor.median_ms(results[first::2], "total") for first in (2, 3))
        yield at_most("a new rig", new - known, 10, " ms")

    def sam3_accuracy(self) -> Iterator[Line]:
        exact = self.dump("sam3", "fp32", RAW_OUTPUTS)
        errors = relative_errors(exact, dict(np.load(self.standins / "sam3/golden.npz")))
        yield at_most("fp32: worst output from transformers'", float(np.max(list(errors.values()))), 1e-3)
        least = least_correlation(self.dump("sam3", "fp16", ["pred_masks"])["pred_masks"], exact["pred_masks"])
        yield Line("fp16: masks' correlation with fp32", f"{least:.5f} (at least 0.999)", least >= 0.999)

    def sam3_speed(self) -> Iterator[Line]:
        frames = [self.standins / "sam3/one_prompt.json", self.scratch / "eight_prompts.json"]
        phrases = [*WORDS, "traffic cone"]
        frames[1].write_text(json.dumps(json.loads(frames[0].read_text()) | {"prompts": phrases}))
        one, eight = (
            self.bench("sam3", frame, "--outputs", COMPARED_OUTPUTS, runs=30)["device_ms"]["p50"] for frame in frames
        )
        yield at_most(f"{len(phrases)} prompts over one", eight / one, 2.5, "x")
        yield self.beside_peer("sam3", one, speedup=1.35)


PARTS = {
    "tests": Checks.tests,
    "bevdet-accuracy": Checks.bevdet_accuracy,
    "bevdet-speed": Checks.bevdet_speed,
    "meteor-accuracy": Checks.meteor_accuracy,
    "meteor-speed": Checks.meteor_speed,
    "sam3-accuracy": Checks.sam3_accuracy,
    "sam3-speed": Checks.sam3_speed,
    "sanitizer": Checks.sanitizer,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, with its tests")
    parser.add_argument("standins", type=Path, help="holds a folder for each model's stand-in")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()

    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(args.build.resolve(), args.standins.resolve(), Path(scratch))
        devices = json.loads(checks.call(checks.build / "tiercel", "info", "--json"))["devices"]
        gpu = next(device for device in devices if device["name"] == "cuda")
        if not gpu["available"]:
            raise SystemExit(gpu["reason"])
        print(gpu["description"])

        def report(line: Line) -> None:
            nonlocal failed
            failed |= line.passed is False
            verdict = {True: "ok", False: "FAILED", None: "skipped"}[line.passed]
            print(f"{verdict:<9}{line.check:<48}{line.found}", flush=True)

        for part in args.only:
            print(f"\n{part}")
            try:
                for line in PARTS[part](checks):
                    report(line)
            except CommandError as failure:
                print(failure, file=sys.stderr)
                report(Line(part, "see above", False))
    sys.exit(failed)


if __name__ == "__main__":
    main()
