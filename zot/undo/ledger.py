"""Takes one workspace's checkpoints, and books what they find to the turns that did it.

The calls that are running are in the store, so whichever session looks next books their changes rightly, and a
call that died with its process is settled like any other. All methods block: run them through `do`.
"""

import hashlib
import math
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

import trio

from actors.failures import Failure, explain
from zot.undo.bell import Bell
from zot.undo.blame import blame
from zot.undo.leases import Lease, end_of
from zot.undo.settings import MB, Checkpoints
from zot.undo.store import Call, Store, Turn
from zot.undo.survey import Bounds, Survey, TooLarge, rules_checksum
from zot.undo.versions import Change, Entry, Version, version_at, with_folders

SMALL = 1_000  # entries up to which a full checkpoint takes a few milliseconds
REST = 20  # times as long as a prompt's checkpoint took, before another is worth it
_shared = trio.lowlevel.RunVar[WeakValueDictionary[tuple[Path, str], "Ledger"]]("ledgers")


class Ledger:
    def __init__(self, home: Path, cwd: Path, settings: Checkpoints) -> None:
        self.home, self.root, self.settings = home, os.path.realpath(cwd), settings
        self.folder = home / "checkpoints" / hashlib.sha256(os.fsencode(self.root)).hexdigest()[:16]
        self.small = True
        self.missed: list[Turn] = []  # those that ran a call without a checkpoint, until the store knows
        self.pruned = -math.inf  # when it last was
        self._private = frozenset(map(self.path_of, (home, self.folder.parent)))
        self._thread = trio.CapacityLimiter(1)  # not Trio's shared one, as saving a session would queue behind these
        self._sessions = 0
        self._rested = -math.inf  # when the next checkpoint of a prompt is due
        self._store: Store | None = None
        self._bell: Bell | None = None
        self._heard_from: Mapping[str, Entry] | None = None  # the tree since which the bell has missed nothing
        self._too_large: tuple[int, TooLarge] | None = None  # with the checksum of the ignore rules at the time

    @staticmethod
    def join(home: Path, cwd: Path, settings: Checkpoints, session_file: Path | None) -> Ledger:
        """The sessions of one process in one folder share a ledger. Each must `leave`."""
        _shared.set(ledgers := _shared.get(WeakValueDictionary()))
        ledger = ledgers.setdefault((home, os.path.realpath(cwd)), Ledger(home, cwd, settings))
        ledger.settings = settings
        ledger._sessions += 1
        if session_file and not os.path.isabs(path := ledger.path_of(session_file)):
            ledger._private |= {path}
        return ledger

    async def leave(self) -> None:
        self._sessions -= 1
        if not self._sessions:
            await self.do(self.close)

    async def do[**P, T](self, work: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
        """Run `work` in a thread, alone. Cancelling returns at once, and what the work has not finished is dropped."""

        def alone() -> T:
            trio.from_thread.check_cancelled()
            if self._store and self._store.deleted:
                self.close()
            try:
                return work(*arguments, **keywords)
            except sqlite3.OperationalError as error:
                raise Failure(f"{self.folder}: {error}") from error
            except sqlite3.DatabaseError as error:
                raise Failure(f"{self.folder}: {error}; delete that folder to start afresh") from error
            except OSError as error:
                raise Failure(explain(error)) from error

        return await trio.to_thread.run_sync(alone, abandon_on_cancel=True, limiter=self._thread)

    @property
    def store(self) -> Store:
        self._store = self._store or Store(self.folder)
        return self._store

    @property
    def bounds(self) -> Bounds:
        return Bounds(self.root, self._private, self.settings.max_file_mb * MB, self.settings.max_store_mb * MB / 2)

    def path_of(self, place: Path) -> str:
        """As checkpoints name it, or absolute if it lies outside."""
        real = Path(os.path.realpath(place))
        return (real.relative_to(self.root) if real.is_relative_to(self.root) else real).as_posix()

    def checkpoint(self) -> None:
        """That of a prompt. It only spares `begin` work, so a crowd of prompts may go without."""
        if self._sessions < 2 or time.monotonic() >= self._rested:
            began = time.thread_time()
            with self.store.writing():
                self.look(None)
            self._rested = time.monotonic() + REST * (time.thread_time() - began)

    def begin(self, turn: Turn, lease: Lease, path: str | None) -> None:
        """Take the checkpoint before a call of `turn`, which may change `path` or, without one, anything."""
        outside = path is not None and os.path.isabs(path)
        scope = None if path is None else with_folders(() if outside else [path])
        with self.store.writing():
            self._book_missed()
            tree = self.look(self._heard() if scope is None else scope)
            self.open_call(turn, lease, scope)
            if path is not None and path not in tree:
                version = Version("outside") if outside else version_at(tree, path)
                if version.left_out:  # so no checkpoint will see the change
                    self.store.add_change(turn.id, Change(path, version, version))

    def open_call(self, turn: Turn, lease: Lease, scope: frozenset[str] | None) -> None:
        self.store.add_turn(turn)
        self.store.add_call(Call(lease.path.name, turn.id, scope, time.time_ns()))

    def settle(self, insist: bool = False) -> None:
        """Take the checkpoint after the calls that have ended. With `insist`, even if the folder was too large."""
        self._too_large = None if insist else self._too_large
        with self.store.writing():
            self._book_missed()
        with self.store.writing():
            if scopes := [call.scope for call, end in self._ends().items() if end < math.inf]:
                self.look(None if None in scopes else frozenset().union(*filter(None, scopes)))

    def running(self, turns: Iterable[Turn]) -> bool:
        live = {call.turn for call, end in self._ends().items() if end == math.inf}
        return any(turn.id in live for turn in turns)

    def look(self, scope: frozenset[str] | None, heed_rules: bool = True) -> Mapping[str, Entry]:
        """Bring the paths in `scope`, or all, up to date, and return the tree. The caller is `writing`."""
        store, began = self.store, time.time_ns()
        survey = Survey(self.bounds, tree := store.tree(), scope, heed_rules)
        unread = self._walk_all(survey, tree) if scope is None else survey.walk()
        if unread and unread > shutil.disk_usage(self.folder).free / 2:
            raise Failure(f"the disk that holds {self.folder.parent} is too full")
        survey.read(store.keep)
        ends = self._ends()
        for turn, change in blame(tree, survey, ends):
            store.add_change(turn, change)
        store.update(survey.fresh, survey.gone)
        for call, end in ends.items():
            if end <= began and (scope is None or (call.scope is not None and call.scope <= scope)):
                store.drop_call(call)
                store.afterwards.append(partial(self._remove_lease, call))
        self.small = len(tree) <= SMALL
        self._heard_from = self._heard_from if heed_rules else None
        return tree

    def close(self) -> None:
        for resource in (self._store, self._bell):
            if resource:
                resource.close()
        self._store = self._bell = self._heard_from = self._too_large = None
        self.pruned = -math.inf

    def _walk_all(self, survey: Survey, tree: Mapping[str, Entry]) -> int:
        home = os.path.expanduser("~")  # it stays `~` for a user who has none
        if os.path.isabs(home) and Path(os.path.realpath(home)).is_relative_to(self.root):
            raise Failure("this is a home folder, or holds one; start zot in a project's folder")
        rules = rules_checksum(self.root)
        if self._too_large and self._too_large[0] == rules:
            raise self._too_large[1].with_traceback(None)
        if bell := self._bell or (Bell() if len(tree) > SMALL else None):
            self._bell = bell
            bell.restart()
        try:
            unread = survey.walk(bell.watch) if bell else survey.walk()
        except TooLarge as error:
            self._too_large = rules, error
            raise
        self._heard_from = tree if bell and not survey.hard_links else None  # only one name of a file is heard
        return unread

    def _heard(self) -> frozenset[str] | None:
        """All that can have changed since the last checkpoint, if that is known."""
        in_step = self._heard_from is self.store.tree() and all(call.scope is not None for call in self.store.calls())
        paths = self._bell.heard() if self._bell and in_step else None
        return None if paths is None else with_folders(paths)

    def _ends(self) -> dict[Call, float]:
        return {call: end_of(self.folder / call.lease) for call in self.store.calls()}

    def _remove_lease(self, call: Call) -> None:
        with suppress(OSError):
            (self.folder / call.lease).unlink()

    def _book_missed(self) -> None:
        for turn in self.missed[:]:
            self.store.add_turn(turn)
            self.store.add_change(turn.id, Change(".", Version("missed"), Version("missed")))
            self.store.afterwards.append(partial(self.missed.remove, turn))
