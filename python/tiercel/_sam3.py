"""SAM 3: phrases and example boxes to instance masks."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from tiercel._cameras import Images, split_images
from tiercel._frame import Request, merge_params
from tiercel._images import Image
from tiercel._library import Owned, core
from tiercel._model import Model
from tiercel._output import Output, float_rows, left_out

Prompt: TypeAlias = str | Mapping[str, Any]


def _paint(mask: Any) -> NDArray[np.bool_]:
    runs = np.ctypeslib.as_array(mask.runs, (mask.run_count,))
    return np.repeat(np.arange(runs.size) % 2 == 1, runs).reshape(mask.width, mask.height).T


class Answer:
    """What one prompt found: `scores`, and `boxes` as x0, y0, x1, y1 in the image's pixels."""

    def __init__(self, result: Owned, index: int, answer: Any) -> None:
        self._result = result  # It owns the instances.
        self._instances = list(core().items("result_instance", result.pointer, index))
        self.prompt: str = answer.prompt.decode()
        self.presence: float = answer.presence
        self.scores = np.array([instance.score for instance in self._instances], np.float32)
        self.boxes = float_rows((instance.box_xyxy for instance in self._instances), 4)

    @cached_property
    def masks(self) -> list[NDArray[np.bool_]]:
        """For each instance, of the image's height and width."""
        if not all(instance.mask.runs for instance in self._instances):
            raise left_out("masks")
        return [_paint(instance.mask) for instance in self._instances]

    def __len__(self) -> int:
        return len(self._instances)

    def __repr__(self) -> str:
        return f"<Answer to {self.prompt!r}: {len(self)} instances>"


class SAM3Output(Output):
    @cached_property
    def results(self) -> list[Answer]:
        """One for each prompt."""
        answers = [Answer(self._result, index, answer) for index, answer in enumerate(self._items("result_answer"))]
        if not answers:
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
        """A prompt is a phrase, or a mapping of `text`, `boxes` and `box_labels`. `keywords` are `RUNTIME_PARAMS`."""
        listed = [prompts] if isinstance(prompts, str | Mapping) else prompts
        bare, rig = split_images({} if images is None else images, calibration)
        if image is not None:
            bare["image"] = image
        request = Request(bare, rig, prompts=listed, stream=stream, params=merge_params(params, keywords))
        return self._run(SAM3Output, request, profile)
