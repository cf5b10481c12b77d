"""Makes the full-size stand-in: seeded weights, a frame, and the golden of Meta's function for it."""

import argparse
import json
from pathlib import Path

import numpy as np

from tools.sam3.config import RELEASED
from tools.sam3.frame import frame_about
from tools.sam3.reference import raw_outputs
from tools.sam3.weights import write_folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("frame", type=Path, help="a vehicle's frame, whose CAM_FRONT is the photograph")
    parser.add_argument("folder", type=Path)
    args = parser.parse_args()

    write_folder(args.folder, RELEASED)
    photograph = args.frame.resolve().parent / json.loads(args.frame.read_text())["images"]["CAM_FRONT"]
    frame = frame_about(photograph, prompts=2)
    (args.folder / "frame.json").write_text(json.dumps(frame))
    (args.folder / "one_prompt.json").write_text(json.dumps(frame_about(photograph, prompts=1)))
    np.savez(args.folder / "golden.npz", allow_pickle=False, **raw_outputs(RELEASED, frame, like_meta=True))


if __name__ == "__main__":
    main()
