"""What the server adds to a frame, and how quickly it refuses one. Exits with 1 if a median is over the target.

python -m bench.server_overhead build/tiercel bevdet demo/drive/000.json --weights demo
"""

import argparse
import json
import re
import socket
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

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


def header_number(head: bytes, name: str) -> int:
    found = re.search(rf"\n{name}: (\d+)".encode(), head)
    return int(found[1]) if found else 0


def round_trip(connection: socket.socket, message: bytes) -> tuple[bytes, bytes, float]:
    """A reply's head, body and milliseconds. On a bare socket, so that no client library's time is counted."""
    reply, start = b"", time.perf_counter()
    connection.sendall(message)
    while piece := connection.recv(1 << 16):
        reply, end = reply + piece, time.perf_counter()
        head, gap, body = reply.partition(b"\r\n\r\n")
        if gap and len(body) == header_number(head, "Content-Length"):
            return head, body, (end - start) * 1e3
    raise ConnectionError("the server closed the connection")


def overhead_ms(head: bytes, body: bytes, round_trip_ms: float) -> float:
    """All of a round trip that is neither decoding images nor the model's call."""
    assert head.startswith(b"HTTP/1.1 200"), body
    json_size = header_number(head, "Inference-Header-Content-Length")
    times = json.loads(body[json_size + 4 :] if json_size else body)["timing_ms"]
    return round_trip_ms - times["decode"] - times["model_call"]


def refusal_ms(head: bytes, body: bytes, round_trip_ms: float) -> float:
    assert head.startswith(b"HTTP/1.1 503"), body
    return round_trip_ms


def measure(server: Server, name: str, request: Request, runs: int, figure: Callable[..., float]) -> bool:
    path, sent, headers = request
    lines = [f"{key}: {value}" for key, value in {"Host": "localhost", "Content-Length": len(sent), **headers}.items()]
    message = "\r\n".join([f"POST {path} HTTP/1.1", *lines, "", ""]).encode() + sent
    with server.connect() as connection:
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        trips = [round_trip(connection, message) for _ in range(1 + runs)][1:]
    figures = [figure(*trip) for trip in trips]
    median, slowest = statistics.median(figures), max(figures)
    print(f"| {name} | {len(sent) / 1e3:,.0f} | {len(trips[0][1]) / 1e3:,.1f} | {median:.2f} | {slowest:.2f} |")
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
