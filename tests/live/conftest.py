"""A network of its own for each test, the node and its peers in it, and the drives' and replay's samples."""

from contextlib import ExitStack
from functools import partial

import pytest

from tests.drives import conftest as drives
from tests.drives.replay import conftest as replays
from tools.live.network import NoNamespaceError, loopback_only
from tools.live.system import Node, Peer

read, recording, messages, bag, weights = drives.read, drives.recording, drives.messages, drives.bag, replays.weights
meteor_frame = replays.meteor_frame


@pytest.fixture
def network(tiercel):
    if not (tiercel.path.parent / "tests/dds_peer").is_file():
        pytest.skip("the DDS module or its peer is not built: `tools/packages.sh live peer` installs what they need")
    with ExitStack() as stack:
        try:
            network = stack.enter_context(loopback_only())
        except NoNamespaceError as error:
            pytest.skip(str(error))
        yield network


@pytest.fixture
def peer(network, tiercel):
    return partial(Peer, network, tiercel.path)


@pytest.fixture
def node(network, tiercel):
    """Starts one. If the test has not stopped it, it must still be running at the end, and stop cleanly."""
    started = []

    def start(*words, **options):
        started.append(Node(network, tiercel.path, "--threads", 1, *words, **options))
        return started[-1]

    yield start
    for each in started:
        code = each.stop() if each.process.returncode is None else 0
        print(each.log[-8000:])
        assert code == 0
