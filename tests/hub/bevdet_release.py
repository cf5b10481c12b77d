"""BEVDet's release as the fake hub serves it, and where it belongs in a cache."""

import random
from dataclasses import dataclass
from pathlib import Path

from tests.hub.fake_hub import etag_of

REPOSITORY = "AutowareFoundation/tensorrt_bevdet"
REVISION = "391466349a1b39c93b9865364a8088110ca8d97b"
FOLDER = "models--AutowareFoundation--tensorrt_bevdet"
ONNX, YAML = "bevdet_one_lt_d.onnx", "bevdet_r50_4dlongterm_depth.yaml"
FILES = {ONNX: random.Random(0).randbytes(300_000), YAML: b"adj_num: 8\n"}


@dataclass
class Cache:
    root: Path

    def __post_init__(self):
        self.snapshot = self.root / FOLDER / "snapshots" / REVISION
        self.blob = self.root / FOLDER / "blobs" / etag_of(FILES[ONNX])
        self.partial = self.blob.with_suffix(".incomplete")
        self.lock = self.root / ".locks" / FOLDER / f"{self.blob.name}.lock"

    def contents(self):
        return {path.name: path.read_bytes() for path in self.snapshot.glob("*")}

    def plant_partial(self, content):
        self.partial.parent.mkdir(parents=True)
        self.partial.write_bytes(content)
