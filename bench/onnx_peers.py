"""Times ONNX Runtime or OpenVINO on a stand-in or another network, and prints JSON as `tiercel bench` does."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from bench import meteor
from bench.timing import print_figures
from tools.meteor.config import RELEASED
from tools.networks.catalog import NETWORKS, OPSETS, graph_path

Feeds = dict[str, dict[str, np.ndarray]]  # for each file of a stand-in
Graph = Callable[[dict[str, np.ndarray]], object]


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


def load_onnxruntime(path: Path, threads: int) -> Graph:
    return partial(open_graph(path, threads).run, None)


def load_openvino(path: Path, threads: int) -> Graph:
    import openvino  # Not every machine can install it.

    # Left to itself, it takes bfloat16 wherever the processor has that, and one thread for each physical core.
    settings = {
        "INFERENCE_PRECISION_HINT": "f32",
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_HYPER_THREADING": True,
    }
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return partial(request.infer, share_inputs=True, share_outputs=True)


RUNTIMES = {"onnxruntime": load_onnxruntime, "openvino": load_openvino}


def feeds_of(model: str, standin: Path, exporter: str) -> Feeds:
    if model == "bevdet":
        return bevdet_feeds(standin)
    if model == "meteor":
        return {RELEASED.file_name: meteor.graph_inputs()}
    return {graph_path(standin, model, exporter).name: NETWORKS[model].inputs()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runtime", choices=RUNTIMES)
    parser.add_argument("model", choices=["bevdet", "meteor", *NETWORKS])
    parser.add_argument("standin", type=Path)
    parser.add_argument("--threads", type=int, required=True)
    parser.add_argument("--runs", type=int, required=True)
    parser.add_argument("--exporter", choices=OPSETS, default="dynamo")
    args = parser.parse_args()

    feeds = feeds_of(args.model, args.standin, args.exporter)

    def load() -> Callable[[], object]:
        graphs = [(RUNTIMES[args.runtime](args.standin / name, args.threads), feed) for name, feed in feeds.items()]

        def frame() -> None:
            for graph, feed in graphs:
                graph(feed)

        return frame

    print_figures(load, args.runs)


if __name__ == "__main__":
    main()
