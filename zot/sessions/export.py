"""What can be done to a stored session: export, import, fork, rename and delete. All of these block."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from io import TextIOWrapper
from itertools import chain
from pathlib import Path

from actors.events import Renamed
from actors.failures import Failure
from actors.messages import FileState, Message
from zot.config.home import private_opener
from zot.display import typed
from zot.fields import text_at
from zot.sessions.file import SessionFile, meta_line, new_meta
from zot.sessions.replay import Replay
from zot.sessions.rows import Record, rows_but, to_row
from zot.sessions.store import branch_off, new_file, replay_file
from zot.text import decode, encoding_of, json_line

SUFFIX = ".zotsession"


def export_session(source: Path, target: Path | None) -> Path:
    """Write a portable copy, which says nothing of this machine's folder or instructions. Return its path."""
    replay = replay_file(source, [], Replay)
    meta = {key: value for key, value in replay.meta.items() if key != "base_url"} | {"cwd": ""}
    with source.open("rb") as file:
        return write_new(target, replay, SUFFIX, chain([meta_line(meta)], _portable(file)))


def write_new(target: Path | None, replay: Replay, suffix: str, pieces: Iterable[bytes]) -> Path:
    """Write to `target`, or into it if it is a folder. A file that is there already is never replaced."""
    target = target or next(filter(Path.is_dir, [Path.home() / "Downloads"]), Path.home())
    if target.is_dir():
        stem = _name(replay)
        names = (target / f"{stem}{f'-{n}' * (n > 1)}{suffix}" for n in range(1, 10_000))
        target = next(path for path in names if not os.path.lexists(path))
    elif target.suffix.lower() != suffix:
        target = target.with_name(target.name + suffix)
    try:
        with open(target, "xb", opener=private_opener) as file:
            file.writelines(pieces)
    except FileExistsError:
        raise Failure(f"{target} exists; choose another name") from None
    except OSError:
        target.unlink(missing_ok=True)
        raise
    return target


def import_session(source: Path, home: Path, cwd: Path) -> Path:
    """Make a new session of `cwd` from an exported one. Return its path. Opening it tells of any damage."""
    if not source.is_file():
        raise Failure(f"there is no file {source}")
    replay = Replay(_lines_of(source))
    if not replay.meta or not replay.past.messages:
        raise Failure(f"{source} is not an exported session, with a JSON row on each line, or holds no message")
    replay.check_format(source)
    kept = {key: replay.meta[key] for key in ("provider", "model", "title") if key in replay.meta}
    return new_file(home, cwd, new_meta(cwd) | kept, _portable(_lines_of(source), damaged=True))


def fork_session(source: Path, keep: int, home: Path, cwd: Path) -> Path:
    """Make a new session from the first `keep` messages of the conversation. Return its path."""
    parent = replay_file(source, [], Replay)
    records: list[Record] = [*filter(None, [parent.past.preamble]), *parent.past.messages[:keep]]
    unseen = {it.file.path for message in parent.past.messages[keep:] for it in message.results if it.file}
    records += (FileState(path, "" if path in unseen else stamp) for path, stamp in parent.stamps.items())
    return new_file(home, cwd, branch_off(parent, cwd, keep), (json_line(to_row(record)) for record in records))


def rename_session(path: Path, title: str) -> None:
    """Raises `InUse` if the session is open. Its place in the order of sessions stays."""
    was = path.stat()
    with closing(SessionFile(path, {})) as file:
        file.write([json_line(to_row(Renamed(title)))])
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))


def delete_session(path: Path) -> None:
    """Raises `InUse` if the session is open."""
    with closing(SessionFile(path, {})) as file:
        file.claim()
    path.unlink()


def _portable(lines: Iterable[bytes], damaged: bool = False) -> Iterator[bytes]:
    """A system prompt stays behind: it may be private, and one from elsewhere must not command this agent."""
    return rows_but(lines, "meta", "prefix", "stamp", damaged=damaged)


def _lines_of(source: Path) -> Iterator[bytes]:
    """In UTF-8, whatever an editor has saved them in."""
    with source.open("rb") as file:
        if '"type"' in decode(start := file.peek()):
            yield from map(str.encode, TextIOWrapper(file, encoding_of(start), "replace"))


def _name(replay: Replay) -> str:
    first = next(filter(lambda message: message.is_prompt, replay.past.messages), Message("user", ()))
    started = "-".join(re.sub("[-:]", "", text_at(replay.meta, "started")[:19]).split("T"))
    words = (started, text_at(replay.meta, "id")[:8], (replay.past.title or typed(first))[:40])
    return re.sub("[^a-z0-9]+", "-", "-".join(words).lower()).strip("-") or "session"
