"""What transformers makes of clicks and clips, with the seeded weights."""

import copy
import functools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import PIL.Image
import torch
import transformers
from transformers.initialization import no_init_weights
from transformers.models.sam3_video import modeling_sam3_video

from tools.sam3.reference import processor
from tools.sam3.tracker.config import Tracker
from tools.sam3.tracker.frames import Frame
from tools.sam3.tracker.weights import Seeded

Golden = dict[str, np.ndarray]
SHORTEST_VIDEO = 16  # A shorter one has other positions for its pointers, which a stream cannot know of.


class Kernels:
    """transformers skips NMS and the cleaning of masks unless it can fetch two GPU kernels. These stand in."""

    @staticmethod
    def generic_nms(ious: torch.Tensor, scores: torch.Tensor, threshold: float, use_iou_matrix: bool) -> torch.Tensor:
        kept: list[int] = []
        for index in scores.argsort(descending=True, stable=True).tolist():
            if not (ious[index, kept] > threshold).any():
                kept.append(index)
        return torch.tensor(kept)

    @staticmethod
    def cc_2d(masks: torch.Tensor, get_counts: bool) -> tuple[None, torch.Tensor]:
        pieces = (cv2.connectedComponents(mask.numpy(), connectivity=8)[1] for mask in masks[:, 0])
        return None, torch.from_numpy(np.stack([np.bincount(labels.ravel())[labels] for labels in pieces]))[:, None]


def _iou_by_rows(masks: torch.Tensor, others: torch.Tensor, whole: Any = modeling_sam3_video.mask_iou) -> torch.Tensor:
    """All at once, 200 masks would take it 26 GB."""
    return torch.cat([whole(mask, others) for mask in masks.split(1)])


class Session(transformers.Sam3VideoInferenceSession):
    """transformers removes an object before it pairs ids with masks, which shifts the later ones. This one waits."""

    obj_id_to_prompt_id: dict[int, int]

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields)
        self.leaving: list[int] = []

    def remove_object(self, obj_id: int, strict: bool = False) -> None:
        self.leaving.append(obj_id)

    def end_frame(self, ids: list[int]) -> None:
        self.obj_ids = list(self._obj_id_to_idx)
        phrases = dict(self.obj_id_to_prompt_id)
        while self.leaving:
            super().remove_object(self.leaving.pop())
        self.obj_id_to_prompt_id = phrases
        assert self.obj_ids == ids


class Reference:
    def __init__(self, config: Tracker, like_meta: bool = False) -> None:
        """`like_meta` is for the ViT and for clicks. The ViT runs once for successive uses of an image."""
        fields: dict[str, Any] = config.json() | {"attn_implementation": "sdpa"}
        sizes: Any = transformers.Sam3VideoConfig(**fields)
        self.like_meta = like_meta
        if like_meta:
            sizes.detector_config.vision_config.backbone_config.layer_norm_eps = 1e-5
        with no_init_weights():
            self.model: Any = transformers.Sam3VideoModel(sizes)
        self.model.requires_grad_(False)
        tensors, parameters = Seeded(config), self.model.state_dict()
        parameters = {name.removeprefix("detector_model."): parameter for name, parameter in parameters.items()}
        if tensors.shapes != {name: tuple(parameter.shape) for name, parameter in parameters.items()}:
            raise ValueError("tools/sam3/tracker/shapes.py does not list the tensors of transformers' Sam3VideoModel")
        for name, parameter in parameters.items():
            parameter.copy_(torch.from_numpy(tensors[name]))
        modeling_sam3_video.cv_utils_kernel = Kernels  # type: ignore[assignment]
        modeling_sam3_video.mask_iou = _iou_by_rows  # type: ignore[assignment]
        self.prepare = processor(config.detector)
        self.side = config.detector.image_size
        self.vit = self.model.detector_model.vision_encoder.backbone
        self.last_image: tuple[torch.Tensor, Any] | None = None
        self.vit.forward = functools.partial(self._run_vit_once, self.vit.forward)

    def _run_vit_once(self, forward: Any, pixel_values: torch.Tensor, **options: Any) -> Any:
        if not self.last_image or not torch.equal(self.last_image[0], pixel_values):
            self.last_image = pixel_values, forward(pixel_values, **options)
        return self.last_image[1]

    def pixels(self, image: str | Path) -> torch.Tensor:
        return self.prepare(images=PIL.Image.open(image).convert("RGB"), return_tensors="pt").pixel_values

    def _points(self, click: Mapping[str, Any], image: str | Path) -> tuple[torch.Tensor, torch.Tensor]:
        """A box's corners come first, with the labels 2 and 3."""
        points = np.reshape([*click.get("box", []), *np.ravel(click.get("points", []))], (1, 1, -1, 2))
        labels = [2, 3] * ("box" in click) + click.get("point_labels", [])
        scaled = points * self.side / PIL.Image.open(image).size
        return torch.tensor(scaled, dtype=torch.float32), torch.tensor([[labels]])

    @torch.inference_mode()
    def clicks(self, image: Path, clicks: list[dict[str, Any]]) -> Golden:
        """By Sam3TrackerModel: the best of three masks for one point, and else its one mask."""
        fields = copy.deepcopy(self.model.config.tracker_config.to_dict())
        with torch.device("meta"):
            model: Any = transformers.Sam3TrackerModel(transformers.Sam3TrackerConfig(**fields)).eval()
        model.load_state_dict(self.model.tracker_model.state_dict(), strict=False, assign=True)
        model.vision_encoder.backbone, model.vision_encoder.neck = self.vit, self.model.tracker_neck
        features = model.get_image_embeddings(self.pixels(image))
        if self.like_meta:  # transformers adds it to a level that it does not use.
            features[-1] = features[-1] + model.no_memory_embedding.view(1, -1, 1, 1)
        logits, scores = [], []
        for click in clicks:
            points, labels = self._points(click, image)
            corners = 2 * ("box" in click)
            inputs = {"input_boxes": points[:, :, :2].flatten(2)} if corners else {}
            if "points" in click:
                inputs |= {"input_points": points[:, :, corners:], "input_labels": labels[:, :, corners:]}
            found = model(image_embeddings=features, multimask_output=labels.numel() == 1, **inputs)
            best = found.iou_scores.argmax()
            logits.append(found.pred_masks[0, 0, best])
            scores.append(found.iou_scores[0, 0, best])
        return {"mask_logits": torch.stack(logits).numpy(), "scores": torch.stack(scores).numpy()}

    def session(self, frames: list[Frame], kind: Any = Session) -> Any:
        pixels = [self.pixels(frame["image"]) for frame in frames]
        width, height = PIL.Image.open(frames[0]["image"]).size
        video = torch.cat(pixels + pixels[-1:] * (SHORTEST_VIDEO - len(pixels)))
        return kind(video=video, video_height=height, video_width=width, dtype=torch.float32)

    @functools.cached_property
    def video_processor(self) -> Any:
        images = self.prepare.image_processor
        return transformers.Sam3VideoProcessor(images, transformers.Sam2VideoVideoProcessor(), self.prepare.tokenizer)

    @torch.inference_mode()
    def steps(self, session: Session, frames: list[Frame]) -> Iterator[tuple[Any, np.ndarray]]:
        """For each frame, the model's output and the logits of the objects that it has followed."""
        for number, frame in enumerate(frames):
            self.video_processor.add_text_prompt(session, frame["prompts"])
            followed = session.get_obj_num()
            output = self.model(inference_session=session, frame_idx=number)
            stored = (session.output_dict_per_obj[index] for index in range(followed))
            masks = [(each["cond_frame_outputs"] | each["non_cond_frame_outputs"])[number] for each in stored]
            session.end_frame(output.object_ids)
            yield output, np.array([each["pred_masks"].squeeze().numpy() for each in masks], np.float32)

    def follow_phrases(self, frames: list[Frame]) -> Golden:
        """By Sam3VideoModel. "final" is what it shows; "online" hides an object only once it has been removed."""
        session = self.session(frames)
        steps = list(self.steps(session, frames))
        golden = {f"{number}/mask_logits": logits for number, (_, logits) in enumerate(steps)}
        for number, (output, _) in enumerate(steps):
            for view, knowing in (("online", output), ("final", steps[-1][0])):
                session.hotstart_removed_obj_ids = knowing.removed_obj_ids
                shown = self.video_processor.postprocess_outputs(session, output)
                golden |= {f"{number}/{view}/{key}": shown[key].numpy() for key in ("object_ids", "scores", "masks")}
        return golden

    @torch.inference_mode()
    def follow_clicks(self, frames: list[Frame]) -> Golden:
        """By Sam3TrackerVideoModel."""
        session, golden = self.session(frames, transformers.Sam3TrackerVideoInferenceSession), {}
        for number, frame in enumerate(frames):
            for click in frame["prompts"]:
                track = click.get("track_id", session.get_obj_num())
                points, labels = self._points(click, frame["image"])
                index = session.obj_id_to_idx(track)
                session.add_point_inputs(index, number, {"point_coords": points, "point_labels": labels})
                session.obj_with_new_inputs.append(track)
                if "track_id" in click:  # as on a frame that it has seen before the click
                    session.frames_tracked_per_obj[index][number] = {"reverse": False}
            seen = self.model.detector_model.get_vision_features(session.get_frame(number)[None])
            features, positions = self.model.get_vision_features_for_tracker(seen)
            session.cache.cache_vision_features(number, {"vision_feats": features, "vision_pos_embeds": positions})
            golden[f"{number}/mask_logits"] = self.model.tracker_model(session, number).pred_masks[:, 0].numpy()
        return golden
