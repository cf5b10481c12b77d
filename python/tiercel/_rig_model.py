"""A model that takes the cameras of a calibrated rig."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from tiercel._cameras import Images, split_images
from tiercel._errors import InputError
from tiercel._frame import Request, merge_params
from tiercel._model import Model
from tiercel._output import Output

_Output = TypeVar("_Output", bound=Output)


class RigModel(Model, Generic[_Output]):
    _OUTPUT: type[_Output]

    def __call__(
        self,
        images: Images | None = None,
        *,
        calibration: Mapping[str, Any] | None = None,
        ego_speed: float | None = None,
        stream: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        profile: bool = False,
        **keywords: Any,
    ) -> _Output:
        """Runs one frame, whose keys these arguments are. `keywords` are any of `RUNTIME_PARAMS`."""
        if keywords.get("points") is not None:
            raise InputError("points: these models take camera images, and no point cloud")
        bare, rig = split_images(images, calibration)
        request = Request(
            bare, calibration=rig, ego_speed=ego_speed, stream=stream, params=merge_params(params, keywords)
        )
        return self._run(self._OUTPUT, request, profile)
