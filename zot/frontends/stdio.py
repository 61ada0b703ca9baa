"""The standard streams, which may be files, pipes or terminals, and which other processes share.

Making one non-blocking would do the same to its other users, so each is served by a thread that can be abandoned.
"""

import os
import select
import sys
from collections.abc import AsyncGenerator
from contextlib import suppress

import trio

from zot.text import inert

READ_SIZE = 1 << 16


def say(text: str) -> None:
    """One line for the person, on stderr."""
    with suppress(OSError):
        print("zot:", inert(" ".join(text.splitlines())), file=sys.stderr, flush=True)


async def read_some() -> bytes:
    """The next bytes of stdin; none at its end."""
    return await trio.to_thread.run_sync(_read, abandon_on_cancel=True)


async def write(data: bytes) -> None:
    """Put all of `data` on stdout."""
    if data:
        await trio.to_thread.run_sync(_write, memoryview(data), abandon_on_cancel=True)


async def read_lines(limit: int) -> AsyncGenerator[bytes | None, None]:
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
                    yield (line := None)
    if line:
        yield bytes(line)


def _read() -> bytes:
    while True:
        try:
            return os.read(0, READ_SIZE)
        except BlockingIOError:  # another of its users made it non-blocking
            select.select([0], [], [])


def _write(data: memoryview) -> None:
    while data:
        try:
            data = data[os.write(1, data) :]
        except BlockingIOError:
            select.select([], [1], [])
