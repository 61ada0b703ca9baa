"""Finds sessions in zot's home, and opens the one that a run's options ask for."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from io import BufferedReader, FileIO
from pathlib import Path
from typing import BinaryIO

from actors.failures import Failure
from actors.messages import ModelInfo
from zot.config.options import Options
from zot.fields import text_at
from zot.sessions.file import InUse, SessionFile, Unsaved, meta_line, name_for, new_meta
from zot.sessions.replay import Chronicle, Replay
from zot.sessions.rows import Row, rows_but

HEAD_ROWS = 12  # a session's first prompt is among these


def folder_for(home: Path, cwd: Path) -> Path:
    return home / "sessions" / hashlib.sha256(os.fsencode(cwd)).hexdigest()[:16]


def latest(folder: Path) -> Path | None:
    dated = []
    for path in folder.glob("*.jsonl"):
        with suppress(FileNotFoundError):
            dated.append((path.stat().st_mtime_ns, path))
    return next((path for _, path in sorted(dated, reverse=True) if read_head(path)), None)


def find(home: Path, cwd: Path, prefix: str) -> Path:
    """The session whose id starts with `prefix`: one of this folder's, or else of any."""
    if not prefix:
        raise Failure("the id of the session to resume is empty")
    for folder, pattern in ((folder_for(home, cwd), "*.jsonl"), (home / "sessions", "*/*.jsonl")):
        likely = (path for path in folder.glob(pattern) if prefix[:8] in path.name or path.name.startswith("named-"))
        ids = {path: text_at(head.meta, "id") for path in likely if (head := read_head(path))}
        matches = [path for path in ids if ids[path].startswith(prefix)]
        if len(matches) > 1:
            some = ", ".join(sorted(map(ids.__getitem__, matches))[:3])
            raise Failure(f"{len(matches)} sessions start with {prefix!r}, such as {some}; give more of the id")
        if matches:
            return matches[0]
    raise Failure(f"no session has an id that starts with {prefix!r}")


def open_journal(options: Options, notices: list[str]) -> tuple[SessionFile | Unsaved, Replay]:
    """The caller closes the journal."""
    path, meta = chosen_file(options), new_meta(options.cwd)
    if path is None and options.resume:
        notices.append(f"{options.cwd} has no session to continue, so this is a new one")
    if path and path.exists() and not path.is_file():
        raise Failure(f"{path} is not a session file")
    if not options.save:
        return Unsaved(meta), replay_file(path, notices, Replay) if path and path.exists() else Replay()
    if path is None:
        return SessionFile(folder_for(options.store, options.cwd) / name_for(meta), meta), Replay()
    journal = SessionFile(path, meta)
    try:
        try:
            journal.claim()
        except InUse:
            journal = SessionFile(*_fork(path, options))
            journal.claim()
            notices.append(
                f"another process is using that session, so this one goes on in a fork: {journal.meta['id']}"
            )
        replay = replay_file(journal.path, notices, Replay)
    except BaseException:
        journal.close()
        raise
    journal.meta = replay.meta if text_at(replay.meta, "id") else meta
    return journal, replay


def model_of(replay: Replay) -> ModelInfo | None:
    provider, model, base_url = (text_at(replay.meta, key) for key in ("provider", "model", "base_url"))
    return ModelInfo(provider, model, base_url=base_url) if model else None


def chosen_file(options: Options) -> Path | None:
    if options.session is not None:
        return Path(options.session).expanduser().absolute()
    if isinstance(options.resume, str):
        return find(options.store, options.cwd, options.resume.strip().lower())
    if options.resume:
        return latest(folder_for(options.store, options.cwd))
    return None


def read_head(path: Path) -> Chronicle | None:
    """A session's first rows. None if they are sound but hold no message. A damaged file counts: opening it tells."""
    with suppress(FileNotFoundError), BufferedReader(FileIO(path), 1 << 16) as file:
        head = Chronicle(itertools.islice(file, HEAD_ROWS * (b'"type"' in file.peek())))
        if head.past.messages or head.broken or head.past.preamble or file.read(1):
            return head
    return None


def folder_of(path: Path, otherwise: Path) -> Path:
    """Where a session worked, if that folder is still there."""
    folder = Path(text_at(head.meta, "cwd") if (head := read_head(path)) else "")
    return folder if folder.is_absolute() and folder.is_dir() else otherwise


def replay_file[R: Replay](path: Path, notices: list[str], kind: type[R]) -> R:
    with BufferedReader(FileIO(path), 1 << 18) as file:
        start = file.peek()  # by which a film or a disk image is refused unread
        replay = kind(file if b'"type"' in start else ())
        if start and not replay.rows:
            raise Failure(f"{path} is not a session file: it does not begin with a session's rows in UTF-8 JSON")
    replay.check_format(path)
    if replay.broken:
        notices.append(f"skipped {replay.broken} damaged line{'s' * (replay.broken > 1)} in {path}")
    return replay


def new_file(home: Path, cwd: Path, meta: Row, lines: Iterable[bytes]) -> Path:
    with closing(SessionFile(folder_for(home, cwd) / name_for(meta), meta)) as file:
        try:
            for batch in itertools.batched(itertools.chain([meta_line(meta)], lines), 200, strict=False):
                file.write(batch)
            file.sync()
        except BaseException:
            file.close()
            file.path.unlink(missing_ok=True)
            raise
    return file.path


def branch_off(parent: Replay, cwd: Path, copied: int) -> Row:
    """The meta of a fork that has `copied` of its parent's messages."""
    model = {key: parent.meta[key] for key in ("provider", "model", "base_url") if key in parent.meta}
    return new_meta(cwd) | model | {"parent": text_at(parent.meta, "id"), "fork_point": copied}


def _fork(source: Path, options: Options) -> tuple[Path, Row]:
    """A new session with all of the whole rows that `source` has now."""
    with source.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # the other process may be adding more
        parent = Replay(_lines_within(file, size))
        meta = branch_off(parent, options.cwd, len(parent.past.messages))
        return new_file(options.store, options.cwd, meta, rows_but(_lines_within(file, size), "meta")), meta


def _lines_within(file: BinaryIO, size: int) -> Iterator[bytes]:
    file.seek(0)
    for line in file:
        if (size := size - len(line)) < 0 or not line.endswith(b"\n"):
            return
        yield line
