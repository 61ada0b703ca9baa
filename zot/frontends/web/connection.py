"""Joins one WebSocket to a client. Commands are heard while frames wait for a slow reader."""

from collections.abc import Callable

import trio
from attrs import evolve
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from actors.failures import Refused, explain
from actors.mailbox import open_nursery
from zot.config.options import Options
from zot.desk import open_desk
from zot.frontends.outlet import Outlet
from zot.frontends.web.bridge import Telegram
from zot.frontends.web.client import Client
from zot.frontends.web.dialog import SocketDialog
from zot.frontends.web.frames import CLOSED_FOR_CAUSE
from zot.frontends.web.guest import Guest
from zot.frontends.web.host import Host
from zot.frontends.web.library import Library
from zot.frontends.web.owner import Owner
from zot.frontends.web.voice import Voices
from zot.text import json_bytes

MAX_UNSENT = 16 << 20  # bytes; a client that keeps asking and never reads has to wait in the end
RECHECK = 5.0  # seconds, for a client whose pass may have been voided
FIRST_WORDS = 0.5  # seconds; closing on words that are under way resets the connection, and the reason may be lost


class Connection:
    def __init__(self, socket: WebSocket, is_welcome: Callable[[], bool]) -> None:
        self._socket, self._is_welcome = socket, is_welcome
        self._outlet = Outlet(self._deliver)

    async def serve(self, options: Options, host: Host, telegram: Telegram, voices: Voices) -> None:
        library, send = Library(host, options), self._outlet.send
        try:
            wanted = await library.wanted(dict(self._socket.query_params))
            dialog = SocketDialog(send, "", {})
            async with open_desk(evolve(options, **wanted), dialog, library.hold) as desk, open_nursery() as nursery:
                desk.release = host.release
                client = (Guest if options.bare else Client)(desk, library, send, nursery)
                client.offer(voices.handlers(client, send))
                if not options.bare:
                    client.offer(Owner(client, telegram, send).handlers())
                await nursery.start(client.watch, self._outlet.drain)
                nursery.start_soon(self._outlet.run)
                nursery.start_soon(self._keep_checking)
                await self._read(client)
                nursery.cancel_scope.cancel()
        except WebSocketDisconnect:
            pass
        except Exception as error:
            await self._socket.send_text(json_bytes({"type": "error", "message": explain(error)}).decode())
            if self._socket.client_state is WebSocketState.CONNECTED:
                with trio.move_on_after(FIRST_WORDS):
                    await self._socket.receive()
            await self._socket.close(CLOSED_FOR_CAUSE)

    async def _read(self, client: Client) -> None:
        while (message := await self._socket.receive())["type"] == "websocket.receive":
            await self._outlet.drain(to=MAX_UNSENT)
            self._check()
            await client.handle(message.get("bytes") or (message.get("text") or "").encode(errors="replace"))

    async def _keep_checking(self) -> None:
        while True:
            await trio.sleep(RECHECK)
            self._check()

    def _check(self) -> None:
        if not self._is_welcome():
            raise Refused("this account has changed; sign in again")

    async def _deliver(self, lines: list[bytes]) -> None:
        for line in lines:
            await self._socket.send_text(line.decode().removesuffix("\n"))
