"""The WebSocket to `zot web`: its address, and frames both ways."""

import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from typing import cast
from urllib.parse import SplitResult, parse_qs, urlencode

import trio
from attrs import evolve, field, frozen
from trio_websocket import (
    ConnectionClosed,
    ConnectionRejected,
    HandshakeError,
    WebSocketConnection,
    connect_websocket_url,
)

from actors.failures import Failure
from actors.mailbox import open_nursery
from zot.frontends.web.frames import CLOSED_FOR_CAUSE
from zot.frontends.wire import Frame
from zot.http import is_loopback, parse_url, tls_context
from zot.text import json_bytes

MAX_MESSAGE = 1024 * 1024 * 1024  # a snapshot is as large as its largest message
PROBE_EVERY = PATIENCE = 15  # seconds


class Unreachable(Failure):
    """It may pass."""


@frozen
class Target:
    url: SplitResult
    token: str = field(repr=False)
    session_id: str = ""
    habits: str = ""  # of the session that was last seen, for one that takes its place

    @property
    def is_secure(self) -> bool:
        return self.url.scheme in ("https", "wss")

    @property
    def is_private(self) -> bool:
        return self.is_secure or is_loopback(self.url)

    @property
    def origin(self) -> str:
        return f"{'https' if self.is_secure else 'http'}://{self.url.netloc}"

    def at(self, session_id: str) -> Target:
        return evolve(self, session_id=session_id)


def target_of(address: str) -> Target:
    """From the address that the server prints, or one from the browser's bar."""
    url = parse_url(address if "://" in address else f"http://{address}", "the address", ("http", "https", "ws", "wss"))
    given = {name: values[-1] for name, values in parse_qs(f"{url.query}&{url.fragment}").items()}
    return Target(url._replace(query="", fragment=""), given.get("token", ""), given.get("session_id", ""))


class Socket:
    def __init__(self, connection: WebSocketConnection, origin: str) -> None:
        self._connection, self._origin = connection, origin
        self._complaint = ""

    async def send(self, frame: Frame) -> bool:
        try:
            await self._connection.send_message(json_bytes(frame).decode())
        except ConnectionClosed:
            return False
        return True

    async def receive(self) -> Frame:
        try:
            frame: Frame = json.loads(await self._connection.get_message())
        except ConnectionClosed as closed:
            if closed.reason and closed.reason.code == CLOSED_FOR_CAUSE:
                raise Failure(self._complaint) from None
            raise Unreachable(f"{self._origin} closed the connection") from None
        self._complaint = frame["message"] if frame["type"] == "error" else self._complaint
        return frame


async def _keep_probing(connection: WebSocketConnection) -> None:
    """One who only listens would never learn that the network has changed under it."""
    with suppress(ConnectionClosed):
        while True:
            await trio.sleep(PROBE_EVERY)
            await connection.pong()


@frozen
class _Reading:
    """Runs the library's reader. If that ends before the handshake does, the library would go on waiting for it."""

    nursery: trio.Nursery
    handshake: trio.CancelScope

    def start_soon(self, read: Callable[[], Awaitable[None]]) -> None:
        async def run() -> None:
            await read()
            self.handshake.cancel()

        self.nursery.start_soon(run)


async def _open(target: Target, nursery: trio.Nursery) -> WebSocketConnection:
    query = urlencode({"session_id": target.session_id} if target.session_id else {"habits": target.habits})
    with trio.move_on_after(PATIENCE) as handshake:
        return await connect_websocket_url(
            cast(trio.Nursery, _Reading(nursery, handshake)),
            f"{target.origin.replace('http', 'ws', 1)}/rpc?{query}",
            tls_context() if target.is_secure else None,
            extra_headers=[(b"authorization", f"Bearer {target.token}".encode())],
            max_message_size=MAX_MESSAGE,
        )
    raise Unreachable(f"cannot connect to {target.origin}: it did not answer")


@asynccontextmanager
async def connect(target: Target) -> AsyncIterator[Socket]:
    try:
        async with open_nursery() as nursery:
            connection = await _open(target, nursery)
            nursery.start_soon(_keep_probing, connection)
            try:
                yield Socket(connection, target.origin)
            finally:
                with trio.move_on_after(1):
                    await connection.aclose()
            nursery.cancel_scope.cancel()
    except ConnectionRejected as rejection:
        if rejection.status_code in (401, 403):
            raise Failure(f"{target.origin} turned this client away; give the whole address that it printed") from None
        if rejection.status_code == 429:
            raise Unreachable(f"this account has too many windows open at {target.origin}") from None
        raise Unreachable(f"{target.origin} answered {rejection.status_code}; is it zot web?") from None
    except (HandshakeError, OSError) as error:
        raise Unreachable(f"cannot connect to {target.origin}: {error.__cause__ or error}") from None
