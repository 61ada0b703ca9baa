"""One workspace's checkpoints, in a SQLite file that all of its sessions share. One thread uses it at a time.

`files` is the workspace as it was last seen, and `changes` are the steps towards that which belong to a turn.
An undo is a turn too, so that it can be reversed in the same way.
"""

import json
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from attrs import astuple, frozen
from trio.from_thread import check_cancelled

from actors.failures import Failure
from zot.config.home import make_private_folder
from zot.undo.packing import Packer, unpack
from zot.undo.versions import DIGEST_LENGTH, HELD, Change, Entry, Version, digest_of

NAME = "store-1.db"
PATIENCE = 60  # seconds for another session's checkpoint
_SCHEMA = """
CREATE TABLE IF NOT EXISTS blobs (digest TEXT PRIMARY KEY, data BLOB);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, stamp INTEGER, version TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS turns (
    id TEXT PRIMARY KEY, session TEXT, label TEXT, time REAL, is_undo INTEGER,
    undone_by TEXT REFERENCES turns ON DELETE SET NULL);
CREATE TABLE IF NOT EXISTS calls (
    lease TEXT PRIMARY KEY, turn TEXT REFERENCES turns ON DELETE CASCADE, scope TEXT, began INTEGER);
CREATE TABLE IF NOT EXISTS changes (
    turn TEXT REFERENCES turns ON DELETE CASCADE, path BLOB, before TEXT, after TEXT, doubt TEXT);
CREATE INDEX IF NOT EXISTS changes_by_turn ON changes (turn);
CREATE INDEX IF NOT EXISTS turns_by_undo ON turns (undone_by)
"""


@frozen
class Turn:
    id: str
    session: str
    label: str
    time: float
    is_undo: bool = False
    undone_by: str | None = None


@frozen
class Call:
    """One that may change files, from before it starts until a checkpoint has seen all that it did."""

    lease: str
    turn: str
    scope: frozenset[str] | None  # the paths that it may change, if not all
    began: int  # ns


class Store:
    def __init__(self, folder: Path) -> None:
        make_private_folder(folder)
        with suppress(FileExistsError):  # opening and closing one that is there would drop this process's locks on it
            (folder / NAME).touch(0o600, exist_ok=False)
        self._db = sqlite3.connect(folder / NAME, timeout=0.05, isolation_level=None, check_same_thread=False)
        self._path, self._identity = folder / NAME, (folder / NAME).stat()
        self._tree: dict[str, Entry] = {}
        self._generation = -1
        self._packer = Packer()
        for pragma in (
            "auto_vacuum = INCREMENTAL",
            "journal_mode = WAL",
            "foreign_keys = ON",
            "journal_size_limit = 0",
            "cache_size = -256",  # KiB. The tree is held anyway, and the system caches the rest
        ):
            self._patiently(f"PRAGMA {pragma}")
        with self.writing():
            for statement in _SCHEMA.split(";"):
                self._db.execute(statement)

    def close(self) -> None:
        self._db.close()

    @property
    def deleted(self) -> bool:
        with suppress(FileNotFoundError):
            return not os.path.samestat(self._path.stat(), self._identity)
        return True

    @contextmanager
    def writing(self, durable: bool = False) -> Iterator[None]:
        """All or nothing, and with no other session at work. It outlasts a crash and, if `durable`, a power cut."""
        self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self._patiently("BEGIN IMMEDIATE")
        self.afterwards: list[Callable[[], None]] = []  # to do once it has all been written
        try:
            yield
            self._db.commit()
        except BaseException:
            self._generation = -1
            self._db.rollback()
            raise
        for deed in self.afterwards:
            deed()

    def _patiently(self, statement: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            check_cancelled()
            try:
                self._db.execute(statement)
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                    raise
                time.sleep(0.01)
        raise Failure(f"another zot in this folder has held the checkpoints for {PATIENCE} s")

    # Content

    def keep(self, digest: str, data: bytes) -> None:
        if not self._db.execute("SELECT 1 FROM blobs WHERE digest = ?", (digest,)).fetchone():
            self._db.execute("INSERT INTO blobs VALUES (?, ?)", (digest, self._packer.pack(data)))

    def content(self, version: Version) -> bytes:
        if version.kind not in HELD:
            return b""
        for (packed,) in self._db.execute("SELECT data FROM blobs WHERE digest = ?", (version.digest,)).fetchall():
            if (data := unpack(packed)) is not None and digest_of(data) == version.digest:
                return data
        raise Failure("a file's content is missing from the checkpoints, or damaged")

    # The workspace as it was last seen

    def tree(self) -> Mapping[str, Entry]:
        """The same object for as long as no other session has written. `update` changes it in place."""
        (generation,) = self._db.execute("PRAGMA data_version").fetchone()
        if generation != self._generation:
            rows = self._db.execute("SELECT path, stamp, version FROM files")
            self._tree = {os.fsdecode(path): (stamp, Version.parse(version)) for path, stamp, version in rows}
            self._generation = generation
        return self._tree

    def update(self, fresh: Mapping[str, Entry], gone: Collection[str]) -> None:
        self._db.executemany("DELETE FROM files WHERE path = ?", ((os.fsencode(path),) for path in gone))
        rows = ((os.fsencode(path), stamp, version.text) for path, (stamp, version) in fresh.items())
        self._db.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)
        for path in gone:
            del self._tree[path]
        self._tree.update(fresh)

    # Turns, their calls and their changes

    def turns(self, session: str | None) -> list[Turn]:
        """Those of one session, or of all, that changed something or may yet; the oldest first."""
        query = """
            SELECT * FROM turns WHERE session = coalesce(?, session) AND (
                is_undo OR EXISTS (SELECT 1 FROM changes WHERE turn = id) OR id IN (SELECT turn FROM calls))
            ORDER BY rowid"""
        return [Turn(*row) for row in self._db.execute(query, (session,))]

    def calls(self) -> list[Call]:
        rows = self._db.execute("SELECT * FROM calls")
        return [Call(lease, turn, scope and frozenset(json.loads(scope)), began) for lease, turn, scope, began in rows]

    def changes(self, turns: Iterable[Turn]) -> list[Change]:
        query = "SELECT rowid, * FROM changes WHERE turn = ?"
        rows = sorted(row for turn in turns for row in self._db.execute(query, (turn.id,)))
        return [
            Change(os.fsdecode(path), Version.parse(before), Version.parse(after), doubt)
            for _, _, path, before, after, doubt in rows
        ]

    def add_turn(self, turn: Turn) -> None:
        """One that goes on after it was undone is in force again."""
        query = "INSERT INTO turns VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET undone_by = NULL"
        self._db.execute(query, astuple(turn))

    def adopt(self, session: str, ids: Collection[str]) -> None:
        """Those turns, with their undos, are now this session's."""
        query = "UPDATE turns SET session = :session WHERE id IN (:id, (SELECT undone_by FROM turns WHERE id = :id))"
        if others := [turn.id for turn in self.turns(None) if turn.id in ids and turn.session != session]:
            with self.writing():
                self._db.executemany(query, ({"session": session, "id": id} for id in others))

    def add_call(self, call: Call) -> None:
        scope = None if call.scope is None else json.dumps(list(call.scope))
        self._db.execute("INSERT INTO calls VALUES (?, ?, ?, ?)", (call.lease, call.turn, scope, call.began))

    def add_change(self, turn: str, change: Change) -> None:
        row = turn, os.fsencode(change.path), change.before.text, change.after.text, change.doubt
        self._db.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", row)

    def replace_changes(self, turn: str, changes: Collection[Change]) -> None:
        """Each becomes all that `turn` did to its path."""
        paths = {os.fsencode(change.path) for change in changes}
        rows = self._db.execute("SELECT rowid, path FROM changes WHERE turn = ?", (turn,)).fetchall()
        self._db.executemany("DELETE FROM changes WHERE rowid = ?", ((row,) for row, path in rows if path in paths))
        for change in changes:
            self.add_change(turn, change)

    def drop_call(self, call: Call) -> None:
        self._db.execute("DELETE FROM calls WHERE lease = ?", (call.lease,))

    def drop_turn(self, turn: Turn) -> None:
        """What it had undone counts as done again."""
        self._db.execute("DELETE FROM turns WHERE id = ?", (turn.id,))

    def reopen(self, undo: Turn) -> None:
        """Make it one that stopped halfway, which a redo that is cut short leaves behind."""
        self._db.execute("UPDATE turns SET undone_by = NULL WHERE undone_by = ?", (undo.id,))

    def mark_undone(self, turns: Sequence[Turn], undo: Turn) -> None:
        """An undo among `turns` is one that stopped halfway, and becomes a part of this one."""
        for turn in turns:
            self._db.execute("UPDATE turns SET undone_by = ? WHERE id = ?", (undo.id, turn.id))
            if turn.is_undo:
                self._db.execute("UPDATE changes SET turn = ? WHERE turn = ?", (undo.id, turn.id))
                self.drop_turn(turn)

    # Pruning

    @property
    def size(self) -> int:
        names = "page_count", "freelist_count", "page_size"
        pages, free, size = (int(self._db.execute(f"PRAGMA {name}").fetchone()[0]) for name in names)
        return (pages - free) * size

    def drop_before(self, moment: float) -> None:
        """Forget the turns until then, and all content that nothing needs any more."""
        old = "SELECT id FROM turns WHERE time < :moment AND id NOT IN (SELECT turn FROM calls)"
        self._db.execute(f"DELETE FROM turns WHERE id IN ({old}) OR undone_by IN ({old})", {"moment": moment})
        self._db.execute(f"""
            DELETE FROM blobs WHERE digest NOT IN (
                SELECT substr(version, -{DIGEST_LENGTH}) FROM files
                UNION ALL SELECT substr(before, -{DIGEST_LENGTH}) FROM changes
                UNION ALL SELECT substr(after, -{DIGEST_LENGTH}) FROM changes)""")

    def shrink(self) -> None:
        self._db.executescript("PRAGMA incremental_vacuum")
