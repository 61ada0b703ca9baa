"""What one session's tools share: the working folder, what the model has seen of its files, and scratch space."""

import itertools
import os
import re
import stat
import sys
import tempfile
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import BinaryIO

import trio

from actors.failures import ToolError
from actors.messages import FileState
from zot.config.home import find_home
from zot.tools import processes
from zot.tools.launch import Jail
from zot.tools.leftovers import SCRATCH_PREFIX, Leftovers, clear_leftovers, remove_tree

MAX_LINES, MAX_BYTES = 2_000, 51_200  # of one result
DEFAULT_TIMEOUT = 300  # seconds, of a command
_child_stamps = ContextVar[dict[str, str]]("stamps")
_KINDS = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}


def schema(required: Mapping[str, object], optional: Mapping[str, object] | None = None) -> dict[str, object]:
    """An object's JSON schema. A property is given by the name of its type, or by a schema of its own."""
    fields = {**required, **(optional or {})}
    properties = {name: {"type": kind} if isinstance(kind, str) else kind for name, kind in fields.items()}
    return {"type": "object", "properties": properties, "required": list(required)}


class Workspace:
    def __init__(
        self,
        cwd: Path,
        stamps: Mapping[str, str],
        shell: Sequence[str] = (),
        timeout: int | None = None,
        home: Path | None = None,
    ) -> None:
        self.cwd, self._shell = cwd, shell
        self.timeout = timeout or DEFAULT_TIMEOUT
        self.jail: Jail | None = None
        self.readable: list[Path] = []  # folders that a jail leaves readable, such as those of skills
        self.changing = trio.Lock()  # child agents may edit one file at once
        clear_leftovers(home := home or find_home())
        self._leftovers = Leftovers(home)
        self._own_stamps = dict(stamps)
        self._scratches: list[Path] = []  # the last is in use
        self._scratch_parent: Path | None = None
        self._numbers = itertools.count(1)

    @property
    def shell(self) -> Sequence[str]:
        """The words before a command. The settings' shell is looked up at each reload, so it may be a planted one."""
        if self._shell and processes.is_exposed(self._shell[0]):
            program = processes.find_program(os.path.basename(self._shell[0]))
            return (program, *self._shell[1:]) if program else processes.shell()
        return self._shell or processes.shell()

    def locate(self, given: str, *, writing: bool = False) -> Path:
        """The real path of `given`, which need not exist. Raise `ToolError` if the jail forbids it."""
        path = resolve(self.cwd, given)
        if jail := self.jail:
            jail.check(path, writing)
        return path

    def locate_existing(self, given: str, *, writing: bool = False) -> Path:
        """Like `locate`, but a missing name stands for its twin."""
        path = self.locate(given, writing=writing)
        if (twin := twin_of(path)) != path:
            path = self.locate(str(twin), writing=writing)
        if not path.exists():
            raise ToolError(f"{given} does not exist")
        return path

    def open(self, path: Path) -> BinaryIO:
        """Read the regular file at a path that `locate` gave."""
        regular(path)
        if sys.platform != "win32" and self.jail:  # a jailed job may have put a link or a pipe there since
            from zot.tools.pinned import open_real

            return open(path, "rb", opener=lambda _, flags: open_real(path, flags | os.O_NONBLOCK))
        return path.open("rb")

    def replace(self, path: Path, data: bytes, was: os.stat_result | None) -> os.stat_result:
        """Write the file at a path that `locate` gave, unless it is no longer as it `was`. This blocks."""
        from zot.tools.atomic import replace_file

        return replace_file(path, data, was, self.jail is not None, self._leftovers.note)

    @property
    def _stamps(self) -> dict[str, str]:
        return _child_stamps.get(self._own_stamps)

    @contextmanager
    def apart(self) -> Iterator[None]:
        """For a child agent: what is seen in here, the parent has not seen."""
        token = _child_stamps.set({})
        try:
            yield
        finally:
            _child_stamps.reset(token)

    def forget(self, path: str) -> None:
        """The model does not know this file as it is now, so it must read it again before it overwrites it."""
        self._own_stamps[path] = ""

    def is_stale(self, path: Path, status: os.stat_result) -> bool:
        """Whether the file has changed since the model last saw it."""
        return self._stamps.get(str(path), stamp_of(status)) != stamp_of(status)

    def seen_twin_of(self, path: Path) -> Path | None:
        """The file that the model may know by the name of the missing `path`."""
        twin = twin_of(path)
        return twin if twin != path and str(twin) in self._stamps else None

    def saw(self, path: Path, status: os.stat_result | None, diff: str | None = None) -> FileState:
        """Note that the model knows this version of the file; with no `status`, that it knows no more than before."""
        if status:
            self._stamps[str(path)] = stamp_of(status)
        return FileState(str(path), self._stamps[str(path)], diff)

    def scratch(self) -> Path:
        """The real path of a private folder that goes when the session closes."""
        if not (self._scratches and self._scratches[-1].is_dir()):  # temp cleaners do not spare a long session
            self.move_scratch(self._scratch_parent)
        return self._scratches[-1]

    def move_scratch(self, parent: Path | None) -> None:
        """Go on with a new one, in `parent` or else in the system's temporary folder."""
        self._scratch_parent = parent
        self._scratches.append(Path(tempfile.mkdtemp(prefix=SCRATCH_PREFIX, dir=parent)).resolve())
        self._leftovers.note(self._scratches[-1])

    def scratch_file(self, name: str) -> Path:
        """A new path in the scratch folder."""
        return self.scratch() / name.format(next(self._numbers))

    def close(self) -> None:
        for folder in self._scratches:
            remove_tree(folder)
        self._leftovers.close()


def resolve(cwd: Path, given: str) -> Path:
    if not given or "\0" in given:
        raise ToolError("path is not a file name")
    return Path(os.path.realpath(cwd / (os.path.expanduser(given) if given.partition("/")[0] == "~" else given)))


def twin_of(path: Path) -> Path:
    """If `path` is missing, the real path of the only name beside it that looks the same.

    macOS puts a narrow space in screenshots' names, and models type a plain one.
    """
    with suppress(OSError):
        if not path.exists():
            look = _look(path.name)
            twins = [name for name in os.listdir(path.parent) if _look(name) == look]
            return Path(os.path.realpath(path.parent / twins[0])) if len(twins) == 1 else path
    return path


def stamp_of(status: os.stat_result) -> str:
    return f"{status.st_size}:{status.st_mtime_ns}"


def regular(path: Path) -> os.stat_result:
    """The status of a regular file. Anything else is refused unopened, as opening it could block or act."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise ToolError(f"{path} is {_KINDS.get(stat.S_IFMT(status.st_mode), 'a device')}, not a file")
    return status


def _look(name: str) -> str:
    if name.isascii():
        return name
    plain = unicodedata.normalize("NFKC", name.encode(errors="replace").decode())
    return re.sub("[\u2018\u2019]", "'", plain)
