"""Which of a drive's cameras serves as which of a model's, and `tiercel info DRIVE`."""

import json
from dataclasses import replace

import pytest

from tests.conftest import ROOT
from tests.drives.samples import EIGHT, SIX, assert_recording, problems, small_recording, weaknesses, without
from tests.models.meteor.runs import WEIGHTS
from tools.drives.bag import messages_of
from tools.drives.recording import Recording

IMAGES = "/sensing/camera/camera{}/image_raw/compressed"


def renamed(messages, names):
    def rename(topic):
        return topic.replace(f"camera{topic[22]}/", f"{names[int(topic[22])]}/") if "/sensing" in topic else topic

    return [message._replace(topic=rename(message.topic)) for message in messages]


def sources(facts, model="bevdet"):
    return {slot["camera"]: (slot["source"], slot.get("by")) for slot in facts[model]["mapping"]}


def test_info_shows_the_mapping_by_direction(tiercel, info, bag, messages, recording):
    path = bag(messages).parent
    facts = info(path)
    assert (facts["kind"], facts["pose"], facts["speed"]) == (
        "ROS 2 bag",
        "/tf, base_link in map",
        "/localization/kinematic_state",
    )
    assert facts["scenes"] == [{"name": "bag", "frames": 6, "duration_s": 0.5}]
    assert facts["cameras"][1]["position"] == pytest.approx(recording.rig["CAM_FRONT"].ego_from_camera[:3, 3], abs=5e-4)
    assert sources(facts) == {name: (IMAGES.format(number), "direction") for number, name in enumerate(SIX)}
    assert sources(facts, "meteor")["CAM_BACK_WIDE"] == (IMAGES.format(4), "direction")
    assert sources(facts, "meteor")["CAM_BACK_NARROW"] == (None, None)
    assert [(facts[model]["frames"], problems(facts, model)) for model in ("bevdet", "meteor")] == [(6, [])] * 2
    assert f"- camera: CAM_FRONT, source: {IMAGES.format(1)}, by: direction\n" in tiercel("info", path).stdout


def test_info_maps_to_the_cameras_that_the_models_have(info):
    facts = info(ROOT / "demo/drive")
    assert list(sources(facts)) == info("bevdet", "--weights", "demo")["cameras"]
    assert list(sources(facts, "meteor")) == info("meteor", "--weights", WEIGHTS)["cameras"]


def test_info_shows_what_is_missing(info, bag, messages):
    facts = info(bag(without(messages, "camera4/", "camera0/camera_info", "kinematic", "/tf") + messages[:1]))
    found = problems(facts, "meteor")
    assert found[0] == f"{IMAGES.format(0)} has no intrinsics; --calibration can give them"
    assert found[1].startswith("no camera was found for CAM_BACK_WIDE; --cameras NAME=SOURCE chooses among /sensing")
    assert found[2:] == ["the drive has no speed, nor times and poses to derive it from"]
    assert weaknesses(facts) == ["bag.mcap: frames without a pose, and so without velocities: 6 of 6"]
    assert facts["meteor"]["frames"] == 0


def test_info_names_a_rig_far_from_the_training_one(info, bag, recording):
    raised = recording.rig["CAM_BACK"].ego_from_camera.copy()
    raised[2, 3] += 1.5
    rig = recording.rig | {"CAM_BACK": replace(recording.rig["CAM_BACK"], ego_from_camera=raised)}
    facts = info(bag(messages_of(Recording(rig, recording.frames))))
    assert any(weakness.startswith("CAM_BACK is moved by 1.") for weakness in problems(facts, runs=True))
    assert facts["bevdet"]["frames"] == 6
    zoomed = rig | {
        "CAM_FRONT": replace(
            rig["CAM_FRONT"], intrinsics=rig["CAM_FRONT"].intrinsics * [[1.7, 1, 1], [1, 1.7, 1], [1, 1, 1]]
        )
    }
    facts = info(bag(messages_of(Recording(zoomed, recording.frames)), "zoomed"))
    assert any(text.startswith("CAM_FRONT_WIDE has ") for text in problems(facts, "meteor", runs=True))


def test_words_in_topics_name_cameras(read, info, bag, messages, recording):
    names = ["left_front", "forward", "frontRight", "rear-left", "Rear", "CAM_BACK_RIGHT"]
    path = bag(renamed(messages, names))
    assert {by for _, by in sources(info(path)).values()} == {"name"}
    assert_recording(read(path).frames, recording)


def test_narrow_cameras_are_told_by_their_lens(read, bag, tmp_path):
    recording = small_recording(tmp_path, 2, "demo8")
    messages = list(messages_of(recording))
    assert_recording(read(bag(sorted(messages, key=lambda m: m.topic, reverse=True)), cameras=EIGHT).frames, recording)
    frames = read(bag(without(messages, "camera6/"), "seven"), cameras=EIGHT).frames
    assert list(frames[0]["cameras"]) == [name for name in EIGHT if name != "CAM_FRONT_NARROW"]


def test_a_name_that_disagrees_with_the_direction_is_pointed_out(read, bag, messages):
    said = read(bag(renamed(messages, ["front_right", "front", "front_left", "a", "b", "c"]))).messages
    assert said.count("are cameras swapped") == 2


def test_the_user_overrides_and_the_rest_is_still_found(info, bag, messages):
    found = sources(info(bag(messages), "--cameras", f"cam_front = camera4, CAM_BACK={IMAGES.format(1)}"))
    assert found["CAM_FRONT"] == (IMAGES.format(4), "--cameras")
    assert found["CAM_BACK"] == (IMAGES.format(1), "--cameras")
    assert found["CAM_BACK_LEFT"] == (IMAGES.format(3), "direction")


def test_a_model_without_a_rig_takes_what_it_is_told_and_needs_no_calibration(read, bag, messages):
    path = bag(without(messages, "camera_info", "/tf"))
    assert list(read(path, cameras=()).frames[0]["cameras"]) == [IMAGES.format(number) for number in range(6)]
    assert list(read(path, cameras=(), camera_map="image=camera3").frames[0]["cameras"]) == ["image"]


@pytest.mark.parametrize(
    ("words", "fault"),
    [
        (["--cameras", "CAM_FRNT=camera1"], "unknown camera 'CAM_FRNT'; did you mean 'CAM_FRONT'?"),
        (["--cameras", "CAM_FRONT=camera9"], "'camera9' names none of the drive's cameras, which are /sensing"),
        (["--cameras", "CAM_FRONT=camera"], "'camera' names several"),
        (["--cameras", "CAM_FRONT"], "--cameras takes NAME=SOURCE"),
        (["--cameras", "CAM_FRONT=camera1,CAM_FRONT=camera2"], "CAM_FRONT is given twice"),
        (["--cameras", "CAM_FRONT=camera1", "--cameras", "CAM_BACK=camera4"], "give it once, with commas"),
        (["--sync-ms", "0"], "--sync-ms takes a whole number from 1"),
        (["--odometry", "/none"], "unknown odometry topic '/none'"),
    ],
)
def test_bad_flags_are_named(tiercel, bag, messages, words, fault):
    assert fault in tiercel("info", bag(messages), *words, code=2).stderr


def test_info_tells_a_drive_from_a_model(tiercel, tmp_path):
    assert "cannot read 'no/such'" in tiercel("info", "no/such", code=2).stderr
    assert "did you mean 'bevdet'?" in tiercel("info", "bevdt", code=2).stderr
    assert "--odometry goes with a DRIVE" in tiercel("info", "--odometry", "/a", code=2).stderr
    assert json.loads(tiercel("info", ".", "--json", cwd=ROOT / "demo/drive").stdout)["kind"] == "frame files"


def test_info_lists_more_cameras_than_a_frame_can_hold(info, bag, messages):
    front = [message for message in messages if "camera1/" in message.topic]
    more = [m._replace(topic=m.topic.replace("camera1/", f"spare{i}/")) for i in range(30) for m in front]
    assert len(info(bag(messages + more))["cameras"]) == 36
