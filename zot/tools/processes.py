"""Process groups and shells: all that running a command needs to know about the system."""

import functools
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

PIPE_SIZE = 1 << 18


def find_program(name: str) -> str | None:
    """Relative entries of PATH are passed over, as they would find a program in the checkout."""
    return shutil.which(name, path=os.pathsep.join(filter(os.path.isabs, os.get_exec_path())))


if sys.platform == "win32":
    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    REAPER: list[str] = []

    @functools.cache
    def shell() -> list[str]:
        """Git's bash if it is there. The one on PATH may start another system, under WSL."""
        bash = os.path.join(os.path.dirname(shutil.which("git") or ""), os.pardir, "bin", "bash.exe")
        return (
            [bash, "-c"] if os.path.isabs(bash) and os.path.isfile(bash) else ["powershell", "-NoProfile", "-Command"]
        )

    def stop_group(pid: int) -> None:
        kill_group(pid)

    def kill_group(pid: int) -> None:
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)

    def group_lives(pid: int) -> bool:
        return False  # Windows cannot tell; a pipe that stays open is the only sign

    def widen_pipe(fd: int) -> None:
        pass

else:
    # A new session has no terminal, so a password prompt fails instead of taking the user's keys.
    OWN_GROUP: dict[str, Any] = {"start_new_session": True}
    # Reads lines that list the live groups. When zot dies, even by SIGKILL, the pipe ends and they are killed.
    REAPER = [
        "/bin/sh",
        "-c",
        'while read -r line; do live=$line; done; for g in $live; do kill -s KILL -- "-$g"; done',
    ]

    @functools.cache
    def shell() -> list[str]:
        return [find_program("bash") or "/bin/sh", "-c"]

    def stop_group(pid: int) -> None:
        _signal(pid, signal.SIGTERM)

    def kill_group(pid: int) -> None:
        _signal(pid, signal.SIGKILL)

    def group_lives(pid: int) -> bool:
        """A zombie takes signals too, and in a container without an init process it stays for good."""
        if not _signal(pid, 0):
            return False
        if sys.platform == "linux" and os.path.isdir("/proc/self"):
            return any(_is_live_member(entry, pid) for entry in reversed(os.listdir("/proc")) if entry.isdigit())
        return True

    def _is_live_member(pid: str, group: int) -> bool:
        with suppress(OSError):
            if os.getpgid(int(pid)) == group:
                with open(f"/proc/{pid}/stat", "rb") as status:
                    return not status.read().rpartition(b") ")[2].startswith(b"Z")
        return False

    def widen_pipe(fd: int) -> None:
        """Fewer, larger reads keep up with a flood of output."""
        if sys.platform == "linux":
            import fcntl

            with suppress(PermissionError):
                fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, PIPE_SIZE)

    def _signal(pid: int, number: int) -> bool:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, number)
            return True
        return False
