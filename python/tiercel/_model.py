"""What the three model classes share: loading, taking turns, and closing."""

import json
import os
import threading
import weakref
from collections.abc import Mapping
from ctypes import c_void_p
from typing import Any, ClassVar, NoReturn, TypeVar

from tiercel import _ports
from tiercel._errors import InputError, TiercelError
from tiercel._frame import Frame, Request
from tiercel._library import Owned, core
from tiercel._messages import log_function, say
from tiercel._output import Output
from tiercel._settings import Options, RuntimeParams
from tiercel._weights import find_weights

_Self = TypeVar("_Self", bound="Model")
_Output = TypeVar("_Output", bound=Output)


class _Handle:
    """The library's model. `with` holds it, so that it cannot be closed under a call."""

    def __init__(self, options: Options, verbose: bool) -> None:
        self._log = log_function(verbose)
        core().functions["options_set_log"](options.handle.pointer, self._log, None)
        self._pointer: c_void_p | None = core().make("model_open", options.model, options.handle.pointer)
        self._lock, self._process = threading.RLock(), os.getpid()

    def __enter__(self) -> c_void_p:
        if os.getpid() != self._process:
            raise TiercelError("a model's threads do not survive a fork: load it in the process that calls it")
        self._lock.acquire()
        if self._pointer is None:
            self._lock.release()
            raise TiercelError("the model is closed")
        return self._pointer

    def __exit__(self, *_exception: object) -> None:
        self._lock.release()

    def close(self) -> None:
        if os.getpid() != self._process:  # It would wait for threads that only the parent has.
            return
        with self._lock:
            pointer, self._pointer = self._pointer, None
            core().functions["model_close"](pointer)


class Model:
    """Any number of threads may call a model. They take turns, and hold the GIL neither running nor waiting."""

    NAME: ClassVar[str]
    RUNTIME_PARAMS = RuntimeParams()
    _REGIONS: ClassVar[Mapping[str, str]] = {}  # by the ports' arguments for their precisions
    _TAG: ClassVar[str | None] = None  # of the pinned revision

    info: dict[str, Any]
    """The weights, device, settings, cameras, classes, outputs and memory use."""

    def __init__(self, handle: _Handle | None = None) -> None:
        if not isinstance(handle, _Handle):
            raise TypeError(f"a model is made by {type(self).__name__}.from_pretrained()")
        self._handle = handle
        self._finalizer = weakref.finalize(self, handle.close)  # also at exit
        self.info = self._describe("model_info_json")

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
        _ports.check_variant(variant)
        _ports.drop_tenstorrent_arguments(settings)
        region_terms = _ports.take_region_precisions(cls.NAME, cls._REGIONS, settings)
        if weights_dir is not None and settings.get("weights") is not None:
            raise InputError("weights and weights_dir are one setting; give one of them")
        settings |= {"device": None if device is None else str(device), "weights_dir": weights_dir}
        options = Options(cls.NAME, settings)
        _ports.set_precision(options, region_terms)
        _ports.set_device_id(options, device_id)
        options.check()  # A mistyped setting must not cost a download.
        options.set("weights", find_weights(options, model_id, None if revision == cls._TAG else revision))
        model = cls(_Handle(options, verbose))
        if verbose:
            say(f"{model.info['weights']} is on {model.info['device']['description']}, in {model.info['precision']}")
        return model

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
