"""A rendered drive gives the same boxes in every form."""

import json

import numpy as np
import pytest

from tests.conftest import ROOT
from tools.drives.bag import messages_of
from tools.drives.recording import quaternion_wxyz, read_recording
from tools.drives.tables import write_tables

LENGTH = 3
DEMO = ["--weights", "demo", "--threads", 1]


def boxes(text):
    return [json.loads(line)["detections"] for line in text.splitlines()]


def copy_demo(folder, edit):
    (folder / "images").symlink_to(ROOT / "demo/drive/images")
    for index, path in enumerate(sorted((ROOT / "demo/drive").glob("*.json"))[:LENGTH]):
        frame = json.loads(path.read_text())
        frame["stream"]["reset"] = index == 0  # as at the start of any scene
        for camera in frame["calibration"]["cameras"].values():
            camera["T_ref_from_camera"] = edit(camera["T_ref_from_camera"])
        (folder / path.name).write_text(json.dumps(frame))
    return folder


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    return copy_demo(tmp_path_factory.mktemp("rendered"), list)


@pytest.fixture(scope="module")
def frames(tmp_path_factory):
    """With the rig in quaternions, as the other forms must hold it: a matrix would differ in float32's last bit."""

    def as_quaternion(matrix):
        return {"translation": [row[3] for row in matrix[:3]], "rotation_wxyz": quaternion_wxyz(np.array(matrix))}

    return copy_demo(tmp_path_factory.mktemp("frames"), as_quaternion)


@pytest.fixture(scope="module")
def wanted(tiercel, frames):
    found = boxes(tiercel("run", "bevdet", *sorted(frames.glob("*.json")), *DEMO).stdout)
    assert min(map(len, found)) >= 5
    return found


@pytest.mark.parametrize("form", ["frames", "tables", "mcap", "sqlite3"])
def test_the_same_boxes_as_its_frame_files(tiercel, bag, rendered, frames, wanted, tmp_path, form):
    drive = frames
    if form == "tables":
        write_tables(drive := tmp_path / "tables", {"scene": rendered})
    elif form != "frames":
        drive = bag(messages_of(read_recording(rendered), raw=form == "sqlite3"), storage=form)
    tiercel("replay", "bevdet", drive, *DEMO, "--out", tmp_path / "out.jsonl")
    assert boxes((tmp_path / "out.jsonl").read_text()) == wanted
