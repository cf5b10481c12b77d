"""What Meta's own package makes of phrases and clicks, with the seeded weights. It builds only the released sizes."""

import contextlib
import gzip
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import PIL.Image
import torch

from tools.sam3.tracker.config import FULL_SIZE
from tools.sam3.tracker.weights import write_folder

# Parameters that no prompt of ours reaches, and tables that the package computes itself.
NOT_SEEDED = ("freqs_cis", "geometry_encoder.points_")


class _Redirect(torch.overrides.TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in (torch.Tensor.cuda, torch.Tensor.pin_memory):
            return args[0]
        args = ["cpu" if isinstance(each, torch.device) else each for each in args]
        return function(*args, **(kwargs | {"device": "cpu"} if kwargs and kwargs.get("device") else kwargs or {}))


@contextlib.contextmanager
def on_the_cpu() -> Iterator[None]:
    """The package names CUDA in a few places, and uses TorchScript, which PyTorch has dropped."""
    with _Redirect(), torch.no_grad(), mock.patch.object(torch.jit, "script", lambda code: code, create=True):
        yield


def _image_model(folder: Path) -> Any:
    from sam3 import model_builder

    write_folder(folder, FULL_SIZE, "sam3.pt")
    (folder / "merges.gz").write_bytes(gzip.compress((folder / "merges.txt").read_bytes()))
    model = model_builder.build_sam3_image_model(
        str(folder / "merges.gz"), "cpu", load_from_HF=False, enable_inst_interactivity=True
    )
    stored = torch.load(folder / "sam3.pt", weights_only=True)
    tracker = "inst_interactive_predictor.model."
    tensors = {name.removeprefix("detector.").replace("tracker.", tracker): each for name, each in stored.items()}
    missing, unknown = model.load_state_dict(tensors, strict=False, assign=True)
    if faults := unknown + [name for name in missing if not any(part in name for part in NOT_SEEDED)]:
        raise ValueError(f"sam3.pt does not hold the tensors of Meta's model: {faults}")
    return model


def image_goldens(image: Path, phrase: str, clicks: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    """The raw outputs of the phrase; and of each click its logits, its score and its mask."""
    with on_the_cpu(), tempfile.TemporaryDirectory() as scratch:
        from sam3.model.sam3_image_processor import Sam3Processor

        model = _image_model(Path(scratch))
        processor = Sam3Processor(model, device="cpu")
        state = processor.set_image(PIL.Image.open(image).convert("RGB"))
        state["backbone_out"].update(model.backbone.forward_text([phrase], device="cpu"))
        raw = model.forward_grounding(state["backbone_out"], processor.find_stage, None, model._get_dummy_prompt())
        found = []
        for click in clicks:
            is_ambiguous = "box" not in click and len(click["points"]) == 1
            given = {"point_coords": click.get("points"), "point_labels": click.get("point_labels")}
            masks, scores, logits = model.predict_inst(
                state, **given, box=click.get("box"), multimask_output=is_ambiguous
            )
            found.append([each[scores.argmax()] for each in (masks > 0, scores, logits)])
    return {
        "pred_masks": raw["pred_masks"].numpy(),
        "pred_boxes": raw["pred_boxes_xyxy"].numpy(),
        "pred_logits": raw["pred_logits"][..., 0].numpy(),
        "presence_logits": raw["presence_logit_dec"].numpy(),
    } | {
        name: np.stack(each)
        for name, each in zip(("masks", "scores", "mask_logits"), zip(*found, strict=True), strict=True)
    }
