"""Rewrites the small model's stored goldens: python -m tools.sam3.tracker.goldens tests/models/sam3/tracker/goldens"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from tools.sam3.tracker.config import FICKLE, FOR_META, SMALL
from tools.sam3.tracker.frames import (
    CLICKED_FRAMES,
    THINNED,
    click_clip,
    clicks_on,
    one_phrase_clip,
    phrase_clip,
    write_small_clip,
)
from tools.sam3.tracker.meta_video import follow_phrase
from tools.sam3.tracker.reference import Golden, Reference


def _thinned(golden: Golden) -> Golden:
    return {name: each[THINNED] if name.endswith("logits") and each.size else each for name, each in golden.items()}


def goldens(images: list[Path]) -> dict[str, Golden]:
    small, clicks = Reference(SMALL), clicks_on(images[0])
    return {
        "clicks_transformers": small.clicks(images[0], clicks),
        "clicks_meta": Reference(SMALL, like_meta=True).clicks(images[0], clicks),
        "clicked_objects": _thinned(small.follow_clicks(click_clip(images[:CLICKED_FRAMES]))),
        "phrases": _thinned(small.follow_phrases(phrase_clip(images))),
        "phrases_fickle": _thinned(Reference(FICKLE).follow_phrases(phrase_clip(images))),
        "phrase_meta": _thinned(follow_phrase(FOR_META, one_phrase_clip(images))),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for name, golden in goldens(write_small_clip(Path(scratch))).items():
            np.savez_compressed(folder / f"{name}.npz", allow_pickle=False, **golden)


if __name__ == "__main__":
    main()
