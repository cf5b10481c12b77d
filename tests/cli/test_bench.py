"""`tiercel bench`."""

import json
import time

import numpy as np


def test_json_figures_agree_with_each_other_and_with_the_clock(tiercel, frames):
    start = time.perf_counter()
    done = tiercel("bench", "bevdet", frames[0], "--weights", "demo", "--runs", 3, "--json")
    elapsed_ms = (time.perf_counter() - start) * 1e3
    figures = json.loads(done.stdout)
    assert list(figures) == ["device_ms", "total_ms", "load_ms", "peak_rss_mb"]
    device, total = figures["device_ms"], figures["total_ms"]
    assert list(device) == list(total) == ["p50", "p99"]
    assert 0 < device["p50"] <= device["p99"] < total["p99"]
    assert device["p50"] < total["p50"] <= total["p99"]
    assert 0 < figures["load_ms"] < elapsed_ms - total["p50"] - total["p99"]
    assert "timestamp" not in done.stderr  # Each run is a new frame, not the same one again.


def test_a_graph_is_timed_as_text(tiercel, sums):
    lines = tiercel("bench", *sums("one"), "--runs", 7).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["runs", "device", "total", "load", "peak"]
    assert lines[0].split() == ["runs", "7"]


def test_peak_memory_is_not_the_parents(tiercel, sums):
    ballast = np.ones(500_000_000, np.uint8)
    figures = json.loads(tiercel("bench", *sums("one"), "--json").stdout)
    assert 1 < figures["peak_rss_mb"] < ballast.nbytes / 2e6
