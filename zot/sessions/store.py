"""Finds sessions in zot's home, and opens the one that a run's options ask for."""

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from attrs import frozen

from actors.failures import Failure
from actors.messages import ModelInfo
from zot.config.options import Options
from zot.fields import text_at
from zot.sessions.file import FORMAT, InUse, SessionFile, Unsaved, meta_line, name_for, new_meta
from zot.sessions.replay import Replay

HEAD_ROWS = 12  # a session's first prompt is among these


@frozen
class Listed:
    path: Path
    id: str
    first_prompt: str


def folder_for(home: Path, cwd: Path) -> Path:
    return home / "sessions" / hashlib.sha256(os.fsencode(cwd)).hexdigest()[:16]


def list_sessions(folder: Path) -> Iterator[Listed]:
    """The sessions in `folder`, latest first. Each is read only when its turn comes."""
    dated = []
    for path in folder.glob("*.jsonl"):
        with suppress(FileNotFoundError):
            dated.append((path.stat().st_mtime_ns, path))
    return _describe(path for _, path in sorted(dated, reverse=True))


def find(home: Path, cwd: Path, prefix: str) -> Path:
    """The session whose id starts with `prefix`: one of this folder's, or else of any."""
    if not prefix:
        raise Failure("the id of the session to resume is empty")
    for folder, pattern in ((folder_for(home, cwd), "*.jsonl"), (home / "sessions", "*/*.jsonl")):
        likely = (path for path in folder.glob(pattern) if prefix[:8] in path.name or path.name.startswith("named-"))
        matches = [session for session in _describe(likely) if session.id.startswith(prefix)]
        if len(matches) > 1:
            some = ", ".join(sorted(session.id for session in matches)[:3])
            raise Failure(f"{len(matches)} sessions start with {prefix!r}, such as {some}; give more of the id")
        if matches:
            return matches[0].path
    raise Failure(f"no session has an id that starts with {prefix!r}")


def open_journal(options: Options, notices: list[str]) -> tuple[SessionFile | Unsaved, Replay]:
    """The caller closes the journal."""
    path, meta = _chosen(options), new_meta(options.cwd)
    if path is None and options.resume:
        notices.append(f"{options.cwd} has no session to continue, so this is a new one")
    if path and path.exists() and not path.is_file():
        raise Failure(f"{path} is not a session file")
    if not options.save:
        return Unsaved(meta), _replay(path, notices) if path and path.exists() else Replay()
    if path is None:
        return SessionFile(folder_for(options.home, options.cwd) / name_for(meta), meta), Replay()
    journal = SessionFile(path, meta)
    try:
        try:
            journal.claim()
        except InUse:
            journal = _fork(path, options)
            notices.append(
                f"another process is using that session, so this one goes on in a fork: {journal.meta['id']}"
            )
        replay = _replay(journal.path, notices)
    except BaseException:
        journal.close()
        raise
    journal.meta = replay.meta if text_at(replay.meta, "id") else meta
    return journal, replay


def model_of(replay: Replay) -> ModelInfo | None:
    provider, model, base_url = (text_at(replay.meta, key) for key in ("provider", "model", "base_url"))
    return ModelInfo(provider, model, base_url=base_url) if model else None


def _chosen(options: Options) -> Path | None:
    if options.session is not None:
        return Path(options.session).expanduser().absolute()
    if isinstance(options.resume, str):
        return find(options.home, options.cwd, options.resume.strip().lower())
    if options.resume:
        return next((session.path for session in list_sessions(folder_for(options.home, options.cwd))), None)
    return None


def _describe(paths: Iterable[Path]) -> Iterator[Listed]:
    """A file whose few rows are sound but hold no message is passed over. A damaged one is not: opening it tells."""
    for path in paths:
        with suppress(FileNotFoundError), path.open("rb") as file:
            head = Replay(itertools.islice(file, HEAD_ROWS))
            if head.past.messages or head.broken or head.past.preamble or file.read(1):
                first = next((message.text for message in head.past.messages if message.is_prompt), "")
                yield Listed(path, text_at(head.meta, "id"), first)


def _replay(path: Path, notices: list[str]) -> Replay:
    with path.open("rb", buffering=1 << 18) as file:
        replay = Replay(file)
        if not replay.rows and file.tell():
            raise Failure(f"{path} is not a session file: no line of it is a session's row in UTF-8 JSON")
    if isinstance(version := replay.meta.get("format"), int) and version > FORMAT:
        raise Failure(f"{path} was written by a newer zot; upgrade to open it")
    if replay.broken:
        notices.append(f"skipped {replay.broken} damaged line{'s' * (replay.broken > 1)} in {path}")
    return replay


def _fork(source: Path, options: Options) -> SessionFile:
    """A new session with all of the whole rows that `source` has now."""
    with source.open("rb") as file:
        lines = [line for line in file if line.endswith(b"\n")]
    parent = Replay(lines)
    model = {key: parent.meta[key] for key in ("provider", "model", "base_url") if key in parent.meta}
    lineage = {"parent": text_at(parent.meta, "id"), "fork_point": len(parent.past.messages)}
    meta = new_meta(options.cwd) | model | lineage
    fork = SessionFile(folder_for(options.home, options.cwd) / name_for(meta), meta)
    fork.write([meta_line(meta), *(line for line in lines if not Replay([line]).meta)])
    return fork
