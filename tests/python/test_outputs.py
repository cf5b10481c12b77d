"""A result's arrays and pictures, against what the command gives."""

import base64
import gc
import io

import numpy as np
import PIL.Image
import pytest
from PIL import Image

from tests.python.samples import DRIVE, EIGHT_CAMERAS, METEOR_WEIGHTS, printed
from tiercel import METEOR, BEVDet, InputError, load_sample


def assert_same(array, wanted, dtype=np.float32):
    assert array.size
    np.testing.assert_array_equal(array, np.asarray(wanted, dtype), strict=True)


def assert_boxes_are_the_detections(out):
    found = out.to_dicts()
    assert found == out.to_dict()["detections"]
    assert_same(out.boxes3d, [[*each["center"], *each["size"], each["yaw"]] for each in found])
    assert_same(out.scores, [each["score"] for each in found])
    assert out.labels == [each["label"] for each in found]


def test_bevdets_arrays_outlive_the_model():
    with BEVDet.from_pretrained("demo") as model:
        out, nothing = model(**load_sample(DRIVE[0])), model(**load_sample(DRIVE[1]), score_threshold=1)
    del model
    gc.collect()
    assert_boxes_are_the_detections(out)
    assert out.timing_ms.keys() >= {"preprocess", "encode", "bevpool", "bev_decode", "device", "postprocess", "total"}
    assert out.meta["stream"]["frame"] == 0
    assert (nothing.boxes3d.shape, nothing.to_dicts()) == ((0, 7), [])


def test_meteors_arrays(meteor):
    out = meteor(**load_sample(EIGHT_CAMERAS), det2d_threshold=0.05, straight_margin=0)
    result = out.to_dict()
    assert_boxes_are_the_detections(out)
    assert_same(out.path, result["trajectory"])
    assert_same(out.lane, Image.open(io.BytesIO(base64.b64decode(result["lane"]))), np.uint8)
    assert out.boxes2d == result["detections_2d"]
    assert any(out.boxes2d.values())

    result["plan"].clear()
    assert out.to_dict()["plan"]


def test_what_was_not_computed_is_an_error_and_never_empty():
    with METEOR.from_pretrained(METEOR_WEIGHTS, outputs=["traffic_light"]) as model:
        out = model(**load_sample(EIGHT_CAMERAS))
    for name in ("path", "lane", "boxes3d", "boxes2d"):
        with pytest.raises(InputError, match="the setting `outputs` left it out"):
            getattr(out, name)


def test_the_npz_form_holds_the_commands_arrays(tiercel, tmp_path):
    files = ("--npz", tmp_path / "heads.npz", "--dump", tmp_path)
    tiercel("run", "meteor", EIGHT_CAMERAS, "--weights", METEOR_WEIGHTS, "--outputs", "raw,heads", *files)
    heads, raw = dict(np.load(tmp_path / "heads.npz")), {path.stem: np.load(path) for path in tmp_path.glob("*.npy")}
    with METEOR.from_pretrained(METEOR_WEIGHTS, outputs="raw,heads") as model:
        out = model(**load_sample(EIGHT_CAMERAS))
    result = out.to_dict("npz")
    archive = np.load(io.BytesIO(base64.b64decode(result.pop("npz"))))
    assert result == out.to_dict()
    assert heads.keys() & raw.keys()
    both = heads | {f"outputs/{name}": array for name, array in raw.items()}
    for got, wanted in ((out.heads, heads), (out.outputs, raw), (archive, both)):
        assert got.keys() == wanted.keys()
        for name, array in wanted.items():
            assert_same(got[name], array, array.dtype)
    with pytest.raises(InputError, match="expected 'json' or 'npz'"):
        out.to_dict("yaml")


def test_the_picture_is_the_commands(tiercel, bevdet, tmp_path):
    tiercel("run", "bevdet", DRIVE[0], "--weights", "demo", "--plot", tmp_path / "command.png")
    out = bevdet(**load_sample(DRIVE[0]))
    picture = out.plot(tmp_path / "python.png")
    assert picture._repr_png_() == (tmp_path / "python.png").read_bytes() == (tmp_path / "command.png").read_bytes()
    with pytest.raises(InputError, match=r"must end in \.png"):
        out.plot(tmp_path / "frame.json")


def test_per_call_settings_in_every_form(tiercel, bevdet, tmp_path):
    flags = ("--score-threshold", "0.125", "--max-detections", "9", "--nms-rescale-factor", "car=30")
    [wanted] = printed(tiercel("run", "bevdet", DRIVE[0], "--weights", "demo", *flags))
    sample = load_sample(DRIVE[0]) | {"params": {"score_threshold": 0.9, "max_detections": "9"}}
    factors = np.array(bevdet.RUNTIME_PARAMS["nms_rescale_factor"].default)
    factors[0] = 30
    for stream, factor in enumerate(({"car": 30}, factors)):
        sample["stream"] |= {"id": stream}
        out = bevdet(**sample, score_threshold=np.float32(0.125), nms_rescale_factor=factor, max_pre_nms=None)
        assert out.to_dicts() == wanted["detections"] != []


def test_a_profiled_call_gives_the_same_result(bevdet):
    sample = load_sample(DRIVE[0]) | {"stream": {"reset": True}}
    plain, profiled = bevdet(**sample), bevdet(**sample, profile=True)
    assert profiled.to_dicts() == plain.to_dicts() != []
    assert plain.profile is None
    phases = profiled.profile["phases"]
    assert 0 < sum(phase["ms"] for phase in phases if phase["where"] == "device") < profiled.profile["wall_ms"]


def test_a_picture_spares_the_images_that_it_shows(bevdet, tmp_path):
    sample, photo = load_sample(DRIVE[0]), tmp_path / "front.png"
    PIL.Image.open(sample["images"]["CAM_FRONT"]).save(photo)
    before = photo.read_bytes()
    out = bevdet(**sample | {"images": sample["images"] | {"CAM_FRONT": photo}})
    with pytest.raises(InputError, match="is an input"):
        out.plot(photo)
    assert photo.read_bytes() == before
