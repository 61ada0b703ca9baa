"""`zot rpc`: the RPC protocol over stdin and stdout, one JSON object to a line."""

from contextlib import aclosing

import trio

from actors.broadcast import Watch
from actors.mailbox import open_nursery
from zot.frontends import stdio
from zot.frontends.rpc import BadToken, Rpc
from zot.frontends.wire import Frame
from zot.runtime import Session
from zot.text import json_line

MAX_LINE = 16 * 1024 * 1024
MAX_UNSENT = 64 * 1024 * 1024  # a client that keeps asking and never reads has to wait in the end


class _Outlet:
    """Frames on their way out. Adding one never waits, so commands are heard even if nobody reads stdout."""

    def __init__(self) -> None:
        self._unsent = bytearray()
        self._writing = 0
        self._changed = trio.lowlevel.ParkingLot()

    def send(self, frame: Frame) -> None:
        self._unsent += json_line(frame)
        self._changed.unpark_all()

    async def drain(self, to: int = 0) -> None:
        while len(self._unsent) + self._writing > to:
            await self._changed.park()

    async def run(self) -> None:
        while True:
            while not self._unsent:
                await self._changed.park()
            data, self._unsent, self._writing = bytes(self._unsent), bytearray(), len(self._unsent)
            await stdio.write(data)
            self._writing = 0
            self._changed.unpark_all()


async def serve(session: Session, token: str, show_reasoning: bool) -> int:
    """Serve until stdin has ended and all accepted work is done. Return the exit status."""
    outlet = _Outlet()
    with session.agent.watch() as watch:
        rpc = Rpc(session, watch, outlet.send, token, show_reasoning)
        async with open_nursery() as nursery:
            nursery.start_soon(outlet.run)
            nursery.start_soon(_forward_events, watch, rpc, outlet)
            status = await _read_commands(rpc, outlet)
            await session.agent.wait_idle()
            rpc.forward(watch.take())
            await outlet.drain()
            nursery.cancel_scope.cancel()
    return status


async def _forward_events(watch: Watch, rpc: Rpc, outlet: _Outlet) -> None:
    async for batch in watch:
        rpc.forward(batch)
        await outlet.drain()


async def _read_commands(rpc: Rpc, outlet: _Outlet) -> int:
    status = 0
    async with aclosing(stdio.read_lines(MAX_LINE)) as lines:
        async for line in lines:
            await outlet.drain(to=MAX_UNSENT)
            if line is None:
                rpc.reject(complaint := f"skipped a line of more than {MAX_LINE >> 20} MiB")
                stdio.say(complaint)
                status = 1
            elif line.strip():
                try:
                    await rpc.handle(line)
                except BadToken as error:
                    stdio.say(str(error))
                    return 1
    return status
