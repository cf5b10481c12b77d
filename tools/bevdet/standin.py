"""Writes a full-size stand-in for bevdet_one_lt_d.onnx: the released layers and interface, with random weights.

It proves arithmetic and speed. The boxes it finds mean nothing. OUTDIR receives:

    bevdet_one_lt_d.onnx      the released interface, with the four custom nodes
    encode.onnx, decode.onnx  standard operators only; BEVPool, between them, is in neither
    inputs/                   the frame's graph inputs, all but the history
    golden/                   depth, feat and curr_bevfeat
    golden/fresh/             heads and boxes on a new stream: zero history, flag 1
    golden/reset/             the same after a scene change: flag 0
    golden/moved/             the same when every slot holds this frame, recorded k + 1 steps back;
                              n steps back the ego was at x = -1.3 n, y = 0.2 n, yaw = -0.02 n
"""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor

from tools.bevdet import decode
from tools.bevdet.config import HEAD_OUTPUTS, HISTORY_SLOTS, INPUTS, RELEASED
from tools.bevdet.export import write_onnx, write_released_form
from tools.bevdet.frame import frame_inputs, read_frame
from tools.bevdet.geometry import history_transform
from tools.bevdet.history import History
from tools.bevdet.network import seeded

ONNX_RUNTIME_TOLERANCE = 1e-3


def example_inputs(frame: Path) -> list[Tensor]:
    """The network's inputs for the first frame of a new stream."""
    arrays = frame_inputs(RELEASED, *read_frame(frame, RELEASED)) + History(RELEASED).inputs(np.eye(4))
    return [torch.from_numpy(array) for array in arrays]


def _histories(current: Tensor) -> dict[str, list[Tensor]]:
    def pose(steps: int) -> np.ndarray:
        c, s = math.cos(-0.02 * steps), math.sin(-0.02 * steps)
        return np.array([[c, -s, 0, -1.3 * steps], [s, c, 0, 0.2 * steps], [0, 0, 1, 0], [0, 0, 0, 1]])

    fresh, reset = (History(RELEASED).inputs(pose(0), reset) for reset in (False, True))
    transforms = np.array([[history_transform(RELEASED, pose(0), pose(slot + 1)) for slot in range(HISTORY_SLOTS)]])
    moved = [np.stack([current.numpy()] * HISTORY_SLOTS, 1), transforms, fresh[2]]
    cases = {"fresh": fresh, "reset": reset, "moved": moved}
    return {case: [torch.from_numpy(array) for array in arrays] for case, arrays in cases.items()}


def _save(folder: Path, names: Sequence[str], tensors: Sequence[Tensor]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, tensor in zip(names, tensors, strict=True):
        np.save(folder / f"{name}.npy", tensor.contiguous().numpy())


def _check(path: Path, runs: Sequence[tuple[dict[str, Tensor], Sequence[Tensor]]]) -> None:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    runner = onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
    for inputs, wanted in runs:
        got = runner.run(None, {name: tensor.numpy() for name, tensor in inputs.items()})
        worst = np.max([np.abs(a - b.numpy()).max() for a, b in zip(got, wanted, strict=True)])
        print(f"{path.name}: ONNX Runtime is within {worst:.2e} of PyTorch")
        if not worst < ONNX_RUNTIME_TOLERANCE:
            raise SystemExit(f"{path}: ONNX Runtime and PyTorch differ by more than {ONNX_RUNTIME_TOLERANCE}")


def write_standin(inputs: list[Tensor], out: Path, seed: int) -> None:
    net = seeded(seed)
    _save(out / "inputs", INPUTS[:9], [inputs[0].view(torch.int32), *inputs[1:9]])
    depth, feat = net.encode(*inputs[:4])
    current = net.pool(depth, feat, *inputs[4:7]).contiguous()
    _save(out / "golden", ["depth", "feat", "curr_bevfeat"], [depth, feat, current])

    decode_runs = []
    for case, history in _histories(current).items():
        heads, folder = net.decode(current, *history), out / "golden" / case
        _save(folder, HEAD_OUTPUTS + INPUTS[10:], [*heads, *history[1:]])
        boxes = decode.boxes(RELEASED, [head.numpy() for head in heads])
        np.savetxt(folder / "boxes.txt", boxes, "%.6g", header=decode.COLUMNS)
        print(f"{case}: {len(boxes)} boxes")
        decode_runs.append((dict(zip(["curr_bevfeat", *INPUTS[9:]], [current, *history], strict=True)), heads))

    encode_inputs = dict(zip(INPUTS[:4], inputs[:4], strict=True))
    write_released_form(out / "bevdet_one_lt_d.onnx", net, inputs)
    write_onnx(out / "encode.onnx", net, net.encode, encode_inputs, ["depth", "feat"], opset_version=17)
    write_onnx(out / "decode.onnx", net, net.decode, decode_runs[-1][0], HEAD_OUTPUTS, opset_version=17)
    _check(out / "encode.onnx", [(encode_inputs, (depth, feat))])
    _check(out / "decode.onnx", decode_runs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("frame", type=Path, metavar="FRAME.json")
    parser.add_argument("outdir", type=Path, metavar="OUTDIR")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    try:
        inputs = example_inputs(args.frame)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    with torch.no_grad():
        write_standin(inputs, args.outdir, args.seed)


if __name__ == "__main__":
    main()
