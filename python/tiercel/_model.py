"""What the model classes share: loading, taking turns, and closing."""

import json
import os
import weakref
from collections.abc import Mapping
from ctypes import c_void_p
from typing import Any, ClassVar, Literal, NoReturn, TypeVar

from tiercel import _ports
from tiercel._errors import InputError, UnsupportedError
from tiercel._frame import Frame, Request
from tiercel._handle import Handle
from tiercel._library import Owned, core
from tiercel._messages import say
from tiercel._output import Output
from tiercel._settings import Options, ParamsValidator, RuntimeParams
from tiercel._weights import find_weights

_Self = TypeVar("_Self", bound="Model")
_Output = TypeVar("_Output", bound=Output)


def _open(options: Options, finer_policy: str | None, verbose: bool) -> Handle:
    try:
        return Handle("model", (options.model,), options, verbose)
    except UnsupportedError:
        if finer_policy is None:
            raise
    options.set("precision", finer_policy)
    return Handle("model", (options.model,), options, verbose)


class Model:
    """Any number of threads may call a model. They take turns, and hold the GIL neither running nor waiting."""

    NAME: ClassVar[str]
    RUNTIME_PARAMS = RuntimeParams()
    validate_params = ParamsValidator()
    _TUNING: ClassVar[tuple[str, ...]] = (
        "dispatch",
        "num_command_queues",
    )  # the ports' arguments that mean nothing here
    _REGIONS: ClassVar[Mapping[str, str]] = {}  # by the ports' arguments for their precisions
    _TAG: ClassVar[str | None] = None  # of the pinned revision
    _SCORED_BY: ClassVar[Literal["boxes", "plan"] | None] = None  # in tiercel.score

    info: dict[str, Any]
    """The weights, device, settings, cameras, classes, outputs and memory use."""

    def __init__(self, handle: Handle | None = None, call_defaults: Mapping[str, object] | None = None) -> None:
        if not isinstance(handle, Handle):
            raise TypeError(f"a model is made by {type(self).__name__}.from_pretrained()")
        self._handle = handle
        self._finalizer = weakref.finalize(self, handle.close)  # also at exit
        self._call_defaults = call_defaults or {}
        self.info = self._describe("model_info_json")
        self.info["settings"].update(self._call_defaults)

    @classmethod
    def from_pretrained(
        cls: type[_Self],
        model_id: str | os.PathLike[str] | None = None,
        *,
        revision: str | None = None,
        variant: str | None = None,
        device: object = None,
        device_id: int | None = None,
        weights_dir: str | os.PathLike[str] | None = None,
        warmup_variants: object = None,
        verbose: bool = False,
        **settings: Any,
    ) -> _Self:
        """Loads and compiles the model. Without `model_id` or `weights_dir`, the released weights are downloaded once.

        `model_id` is a path, "demo", or a repository on the hub. `device` is "auto", "cpu", "cuda[:N]" or another
        that docs/settings.md lists. `settings` are any of the model's. `warmup_variants` has no effect, since the first
        call is as fast as later ones.
        """
        named = {"variant": variant, "device": device, "device_id": device_id, "weights_dir": weights_dir}
        settings = _ports.in_lower_case(named | settings)
        _ports.check_variant(settings.pop("variant", None))
        _ports.drop_tuning_arguments(cls._TUNING, settings)
        by_region = _ports.take_region_precisions(cls.NAME, cls._REGIONS, settings)
        device_id = settings.pop("device_id", None)
        if "weights_dir" in settings and "weights" in settings:
            raise InputError("weights and weights_dir are one setting; give one of them")
        if "device" in settings:
            settings["device"] = str(settings["device"])
        options = Options(cls.NAME, settings)
        finer_policy = _ports.set_precision(options, by_region)
        _ports.set_device_id(options, device_id)
        call_defaults = cls._prepare(options)
        options.check()  # A mistyped setting must not cost a download.
        options.set("weights", find_weights(options, model_id, None if revision == cls._TAG else revision))
        model = cls(_open(options, finer_policy, verbose), call_defaults)
        if verbose:
            say(f"{model.info['weights']} is on {model.info['device']['description']}, in {model.info['precision']}")
        return model

    @classmethod
    def _prepare(cls, options: Options) -> dict[str, object]:
        """A kind's last word on its options. Returns the settings that its calls then need by default."""
        return {}

    def stream_info(self) -> dict[str, Any]:
        """`max_streams`, `policy`, and `ids`, least recently used first."""
        return self._describe("model_streams_json")

    def close(self) -> None:
        """Waits for a call that is under way, and frees the model. It may be called again."""
        self._finalizer()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __reduce__(self) -> NoReturn:
        raise TypeError("a model cannot be pickled or copied: load it in the process that calls it")

    def __repr__(self) -> str:
        state = f"on {self.info['device']['name']}" if self._finalizer.alive else "closed"
        return f"<{type(self).__name__} {self.info['weights']!r}, {state}>"

    def _describe(self, function: str) -> dict[str, Any]:
        with self._handle as model:
            return dict(json.loads(core().text(function, model)))

    def _run(self, kind: type[_Output], request: Request, profile: bool) -> _Output:
        frame = Frame(request)  # Images are decoded while another thread's frame runs.
        with self._handle as model:
            if not profile:
                return kind(Owned(core().make("model_run", model, frame.handle.pointer), "result_free"), request)
            result = Owned(c_void_p(), "result_free")
            report = core().text("model_profile", model, frame.handle.pointer, result.pointer)
        return kind(result, request, json.loads(report))
