"""A bag loops, with every fault in each lap. Each may cost the frames that it touches, and no memory."""

import json
import statistics
import time
from dataclasses import replace

import pytest

from tests.live.playing import BACK, FRONT, connect, frames_of, lengthened, padded, payloads_in
from tools.drives.bag import compressed_image, header, messages_of
from tools.drives.recording import START_NS
from tools.live.messages import serialise, time_ns_of
from tools.live.system import await_status

# Frames are sent ten a second, but their stamps are far apart. So the node can be told to wait long for an image,
# which a busy machine needs, and still does not take one frame's for another's.
SPACING_NS, SYNC_MS, PACE_S = 1100 * 10**6, 500, 0.1
LENGTH, SOUND_START = 24, 3

# Cyclone's receive buffers become resident page by page, as each discovery moves on through them. At their usual 1 MiB
# that takes hundreds of restarts, and looks like a leak.
SMALL_BUFFERS = {"CYCLONEDDS_URI": "<Sizing><ReceiveBufferSize>256 KiB</ReceiveBufferSize></Sizing>"}


def lost(_):
    return None


def cut(content):
    return serialise(content)[:40]


def noise(_):
    return bytes(range(256)) * 3


def no_picture(content):
    return serialise(compressed_image(content.header, b"\xff\xd8 no picture"))


def stamped(error_s):
    return lambda c: serialise(replace(c, header=header(time_ns_of(c) + error_s * 10**9, c.header.frame_id)))


DEAD = dict.fromkeys((3, 4, 5), "CAM_BACK") | dict.fromkeys((8, 9, 10), "CAM_FRONT")
FAULTS = {
    **{index: {BACK if camera == "CAM_BACK" else FRONT: lost} for index, camera in DEAD.items()},
    13: {BACK: cut},
    15: {FRONT: no_picture},
    17: {FRONT: stamped(1000)},
    19: {BACK: stamped(-1000)},
    21: {"/tf": cut, "/localization/kinematic_state": noise, "/sensing/camera/camera0/camera_info": cut},
}
TOUCHED = {6, 11, 13, 15, 17, 19}  # A camera that was dead is awaited again only once it has been heard.
RESTART = 23  # The publisher is another process from this frame on.


class Soak:
    def __init__(self, peer, messages, wanted):
        self.peer, self.messages, self.wanted = peer, messages, wanted
        self.listener = peer()
        self.objects, self.results, self.diagnostics = connect(self.listener, [], "/tiercel/objects", "/tiercel/result")
        self.start_publisher()
        self.laps = 0

    def start_publisher(self):
        """Writers become known in the order of their making, so the last one's receipt vouches for all."""
        mounts, *others = self.messages
        self.publisher = self.peer()
        self.publisher.advertise_all([*others, mounts])
        self.publisher.await_readers()
        self.publisher.play([mounts])
        self.publisher.await_acknowledgement(mounts.topic)

    def await_result(self, time_ns):
        """Gives its objects and its JSON. Those of touched frames may come before it."""
        while time_ns_of(self.objects.decode(sample := self.objects.take())) != time_ns:
            pass
        while (result := json.loads(self.results.next().data))["timestamp_ns"] != time_ns:
            pass
        return sample.payload, result

    def lap(self):
        for index, frame in enumerate(frames_of(self.messages)):
            began = time.monotonic()
            if index == RESTART:
                self.publisher.process.kill() if self.laps % 2 else self.publisher.leave()
                self.start_publisher()
            for topic, payload in [(t, FAULTS.get(index, {}).get(t, serialise)(content)) for t, _, content in frame]:
                if payload:
                    self.publisher.send(topic, payload)
            if index not in TOUCHED:
                payload, result = self.await_result(frame[0].time_ns)
                assert result["meta"]["absent"] == ([DEAD[index]] if index in DEAD else []), (self.laps, index)
                assert index >= SOUND_START or payload == self.wanted[index], (self.laps, index)
            if (self.laps, index) == (0, 5):
                status = await_status(self.diagnostics, lambda status: status.values["absent_cameras"])
                assert (status.values["absent_cameras"], status.level > 0) == ("CAM_BACK", True)
            time.sleep(max(began + PACE_S - time.monotonic(), 0))
        self.laps += 1

    def check_counts(self):
        def has_all(status):
            return (
                int(status.values["clock_restarts"]) >= self.laps - 1
                and int(status.values["damaged_messages"]) >= 4 * self.laps
            )

        values = await_status(self.diagnostics, has_all).values
        assert (values["clock_restarts"], values["damaged_messages"]) == (str(self.laps - 1), str(4 * self.laps))
        assert int(values["failed_frames"]) <= self.laps


@pytest.fixture
def soak(tiercel, node, peer, bag, weights, recording, tmp_path):
    live = node("bevdet", "--weights", weights, "--max-detections", 12, "--sync-ms", SYNC_MS, env=SMALL_BUFFERS)
    messages = list(messages_of(lengthened(recording, LENGTH, SPACING_NS)))
    start = [message for message in messages if message.time_ns < START_NS + SOUND_START * SPACING_NS]
    tiercel(
        "replay", "bevdet", bag(start), "--weights", weights, "--max-detections", 12, "--out", tmp_path / "out.mcap"
    )
    return live, Soak(peer, messages, padded(payloads_in(tmp_path / "out.mcap", "/tiercel/objects")))


def test_two_laps(soak):
    _, system = soak
    system.lap()
    system.lap()
    system.check_counts()


@pytest.mark.full
def test_twenty_minutes_in_flat_memory(soak, sanitized):
    if sanitized:
        pytest.skip("a sanitizer holds on to freed memory")
    live, system = soak
    sizes, end = [], time.monotonic() + 20 * 60
    while time.monotonic() < end:
        system.lap()
        sizes.append(live.resident_mb())
    system.check_counts()
    tenth = len(sizes) // 10
    early, late = statistics.median(sizes[2 * tenth : 3 * tenth]), statistics.median(sizes[-tenth:])
    print(f"{system.laps} laps; MB by tenths: {[round(size, 1) for size in sizes[::tenth]]}; {early:.2f} to {late:.2f}")
    assert late - early < 1
