"""A ROS 2 system for `tiercel live` to join: the node itself, and peers on Fast DDS that publish and subscribe."""

import signal
import struct
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tools.drives.bag import STORE, Message
from tools.live.messages import RESULTS, serialise, time_ns_of
from tools.live.network import Network

PATIENCE_S = 90  # for what takes milliseconds on a quiet machine
Found = TypeVar("Found")

_changed = threading.Condition()


def until(condition: Callable[[], Found], what: str) -> Found:
    """Waits for something that a peer or a node brings about."""
    with _changed:
        if found := _changed.wait_for(condition, PATIENCE_S):
            return found
    raise TimeoutError(f"waited in vain for {what}")


class Sample(NamedTuple):
    seconds: float  # by time.monotonic()
    payload: bytes


class Remote(NamedTuple):
    """An endpoint of another participant."""

    kind: str
    topic: str
    type: str
    guid: str
    reliable: str
    user_data: str


@dataclass
class Endpoint:
    number: int
    topic: str
    type: str
    matches: int = 0
    sent_s: float = 0.0
    is_acknowledged: bool = False
    samples: deque[Sample] = field(default_factory=deque)

    def take(self) -> Sample:
        until(lambda: self.samples, f"a message on {self.topic}")
        return self.samples.popleft()

    def decode(self, sample: Sample) -> Any:
        return STORE.deserialize_cdr(sample.payload, self.type)

    def next(self) -> Any:
        return self.decode(self.take())


class Peer:
    def __init__(self, network: Network, tiercel: Path, domain: int = 0) -> None:
        pipe = subprocess.PIPE
        self.process = network.start(tiercel.parent / "tests/dds_peer", domain, stdin=pipe, stdout=pipe)
        self.writers: dict[str, Endpoint] = {}
        self.remotes: list[Remote] = []
        self._endpoints: list[Endpoint] = []
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self.process.stdout
        while len(head := self.process.stdout.read(20)) == 20:
            seconds, kind, number, size = struct.unpack("<dIII", head)
            body = self.process.stdout.read(size)
            with _changed:
                if kind == ord("D"):
                    self.remotes.append(Remote(*body.decode().split(" ", 5)))
                elif kind == ord("C"):
                    self._endpoints[number].matches = int(body)
                elif kind == ord("A"):
                    self._endpoints[number].is_acknowledged = True
                elif kind == ord("T"):
                    self._endpoints[number].sent_s = seconds
                else:
                    self._endpoints[number].samples.append(Sample(seconds, body))
                _changed.notify_all()

    def _tell(self, kind: str, endpoint: Endpoint, body: bytes = b"") -> None:
        assert self.process.stdin
        self.process.stdin.write(struct.pack("<III", ord(kind), endpoint.number, len(body)) + body)
        self.process.stdin.flush()

    def _open(self, kind: str, topic: str, type_name: str, reliable: bool, latched: bool, depth: int) -> Endpoint:
        self._endpoints.append(endpoint := Endpoint(len(self._endpoints), topic, type_name))
        names = f"{'rt' * topic.startswith('/')}{topic} {type_name.replace('/msg/', '::msg::dds_::')}_"
        self._tell(kind, endpoint, f"{names} {reliable:d} {latched:d} {depth}".encode())
        return endpoint

    def advertise(self, topic: str, type_name: str, reliable: bool = True, latched: bool = False) -> Endpoint:
        self.writers[topic] = self._open("W", topic, type_name, reliable, latched, 1 if latched else 5)
        return self.writers[topic]

    def advertise_all(self, messages: Iterable[Message], reliable: bool = True) -> None:
        for topic, _, content in messages:
            if topic not in self.writers:
                latched = topic.endswith("tf_static")
                self.advertise(topic, content.__msgtype__, reliable or latched, latched)

    def withdraw(self, topic: str) -> None:
        self._tell("X", self.writers.pop(topic))

    def subscribe(self, topic: str, type_name: str = "", latched: bool = False) -> Endpoint:
        """A result's type follows from the last part of its topic."""
        return self._open("R", topic, type_name or RESULTS[topic.rpartition("/")[2]], True, latched, 100)

    def await_readers(self) -> None:
        until(lambda: all(writer.matches for writer in self.writers.values()), f"readers of {list(self.writers)}")

    def send(self, topic: str, payload: bytes) -> None:
        self._tell("S", self.writers[topic], payload)

    def await_acknowledgement(self, topic: str) -> None:
        writer = self.writers[topic]
        writer.is_acknowledged = False
        self._tell("A", writer)
        until(lambda: writer.is_acknowledged, f"an acknowledgement on {topic}")

    def restamp(self, topic: str, time_ns: int) -> None:
        """Sends the topic's last message again with another stamp, which spares the pipe its pixels."""
        self._tell("P", self.writers[topic], struct.pack("<4BiI", 0, 1, 0, 0, *divmod(time_ns, 10**9)))

    def play(self, messages: Iterable[Message]) -> None:
        for topic, _, content in messages:
            self.send(topic, serialise(content))

    def leave(self) -> None:
        assert self.process.stdin
        self.process.stdin.close()
        self.process.wait(PATIENCE_S)


class Status(NamedTuple):
    """A node's entry in /diagnostics."""

    time_ns: int
    level: int
    name: str
    message: str
    values: dict[str, str]


def next_status(diagnostics: Endpoint) -> Status:
    array = diagnostics.next()
    [entry] = array.status
    return Status(
        time_ns_of(array), entry.level, entry.name, entry.message, {pair.key: pair.value for pair in entry.values}
    )


def await_status(diagnostics: Endpoint, condition: Callable[[Status], object]) -> Status:
    for _ in range(len(diagnostics.samples) + PATIENCE_S):
        if condition(status := next_status(diagnostics)):
            return status
    raise TimeoutError(f"the node's status stays {status}")


class Node:
    def __init__(self, network: Network, tiercel: Path, *words: object, env: Mapping[str, str] | None = None) -> None:
        self.process = network.start(tiercel, "live", *words, env=env, stderr=subprocess.PIPE, text=True)
        self.log = ""
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def _listen(self) -> None:
        assert self.process.stderr
        for line in self.process.stderr:
            with _changed:
                self.log += line
                _changed.notify_all()

    def await_log(self, text: str) -> None:
        until(lambda: text in self.log, f"'{text}' in the node's log")

    def wait(self) -> int:
        code = self.process.wait(PATIENCE_S)
        self._listener.join()
        return int(code)

    def stop(self, number: signal.Signals = signal.SIGINT) -> int:
        self.process.send_signal(number)
        return self.wait()

    def resident_mb(self) -> float:
        lines = Path(f"/proc/{self.process.pid}/status").read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith("VmRSS:")) * 1024e-6
