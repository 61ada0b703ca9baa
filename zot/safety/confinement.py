"""What a jail permits, as values. All paths in them are real ones."""

import os
import re
import sys
import unicodedata
from collections.abc import Iterable, Mapping
from pathlib import Path

from actors.values import frozen

IGNORES_CASE = sys.platform in ("darwin", "win32")  # in the names of files, and so of programs


@frozen
class Scope:
    """Each path stands for all that is under it. What may be written may be read."""

    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()  # holes in `read`; a deeper path in `read` or `write` shows through
    shared_devices: bool = True  # terminals and shared memory, which other programs use too

    def may_read(self, path: Path) -> bool:
        return _depth(path, (*self.read, *self.write)) > self._hiding(path)

    def may_write(self, path: Path) -> bool:
        return _depth(path, self.write) > self._hiding(path)

    def _hiding(self, path: Path) -> int:
        return _depth(folded(path), tuple(map(folded, self.hidden)))


@frozen
class Confinement:
    files: Scope  # for the file tools
    shell: Scope  # for the shell and all that it starts
    network: bool
    env: Mapping[str, str | None]  # changes to the shell's environment; None removes a variable


def real(path: str | Path) -> Path:
    """`Path.resolve`, but a loop of links is no error."""
    return Path(os.path.realpath(path))


def folded(path: Path) -> Path:
    """One spelling for all that name a file. A real path on macOS keeps the case and the volume that it was given."""
    if not IGNORES_CASE:
        return path
    return Path(re.sub(r"^/system/volumes/data(/|$)", "/", unicodedata.normalize("NFC", str(path)).casefold()))


def may_lie_in(path: Path, folder: Path) -> bool:
    """For what is forbidden. What is granted goes by its exact spelling, so that a doubt ends in a refusal."""
    return folded(path).is_relative_to(folded(folder))


def listed(paths: Iterable[Path]) -> str:
    return ", ".join(map(str, dict.fromkeys(paths))) or "nothing"


def _depth(path: Path, roots: tuple[Path, ...]) -> int:
    places = set(roots)
    return next((len(folded(step).parts) for step in (path, *path.parents) if step in places), 0)
