"""Running clicks and clips through the package, and comparing what they give with the goldens."""

from pathlib import Path

import numpy as np

from tests.models.sam3.runs import assert_close
from tiercel import SAM3

WITH_LOGITS = "masks,mask_logits"


def golden(name):
    return dict(np.load(Path(__file__).with_name("goldens") / f"{name}.npz"))


def open_model(weights, **settings):
    return SAM3.from_pretrained(weights, **{"device": "cpu", "threads": 1, "outputs": WITH_LOGITS} | settings)


def tracked(output):
    """Scores and masks by track id."""
    rows = (zip(answer.track_ids, answer.scores, answer.masks, strict=True) for answer in output.results)
    return {int(track): (score, mask) for answer in rows for track, score, mask in answer}


def iou(a, b):
    return (a & b).sum() / (a | b).sum() if (a | b).any() else 1


def assert_clicks(output, wanted):
    assert_close(output.outputs, {"mask_logits": wanted["mask_logits"]}, 1e-3)
    clicked = output.results[-len(wanted["scores"]) :]
    np.testing.assert_allclose(np.concatenate([answer.scores for answer in clicked]), wanted["scores"], atol=1e-3)


def assert_shown(found, wanted, number, view):
    ids, scores, masks = (wanted[f"{number}/{view}/{key}"] for key in ("object_ids", "scores", "masks"))
    assert sorted(found) == ids.tolist(), f"frame {number}"
    for track, score, mask in zip(ids, scores, masks, strict=True):
        assert abs(found[track][0] - score) < 1e-3
        assert iou(found[track][1], mask) >= 0.98, f"frame {number}, track {track}"


def assert_logits(output, wanted, number, part=np.s_[:]):
    logits = output.outputs["mask_logits"][part]
    assert len(logits) == len(wanted[f"{number}/mask_logits"]), f"frame {number}"
    if len(logits):
        assert_close(
            {f"{number}/mask_logits": logits}, {f"{number}/mask_logits": wanted[f"{number}/mask_logits"]}, 1e-3
        )
