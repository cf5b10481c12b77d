"""BEVDet's streams on a Blackhole: Tenstorrent's simulator, or a card if TIERCEL_TEST_BLACKHOLE is set."""

import json

import numpy as np
from onnx import TensorProto, helper, save

from tests.models.bevdet.runs import assert_close, assert_streams_are_independent, pose


def test_fp32_gives_what_the_cpu_gives(run, frame, blackhole):
    frames = [frame(step, id="car", T_world_from_ego=pose(1.1 * step, 0, 0.03 * step)) for step in range(3)]
    assert_close(run(*frames, device="blackhole", precision="fp32").outputs, run(*frames, device="cpu").outputs)


def test_streams_and_rigs_that_take_turns_equal_the_streams_alone(run, frame, blackhole):
    def frame_at(step, name, rng):
        return frame(
            step % 5, shift=0.02 * rng.randrange(24), id=name, T_world_from_ego=pose(0.3 * step, 0, 0.01 * step)
        )

    def results(paths):
        done = run(*paths, device="blackhole", timeout=3600)
        assert all(result["detections"] for result in done.results)
        return [(result["detections"], result["meta"]["stream"]) for result in done.results]

    assert_streams_are_independent(results, frame_at, list("abcd") * (500 if blackhole else 5), seed=0)


def test_a_profile_accounts_for_the_host(tiercel, blackhole, tmp_path):
    np.save(tmp_path / "x.npy", np.ones((4, 300), np.float32))
    nodes = [helper.make_node("Exp", ["x"], ["y"]), helper.make_node("Trilu", ["y"], ["z"], "upper")]
    ports = [[helper.make_tensor_value_info(name, TensorProto.FLOAT, (4, 300))] for name in "xz"]
    graph = helper.make_graph(nodes, "mixed", *ports)
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)]), tmp_path / "mixed.onnx")
    words = [tmp_path / "mixed.onnx", "--input", f"x={tmp_path / 'x.npy'}", "--device", "blackhole", "--runs", 1]
    done = tiercel("profile", *words, "--json")
    assert "run on the host: 1 Trilu" in done.stderr
    assert json.loads(done.stdout)["host_fallbacks"] == 1
