"""`tiercel graph`, and the files of --dump."""

import json
import re

import numpy as np

A = np.arange(6).reshape(2, 3)


def test_outputs_are_dumped_by_name(tiercel, sums, tmp_path):
    done = tiercel("graph", *sums("one", "two"), "--dump", tmp_path / "out")
    assert "timing_ms" in json.loads(done.stdout)
    assert {path.name: np.load(path).tolist() for path in (tmp_path / "out").iterdir()} == {
        "one.npy": (A + 1).tolist(),
        "two.npy": (A + 2).tolist(),
    }


def test_inputs_may_come_one_flag_each_and_before_the_file(tiercel, sums, tmp_path):
    graph, _, a, b = sums("one", "two")
    tiercel("graph", "--input", b, f"--input={a}", graph, "--outputs", "two", "--dump", tmp_path / "out")
    assert [np.load(path).tolist() for path in (tmp_path / "out").iterdir()] == [(A + 2).tolist()]


def test_each_output_gets_a_safe_file_of_its_own(tiercel, sums, tmp_path):
    names = ["x/y", "x:y", "x_y", "X_Y", "x_y-2", "../up", "/root", "..", "-rf", "é", "n" * 300, "n" * 301]
    folder = tmp_path / "deep/out"
    done = tiercel("graph", *sums(*names), "--dump", folder)
    assert list(folder.parent.iterdir()) == [folder]
    files = [path.name for path in folder.iterdir()]
    assert len({name.lower() for name in files}) == len(names)
    assert all(re.fullmatch(r"\w[\w.-]*\.npy", name, re.ASCII) for name in files)

    moved = dict(re.findall(r"output '(.*)' is in (.*)", done.stderr))
    assert set(names) - set(moved) == {"x_y", "x_y-2"}
    for k, name in enumerate(names):
        assert np.array_equal(np.load(moved.get(name, folder / f"{name}.npy")), A + k + 1)


def test_bad_inputs_are_named(tiercel, sums, tmp_path):
    graph, flag, a, b = sums("one")
    assert "'b=c'" in tiercel("graph", graph, flag, a, code=2).stderr
    assert "'a'" in tiercel("graph", graph, flag, a, a, b, code=2).stderr
    assert "input 'a'" in tiercel("graph", graph, flag, f"a={tmp_path}/absent.npy", b, code=2).stderr
    assert "input 'a'" in tiercel("graph", graph, flag, f"a={graph}", b, code=2).stderr


def test_a_bad_graph_is_refused(tiercel, sums, tmp_path):
    assert "Juggle" in tiercel("graph", *sums("one", operator="Juggle"), code=2).stderr
    assert "absent.onnx" in tiercel("graph", tmp_path / "absent.onnx", code=2).stderr
