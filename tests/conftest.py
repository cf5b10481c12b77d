"""What all Python tests share: the command under test, outside data, and an environment that reaches no real hub."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from tests.gpu import EmulatedGpu, RealGpu
from tools.sam3.config import TINY
from tools.sam3.tracker.config import SMALL
from tools.sam3.tracker.frames import write_small_clip
from tools.sam3.tracker.weights import write_folder as write_with_tracker
from tools.sam3.weights import write_folder

ROOT = Path(__file__).resolve().parents[1]


class Command:
    """The tiercel command. It also serves as its own path."""

    def __init__(self, path):
        self.path = path

    def __fspath__(self):
        return str(self.path)

    __str__ = __fspath__

    def __call__(self, *words, code=0, env=None, timeout=300, **options):
        """Runs it, and checks the exit code. `env` adds variables, and removes those that it maps to None."""
        variables = {name: str(value) for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        done = subprocess.run([self.path, *map(str, words)], env=variables, timeout=timeout, **options)
        assert done.returncode == code, f"exit code {done.returncode}, not {code}:\n{done.stderr}"
        return done


@pytest.fixture(scope="session")
def tiercel():
    path = Path(os.environ.get("TIERCEL_BIN", ROOT / "build/tiercel")).resolve()
    if not path.is_file():
        pytest.fail(f"there is no {path}: run `make`, or set TIERCEL_BIN")
    return Command(path)


@pytest.fixture(scope="session")
def sanitized(tiercel):
    return re.search(rb"__[at]san_init", tiercel.path.read_bytes()) is not None


@pytest.fixture(scope="session")
def in_process(sanitized):
    """For tests that load the library into Python, which a sanitized one does not survive."""
    if sanitized:
        pytest.skip("a sanitized library cannot be loaded into Python")


@pytest.fixture(scope="session")
def test_data():
    """The folder of real frames, which are not ours to ship."""
    if not os.environ.get("TIERCEL_TEST_DATA"):
        pytest.skip("TIERCEL_TEST_DATA is not set")
    return Path(os.environ["TIERCEL_TEST_DATA"]).resolve()


@pytest.fixture(scope="session")
def standins():
    """The folder of full-size stand-ins and trained networks, which tools/standin.sh makes."""
    if not os.environ.get("TIERCEL_STANDINS"):
        pytest.skip("TIERCEL_STANDINS is not set")
    return Path(os.environ["TIERCEL_STANDINS"])


@pytest.fixture(scope="session")
def sam3_weights(tmp_path_factory):
    """A folder with a tiny SAM 3 of random weights."""
    return write_folder(tmp_path_factory.mktemp("sam3_weights"), TINY)


@pytest.fixture(scope="session")
def tracker_weights(tmp_path_factory):
    """The same with a tracker."""
    return write_with_tracker(tmp_path_factory.mktemp("tracker_weights"), SMALL)


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """The images that the tracker's goldens are of."""
    return write_small_clip(tmp_path_factory.mktemp("clip"))


@pytest.fixture(scope="session", autouse=True)
def sealed_environment(tmp_path_factory):
    """No test sees the user's settings, cache, token or proxy, and none reaches a hub that it did not start."""
    ours = {
        "TIERCEL_BIN",
        "TIERCEL_TEST_DATA",
        "TIERCEL_STANDINS",
        "TIERCEL_TEST_GPU",
        "TIERCEL_TEST_BLACKHOLE",
        "TIERCEL_TTSIM",
    }
    with pytest.MonkeyPatch.context() as patch:
        for name in set(os.environ) - ours:
            if name.startswith(
                ("HF_", "HUGGINGFACE_", "TIERCEL_", "BEVDET_", "METEOR_", "SAM3_")
            ) or name.lower().endswith("_proxy"):
                patch.delenv(name)
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("hf_home")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("TIERCEL_CACHE", str(tmp_path_factory.mktemp("tuning")))
        if not os.environ.get("TIERCEL_TEST_GPU"):
            patch.setenv("CUDA_VISIBLE_DEVICES", "")  # or `auto` would take a GPU
        yield


@pytest.fixture
def gpu(tiercel, monkeypatch):
    """Makes `--device cuda` work, in commands and in the library."""
    if os.environ.get("TIERCEL_TEST_GPU"):
        return RealGpu()
    module = tiercel.path.parent / "tests/libtiercel_cuda_emulated.so"
    if not module.is_file():
        pytest.skip("the CUDA module is not built: it needs nvcc and cuDNN")
    monkeypatch.setenv("TIERCEL_CUDA_MODULE", str(module))
    return EmulatedGpu(module)


@pytest.fixture(scope="session")
def blackhole_plan(tiercel):
    if not (tiercel.path.parent / "libtiercel_blackhole.so").is_file():
        pytest.skip("the Blackhole module is not built: it needs GCC for RISC-V")


@pytest.fixture
def blackhole(blackhole_plan):
    """For tests of `--device blackhole`. True on a card."""
    if not os.environ.get("TIERCEL_TTSIM") and not os.environ.get("TIERCEL_TEST_BLACKHOLE"):
        pytest.skip("TIERCEL_TTSIM does not name Tenstorrent's simulator")
    return not os.environ.get("TIERCEL_TTSIM")


@pytest.fixture(params=["blackhole_model", pytest.param("blackhole", marks=pytest.mark.blackhole)])
def blackhole_or_model(request):
    if request.param == "blackhole":
        request.getfixturevalue("blackhole")
    return request.param


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for device in {"gpu", "blackhole"} & set(item.fixturenames):
            item.add_marker(device)
