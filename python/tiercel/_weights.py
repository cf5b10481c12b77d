"""Which weights `from_pretrained` opens."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future

from tiercel._errors import TransferError
from tiercel._library import c_text, extras
from tiercel._messages import log_function, progress_function
from tiercel._settings import Options

_DEMO = "demo"


def _interruptibly(work: Callable[[], bytes]) -> bytes:
    """Ctrl-C cannot reach a thread that is in the library, so another one does the work."""
    outcome: Future[bytes] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="tiercel download", daemon=True).start()
    return outcome.result()


def _obtain(model: bytes, given: str | None, repository: str | None, revision: str | None) -> str:
    named = {"weights_dir": given, "model_id": repository, "revision": revision}
    texts = [None if text is None else c_text(text, name) for name, text in named.items()]
    listeners = log_function(verbose=True), progress_function()  # A download is never silent.
    try:
        return os.fsdecode(_interruptibly(lambda: extras().text("weights_obtain", model, *texts, *listeners, None)))
    except TransferError as error:
        raise TransferError(f"{error}; if you have the files, name their folder with weights_dir") from None


def find_weights(options: Options, model_id: str | os.PathLike[str] | None, revision: str | None) -> str:
    """The first of: the setting `weights`, a `model_id` that is local, and the hub or its cache."""
    given = options.get("weights")
    if given is None and isinstance(model_id, os.PathLike):
        return os.fspath(model_id)
    repository = None if model_id is None else str(model_id)
    if given is None and repository and (repository == _DEMO or os.path.exists(repository)):  # noqa: PTH110 (never raises)
        given = repository
    if given is None:
        return _obtain(options.model, None, repository, revision)
    return _obtain(options.model, given, None, None) if given == _DEMO else given
