"""Reaches into the workspace without ever following a link, even one that is swapped in meanwhile.

Each folder is opened through its parent's descriptor. Windows has none, so there each step is checked by name.
"""

import ctypes
import errno
import functools
import os
import stat
import struct
import sys
from contextlib import suppress
from typing import NamedTuple, Self

from zot.undo.versions import NOTHING, Version, digest_of

_AT_FDCWD, _AT_SYMLINK_NOFOLLOW, _STATX_BTIME = -100, 0x100, 0x800
if sys.platform == "win32":
    _CAREFULLY = os.O_BINARY
else:
    _CAREFULLY = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class Folder(NamedTuple):
    """Use it as in `os.unlink(folder.prefix + name, dir_fd=folder.fd)`."""

    fd: int | None
    prefix: str = ""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self.fd is not None:
            os.close(self.fd)

    def enter(self, name: str) -> Folder:
        if sys.platform == "win32":
            if os.path.normcase(os.path.realpath(place := self.prefix + name, strict=True)) != os.path.normcase(place):
                raise NotADirectoryError(errno.ENOTDIR, "it is a link")
            return Folder(None, os.path.join(place, ""))
        else:
            return Folder(self.opener(name, os.O_RDONLY | os.O_DIRECTORY))

    def names(self) -> list[str]:
        return os.listdir(self.prefix if self.fd is None else self.fd)

    def status(self, name: str) -> os.stat_result:
        return os.stat(self.prefix + name, dir_fd=self.fd, follow_symlinks=False)

    def opener(self, name: str, flags: int) -> int:
        return os.open(self.prefix + name, flags | _CAREFULLY, 0o600, dir_fd=self.fd)

    def read(self, name: str, most: float) -> tuple[Version, bytes]:
        """What is there now, with the content of a file or a link."""
        try:
            status = self.status(name)
            if stat.S_ISLNK(status.st_mode):
                data = os.fsencode(os.readlink(self.prefix + name, dir_fd=self.fd))
                return Version("link", 0, digest_of(data)), data
            if not stat.S_ISREG(status.st_mode) or status.st_size > most:
                return unread_version(status), b""
            fd = self.opener(name, os.O_RDONLY)
        except FileNotFoundError:
            return NOTHING, b""
        try:  # a file object would take as long as all the rest
            if not stat.S_ISREG((status := os.fstat(fd)).st_mode):
                return unread_version(status), b""
            data = b"".join(iter(lambda: os.read(fd, max(status.st_size, 4_096)), b""))
        finally:
            os.close(fd)
        return Version("file", status.st_mode & 0o777, digest_of(data)), data


def unread_version(status: os.stat_result) -> Version:
    """The version of what has no content to keep, or too much."""
    if stat.S_ISDIR(status.st_mode):
        return Version("folder", stat.S_IMODE(status.st_mode))
    return Version("large", 0, f"{stamp_of(status):x}") if stat.S_ISREG(status.st_mode) else Version("special")


def stamp_of(status: os.stat_result) -> int:
    return hash((status.st_ino, status.st_mode, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def birth_of(path: str) -> int:
    """When a file was made, in ns, or 0 if that is not known. On Linux, Python's `stat` does not tell."""
    if sys.platform == "linux":
        found, statx = ctypes.create_string_buffer(256), getattr(libc(), "statx", None)
        if statx and statx(_AT_FDCWD, os.fsencode(path), _AT_SYMLINK_NOFOLLOW, _STATX_BTIME, found) == 0:
            mask, seconds, rest = struct.unpack_from("I76xqI", found)
            return int(seconds * 10**9 + rest) if mask & _STATX_BTIME else 0
    else:
        with suppress(OSError):
            status = os.lstat(path)
            return int(getattr(status, "st_birthtime", status.st_ctime) * 1e9)  # the latter is Windows's
    return 0


@functools.cache
def libc() -> ctypes.CDLL:
    return ctypes.CDLL(None)


def open_folder(root: str, path: str = "") -> Folder:
    """Raises `OSError` if any step of the way is not a real folder. The caller closes it."""
    folder = Folder(None).enter(root)
    for name in path.split("/") if path else ():
        with folder:
            folder = folder.enter(name)
    return folder


class Trail:
    """`open_folder` for many paths in their order: it keeps open the folders on the way to the last."""

    def __init__(self, root: str) -> None:
        self._root, self._open = root, list[tuple[str, Folder]]()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        while self._open:
            self._open.pop()[1].close()

    def to(self, path: str) -> Folder:
        """It is good until the next call."""
        if not self._open:
            self._open.append(("", open_folder(self._root)))
        while not f"{path}/".startswith(self._open[-1][0]):
            self._open.pop()[1].close()
        prefix, folder = self._open[-1]
        for name in filter(None, path[len(prefix) :].split("/")):
            prefix, folder = f"{prefix}{name}/", folder.enter(name)
            self._open.append((prefix, folder))
        return folder
