"""Commands that a jail refuses by their looks. This stops accidents and gives a reason; it is not what confines."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from actors.failures import ToolError
from zot.safety.confinement import Scope, real
from zot.safety.reach import program_of, reach, read

_ELEVATORS = ("sudo", "su", "doas", "pkexec", "run0")
_UNSEEN = ("chmod", "chown", "chgrp")  # Landlock lets these through
_CHANGERS = ("rm", "rmdir", "mv", "truncate", "shred", "tee", "dd")
_SUSPECT = re.compile(rf"\b(?:{'|'.join((*_ELEVATORS, *_UNSEEN, 'rm'))})\b")


def refuse_hazards(text: str, shell: Sequence[str], cwd: Path, scope: Scope, *, confined: bool) -> None:
    """Raise `ToolError` for one. Where the kernel has not `confined` the shell, more counts as a hazard."""
    if confined and not _SUSPECT.search(text):
        return
    guarded = _UNSEEN if confined else (*_UNSEEN, *_CHANGERS, "cd", "pushd")
    here: Path | None = cwd  # None once it cannot be told
    for command in reach(read(text, shell)).commands:
        name, words = program_of(command), [word.text for word in command[1:]]
        if name in _ELEVATORS:
            raise ToolError(f"the jail refuses {name}: nothing in it may gain privileges. Ask the user to run this")
        if not confined and name.startswith("mkfs"):
            raise ToolError(f"the jail refuses {name}, which would erase a disk")
        sweeps = name == "rm" and any(re.match(r"-\w*[rR]|--recursive", word) for word in words)
        for place in (_place(word, here) for word in _paths_given(name, words) if sweeps or name in guarded):
            if place is None or scope.may_write(place) or place == Path(os.devnull):
                continue
            if sweeps and (cwd.is_relative_to(place) or place == real(Path.home())):
                raise ToolError(f"the jail refuses to remove {place}, which holds the workspace or the user's files")
            if name in guarded:
                raise ToolError(f"the jail refuses {name} on {place}, which is outside the workspace")
        if name in ("cd", "pushd", "popd"):
            given = _paths_given(name, words)
            here = _place(given[0], here) if given and "(" not in text else None  # a subshell's move does not last


def _paths_given(name: str, words: list[str]) -> list[str]:
    if name == "dd":
        return [word.removeprefix("of=") for word in words if word.startswith("of=")]
    given = [word for word in words if not word.startswith("-")]
    if name in _UNSEEN and not any(re.match(r"--reference|-[rwxXst]+$", word) for word in words):
        return given[1:]  # the first is the mode or the owner
    return given or ["~"] * (name == "cd")


def _place(word: str, here: Path | None) -> Path | None:
    word = os.path.expanduser(re.sub(r"^\$(HOME\b|\{HOME\})", "~", re.sub(r"(?<![^/])\*$", ".", word)))
    if re.search(r"[$`\0]", word) or not (here or os.path.isabs(word)):
        return None
    return real(os.path.join(here or "", word))
