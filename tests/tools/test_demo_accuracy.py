"""Known answers for the whole BEVDet chain: calibration, pooling, history, decode and NMS, through the command."""

import os
from pathlib import Path

import pytest

from tools.demo import evaluate
from tools.demo.config import FIRST_TRAINING_SEED
from tools.demo.score import VEHICLES, score

ROOT = Path(__file__).resolve().parents[2]
TIERCEL = Path(os.environ.get("TIERCEL_BIN", ROOT / "build" / "tiercel"))


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    assert max(evaluate.TEST_SEEDS) < FIRST_TRAINING_SEED
    assert TIERCEL.is_file(), f"no program at {TIERCEL}: run make, or set TIERCEL_BIN"
    return evaluate.render_drives(tmp_path_factory.mktemp("drives"))


@pytest.fixture(scope="module")
def outcomes(drives):
    return evaluate.run(TIERCEL, drives)


def assert_accurate(vehicles):
    assert vehicles.recall >= 0.85, f"recall is low: {vehicles}"
    assert vehicles.precision >= 0.85, f"precision is low: {vehicles}"
    assert vehicles.axis_error_deg < 15, f"headings are off: {vehicles}"


def test_vehicles_are_found(outcomes):
    vehicles = score(outcomes, VEHICLES)
    assert vehicles.objects > 800
    assert_accurate(vehicles)


def test_pedestrians_are_found(outcomes):
    pedestrians = score(outcomes, {"pedestrian"})
    assert pedestrians.objects > 200
    assert pedestrians.recall >= 0.7 and pedestrians.precision >= 0.7, pedestrians


def test_vehicles_are_found_in_the_shipped_drive():
    """Its pictures are larger than the model's source size, so this also covers the resize and the scaling of K."""
    assert_accurate(score(evaluate.run(TIERCEL, [ROOT / "demo" / "drive"]), VEHICLES))


@pytest.mark.parametrize("spoil", [evaluate.reset_every_frame, evaluate.inverted_poses])
def test_velocity_needs_history_and_true_poses(drives, outcomes, spoil):
    sound, spoiled = score(outcomes, VEHICLES), score(evaluate.run(TIERCEL, drives, spoil), VEHICLES)
    assert sound.moving > 200
    assert spoiled.velocity_error > 2 * sound.velocity_error, (sound, spoiled)


def test_swapping_two_calibrations_fails_the_accuracy_test(drives):
    swapped = score(evaluate.run(TIERCEL, drives, evaluate.swapped_cameras), VEHICLES)
    with pytest.raises(AssertionError, match=r"(recall|precision) is low"):
        assert_accurate(swapped)
