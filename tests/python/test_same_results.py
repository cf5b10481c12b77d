"""The command, the package and the server give identical results, for each model."""

import base64
import io
import json

import numpy as np
import pytest

from tests.python.samples import DRIVE, EIGHT_CAMERAS, METEOR_WEIGHTS, STREET, printed, untimed
from tests.server.serving import inline, serve
from tiercel import METEOR, SAM3, BEVDet, load_sample


def bevdet_case(_request):
    frames = [load_sample(path) for path in DRIVE[:3]]
    frames[2]["params"] = {"score_threshold": 0.05}
    return BEVDet, "demo", "detections,heatmap_0", frames


def meteor_case(_request):
    frames = [load_sample(EIGHT_CAMERAS) for _ in range(2)]
    frames[1]["stream"]["T_world_from_ego"]["x"] += 1.5
    frames[1] |= {"ego_speed": 3.3, "params": {"det2d_threshold": 0.05, "det2d_hide": [1, 7]}}
    outputs = "detections,plan,detections_2d,unknown_obstacles,traffic_light,lane,heads,depth"
    return METEOR, METEOR_WEIGHTS, outputs, frames


def sam3_case(request):
    prompts = (["car", "traffic cone"], [{"text": "café", "boxes": [[100, 50, 400, 300.5]], "box_labels": [1]}])
    frames = [{"image": str(STREET), "prompts": each, "params": {"score_threshold": 0}} for each in prompts]
    return SAM3, request.getfixturevalue("sam3_weights"), "instances,masks,pred_logits", frames


def arrays(result):
    """Takes them out."""
    archive = np.load(io.BytesIO(base64.b64decode(result.pop("npz"))))
    return {name: (array.dtype, array.shape, array.tobytes()) for name, array in archive.items()}


@pytest.mark.parametrize("case", [bevdet_case, meteor_case, sam3_case])
def test_a_drive(case, tiercel, request, tmp_path):
    kind, weights, outputs, frames = case(request)
    flags = ("--weights", weights, "--outputs", outputs)
    paths = [tmp_path / f"{number}.json" for number in range(len(frames))]
    for path, frame in zip(paths, frames, strict=True):
        path.write_text(json.dumps(frame))

    by_command = printed(tiercel("run", kind.NAME, *paths, *flags))
    with kind.from_pretrained(weights, outputs=outputs) as model:
        outs = [model(**load_sample(path)) for path in paths]
    by_python = [untimed(out.to_dict("npz")) for out in outs]
    with serve(tiercel, kind.NAME, *flags) as server:
        by_http = [untimed(server.predict(inline(path), query="?format=npz")) for path in paths]

    assert all(out.to_dicts() for out in outs)
    assert by_command[0] | {"meta": None} != by_command[1] | {"meta": None}
    for from_python, from_http in zip(by_python, by_http, strict=True):
        assert arrays(from_python) == arrays(from_http) != {}
    assert by_command == by_python == by_http
