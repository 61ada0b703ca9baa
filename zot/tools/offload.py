"""Runs CPU work in a child process, where abort can kill it and its memory goes with it.

The child is a plain `python -P -m`, started outside the workspace. Unlike a multiprocessing worker, it imports
nothing from the user's project, and does not run the calling program's `__main__` again.
"""

import io
import os
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import trio

from actors.failures import ToolError
from zot import system
from zot.tools import processes
from zot.tools.launch import Jail, Launch, running


async def offload[**P, T](function: Callable[P, T], *arguments: P.args, **none: P.kwargs) -> T:
    """Call a module's `function` in a child. Its `ValueError` or `OSError` comes back as a `ToolError`."""
    return await offload_in(None, function, *arguments, **none)


async def offload_in[**P, T](jail: Jail | None, function: Callable[P, T], *arguments: P.args, **_: P.kwargs) -> T:
    """The result must be made of built-in types."""
    import pickle

    class Plain(pickle.Unpickler):  # a jailed command could take a jailed child over
        def find_class(self, module: str, name: str) -> NoReturn:
            raise ToolError("the worker process answered with more than plain data")

    env = {**os.environ, "PATH": os.pathsep.join(processes.search_path())}
    argv = system.python("-m", "zot.tools.worker")
    launch = Launch(argv, Path(__file__).parents[2], env, subprocess.PIPE, subprocess.DEVNULL, own=True)
    async with running(launch, jail) as child:
        assert child.stdin
        assert child.stdout
        with suppress(trio.BrokenResourceError):
            await child.stdin.send_all(pickle.dumps((function.__module__, function.__name__, arguments)))
        answer = b"".join([chunk async for chunk in child.stdout])
        if status := await child.wait():
            raise ToolError(f"the worker process died with status {status}")
    succeeded, value = Plain(io.BytesIO(answer)).load()
    if not succeeded:
        raise ToolError(value)
    result: T = value
    return result
