"""Runs CPU work in a child process, where abort can kill it and its memory goes with it.

The child is a plain `python -P -m`, started outside the workspace. Unlike a multiprocessing worker, it imports
nothing from the user's project, and does not run the calling program's `__main__` again.
"""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import ParamSpec, TypeVar

import trio

from actors.failures import ToolError
from zot.tools import processes

P = ParamSpec("P")
T = TypeVar("T")


async def offload(function: Callable[P, T], *arguments: P.args, **_: P.kwargs) -> T:
    """Call a module's `function` in a child. Its `ValueError` or `OSError` comes back as a `ToolError`."""
    import pickle

    async def kill(process: trio.Process) -> None:
        processes.kill_group(process.pid)

    done = await trio.run_process(
        [sys.executable, "-P", "-m", "zot.tools.worker"],
        stdin=pickle.dumps((function.__module__, function.__name__, arguments)),
        capture_stdout=True,
        stderr=subprocess.DEVNULL,
        check=False,
        cwd=Path(__file__).parents[2],
        deliver_cancel=kill,
        **processes.OWN_GROUP,
    )
    if done.returncode:
        raise ToolError(f"the worker process died with status {done.returncode}")
    succeeded, value = pickle.loads(done.stdout)
    if not succeeded:
        raise ToolError(value)
    result: T = value
    return result
