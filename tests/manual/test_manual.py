"""The manual's commands run as they are printed, page by page, and its links lead somewhere.

The files that they name are made here, with the small models for weights. The CPU stands in for a GPU, and its model of
a Blackhole for one. A live node is started in a network that has only loopback.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.conftest import ROOT
from tests.graph.onnx.graphs import floats, model, node
from tests.live import conftest as live
from tests.models.meteor.runs import WEIGHTS
from tests.server.serving import serve
from tools.drives.bag import messages_of, write_bag
from tools.drives.recording import read_recording
from tools.live.system import Node

network = live.network

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
PROGRAMS = r"(?:[A-Z_]+=\S+ )*(?:(?:build/)?tiercel|\./detect|cc|make|pip|python|sudo) "
STAND_INS = {
    r"cuda(:\d)?\b": "cpu",
    r"blackhole\b(?!-)": "blackhole_model",
    " /data/": " data/",
    "--frames 20": "--frames 1",
}

# These change the system, reach the network, or need heavy packages or minutes.
# Only their targets and modules are checked here.
NOT_RUN = r"\bmake |^pip |^sudo |pkg-config|-m (tiercel|bench|tools\.demo)\.|standin|goldens"


def commands(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)
    return re.findall(rf"^    (?:\$ )?({PROGRAMS}.*?)(?: +#.*)?$", prose, re.MULTILINE)


def first_block(page, language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1]


def is_synopsis(line):
    return line.startswith("tiercel ") and re.search(r"\[|\b(MODEL|DRIVE|FOLDER|FILE)\b", line)


def is_live(line):
    return "tiercel live " in line


def is_run_here(line):
    return not is_synopsis(line) and not is_live(line) and not re.search(NOT_RUN, line)


@pytest.fixture
def desk(tiercel, tracker_weights, tmp_path, monkeypatch):
    """A folder with the user's files. The function that it gives lays out the frames that suit a command's model."""
    for name in "demo", "examples", "include":
        (tmp_path / name).symlink_to(ROOT / name)
    for name in "build", "photos", "data", "frames":
        (tmp_path / name).mkdir()
    for built in [tiercel.path, *tiercel.path.parent.glob("libtiercel.so*")]:
        (tmp_path / "build" / built.name).symlink_to(built)
    for name in "street.jpg", "photos/street.jpg":
        shutil.copy(ROOT / "demo/drive/images/000_CAM_FRONT.jpg", tmp_path / name)
    for name in "image", "scale", "photo":
        np.save(tmp_path / f"{name}.npy", floats(1, 2))

    for name, value in {"BEVDET": "demo", "METEOR": WEIGHTS, "SAM3": tracker_weights}.items():
        monkeypatch.setenv(f"{name}_WEIGHTS", str(value))
    monkeypatch.setenv(
        "PATH", os.pathsep.join([str(tmp_path / "build"), str(Path(sys.executable).parent), os.environ["PATH"]])
    )
    monkeypatch.setenv("PYTHONPATH", f"{ROOT}{os.pathsep}{ROOT / 'python'}")
    monkeypatch.chdir(tmp_path)

    def lay_out(line):
        source = ROOT / ("demo/eight_cameras" if "meteor" in line else "demo/drive") / "000.json"
        frame = json.loads(source.read_text())
        frame["images"] = {camera: str(source.parent / path) for camera, path in frame["images"].items()}
        for step, name in enumerate(["frame.json", "frames/0.json", "frames/1.json"]):
            frame["stream"]["timestamp_s"] = step / 2
            (tmp_path / name).write_text(json.dumps(frame))
        for bag in tmp_path / "my_bag", tmp_path / "data/bag":
            shutil.rmtree(bag, ignore_errors=True)
            write_bag(bag, messages_of(read_recording(tmp_path / "frames")))
        names = re.findall(r"(\w+)=\w+\.npy", line) or ["x"]
        onnx.save(
            model([node("Mul", f"{names[0]},{names[-1]}", "y")], dict.fromkeys(names, floats(1, 2))),
            tmp_path / "net.onnx",
        )
        shutil.rmtree(tmp_path / "OUT", ignore_errors=True)

    return lay_out


def run(script, folder):
    done = subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(map(is_run_here, commands(page)))], ids=lambda page: page.name
)
def test_the_commands_run(tiercel, in_process, desk, tmp_path, page):
    for line in filter(is_run_here, commands(page)):
        for pattern, stand_in in STAND_INS.items():
            line = re.sub(pattern, stand_in, line)
        if not shutil.which("ffmpeg"):
            line = line.replace(".mp4", "/")  # the pictures that a video is made of
        desk(line)
        words = shlex.split(line)
        if words[1] == "serve":
            with serve(tiercel, *words[2:]) as server:
                assert server.request("/").status == 200
        else:
            run(line, tmp_path)


@pytest.mark.parametrize("line", sorted({line for page in PAGES for line in filter(is_live, commands(page))}))
def test_the_live_commands_start_and_stop(tiercel, network, desk, line):
    started = Node(network, tiercel.path, *shlex.split(line)[2:])
    started.await_log("waiting: ")
    assert started.stop() == 0, started.log


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
def test_the_servers_example(tiercel):
    script = first_block("server.md", "sh")
    with serve(tiercel, "bevdet", "--weights", "demo") as server:
        assert json.loads(run(script.replace("20000", str(server.address[1])), ROOT))["detections"]


def test_pythons_example(in_process, desk, tmp_path):
    assert "car " in run(f"python -c {shlex.quote(first_block('python.md', 'python'))}", tmp_path)
    assert (tmp_path / "frame.png").is_file()


def test_the_example_of_your_own_network(in_process, desk, tmp_path):
    desk("image=image.npy")
    assert run(f"python -c {shlex.quote(first_block('guides/network.md', 'python'))}", tmp_path) == "y (2,)\n"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_what_a_page_names_is_there(tiercel, page):
    """The flags of each synopsis, make's targets, Python's modules, and the pages and headings of links."""
    text = page.read_text()
    for line in filter(is_synopsis, commands(page)):
        assert set(re.findall(r"--[\w-]+", line)) <= set(
            re.findall(r"--[\w-]+", tiercel("help", line.split()[1]).stdout)
        )
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.MULTILINE)
    assert set(re.findall(r"(?:`|^    (?:\S+ )?)make ([a-z][\w-]+)", text, re.MULTILINE)) <= set(targets)
    for module in re.findall(r"python -m ([\w.]+)", text):
        assert any((folder / f"{module.replace('.', '/')}.py").is_file() for folder in (ROOT, ROOT / "python")), module
    for path, _, heading in (link.partition("#") for link in re.findall(r"\]\((?!http)([^)\s]+)\)", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], path
