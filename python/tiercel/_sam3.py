"""SAM 3: phrases, example boxes and clicks to instance masks, which can be followed through a stream."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tiercel._cameras import Images, split_images
from tiercel._frame import Request, merge_params
from tiercel._images import Image
from tiercel._model import Model
from tiercel._output import Output, copy_array, float_rows, left_out

Prompt: TypeAlias = str | Mapping[str, Any]


class _Mask(NamedTuple):
    """The lengths of its runs down the columns, starting with one of zeros."""

    width: int
    height: int
    runs: NDArray[np.uint32]

    def paint(self) -> NDArray[np.bool_]:
        return np.repeat(np.arange(self.runs.size) % 2 == 1, self.runs).reshape(self.width, self.height).T


class Answer:
    """What one prompt found: `scores`; `boxes` as x0, y0, x1, y1 in the image's pixels; and `track_ids`, or -1."""

    def __init__(self, answer: Any, instances: list[Any]) -> None:
        self.prompt: str = answer.prompt.decode()
        self.presence: float = answer.presence
        self.scores = np.array([instance.score for instance in instances], np.float32)
        self.boxes = float_rows((instance.box_xyxy for instance in instances), 4)
        self.track_ids = np.array([instance.track_id for instance in instances], np.int32)
        self._polygons = [
            [copy_array(each.xy, np.int32, [each.corner_count, 2]) for each in found.polygons[: found.polygon_count]]
            for found in instances
            if found.polygons
        ]
        masks = (instance.mask for instance in instances if instance.mask.runs)
        self._masks = [_Mask(m.width, m.height, copy_array(m.runs, np.uint32, [m.run_count])) for m in masks]

    @cached_property
    def masks(self) -> list[NDArray[np.bool_]]:
        """For each instance, of the image's height and width."""
        if len(self._masks) < len(self):
            raise left_out("masks")
        return [mask.paint() for mask in self._masks]

    @property
    def polygons(self) -> list[list[NDArray[np.int32]]]:
        """For each instance, the corners of each of its pieces."""
        if len(self._polygons) < len(self):
            raise left_out("polygons")
        return self._polygons

    def __len__(self) -> int:
        return len(self.scores)

    def __repr__(self) -> str:
        return f"<Answer to {self.prompt!r}: {len(self)} instances>"


class SAM3Output(Output):
    _CONVERTED = (*Output._CONVERTED, "results")

    @cached_property
    def results(self) -> list[Answer]:
        """One for each prompt, and then those of tracked objects that no prompt names."""
        answers = [
            Answer(answer, list(self._items("result_instance", index)))
            for index, answer in enumerate(self._items("result_answer"))
        ]
        if not answers and "tracks" not in self.meta:
            raise left_out("results")
        return answers

    def to_dicts(self) -> list[dict[str, Any]]:
        """The JSON's instances of all prompts, each with its prompt as `label`."""
        return [{"label": each["prompt"], **found} for each in self._part("results") for found in each["instances"]]


class SAM3(Model):
    NAME = "sam3"

    def __call__(
        self,
        image: Image | None = None,
        prompts: Prompt | Sequence[Prompt] | None = None,
        *,
        images: Images | None = None,
        calibration: Mapping[str, Any] | None = None,
        stream: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        profile: bool = False,
        **keywords: Any,
    ) -> SAM3Output:
        """A prompt is a phrase, or a mapping as in a frame file: of `text`, `boxes` and `box_labels`; or of `points`,
        `point_labels`, `box`, `name` and `track_id`. `keywords` are `RUNTIME_PARAMS`."""
        listed = [prompts] if isinstance(prompts, str | Mapping) else prompts
        bare, described = split_images({} if images is None else images)
        if image is not None:
            bare["image"] = image
        request = Request(
            bare,
            calibration,
            images=described,
            prompts=listed,
            stream=stream,
            params=merge_params(self._call_defaults, params, keywords),
        )
        return self._run(SAM3Output, request, profile)
