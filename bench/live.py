"""Times `tiercel live` with six cameras of 1920x1080 at 10 Hz, sent by Fast DDS in a network of their own.

The node measures each frame from its last image's arrival until its results are sent. Beyond decoding and the model
that may take 5 ms; and with a model that is too slow, no frame may take two frames' work. Exits with 1 on a miss.
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import cv2

from bench.trial import positive, processor
from tools.drives.bag import Message, messages_of, transforms
from tools.drives.recording import START_NS, Recording, read_image, read_recording
from tools.live.messages import time_ns_of
from tools.live.network import loopback_only
from tools.live.system import Node, Peer, Status, next_status
from tools.scenes.rig import resized

SIZE, PERIOD_S = (1920, 1080), 0.1
STAGGER_S = 0.012  # between the cameras, since few systems let a socket hold six raw images
MOST_OVERHEAD_MS, MOST_FRAMES_OF_WORK = 5, 2


@dataclass(frozen=True)
class Figures:
    results: int
    dropped: int
    decode_ms: float
    model_ms: float
    latency_ms: float
    longest_ms: float
    seen_ms: float  # by the peer: the median from the end of its last send until it has the objects


def first_frame(folder: Path, raw: bool) -> list[Message]:
    demo = read_recording(Path(__file__).parents[1] / "demo/drive")
    images = {name: folder / f"{name}.jpg" for name in demo.rig}
    for name, path in images.items():
        cv2.imwrite(str(path), cv2.resize(read_image(demo.frames[0].images[name]), SIZE))
    recording = Recording(resized(demo.rig, SIZE), [replace(demo.frames[0], images=images, exposures={})])
    return [message for message in messages_of(recording, raw) if "kinematic" not in message.topic]


def play(peer: Peer, messages: list[Message], frames: int) -> dict[int, float]:
    """Drives straight on. Gives, by each frame's stamp, when its last image had been sent."""
    cameras = [message.topic for message in messages if "image_raw" in message.topic]
    pose = read_recording(Path(__file__).parents[1] / "demo/drive").frames[0].world_from_ego.copy()
    sent, start = {}, time.monotonic()
    for index in range(1, frames + 1):
        time_ns = START_NS + round(index * PERIOD_S * 1e9)
        pose[:3, 3] += 0.8 * pose[:3, 0]
        peer.play([Message("/tf", time_ns, transforms(time_ns, [("map", "base_link", pose)]))])
        for turn, topic in enumerate(cameras):
            time.sleep(max(start + (index - 1) * PERIOD_S + turn * STAGGER_S - time.monotonic(), 0))
            peer.restamp(topic, time_ns)
        time.sleep(max(start + index * PERIOD_S - time.monotonic(), 0))
        sent[time_ns] = peer.writers[cameras[-1]].sent_s
    return sent


def summarise(reports: list[Status], seen_ms: list[float]) -> Figures:
    """Each report has the means of the results since the one before."""
    steps = [(int(now.values["results"]) - int(before.values["results"]), now) for before, now in pairwise(reports)]
    results = sum(count for count, _ in steps)
    if not results:
        raise SystemExit(f"there were no results: {reports[-1].message}")
    decode_ms, model_ms, latency_ms = (
        sum(count * float(now.values[key]) for count, now in steps) / results
        for key in ("decode_ms", "model_ms", "latency_ms")
    )
    longest_ms = max(float(now.values["longest_latency_ms"]) for count, now in steps if count)
    dropped = int(reports[-1].values["dropped_frames"]) - int(reports[0].values["dropped_frames"])
    return Figures(results, dropped, decode_ms, model_ms, latency_ms, longest_ms, statistics.median(seen_ms))


def measure(tiercel: Path, flags: list[str], raw: bool, seconds: int) -> Figures:
    with tempfile.TemporaryDirectory() as folder, loopback_only() as network:
        node, peer = Node(network, tiercel, "bevdet", *flags), Peer(network, tiercel)
        messages = first_frame(Path(folder), raw)
        objects, diagnostics = peer.subscribe("/tiercel/objects"), peer.subscribe("/diagnostics")
        peer.advertise_all(messages)
        peer.await_readers()
        next_status(diagnostics)
        peer.play(messages)
        objects.take()  # The first frame prepares the rig, and is not counted.
        diagnostics.samples.clear()
        reports = [next_status(diagnostics)]
        sent = play(peer, messages, round(seconds / PERIOD_S))
        reports += [next_status(diagnostics) for _ in range(len(diagnostics.samples) + 1)]
        node.stop()
        seen_ms = [1e3 * (each.seconds - sent[time_ns_of(objects.decode(each))]) for each in objects.samples]
    return summarise(reports, seen_ms)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tiercel", type=Path, help="the command, of a build with the tests")
    parser.add_argument("--weights", default="demo", help="of a BEVDet that keeps up")
    parser.add_argument("--slow-weights", required=True, help="of one that does not, such as the stand-in on a CPU")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--seconds", type=positive, default=10, help="of each run")
    args = parser.parse_args()

    cases = {"JPEG": (args.weights, False), "bgr8": (args.weights, True), "JPEG, slow": (args.slow_weights, False)}
    runs = {
        name: measure(args.tiercel.resolve(), ["--weights", weights, "--device", args.device], raw, args.seconds)
        for name, (weights, raw) in cases.items()
    }
    print(f"{len(os.sched_getaffinity(0))} cores of {processor()}, with the publisher on them; mean ms a frame")
    heads = "results", "dropped", "decode", "model", "latency", "longest", "at peer"
    print(f"{'':<12}{''.join(f'{head:>9}' for head in heads)}")
    for name, run in runs.items():
        times = run.decode_ms, run.model_ms, run.latency_ms, run.longest_ms, run.seen_ms
        print(f"{name:<12}{run.results:>9}{run.dropped:>9}{''.join(f'{ms:>9.1f}' for ms in times)}")

    slow = runs.pop("JPEG, slow")
    overheads = {name: run.latency_ms - run.decode_ms - run.model_ms for name, run in runs.items()}
    targets = {
        f"{name}: {ms:.2f} ms beyond decoding and the model": ms < MOST_OVERHEAD_MS for name, ms in overheads.items()
    }
    work = slow.longest_ms / (slow.decode_ms + slow.model_ms)
    targets[f"slow: at most {work:.2f} frames' work"] = work < MOST_FRAMES_OF_WORK and slow.dropped > 0
    print()
    for figure, met in targets.items():
        print(f"{figure:<56}{'met' if met else 'MISSED'}")
    return 0 if all(targets.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
