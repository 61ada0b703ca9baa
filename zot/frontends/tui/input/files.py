"""The project's files and folders, for `@`, and the entries of any folder, for Tab."""

import os
import posixpath
from contextlib import suppress
from pathlib import Path

import trio

from actors.failures import Failure
from zot.frontends.tui.input.fuzzy import Index
from zot.tools import scan
from zot.tools.offload import offload

MAX_FILES = 500_000
LISTING_PATIENCE = 30.0  # seconds
STALE_AFTER = 5.0


class Files:
    def __init__(self, cwd: Path) -> None:
        self.cwd = cwd
        self._listing: tuple[list[str], Index] = [], Index.of([])
        self._due = 0.0
        self.listed = trio.Event()

    async def refresh(self) -> None:
        """List them in another process, unless that was done just now. Searches use the old list meanwhile."""
        if (began := trio.current_time()) >= self._due:
            self._due = float("inf")
            try:
                with trio.fail_after(LISTING_PATIENCE):
                    names, levels = await offload(list_tree, self.cwd)
                    self._listing = names, Index(levels)
            except trio.TooSlowError:
                raise Failure(f"it takes over {LISTING_PATIENCE:g} s; @./ completes a path instead") from None
            finally:
                self._due = trio.current_time() + max(STALE_AFTER, 10 * (trio.current_time() - began))
                self.listed.set()

    async def search(self, query: str, most: int) -> list[str]:
        (names, index), found = self._listing, list[int]()
        for batch in index.search(query):
            if len(found := found + batch) >= most:
                break
            await trio.lowlevel.checkpoint()
        return [names[number] for number in found[:most]]


def list_tree(cwd: Path) -> tuple[list[str], list[list[str]]]:
    """Shallow and short names come first, and hidden ones last. A folder's ends in a slash."""
    files = [name.replace(os.sep, "/") for name in scan.find(cwd, "", MAX_FILES)]
    folders: set[str] = set()
    for folder in set(map(posixpath.dirname, files)):
        while folder and folder not in folders:
            folders.add(folder)
            folder = posixpath.dirname(folder)
    names = sorted([*files, *(f"{folder}/" for folder in folders)])
    names.sort(key=lambda name: ("/." in f"/{name}", name[:-1].count("/"), len(name)))
    return names, Index.of(names, paths=True).levels


def complete_path(cwd: Path, begun: str) -> list[str]:
    """The paths that `begun` could go on to, written as it is. This blocks."""
    folder, start = ("~/", "") if begun == "~" else (begun[: begun.rfind("/") + 1], begun.rpartition("/")[2])
    with suppress(OSError, ValueError), os.scandir(cwd / os.path.expanduser(folder)) as entries:
        fitting = (entry for entry in entries if entry.name.startswith(start) and (start or entry.name[0] != "."))
        return sorted(folder + entry.name + "/" * entry.is_dir() for entry in fitting)
    return []
