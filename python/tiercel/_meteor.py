"""METEOR: eight cameras to lanes, objects, occupancy and a driving plan."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tiercel._library import core
from tiercel._output import BoxesOutput, copy_array, float_rows, left_out
from tiercel._rig_model import RigModel


class METEOROutput(BoxesOutput):
    """A row of `boxes3d` is x, y, length, width and yaw: METEOR gives no heights."""

    _BOX_FUNCTION, _BOX_COLUMNS = "result_agent", 5

    @cached_property
    def path(self) -> NDArray[np.float32]:
        """The chosen path: x and y every 0.5 s, six times."""
        plan = self._struct("result_plan", "plan")
        return float_rows(plan.paths[plan.mode], 2)

    @cached_property
    def lane(self) -> NDArray[np.uint8]:
        """The lane map's class numbers."""
        lanes = self._struct("result_lane_map", "lane")
        return copy_array(lanes.classes, np.uint8, (lanes.rows, lanes.columns))

    @cached_property
    def boxes2d(self) -> dict[str, list[dict[str, Any]]]:
        """The JSON's `detections_2d`: for each camera, its boxes' `label`, `label_id`, `score` and `box_xyxy`."""
        return dict(self._part("detections_2d"))

    @cached_property
    def heads(self) -> dict[str, NDArray[Any]]:
        """The dense heads, with the setting `heads`."""
        return self._tensors("result_head")

    def _struct(self, function: str, output: str) -> Any:
        found = core().functions[function](self._result.pointer)
        if not found:
            raise left_out(output)
        return found.contents


class METEOR(RigModel[METEOROutput]):
    NAME = "meteor"
    _OUTPUT = METEOROutput
    _REGIONS: ClassVar[Mapping[str, str]] = {"image_precision": "image", "det_precision": "bev"}
    _TAG = "v1.0"
