"""Runs Tiercel and its CPU peers in turns, each in a process of its own, and compares their figures."""

import argparse
import json
import platform
import statistics
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tools.networks.catalog import NETWORKS, graph_path

PACKAGES = {"ONNX Runtime": "onnxruntime", "OpenVINO": "openvino", "PyTorch": "torch"}
SAM3_FRAME = "one_prompt.json"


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


def speeds(ours: list[Round], theirs: list[Round]) -> list[float]:
    return [peer.frame_ms / own.frame_ms for own, peer in zip(ours, theirs, strict=True)]


def report(ours: list[Round], peers: dict[str, list[Round]]) -> str:
    lines = [f"{'':<14}{'frame, ms':>10}{'(rounds)':>20}{'load, ms':>11}{'peak, MB':>11}"]
    for name, rounds in {"Tiercel": ours, **peers}.items():
        times = [each.frame_ms for each in rounds]
        spread = f"({min(times):.0f} to {max(times):.0f})"
        load_ms, peak_mb = statistics.median(each.load_ms for each in rounds), max(each.peak_mb for each in rounds)
        lines.append(f"{name:<14}{statistics.median(times):>10.1f}{spread:>20}{load_ms:>11.0f}{peak_mb:>11.0f}")
    lines.append("")
    for name, theirs in peers.items():
        ratios = speeds(ours, theirs)
        lines.append(
            f"Tiercel runs at {statistics.median(ratios):.2f}x the speed of {name} "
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
    peers: list[str]
    standins: Path
    isa: str
    threads: int
    rounds: int
    runs: int
    exporter: str

    @property
    def standin(self) -> Path:
        return self.standins / ("networks" if self.model in NETWORKS else self.model)

    def tiercel(self, verb: str, *words: object) -> list[object]:
        if self.model in NETWORKS:
            subject: list[object] = [graph_path(self.standin, self.model, self.exporter)]
        else:
            subject = [self.model, "--weights", self.standin]
        settings = ["--device", "cpu", "--precision", "fp32", "--threads", self.threads, "--set", f"cpu_isa={self.isa}"]
        return [self.command, verb, *subject, *words, *settings]

    def peer(self, name: str) -> list[object]:
        if self.model == "sam3":
            program: list[object] = ["bench.sam3", self.standin / SAM3_FRAME]
        else:
            program = ["bench.onnx_peers", PACKAGES[name], self.model, self.standin, "--exporter", self.exporter]
        return [sys.executable, "-m", *program, "--threads", self.threads, "--runs", self.runs]

    def take_turns(self, *words: object) -> tuple[list[Round], dict[str, list[Round]]]:
        ours: list[Round] = []
        theirs: dict[str, list[Round]] = {name: [] for name in self.peers}
        turns = [(self.tiercel("bench", *words, "--json", "--runs", self.runs), ours)]
        turns += [(self.peer(name), rounds) for name, rounds in theirs.items()]
        for number in range(1, self.rounds + 1):
            for command, rounds in turns:
                rounds.append(measure(command))
            turns.reverse()
            others = " and ".join(f"{rounds[-1].frame_ms:.0f} ms" for rounds in theirs.values())
            print(f"round {number}: {ours[-1].frame_ms:.0f} ms beside {others}", file=sys.stderr)
        return ours, theirs

    def beside_peers(self, *words: object) -> str:
        return f"{report(*self.take_turns(*words))}\n{self.share_of_limit(*words)}"

    def share_of_limit(self, *words: object) -> str:
        profile = json.loads(output_of(self.tiercel("profile", *words, "--json", "--runs", 2)))
        share = sum(each["limit_ms"] for each in profile["classes"]) / profile["programs_ms"]
        return (
            f"Its programs reach {share:.0%} of the hardware's limit, "
            f"and those that only move data take {profile['movement_share']:.1%} of their time."
        )
