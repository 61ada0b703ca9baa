"""Temporary files and folders that even `kill -9` cannot leave for good.

A session lists them in a file that it holds locked. A list whose lock is free is a dead run's, and the next run
removes what it names. None of this may stop a tool, so a home that cannot be written goes without.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from zot.config.home import make_private_folder, private_opener
from zot.system import try_lock

FOLDER = "running"
SCRATCH_PREFIX, TEMPORARY_PREFIX = "zot-", ".zot-"


class Leftovers:
    def __init__(self, home: Path) -> None:
        self._path = home / FOLDER / os.urandom(8).hex()
        self._file: BinaryIO | None = None

    def note(self, path: Path) -> None:
        with suppress(OSError):
            if self._file is None:
                make_private_folder(self._path.parent)
                self._file = open(self._path, "xb", buffering=0, opener=private_opener)  # noqa: SIM115 (see `close`)
                try_lock(self._file.fileno())
            self._file.write(os.fsencode(path) + b"\0")

    def close(self) -> None:
        """All that was noted is gone."""
        if self._file:
            self._file.close()
            self._file = None
            with suppress(OSError):
                self._path.unlink()


def clear_leftovers(home: Path) -> None:
    with suppress(OSError):
        for listing in (home / FOLDER).iterdir():
            with suppress(OSError):
                _clear(listing)


def _clear(listing: Path) -> None:
    if not listing.stat().st_size:  # its session has yet to take the lock
        return
    with listing.open("rb") as file:
        if not try_lock(file.fileno()):
            return
        *names, _ = file.read().split(b"\0")
    for path in (Path(os.fsdecode(name)) for name in set(names)):
        if path.name.startswith(SCRATCH_PREFIX):
            remove_tree(path)
        elif path.name.startswith(TEMPORARY_PREFIX):
            with suppress(OSError):
                path.unlink()
    listing.unlink()


def remove_tree(folder: Path) -> None:
    """With the read-only folders in it, such as those of Go's module cache."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.is_dir() and not folder.is_symlink():
        for inner, names, _ in os.walk(folder):
            for path in (Path(inner, name) for name in names):
                with suppress(OSError, NotImplementedError):
                    path.chmod(0o700, follow_symlinks=False)
        shutil.rmtree(folder, ignore_errors=True)
