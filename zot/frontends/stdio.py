"""The standard streams, which may be files, pipes or terminals, and which other processes share.

Making one non-blocking would do the same to its other users, so each is served by a thread that can be abandoned.
"""

import errno
import os
import queue
import select
import signal
import sys
import threading
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractContextManager, suppress

import trio

from zot.text import inert

READ_SIZE = 1 << 16
MAX_BACKLOG = 10_000  # writes to stderr


class _Stderr:
    """Text goes out in order, from a thread of its own. If nobody reads it, the backlog's excess is dropped."""

    def __init__(self) -> None:
        self._backlog = queue.Queue[bytes](MAX_BACKLOG)
        self._thread: threading.Thread | None = None

    def write(self, text: str) -> None:
        if self._thread is None:
            self._thread = threading.Thread(target=self._serve, daemon=True)
            self._thread.start()
        with suppress(queue.Full):
            self._backlog.put_nowait(inert(text).encode(errors="replace"))

    async def drain(self) -> None:
        if self._backlog.unfinished_tasks:
            await trio.to_thread.run_sync(self._backlog.join, abandon_on_cancel=True)

    def _serve(self) -> None:
        while True:
            with suppress(OSError):
                _write(2, self._backlog.get())
            self._backlog.task_done()


stderr = _Stderr()


def ending_signals() -> AbstractContextManager[AsyncIterator[int]]:
    """Catch the signals that ask a program to end, but for those that it was told to ignore."""
    wanted = (getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT") if hasattr(signal, name))
    return trio.open_signal_receiver(*(number for number in wanted if signal.getsignal(number) != signal.SIG_IGN))


def say(text: str) -> None:
    """One line for the person."""
    stderr.write(f"zot: {' '.join(text.splitlines())}\n")


async def read_some() -> bytes:
    """The next bytes of stdin; none at its end."""
    return await trio.to_thread.run_sync(_read, abandon_on_cancel=True)


async def write(data: bytes) -> None:
    """Put all of `data` on stdout."""
    if data:
        try:
            await trio.to_thread.run_sync(_write, 1, data, abandon_on_cancel=True)
        except OSError as error:
            error.filename = "stdout"
            raise


async def read_lines(limit: int) -> AsyncGenerator[bytes | None]:
    """The lines of stdin, which end at LF only. One of more than `limit` bytes is passed over, and comes as None."""
    line: bytearray | None = bytearray()
    while chunk := await read_some():
        for number, piece in enumerate(chunk.split(b"\n")):
            if number:
                if line is not None:
                    yield bytes(line)
                line = bytearray()
            if line is not None:
                line += piece
                if len(line) > limit:
                    line = None
                    yield None
    if line:
        yield bytes(line)


def _read() -> bytes:
    if sys.platform == "win32" and os.isatty(0):  # a console speaks UTF-16, which Python's own streams see to
        return sys.stdin.buffer.readline()
    while True:
        try:
            return os.read(0, READ_SIZE)
        except BlockingIOError:  # another of its users made it non-blocking
            select.select([0], [], [])
        except OSError as error:
            if error.errno == errno.EBADF:  # open only for writing, as nohup leaves it
                return b""
            error.filename = "stdin"
            raise


def _write(fd: int, data: bytes) -> None:
    if sys.platform == "win32" and os.isatty(fd):
        (console := (sys.stdout if fd == 1 else sys.stderr).buffer).write(data)
        console.flush()
        return
    rest = memoryview(data)
    while rest:
        try:
            rest = rest[os.write(fd, rest) :]
        except BlockingIOError:
            select.select([], [fd], [])
