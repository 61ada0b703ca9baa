"""The actor that puts the session on disk.

An entry is handed to the system as soon as it arrives, which is enough to survive `kill -9`. The slow fsync
runs beside the steps. Entries that could not be written are kept, and go first once the disk takes them again.
"""

from contextlib import suppress

import trio

from actors.failures import Halt, explain
from actors.ports import Entry, Journal

SYNC_DELAY = 1.0  # the most work, in seconds, that a power cut should cost
SYNC_PATIENCE = 5.0


class SessionWriter:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        # Recording may not wait, as it happens under cancellation too. The turn's `flush` before each
        # request and each tool keeps the backlog to one step's entries.
        self._backlog: list[Entry] = []
        self._news = trio.Event()
        self._closed = False
        self._failure: Exception | None = None
        self._written = trio.Event()

    def record(self, *entries: Entry) -> None:
        self._backlog += entries
        self._news.set()

    async def flush(self) -> None:
        """Write all that was recorded. Raise `Halt` if that fails."""
        await trio.lowlevel.checkpoint()
        self._write()
        if self._failure:
            raise _unsaved(self._failure)

    async def sync(self) -> bool:
        """Like `flush`, but safe from a power cut too. Return False rather than wait long for a slow disk."""
        with trio.move_on_after(SYNC_PATIENCE) as scope:
            await self.flush()
            try:
                await self._fsync()
            except OSError as error:
                raise _unsaved(error) from error
        return not scope.cancelled_caught

    def close(self) -> None:
        self._closed = True
        self._news.set()

    async def run(self) -> None:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._sync_in_background)
            while not self._closed:
                await self._news.wait()
                self._news = trio.Event()
                self._write()
            nursery.cancel_scope.cancel()
        self._write()  # the disk may have room again
        with trio.move_on_after(SYNC_PATIENCE), suppress(OSError):
            await self._fsync()

    async def _fsync(self) -> None:
        if self._journal.dirty:
            await trio.to_thread.run_sync(self._journal.sync, abandon_on_cancel=True)

    def _write(self) -> None:
        if not self._backlog:
            return
        try:
            self._journal.append(self._backlog)
        except Exception as error:
            self._failure = error
        else:
            self._backlog, self._failure = [], None
            self._written.set()

    async def _sync_in_background(self) -> None:
        while True:
            await self._written.wait()
            await trio.sleep(SYNC_DELAY)
            self._written = trio.Event()
            with suppress(OSError):  # the journal stays dirty, so the turn's own sync reports it
                await self._fsync()


def _unsaved(error: Exception) -> Halt:
    return Halt("error", f"stopped, as the session cannot be saved: {explain(error)}")
