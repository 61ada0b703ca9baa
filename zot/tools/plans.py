"""Works out all that a `write` or an `edit` would do. This blocks, in a thread of Trio's, and changes nothing."""

import itertools
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import trio

from actors.failures import ToolError
from actors.messages import Arguments
from zot.text import decode, encoding_of
from zot.tools import style
from zot.tools.diffs import splice, unified
from zot.tools.workspace import Workspace, regular

MAX_EDITED = 128 * 1024 * 1024
MAX_DIFFED = 4 * 1024 * 1024  # of a file that `write` replaces


class Plan(NamedTuple):
    path: Path
    was: os.stat_result | None
    data: bytes
    diff: str
    report: str


def plan_write(workspace: Workspace, arguments: Arguments) -> Plan:
    name, was, old = arguments["path"], None, b""
    path = workspace.locate(name, writing=True)
    if name.endswith(("/", os.sep)):
        raise ToolError(f"{name} names a folder, not a file")
    with suppress(FileNotFoundError):
        was = regular(path)
    if was:
        if workspace.is_stale(path, was):
            raise ToolError(f"{name} has changed since you last read it; read it again, and keep those changes")
        with workspace.open(path) as file:
            old = file.read(MAX_DIFFED)
    elif twin := workspace.seen_twin_of(path):
        raise ToolError(f"the file that you saw is really named {twin.name!a}; use edit, or write to that very name")
    data, kept = style.in_style_of(old, arguments["content"], name)
    before = f"({was.st_size:,} bytes)\n" if was and was.st_size > MAX_DIFFED else decode(old)
    diff = unified(text := before.encode(), [(0, len(text), decode(data).encode())])
    facts = f"{len(data):,} bytes" + (kept and f", keeping its {kept}")
    return Plan(path, was, data, diff, f"{'Replaced' if was else 'Created'} {name} ({facts}).")


def plan_edit(workspace: Workspace, arguments: Arguments) -> Plan:
    from zot.tools.matching import find_span

    name, edits = arguments["path"], arguments["edits"]
    if not edits:
        raise ToolError("edits is empty")
    path = workspace.locate_existing(name, writing=True)
    was = regular(path)
    if was.st_size > MAX_EDITED:
        raise ToolError(f"{name} is larger than {MAX_EDITED >> 20} MiB; use a stream editor such as sed")
    with workspace.open(path) as file:
        data = file.read()
    text, spans = style.to_utf8(data, name), []
    for number, edit in enumerate(edits, 1):
        trio.from_thread.check_cancelled()
        try:
            style.check_edit(data, edit["oldText"], edit["newText"])
            spans.append(find_span(text, edit["oldText"].encode(), edit["newText"].encode()))
        except ToolError as error:
            raise ToolError(f"{name} is unchanged; edit {number} of {len(edits)}: {error}") from None
    spans.sort()
    if any(first[1] > second[0] for first, second in itertools.pairwise(spans)):
        raise ToolError(f"{name} is unchanged; two of the edits overlap, so join them into one")
    diff = unified(text, spans)
    return Plan(path, was, style.from_utf8(splice(text, spans), encoding_of(data)), diff, f"Edited {name}:\n{diff}")
