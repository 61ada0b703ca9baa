"""What a jail permits, as values. All paths in them are real ones."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from attrs import frozen


@frozen
class Scope:
    """Each path stands for all that is under it. What may be written may be read."""

    read: tuple[Path, ...] = ()
    write: tuple[Path, ...] = ()
    hidden: tuple[Path, ...] = ()  # holes in `read`; a deeper path in `read` or `write` shows through
    shared_devices: bool = True  # terminals and shared memory, which other programs use too

    def may_read(self, path: Path) -> bool:
        return _depth(path, (*self.read, *self.write)) > _depth(path, self.hidden)

    def may_write(self, path: Path) -> bool:
        return _depth(path, self.write) > _depth(path, self.hidden)


@frozen
class Confinement:
    files: Scope  # for the file tools
    shell: Scope  # for the shell and all that it starts
    network: bool
    env: Mapping[str, str | None]  # changes to the shell's environment; None removes a variable


def real(path: str | Path) -> Path:
    """`Path.resolve`, but a loop of links is no error."""
    return Path(os.path.realpath(path))


def listed(paths: Iterable[Path]) -> str:
    return ", ".join(map(str, dict.fromkeys(paths))) or "nothing"


def _depth(path: Path, roots: tuple[Path, ...]) -> int:
    places = set(roots)
    return next((len(step.parts) for step in (path, *path.parents) if step in places), 0)
