"""What `make install` and the Debian package give, used from outside the checkout."""

import json
import os
import re
import shutil
import subprocess

import pytest

from tests.conftest import ROOT, Command

DDS_MODULE = "libtiercel_dds.so"
PROJECT = """cmake_minimum_required(VERSION 3.18)
project(user C)
find_package(tiercel 0.1 REQUIRED)
add_executable(detect detect.c)
target_link_libraries(detect tiercel::tiercel)
"""


def shell(script, *words, cwd=None, **variables):
    done = subprocess.run(
        ["bash", "-euc", script, "bash", *words], cwd=cwd, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module", params=["install", "deb"])
def prefix(request, tiercel, tmp_path_factory):
    if "--coverage" in (tiercel.path.parent / "CMakeCache.txt").read_text():
        pytest.skip("a build that counts lines is not for installing")
    folder = tmp_path_factory.mktemp("installed")
    if request.param == "install":
        shell('cmake --install "$1" --prefix "$2"', tiercel.path.parent, folder / "usr")
    elif not shutil.which("dpkg-shlibdeps"):
        pytest.skip("making a Debian package needs dpkg-dev")
    else:
        script = 'cpack --config "$1" && dpkg-deb -x tiercel_*.deb .'
        shell(script, tiercel.path.parent / "CPackConfig.cmake", cwd=folder)
        needs = shell("dpkg-deb --field tiercel_*.deb Depends", cwd=folder)
        assert ("libjansson4" in needs, "ddsc" in needs) == (True, False)
        if (tiercel.path.parent / DDS_MODULE).is_file():
            needs = shell("dpkg-deb -x tiercel-live_*.deb . && dpkg-deb --field tiercel-live_*.deb Depends", cwd=folder)
            assert ("libddsc" in needs, "tiercel (=" in needs) == (True, True)
    return folder / "usr"


def finds_objects(prefix, example):
    demo = prefix / "share/tiercel/demo"
    printed = shell('"$@"', example, demo / "model", demo / "drive/000.json", LD_LIBRARY_PATH=str(prefix / "lib"))
    return printed.count(" score ") > 10


def test_the_command_runs_the_demo(prefix, tiercel, tmp_path):
    installed = Command(prefix / "bin/tiercel")
    got = installed("run", "bevdet", prefix / "share/tiercel/demo/drive/000.json", "--weights", "demo", cwd=tmp_path)
    wanted = tiercel("run", "bevdet", ROOT / "demo/drive/000.json", "--weights", "demo")
    assert json.loads(got.stdout)["detections"] == json.loads(wanted.stdout)["detections"] != []
    assert json.loads(installed("info", "bevdet", "--weights", "demo", "--json").stdout)["weights"].startswith(
        str(prefix)
    )


def test_live_finds_its_module(prefix, tiercel):
    """The module is loaded before the weights, and the domain is joined only after them."""
    if not (tiercel.path.parent / DDS_MODULE).is_file():
        pytest.skip("the DDS module is not built: it needs Cyclone DDS")
    assert "/no/weights" in Command(prefix / "bin/tiercel")("live", "bevdet", "--weights", "/no/weights", code=2).stderr


def test_the_example_builds_with_pkg_config(prefix, tmp_path):
    script = 'cc "$1" $(pkg-config --cflags --libs tiercel) -o detect && readelf -d detect'
    example, folder = prefix / "share/doc/tiercel/examples/detect.c", prefix / "lib/pkgconfig"
    assert "[libtiercel.so.0]" in shell(script, example, cwd=tmp_path, PKG_CONFIG_PATH=str(folder))
    assert finds_objects(prefix, tmp_path / "detect")


def test_the_example_builds_with_cmake(prefix, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(ROOT / "examples/detect.c", tmp_path)
    shell('cmake -B out -DCMAKE_PREFIX_PATH="$1" && cmake --build out', prefix, cwd=tmp_path)
    assert finds_objects(prefix, tmp_path / "out/detect")


def test_the_man_page_has_every_command_and_flag(prefix, tiercel):
    page = shell('groff -man -ww -Tascii -P-cbou "$1" 2>&1', prefix / "share/man/man1/tiercel.1")
    assert "warning" not in page
    commands = re.findall(r"^  (\w+)  +[A-Z]", tiercel("--help").stdout, re.MULTILINE)
    assert len(commands) > 10
    for command in commands:
        assert f"tiercel {command} " in page
        for flag in re.findall(r"^  (--[\w-]+)", tiercel("help", command).stdout, re.MULTILINE):
            assert re.search(rf"^ +{flag}\b", page, re.MULTILINE), flag


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("r", ["run", "replay"]),
        ("help s", ["serve", "settings"]),
        ("run ", ["bevdet", "meteor", "sam3"]),
        ("replay bevdet bag --sc", ["--scene", "--score-threshold", "--scale-intrinsics"]),
        ("run sam3 --reference ", ["meta", "transformers"]),
        ("run bevdet --plot ", []),
        ("nonsense --", []),
    ],
)
def test_completion(prefix, line, offered):
    script = """source "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _tiercel "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}" """
    words = shell(
        script, prefix / "share/bash-completion/completions/tiercel", prefix / "bin/tiercel", *line.split(" ")
    )
    assert set(words.split()) == set(offered)
