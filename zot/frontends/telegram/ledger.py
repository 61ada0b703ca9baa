"""What the bridge must not forget, in SQLite: DMs without an answer, answers not yet delivered, and a few values.

No write awaits, so no task sees another's half-made change. Each survives a kill, and after `sync` a power cut.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, cast

import trio

from actors.failures import Failure
from zot.config.home import make_private_folder
from zot.frontends.telegram.account import folder_in
from zot.frontends.telegram.lock import gate

SCHEMA = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS inbox (
    place INTEGER PRIMARY KEY AUTOINCREMENT, id INTEGER NOT NULL UNIQUE, kind TEXT NOT NULL, body TEXT NOT NULL,
    begun INTEGER  -- the id of the first message of its DM, once that has begun
);
CREATE TABLE IF NOT EXISTS outbox (place INTEGER PRIMARY KEY AUTOINCREMENT, method TEXT NOT NULL, params TEXT NOT NULL);
"""


class Ledger:
    def __init__(self, path: Path, database: sqlite3.Connection) -> None:
        self._path, self._database = path, database

    def run(self, statement: str, *values: object) -> list[Any]:
        with _explained(self._path):
            return self._database.execute(statement, values).fetchall()

    @contextmanager
    def together(self) -> Iterator[None]:
        """One transaction, however deeply this is nested. Do not await inside."""
        if self._database.in_transaction:
            yield
            return
        self.run("BEGIN")
        with _explained(self._path), self._database:
            yield

    async def sync(self) -> None:
        """This is all that `synchronous = FULL` would add, but a slow disk holds up no other task."""

        def sync_log() -> None:
            with open(f"{self._path}-wal", "r+b") as log:
                os.fsync(log.fileno())

        await trio.to_thread.run_sync(sync_log, abandon_on_cancel=True)

    def get[T](self, key: str, default: T) -> T:
        found = self.run("SELECT value FROM state WHERE key = ?", key)
        return cast(T, json.loads(found[0][0])) if found else default

    def set(self, key: str, value: object) -> None:
        if self.get(key, None) != value:
            self.run("REPLACE INTO state VALUES (?, ?)", key, json.dumps(value))

    def count(self, table: str) -> int:
        return int(self.run(f"SELECT count(*) FROM {table}")[0][0])

    def forget_chat(self) -> None:
        """For another bot or another owner, whom none of it concerns."""
        with self.together():
            self.run("DELETE FROM inbox")
            self.run("DELETE FROM outbox")
            self.set("cards", [])

    @property
    def spent_today(self) -> float:
        return self.get("spent", dict[str, float]()).get(_today(), 0.0)

    def spend(self, cost: float) -> None:
        self.set("spent", {_today(): self.spent_today + cost})


def ledger_path(home: Path) -> Path:
    return folder_in(home) / "ledger.sqlite"


@contextmanager
def open_ledger(home: Path) -> Iterator[Ledger]:
    make_private_folder(folder_in(home))
    if not (path := ledger_path(home)).exists():
        path.touch(0o600)  # SQLite gives its other files the same mode
    with _explained(path), closing(sqlite3.connect(path, isolation_level=None)) as database:
        with gate(home):
            database.executescript(SCHEMA)
        yield Ledger(path, database)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Failure(f"{path}: {error}") from None
    except sqlite3.DatabaseError as error:
        raise Failure(f"{path}: {error}; move it away to start afresh") from error


def _today() -> str:
    return time.strftime("%Y-%m-%d")
