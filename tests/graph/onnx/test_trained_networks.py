"""Trained networks from the hub, as PyTorch's exporters write them, on real photographs."""

import itertools

import numpy as np
import onnxruntime
import pytest
import yaml
from PIL import Image

from tests.models.bevdet.runs import assert_close
from tools.bevdet.geometry import quaternion_matrix
from tools.networks.catalog import NETWORKS, OPSETS, TRAINED, ZOO, graph_path

pytestmark = pytest.mark.full

PHOTOS = ["nuscenes_sample0/CAM_FRONT.jpg", "dgp_three_frames/rgb/CAMERA_01/15616458249936530.jpg"]
COCO_CAR = 3


@pytest.fixture(scope="module")
def folder(standins):
    return standins / "networks"


@pytest.mark.parametrize("exporter", OPSETS)
@pytest.mark.parametrize("name", TRAINED)
def test_it_matches_onnx_runtime(run, folder, test_data, name, exporter):
    network, path = NETWORKS[name], graph_path(folder, name, exporter)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    run.flags = ["--device", "cpu"]
    for photo in PHOTOS:
        pixels = network.pixels(Image.open(test_data / photo))
        wanted = dict(zip(network.outputs, session.run(network.outputs, {"pixels": pixels}), strict=True))
        got = run(path, pixels=pixels)
        assert_close(got, wanted, 1e-5)
        assert np.array_equal(got["logits"].argmax(-1), wanted["logits"].argmax(-1))


@pytest.mark.parametrize("exporter", OPSETS)
@pytest.mark.parametrize("name", ZOO)
def test_a_common_network_matches_onnx_runtime(run, folder, name, exporter):
    network, path = ZOO[name], graph_path(folder, name, exporter)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    wanted = dict(zip(network.outputs, session.run(network.outputs, network.inputs()), strict=True))
    run.flags = ["--device", "cpu"]
    got = run(path, **network.inputs())
    if "boxes" in wanted:  # Random weights leave some scores within a rounding of each other, and so in either order.
        assert len(got["boxes"]) == len(wanted["boxes"]) > 50
        order = np.abs(got["boxes"] - wanted["boxes"][:, None]).max(-1).argmin(-1)
        assert sorted(order) == list(range(len(order))) and np.all(np.diff(got["scores"]) <= 0)
        got = {name: array[order] for name, array in got.items()}
    assert_close(got, wanted, 1e-4)


def detected_cars(outputs, size):
    """As corners, in pixels."""
    odds = np.exp(outputs["logits"][0])
    sure = odds[:, COCO_CAR] / odds.sum(-1) > 0.9
    centres, sizes = np.split(outputs["pred_boxes"][0, sure] * np.tile(size, 2), 2, axis=1)
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def labelled_cars(sample, camera, size):
    """The outlines of nuScenes' own boxes in one camera's image, nearest first."""
    mount = sample["cams"][camera]
    rotation, position = quaternion_matrix(mount["sensor2ego_rotation"]), mount["sensor2ego_translation"]
    outlines = []
    for (*centre, length, width, height, yaw, _, _), label in zip(*sample["ann_infos"], strict=True):
        offsets = np.array(list(itertools.product([-0.5, 0.5], repeat=3))) * [length, width, height]
        corners = offsets @ quaternion_matrix([np.cos(yaw / 2), 0, 0, np.sin(yaw / 2)]).T + centre
        x, y, depth = np.array(mount["cam_intrinsic"]) @ ((corners - position) @ rotation).T
        if label != 0 or depth.min() < 0.1:
            continue
        points = np.clip(np.column_stack([x / depth, y / depth]), 0, size)
        if np.all(points.max(0) > points.min(0)):
            outlines.append((depth.mean(), [*points.min(0), *points.max(0)]))
    return np.array([outline for _, outline in sorted(outlines)])


def overlaps(boxes, others):
    """Intersection over union, of each with each."""
    a, b = boxes[:, None], others[None]
    common = np.clip(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0, None).prod(-1)
    return common / ((a[..., 2:] - a[..., :2]).prod(-1) + (b[..., 2:] - b[..., :2]).prod(-1) - common)


@pytest.mark.parametrize(("camera", "least"), [("CAM_FRONT", 1), ("CAM_BACK", 7), ("CAM_BACK_LEFT", 5)])
def test_detr_finds_the_cars(run, folder, test_data, camera, least):
    """Not all of them: the labels come from lidar, and include cars that others hide."""
    photo = Image.open(test_data / f"nuscenes_sample0/{camera}.jpg")
    sample = yaml.safe_load((test_data / "nuscenes_sample0/sample0000.yaml").read_text())
    run.flags = ["--device", "cpu"]
    outputs = run(graph_path(folder, "detr", "dynamo"), pixels=NETWORKS["detr"].pixels(photo))
    iou = overlaps(labelled_cars(sample, camera, photo.size), detected_cars(outputs, photo.size))
    assert iou[0].max() > 0.8
    found = set(iou.argmax(0)[iou.max(0) > 0.5])
    assert len(found) >= max(least, 2 / 3 * iou.shape[1])
