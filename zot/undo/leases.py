"""Says when a call ended, to any process and even after `kill -9`.

The call holds the lock on an empty file, and keeps that file's time just ahead of the clock. Once the lock is free,
that time is the call's end. Ending a call thus waits for nothing, and needs no room on the disk.
"""

import math
import os
import time
from contextlib import suppress
from pathlib import Path

import trio

from zot.config.home import make_private_folder, private_opener
from zot.system import try_lock

BEAT = 0.2  # seconds
AHEAD = 300_000_000  # ns
PATTERN = "call-*"


class Lease:
    def __init__(self, folder: Path) -> None:
        make_private_folder(folder)
        self.path = folder / PATTERN.replace("*", os.urandom(8).hex())
        self._file = open(self.path, "xb", opener=private_opener)  # noqa: SIM115 (`end` closes it)
        try_lock(self._file.fileno())
        self._due = -math.inf
        self.renew()

    def renew(self) -> None:
        """It is cheap to call this often."""
        if (now := time.monotonic()) >= self._due:
            self._due = now + BEAT / 4
            self._mark(AHEAD)

    async def keep_up(self) -> None:
        while not self._file.closed:
            self.renew()
            await trio.sleep(BEAT)

    def end(self) -> None:
        if not self._file.closed:
            self._mark(0)
            self._file.close()

    def void(self) -> None:
        """The call never ran."""
        self._file.close()
        with suppress(OSError):
            self.path.unlink()

    def _mark(self, ahead: int) -> None:
        with suppress(OSError):
            os.utime(self.path, ns=(time.time_ns() + ahead,) * 2)


def end_of(lease: Path) -> float:
    """In ns: infinite while the call runs, and before all time if it never did."""
    try:
        with lease.open("rb") as file:
            if not try_lock(file.fileno()):
                return math.inf
            if (end := os.fstat(file.fileno()).st_mtime_ns) > (now := time.time_ns()):  # it was killed a moment ago
                os.utime(lease, ns=(end := now, now))
            return end
    except FileNotFoundError:
        return -math.inf
