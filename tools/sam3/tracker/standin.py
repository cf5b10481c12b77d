"""Makes the full-size stand-in with its tracker: seeded weights, clicks, a clip, and the references' goldens."""

import argparse
import json
from pathlib import Path

import numpy as np

from tools.sam3.tracker.config import FULL_SIZE
from tools.sam3.tracker.frames import clicks_on, phrase_clip, write_clip
from tools.sam3.tracker.meta_package import image_goldens
from tools.sam3.tracker.reference import Reference
from tools.sam3.tracker.weights import write_folder

FRAMES = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frame", type=Path, help="a vehicle's frame, whose CAM_FRONT is the photograph")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    folder = write_folder(args.folder.resolve(), FULL_SIZE)
    photograph = args.frame.resolve().parent / json.loads(args.frame.read_text())["images"]["CAM_FRONT"]
    images, reference = write_clip(folder, photograph, FRAMES), Reference(FULL_SIZE)
    np.savez(folder / "clicks.npz", allow_pickle=False, **reference.clicks(images[0], clicks_on(images[0])))
    np.savez_compressed(folder / "phrases.npz", allow_pickle=False, **reference.follow_phrases(phrase_clip(images)))
    del reference
    np.savez(folder / "meta.npz", allow_pickle=False, **image_goldens(images[0], "car", clicks_on(images[0])))


if __name__ == "__main__":
    main()
