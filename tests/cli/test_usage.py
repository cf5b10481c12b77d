"""Help, and what a wrong command line is told."""

import os
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
COMMANDS = ["run", "label", "replay", "live", "serve", "graph", "bench", "profile", "verify", "tune", "pull", "info"]


def test_version(tiercel):
    assert re.fullmatch(r"tiercel \d+\.\d+\.\d+\n", tiercel("--version").stdout)


def test_the_overview_lists_every_command_and_the_manual_has_each(tiercel):
    overview = tiercel("--help").stdout
    assert re.findall(r"^  (\w+)  +[A-Z]", overview, re.MULTILINE) == COMMANDS
    assert tiercel(code=2).stderr == overview
    assert re.findall(r"^## `(\w+)`", (DOCS / "cli.md").read_text(), re.MULTILINE) == COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help(tiercel, command):
    text = tiercel(command, "--help").stdout
    assert text.startswith(f"Usage: tiercel {command} ")
    assert tiercel("help", command).stdout == tiercel(command, "-h").stdout == text
    assert max(map(len, text.splitlines())) <= 100


def test_every_setting_is_a_flag(tiercel):
    names = re.findall(r"^\| `(\w+)`", tiercel("help", "settings").stdout, re.MULTILINE)
    text = tiercel("run", "--help").stdout
    assert {"device", "weights", "score_threshold"} <= set(names)
    assert [name for name in names if f"  --{name.replace('_', '-')} " not in text] == []


def test_the_settings_page_is_current(tiercel):
    assert (DOCS / "settings.md").read_text() == tiercel("help", "settings").stdout, "run `make docs`"


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("rnu", "did you mean 'run'"),
        ("benchmark", f"known: {', '.join(COMMANDS)}"),
        ("--verison", "did you mean '--version'"),
        ("fly", "unknown command 'fly'"),
        ("help grpah", "did you mean 'graph'"),
        ("run", "needs MODEL"),
        ("run bevdet", "needs a FRAME.json"),
        ("run bevdte f.json", "did you mean 'bevdet'"),
        ("run yolo f.json", "unknown model 'yolo'; known: bevdet"),
        ("run net.onnx f.json", "--weights"),
        ("run bevdet f.json --plto x.png", "did you mean '--plot'"),
        ("run bevdet f.json -plot x.png", "did you mean '--plot'"),
        ("run bevdet f.json --score_treshold 1", "did you mean '--score-threshold'"),
        ("run bevdet f.json --set score_treshold=1", "score_threshold"),
        ("run bevdet f.json --set threads", "takes NAME=VALUE"),
        ("run bevdet f.json --score-threshold 2", "score_threshold"),
        ("run bevdet f.json --threads=-1", "threads"),
        ("run bevdet f.json --threads", "--threads needs a value"),
        ("run bevdet f.json --dump --plot x.png", "--dump needs a value"),
        ("run bevdet f.json --weights=", "--weights needs a value"),
        ("run bevdet f.json --runs 3", "run does not take --runs"),
        ("run bevdet --plot f.json g.json", "must end in .png"),
        ("run bevdet f.json --plot x.png --outputs raw", "--outputs leaves out"),
        ("run bevdet -- --help", "'--help'"),
        ("graph net.onnx --input x.npy", "takes NAME=FILE.npy"),
        ("graph net.onnx --weights demo", "weights"),
        ("graph net.onnx other.onnx", "unexpected argument 'other.onnx'"),
        ("bench bevdet f.json g.json", "unexpected argument 'g.json'"),
        ("bench bevdet f.json --runs 0", "from 1 to"),
        ("bench bevdet f.json --runs 2.5", "not '2.5'"),
        ("bench bevdet f.json --json=no", "takes no value"),
        ("bench bevdet f.json --input a=a.npy", "--input goes with FILE.onnx"),
        ("pull bevdet --threads 2", "pull does not take --threads"),
    ],
)
def test_bad_usage(tiercel, tmp_path, line, told):
    done = tiercel(*line.split(), code=2, cwd=tmp_path)
    assert told in done.stderr.splitlines()[0]
    assert done.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_a_message_cannot_steer_the_terminal(tiercel):
    assert "'\\x1b[2J'" in tiercel("\x1b[2J", code=2).stderr


@pytest.mark.parametrize("line", ["--version", "--help", "help settings", "info", "info --json"])
def test_a_full_standard_output_is_a_failure(tiercel, line):
    with Path("/dev/full").open("w") as full:
        assert "cannot write to standard output: No space left" in tiercel(*line.split(), code=1, stdout=full).stderr


def test_a_closed_standard_output_is_a_failure(tiercel):
    assert "standard output" in tiercel("--version", code=1, preexec_fn=lambda: os.close(1)).stderr
