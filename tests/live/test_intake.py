"""Messages that come one at a time make the frames that their bag does. Time is simulated, and there is no DDS."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tests.drives.samples import (
    CHORD_SPEED,
    DELAYS_MS,
    MOTION,
    MS,
    SIX,
    first,
    lacking,
    near,
    pose_at,
    staggered,
    without,
    write_mcap,
)
from tests.drives.test_motion import jumped
from tests.live.playing import BACK, FRONT, lengthened
from tools.drives.bag import Message, compressed_image, header, messages_of, stamped_twist, transforms
from tools.drives.recording import START_NS

PERIOD = 100 * MS


def by_arrival(messages):
    return sorted(messages, key=lambda message: (message.topic != "/tf_static", message.time_ns))


def delayed(messages, part, delay_ns):
    return by_arrival(m._replace(time_ns=m.time_ns + delay_ns) if part in m.topic else m for m in messages)


def restamped(message, time_ns):
    return message._replace(content=replace(message.content, header=header(time_ns, message.content.header.frame_id)))


def image_at(messages, topic, index):
    return next(i for i, m in enumerate(messages) if (m.topic, m.time_ns) == (topic, START_NS + index * PERIOD))


def given(frames):
    """What a model gets of each."""
    return [{key: frame[key] for key in ("time_ns", "cameras", "absent", "pose", "speed")} for frame in frames]


def lateness_ms(frames):
    return [(frame["due_ns"] - frame["time_ns"]) / MS for frame in frames]


@pytest.fixture
def play(read, tmp_path):
    return lambda messages, *words, **options: read(
        write_mcap(tmp_path / "live.mcap", messages), *words, live=1, **options
    )


@pytest.fixture
def replayed(read, tmp_path):
    return lambda messages, **options: given(read(write_mcap(tmp_path / "bag.mcap", messages), **options).frames)


@pytest.fixture(scope="module")
def drive(recording):
    return lengthened(recording, 50)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("options", [{}, {"parity": 1}])
def test_a_frame_is_the_bags_as_soon_as_its_last_image_is_there(play, replayed, drive, raw, options):
    messages = list(messages_of(drive, raw))
    frames, said = play(messages, **options)
    assert given(frames) == replayed(messages, **options)
    assert (lateness_ms(frames), said) == ([0] * 50, "")
    assert {frame["world_frame"] for frame in frames} == {"map"}


def test_cameras_that_fire_in_turn(play, replayed, drive):
    messages = by_arrival(messages_of(staggered(drive, DELAYS_MS)))
    frames = play(messages).frames
    assert given(frames) == replayed(messages)
    assert lateness_ms(frames) == [max(DELAYS_MS.values())] * 50


def test_a_camera_whose_images_take_longer_is_awaited(play, replayed, drive):
    messages = list(messages_of(drive))
    frames = play(delayed(messages, BACK, 250 * MS)).frames
    assert given(frames)[1:] == replayed(messages)[1:]
    assert lateness_ms(frames)[1:] == [250] * 49


@pytest.mark.parametrize("camera", ["CAM_FRONT", "CAM_BACK"])
@pytest.mark.parametrize("delays", [{}, DELAYS_MS], ids=["together", "in turn"])
def test_a_dead_camera_is_awaited_once(play, replayed, drive, camera, delays):
    messages = by_arrival(messages_of(lacking(staggered(drive, delays), camera, range(5, 45))))
    frames, wanted = play(messages).frames, replayed(messages)
    assert given(frames[:45]) == wanted[:45]
    assert frames[45]["absent"] in ([], [camera])  # It is not awaited before it has been heard again.
    assert given(frames[46:]) == wanted[46:]
    late = lateness_ms(frames)
    assert max(late[5:7]) <= 120
    assert max(late[7:]) <= max(delays.values(), default=0)


def test_one_lost_image_costs_no_other(play, replayed, drive):
    messages = list(messages_of(lacking(lacking(drive, "CAM_BACK", [9]), "CAM_FRONT", [20])))
    assert given(play(messages).frames) == replayed(messages)


def test_all_cameras_pause(play, replayed, drive):
    messages = list(messages_of(drive))
    paused = [m._replace(time_ns=m.time_ns + 30 * 10**9 * (m.time_ns > START_NS + 2 * 10**9)) for m in messages]
    assert given(play(paused).frames) == replayed(messages)


@pytest.mark.parametrize("length", [3, 25])
@pytest.mark.parametrize("cameras", [SIX, ["CAM_FRONT"]], ids=len)
def test_a_bag_that_loops(play, replayed, drive, length, cameras):
    lap = list(messages_of(first(drive, length)))
    frames = play(
        [m._replace(time_ns=m.time_ns + k * length * PERIOD) for k in range(3) for m in lap], cameras=cameras
    ).frames
    assert given(frames) == 3 * replayed(lap, cameras=cameras)
    assert [frame["restarts"] for frame in frames] == [k for k in range(3) for _ in range(length)]


@pytest.mark.parametrize("topic", [FRONT, BACK])
@pytest.mark.parametrize("error_s", [-1000, -1, 1, 1000])
def test_a_wild_stamp_costs_its_own_image(play, replayed, drive, topic, error_s):
    messages = list(messages_of(drive))
    wild = image_at(messages, topic, 20)
    wanted = replayed(messages[:wild] + messages[wild + 1 :])
    messages[wild] = restamped(messages[wild], messages[wild].time_ns + error_s * 10**9)
    frames = play(messages).frames
    assert given(frames) == wanted
    assert frames[-1]["restarts"] == 0


def test_a_damaged_image_costs_its_frame(play, replayed, drive):
    messages = list(messages_of(drive))
    wanted, at = replayed(messages), image_at(messages, BACK, 7)
    messages[at] = messages[at]._replace(content=compressed_image(messages[at].content.header, b"\xff\xd8 no picture"))
    frames = play(messages).frames
    assert BACK in frames.pop(7)["error"]
    assert given(frames) == wanted[:7] + wanted[8:]


@pytest.mark.parametrize("offset_s", [-37, 5])
def test_a_cameras_clock_offset_is_taken_out(play, replayed, drive, offset_s):
    messages = list(messages_of(drive))
    frames, said = play([restamped(m, m.time_ns + offset_s * 10**9) if m.topic == BACK else m for m in messages])
    assert given(frames[-25:]) == replayed(messages)[-25:]
    assert f"the clock of {BACK} is {abs(offset_s)}.00 s {'ahead' if offset_s > 0 else 'behind'}" in said


def test_a_new_calibration_is_followed(play, drive):
    def refocused(message):
        if "camera_info" not in message.topic or message.time_ns < START_NS + 10 * PERIOD:
            return message
        return message._replace(content=replace(message.content, k=message.content.k * [1.1, 1, 1, 1, 1.1, 1, 1, 1, 1]))

    frames = play(map(refocused, messages_of(drive))).frames
    focal = drive.rig["CAM_BACK"].intrinsics[0, 0]
    assert [f["cameras"]["CAM_BACK"]["intrinsics"][0] for f in frames] == pytest.approx(
        [focal] * 10 + [1.1 * focal] * 40
    )


def test_a_plain_topic_stands_for_its_transports(play, replayed, drive):
    raw = list(messages_of(first(drive, 3), raw=True))
    other = [m._replace(topic=f"{m.topic}/compressed") for m in raw if m.topic.endswith("image_raw")]
    assert given(play(by_arrival(raw + other), camera_map="CAM_BACK=camera4").frames) == replayed(raw)


def test_the_order_of_discovery_does_not_choose_between_equal_cameras(play, drive):
    messages = list(messages_of(first(drive, 3)))
    twin = [m._replace(topic=m.topic.replace("camera4", "camera9")) for m in messages if "camera4" in m.topic]
    twin = [restamped(m, m.time_ns + MS) for m in twin]  # Its frames can be told by their times.
    alone = given(play(messages).frames)
    assert given(play(by_arrival(messages + twin)).frames) == alone
    assert given(play(by_arrival(twin + messages)).frames) == alone


@pytest.mark.parametrize(
    ("left_out", "options", "told"),
    [
        ("image", {}, "no node in this domain publishes images"),
        ("camera4/image", {}, "no camera was found for CAM_BACK; --cameras"),
        ("camera4/camera_info", {}, "camera4/image_raw/compressed has no intrinsics"),
        ("/tf", {}, "nothing has come on /tf_static"),
        ("nothing", {"odometry": "/odom"}, "--odometry: unknown odometry topic '/odom'"),
        ("nothing", {"cameras": ()}, "--cameras must choose one camera among"),
    ],
)
def test_it_says_what_it_waits_for(play, messages, left_out, options, told):
    frames, said = play(without(messages, left_out), code=2, **options)
    assert told in said
    assert frames == [] or "cameras" in options


def test_video_is_refused_by_name(play, messages):
    video = [
        m._replace(content=compressed_image(m.content.header, b"\0\0\1", "h264")) if m.topic == BACK else m
        for m in messages
    ]
    assert f"{BACK}: it is video, which is read only from a bag" in play(video, code=2).messages


# ---- Motion, over more seconds than are kept

LONG = 150
POSE_TIMES = range(START_NS - 200 * MS, START_NS + LONG * PERIOD, 20 * MS)


def on_tf(links):
    return [Message("/tf", time, transforms(time, links(time))) for time in POSE_TIMES]


MOTIONS = {
    "jump": lambda: on_tf(lambda t: [("map", "base_link", jumped(t))]),
    "correction": lambda: on_tf(
        lambda t: [("map", "odom", jumped(t, pose=np.eye(4))), ("odom", "base_link", pose_at(t))]
    ),
    "twist": lambda: [
        Message("/twist", t, stamped_twist("TwistStamped", header(t, "base_link"), MOTION.speed, MOTION.yaw_rate))
        for t in POSE_TIMES
    ],
}


@pytest.fixture(scope="module")
def one_camera(recording):
    """Its images come a little after the poses of their time."""
    messages = [m for m in messages_of(lengthened(recording, LONG)) if "camera1/" in m.topic or m.topic == "/tf_static"]
    return delayed(messages, "camera1/", MS)


@pytest.mark.parametrize("source", MOTIONS)
def test_the_motion_has_no_seams(play, one_camera, source):
    frames = play(by_arrival(one_camera + MOTIONS[source]()), cameras=["CAM_FRONT"]).frames
    origin = np.reshape(frames[0]["pose"], (4, 4)) @ np.linalg.inv(pose_at(START_NS))
    assert [frame["pose"] for frame in frames] == [near(origin @ pose_at(frame["time_ns"]), 1e-4) for frame in frames]
    speed, world = (MOTION.speed, "") if source == "twist" else (CHORD_SPEED, "map")
    assert [frame["speed"] for frame in frames] == pytest.approx([speed] * LONG)
    assert frames[-1]["world_frame"] == world
    if world:
        assert frames[-1]["world_pose"] == near(jumped(frames[-1]["time_ns"]))


def test_a_pose_that_is_late_is_awaited_and_one_that_has_stopped_is_not(play, one_camera):
    poses = [m for m in on_tf(lambda t: [("map", "base_link", pose_at(t))]) if m.time_ns < START_NS + 50 * PERIOD]
    frames = play(delayed(one_camera + poses, "/tf", 150 * MS), cameras=["CAM_FRONT"]).frames
    # Each pose is extrapolated, and 3 cm off in this bend. The steps between them must not be.
    for before, after in pairwise(frames[2:50]):
        step = np.linalg.inv(np.reshape(before["pose"], (4, 4))) @ np.reshape(after["pose"], (4, 4))
        assert step.ravel().tolist() == near(np.linalg.inv(pose_at(START_NS)) @ pose_at(START_NS + PERIOD), 3e-3)
    assert [frame["pose"] for frame in frames[52:]] == [None] * (len(frames) - 52)
    assert set(lateness_ms(frames[53:])) == {1}


def test_a_localiser_that_restarts_in_another_frame_is_followed(play, one_camera):
    poses = on_tf(lambda t: [("odom" if t < START_NS + 50 * PERIOD else "map", "base_link", pose_at(t))])
    frames = play(by_arrival(one_camera + poses), cameras=["CAM_FRONT"]).frames
    assert [frame["world_frame"] for frame in frames[:50] + frames[55:]] == ["odom"] * 50 + ["map"] * (LONG - 55)
    assert frames[-1]["world_pose"] == near(pose_at(frames[-1]["time_ns"]))


def test_a_tree_of_ever_new_frames_is_cut_down_to_the_vehicles(play, one_camera):
    def links(t):
        return [("map", "base_link", pose_at(t)), *(("map", f"object{t}_{i}", np.eye(4)) for i in range(7))]

    frames = play(by_arrival(one_camera + on_tf(links)), cameras=["CAM_FRONT"]).frames
    assert [frame["pose"] for frame in frames] == [near(pose_at(START_NS + i * PERIOD)) for i in range(LONG)]
