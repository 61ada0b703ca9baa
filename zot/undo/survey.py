"""One look at the workspace: how it differs from the tree that is known. This blocks, in a thread of Trio's.

Matching ignore rules costs far more than a `stat`. So a folder's stamp is a checksum of the rules that hold in it,
and while that stays the same, so do the verdicts on its known entries.
"""

import os
import stat
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from attrs import frozen
from trio.from_thread import check_cancelled

from actors.failures import Failure
from zot.tools.ignore import IGNORE_FILES, Rules, ignored, rules_above, with_rules_of
from zot.undo.folders import Folder, Trail, open_folder, stamp_of, unread_version
from zot.undo.settings import MB
from zot.undo.versions import HELD, NOTHING, Entry, Version, folders_above, name_of, parent_of

MAX_ENTRIES = 100_000
MAX_DEPTH = 100
HISTORIES = (".git", ".hg", ".jj", ".svn")
RULE_NAMES = frozenset(name.partition("/")[0] for name in IGNORE_FILES)
TICK, COARSE_TICK = 20_000_000, 2_000_000_000  # ns in which a file can change again, and keep its times
JUDGING = 2  # goes up when the rules are read in a new way, so that stored verdicts lapse
_UNKNOWN: Entry = 0, NOTHING


class TooLarge(Failure):
    def __init__(self, what: str) -> None:
        super().__init__(f"this folder holds more than {what}; name its large folders in .gitignore or .ignore")


@frozen
class Bounds:
    root: str
    private: frozenset[str]  # paths of zot's own files
    max_file: float
    max_total: float


class Survey:
    def __init__(
        self, bounds: Bounds, known: Mapping[str, Entry], scope: frozenset[str] | None, heed_rules: bool = True
    ) -> None:
        """A `scope` names the only paths to look at, each with the folders above it."""
        self._bounds, self._known, self._scope, self._heed_rules = bounds, known, scope, heed_rules
        self.fresh: dict[str, Entry] = {}  # what is new, or has a new stamp or version
        self.gone: set[str] = set()
        self.times: dict[str, int] = {}  # when each of the fresh ones last changed
        self.modified: dict[str, int] = {}  # and their mtime, which a move keeps
        self.hard_links = False
        self._seen: set[str] = set()
        self._unread: dict[str, os.stat_result] = {}
        self._rules: dict[str, Rules] = {}
        self._total = 0
        self._prefix = os.path.join(bounds.root, "")

    def walk(self, watch: Callable[[str, Folder], None] = lambda path, folder: None) -> int:
        """Return how many bytes there are to `read`. `watch` gets each folder before it is listed."""
        self._watch, above = watch, JUDGING
        for outer in Path(self._bounds.root).parents:
            above = rules_checksum(str(outer), above)
        if os.path.lexists(self._bounds.root):
            with open_folder(self._bounds.root) as folder:
                self._visit(folder, "", folder.status("."), above)
        return sum(status.st_size for status in self._unread.values())

    def read(self, keep: Callable[[str, bytes], None]) -> None:
        """`keep` gets each new content, after its digest."""
        with Trail(self._bounds.root) as trail:
            for path, status in self._unread.items():
                self._read(trail, path, status, keep)
        self._find_gone()

    def _visit(self, folder: Folder, path: str, status: os.stat_result, rules: int) -> None:
        check_cancelled()
        self._watch(path, folder)
        names = folder.names()
        if not RULE_NAMES.isdisjoint(names):
            rules = rules_checksum(self.place(path), rules)
        judged = self._heed_rules and path in self._known and self._known[path][0] == rules
        self._found(path, (rules if judged or self._scope is None else 0, unread_version(status)), status)
        for inner, status in self._list(folder, f"{path}/" if path else "", names, judged):
            try:
                with folder.enter(name_of(inner)) as entered:
                    self._visit(entered, inner, status, rules)
            except FileNotFoundError:
                self._seen.discard(inner)
            except OSError:
                self._found(inner, (0, Version("unreadable")), status)

    def _list(self, folder: Folder, prefix: str, names: list[str], judged: bool) -> list[tuple[str, os.stat_result]]:
        """Take in a folder's entries, and return the folders among them. Most of a checkpoint's time goes here."""
        inner, (fd, place), find, see = [], folder, self._known.get, self._seen.add
        names = names if self._scope is None else [name for name in names if prefix + name in self._scope]
        if len(self._seen) + len(names) > MAX_ENTRIES:
            raise TooLarge(f"{MAX_ENTRIES:,} files")
        for name in names:
            try:
                status = os.lstat(place + name, dir_fd=fd)
            except FileNotFoundError:
                continue
            see(path := prefix + name)
            known_stamp, version = find(path, _UNKNOWN)
            same = known_stamp == stamp_of(status) and version.kind in HELD
            if not (same and judged):
                is_folder = stat.S_ISDIR(status.st_mode)
                if left_out := self._left_out(path, status, version if judged else NOTHING):
                    self._found(path, (0 if is_folder else stamp_of(status), left_out), status)
                    continue
                if is_folder:
                    inner.append((path, status))
                    continue
                if not same:
                    self._unread[path] = status
            self._total += status.st_size
            if status.st_nlink > 1:
                self.hard_links = True
        if self._total > self._bounds.max_total:
            raise TooLarge(f"{self._bounds.max_total / MB:,g} MB")
        return inner

    def _left_out(self, path: str, status: os.stat_result, judged_as: Version) -> Version | None:
        is_folder = stat.S_ISDIR(status.st_mode)
        if path in self._bounds.private:
            return Version("zot")
        if name_of(path).lower() in HISTORIES:
            with suppress(OSError):  # git's log grows with each commit, reset or checkout
                return Version("history", 0, f"{os.lstat(self.place(path + '/logs/HEAD')).st_size:x}")
            return Version("history")
        if is_folder and judged_as.kind == "folder":
            return None
        version = Version("ignored") if is_folder else Version("ignored", status.st_size, f"{stamp_of(status):x}")
        if judged_as == version or ((is_folder or judged_as.kind not in HELD) and self._ignored(path, is_folder)):
            return version
        if is_folder:
            return Version("large") if path.count("/") >= MAX_DEPTH else None
        fits = stat.S_ISREG(status.st_mode) and status.st_size <= self._bounds.max_file
        return None if fits or stat.S_ISLNK(status.st_mode) else unread_version(status)

    def _ignored(self, path: str, is_folder: bool) -> bool:
        check_cancelled()
        return self._heed_rules and ignored(self.place(path) + "/" * is_folder, self._rules_in(parent_of(path)))

    def _rules_in(self, path: str) -> Rules:
        if path not in self._rules:
            outer = self._rules_in(parent_of(path)) if path else rules_above(Path(self._bounds.root))
            self._rules[path] = with_rules_of(self.place(path), outer)
        return self._rules[path]

    def _read(self, trail: Trail, path: str, status: os.stat_result, keep: Callable[[str, bytes], None]) -> None:
        check_cancelled()
        age = time.time_ns() - status.st_ctime_ns
        try:
            version, data = trail.to(parent_of(path)).read(name_of(path), self._bounds.max_file)
        except OSError:
            version = Version("unreadable", 0, f"{stamp_of(status):x}")
        if version == NOTHING:
            self._seen.remove(path)
            return
        if version.kind in HELD:
            keep(version.digest, data)
        settled = abs(age) > (TICK if status.st_ctime_ns % 10_000_000 else COARSE_TICK)
        self._found(path, (stamp_of(status) if settled else 0, version), status)

    def _found(self, path: str, entry: Entry, status: os.stat_result) -> None:
        self._seen.add(path)
        if entry != self._known.get(path) or path in self.fresh:
            self.fresh[path], self.times[path], self.modified[path] = entry, status.st_ctime_ns, status.st_mtime_ns

    def _find_gone(self) -> None:
        self.gone = (self._known.keys() if self._scope is None else self._known.keys() & self._scope) - self._seen
        changed = self.gone | {path for path, (_, version) in self.fresh.items() if version.kind != "folder"}
        emptied = {path for path in changed if path in self._known and self._known[path][1].kind == "folder"}
        if emptied and self._scope is not None:
            self.gone |= {path for path in self._known if not emptied.isdisjoint(folders_above(path))}

    def place(self, path: str) -> str:
        return self._prefix + path if path else self._bounds.root


def rules_checksum(folder: str, outer: int = 1) -> int:
    """Of the rules in `folder` and above it. It is never 0."""
    checksum = zlib.crc32(b"%d" % os.path.exists(os.path.join(folder, ".git")), outer)
    for name in IGNORE_FILES:
        if (path := Path(folder, name)).is_file():
            with suppress(OSError):
                checksum = zlib.crc32(name.encode() + path.read_bytes(), checksum)
    return checksum or 1
