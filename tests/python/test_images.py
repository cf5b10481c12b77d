"""Every form of an image gives what its file gives."""

import io
from pathlib import Path
from types import MappingProxyType

import numpy as np
import pytest
from PIL import Image

from tests.python.samples import DRIVE, decoded_sample
from tiercel import CameraImage, InputError, load_sample

SAMPLE, PIXELS = load_sample(DRIVE[0]), decoded_sample(DRIVE[0])["images"]
FILES, RIG = SAMPLE["images"], SAMPLE["calibration"]["cameras"]


def detect(model, images, calibration=SAMPLE["calibration"], **params):
    found = model(images, calibration=calibration, stream={"reset": True}, **params).to_dicts()
    assert found
    return found


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG", compress_level=0)
    return file.getvalue()


class OnlyDLPack:
    def __init__(self, array, device=None):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, lambda: device or array.__dlpack_device__()


FORMS = {
    "array": lambda rgb: rgb,
    "padded rows": lambda rgb: np.pad(rgb, ((2, 2), (5, 3), (0, 0)))[2:-2, 5:-3],
    "reversed BGR": lambda rgb: rgb[..., ::-1].copy()[..., ::-1],
    "negative strides": lambda rgb: rgb[::-1].copy()[::-1],
    "planar": lambda rgb: rgb.transpose(2, 0, 1).copy().transpose(1, 2, 0),
    "alpha": lambda rgb: np.dstack([rgb, rgb[..., 0]]),
    "float16": lambda rgb: (rgb / 255).astype(np.float16),
    "float32": lambda rgb: rgb / np.float32(255),
    "float64, a little low": lambda rgb: np.maximum(rgb - 0.4, 0) / 255,
    "PIL": Image.fromarray,
    "PIL with alpha": lambda rgb: Image.fromarray(rgb).convert("RGBA"),
    "PNG": png,
    "PNG in a memoryview": lambda rgb: memoryview(png(rgb)),
    "DLPack": lambda rgb: OnlyDLPack(rgb.copy()),
}


def test_every_form_of_pixels(bevdet):
    wanted = detect(bevdet, FILES)
    for name, form in FORMS.items():
        assert detect(bevdet, PIXELS | {"CAM_FRONT": form(PIXELS["CAM_FRONT"])}) == wanted, name
    assert detect(bevdet, {camera: Path(file).read_bytes() for camera, file in FILES.items()}) == wanted
    nudged = PIXELS["CAM_FRONT"].copy()
    nudged[..., 2] ^= 1
    assert detect(bevdet, PIXELS | {"CAM_FRONT": nudged}) != wanted


def test_grey_is_repeated_as_for_a_file(bevdet):
    grey = PIXELS["CAM_BACK"][..., 1]
    wanted = detect(bevdet, PIXELS | {"CAM_BACK": png(grey)})
    assert wanted != detect(bevdet, PIXELS)
    for image in (grey, grey[..., None], Image.fromarray(grey), Image.fromarray(grey).convert("P")):
        assert detect(bevdet, PIXELS | {"CAM_BACK": image}) == wanted


def test_every_way_to_name_and_calibrate_them(bevdet):
    wanted = detect(bevdet, PIXELS)
    arrays = {camera: {key: np.array(value) for key, value in RIG[camera].items()} for camera in RIG}
    backwards = list(reversed(PIXELS))
    assert detect(bevdet, [CameraImage(c, PIXELS[c]) for c in backwards], {"cameras": arrays}) == wanted
    assert detect(bevdet, [CameraImage(c, PIXELS[c], **arrays[c]) for c in backwards], None) == wanted
    assert detect(bevdet, tuple({"name": c, "image": PIXELS[c], **RIG[c]} for c in backwards), None) == wanted
    assert detect(bevdet, {c.lower(): {"image": Path(FILES[c]), **RIG[c]} for c in backwards}, None) == wanted
    assert detect(bevdet, PIXELS, {"preset": "demo6"}) == wanted


def test_an_images_own_calibration_prevails_piece_by_piece(bevdet):
    wrong = RIG["CAM_FRONT"] | {"intrinsics": {"fx": 300, "fy": 300, "cx": 10, "cy": 10}, "image_size": [640, 480]}
    rig = {"cameras": RIG | {"CAM_FRONT": wrong}}
    own = {"image": PIXELS["CAM_FRONT"], "intrinsics": RIG["CAM_FRONT"]["intrinsics"]}
    images = {camera.lower(): own if camera == "CAM_FRONT" else rgb for camera, rgb in PIXELS.items()}
    assert detect(bevdet, images, rig) == detect(bevdet, PIXELS) != detect(bevdet, PIXELS, rig)
    assert rig["cameras"]["CAM_FRONT"] == wrong


def test_a_remembered_calibration_is_never_stale(bevdet):
    rig = {"cameras": {camera: {key: np.array(value) for key, value in RIG[camera].items()} for camera in RIG}}
    wanted = detect(bevdet, PIXELS, rig)
    assert detect(bevdet, PIXELS, MappingProxyType(rig)) == wanted  # It cannot be pickled.
    rig["cameras"]["CAM_FRONT"]["intrinsics"][0, 2] += 20
    moved = detect(bevdet, PIXELS, rig)
    assert moved != wanted

    rig["scale_intrinsics"] = False
    assert detect(bevdet, PIXELS, rig) == detect(bevdet, PIXELS, {"cameras": rig["cameras"]}, scale_intrinsics=False)
    assert detect(bevdet, PIXELS, rig, scale_intrinsics=True) == moved != detect(bevdet, PIXELS, rig)


def test_a_bad_image_is_named_and_changes_no_stream(bevdet):
    rgb = PIXELS["CAM_BACK"]
    for image, message in [
        (rgb.astype(np.float32), "floats must be from 0 to 1, but these are from .* to 2"),
        (np.full(rgb.shape, np.nan), "floats must be from 0 to 1"),
        (rgb.astype(np.int64), "expected uint8, or floats from 0 to 1, found int64"),
        (Image.fromarray(rgb[..., 0].astype(np.uint16)), "found uint16"),
        (rgb.transpose(2, 0, 1), "move the channels last"),
        (rgb[None], r"found the shape \(1, 576, 1024, 3\)"),
        (rgb[:0], "1024x0|shape"),
        (Image.open(io.BytesIO(png(rgb)[:5000])), "truncated"),
        (b"GIF89a", "JPEG"),
        (b"", "empty|JPEG"),
        ("nothing.jpg", "cannot read 'nothing.jpg': No such file"),
        (7, "found int"),
        (OnlyDLPack(rgb, (10, 0)), "device type 10"),
        ({"intrinsics": np.eye(3)}, "there is no 'image'"),
        (CameraImage("CAM_FRONT", rgb), "its name is 'CAM_FRONT'"),
    ]:
        with pytest.raises(InputError, match=rf"^images\.CAM_BACK: .*({message})"):
            detect(bevdet, PIXELS | {"CAM_BACK": image})
    assert bevdet.stream_info()["ids"] == []


def test_other_bad_arguments_are_named(bevdet):
    for arguments, message in [
        ({"images": None}, "images: expected a mapping by camera, or a list, found NoneType"),
        ({"images": list(PIXELS.values())}, r"images\[0\]: it needs its camera's name"),
        ({"images": PIXELS | {"cam_back": PIXELS["CAM_BACK"]}}, "camera cam_back is given twice"),
        ({"images": PIXELS | {"CAM_BACK": None}}, "CAM_BACK is missing"),
        ({"images": PIXELS | {"CAM_BACK\0x": b""}}, "null character"),
        ({"images": PIXELS | {"CAM_BACK": {"image": b"", "intrinsic": 1}}}, "did you mean 'intrinsics'"),
        ({"calibration": {"cameras": {"CAM_BACK": {"intrinsics": np.full((3, 3), np.nan)}}}}, "CAM_BACK.intrinsics"),
        ({"calibration": {"preset": object()}}, "calibration: .*found object"),
        ({"stream": {"id": object()}}, "^stream: .*found object"),
        ({"stream": "car-1"}, "stream: expected an object"),
        ({"points": np.zeros((9, 4))}, "no point cloud"),
        ({"params": [1]}, "params: expected a mapping"),
        ({"score_treshold": 0.3}, "did you mean 'score_threshold'"),
        ({"score_threshold": True}, "score_threshold: expected a number"),
        ({"nms_rescale_factor": {"lorry": 1}}, "unknown class 'lorry'"),
        ({"max_streams": 2}, "it is set at load"),
    ]:
        with pytest.raises(InputError, match=message):
            bevdet(**SAMPLE | {"images": PIXELS} | arguments)
    assert bevdet.stream_info()["ids"] == []
