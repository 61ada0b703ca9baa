"""One server in a session: it starts in the background, keeps its lists fresh, and comes back when it is needed.

A call is sent twice only if the server is known not to have run it.
"""

import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

import trio
from attrs import field, frozen

from actors.failures import Failure, explain
from actors.mailbox import open_nursery
from zot.children import Gone, log_path
from zot.dialog import Dialog
from zot.exposure import changed_in_jail
from zot.jsonrpc import Frame, Peer, RpcError
from zot.mcp.config import Entry, Listing
from zot.mcp.connection import Connection, Progress
from zot.mcp.forms import fill_form
from zot.mcp.links import Expired, Link, NeedsLogin, Rejected, open_pipes
from zot.mcp.offers import Offer, list_resources, read_offer
from zot.tools.jobs import Jobs

MAX_START = 300.0  # seconds; a first `npx` or `docker run` downloads the server
RELIST_PATIENCE, RELIST_PAUSE = 30.0, 0.2
HEADER_MISMATCH = -32020
State = Literal["off", "starting", "ready", "dropped", "failed"]


@frozen
class Host:
    """What a server needs from around it."""

    home: Path
    cwd: Path
    jobs: Jobs
    dialog: Dialog | None = None
    notify: Callable[[str], None] = lambda _: None
    changed: Callable[[], None] = lambda: None  # a server's state or offer
    starts: dict[Path, int] = field(factory=dict)  # as in `Options`


class Server:
    def __init__(self, listing: Listing, host: Host, nursery: trio.Nursery) -> None:
        self.listing, self.name, self._host, self._nursery = listing, listing.name, host, nursery
        self.state: State = "off"
        self.offer = Offer()
        self.problem: Failure | None = None  # why it failed or was dropped
        self.protocol = ""  # the transport and the revision
        self.began = 0.0
        self._connection: Connection | None = None
        self._life = trio.CancelScope()
        self._alone = trio.StrictFIFOLock()  # a process that is ending may still hold a port or a database
        self._stale = self._listing = False
        self._complaints: set[str] = set()
        self._moved = trio.lowlevel.ParkingLot()

    def start(self) -> None:
        """End the connection that there is, and make a new one."""
        self.stop()
        self._life, self.began = trio.CancelScope(), trio.current_time()
        self._enter("starting")
        self._nursery.start_soon(self._live, self._life)

    def stop(self) -> None:
        self._life.cancel()
        self._enter("off")

    async def settle(self) -> None:
        """Wait until it has started or failed to, and its lists are fresh."""
        while self.state == "starting" or (self.state == "ready" and (self._stale or self._listing)):
            await self._moved.park()

    async def call(self, method: str, params: Frame, progress: Progress = lambda _: None) -> Frame:
        """The result of a request, or a `Failure` that names the server."""
        return await self._use(lambda one: one.call(method, params, self.listing.entry.tool_timeout, progress))

    async def resources(self) -> list[Frame]:
        return await self._use(partial(list_resources, patience=self.listing.entry.tool_timeout))

    def about(self, problem: object) -> str:
        return f"the MCP server {self.name} {problem}"

    async def _use[T](self, work: Callable[[Connection], Awaitable[T]]) -> T:
        try:
            connection = await self._connected()
            try:
                return await work(connection)
            except Expired:
                if self._connection is connection:
                    self.start()
            except Rejected as error:
                if error.code != HEADER_MISMATCH:
                    raise
                self._go_stale()
                await self.settle()
            return await work(await self._connected())
        except (Failure, ValueError) as error:
            if isinstance(error, NeedsLogin):
                self._host.notify(self.about(error))
            raise Failure(self.about(_worded(error))) from None

    async def _connected(self) -> Connection:
        if self.state in ("dropped", "failed"):
            self.start()
        while self.state == "starting":
            await self._moved.park()
        if not self._connection:
            raise self.problem if self.problem and self.state != "off" else Failure("is switched off")
        return self._connection

    def _enter(self, state: State, connection: Connection | None = None) -> None:
        self.state, self._connection = state, connection
        self._moved.unpark_all()
        self._host.changed()

    def _go_stale(self) -> None:
        self._stale = True
        self._moved.unpark_all()

    def _fall(self, error: Exception) -> None:
        """An idle HTTP stream that ends is no news, and neither is the same failure twice."""
        was, self.problem, had_started = self.problem, _worded(error), self.state == "ready"
        self._enter("dropped" if had_started else "failed")
        if had_started and isinstance(error, Gone):
            self._host.notify(self.about(f"{self.problem}; it will be started again when it is needed"))
        elif not had_started and str(was) != str(self.problem):
            self._host.notify(self.about(self.problem))

    async def _live(self, life: trio.CancelScope) -> None:
        with life:
            try:
                async with self._alone:
                    await self._try_each_way(self.listing.resolved(self._host.cwd), life)
            except Exception as error:
                if not life.cancel_called:
                    self._fall(error)

    async def _try_each_way(self, entry: Entry, life: trio.CancelScope) -> None:
        """Some older programs die of any first word but the handshake. A url does not tell its transport."""
        ways = ["stdio", "stdio, unprobed"] if entry.command else ["http", "sse"][:: -1 if entry.type == "sse" else 1]
        try:
            await self._hold(entry, ways[0], life)
        except (Gone, Rejected) as first:
            if self.state != "starting" or (isinstance(first, Rejected) and first.status not in (400, 404, 405)):
                raise
            try:
                await self._hold(entry, ways[1], life)
            except Rejected:
                raise first from None

    async def _hold(self, entry: Entry, way: str, life: trio.CancelScope) -> None:
        dialog = self._host.dialog
        async with open_nursery() as nursery:
            connection = Connection(nursery, self._go_stale, partial(fill_form, dialog, self.name) if dialog else None)
            async with self._open_link(entry, way, connection.peer) as connection.link, open_nursery() as users:
                try:
                    users.start_soon(self._listen, connection, life)
                    with trio.move_on_after(limit := max(MAX_START, entry.startup_timeout)) as start:
                        await connection.greet(probe=way in ("stdio", "http"))
                        await self._list(connection)
                    if start.cancelled_caught:
                        raise Failure(f"did not start within {limit:g} s")
                    await trio.lowlevel.checkpoint_if_cancelled()
                    if connection.peer.closed:
                        raise connection.peer.closed
                    self.protocol, self.problem = f"{connection.link.kind} {connection.version}", None
                    self._enter("ready", connection)
                    await self._keep_fresh(connection)
                finally:
                    connection.peer.close(Failure("was disconnected before it had answered"))

    async def _listen(self, connection: Connection, life: trio.CancelScope) -> None:
        try:
            await connection.link.listen()
        except Failure as error:
            connection.peer.close(error)
            if self._connection is connection:  # or else it is starting, and will fail of that
                self._fall(error)
                life.cancel()

    @asynccontextmanager
    async def _open_link(self, entry: Entry, way: str, peer: Peer) -> AsyncIterator[Link]:
        if entry.command:
            await self._vet(entry)
            opening = open_pipes(entry, peer, log_path(self._host.home, "mcp", self.name), self._host.jobs)
        else:
            from zot.mcp.web import open_web_link

            opening = open_web_link(self.name, entry, way == "sse", peer, self._host.home)
        async with opening as link:
            yield link

    async def _vet(self, entry: Entry) -> None:
        """A server runs outside the jail, so a jailed model must not get its own code run by a restart."""
        since = self._host.starts.setdefault(Path(entry.cwd, self.name, "mcp"), now := time.time_ns())
        named = [path for word in (entry.command, *entry.args) if os.path.isfile(path := Path(entry.cwd, word))]
        if since < now and (changed := await trio.to_thread.run_sync(changed_in_jail, named, since)):
            raise Failure(f"runs {changed}, which has changed where the jail can write; check it, and start zot again")

    async def _keep_fresh(self, connection: Connection) -> None:
        while True:
            while not self._stale:
                await self._moved.park()
            with trio.move_on_after(RELIST_PATIENCE), suppress(Failure, ValueError):  # the old lists stand
                await self._list(connection)
            self._moved.unpark_all()
            self._host.changed()
            await trio.sleep(RELIST_PAUSE)

    async def _list(self, connection: Connection) -> None:
        self._stale, self._listing = False, True
        try:
            patience = self.listing.entry.startup_timeout / 2
            self.offer = await read_offer(connection, patience, self._complain)
        finally:
            self._listing = False

    def _complain(self, text: str) -> None:
        """Once, though the lists are read again and again."""
        if text not in self._complaints:
            self._complaints.add(text)
            self._host.notify(self.about(text))


def _worded(error: Exception) -> Failure:
    """To follow the server's name."""
    if isinstance(error, ExceptionGroup):
        return _worded(error.exceptions[0])
    if isinstance(error, RpcError) and not isinstance(error, Rejected):
        return Failure(f"answered: {str(error)[:4000]}")
    if isinstance(error, ValueError):
        return Failure(f"sent something that is not MCP: {error}")
    return error if isinstance(error, Failure) else Failure(f"failed: {explain(error)}")
