"""Frames on their way out. Adding one never waits, so commands are heard even if nobody reads."""

from collections.abc import Awaitable, Callable

import trio

from zot.frontends import stdio
from zot.text import json_line


class Outlet:
    def __init__(self, deliver: Callable[[list[bytes]], Awaitable[None]] | None = None) -> None:
        """`deliver` gets all the lines that have gathered. Without it, they go to stdout."""
        self._deliver = deliver or (lambda lines: stdio.write(b"".join(lines)))
        self._unsent: list[bytes] = []
        self._size = 0  # with the lines that are being delivered
        self._changed = trio.lowlevel.ParkingLot()

    def send(self, frame: object) -> None:
        self._unsent.append(line := json_line(frame))
        self._size += len(line)
        self._changed.unpark_all()

    async def drain(self, to: int = 0) -> None:
        while self._size > to:
            await self._changed.park()

    async def run(self) -> None:
        while True:
            while not self._unsent:
                await self._changed.park()
            lines, self._unsent = self._unsent, []
            await self._deliver(lines)
            self._size -= sum(map(len, lines))
            self._changed.unpark_all()
