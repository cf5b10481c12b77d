"""The calibration files of OpenCV and Kalibr."""

import json

import cv2
import numpy as np
import pytest
import yaml

from tests.drives.samples import SIZE, assert_recording, near, without
from tools.scenes.world import pose_matrices

D = [-0.2, 0.05, 0.001, 0.002]


def write_opencv(path, **values):
    path.parent.mkdir(exist_ok=True)
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    for key, value in values.items():
        storage.write(key, value)
    storage.release()
    return path


@pytest.mark.parametrize("header", ["%YAML:1.0\n---", "%YAML:1.0"], ids=["OpenCV 4", "OpenCV 2"])
def test_a_folder_of_opencvs_files(read, bag, messages, recording, tmp_path, header):
    for number, camera in enumerate(recording.rig.values()):
        size = {"image_width": SIZE[0], "image_height": SIZE[1]}
        path = write_opencv(tmp_path / f"opencv/camera{number}.yaml", **size, camera_matrix=camera.intrinsics)
        path.write_text(header + path.read_text().partition("---")[2])
    (tmp_path / "opencv/board.yaml").write_text(f"{header}\nsquares: 9\n")
    frames, said = read(bag(without(messages, "camera_info")), tmp_path / "opencv")
    assert_recording(frames, recording)
    assert said == ""


@pytest.mark.parametrize(
    ("ending", "keys", "more", "d", "lens"),
    [
        ("yml", ("camera_matrix", "distortion_coefficients"), {"fisheye_model": 1}, D, "equidistant"),
        ("yml", ("cameraMatrix", "distCoeffs"), {}, [*D, 0.01], "plumb_bob"),
        ("json", ("K", "D"), {"fisheye_model": 0}, [*D, 0.01, 0.1, 0, 0], "rational_polynomial"),
    ],
)
def test_opencvs_lens(read, bag, messages, recording, tmp_path, ending, keys, more, d, lens):
    k = recording.rig["CAM_FRONT"].intrinsics * [[1.1], [1.1], [1]]
    path = write_opencv(tmp_path / f"camera1.{ending}", **dict(zip(keys, (k, np.array([d])), strict=True)), **more)
    camera = read(bag(messages), path).frames[0]["cameras"]["CAM_FRONT"]
    assert (camera["intrinsics"], camera["lens"], camera["distortion"]) == (near(k), lens, d)


@pytest.mark.parametrize(
    ("ending", "key", "fault"),
    [
        ("yaml", "D", "D: four may be a fisheye's or a pinhole's"),
        ("yaml", "distortion_coefficents", "did you mean 'distortion_coefficients'?"),
        ("xml", "D", "XML is not read; OpenCV writes YAML"),
    ],
)
def test_what_is_unclear_is_refused(read, bag, messages, tmp_path, ending, key, fault):
    path = write_opencv(tmp_path / f"camera1.{ending}", K=np.eye(3), **{key: np.array([D])})
    assert fault in read(bag(messages), path, code=2).messages


def test_a_matrix_with_a_surplus_row_is_refused(read, bag, messages, recording, tmp_path):
    k = recording.rig["CAM_FRONT"].intrinsics.tolist()
    (tmp_path / "camera1.yaml").write_text(yaml.dump({"camera_matrix": [*k, [0, 0, 0]]}))
    assert "camera_matrix: expected 3 rows, found 4" in read(bag(messages), tmp_path / "camera1.yaml", code=2).messages


def write_chain(path, rig, ego_from_imu=None, **changes):
    chain, previous = {}, None
    for number, camera in enumerate(rig.values()):
        k, into_camera = camera.intrinsics, np.linalg.inv(camera.ego_from_camera)
        chain[f"cam{number}"] = entry = {
            "camera_model": "pinhole",
            "intrinsics": k[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
            "distortion_model": "radtan",
            "distortion_coeffs": [0.0] * 4,
            "resolution": list(camera.size),
            "rostopic": f"/sensing/camera/camera{number}/image_raw",
            **changes,
        }
        if previous is not None:
            entry["T_cn_cnm1"] = (into_camera @ previous).tolist()
        if ego_from_imu is not None:
            entry["T_cam_imu"] = (into_camera @ ego_from_imu).tolist()
        previous = camera.ego_from_camera
    path.write_text(yaml.dump(chain))
    return path


@pytest.fixture
def bare(bag, messages):
    return bag(without(messages, "camera_info", "/tf_static"))


@pytest.mark.parametrize(("model", "lens"), [("radtan", "plumb_bob"), ("equidistant", "equidistant")])
def test_kalibrs_lens(read, bag, messages, recording, tmp_path, model, lens):
    chain = write_chain(tmp_path / "camchain.yaml", recording.rig, distortion_model=model, distortion_coeffs=D)
    camera = read(bag(without(messages, "camera_info")), chain).frames[0]["cameras"]["CAM_BACK"]
    assert (camera["lens"], camera["distortion"][:4]) == (lens, D)
    assert camera["intrinsics"] == near(recording.rig["CAM_BACK"].intrinsics)


@pytest.mark.parametrize("imu_height", [None, 2.0])
def test_one_camera_with_a_pose_places_its_chain(read, bare, recording, tmp_path, imu_height):
    on_roof = imu_height and pose_matrices(np.zeros(3)) + np.outer([0, 0, imu_height, 0], [0, 0, 0, 1])
    chain = write_chain(tmp_path / "camchain.yaml", recording.rig, on_roof)
    assert "Kalibr relates it only to the other cameras" in read(bare, chain, code=2).messages
    pose = {"T_ref_from_camera": recording.rig["CAM_BACK_LEFT"].ego_from_camera.tolist()}
    (tmp_path / "one.json").write_text(json.dumps({"cameras": {"camera3": pose}}))
    assert_recording(read(bare, chain, tmp_path / "one.json").frames, recording)


def test_an_imu_on_the_floor_is_the_ego_frame(read, bare, recording, tmp_path):
    assert_recording(read(bare, write_chain(tmp_path / "camchain.yaml", recording.rig, np.eye(4))).frames, recording)


def test_another_projection_is_refused(read, bare, recording, tmp_path):
    chain = write_chain(tmp_path / "camchain.yaml", recording.rig, camera_model="omni")
    assert "cam0.camera_model: expected pinhole" in read(bare, chain, code=2).messages
