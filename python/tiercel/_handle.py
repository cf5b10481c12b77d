"""A model or a graph of the library, shared by threads."""

import os
import threading
from ctypes import c_void_p

from tiercel._errors import TiercelError
from tiercel._library import core
from tiercel._messages import log_function
from tiercel._settings import Options


class Handle:
    """`with` holds it, so that it cannot be closed under a call."""

    def __init__(self, kind: str, arguments: tuple[object, ...], options: Options, verbose: bool) -> None:
        self._kind, self._log = kind, log_function(verbose)
        core().functions["options_set_log"](options.handle.pointer, self._log, None)
        self._pointer: c_void_p | None = core().make(f"{kind}_open", *arguments, options.handle.pointer)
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
            core().functions[f"{self._kind}_close"](pointer)
