"""The shared library as another program meets it."""

import ctypes
import json
import locale
import re
import subprocess
from pathlib import Path

import pytest

from tests.api.library import Library

ROOT = Path(__file__).resolve().parents[2]
MODEL, FRAMES = ROOT / "demo/model", sorted((ROOT / "demo/drive").glob("*.json"))[:2]


def test_it_exports_just_what_the_header_declares(tiercel):
    declared = re.findall(r"^TIERCEL_API [^(]*?(tiercel_\w+)\(", (ROOT / "include/tiercel.h").read_text(), re.MULTILINE)
    listing = subprocess.run(
        ["nm", "-D", "--defined-only", Library.beside(tiercel).path], capture_output=True, check=True
    )
    assert sorted(line.split()[-1] for line in listing.stdout.decode().splitlines()) == sorted(declared)


def test_the_example_finds_what_the_command_finds(tiercel):
    example = Path(tiercel).parent / "examples/detect"
    printed = subprocess.run([example, MODEL, *FRAMES], capture_output=True, text=True, check=True).stdout
    lines = tiercel("run", "bevdet", *FRAMES, "--weights", MODEL).stdout.splitlines()
    wanted = [(found["label"], f"{found['score']:.2f}") for line in lines for found in json.loads(line)["detections"]]
    assert wanted
    assert re.findall(r"(\w+) +score (\S+)", printed) == wanted

    failed = subprocess.run([example, MODEL, "nothing.json"], capture_output=True, text=True)
    assert failed.returncode == 1
    assert "error: cannot read 'nothing.json'" in failed.stderr


@pytest.fixture
def turkish_locale(tmp_path, monkeypatch):
    """It has a decimal comma, and its own capital for i."""
    made = subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", tmp_path / "dotless"], capture_output=True)
    if made.returncode:
        pytest.skip("the locale sources (Debian's package `locales`) are not installed")
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_ALL)
    locale.setlocale(locale.LC_ALL, "dotless")
    yield
    locale.setlocale(locale.LC_ALL, before)


def test_the_locale_changes_nothing(tiercel, in_process, turkish_locale, monkeypatch):
    monkeypatch.setenv("BEVDET_NMS_IOU_THRESHOLD", "0.9")
    library = Library.beside(tiercel)
    model = library.make("model_open", b"bevdet", library.options(weights=MODEL, score_threshold=0.15))
    result = library.make("model_run", model, library.make("frame_load", bytes(FRAMES[0])))
    got = json.loads(ctypes.string_at(library.make("result_json", result)))["detections"]
    library.c.tiercel_model_close(model)
    assert locale.localeconv()["decimal_point"] == ","

    wanted = tiercel("run", "bevdet", FRAMES[0], "--weights", MODEL, "--set", "score_threshold=0.15").stdout
    assert got
    assert got == json.loads(wanted)["detections"]
