"""BEVDet: six cameras to 3D boxes."""

from collections.abc import Mapping
from typing import ClassVar

from tiercel._output import BoxesOutput
from tiercel._rig_model import RigModel


class BEVDetOutput(BoxesOutput):
    """A row of `boxes3d` is x, y, z, length, width, height and yaw."""

    _BOX_FUNCTION, _BOX_COLUMNS = "result_detection", 7


class BEVDet(RigModel[BEVDetOutput]):
    NAME = "bevdet"
    _OUTPUT = BEVDetOutput
    _REGIONS: ClassVar[Mapping[str, str]] = {"enc_precision": "encode", "dec_precision": "bev_decode"}
