"""Playing a drive to a node a frame at a time, so that none is dropped however busy the machine is."""

from dataclasses import replace

from mcap.reader import make_reader

from tests.drives.samples import MS, SIX, pose_at
from tools.drives.recording import START_NS, Recording
from tools.live.system import await_status

FRONT, BACK = (f"/sensing/camera/camera{SIX.index(name)}/image_raw/compressed" for name in ("CAM_FRONT", "CAM_BACK"))

# A frame's images are sent together, but on a busy machine they may be far apart. A node waits twice this long.
PATIENT = ["--sync-ms", 5000]


def lengthened(recording, count, spacing_ns=100 * MS):
    """Its images repeat, and the vehicle goes on round its bend."""
    times = [START_NS + index * spacing_ns for index in range(count)]
    frames = [replace(recording.frames[i % 6], time_ns=t, world_from_ego=pose_at(t)) for i, t in enumerate(times)]
    return Recording(recording.rig, frames)


def frames_of(messages):
    """The messages of each frame, which has one time."""
    frames = {}
    for message in messages:
        frames.setdefault(message.time_ns, []).append(message)
    return list(frames.values())


def connect(peer, messages, *topics):
    """Gives the readers of these topics, and last that of /diagnostics, once the node knows of them all."""
    readers = [peer.subscribe(topic) for topic in (*topics, "/diagnostics")]
    peer.advertise_all(messages)
    peer.await_readers()
    await_status(readers[-1], bool)  # A participant's readers become known in the order of their making.
    return readers


def results_of(peer, messages, *readers):
    """For each reader, its sample of each frame."""
    rows = []
    for frame in frames_of(messages):
        peer.play(frame)
        rows.append([reader.take() for reader in readers])
    return list(zip(*rows, strict=True))


def payloads_in(mcap, topic):
    with mcap.open("rb") as file:
        return [message.data for _, _, message in make_reader(file).iter_messages([topic])]


def padded(payloads):
    """As DDS sends them."""
    return [payload + bytes(-len(payload) % 4) for payload in payloads]
