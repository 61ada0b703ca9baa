"""How the tools start a program, and what a jail must offer to do that in their place."""

import functools
import io
import os
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

import trio

from zot.tools.processes import OWN_GROUP, kill_group


class Launch(NamedTuple):
    """The program gets a process group of its own, and a pipe for its output."""

    argv: Sequence[str]
    cwd: Path
    env: Mapping[str, str]
    stdin: int = subprocess.DEVNULL
    stderr: int = subprocess.STDOUT
    own: bool = False  # it is zot's worker or ripgrep, so it must be able to read their code

    @property
    def options(self) -> dict[str, Any]:
        streams = {"stdin": self.stdin, "stdout": subprocess.PIPE, "stderr": self.stderr}
        return {"cwd": self.cwd, "env": self.env, **streams, **OWN_GROUP}


class Child(Protocol):
    pid: int
    stdin: trio.abc.SendStream | None
    stdout: trio.abc.ReceiveStream | None

    @property
    def returncode(self) -> int | None: ...

    async def wait(self) -> int: ...


class Jail(Protocol):
    network: bool

    def check(self, path: Path, writing: bool) -> None:
        """Raise `ToolError` if the file tools may not have the real path `path`."""

    async def start(self, launch: Launch) -> Child: ...

    def explain(self, output: str) -> str:
        """A line for the model, if a command's output looks as if the jail stood in its way."""


async def start(launch: Launch, jail: Jail | None = None) -> Child:
    if jail:
        return await jail.start(launch)
    if sys.platform == "linux" and _has_pidfds():
        # Here Python uses vfork, which takes less time than handing the job to a thread, as Trio would.
        await trio.lowlevel.checkpoint_if_cancelled()
        return Process(subprocess.Popen(launch.argv, 0, **launch.options), os.pidfd_open)  # noqa: ASYNC220
    return await trio.lowlevel.open_process(launch.argv, **launch.options)


@asynccontextmanager
async def running(launch: Launch, jail: Jail | None) -> AsyncIterator[Child]:
    """Leaving kills the program, if it has not ended."""
    child = await start(launch, jail)
    try:
        yield child
    finally:
        if child.returncode is None:
            kill_group(child.pid)
        with trio.CancelScope(shield=True):
            for pipe in filter(None, (child.stdin, child.stdout)):
                await pipe.aclose()
            await child.wait()


if sys.platform == "linux":

    class Process(Child):
        """Trio can only wrap a process that one of its own threads has started."""

        def __init__(self, popen: subprocess.Popen[bytes], pidfd_open: Callable[[int], int]) -> None:
            self._popen, self.pid, self._pidfd_open = popen, popen.pid, pidfd_open
            self.stdin, self.stdout = _stream(popen.stdin), _stream(popen.stdout)

        @property
        def returncode(self) -> int | None:
            return self._popen.poll()

        async def wait(self) -> int:
            if self.returncode is None:
                # It may be gone by now, if zot's parent left SIGCHLD ignored.
                with suppress(ProcessLookupError), io.FileIO(self._pidfd_open(self.pid)) as pidfd:
                    await trio.lowlevel.wait_readable(pidfd)
            return self._popen.wait()

    def _stream(pipe: IO[bytes] | None) -> trio.lowlevel.FdStream | None:
        if pipe is None:
            return None
        with pipe:
            return trio.lowlevel.FdStream(os.dup(pipe.fileno()))

    @functools.cache
    def _has_pidfds() -> bool:
        """Old kernels, some sandboxes and portable builds of Python have none."""
        try:
            os.close(os.pidfd_open(os.getpid()))
        except AttributeError, OSError:
            return False
        return True
