"""Each allocation of loading and running a model fails in turn: fail_allocations.c says what must come of it."""

import json

import pytest

from tests.conftest import ROOT, Command
from tests.models.bevdet.conftest import frame, images, network, weights  # noqa: F401
from tests.models.bevdet.runs import pose
from tests.models.meteor.conftest import frame as meteor_frame  # noqa: F401
from tests.models.meteor.runs import WEIGHTS
from tools.sam3.frame import frame_about, write_picture


@pytest.fixture
def fail_allocations(tiercel, tmp_path):
    """Under AddressSanitizer arenas share no blocks, so many more places can fail there."""
    program = Command(tiercel.path.parent / "tests/fail_allocations")

    def run(model, *frames, **settings):
        paths = [tmp_path / f"given{number}.json" for number in range(len(frames))]
        for path, content in zip(paths, frames, strict=True):
            path.write_text(json.dumps(content))
        words = [f"{name}={value}" for name, value in settings.items()]
        counts = json.loads(program(1, model, *words, *paths, timeout=1500).stdout)
        print(counts)
        assert counts["failed"] > 300

    return run


def test_bevdet(fail_allocations, weights, frame):  # noqa: F811
    paths = [frame(i, shift=0.1 * i, id="é", T_world_from_ego=pose(i), params={"score_threshold": 0.2}) for i in (0, 1)]
    frames = [json.loads(path.read_text()) for path in paths]
    frames[1]["images"]["CAM_BACK"] = str(ROOT / "demo/drive/images/000_CAM_BACK.jpg")
    fail_allocations("bevdet", *frames, weights=weights, outputs="detections,raw")


def test_meteor(fail_allocations, meteor_frame):  # noqa: F811
    fail_allocations("meteor", meteor_frame(id="car", pose=[0, 0, 0]), weights=WEIGHTS, heads=True)


def test_sam3(fail_allocations, sam3_weights, tmp_path):
    fail_allocations("sam3", frame_about(write_picture(tmp_path / "picture.png")), weights=sam3_weights)


def test_sam3s_tracker(fail_allocations, tracker_weights, clip):
    prompts = ["car", {"points": [[40, 30]], "name": "car"}]
    frames = [{"image": str(image), "prompts": prompts, "stream": {"id": "a"}} for image in clip[:2]]
    fail_allocations("sam3", *frames, weights=tracker_weights, track=True, outputs="polygons,mask_logits")
