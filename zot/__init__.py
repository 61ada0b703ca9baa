"""zot, a coding agent. These are the SDK's public names; each is imported when it is first used."""

import importlib

TYPE_CHECKING = False  # importing typing would slow `zot --version`
if TYPE_CHECKING:
    from actors import commands as commands
    from actors import events as events
    from actors import messages as messages
    from actors.failures import Failure as Failure
    from actors.failures import Halt as Halt
    from actors.failures import Refused as Refused
    from actors.failures import ToolError as ToolError
    from actors.ports import Guard as Guard
    from actors.ports import Invocation as Invocation
    from actors.ports import Tool as Tool
    from zot.sdk import Agent as Agent
    from zot.sdk import Answer as Answer
    from zot.sdk import Unfinished as Unfinished
    from zot.sdk import ask as ask
    from zot.sdk import open as open

__version__ = "0.6.0"

_HOMES = {
    "actors": ("commands", "events", "messages"),
    "actors.failures": ("Failure", "Halt", "Refused", "ToolError"),
    "actors.ports": ("Guard", "Invocation", "Tool"),
    "zot.sdk": ("Agent", "Answer", "Unfinished", "ask", "open"),
}


def __getattr__(name: str) -> object:
    for home, names in _HOMES.items():
        if name in names:
            importlib.import_module("zot.sdk")  # which loads every one of them
            return getattr(importlib.import_module(home), name)
    raise AttributeError(f"module 'zot' has no attribute {name!r}")
