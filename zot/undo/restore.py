"""Carries a plan out. Each path changes in one step, and only if it still is as the plan found it. This blocks."""

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from trio.from_thread import check_cancelled

from actors.failures import Failure
from zot.tools.leftovers import TEMPORARY_PREFIX, Leftovers
from zot.undo.folders import Folder, Trail
from zot.undo.leases import Lease
from zot.undo.plan import Plan
from zot.undo.versions import HELD, NOTHING, Change, Version, name_of, parent_of

TEMPORARY = f"{TEMPORARY_PREFIX}undo.tmp"


def carry_out(root: str, plan: Plan, max_file: float, lease: Lease, leftovers: Leftovers) -> dict[str, str]:
    """Return the paths that failed, with the reasons."""
    failed: dict[str, str] = {}
    cleared: set[str] = set()

    def each(moves: list[Change], deed: Callable[[Folder, str, Change], None]) -> None:
        with Trail(root) as trail:
            for move in moves:
                check_cancelled()
                lease.renew()
                try:
                    if move.path not in failed:
                        deed(trail.to(parent_of(move.path)), name_of(move.path), move)
                except (OSError, Failure) as error:
                    failed[move.path] = getattr(error, "strerror", None) or str(error)

    def expect(folder: Folder, name: str, version: Version) -> None:
        if folder.read(name, max_file)[0] != version:
            raise Failure("it changed after the preview")

    def unlock(folder: Folder, name: str, move: Change) -> None:
        expect(folder, name, move.before)
        _set_folder_mode(folder, name, move.before.mode | 0o700)

    def remove(folder: Folder, name: str, move: Change) -> None:
        if move.before.kind == "folder":
            os.rmdir(folder.prefix + name, dir_fd=folder.fd)
        else:
            expect(folder, name, move.before)
            os.unlink(folder.prefix + name, dir_fd=folder.fd)

    def put(folder: Folder, name: str, move: Change) -> None:
        if move.after.kind == "folder":
            os.mkdir(folder.prefix + name, 0o700, dir_fd=folder.fd)
            _hand_over(folder, name, None)
            return
        if (parent := parent_of(move.path)) not in cleared:  # an undo that was killed may have left one
            _clear_temporary(folder)
            cleared.add(parent)
            leftovers.note(Path(root, parent, TEMPORARY))
        replaces = move.before.kind in HELD
        try:
            _write_temporary(folder, move.after, plan.content(move.after), name if replaces else None)
            lease.renew()
            expect(folder, name, move.before if replaces else NOTHING)
            os.replace(folder.prefix + TEMPORARY, folder.prefix + name, src_dir_fd=folder.fd, dst_dir_fd=folder.fd)
        except BaseException:
            _clear_temporary(folder)
            raise

    os.makedirs(root, exist_ok=True)
    moves = [plan.moves[path] for path in sorted(plan.moves)]  # a folder comes before what is in it
    each([move for move in moves if move.before.kind == "folder"], unlock)
    each([move for move in moves[::-1] if move.before != NOTHING and not _in_place(move)], remove)
    each([move for move in moves if move.after != NOTHING and not move.before.kind == move.after.kind == "folder"], put)
    folders = [move for move in moves[::-1] if move.after.kind == "folder"]
    each(folders, lambda folder, name, move: _set_folder_mode(folder, name, move.after.mode))
    return failed


def _in_place(move: Change) -> bool:
    return move.before.kind == move.after.kind or (move.before.kind in HELD and move.after.kind in HELD)


def _write_temporary(folder: Folder, version: Version, data: bytes, replaces: str | None) -> None:
    """It gets the time of now, so that builds, editors and zot's own `write` all see that the file has changed."""
    if version.kind == "link":
        os.symlink(os.fsdecode(data), folder.prefix + TEMPORARY, dir_fd=folder.fd)
    else:
        with open(TEMPORARY, "xb", opener=folder.opener) as file:
            file.write(data)
            file.flush()
            if replaces:
                os.fsync(file.fileno())
            _set_mode(file.fileno(), folder.prefix + TEMPORARY, version.mode)
    _hand_over(folder, TEMPORARY, replaces)


def _clear_temporary(folder: Folder) -> None:
    with suppress(FileNotFoundError):
        os.unlink(folder.prefix + TEMPORARY, dir_fd=folder.fd)


def _set_folder_mode(folder: Folder, name: str, mode: int) -> None:
    with folder.enter(name) as inner:
        _set_mode(inner.fd, folder.prefix + name, mode)


def _set_mode(fd: int | None, path: str, mode: int) -> None:
    with suppress(PermissionError):  # some file systems have no modes
        os.chmod(path if fd is None or sys.platform == "win32" else fd, mode)


def _hand_over(folder: Folder, name: str, like: str | None) -> None:
    """To the owner of the file that it is `like`, or else of the folder. Root in a container needs this."""
    if sys.platform != "win32":
        with suppress(OSError):
            model = folder.status(like or ".")
            os.chown(name, model.st_uid, model.st_gid, dir_fd=folder.fd, follow_symlinks=False)
