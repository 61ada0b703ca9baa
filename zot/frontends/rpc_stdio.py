"""`zot rpc`: the RPC protocol over stdin and stdout, one JSON object to a line."""

from contextlib import aclosing

from actors.broadcast import Watch
from actors.mailbox import open_nursery
from zot.frontends import stdio
from zot.frontends.outlet import Outlet
from zot.frontends.rpc import BadToken, Rpc
from zot.runtime import Session

MAX_LINE = 16 * 1024 * 1024
MAX_UNSENT = 64 * 1024 * 1024  # a client that keeps asking and never reads has to wait in the end


async def serve(session: Session, token: str, show_reasoning: bool) -> int:
    """Serve until stdin has ended and all accepted work is done. Return the exit status."""
    outlet = Outlet()
    with session.agent.watch() as watch:
        rpc = Rpc(outlet.send, token, show_reasoning)
        rpc.join(session, watch)
        async with open_nursery() as nursery:
            nursery.start_soon(outlet.run)
            nursery.start_soon(_forward_events, watch, rpc, outlet)
            status = await _read_commands(rpc, outlet)
            await session.agent.wait_idle()
            rpc.forward(watch.take())
            await outlet.drain()
            nursery.cancel_scope.cancel()
    return status


async def _forward_events(watch: Watch, rpc: Rpc, outlet: Outlet) -> None:
    async for batch in watch:
        rpc.forward(batch)
        await outlet.drain()


async def _read_commands(rpc: Rpc, outlet: Outlet) -> int:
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
