"""Process groups and shells: all that running a command needs to know about the system."""

import functools
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

MAX_LINKS = 40  # in one path, as in Linux
_exposed: set[Path] = set()


def expose(folders: Iterable[Path]) -> None:
    """Note real folders that a jail may write to. What is in them stays suspect for as long as this process lasts."""
    _exposed.update(folders)


def is_exposed(path: str | Path) -> bool:
    """Whether a jailed model could have decided what is at `path`."""
    return bool(_exposed) and leads_through(path, _exposed)


def leads_through(path: str | Path, folders: Collection[Path]) -> bool:
    """Whether `path`, or a link on the way to it, is in one of the real `folders`."""
    here, ahead, links = Path(), list(Path(path).absolute().parts), 0
    while ahead and links < MAX_LINKS:
        name = ahead.pop(0)
        here = here.parent if name == os.pardir else here / name
        if os.path.islink(here):
            here, ahead, links = here.parent, [*here.readlink().parts, *ahead], links + 1
        if here in folders and ahead[:1] != [os.pardir]:
            return True
    return False


def search_path(env: Mapping[str, str] | None = None) -> list[str]:
    """PATH without its relative and exposed entries, which would find a program in the checkout."""
    return [folder for folder in os.get_exec_path(env) if os.path.isabs(folder) and not is_exposed(folder)]


def find_program(name: str, env: Mapping[str, str] | None = None) -> str | None:
    if sys.platform == "win32":  # there, `which` looks for a bare name in the working folder first
        places = [name] if os.path.dirname(name) else [os.path.join(folder, name) for folder in search_path(env)]
        endings = (".exe", ".cmd", ".bat", *([""] if os.path.splitext(name)[1] else ()))
        program = next(filter(os.path.isfile, (place + ending for place in places for ending in endings)), None)
    else:
        program = shutil.which(name, path=os.pathsep.join(search_path(env)))
    return None if program and is_exposed(program) else program


if sys.platform == "win32":
    OWN_GROUP: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}
    REAPER: list[str] = []

    @functools.cache
    def shell() -> list[str]:
        """Git's bash if it is there. The one on PATH may start another system, under WSL."""
        git = find_program("git")  # in Git/cmd or, inside Git Bash, in Git/mingw64/bin
        for folder in Path(git).parents[1:3] if git else ():
            if (bash := folder / "bin/bash.exe").is_file():
                return [str(bash), "-c"]
        return [_system_program("WindowsPowerShell/v1.0/powershell.exe"), "-NoProfile", "-Command"]

    def _system_program(name: str) -> str:
        """A bare name would be looked for in the working folder first."""
        return str(Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32", name))

    def stop_group(pid: int) -> None:
        kill_group(pid)

    def kill_group(pid: int) -> None:
        subprocess.run(
            [_system_program("taskkill.exe"), "/F", "/T", "/PID", str(pid)], capture_output=True, check=False
        )

    def group_lives(pid: int) -> bool:
        return False  # Windows cannot tell; a pipe that stays open is the only sign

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

    def _signal(pid: int, number: int) -> bool:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, number)
            return True
        return False
