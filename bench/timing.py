"""Times a CPU peer, and prints JSON as `tiercel bench` does."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3


def peak_rss_mb() -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith("VmHWM:"))
    return int(line.split()[1]) * 1024e-6


def print_figures(load: Callable[[], Callable[[], object]], runs: int) -> None:
    """`load` gives the function that runs a frame. The first frame is not timed."""
    start = time.perf_counter()
    frame = load()
    load_ms = (time.perf_counter() - start) * 1e3
    frame()
    p50 = statistics.median_low(milliseconds(frame) for _ in range(runs))
    print(json.dumps({"total_ms": {"p50": p50}, "load_ms": load_ms, "peak_rss_mb": peak_rss_mb()}))
