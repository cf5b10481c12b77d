"""BEVDet's score: nuScenes' detection metrics, computed by the official devkit."""

import contextlib
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tiercel._errors import InputError, TiercelError

FLAGS = ["--score-threshold=0"]  # Average precision wants every box that leaves NMS.
VAL_SAMPLES = 6019

# On nuScenes val, from the READMEs of BEVDet and of Autoware's bevdet_vendor.
PUBLISHED = [
    ("BEVDet-R50-4DLongterm-Depth-CBGS, by its authors", 0.394, 0.515),
    ("The vendor's run of it, in PyTorch", 0.3972, 0.5074),
    ("Fine-tuned by the vendor, in PyTorch", 0.3989, 0.5169),
    ("The same in TensorRT, fp16, with one fixed calibration", 0.3785, 0.5013),
]


@dataclass(frozen=True)
class Split:
    tables: Path
    name: str
    scenes: list[str]


def _find_tables(drive: Path) -> Path:
    candidates = (drive.resolve(), drive / "v1.0-trainval", drive / "v1.0-mini")
    tables = next((folder for folder in candidates if (folder / "scene.json").is_file()), None)
    if not tables or tables.name not in ("v1.0-trainval", "v1.0-mini"):
        raise InputError(f"the devkit scores nuScenes' v1.0-trainval or v1.0-mini, and '{drive}' holds neither")
    return tables


def find_split(drive: Path, name: str | None) -> Split:
    """Checks, before the model is run, all that the devkit will ask for."""
    tables = _find_tables(drive)
    allowed = ("mini_val", "mini_train") if tables.name == "v1.0-mini" else ("val", "train")
    name = name or allowed[0]
    if name not in allowed:
        raise InputError(f"{tables.name} has the splits {' and '.join(allowed)}, not '{name}'")
    try:
        from nuscenes.utils.splits import create_splits_scenes
    except ImportError as error:
        raise TiercelError(f"this needs the nuScenes devkit: pip install 'tiercel[score]' ({error})") from error
    try:
        present = {scene["name"] for scene in json.loads((tables / "scene.json").read_bytes())}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"'{tables / 'scene.json'}' is damaged: {error}") from error
    scenes = [scene for scene in create_splits_scenes()[name] if scene in present]
    if not scenes:
        raise InputError(f"'{tables}' has no scene of the split {name}")
    return Split(tables, name, scenes)


def evaluate(split: Split, results: Path) -> dict[str, Any]:
    from nuscenes import NuScenes
    from nuscenes.eval.common.config import config_factory
    from nuscenes.eval.detection.evaluate import DetectionEval

    try:
        with contextlib.redirect_stdout(sys.stderr):
            dataset = NuScenes(split.tables.name, str(split.tables.parent), verbose=False)
            rules = config_factory("detection_cvpr_2019")
            evaluation = DetectionEval(dataset, rules, str(results), split.name, str(results.parent), verbose=False)
            metrics = evaluation.evaluate()[0].serialize()
    except Exception as error:  # It reports bad data by assertions and bare exceptions.
        raise InputError(f"the devkit cannot score '{results}': {error!r}") from error
    results.with_name("metrics_summary.json").write_text(json.dumps(metrics, indent=2))  # as the devkit names it
    return {
        "split": split.name,
        "mAP": metrics["mean_ap"],
        "NDS": metrics["nd_score"],
        "AP": metrics["mean_dist_aps"],
        "errors": metrics["tp_errors"],
    }


def table(figures: dict[str, Any]) -> str:
    def row(name: str, mean_ap: float, nds: float) -> str:
        return f"{name:<60}{mean_ap:>8.4f}{nds:>8.4f}"

    failed = f", {figures['failed']} failed and so empty" if figures["failed"] else ""
    lines = [
        f"{'':<60}{'mAP':>8}{'NDS':>8}",
        row(f"This run: {figures['split']}, {figures['frames']} samples{failed}", figures["mAP"], figures["NDS"]),
        "",
        f"Published, on the {VAL_SAMPLES} samples of val; none of these is of the released file itself:",
        *(row(*published) for published in PUBLISHED),
    ]
    if (figures["split"], figures["frames"]) != ("val", VAL_SAMPLES):
        lines += ["", "This run is on other data, so the figures are not comparable."]
    return "\n".join(lines)
