"""The files of an agent: which count, what they may be named, and how many there may be."""

import os
import re
import stat
import unicodedata
from pathlib import Path
from typing import NamedTuple

from actors.failures import Failure

MAX_PACKED, MAX_FILE, MAX_TOTAL = 100 << 20, 64 << 20, 256 << 20
MAX_ENTRIES, MAX_PATH, MAX_PART, MAX_DEPTH = 10_000, 512, 255, 32
SUFFIX = ".zot"
_PRIVATE = re.compile(r"\.git|\.envrc|.*\.env|\.env\.(?!(example|sample|template)$).*", re.IGNORECASE | re.DOTALL)

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


class Entry(NamedTuple):
    name: str  # with `/` between its parts
    is_folder: bool
    size: int = 0
    runs: bool = False

    @property
    def mode(self) -> int:
        return 0o755 if self.is_folder or self.runs else 0o644

    @property
    def listed(self) -> str:
        return self.name + "/" * self.is_folder


class Tree:
    """It refuses what could not be unpacked on every system. Its files are under `root`, or about to be."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.left_out: set[str] = set()
        self._entries: dict[str, Entry] = {}  # by the name as macOS and Windows compare it
        self._implied: set[str] = set()  # folders that have had no entry of their own
        self._total = 0

    @property
    def entries(self) -> list[Entry]:
        return sorted(self._entries.values(), key=lambda entry: entry.name.encode())

    def leaves_out(self, name: str, is_folder: bool) -> bool:
        parts = name.split("/")
        for depth, part in enumerate(parts, 1):
            is_file = depth == len(parts) and not is_folder
            if _PRIVATE.fullmatch(part) or (is_file and part.lower().endswith(SUFFIX)):
                self.left_out.add("/".join(parts[:depth]))
                return True
        return False

    def add(self, entry: Entry) -> None:
        if entry.size > MAX_FILE:
            raise Failure(f"{entry.name!r} is larger than {MAX_FILE >> 20} MiB")
        self._total += entry.size
        if self._total > MAX_TOTAL:
            raise Failure(f"the files come to more than {MAX_TOTAL >> 20} MiB")
        if has_controls(entry.name) or "\\" in entry.name or (os.name == "nt" and ":" in entry.name):
            raise Failure(f"the name {entry.name!r} has a character that cannot travel")
        if len(entry.name.encode()) > MAX_PATH or entry.name.count("/") >= MAX_DEPTH:
            raise Failure(f"{entry.name[:60]!r}… is longer than {MAX_PATH} bytes or deeper than {MAX_DEPTH} folders")
        if any(len(part) > MAX_PART for part in entry.name.encode().split(b"/")):
            raise Failure(f"{entry.name[:60]!r}… has a name of more than {MAX_PART} bytes, which Linux cannot store")
        self._place(entry)

    def _place(self, entry: Entry, implied: bool = False) -> None:
        key = unicodedata.normalize("NFC", entry.name).casefold()
        if (there := self._entries.get(key)) is None:
            if above := entry.name.rpartition("/")[0]:
                self._place(Entry(above, is_folder=True), implied=True)
            self._entries[key] = entry
            self._implied.update([key] * implied)
        elif there.name != entry.name:
            raise Failure(f"{there.name!r} and {entry.name!r} would be one name on some systems")
        elif there != entry or not (implied or key in self._implied):
            raise Failure(f"{entry.name!r} is there twice")
        elif not implied:
            self._implied.remove(key)
        if len(self._entries) > MAX_ENTRIES:
            raise Failure(f"there are more than {MAX_ENTRIES:,} files and folders")


def scan(root: Path) -> Tree:
    tree, waiting = Tree(root), [""]
    while waiting:
        with os.scandir(root / (above := waiting.pop())) as found:
            for item in found:
                status, name = item.stat(follow_symlinks=False), above + item.name
                if tree.leaves_out(name, is_folder := stat.S_ISDIR(status.st_mode)):
                    continue
                if is_folder:
                    tree.add(Entry(name, is_folder))
                    waiting.append(f"{name}/")
                elif stat.S_ISREG(status.st_mode):
                    tree.add(Entry(name, is_folder, status.st_size, bool(status.st_mode & stat.S_IXUSR)))
                else:
                    raise not_plain(name)
    return tree


def has_controls(text: str) -> bool:
    """Not `isprintable`, which also refuses the spaces in Japanese names and macOS's screenshots, and newer emoji."""
    return _CONTROLS.search(text) is not None


def not_plain(name: str) -> Failure:
    return Failure(f"{name!r} is a link or a special file; an agent holds only plain files and folders")
