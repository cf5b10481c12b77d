"""Objects followed through a clip, against transformers and against Meta's package."""

import numpy as np
import pytest

from tests.models.sam3.tracker.runs import assert_logits, assert_shown, golden, open_model, tracked
from tools.sam3.tracker.config import FICKLE, FOR_META
from tools.sam3.tracker.frames import CLICKED_FRAMES, THINNED, click_clip, one_phrase_clip, phrase_clip
from tools.sam3.tracker.weights import write_folder


def follow_phrases(weights, frames, wanted, reference="transformers", **settings):
    with open_model(weights, track=True, reference=reference, **settings) as model:
        outputs = [model(**frame) for frame in frames]
    for number, output in enumerate(outputs):
        assert_logits(output, wanted, number, THINNED)
        assert_shown(tracked(output), wanted, number, "online")
    return [output.meta["tracks"] | {"shown": set(tracked(output))} for output in outputs]


def test_objects_enter_and_leave_as_in_transformers(either_file, clip):
    frames = follow_phrases(either_file, phrase_clip(clip), golden("phrases"))
    assert len({track for frame in frames for track in frame["shown"]}) > 20
    assert sum(len(frame["rejected"]) for frame in frames) > 10
    assert frames[0]["shown"] & frames[-1]["shown"]


def test_the_other_rules_of_the_config_apply(clip, tmp_path):
    frames = follow_phrases(write_folder(tmp_path, FICKLE), phrase_clip(clip), golden("phrases_fickle"))
    assert sum(len(set(frame["followed"]) - frame["shown"]) for frame in frames) > 10


def test_the_default_rules_are_those_of_metas_package(clip, tmp_path):
    weights = write_folder(tmp_path, FOR_META, "sam3.pt")
    frames = follow_phrases(weights, one_phrase_clip(clip), golden("phrase_meta"), "meta")
    assert sum(len(set(frame["followed"]) - frame["shown"]) for frame in frames) > 10


def test_clicked_objects_are_followed_and_corrected(either_file, clip):
    wanted = golden("clicked_objects")
    with open_model(either_file, track=True, reference="transformers") as model:
        for number, frame in enumerate(click_clip(clip[:CLICKED_FRAMES])):
            output = model(**frame)
            assert_logits(output, wanted, number, THINNED)
    assert output.meta["tracks"]["followed"] == [0, 1, 2]
    assert [answer.prompt for answer in output.results] == ["object"]


@pytest.mark.full
def test_on_the_gpu(tracker_weights, clip, gpu):
    follow_phrases(tracker_weights, phrase_clip(clip[:2]), golden("phrases"), device="cuda", precision="fp32")


@pytest.mark.full
def test_the_goldens_are_current(clip):
    from tools.sam3.tracker.goldens import goldens

    for name, fresh in goldens(clip).items():
        stored = golden(name)
        assert fresh.keys() == stored.keys()
        for key, values in fresh.items():
            if values.dtype == bool:
                assert np.sum(values != stored[key]) <= values.size / 1000
            else:
                np.testing.assert_allclose(values, stored[key], atol=1e-2, err_msg=f"{name}: {key}")
