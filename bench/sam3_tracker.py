"""Times a further click on an image, and a tracked frame beside transformers, on the stand-in `sam3_tracker`."""

import argparse
import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
import PIL.Image
import torch

from bench.timing import milliseconds
from tiercel import SAM3
from tools.sam3.tracker.config import FULL_SIZE, Tracker
from tools.sam3.tracker.frames import clicks_on
from tools.sam3.tracker.reference import Reference
from tools.sam3.tracker.weights import write_config

OBJECTS, CLICKS, PHRASE = 4, 15, "car"
WARM_FRAMES = 7  # after which an object has its anchor and six recent memories


def time_clicks(standin: Path, image: Path, threads: int) -> tuple[dict[str, float], float]:
    """Also gives the threshold that the phrase's best few detections pass."""
    pixels = np.array(PIL.Image.open(image))
    with SAM3.from_pretrained(standin, device="cpu", threads=threads, reference="transformers") as model:
        scores = np.sort(model(pixels, PHRASE, score_threshold=0.05).results[0].scores)
        click = clicks_on(image)[1]
        first = milliseconds(lambda: model(pixels, click))
        further = [milliseconds(lambda: model(pixels, click).results[0].masks) for _ in range(CLICKS)]
    figures = {"first_click_ms": first, "further_click_ms": statistics.median(further)}
    return figures, float(scores[-OBJECTS - 1 : -OBJECTS + 1].mean())


def time_frames(weights: Path, config: Tracker, image: Path, threads: int, runs: int) -> dict[str, float]:
    """The two take turns. Until the banks are full, both are spared the image pass."""
    frames = [{"image": str(image), "prompts": [PHRASE]}] * (WARM_FRAMES + runs)
    pixels, peer = np.array(PIL.Image.open(image)), Reference(config)
    session = peer.session(frames)
    steps = peer.steps(session, frames)
    ours, theirs = [], []

    def peer_frame() -> None:
        assert len(peer.video_processor.postprocess_outputs(session, next(steps)[0])["object_ids"]) == OBJECTS

    with SAM3.from_pretrained(weights, device="cpu", threads=threads, reference="transformers", track=True) as model:
        for number in range(len(frames)):
            stream: dict[str, object] = {"id": "bench"}
            if number >= WARM_FRAMES:
                stream["timestamp_s"], peer.last_image = number, None
            output = model(pixels, PHRASE, stream=stream)
            assert len(output.results[0]) == OBJECTS
            ours.append(output.timing_ms["total"])
            theirs.append(milliseconds(peer_frame))
    frame_ms, peer_ms = (statistics.median(times[WARM_FRAMES:]) for times in (ours, theirs))
    parts = {f"{name}_ms": output.timing_ms[name] for name in ("backbone", "memory_attention", "memory_encoder")}
    return {"frame_ms": frame_ms, "peer_frame_ms": peer_ms, "speed_ratio": peer_ms / frame_ms} | parts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("standin", type=Path)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--runs", type=int, default=1, help="of timed frames")
    args = parser.parse_args()

    torch.set_num_threads(args.threads)
    image = args.standin / "000.png"
    clicks, threshold = time_clicks(args.standin, image, args.threads)
    print(json.dumps(clicks), flush=True)

    # The same four objects stay throughout. transformers has NMS and the cleaning of masks only on a GPU.
    rules = {"det_nms_thresh": 0.0, "fill_hole_area": 0, "hotstart_delay": 0, "max_num_objects": OBJECTS}
    config = FULL_SIZE.with_rules(score_threshold_detection=threshold, **rules)
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("model.safetensors", "merges.txt"):
            (Path(scratch) / name).symlink_to(args.standin.resolve() / name)
        write_config(Path(scratch), config)
        print(json.dumps(time_frames(Path(scratch), config, image, args.threads, args.runs)))


if __name__ == "__main__":
    main()
