"""The full-size stand-in against its goldens, and the released weights against the vendor's detections."""

import json
import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from tests.models.bevdet.runs import assert_close, assert_same, box_rows, relative_error, write_dgp_frames
from tests.models.bevdet.tiny import disguised
from tools.bevdet.config import HEAD_OUTPUTS, INPUTS
from tools.bevdet.geometry import quaternion_matrix

pytestmark = pytest.mark.full

FILE = "bevdet_one_lt_d.onnx"
TOLERANCE = 2e-3
RELEASED_FOLDER = os.environ.get("BEVDET_WEIGHTS_DIR")  # Read now, before the tests' environment is sealed.


@pytest.fixture(scope="module")
def standin(standins):
    return standins / "bevdet"


@pytest.fixture
def sample(standin, request):
    """The frame that the goldens were made from."""
    if (standin / "frame.txt").is_file():
        return Path((standin / "frame.txt").read_text().strip())
    return request.getfixturevalue("test_data") / "nuscenes_sample0/frame.json"


def as_reset(path, folder):
    content = json.loads(path.read_text())
    content["images"] = {name: str(path.parent / file) for name, file in content["images"].items()}
    (folder / "reset.json").write_text(json.dumps({**content, "stream": {"reset": True}}))
    return folder / "reset.json"


def golden_outputs(standin, case):
    heads = {name: np.load(standin / "golden" / case / f"{name}.npy") for name in HEAD_OUTPUTS}
    return {**heads, "curr_bevfeat": np.load(standin / "golden/curr_bevfeat.npy")}


def heads_at(heads, box):
    """Each head's values in the cell that a box comes from."""
    marks = np.concatenate([heads["height_0"], heads["vel_0"]], 1).reshape(3, -1)
    cell = np.abs(marks.T - box[[2, 7, 8]]).sum(1).argmin()
    return {name: heads[name].reshape(-1, marks.shape[1])[:, cell] for name in HEAD_OUTPUTS}


@pytest.mark.parametrize("case", ["fresh", "reset"])
def test_heads_and_boxes(standin, sample, run, tmp_path, case):
    path = as_reset(sample, tmp_path) if case == "reset" else sample
    # As the goldens were made: from the frame's own pixels, whatever its rig, and with every box decoded.
    done = run(path, weights=standin, parity="true", score_threshold=0, iou_mode="exact")
    golden = golden_outputs(standin, case)
    assert_close(done.outputs, golden, TOLERANCE)

    got, wanted = box_rows(done.detections), np.loadtxt(standin / "golden" / case / "boxes.txt")
    assert len(got) == len(wanted) > 10
    partners = [np.linalg.norm(got[:, :2] - box[:2], axis=1).argmin() for box in wanted]  # Near ties may swap places.
    assert sorted(partners) == list(range(len(got)))
    errors = got[partners] - wanted
    for error, box, label in zip(errors, wanted, got[partners, 10], strict=True):
        cell = heads_at(golden, box)
        # Yaw is the angle of a vector. Random weights make some so short that rounding turns them.
        error[6] *= min(1, np.linalg.norm(cell["rot_0"]))
        # A label is as wrong as its logit is short of the best, since rounding decides between two that tie.
        error[10] = cell["heatmap_0"][int(box[10])] - cell["heatmap_0"][int(label)]
    np.testing.assert_allclose(errors, 0, atol=TOLERANCE)


def test_moved_history_as_a_bare_graph(tiercel, standin, tmp_path):
    wanted = golden_outputs(standin, "moved")
    np.save(tmp_path / "adj_feats.npy", np.stack([wanted["curr_bevfeat"]] * 8, 1))
    folders = [standin / "inputs"] * 9 + [tmp_path] + [standin / "golden/moved"] * 2
    inputs = [f"--input={name}={folder / name}.npy" for name, folder in zip(INPUTS, folders, strict=True)]
    tiercel("graph", standin / FILE, *inputs, "--dump", tmp_path / "out")
    assert_close({name: np.load(tmp_path / "out" / f"{name}.npy") for name in wanted}, wanted, TOLERANCE)


def test_three_dgp_frames_are_one_stream(standin, run, test_data, tmp_path):
    frames = write_dgp_frames(test_data / "dgp_three_frames", tmp_path)
    done, alone = run(*frames, weights=standin), run(frames[2], weights=standin)
    assert [(stream["id"], stream["frame"]) for stream in done.streams] == [("dgp", frame) for frame in range(3)]
    assert all(len(result["meta"]["remapped"]) == 6 for result in done.results)
    assert all(result["detections"] for result in done.results)
    assert np.array_equal(done.outputs["curr_bevfeat"], alone.outputs["curr_bevfeat"])
    assert relative_error(done.outputs["vel_0"], alone.outputs["vel_0"]) > 0.1


def test_names_and_order_do_not_matter(standin, sample, run, tmp_path):
    onnx.save(disguised(onnx.load(standin / FILE)), tmp_path / "other.onnx")
    try:
        assert_same(run(sample, weights=tmp_path / "other.onnx"), run(sample, weights=standin))
    finally:
        (tmp_path / "other.onnx").unlink()  # pytest would keep its 305 MB


def lidar_pose(folder):
    def numbers(key, count):
        rest = (folder / "sample0000.yaml").read_text().split(f"\n{key}:")[1]
        return [float(text) for text in re.findall(r"-?\d[\d.e+-]*", rest)[:count]]

    return quaternion_matrix(numbers("lidar2ego_rotation", 4)), np.array(numbers("lidar2ego_translation", 3))


def test_the_vendors_boxes_are_read_in_the_ego_frame(test_data):
    """The released weights are rarely at hand, so the conversion that their test stands on is checked alone."""
    assert vendor_boxes(test_data / "nuscenes_sample0", "sample0_lidarbox.txt")[0, :3] == pytest.approx(
        [7.3825, 0.2099, 0.8655], abs=1e-3
    )


def vendor_boxes(folder, name):
    """Rows of x, y, z, l, w, h, yaw, score, label, with the centre moved from the lidar's frame to the ego's."""
    boxes, (rotation, translation) = np.loadtxt(folder / name), lidar_pose(folder)
    boxes[:, :3] = boxes[:, :3] @ rotation.T + translation
    boxes[:, 2] += boxes[:, 5] / 2
    return boxes


@pytest.mark.parametrize("name", ["sample0_lidarbox.txt", "sample0_lidarbox_twostage.txt"])
def test_released_weights(run, test_data, tmp_path, name):
    """The vendor's files come from development engines, so they pair up with ours only roughly."""
    if not RELEASED_FOLDER or not (Path(RELEASED_FOLDER) / FILE).is_file():
        pytest.skip(f"BEVDET_WEIGHTS_DIR does not hold the released {FILE}")
    folder = test_data / "nuscenes_sample0"
    path = as_reset(folder / "frame.json", tmp_path) if "twostage" in name else folder / "frame.json"
    got, wanted = (
        box_rows(run(path, weights=RELEASED_FOLDER, score_threshold=0.1).detections),
        vendor_boxes(folder, name),
    )
    paired = np.array([(np.linalg.norm(got[got[:, 10] == b[8], :2] - b[:2], axis=1) < 1).any() for b in wanted])
    assert 90 <= len(got) <= 120
    assert paired[:9].sum() >= 8
    assert paired[wanted[:, 7] >= 0.2].mean() >= 45 / 57
