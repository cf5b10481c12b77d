"""Camera perception networks, compiled once and replayed per frame.

    with BEVDet.from_pretrained() as model:
        for found in model(**load_sample("frame.json")).to_dicts():
            print(found["label"], found["center"])

Importing loads no library, opens no device and starts no thread of Tiercel's.
"""

from tiercel._bevdet import BEVDet, BEVDetDetections, BEVDetOutput
from tiercel._cameras import CameraImage
from tiercel._errors import (
    DeviceError,
    InputError,
    ModelError,
    OutOfMemoryError,
    TiercelError,
    TransferError,
    UnsupportedError,
)
from tiercel._graph import Graph
from tiercel._installation import command_path, demo_path
from tiercel._load import load_model
from tiercel._meteor import METEOR, METEOROutput, MeteorOutput
from tiercel._model import Model
from tiercel._output import Output
from tiercel._picture import Picture
from tiercel._sam3 import SAM3, Answer, SAM3Output
from tiercel._sample import load_sample
from tiercel._settings import Parameter

__all__ = [
    "METEOR",
    "SAM3",
    "Answer",
    "BEVDet",
    "BEVDetDetections",
    "BEVDetOutput",
    "CameraImage",
    "DeviceError",
    "Graph",
    "InputError",
    "METEOROutput",
    "MeteorOutput",
    "Model",
    "ModelError",
    "OutOfMemoryError",
    "Output",
    "Parameter",
    "Picture",
    "SAM3Output",
    "TiercelError",
    "TransferError",
    "UnsupportedError",
    "command_path",
    "demo_path",
    "load_model",
    "load_sample",
]
