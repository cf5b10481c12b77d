"""Many clients at once, and many requests."""

import contextlib
import http.client
import io
import itertools
import signal
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from tests.server.serving import encode, form, inline, load, read_reply, untimed, wait_until


def reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


def mishap(server, content, number):
    """One of the ways in which a frame of a live stream may fail, none of which may change that stream."""
    body, images = encode(content), content["images"]
    match number % 6:
        case 0:
            server.request("/predict", body[: len(body) // 2]).error(400)
        case 1:
            cut_short = images | {"CAM_BACK": images["CAM_BACK"][:400]}
            server.request("/predict", content | {"images": cut_short}).error(400)
        case 2:
            server.request("/predict", content | {"params": {"score_threshold": 2}}).error(400)
        case 3:
            server.begin(body, len(body) - 1).close()
        case 4:
            reset(server.begin(body, len(body) // 2))
        case 5:
            with server.connect() as connection, contextlib.suppress(ConnectionResetError):
                connection.sendall(b"\x16\x03\x01 is no HTTP\r\n\r\n")
                assert b" 200 " not in connection.recv(100)


def check_interleaved_clients(start, drive, printed, count, length, flags=()):
    drives = [drive(f"car-{number}", length) for number in range(count)]
    flags = ["--max-streams", 8, *flags]
    wanted = printed(*itertools.chain(*drives), flags=flags)
    assert len({str(result["detections"]) for result in wanted}) > len(wanted) / 2

    def client(number):
        results = []
        for step, path in enumerate(drives[number]):
            mishap(server, inline(path), number + step)
            results.append(untimed(server.predict(inline(path))))
        return results

    with start("--max-queue", 64, *flags) as server, ThreadPoolExecutor(count) as clients:
        assert list(itertools.chain(*clients.map(client, range(count)))) == wanted
        server.wait_for_queue(0)


def test_eight_clients_among_mishaps_get_the_results_of_a_serial_run(start, drive, printed):
    check_interleaved_clients(start, drive, printed, 8, 12)


def test_and_on_a_gpu_which_takes_the_next_frame_early(start, drive, printed, gpu):
    check_interleaved_clients(start, drive, printed, 3, 2, ["--device", "cuda", "--precision", "fp32"])


def slow_to_decode(path):
    content, files = load(path)
    file = io.BytesIO()
    Image.new("RGB", (4000, 3000), "white").save(file, "JPEG")
    return form([("frame", content), *dict.fromkeys(files, file.getvalue()).items()])


@contextlib.contextmanager
def arrived(server, body, headers):
    count = server.metric("tiercel_frames_total")
    with server.begin(body, headers="".join(f"{name}: {value}\r\n" for name, value in headers.items())) as connection:
        wait_until(lambda: server.metric("tiercel_frames_total") > count)
        yield connection


def test_frames_run_in_order_of_arrival_even_if_their_client_has_left(start, drive):
    first, *others = drive("car", 5)
    requests = [slow_to_decode(first), *((encode(inline(path)), {}) for path in others)]
    with start() as server, contextlib.ExitStack() as stack:
        connections = [stack.enter_context(arrived(server, *request)) for request in requests]
        reset(connections.pop(2))
        assert [read_reply(c).json()["meta"]["stream"]["frame"] for c in connections] == [0, 1, 3, 4]


def test_waiting_for_the_model_is_not_being_idle(start, frame):
    request = slow_to_decode(frame())
    with start("--idle-timeout", 1) as server, arrived(server, *request) as connection:
        server.process.send_signal(signal.SIGSTOP)
        time.sleep(1.5)
        server.process.send_signal(signal.SIGCONT)
        assert read_reply(connection).status == 200


@pytest.mark.full
def test_memory_is_flat_over_5000_requests(start, frame):
    content, files = load(frame())
    good, as_form = inline(content), form([("frame", content), *files.items()])

    def client(numbers):
        with contextlib.closing(http.client.HTTPConnection(*server.address)) as kept_open:
            for number in numbers:
                if number % 5 == 0:
                    mishap(server, good, number // 5)
                elif number % 5 == 1:
                    server.ask("/predict?picture=true" if number % 250 == 1 else "/predict?format=npz", *as_form)
                else:
                    kept_open.request("POST", "/predict", encode(good | {"stream": {"id": number, "reset": True}}))
                    response = kept_open.getresponse()
                    assert response.read() and response.status == 200

    def memory_after(count):
        list(clients.map(client, [range(first, count, 4) for first in range(4)]))
        server.wait_for_queue(0)
        return server.metric("process_resident_memory_bytes") / 1e6

    with start() as server, ThreadPoolExecutor(4) as clients:
        megabytes = [memory_after(500) for _ in range(12)]
    print("resident MB after each 500 requests:", *(f"{size:.1f}" for size in megabytes))
    # The heap keeps or returns a few bodies' worth as it likes, so the least of three samples is taken.
    assert min(megabytes[-3:]) - min(megabytes[1:4]) < 2
