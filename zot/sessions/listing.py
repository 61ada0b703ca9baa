"""Every session with its title, quickly. A title can be anywhere in a file, so what was read is kept in an index."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import frozen

from actors.failures import Failure
from zot.config.home import save_private
from zot.config.saved import read_object
from zot.display import one_line, typed
from zot.fields import text_at
from zot.sessions.rows import parse
from zot.sessions.store import folder_for, read_head
from zot.text import json_bytes

INDEX = "sessions-cache.json"


@frozen
class Listed:
    path: Path
    modified: float
    id: str
    cwd: str
    parent: str
    first_prompt: str
    title: str

    @property
    def name(self) -> str:
        return self.title or self.first_prompt or "(no prompt)"


def list_sessions(home: Path, cwd: Path | None) -> list[Listed]:
    """Those of one working folder, or of all; latest first. This blocks, the first time for long."""
    folders = [folder_for(home, cwd)] if cwd else list((home / "sessions").glob("*/"))
    try:
        index = read_object(home / INDEX)
    except Failure:
        index = {}
    fresh = {folder.name: dict(_scan(folder, index.get(folder.name))) for folder in folders}
    if (updated := index | fresh if cwd else fresh) != index:
        with suppress(OSError):
            save_private(home / INDEX, json_bytes(updated))
    found = [
        Listed(folder / name, stamp / 1e9, *facts)
        for folder in folders
        for name, (stamp, _, *facts) in fresh[folder.name].items()
        if facts
    ]
    return sorted(found, key=lambda session: (session.modified, session.path.name), reverse=True)


def as_tree(sessions: Sequence[Listed]) -> Iterator[tuple[int, Listed]]:
    """Each session with its depth, below its parent. One whose parent is gone is a root."""
    children: dict[str, list[Listed]] = {}
    ids = {session.id for session in sessions if session.id}
    for session in sessions:
        children.setdefault(session.parent if session.parent in ids else "", []).append(session)
    while children:  # more than once only if sessions are each other's parents
        pending = [(0, root) for root in reversed(children.pop("" if "" in children else next(iter(children))))]
        while pending:
            yield (found := pending.pop())
            pending += ((found[0] + 1, child) for child in children.pop(found[1].id, ()))


def _scan(folder: Path, known: Any) -> Iterator[tuple[str, list[Any]]]:
    """For each file its time, its size, and then the rest of its `Listed`, unless it holds no conversation."""
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in (entry for entry in entries if entry.name.endswith(".jsonl") and entry.is_file()):
            with suppress(OSError):
                stamp = [entry.stat().st_mtime_ns, entry.stat().st_size]
                row = known.get(entry.name) if isinstance(known, dict) else None
                sound = isinstance(row, list) and row[:2] == stamp and len(row) in (2, 7)
                yield entry.name, row if row and sound else [*stamp, *_facts(Path(entry))]


def _facts(path: Path) -> list[str]:
    if (head := read_head(path)) is None:
        return []
    first = next((typed(message) for message in head.messages if message.is_prompt), "")
    named = (text_at(head.meta, key) for key in ("id", "cwd", "parent"))
    return [*named, one_line(first, 200), one_line(_last_title(path) or head.past.title, 200)]


def _last_title(path: Path) -> str:
    title = ""
    with path.open("rb", buffering=1 << 18) as file:
        for line in file:
            if line.startswith(b'{"type":"rename"'):
                with suppress(ValueError):
                    title = text_at(parse(line), "title") or title
    return title
