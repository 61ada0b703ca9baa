"""The shell commands of one session. Whatever outlives its tool call becomes a job, and jobs end with zot."""

import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import trio

from actors.mailbox import open_nursery
from zot.tools import processes
from zot.tools.launch import Child, Jail, Launch, start
from zot.tools.output import LIVE_BYTES, Log

SIP, GULP = 1 << 15, 1 << 17  # bytes a read: while watchers get all of the output, and in a flood
PIPE_SIZE = 1 << 18
GRACE = 0.5  # seconds between SIGTERM and SIGKILL: enough for git to remove its lock
# After the shell exits, its last output gets this many pauses to be read. One long pause would not do, as a busy
# process can sleep through it without the reader having had a turn.
AFTERMATH, PAUSE = 10, 0.005
BRIEF = 0.02  # seconds; a command that is over by then needs no second task to watch for its exit

Sink = Callable[[bytes], None]


class Command:
    """A shell, with all that it starts, in a process group of their own."""

    def __init__(self, text: str, process: Child, jailed: bool) -> None:
        self.text, self.pid, self.jailed, self._process = text, process.pid, jailed, process
        self._pipe_open, self._received = True, 0

    @property
    def exit_code(self) -> int | None:
        return self._process.returncode

    @property
    def lives(self) -> bool:
        return self._pipe_open or self.exit_code is None or processes.group_lives(self.pid)

    async def follow(self, sink: Sink) -> None:
        """Pass on the output until the shell itself has exited."""
        with trio.move_on_after(BRIEF):
            await self._drain(sink)
        if self._pipe_open:
            async with open_nursery() as nursery:
                nursery.start_soon(self._cancel_after_exit, nursery.cancel_scope)
                await self._drain(sink)
                nursery.cancel_scope.cancel()
        await self._process.wait()

    async def _cancel_after_exit(self, scope: trio.CancelScope) -> None:
        """A child may hold the pipe open for good."""
        await self._process.wait()
        for _ in range(AFTERMATH):
            await trio.sleep(PAUSE)
        scope.cancel()

    async def outlast(self, sink: Sink) -> None:
        """Pass on the output until nothing of the group is left."""
        await self._wait_for_group(sink, every=1)

    async def end(self, sink: Sink) -> None:
        """Stop the whole group, even under cancellation."""
        if self.lives:
            processes.stop_group(self.pid)
            with trio.move_on_after(GRACE, shield=True):
                await self._wait_for_group(sink, every=0.001)
            processes.kill_group(self.pid)
        with trio.move_on_after(GRACE, shield=True):
            await self._process.wait()
            if self._pipe_open and self._process.stdout:
                await self._process.stdout.aclose()

    async def _wait_for_group(self, sink: Sink, every: float) -> None:
        await self._drain(sink)
        await self._process.wait()
        while processes.group_lives(self.pid):  # noqa: ASYNC110 (nothing announces the end of a process group)
            await trio.sleep(every)

    async def _drain(self, sink: Sink) -> None:
        assert self._process.stdout
        while self._pipe_open:
            if chunk := await self._process.stdout.receive_some(SIP if self._received < LIVE_BYTES else GULP):
                sink(bytes(chunk))
                if self._received < LIVE_BYTES <= self._received + len(chunk):
                    _widen_pipe(self._process)
                self._received += len(chunk)
            else:
                self._pipe_open = False
                await self._process.stdout.aclose()


class Jobs:
    def __init__(self, nursery: trio.Nursery) -> None:
        self._nursery = nursery
        self._live: set[int] = set()
        self._reaper: subprocess.Popen[bytes] | None = None
        self._stoppers: dict[Command, tuple[trio.CancelScope, trio.Event]] = {}
        self.running: dict[Command, Log] = {}
        self.called: set[Command] = set()  # what the bash tool has started and is not over: jobs, and running calls

    async def start(
        self, text: str, argv: Sequence[str], cwd: Path, env: Mapping[str, str], jail: Jail | None = None
    ) -> Command:
        """The caller must `adopt` the command, or `release` it once it is over."""
        process = await start(Launch(argv, cwd, env), jail)
        self.mind(process.pid)
        return Command(text, process, jail is not None)

    def release(self, command: Command) -> None:
        self.called.discard(command)
        self.forget(command.pid)

    def mind(self, pid: int) -> None:
        """Have the process group `pid` killed if zot dies."""
        self._live.add(pid)
        self._tell_reaper()

    def forget(self, pid: int) -> None:
        self._live.discard(pid)
        self._tell_reaper()

    def adopt(self, command: Command, log: Log) -> None:
        self.running[command] = log
        self._stoppers[command] = trio.CancelScope(), trio.Event()
        self._nursery.start_soon(self._tend, command, log)

    async def stop(self, command: Command) -> None:
        """End a job, and wait until it is over. It may be over already."""
        if command in self._stoppers:
            scope, over = self._stoppers[command]
            scope.cancel()
            await over.wait()

    def describe(self) -> list[str]:
        return [f"pid {job.pid}, log {log.path}: {job.text[:200]}" for job, log in self.running.items()]

    def begun(self, *, jailed: bool) -> list[str]:
        """Those of `called` that began in a jail, or outside one."""
        return sorted(f"pid {each.pid}, {each.text[:60]}" for each in self.called if each.jailed == jailed)

    async def _tend(self, command: Command, log: Log) -> None:
        scope, over = self._stoppers[command]
        try:
            with scope:
                await command.outlast(log.write)
        finally:
            await command.end(log.write)
            log.close()
            self.release(command)
            del self.running[command], self._stoppers[command]
            over.set()

    def _tell_reaper(self) -> None:
        if self._reaper is None and processes.REAPER:
            quiet = subprocess.DEVNULL
            self._reaper = subprocess.Popen(
                processes.REAPER, 0, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, cwd="/", **processes.OWN_GROUP
            )
        if self._reaper and self._reaper.stdin:
            with suppress(BrokenPipeError):
                self._reaper.stdin.write(" ".join(map(str, self._live)).encode() + b"\n")

    def _dismiss_reaper(self) -> None:
        if self._reaper:
            with self._reaper:
                self._reaper.kill()  # closing its pipe would not do if the program has forked since


def _widen_pipe(process: Child) -> None:
    """So that a flood of output need not wait for each read."""
    if sys.platform == "linux":
        import fcntl

        assert isinstance(process.stdout, trio.lowlevel.FdStream)
        with suppress(PermissionError):
            fcntl.fcntl(process.stdout, fcntl.F_SETPIPE_SZ, PIPE_SIZE)


@asynccontextmanager
async def open_jobs() -> AsyncIterator[Jobs]:
    """Leaving ends every job."""
    jobs = None
    try:
        async with open_nursery() as nursery:
            yield (jobs := Jobs(nursery))
            nursery.cancel_scope.cancel()
    finally:
        if jobs:
            jobs._dismiss_reaper()
