"""The renderer's pictures must agree with its ground truth, since the demo model is scored against it."""

import itertools
import json
import math
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from tools.bevdet.decode import Footprint, overlap
from tools.scenes import shapes
from tools.scenes.drive import truth_path, write_drive
from tools.scenes.render import Renderer
from tools.scenes.rig import PRESETS, Camera, load_rig, perturbed, resized
from tools.scenes.street import street
from tools.scenes.world import FRAME_INTERVAL_S, Body, Motion, pose_matrices

DEMO = Path(__file__).resolve().parents[2] / "demo"
SMALL_RIG = resized(load_rig("demo6"), (352, 198))
# 1.5 m above the ego's origin, looking ahead.
AHEAD = Camera(
    np.array([[400.0, 0, 320], [0, 400, 180], [0, 0, 1]]),
    np.array([[0.0, 0, 1, 0], [-1, 0, 0, 0], [0, -1, 0, 1.5], [0, 0, 0, 1]]),
    (640, 360),
)


def bus(x, y, yaw=0.0):
    return Body(shapes.bus().instance((200, 0, 0)), Motion(x, y, yaw), "bus")


def car(x, y):
    return Body(shapes.car("saloon").instance((0, 0, 200)), Motion(x, y, 0), "car")


def staged(*bodies, supersample=1):
    scene = replace(street(0, 1), ego=Motion(0, 0, 0), bodies=list(bodies))
    return Renderer(scene).frame(0, {"ahead": AHEAD}, supersample)


def test_the_seed_alone_decides_the_picture():
    first, again, other = (Renderer(street(seed, 3)).frame(2, SMALL_RIG) for seed in (5, 5, 6))
    assert first.objects == again.objects
    for name in SMALL_RIG:
        assert np.array_equal(first.images[name], again.images[name])
        assert not np.array_equal(first.images[name], other.images[name])


@pytest.mark.parametrize("supersample", [1, 3])
def test_a_box_lands_where_a_pinhole_puts_it(supersample):
    # Side on, with its near side 20 m away: 20 pixels a metre. It is 10.5 m long, 3.05 m high and 2 m to the left.
    rows, columns = np.nonzero(staged(bus(21.25, 2, math.pi / 2), supersample=supersample).instances["ahead"])
    assert [columns.min() - 0.5, columns.max() + 0.5] == pytest.approx([320 - 145, 320 + 65], abs=0.6)
    assert [rows.min() - 0.5, rows.max() + 0.5] == pytest.approx([180 - 31, 180 + 30], abs=0.6)


def test_paint_is_in_opencv_channel_order():
    blue, _, red = staged(bus(21.25, 0, math.pi / 2)).images["ahead"][190, 320].tolist()
    assert red > 3 * blue


@pytest.mark.parametrize("rig_name", ["demo6", "demo8", "meteor"])
def test_every_object_pixel_looks_into_its_box(rig_name):
    rig = resized(perturbed(load_rig(rig_name), 3), (384, 216))
    frame, checked = Renderer(street(3, 4)).frame(3, rig), 0
    for (name, camera), (index, item) in itertools.product(rig.items(), enumerate(frame.objects)):
        v, u = np.nonzero(frame.instances[name] == index + 1)
        box_from_camera = np.linalg.inv(pose_matrices(np.array([*item.center[:2], item.yaw]))) @ camera.ego_from_camera
        rays = (box_from_camera[:3, :3] @ np.linalg.inv(camera.intrinsics) @ [u, v, np.ones_like(u)]).T
        eye = box_from_camera[:3, 3] - [0, 0, item.center[2]]
        one_pixel = (np.linalg.norm(eye) + item.size[0]) / camera.intrinsics[1, 1]
        half = np.array(item.size) / 2 + one_pixel
        entries, exits = np.sort([(-half - eye) / rays, (half - eye) / rays], 0)
        assert (np.maximum(entries.max(1), 0) <= exits.min(1)).all(), (name, item)
        checked += len(u)
    assert checked > 5000


def test_visibility_is_the_unhidden_share():
    def visibility(*others):
        return staged(car(30, 0), *others).objects[0].visibility

    assert visibility() == 1
    assert visibility(bus(15, 0, math.pi / 2)) == 0
    assert visibility(bus(15, 5.25, math.pi / 2)) == pytest.approx(0.5, abs=0.06)
    assert visibility(bus(45, 0, math.pi / 2)) == 1
    assert staged(car(-30, 0)).objects[0].visibility == 0


@pytest.mark.parametrize("bus_x", [8.0, 11.0])
def test_a_car_hides_the_far_end_of_a_bus_whose_centre_is_nearer(bus_x):
    hidden, in_front = staged(bus(bus_x, 4.2), car(bus_x + 1.5, 1.8)).objects
    assert math.hypot(*hidden.center[:2]) < math.hypot(*in_front.center[:2])
    assert in_front.visibility == 1
    assert hidden.visibility < 1


def test_velocity_is_over_the_ground_in_ego_axes():
    renderer = Renderer(street(369, 10))
    frames = [renderer.frame(index, {}) for index in (6, 7, 8)]
    before, after = (
        {item.id: pose_matrices(frame.ego_pose) @ [*item.center, 1] for item in frame.objects} for frame in frames[::2]
    )
    followed = [item for item in frames[1].objects if item.id in before and item.id in after]
    assert abs(frames[1].ego_pose[2]) > 0.1
    assert {math.hypot(*item.velocity) > 2 for item in followed} == {False, True}
    for item in followed:
        in_world = (after[item.id] - before[item.id]) / (2 * FRAME_INTERVAL_S)
        in_ego = np.linalg.inv(pose_matrices(frames[1].ego_pose)) @ in_world
        assert item.velocity == pytest.approx(in_ego[:2], abs=0.02)


@pytest.mark.parametrize("seed", range(3))
def test_nothing_collides(seed):
    renderer = Renderer(street(seed, 6))
    for index in range(6):
        boxes = [Footprint(*o.center[:2], *o.size[:2], o.yaw) for o in renderer.frame(index, {}).objects]
        assert len(boxes) > 10
        ego = Footprint(1.4, 0, 4.6, 1.9, 0)
        assert max(overlap(a, b) for a, b in itertools.combinations([ego, *boxes], 2)) < 1e-9


@pytest.mark.parametrize("preset", sorted(path.stem for path in PRESETS.glob("*.json")))
def test_preset_cameras_face_the_way_their_names_say(preset):
    for name, camera in load_rig(preset).items():
        rotation = camera.ego_from_camera[:3, :3]
        assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-4)
        assert np.linalg.det(rotation) > 0 and rotation[2, 1] < -0.8 and camera.ego_from_camera[2, 3] > 1
        forward, left = rotation[:2, 2]
        assert (forward > 0.3, forward < -0.3) == ("FRONT" in name, "BACK" in name)
        assert (left > 0.3, left < -0.3) == ("LEFT" in name, "RIGHT" in name)


@pytest.mark.parametrize(
    ("folder", "seed", "frames", "rig"), [("drive", 369, 10, "demo6"), ("eight_cameras", 236, 1, "demo8")]
)
def test_shipped_frames_are_what_the_renderer_makes(tmp_path, folder, seed, frames, rig):
    shipped, fresh = DEMO / folder, tmp_path / folder
    write_drive(fresh, seed, frames, load_rig(rig))
    names = [f"{index:03d}.json" for index in range(frames)]
    assert sorted(path.name for path in shipped.glob("*.json")) == names
    truths = [json.loads(truth_path(drive).read_text()) for drive in (shipped, fresh)]
    for name in names:
        frame = json.loads((shipped / name).read_text())
        assert frame == json.loads((fresh / name).read_text())
        assert len(truths[0][name]) > 10
        for old, new in zip(truths[0][name], truths[1][name], strict=True):
            assert old["label"] == new["label"]
            assert old["center"] + old["velocity"] == pytest.approx(new["center"] + new["velocity"], abs=0.002)
        for image in frame["images"].values():
            # The shipped pictures are supersampled, so edges differ.
            assert cv2.absdiff(cv2.imread(str(shipped / image)), cv2.imread(str(fresh / image))).mean() < 6


def test_bad_requests_are_named_and_overwrite_nothing(tmp_path):
    (tmp_path / "000.json").write_text("{}")
    with pytest.raises(ValueError, match="not empty"):
        write_drive(tmp_path, 0, 1, SMALL_RIG)
    assert (tmp_path / "000.json").read_text() == "{}"
    with pytest.raises(ValueError, match="frames must be"):
        write_drive(tmp_path / "new", 0, 0, SMALL_RIG)
    with pytest.raises(ValueError, match="one of demo6, demo8, meteor"):
        load_rig("demo7")
    with pytest.raises(ValueError, match="needs 3x3 'intrinsics'"):
        load_rig(str(tmp_path / "000.json"))
