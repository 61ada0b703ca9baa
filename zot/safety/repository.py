"""Finds the git folder that belongs to a workspace, and notices when it is set to run programs. It runs no git."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from zot.safety.confinement import real

MAX_NAMED = 12
MAX_READ = 1024 * 1024
# What cloning, committing and tracking branches write, and switches. Any other setting may name a program.
_ORDINARY = re.compile(
    r"(repositoryformatversion|logallrefupdates|autocrlf|name|email|url|pushurl|fetch|remote|merge|rebase"
    r"|active|defaultbranch|vscode-merge-base|gh-resolved)\s*=(?!\s*\"?(!|ext::))"
    r"|[\w-]+\s*=\s*(true|false)$|[#;]|$",
    re.IGNORECASE,
)


def git_folders(workspace: Path, home: Path) -> list[Path]:
    """The repository's, then a linked worktree's own. A jailed model may have written `.git`, so the folder that it
    names must point back. A repository of the whole home folder is none of the workspace's business."""
    top = next((folder for folder in (workspace, *workspace.parents) if os.path.lexists(folder / ".git")), None)
    if top is None or home.is_relative_to(top):
        return []
    mark = top / ".git"
    if mark.is_dir():
        return [] if mark.is_symlink() else [mark]
    own = _named(top, _text(mark).removeprefix("gitdir:"))
    if own.parent.name == "worktrees" and _named(own, _text(own / "gitdir")) == mark:
        return [own.parents[1], own] if (own.parents[1] / "HEAD").is_file() else []
    back = re.search(r"^\s*worktree\s*=(.+)", _text(own / "config"), re.MULTILINE)  # a submodule's
    return [own] if back and _named(own, back[1]) == top else []


def triggers(workspace: Path, folders: Iterable[Path]) -> set[tuple[str, int]]:
    """What would make the user's own git run a program, each with its version. No diff shows these."""
    found, mark = set(), workspace / ".git"
    paths = [mark] if mark.is_symlink() or mark.is_file() else []  # these two say where hooks and config are
    for folder in folders:
        paths.append(folder / "commondir")
        with suppress(OSError):
            paths += (folder / "hooks" / name for name in os.listdir(folder / "hooks") if not name.endswith(".sample"))
        for path in (folder / "config", folder / "config.worktree"):
            lines = (re.sub(r"^\s*(\[[^]]*\]\s*)*", "", line) for line in _text(path).splitlines())
            found |= {(f"{path}: {line[:200]}", 0) for line in lines if not _ORDINARY.match(line)}
    for path in paths:
        with suppress(OSError):
            found.add((str(path), path.lstat().st_ctime_ns))
    return found


class Tripwire:
    """Tells the user of each new trigger."""

    def __init__(self, workspace: Path, notify: Callable[[str], None]) -> None:
        self._workspace, self._home, self._notify = workspace, Path.home().resolve(), notify
        self._first = git_folders(workspace, self._home)
        self._seen = triggers(workspace, self._first)

    def look(self) -> None:
        folders = {*self._first, *git_folders(self._workspace, self._home)}
        before, self._seen = self._seen, triggers(self._workspace, folders)
        if new := sorted(name for name, _ in self._seen - before):
            self._notify(f"check this before you run git outside the jail, as it may run a program: {some(new)}")


def some(names: list[str]) -> str:
    return ", ".join(names[:MAX_NAMED]) + f" and {len(names) - MAX_NAMED} more" * (len(names) > MAX_NAMED)


def _named(base: Path, text: str) -> Path:
    return real(base / text.strip().replace("\0", ""))


def _text(path: Path) -> str:
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8", errors="surrogateescape") as file:
                return file.read(MAX_READ)
    return ""
