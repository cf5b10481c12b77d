"""Writes the fuzzer's first inputs, a folder for each target: python -m tests.fuzz.seeds OUT"""

import gzip
import io
import json
import struct
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

from tests.conftest import ROOT
from tests.drives.samples import write_mcap
from tests.drives.test_calibration import write_kit
from tests.drives.test_calibration_tools import write_chain, write_opencv
from tests.graph.onnx.graphs import floats, ints, model, node, normal
from tests.graph.onnx.test_node_cases import PASSING
from tests.vision.test_decoding import FILES
from tools.drives.bag import (
    Message,
    compressed_image,
    header,
    messages_of,
    raw_image,
    stamped_twist,
    video_packet,
    write_ros1_bag,
)
from tools.drives.recording import START_NS, Frame, Recording
from tools.sam3.config import TINY
from tools.sam3.weights import merges
from tools.scenes.rig import load_rig, resized

LARGEST = 3000  # of an ONNX case: in larger ones, most mutations would fall on mere numbers
SAMPLES = ROOT / "tests/formats/samples"


def fused_graphs():
    """What the passes look for, which no single operator shows them."""
    x, w, c = normal(1, 4, 6, 6), normal(4, 4, 3, 3), normal(4)
    layer = [node("Conv", "x,w,c", "a", pads=[1] * 4), node("BatchNormalization", "a,c,c,c,v", "b")]
    tail = [node("Add", "b,x", "d"), node("Relu", "d", "e"), node("Concat", "e,x", "y", axis=1)]
    yield model(layer + tail, {"x": x}, weights={"w": w, "c": c, "v": abs(c)})
    resize = [node("Resize", "x,,s", "a", mode="linear"), node("Add", "a,z", "b"), node("ArgMax", "b", "i", axis=1)]
    inputs = {"x": x, "z": normal(1, 4, 12, 12)}
    yield model([*resize, node("Cast", "i", "y", to=2)], inputs, weights={"s": floats(1, 1, 2, 2)})
    heads = [node("MatMul", "x,w", "p"), node("Reshape", "p,s", "r"), node("Transpose", "r", "q", perm=[0, 2, 1, 3])]
    scores = [node("Transpose", "r", "k", perm=[0, 2, 3, 1]), node("MatMul", "q,k", "a"), node("Mul", "a,f", "b")]
    weights = {"w": normal(8, 8), "s": ints(1, 5, 2, 4), "f": floats(0.5)}
    blend = [node("Softmax", "b", "c"), node("MatMul", "c,q", "y")]
    yield model(heads + scores + blend, {"x": normal(1, 5, 8)}, weights=weights)


def onnx_seeds(_):
    """ONNX's own case of each operator, with all inputs but the first as constants, so that their values mutate."""
    for case in PASSING:
        proto, given = onnx.ModelProto(), case.data_sets[0][0]
        proto.CopyFrom(case.model)
        for port, value in zip(proto.graph.input[1:], given[1:], strict=True):
            tensor = value if isinstance(value, onnx.TensorProto) else numpy_helper.from_array(np.asarray(value))
            proto.graph.initializer.append(tensor)
            proto.graph.initializer[-1].name = port.name
        del proto.graph.input[1:]
        yield proto.SerializeToString()
    yield from (proto.SerializeToString() for proto in fused_graphs())


def safetensors_seeds(_):
    yield (SAMPLES / "tensors.safetensors").read_bytes()
    header = json.dumps({"a": {"dtype": "F16", "shape": [2, 3], "data_offsets": [0, 12]}, "__metadata__": {}}).encode()
    yield len(header).to_bytes(8, "little") + header + bytes(12)


def torch_seeds(_):
    yield (SAMPLES / "tensors.pt").read_bytes()
    with zipfile.ZipFile(SAMPLES / "tensors.pt") as source, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            with copy.open(name, "w", force_zip64=True) as member:
                member.write(source.read(name))
    yield file.getvalue()


def npy_seeds(_):
    for array in normal(2, 3), normal(2, 3, 2).T.astype(">f8"), ints(7)[0], np.zeros((0, 2), bool):
        for save in np.save, lambda f, a: np.savez(f, a=a, b=a), lambda f, a: np.savez_compressed(f, a=a):
            save(file := io.BytesIO(), array)
            yield file.getvalue()


def mcap_seeds(folder):
    (folder / "image.png").write_bytes(FILES["png 1"])
    rig = {"CAM_FRONT": resized(load_rig("demo6"), (43, 29))["CAM_FRONT"]}
    frames = [Frame(START_NS + i * 10**8, np.eye(4), 1.0, {"CAM_FRONT": folder / "image.png"}) for i in range(2)]
    messages = list(messages_of(Recording(rig, frames)))
    bags = [(messages, {"compression": name}) for name in ("zstd", "lz4")] + [(messages, {"use_chunking": False})]
    bags.append((messages, {"enable_crcs": False, "chunk_size": 2000}))
    _, time_ns, last = messages[-1]
    raw = {"bgr8": 12, "rgba8": 16, "mono16": 8, "bayer_rggb8": 4, "yuv422": 8}
    images = [raw_image(last.header, name, (4, 2), np.ones((2, row), np.uint8)) for name, row in raw.items()]
    images.append(compressed_image(last.header, FILES["png 1"], "bayer_rggb8; png compressed bayer_rggb8"))
    bags += [([Message("/camera0/image_raw", time_ns, image)], {"use_chunking": False}) for image in images]
    zstd = struct.pack("<IIBII", 2, 4, 0, 4, 5) + b"mono8" + gzip.compress(bytes(8))
    units = b"\0\0\0\1\x67\x42\0\0\1\x68\xce\0\0\1\x65\x88"  # H.264's SPS, PPS and key frame, each cut short
    others = [compressed_image(last.header, zstd, "zstd")]
    others += [video_packet(kind, last.header, (4, 2), units, "h264") for kind in ("CompressedVideo", "FFMPEGPacket")]
    bags += [([Message("/camera0/image_raw", time_ns, image)], {"use_chunking": False}) for image in others]
    twists = [
        Message(f"/{kind}", m.time_ns, stamped_twist(kind, header(m.time_ns, ""), 1.0, 0.1))
        for m in messages[1::4]
        for kind in ("TwistStamped", "VelocityReport")
    ]
    bags.append(((twists + messages) * 2, {"use_chunking": False}))  # Its clock runs back.
    for compression in "none", "bz2", "lz4":
        bag = write_ros1_bag(folder / f"{compression}.bag", messages, compression).read_bytes()
        yield from (bag, bag + b"\0", gzip.compress(bag))
    for content, options in bags:
        bag = write_mcap(folder / "bag", content, **options).read_bytes()
        yield from (bag, bag + b"\0")  # The target reads the parity of the size.


def live_seeds(folder):
    yield b"-r __node:=a -r __ns:=/b -r a:~/objects:=c -r rostopic:///tf:=tf -p x.y:=1 -e /d --disable-rosout-logs"
    yield b"#\n/**:\n  ros__parameters: {use_sim_time: true, group: {a: 1, b: [2]}}\nb:\n  a:\n    ros__parameters: {}"
    (folder / "image.png").write_bytes(FILES["png 1"])
    rig = {name: resized(load_rig("demo6"), (43, 29))[name] for name in ("CAM_FRONT", "CAM_BACK")}
    frames = [Frame(START_NS + i * 6 * 10**8, np.eye(4), 1.0, dict.fromkeys(rig, folder / "image.png")) for i in (0, 1)]
    messages = list(messages_of(Recording(rig, frames)))
    _, time_ns, last = messages[-1]
    raw = Message("/camera0/image_raw", time_ns, raw_image(last.header, "bgr8", (4, 2), np.ones((2, 12), np.uint8)))
    twist = Message("/twist", time_ns, stamped_twist("TwistStamped", last.header, 1.0, 0.1))
    for content in [raw], [twist, *messages], messages * 2:
        bag = write_mcap(folder / "bag", content, use_chunking=False).read_bytes()
        yield from (bag + bytes(extra) for extra in range(3))  # The target takes its cameras from the size.


def frame_seeds(folder):
    rig = {"CAM_FRONT": load_rig("demo6")["CAM_FRONT"]}
    angles = dict.fromkeys(("x", "y", "z", "roll", "pitch", "yaw"), 0.5)
    own = {"intrinsics": {"fx": 9, "fy": 9, "cx": 2, "cy": 1}, "T_ref_from_camera": angles, "image_size": [4, 2]}
    turn = {"translation": [1, 2, 3], "rotation_wxyz": [1, 0, 0, 0]}
    frames = [
        {"images": {"CAM_FRONT": "a"}, "calibration": {"cameras": {"CAM_FRONT": rig["CAM_FRONT"].to_json()}}},
        {"images": [{"name": "a", "image": "b", **own}], "stream": {"id": 1, "reset": True, "T_world_from_ego": turn}},
        {"calibration": {"preset": "demo6", "scale_intrinsics": False}, "stream": {"pose": [1, "2", 3]}},
        {"params": {"a": [1, 2], "b": {"car": 1}, "c": 0.5}, "ego_speed": float("nan"), "stream": {"timestamp_s": 1}},
        {"image": "a", "prompts": ["é", {"text": "b", "boxes": [[0, 0, 2, 1]], "box_labels": [1]}]},
        {
            "image": "a",
            "prompts": [{"points": [[1, 1]], "point_labels": [0], "box": [0, 0, 2, 1], "name": "b", "track_id": 2}],
        },
    ]
    yield from (json.dumps(frame).encode(encoding) for frame in frames for encoding in ("utf-8", "utf-16"))
    yield b" " + json.dumps(frames[0]["calibration"]).encode()
    yield from (b"#\n" + path.read_bytes() for path in write_kit(folder / "kit", rig).rglob("*.yaml"))
    yield (
        b"#\n"
        + write_chain(
            folder / "chain.yaml", dict.fromkeys("ab", rig["CAM_FRONT"]), np.eye(4), rostopic="camera0"
        ).read_bytes()
    )
    yield b"#" + write_opencv(folder / "a.yaml", K=np.eye(3), D=np.ones((1, 5)), fisheye_model=0).read_bytes()
    yield from (file for kind, file in FILES.items() if "exif" in kind or "progressive" in kind or "palette" in kind)


def photo_seeds(_):
    yield from FILES.values()


def policy_seeds(_):
    yield from (b"fp16", b"bf16x3,encode=fp16,head=tf32", b"default")
    yield (ROOT / "tests/accuracy/version1/meteor_policy.json").read_bytes()


def tokenizer_seeds(_):
    text = "#version: 0.2\n" + "".join(f"{left} {right}\n" for left, right in merges(TINY)[:12])
    for prompt in (
        "Traffic cone",
        "it's 12 cars!?",
        "&amp;&#x41;&quot; <|endoftext|>",
        "Σ İ e\u0301 \ufb01\u3000車 😀 Ã©",
    ):
        yield from (f"{text}\0{prompt}{space}".encode() for space in ("", " "))


def main():
    warnings.simplefilter("ignore")
    makers = (
        onnx_seeds,
        safetensors_seeds,
        torch_seeds,
        npy_seeds,
        mcap_seeds,
        live_seeds,
        frame_seeds,
        photo_seeds,
        policy_seeds,
        tokenizer_seeds,
    )
    for make in makers:
        out = Path(sys.argv[1], make.__name__.removesuffix("_seeds"))
        out.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            for number, seed in enumerate(make(Path(scratch))):
                if make is not onnx_seeds or len(seed) <= LARGEST:
                    (out / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
