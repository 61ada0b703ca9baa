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
    here: Path | None = cwd  # None once it cannot be told
    for command in reach(read(text, shell)).commands:
        name, words = program_of(command), [word.text for word in command[1:]]
        given = [word for word in words if not word.startswith("-")]
        if name == "dd":
            given = [word.removeprefix("of=") for word in words if word.startswith("of=")]
        elif name in _UNSEEN and not any(re.match(r"--reference|-[rwxXst]+$", word) for word in words):
            given = given[1:]  # the mode or the owner
        places = [_place(word, here) for word in given or ["~"] * (name == "cd")]
        outside = [place for place in places if place and not scope.may_write(place) and place != Path(os.devnull)]
        if name in _ELEVATORS:
            raise ToolError(f"the jail refuses {name}: nothing in it may gain privileges. Ask the user to run this")
        if name == "rm" and any(re.match(r"-\w*[rR]|--recursive", word) for word in words):
            for place in (place for place in outside if cwd.is_relative_to(place) or place == Path.home().resolve()):
                raise ToolError(f"the jail refuses to remove {place}, which holds the workspace or the user's files")
        if outside and (name in _UNSEEN or (not confined and name in (*_CHANGERS, "cd", "pushd"))):
            raise ToolError(f"the jail refuses {name} on {outside[0]}, which is outside the workspace")
        if not confined and name.startswith("mkfs"):
            raise ToolError(f"the jail refuses {name}, which would erase a disk")
        if name in ("cd", "pushd", "popd"):
            here = places[0] if places and "(" not in text else None  # a subshell's move does not last


def _place(word: str, here: Path | None) -> Path | None:
    word = os.path.expanduser(re.sub(r"^\$(HOME\b|\{HOME\})", "~", re.sub(r"(?<![^/])\*$", ".", word)))
    if re.search(r"[$`\0]", word) or not (here or os.path.isabs(word)):
        return None
    return real(os.path.join(here or "", word))
