"""What the tracker of Meta's own package makes of a clip. Its widths are fixed, but it runs on a small grid.

The package's detector is fixed at its full size, so transformers' stands in, set to Meta's function.
"""

from types import FunctionType
from typing import Any
from unittest import mock

import numpy as np
import PIL.Image
import torch

from tools.sam3.reference import PADDING_LABEL
from tools.sam3.tracker.config import Tracker
from tools.sam3.tracker.frames import Frame
from tools.sam3.tracker.meta_package import on_the_cpu
from tools.sam3.tracker.reference import SHORTEST_VIDEO, Golden, Reference
from tools.sam3.tracker.weights import meta_tensors

FIXED_THRESHOLD = 0.8  # of a refresh, in the package's code


def _tracker(config: Tracker) -> Any:
    from sam3 import model_builder

    predictor, side = model_builder.Sam3TrackerPredictor, config.detector.image_size
    with mock.patch.object(
        model_builder, "Sam3TrackerPredictor", lambda **sizes: predictor(**sizes | {"image_size": side})
    ):
        tracker = model_builder.build_tracker(apply_temporal_disambiguation=True)
    tracker.maskmem_backbone.mask_downsampler.interpol_size = [16 * config.detector.grid] * 2
    own = ((name, tensor) for name, tensor in meta_tensors(config) if name.startswith("tracker."))
    tracker.load_state_dict({name.removeprefix("tracker."): torch.from_numpy(tensor) for name, tensor in own})
    return tracker


def _with_threshold(method: Any, threshold: float) -> FunctionType:
    constants = tuple(threshold if each == FIXED_THRESHOLD else each for each in method.__code__.co_consts)
    return FunctionType(method.__code__.replace(co_consts=constants), method.__globals__)


def _clean(masks: torch.Tensor, **options: Any) -> Any:
    """On a CPU, the package cannot clean a batch of no masks."""
    from sam3.model.sam3_tracker_utils import fill_holes_in_mask_scores

    return fill_holes_in_mask_scores(masks, **options) if len(masks) else masks


def _video_model(config: Tracker, frames: list[Frame], logits: Golden) -> Any:
    from sam3.model.sam3_video_inference import Sam3VideoInference
    from sam3.perflib.nms import nms_masks

    reference, rules = Reference(config, like_meta=True), dict(config.rules)
    threshold = rules.pop("high_conf_thresh")
    assert rules.pop("high_iou_thresh") == threshold

    class Model(Sam3VideoInference):  # type: ignore[misc]
        _associate_det_trk = _with_threshold(Sam3VideoInference._associate_det_trk, threshold)
        _recondition_masklets = _with_threshold(Sam3VideoInference._recondition_masklets, threshold)

        def run_backbone_and_detection(self, frame_idx: int, feature_cache: Any, **unused: Any) -> Any:
            (phrase,), pixels = frames[frame_idx]["prompts"], reference.pixels(frames[frame_idx]["image"])
            seen = reference.model.detector_model.get_vision_features(pixels)
            maps, positions = reference.model.get_vision_features_for_tracker(seen)
            grids = [
                [each.permute(1, 2, 0).unflatten(2, (round(len(each) ** 0.5), -1)) for each in part]
                for part in (maps, positions)
            ]
            feature_cache[frame_idx] = pixels[0], {"backbone_fpn": grids[0], "vision_pos_enc": grids[1]}

            padding = {"input_boxes": torch.zeros(1, 1, 4), "input_boxes_labels": torch.tensor([[PADDING_LABEL]])}
            found = reference.model.detector_model(
                vision_embeds=seen, **reference.prepare(text=phrase, return_tensors="pt"), **padding
            )
            scores, masks = (found.pred_logits.sigmoid() * found.presence_logits.sigmoid())[0], found.pred_masks[0]
            kept = nms_masks(scores, masks, self.score_threshold_detection, self.det_nms_thresh)
            return {"bbox": found.pred_boxes[0, kept], "mask": masks[kept], "scores": scores[kept]}

        def run_tracker_propagation(self, frame_idx: int, tracker_states_local: Any, **others: Any) -> Any:
            result = super().run_tracker_propagation(
                frame_idx=frame_idx, tracker_states_local=tracker_states_local, **others
            )
            stored = (state["output_dict"]["non_cond_frame_outputs"][frame_idx] for state in tracker_states_local)
            logits[f"{frame_idx}/mask_logits"] = np.array(
                [row[0] for each in stored for row in each["pred_masks"].numpy()], np.float32
            )
            return result

    released = {"init_trk_keep_alive": 30, "max_trk_keep_alive": 30, "min_trk_keep_alive": -1}
    return Model(detector=None, tracker=_tracker(config), **released | rules).eval()


def follow_phrase(config: Tracker, frames: list[Frame]) -> Golden:
    """With the keys of Reference.follow_phrases(), for the view "online"."""
    golden: Golden = {}
    width, height = PIL.Image.open(frames[0]["image"]).size
    with on_the_cpu(), mock.patch("sam3.model.sam3_video_base.fill_holes_in_mask_scores", _clean):
        model, length = _video_model(config, frames, golden), max(len(frames), SHORTEST_VIDEO)
        states: list[Any] = []
        known: dict[str, Any] = {}
        cache: dict[int, Any] = {}
        for number in range(len(frames)):
            masks, scores, states, known, _, _ = model._det_track_one_frame(
                number, length, False, None, None, states, known, cache, height, width
            )
            strengths = known["obj_id_to_tracker_score_frame_wise"][number]
            output = {"obj_id_to_mask": masks, "obj_id_to_score": scores, "obj_id_to_tracker_score": strengths}
            shown = model._postprocess_output(
                {"orig_height": height, "orig_width": width}, output, known["rank0_metadata"]["removed_obj_ids"]
            )
            for key, theirs in (("object_ids", "obj_ids"), ("scores", "probs"), ("masks", "binary_masks")):
                golden[f"{number}/online/{key}"] = shown[f"out_{theirs}"]
    return golden
