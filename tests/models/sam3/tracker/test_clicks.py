"""Clicks on an image."""

import json
import os
import shutil

import cv2
import numpy as np
import pycocotools.mask
import pytest

from tests.models.sam3.tracker.runs import assert_clicks, golden, open_model
from tiercel import InputError, ModelError, UnsupportedError
from tools.sam3 import weights
from tools.sam3.tracker.config import SMALL
from tools.sam3.tracker.frames import clicks_on
from tools.sam3.tracker.weights import Seeded, write_config

CLICK = {"points": [[40, 30]]}


@pytest.fixture
def model(tracker_weights):
    with open_model(tracker_weights) as model:
        yield model


def with_holes_filled(logits):
    labels = cv2.connectedComponents((logits <= 0).astype(np.uint8), connectivity=8)[1]
    return np.where((logits <= 0) & (np.bincount(labels.ravel())[labels] <= 256), 10, logits)


@pytest.mark.parametrize("reference", ["meta", "transformers"])
def test_masks_and_scores_are_those_of_transformers(either_file, clip, reference):
    wanted = golden(f"clicks_{reference}")
    with open_model(either_file, reference=reference) as model:
        output = model(clip[0], clicks_on(clip[0]))
    assert_clicks(output, wanted)
    for answer, logits in zip(output.results, wanted["mask_logits"], strict=True):
        (mask,) = answer.masks
        margin = cv2.resize(with_holes_filled(logits) if reference == "meta" else logits, mask.shape[::-1])
        np.testing.assert_array_equal(mask[abs(margin) > 1e-3], margin[abs(margin) > 1e-3] > 0)
        x, y, width, height = cv2.boundingRect(mask.astype(np.uint8))
        assert answer.boxes.tolist() == [[x, y, x + width, y + height]]


def test_an_unstable_mask_gives_way_to_the_best_of_the_others(tracker_weights, clip, tmp_path):
    def score_with(threshold):
        config = SMALL.json()
        config["tracker_config"]["mask_decoder_config"]["dynamic_multimask_stability_thresh"] = threshold
        (shutil.copytree(tracker_weights, tmp_path, dirs_exist_ok=True) / "config.json").write_text(json.dumps(config))
        with open_model(tmp_path) as model:
            return model(clip[0], clicks_on(clip[0])[1]).results[0].scores[0]

    assert score_with(0) != score_with(1)


def test_clicks_share_the_image_pass_with_phrases(model, clip):
    first = model(clip[0], CLICK)
    assert first.timing_ms["backbone"] > 0 == first.timing_ms["decoder"] == first.timing_ms["text"]
    both = model(clip[0], ["car", CLICK | {"name": "van"}], score_threshold=0)
    assert both.timing_ms["backbone"] == 0 and "tracker_neck" not in both.timing_ms
    assert [answer.prompt for answer in (*first.results, *both.results)] == ["object", "car", "van"]
    assert both.to_dicts()[-1] == first.to_dicts()[0] | {"label": "van"}

    phrase = model(clip[1], "car", score_threshold=0)
    other = model(clip[1], CLICK)
    assert other.meta["cached"]["image"] and other.to_dicts() != first.to_dicts()
    assert model(clip[0], "car", score_threshold=0).to_dicts() == both.to_dicts()[:-1] != phrase.to_dicts()


def test_the_tracker_is_loaded_by_the_first_click(tracker_weights, model, clip):
    def weight_bytes(model):
        return model._describe("model_info_json")["tracker"]["memory_bytes"]["weights"]

    model(clip[0], "car")
    assert weight_bytes(model) == 0
    model(clip[0], CLICK)
    with open_model(tracker_weights, track=True) as tracking:
        assert 0 < weight_bytes(model) < weight_bytes(tracking)


def test_a_file_that_has_changed_by_then_is_refused(tracker_weights, clip, tmp_path):
    path = shutil.copytree(tracker_weights, tmp_path / "weights") / "model.safetensors"
    with open_model(path) as early, open_model(path) as late:
        wanted = early(clip[0], CLICK).to_dicts()
        os.truncate(path, 1000)
        assert early(clip[0], CLICK).to_dicts() == wanted
        with pytest.raises(ModelError, match="has changed since the model was opened"):
            late(clip[0], CLICK)
        assert late(clip[0], "car").results


def test_the_doubled_prefix_of_save_pretrained_is_read(tracker_weights, clip, tmp_path):
    class Doubled(Seeded):
        def __getitem__(self, name):
            return Seeded(SMALL)[name.replace("tracker_model.tracker_model.", "tracker_model.")]

    tensors = Doubled(SMALL)
    tensors.shapes = {
        name.replace("tracker_model.", 2 * "tracker_model."): each for name, each in tensors.shapes.items()
    }
    weights.write_safetensors(shutil.copytree(tracker_weights, tmp_path / "weights") / "model.safetensors", tensors)
    with open_model(tmp_path / "weights") as model:
        assert_clicks(model(clip[0], clicks_on(clip[0])), golden("clicks_meta"))


def test_a_bad_rule_stops_only_the_tracker(tracker_weights, clip, tmp_path):
    write_config(shutil.copytree(tracker_weights, tmp_path / "weights"), SMALL.with_rules(hotstart_delay=1.5))
    with open_model(tmp_path / "weights") as model:
        assert model(clip[0], "car").results
        with pytest.raises(ModelError, match=r"config\.json: hotstart_delay: expected a whole number"):
            model(clip[0], CLICK)


def test_the_room_for_points_changes_nothing(tracker_weights, clip):
    with open_model(tracker_weights, max_points=3) as model:
        assert_clicks(model(clip[0], clicks_on(clip[0])), golden("clicks_meta"))


@pytest.mark.parametrize(
    ("prompt", "message"),
    [
        ({"points": []}, "there are no clicks"),
        ({"points": [40, 30]}, r"points\[0\]: expected"),
        ({"points": [[131, 30]]}, "lies outside the image, which is 130x70"),
        ({"points": [[1, 1]] * 33}, "raise max_points"),
        ({"box": [9, 9, 3, 3]}, "x0 < x1"),
        ({"box": [9, 9, 20, 71]}, "reaches outside"),
        (CLICK | {"point_labels": [1, 0]}, "for each of the points"),
        (CLICK | {"point_labels": [2]}, "1 or 0"),
        (CLICK | {"text": "car"}, "give each their own prompt"),
        (CLICK | {"track_id": 0}, "needs the setting track"),
    ],
)
def test_bad_clicks_are_refused(model, clip, prompt, message):
    with pytest.raises(InputError, match=rf"prompts\[1\].*{message}"):
        model(clip[0], ["car", prompt])


def test_what_cannot_take_clicks_says_so(tiercel, tracker_weights, sam3_weights, model, clip, tmp_path):
    with open_model(sam3_weights) as detector, pytest.raises(InputError, match="only the detector's"):
        detector(clip[0], CLICK)
    with pytest.raises(UnsupportedError, match="does not cover clicks"):
        model(clip[0], CLICK, profile=True)
    (tmp_path / "frame.json").write_text(json.dumps({"image": str(clip[0]), "prompts": ["car", CLICK]}))
    refusal = tiercel("verify", "sam3", tmp_path / "frame.json", "--weights", tracker_weights, code=2).stderr
    assert "not for clicks; leave out prompts[1]" in refusal
    words = "sam3", "--image", clip[0], "--prompt", "car", "--weights", tracker_weights, "--track", "true"
    assert "not for tracking; leave out the setting track" in tiercel("verify", *words, code=2).stderr


@pytest.mark.filterwarnings("ignore:__array__:DeprecationWarning")  # pycocotools's own
def test_polygons_fill_to_the_very_mask(tracker_weights, clip):
    with open_model(tracker_weights, outputs="polygons", reference="transformers") as model:
        output = model(clip[0], ["car", *clicks_on(clip[0])], score_threshold=0)
    polygons = [each for answer in output.results for each in answer.polygons]
    holes = 0
    for instance, arrays in zip(output.to_dicts(), polygons, strict=True):
        mask = pycocotools.mask.decode(instance["mask"])
        pieces = pycocotools.mask.frPyObjects(instance["polygons"], *mask.shape)
        np.testing.assert_array_equal(pycocotools.mask.decode(pieces).sum(2), mask)
        assert len(pieces) == cv2.connectedComponents(mask, connectivity=4)[0] - 1
        assert [corners.ravel().tolist() for corners in arrays] == instance["polygons"]
        holes += cv2.connectedComponents(np.pad(1 - mask, 1, constant_values=1))[0] - 2
    assert holes > 100


@pytest.mark.full
def test_on_the_gpu(tracker_weights, clip, gpu):
    with open_model(tracker_weights, device="cuda", precision="fp32") as model:
        assert_clicks(model(clip[0], clicks_on(clip[0])), golden("clicks_meta"))
