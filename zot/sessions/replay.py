"""Reads a session file into the state that it ended in, mending what a crash left open.

Mending happens in memory only, and gives the same messages each time, so a resumed prefix stays cached.
"""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import assert_never

from attrs import evolve

from actors.events import Renamed, Spent
from actors.failures import Failure
from actors.messages import FileState, Message, Preamble, Text, ToolCall, ToolResult, Usage
from actors.ports import Past, Replaced
from zot.fields import get, text_at
from zot.sessions.file import FORMAT
from zot.sessions.rows import TORN, Record, Row, from_row, parse, parse_results

INTERRUPTED = Text("[interrupted: zot stopped before this call finished. It may have done part of its work.]")
# How rows begin when zot wrote them. One that begins otherwise is read in full.
_ANSWERED = b'{"type":"message","message":{"role":"tool"', b'{"type":"result"'
_USAGE = b'{"type":"usage"'
_REPLACED = b'{"type":"message"', b'{"type":"result"', _USAGE
_STAMPED = *_ANSWERED, b'{"type":"stamp"'
_STAMP = rb'"file":(\{"path":"(?:[^"\\]|\\.)*","stamp":"[^"]*")'


class Replay:
    def __init__(self, lines: Iterable[bytes] = ()) -> None:
        self.meta: Row = {}
        self.stamps: dict[str, str] = {}  # the version of each file that the model last saw
        self.rows = self.broken = 0
        self._damaged = False  # the line just read
        self._messages: list[Message] = []
        self._preamble: Preamble | None = None
        self._total = Usage()
        self._title = ""
        self._measured = 0, 0
        self._call_ids: set[str] = set()
        self._waiting: list[tuple[str, str]] = []  # the last reply's calls: the id in the file, and a unique one
        self._results: list[ToolResult] = []
        for line in self._skim(lines):
            self._read(line)
        self._close_calls()

    @property
    def past(self) -> Past:
        title = self._title or text_at(self.meta, "title")
        return Past(tuple(self._messages), self._preamble, self._total, self._measured, title)

    def check_format(self, path: Path) -> None:
        if isinstance(version := self.meta.get("format"), int) and version > FORMAT:
            raise Failure(f"{path} was written by a newer zot; upgrade to open it")

    def _skim(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        """`lines`, less the messages and running totals that a later row replaces. Those are most of a long session."""
        held = deque[bytes]()
        for line in lines:
            if line.startswith(b'{"type":"compaction"') and _is_sound(line):
                yield from (old for old in held if not old.startswith(_REPLACED))
                yield next((old for old in reversed(held) if old.startswith(_USAGE) and _is_sound(old)), b"\n")
                for old in held:
                    self._take_stamps(old)
                held.clear()
            held.append(line)
        while held:
            yield held.popleft()

    def _take_stamps(self, line: bytes) -> None:
        for found in re.findall(_STAMP, line) if line.startswith(_STAMPED) else ():
            with suppress(ValueError):
                file = json.loads(found + b"}")
                self.stamps[file["path"]] = file["stamp"]

    def _read(self, line: bytes) -> None:
        if line.isspace():
            return
        follows_damage, self._damaged = self._damaged, False
        try:
            row = parse_results(line) if line.startswith(_ANSWERED) else parse(line)
            if row.get("type") == "meta":
                self.meta = get(row, "meta", Row())
            elif record := from_row(row):
                self._apply(record)
            else:
                self.broken -= follows_damage and row == TORN
                return
            self.rows += 1
        except ValueError, RecursionError:
            self.broken += 1
            self._damaged = True

    def _apply(self, record: Record) -> None:
        match record:
            case Message():
                self._add(record)
            case ToolResult():
                self._results.append(record)
            case FileState(path, stamp):
                self.stamps[path] = stamp
            case Spent(total=total, context=context):
                self._total = total
                if context:
                    self._measured = context, len(self._messages)
            case Replaced(messages):
                self._close_calls()
                self._messages, self._call_ids, self._measured = [], set(), (0, 0)
                for message in messages:
                    self._add(message)
            case Preamble():
                self._close_calls()
                self._messages = [message.unsigned() for message in self._messages]
                self._preamble, self._measured = record, (0, 0)
            case Renamed(title):
                self._title = title or self._title
            case _:
                assert_never(record)

    def _add(self, message: Message) -> None:
        if message.role == "tool":
            self._results = [*message.results, *self._results]
            self._close_calls(message)
        elif message.text.strip() or message.calls or (message.role == "user" and not _only_text(message)):
            self._close_calls()
            self._messages.append(self._open_calls(message) if message.calls else message)

    def _open_calls(self, reply: Message) -> Message:
        """Some hosts number each reply's calls from zero, and others refuse an id that they have seen."""
        content = []
        for block in reply.content:
            if isinstance(block, ToolCall):
                unique = f"{block.id}_{len(self._call_ids)}" if block.id in self._call_ids else block.id
                self._call_ids.add(unique)
                self._waiting.append((block.id, unique))
                block = block if unique == block.id else evolve(block, id=unique)
            content.append(block)
        return Message(reply.role, tuple(content), reply.meta, reply.time)

    def _close_calls(self, stored: Message | None = None) -> None:
        """Give each waiting call its result, or say that it has none. A result without a call is dropped."""
        results = []
        for call_id, unique in self._waiting:
            if found := next((result for result in self._results if result.call_id == call_id), None):
                self._results.remove(found)
                if found.file:
                    self.stamps[found.file.path] = found.file.stamp
            result = found or ToolResult(unique, (INTERRUPTED,), True)
            results.append(result if result.call_id == unique else evolve(result, call_id=unique))
        if results:
            meta, time = (stored.meta, stored.time) if stored else ({}, self._messages[-1].time)
            self._messages.append(Message("tool", tuple(results), meta, time))
        self._waiting, self._results = [], []


class Chronicle(Replay):
    """Also keeps the messages that summaries have replaced. What was cleared or rewound is left out."""

    def __init__(self, lines: Iterable[bytes] = ()) -> None:
        self._summarised: list[Message] = []
        super().__init__(lines)

    @property
    def messages(self) -> list[Message]:
        return [*self._summarised, *self._messages]

    def _skim(self, lines: Iterable[bytes]) -> Iterator[bytes]:
        return iter(lines)

    def _apply(self, record: Record) -> None:
        match record:
            case Replaced(()):
                self._summarised = []
            case Replaced((first, *kept)) if "compaction" in first.meta and [first] != self._messages[:1]:
                self._close_calls()
                told = [message for message in self._messages if "digest" not in message.meta]
                cut = max(len(told) - len(kept), 0)
                self._summarised += told[: cut + bool(cut and told[cut - 1].calls)]  # results stay with their calls
        super()._apply(record)


def _is_sound(line: bytes) -> bool:
    try:
        return from_row(parse(line)) is not None
    except ValueError, RecursionError:
        return False


def _only_text(message: Message) -> bool:
    return all(isinstance(block, Text) for block in message.content)
