"""SAM 3's prompts and answers, on a tiny model."""

import io

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco

from tests.python.samples import STREET
from tiercel import SAM3, InputError


@pytest.fixture
def sam3(sam3_weights):
    with SAM3.from_pretrained(sam3_weights, score_threshold=0) as model:
        yield model


@pytest.fixture(scope="module")
def street():
    return np.asarray(Image.open(STREET).resize((96, 54)))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:pycocotools")
def test_the_arrays_are_the_jsons(sam3, street):
    out = sam3(street, ["car", {"text": "cône", "boxes": np.array([[10, 5, 40, 30]]), "box_labels": [True]}])
    assert [answer.prompt for answer in out.results] == ["car", "cône"]
    for answer, wanted in zip(out.results, out.to_dict()["results"], strict=True):
        instances = wanted["instances"]
        assert len(answer) == len(instances) > 1
        assert answer.presence == np.float32(wanted["presence"])
        np.testing.assert_array_equal(answer.scores, np.float32([each["score"] for each in instances]))
        np.testing.assert_array_equal(answer.boxes, np.float32([each["box_xyxy"] for each in instances]))
        assert any(0 < mask.mean() < 1 for mask in answer.masks)
        for mask, each in zip(answer.masks, instances, strict=True):
            np.testing.assert_array_equal(mask, coco.decode(each["mask"]))
    assert [each["label"] for each in out.to_dicts()] == [a.prompt for a in out.results for _ in a.scores]
    assert Image.open(io.BytesIO(out.plot().png)).format == "PNG"


def test_one_prompt_needs_no_list(sam3, street):
    assert sam3(street, "car").to_dicts() == sam3(image=Image.fromarray(street), prompts=["car"]).to_dicts() != []
    assert sam3(images={"CAM_FRONT": street}, prompts="car").to_dicts() == sam3(street, "car").to_dicts()
    with pytest.raises(InputError, match="image is missing"):
        sam3(prompts="car")
    [nothing] = sam3(street, {"boxes": [[1, 1, 9, 9]]}, score_threshold=1).results
    assert (len(nothing), nothing.boxes.shape, nothing.masks) == (0, (0, 4), [])
    with pytest.raises(InputError, match=r"prompts\[0\]: the prompt is empty"):
        sam3(street, " ")


def test_masks_that_were_not_made_are_an_error(sam3_weights, street):
    with SAM3.from_pretrained(sam3_weights, outputs="instances") as model:
        [answer] = model(street, "car", score_threshold=0).results
    assert len(answer)
    with pytest.raises(InputError, match="no 'masks'"):
        _ = answer.masks
