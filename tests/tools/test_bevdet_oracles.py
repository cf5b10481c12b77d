"""The numpy side of BEVDet, against figures from the deployed model and cases worked out by eye."""

import math
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tools.bevdet import decode
from tools.bevdet.config import CLASSES, HEADS, RELEASED
from tools.bevdet.frame import read_frame
from tools.bevdet.geometry import history_transform, rank_tables, source_pixels
from tools.bevdet.history import History
from tools.demo.config import DEMO
from tools.scenes.world import pose_matrices


def test_oracles_and_scenes_import_no_pytorch():
    modules = "tools.bevdet.decode, tools.bevdet.frame, tools.bevdet.history, tools.demo.evaluate"
    program = f"import sys, {modules}; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2]).returncode == 0


def test_preprocess_picks_the_deployed_pixels():
    rows, columns = source_pixels(RELEASED)
    assert np.array_equal(rows, (50 * (np.arange(256) + 140) + 11) // 22)
    assert np.array_equal(columns, (50 * np.arange(704) + 11) // 22)


def test_rank_tables_have_the_deployed_sizes_on_the_nuscenes_sample():
    frame = Path(os.environ.get("TIERCEL_TEST_DATA", "")) / "nuscenes_sample0" / "frame.json"
    if not frame.is_file():
        pytest.skip("TIERCEL_TEST_DATA does not hold nuscenes_sample0")
    tables = rank_tables(RELEASED, read_frame(frame, RELEASED)[1])
    assert [len(table) for table in tables] == [356_760] * 3 + [13_360] * 2
    assert [table.sum(dtype=np.int64) for table in tables[:3]] == [85_258_978_708, 761_418_836, 2_921_498_691]


def ahead(metres):
    return pose_matrices(np.array([metres, 0.0, 0.0]))


def test_one_cell_driven_shifts_the_history_by_one():
    assert history_transform(RELEASED, ahead(0.8), ahead(0)) == pytest.approx([1, 0, 1, 0, 1, 0], abs=1e-6)


def test_history_starts_at_zero_fills_then_shifts():
    history = History(DEMO)
    maps, _, flag = history.inputs(ahead(0))
    assert flag == 1 and not maps.any()
    for step in (1, 2):
        history.push(np.full((1, *DEMO.bev_shape), step, np.float32), ahead(0.8 * step))
    maps, transforms, flag = history.inputs(ahead(2.4))
    assert flag == 1 and maps[0, :, 0, 0, 0].tolist() == [2] + [1] * 7
    assert transforms[0, :, 2] == pytest.approx([1] + [2] * 7)
    assert history.inputs(ahead(0), reset=True)[2] == 0


def test_overlap_of_a_square_and_itself_turned_is_an_octagon():
    square = decode.Footprint(3, 4, 2, 2, 0.3)
    assert decode.overlap(square, square._replace(yaw=0.3 + math.pi / 4)) == pytest.approx(8 * (math.sqrt(2) - 1))


@pytest.mark.parametrize(("label", "survivors"), [("car", 2), ("traffic_cone", 1)])
def test_nms_scales_boxes_by_class(label, survivors):
    heads = {name: np.zeros((1, channels, 128, 128), np.float32) for name, channels in HEADS.items()}
    heads["heatmap"][:] = -9
    heads["rot"][0, 1] = 1
    heads["heatmap"][0, CLASSES.index(label), 64, [70, 72]] = 2, 1  # one-metre cubes, 1.6 m apart
    boxes = decode.boxes(RELEASED, list(heads.values()))
    assert len(boxes) == survivors
    assert boxes[0] == pytest.approx([4.8, 0, 0, 1, 1, 1, 0, 0, 0, 1 / (1 + math.exp(-2)), CLASSES.index(label)])
