"""Checks and times the CUDA device on a real GPU, and prints one table. The exit code is 1 if a line fails."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from bench.goldens import head_errors
from tools.bevdet.config import HEAD_OUTPUTS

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
    standin: Path
    frame: Path
    scratch: Path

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

    def tiercel(self, command: str, *flags: object, cache: str = "tuning") -> Any:
        model = ["bevdet", self.frame, "--weights", self.standin / "bevdet_one_lt_d.onnx", "--device", "cuda"]
        return json.loads(self.call(self.build / "tiercel", command, *model, *flags, cache=cache))

    def errors(self, precision: str) -> dict[str, float]:
        dump = self.scratch / precision
        self.tiercel("run", "--precision", precision, "--dump", dump)
        return head_errors({name: np.load(dump / f"{name}.npy") for name in HEAD_OUTPUTS}, self.standin)

    @cached_property
    def peer(self) -> Any:
        return json.loads(self.call(sys.executable, "-m", "bench.torch_peer", self.standin, self.frame, "--runs", RUNS))

    def tests(self) -> Iterator[Line]:
        yield self.outcome("operator suite", self.build / "tests/test_devices_cuda")
        yield self.outcome("lanes, policies, tuning cache", self.build / "tests/test_devices_cuda_runtime")
        yield self.outcome("node cases; 2,000 frames of streams and rigs", sys.executable, "-m", "pytest", "-m", "gpu")

    def sanitizer(self) -> Iterator[Line]:
        for tool in ("memcheck", "racecheck", "synccheck"):
            if not shutil.which("compute-sanitizer"):
                yield Line(f"compute-sanitizer {tool}", "it is not installed", None)
                continue
            flags = ["--tool", tool, "--error-exitcode", 1, "--kernel-name", "kns=tc_", "--report-api-errors", "no"]
            suite = self.build / "tests/test_devices_cuda"
            yield self.outcome(f"compute-sanitizer {tool}", "compute-sanitizer", *flags, suite)

    def accuracy(self) -> Iterator[Line]:
        yield at_most("fp32: worst head from the golden", float(np.max(list(self.errors("fp32").values()))), 2e-3)
        ratios = [error / self.peer["errors"][name] for name, error in self.errors("fp16").items()]
        yield at_most("fp16: worst head's error over PyTorch's", float(np.max(ratios)), 1.5, "x")

    def speed(self) -> Iterator[Line]:
        flags = ["--json", "--precision", "fp16", "--runs", RUNS, "--warmup", RUNS]
        cold, warm = (self.tiercel("bench", *flags, cache="speed") for _ in range(2))
        yield at_most("load, cold cache", cold["load_ms"] / 1e3, 60, " s")
        yield at_most("load, warm cache", warm["load_ms"] / 1e3, 3, " s")
        ours = warm["device_ms"]["p50"]
        yield at_most("whole call over device time", warm["total_ms"]["p50"] - ours, 1.5, " ms")
        theirs = self.peer["device_ms"]
        found = f"{ours:.3f} ms beside {theirs:.3f} ms: {theirs / ours:.2f}x (at least 1.15x)"
        yield Line(f"speed beside torch.compile {self.peer['version']}", found, theirs / ours >= 1.15)


PARTS = {"tests": Checks.tests, "accuracy": Checks.accuracy, "speed": Checks.speed, "sanitizer": Checks.sanitizer}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the build folder, with its tests")
    parser.add_argument("standin", type=Path, help="the stand-in's folder")
    parser.add_argument("--frame", type=Path, help="default: the one that the stand-in was made from")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    frame = args.frame or Path((args.standin / "frame.txt").read_text().strip())

    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        checks = Checks(args.build.resolve(), args.standin.resolve(), frame.resolve(), Path(scratch))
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
            try:
                for line in PARTS[part](checks):
                    report(line)
            except CommandError as failure:
                print(failure, file=sys.stderr)
                report(Line(part, "see above", False))
    sys.exit(failed)


if __name__ == "__main__":
    main()
