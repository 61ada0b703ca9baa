"""One TCP connection, kept from harming the others.

Left to itself, Hypercorn ends the whole server over a request that it cannot parse, waits for ever for a client that
does not read, and goes on collecting a message that it has refused as too large.
"""

import logging

import trio
from hypercorn.events import Event, RawData
from hypercorn.protocol.ws_stream import WSStream
from hypercorn.trio.tcp_server import TCPServer

from actors.mailbox import open_nursery

PATIENCE = 120  # seconds in which nothing could be sent; a socket in good health takes a ping more often
CHUNK = 1 << 16


class Peer(TCPServer):
    async def serve(self) -> None:
        try:
            async with open_nursery() as nursery:
                self._life = nursery.cancel_scope
                self._life.relative_deadline = PATIENCE
                nursery.start_soon(self._hang_up_at_the_end)
                await self.run()
                self._life.cancel()
        except Exception:  # not worth a line in the log, which anyone could then fill
            logging.getLogger("zot").debug("dropped a connection", exc_info=True)

    async def protocol_send(self, event: Event) -> None:
        if not isinstance(event, RawData):
            return await super().protocol_send(event)
        async with self.send_lock:
            try:
                with trio.CancelScope(shield=True):  # half a frame would spoil the rest; hanging up ends the wait
                    for start in range(0, len(event.data), CHUNK):
                        await self.stream.send_all(event.data[start : start + CHUNK])
                        self._life.relative_deadline = PATIENCE
            except trio.BrokenResourceError, trio.ClosedResourceError:
                self._life.cancel()
        stream = getattr(self.protocol.protocol, "stream", None)
        if isinstance(stream, WSStream) and stream.buffer.length > stream.buffer.max_length:
            self._life.cancel()
        return None

    async def _hang_up_at_the_end(self) -> None:
        try:
            await trio.sleep_forever()
        finally:
            await trio.aclose_forcefully(self.stream)
