"""The scoring rules, on cases small enough to work out by eye."""

import math

import numpy as np
import pytest

from tools.demo.evaluate import inverted_poses
from tools.demo.score import VEHICLES, Outcome, score
from tools.scenes.world import pose_matrices


def box(x, y=0.0, **fields):
    plain = {"label": "car", "center": [x, y, 1], "yaw": 0, "velocity": [0, 0], "score": 0.5, "visibility": 1}
    return plain | fields


def vehicles(detections, truth, first=False):
    return score([Outcome(detections, truth, first)], VEHICLES)


def test_a_match_needs_two_metres_and_a_vehicle_label():
    result = vehicles([box(11.9, label="bus"), box(22.1), box(-10, label="pedestrian")], [box(10), box(20), box(-10)])
    assert (result.recall, result.precision) == (1 / 3, 1 / 2)


def test_a_second_box_on_one_object_is_false():
    result = vehicles([box(10.1, score=0.3), box(11, score=0.9)], [box(10)])
    assert (result.recall, result.precision, result.position_error_m) == (1, 0.5, 1)


def test_hidden_and_distant_objects_count_neither_way():
    truth = [box(10), box(20, visibility=0.39), box(-20, visibility=0), box(30.5)]
    result = vehicles([box(10), box(20), box(29.5), box(0, 31)], truth)
    assert (result.objects, result.left_out, result.recall, result.precision) == (1, 2, 1, 1)


def test_heading_error_is_modulo_a_half_turn():
    result = vehicles([box(10, yaw=math.radians(-15))], [box(10, yaw=math.radians(175))])
    assert (result.axis_error_deg, result.facing_right_way) == (pytest.approx(10), 0)


def test_velocity_is_scored_on_moving_objects_after_the_first_frame():
    detections, truth = [box(10, velocity=[2, 4]), box(20, velocity=[9, 9])], [box(10, velocity=[5, 0]), box(20)]
    assert vehicles(detections, truth).velocity_error == 5
    assert math.isnan(vehicles(detections, truth, first=True).velocity_error)


def test_no_detections_meet_no_target():
    result = vehicles([], [box(10)])
    assert result.recall == 0 and math.isnan(result.precision) and math.isnan(result.axis_error_deg)


def test_inverted_poses_are_the_matrix_inverse():
    pose = {"x": 3.0, "y": -2.0, "yaw": 0.7}
    before = pose_matrices(np.array(list(pose.values())))
    inverted_poses({"stream": {"T_world_from_ego": pose}})
    assert pose_matrices(np.array(list(pose.values()))) @ before == pytest.approx(np.eye(4))
