"""Replaces a file's content in one step, so that no crash or full disk leaves half of it."""

import os
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from actors.failures import ToolError
from zot.tools.leftovers import TEMPORARY_PREFIX

_replacing = threading.Lock()  # sessions of one process may share a folder


def replace_file(
    path: Path,
    data: bytes,
    was: os.stat_result | None,
    jailed: bool = False,
    note: Callable[[Path], None] = lambda temporary: None,
) -> os.stat_result:
    """Put `data` at the real path `path`, keeping its mode and owner, unless it is no longer as it `was`."""
    if was and not (was.st_mode & 0o222 and os.access(path, os.W_OK)):  # root may write to anything
        raise ToolError(f"{path} is read-only")
    temporary = path.with_name(f"{TEMPORARY_PREFIX}{os.urandom(6).hex()}.tmp")
    note(temporary)
    with _folder_of(path, jailed) as folder:
        source, target = (temporary, path) if folder is None else (temporary.name, path.name)
        try:
            with open(source, "xb", opener=partial(os.open, mode=0o600 if was else 0o666, dir_fd=folder)) as file:
                if was:
                    _inherit(file.fileno(), temporary, path, was)
                file.write(data)
                file.flush()
                os.utime(source, dir_fd=folder)
                os.fsync(file.fileno())
            status = os.stat(source, dir_fd=folder)
            with _replacing:
                if _version(path.stat() if path.exists() else None) != _version(was):
                    raise ToolError(f"{path} changed just now; read it again")
                os.replace(source, target, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError as error:
            raise ToolError(f"cannot write {path}: {error.strerror}; it is unchanged") from error
        finally:
            with suppress(OSError):
                os.unlink(source, dir_fd=folder)
    return status


def _version(status: os.stat_result | None) -> object:
    return status and (status.st_ino, status.st_size, status.st_mtime_ns)


@contextmanager
def _folder_of(path: Path, jailed: bool) -> Iterator[int | None]:
    """Make it. In a jail, hold it open too: a job could swap it for a link that leads outside."""
    if sys.platform != "win32" and jailed:
        from zot.tools.pinned import open_folder

        folder = open_folder(path.parent, make=True)
        try:
            yield folder
        finally:
            os.close(folder)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield None


def _inherit(fd: int, temporary: Path, path: Path, was: os.stat_result) -> None:
    if sys.platform != "win32":
        for owner in (was.st_uid, -1):  # only root may give a file away, but a member may give it to a group
            with suppress(PermissionError):
                os.fchown(fd, owner, was.st_gid)
                break
    with suppress(PermissionError):  # some file systems have no modes
        shutil.copystat(path, temporary)
