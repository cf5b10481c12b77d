"""What the server adds to a frame, and how quickly it refuses one. Exits with 1 if a median is over the target.

python -m bench.server_overhead build/tiercel bevdet demo/drive/000.json --weights demo
"""

import argparse
import http.client
import json
import statistics
import sys
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from tests.server.serving import Server, binary_inference, encode, form, inline, load, serve

TARGET_MS = 2.0
Request = tuple[str, bytes, dict[str, str]]


def requests(model: str, frame: Path) -> dict[str, Request]:
    content, files = load(frame)
    return {
        "JSON with base64": ("/predict", encode(inline(frame)), {}),
        "multipart": ("/predict", *form([("frame", content), *files.items()])),
        "Open Inference Protocol, binary": (f"/v2/models/{model}/infer", *binary_inference(content, files)),
    }


def overhead_ms(reply: Any, body: bytes, round_trip_ms: float) -> float:
    """All of a round trip that is neither decoding images nor the model's call."""
    assert reply.status == 200, body
    json_size = reply.headers["Inference-Header-Content-Length"]
    times = json.loads(body[int(json_size) + 4 :] if json_size else body)["timing_ms"]
    return round_trip_ms - times["decode"] - times["model_call"]


def refusal_ms(reply: Any, body: bytes, round_trip_ms: float) -> float:
    assert reply.status == 503, body
    return round_trip_ms


def measure(server: Server, name: str, request: Request, runs: int, figure: Callable[..., float]) -> bool:
    figures = []
    with closing(http.client.HTTPConnection(*server.address)) as connection:
        for _ in range(1 + runs):
            start = time.perf_counter()
            connection.request("POST", *request)
            reply = connection.getresponse()
            body = reply.read()
            figures.append(figure(reply, body, (time.perf_counter() - start) * 1e3))
    median, slowest = statistics.median(figures[1:]), max(figures[1:])
    print(f"| {name} | {len(request[1]) / 1e3:,.0f} | {len(body) / 1e3:,.1f} | {median:.2f} | {slowest:.2f} |")
    return median < TARGET_MS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags go to `tiercel serve`.")
    parser.add_argument("tiercel")
    parser.add_argument("model")
    parser.add_argument("frame", type=Path)
    parser.add_argument("--runs", type=int, default=50)
    options, flags = parser.parse_known_args()

    kinds = requests(options.model, options.frame)
    print("| Request | kB up | kB down | Median ms | Slowest ms |\n|---|--:|--:|--:|--:|")
    with serve(options.tiercel, options.model, "--max-queue", 1, *flags) as server:
        met = [measure(server, name, request, options.runs, overhead_ms) for name, request in kinds.items()]
        with server.begin(b"{}", 1):
            server.wait_for_queue(1)
            met.append(
                measure(server, "refused: the queue is full", kinds["JSON with base64"], options.runs, refusal_ms)
            )
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
