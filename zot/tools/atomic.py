"""Replaces a file's content in one step, so that no crash or full disk leaves half of it."""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from actors.failures import ToolError
from zot.tools.workspace import stamp_of


def replace_file(path: Path, data: bytes, was: os.stat_result | None) -> os.stat_result:
    """Put `data` at the real path `path`, keeping its mode and owner, unless it is no longer as it `was`."""
    if was and not os.access(path, os.W_OK):
        raise ToolError(f"{path} is read-only")
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".zot-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if was else 0o666)) as file:
            if was:
                _inherit(temporary, path, was)
            file.write(data)
            file.flush()
            os.utime(temporary)
            os.fsync(file.fileno())
        status = temporary.stat()
        if (stamp_of(path.stat()) if path.exists() else None) != (was and stamp_of(was)):
            raise ToolError(f"{path} changed just now; read it again")
        temporary.replace(path)
    except OSError as error:
        raise ToolError(f"cannot write {path}: {error.strerror}; it is unchanged") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
    return status


def _inherit(temporary: Path, path: Path, was: os.stat_result) -> None:
    if sys.platform != "win32":
        for owner in (was.st_uid, -1):  # only root may give a file away, but a member may give it to a group
            with suppress(PermissionError):
                os.chown(temporary, owner, was.st_gid)
                break
    with suppress(PermissionError):  # some file systems have no modes
        shutil.copystat(path, temporary)
