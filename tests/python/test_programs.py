"""Whole programs, with the package of this checkout and with installed ones."""

import os
import shutil
import subprocess
import sys

import pytest
from PIL import Image

from tests.conftest import ROOT
from tests.python.samples import DRIVE, EIGHT_CAMERAS, METEOR_WEIGHTS, printed, python

PORTS_PROGRAM = (ROOT / "tests/python/ports_program.py", DRIVE[0], EIGHT_CAMERAS)
PORTS_WEIGHTS = {"BEVDET_WEIGHTS_DIR": "demo", "METEOR_WEIGHTS_DIR": str(METEOR_WEIGHTS)}


@pytest.fixture
def ports_lines(tiercel):
    """What the program in the ports' style must print."""
    [bevdet] = printed(tiercel("run", "bevdet", DRIVE[0], env=PORTS_WEIGHTS))
    [meteor] = printed(tiercel("run", "meteor", EIGHT_CAMERAS, env=PORTS_WEIGHTS))
    labels = [" ".join(found["label"] for found in result["detections"]) for result in (bevdet, meteor)]
    assert all(labels)
    return [labels[0], str(meteor["plan"]["mode"]), labels[1]]


def assert_quickstart_ran(done, folder):
    assert done.stdout.count(" objects in ") == len(DRIVE)
    assert "car " in done.stdout
    assert Image.open(folder / "quickstart.png").width > 1000


def test_a_program_in_the_ports_style(ports_lines):
    assert python(*PORTS_PROGRAM, env=PORTS_WEIGHTS).stdout.splitlines() == ports_lines


def test_the_quickstart(tmp_path):
    assert_quickstart_ran(python(ROOT / "examples/quickstart.py", cwd=tmp_path), tmp_path)


def test_the_package_runs_the_command(tiercel):
    assert python("-m", "tiercel", "--version").stdout == tiercel("--version").stdout


def run(*words, cwd, env=None):
    ours = ("TIERCEL_BIN", "PYTHONPATH", "LD_LIBRARY_PATH")
    variables = {name: value for name, value in os.environ.items() if name not in ours} | (env or {})
    done = subprocess.run(words, cwd=cwd, env=variables, capture_output=True, text=True, timeout=3600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def copy_of_checkout(folder):
    """A repository of the files as they are now, committed or not."""
    listed = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).stdout.split("\0")
    for name in filter(lambda name: (ROOT / name).is_file(), listed):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, folder / name)
    identity = ("-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for words in (("init",), ("add", "."), (*identity, "commit", "--no-verify", "-m", "A copy")):
        run("git", *words, cwd=folder)
    return folder


@pytest.mark.full
@pytest.mark.parametrize("way", ["wheel", "git"])
def test_an_installation_works_outside_the_checkout(way, ports_lines, tmp_path):
    source, home, programs = copy_of_checkout(tmp_path / "source"), tmp_path / "home", tmp_path / "venv/bin"
    home.mkdir()
    run(sys.executable, "-m", "venv", programs.parent, cwd=home)
    if way == "wheel":
        run(
            programs / "pip",
            "wheel",
            "--no-deps",
            "--config-settings",
            "cmake.define.TIERCEL_CUDA=OFF",
            source,
            cwd=home,
        )
        [wheel] = home.glob("tiercel-*-py3-none-linux_*.whl")
    run(programs / "pip", "install", wheel if way == "wheel" else f"git+{source.as_uri()}", cwd=home)
    shutil.rmtree(source)

    installed = {
        line.split("==")[0] for line in run(programs / "pip", "list", "--format=freeze", cwd=home).stdout.split()
    }
    assert installed - {"pip", "setuptools"} == {"numpy", "tiercel"}
    assert list(programs.parent.glob("lib/*/site-packages/tiercel/py.typed"))
    assert run(programs / "python", *PORTS_PROGRAM, cwd=home, env=PORTS_WEIGHTS).stdout.splitlines() == ports_lines
    assert_quickstart_ran(run(programs / "python", ROOT / "examples/quickstart.py", cwd=home), home)
    [result] = printed(run(programs / "tiercel", "run", "bevdet", DRIVE[0], "--weights", "demo", cwd=home))
    assert " ".join(found["label"] for found in result["detections"]) == ports_lines[0]
