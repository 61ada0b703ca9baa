"""Expected failures. Each one's text is a line for the user or the model: what failed, and what to do."""

import logging
from typing import Literal

from actors.events import Reason

Fault = Literal[
    "final",  # the same request would fail again
    "transient",
    "overflow",  # more tokens than the window holds
    "bulk",  # more bytes than the host takes
    "image",
    "signature",  # replayed reasoning was refused
]


class Failure(Exception):
    """Anything that went wrong without being a bug."""


class Refused(Failure):
    """A command was turned down, and nothing changed."""


class ToolError(Failure):
    """Becomes the call's error result; the turn goes on."""


class Halt(Failure):
    """Ends the turn."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason: Reason = reason


class ModelError(Failure):
    """A model call failed. The host may have said how long to `wait`, or how large its `window` is."""

    def __init__(self, message: str, fault: Fault, *, wait: float | None = None, window: int | None = None) -> None:
        super().__init__(message)
        self.fault: Fault = fault
        self.wait = wait
        self.window = window


def explain(error: Exception) -> str:
    """One line about `error`. A bug's traceback goes to the log."""
    if isinstance(error, Failure):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    logging.getLogger("zot").error("unexpected failure", exc_info=error)
    return f"internal error, see the log: {type(error).__name__}: {error}"
