"""Times ONNX Runtime on a stand-in, and prints JSON as `tiercel bench` does."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import onnxruntime

from bench import meteor
from bench.timing import print_figures
from tools.meteor.config import RELEASED

Feeds = dict[str, dict[str, np.ndarray]]  # for each file of a stand-in


def bevdet_feeds(standin: Path) -> Feeds:
    """For each half, the stand-in's own frame, with a full history that has moved."""
    encode = {name: np.load(standin / f"inputs/{name}.npy") for name in ("images", "mean", "std", "cam_params")}
    encode["images"] = encode["images"].view(np.uint8)
    decode = {name: np.load(standin / f"golden/moved/{name}.npy") for name in ("transforms", "flag")}
    decode["curr_bevfeat"] = np.load(standin / "golden/curr_bevfeat.npy")
    decode["adj_feats"] = np.stack([decode["curr_bevfeat"]] * decode["transforms"].shape[1], axis=1)
    return {"encode.onnx": encode, "decode.onnx": decode}


def open_graph(path: Path, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Each graph has its own threads. Those of the one that has finished would spin on the cores that the other needs.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=["bevdet", "meteor"])
    parser.add_argument("standin", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--runs", type=int, required=True)
    args = parser.parse_args()

    feeds = bevdet_feeds(args.standin) if args.model == "bevdet" else {RELEASED.file_name: meteor.graph_inputs()}

    def load() -> Callable[[], object]:
        graphs = [(open_graph(args.standin / name, args.threads), feed) for name, feed in feeds.items()]

        def frame() -> None:
            for graph, feed in graphs:
                graph.run(None, feed)

        return frame

    print_figures(load, args.runs)


if __name__ == "__main__":
    main()
