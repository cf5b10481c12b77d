"""What the library has to say. All of it goes to the logger `tiercel`, unless it is shown on standard error."""

import logging
import sys
from typing import Any

from tiercel._library import LogFunction, ProgressFunction

_LEVELS = (logging.INFO, logging.WARNING, logging.ERROR)


def say(message: str) -> None:
    print(f"tiercel: {message}", file=sys.stderr, flush=True)


def log_function(verbose: bool) -> Any:
    """Must be kept for as long as the library may call it."""

    def log(_user: object, level: int, message: bytes) -> None:
        text = message.decode(errors="replace")
        if verbose and _LEVELS[level] == logging.INFO:
            say(text)
        else:
            logging.getLogger("tiercel").log(_LEVELS[level], "%s", text)

    return LogFunction(log)


def progress_function() -> Any:
    """Says a line for each tenth of a download."""
    shown = None

    def progress(_user: object, done: int, total: int) -> None:
        nonlocal shown
        tenth = 10 * done // max(total, 1)
        if tenth != shown:
            shown = tenth
            say(f"{done / 1e6:.1f} of {total / 1e6:.1f} MB")

    return ProgressFunction(progress)
