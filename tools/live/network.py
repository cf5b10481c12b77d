"""A network namespace that has only loopback. Tests and benchmarks run DDS in one, so none leaves the machine."""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

SIOCSIFFLAGS, IFF_UP, IFF_MULTICAST = 0x8914, 0x1, 0x1000
DDS_VARIABLES = ("ROS_", "RMW_", "CYCLONEDDS_", "FASTRTPS_", "FASTDDS_")


class NoNamespaceError(Exception):
    """This machine does not let us make one."""


class Network:
    def __init__(self, holder: int, stack: ExitStack) -> None:
        self._enter = ["nsenter", f"--target={holder}", "--user", "--net", "--preserve-credentials"]
        self._stack = stack

    def start(self, *words: object, env: Mapping[str, str] | None = None, **options: Any) -> subprocess.Popen[Any]:
        """Starts a program inside, without the user's own settings of DDS. It ends with the network at the latest."""
        clean = {name: value for name, value in os.environ.items() if not name.startswith(DDS_VARIABLES)}
        process = subprocess.Popen([*self._enter, *map(str, words)], env={**clean, **(env or {})}, **options)
        self._stack.callback(process.wait)
        self._stack.callback(process.kill)
        return process


@contextmanager
def loopback_only() -> Iterator[Network]:
    words = ["unshare", "--user", "--map-root-user", "--net", sys.executable, "-I", __file__]
    pipe = subprocess.PIPE
    with subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT, text=True) as holder:
        assert holder.stdout
        if (answer := holder.stdout.readline().strip()) != "lo":
            raise NoNamespaceError(f"there is no network namespace with only loopback: {answer}")
        with ExitStack() as stack:
            yield Network(holder.pid, stack)


def _hold() -> None:
    """Brings loopback up, with multicast as Autoware has it, names the interfaces, and waits for its input to end."""
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP | IFF_MULTICAST))
    print(*(name for _, name in socket.if_nameindex()), flush=True)
    sys.stdin.read()


if __name__ == "__main__":
    _hold()
