"""Takes a key from the program that an `api_key_command` in `auth.json` names, such as a password manager."""

import os
import subprocess
from pathlib import Path

import trio

from actors.failures import Failure, explain
from zot.fields import get, text_at
from zot.tools.processes import OWN_GROUP, find_program, kill_group

PATIENCE_MS = 120_000

_keys: dict[tuple[str, ...], str] = {}  # kept for the life of the process, as each run may ask for a fingerprint


async def key_from(command: object, provider: str, refused: str) -> str:
    """No error quotes what the program printed, as that may hold the key."""
    subject = f"the api_key_command of {provider} in auth.json"
    if not text_at(command, "program"):
        raise Failure(f'{subject} must look like {{"program": "pass", "args": ["show", "{provider}"]}}')
    try:
        argv = get(command, "program", ""), *map(str, get(command, "args", list[object]()))
        seconds = (get(command, "timeout_ms", 0) or PATIENCE_MS) / 1e3
        if _keys.get(argv, refused) == refused:
            _keys[argv] = await _run(argv, seconds)
    except (ValueError, OSError) as error:
        raise Failure(f"{subject} failed: {explain(error) if isinstance(error, OSError) else error}") from None
    return _keys[argv]


async def _run(argv: tuple[str, ...], seconds: float) -> str:
    async def kill(process: trio.Process) -> None:
        kill_group(process.pid)

    if not (program := find_program(os.path.expanduser(argv[0]))):
        raise ValueError(f"the program {argv[0]!r} was not found")
    with trio.move_on_after(seconds):
        done = await trio.run_process(
            [program, *argv[1:]],
            cwd=Path.home(),
            capture_stdout=True,
            stderr=subprocess.DEVNULL,
            check=False,
            deliver_cancel=kill,
            **OWN_GROUP,
        )
        if done.returncode:
            raise ValueError(f"it exited with status {done.returncode}; run it yourself to see why")
        key = done.stdout.decode(errors="replace").strip()
        if not (key and key.isascii() and key.isprintable()):
            raise ValueError("it must print the key, on one line, and nothing else")
        return key
    raise ValueError(f"it gave no key within {seconds:g} s")
