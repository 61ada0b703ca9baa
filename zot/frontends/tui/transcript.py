"""Turns events into lines for the scrollback, each given out once, and a tail that is still changing."""

import re
from collections.abc import Callable, Iterable

from attrs import define, evolve

from actors import events as e
from actors.messages import Message, Reasoning, Text, ToolCall, ToolResult
from zot.display import count, one_line, plural, typed
from zot.frontends.tui.text import calls, images
from zot.frontends.tui.text.entries import Call, Entry, Look, Remark, entries_of, is_terse, parts_of, render
from zot.frontends.tui.text.lines import Line, wrap
from zot.frontends.tui.text.stream import Stream
from zot.frontends.tui.text.theme import RAW
from zot.slash import shell

REPLAYED = 300  # lines of a session that is resumed; the pager has the rest
MAX_LIVE = 4_000  # characters of a running call's output
MAX_OPENING = 500  # characters of a call's arguments, in which its path is looked for
_PATH = re.compile(r'"path"\s*:\s*"([^"\\]*)"')


@define
class _Pending:
    call: ToolCall
    streamed: int = 0  # characters of its arguments, while they arrive
    opening: str = ""  # the first of those
    started: bool = False
    output: str = ""

    def extend(self, text: str) -> None:
        """A long `write` takes a while to arrive, and people want to know of which file."""
        self.streamed += len(text)
        if len(self.opening) < MAX_OPENING:
            self.opening += text[:MAX_OPENING]
            if found := _PATH.search(self.opening):
                self.call = evolve(self.call, arguments={"path": found[1]})


class Transcript:
    def __init__(self, look: Callable[[], Look]) -> None:
        self.entries: list[Entry] = []  # of this session, for the pager
        self._look = look
        self._finished: list[Line] = []
        self._terse = False  # the last entry was
        self._stream: Stream | None = None
        self._thinking = self._spaced = False  # the stream is reasoning; its blank line has been printed
        self._written: list[tuple[bool, list[str]]] = []  # the blocks of the reply that is not whole yet
        self._pending: dict[str, _Pending] = {}

    def take(self) -> list[Line]:
        """The lines that have become final."""
        if self._stream:
            self._emit(self._stream.advance(self._look().width))
        finished, self._finished = self._finished, []
        return finished

    def tail(self) -> list[Line]:
        look = self._look()
        written = self._stream.tail if self._stream else []
        lines = [Line()] * bool(written and not self._spaced) + written
        for n, pending in enumerate(self._pending.values()):
            block = calls.running(pending.call, pending.output, pending.started, look.width, look.cwd)
            block[-1] += [("muted", f" {count(pending.streamed)}B")] * bool(pending.streamed)
            lines += [[]] * (not n and not self._terse) + block
        return wrap(lines, look.width, breaks="anywhere")

    def so_far(self) -> list[Entry]:
        """The entries, and then what is still being written or run."""
        written = [(Reasoning if thinking else Text)("".join(pieces)) for thinking, pieces in self._written]
        running = (
            Call(each.call, ToolResult("", (Text(each.output),))) for each in self._pending.values() if each.started
        )
        return [*self.entries, *written, *running]

    def add(self, entry: Entry, *, keep: bool = True) -> None:
        self._finished = self.take()
        self.entries += [entry] * keep
        self._print(entry, render(entry, self._look()))

    def replay(self, messages: Iterable[Message]) -> None:
        """Start on another session."""
        self.entries, self._pending, self._stream = list(entries_of(messages)), {}, None
        self._written = []
        look, room = self._look(), REPLAYED
        latest: list[tuple[Entry, list[Line]]] = []
        whole = True
        for entry in reversed(self.entries):
            if room <= 0:
                break
            lines, whole = _end_of(entry, look, REPLAYED)
            latest.append((entry, lines))
            room -= len(lines) + 1 + images.MAX_ROWS * sum(style == RAW for line in lines for style, _ in line)
        earlier = len(self.entries) - len(latest)
        if left_out := [plural(earlier, "earlier item")] * bool(earlier) + ["the start of this one"] * (not whole):
            self.add(Remark(f"… {', and '.join(left_out)} ({look.unfold_key})", "muted"), keep=False)
        for entry, lines in reversed(latest):
            self._print(entry, lines)

    def apply(self, event: e.Event) -> None:
        match event:
            case e.TextDelta(text) | e.ReasoningDelta(text):
                self._extend(text, thinking=isinstance(event, e.ReasoningDelta))
            case e.CallStarted(id, name):
                self._close_stream()
                self._pending[id] = _Pending(ToolCall(id, name, {}))
            case e.CallDelta(id, text) if id in self._pending:
                self._pending[id].extend(text)
            case e.AssistantMessage(message):
                self._close_stream()
                self.entries += entries_of([message])
                self._drop_unmade()
                self._pending |= {call.id: _Pending(call) for call in message.calls}
            case e.ToolStarted(call):
                self._pending[call.id] = _Pending(call, started=True)
            case e.ToolProgress(id, text) if id in self._pending:
                self._pending[id].output = (self._pending[id].output + text)[-MAX_LIVE:]
            case e.ToolFinished(result) if result.call_id in self._pending:
                self.add(Call(self._pending.pop(result.call_id).call, result))
            case e.UserMessage(message) if message.meta.get("note") != shell.TOPIC:
                self.add(message)
            case e.Retrying() | e.ReplyEnded("error" | "aborted"):
                broke_off = self._stream is not None and isinstance(event, e.Retrying)
                self._close_stream()
                self._drop_unmade()
                if broke_off:
                    self.add(Remark("That reply broke off, and starts again.", "warning"), keep=False)
            case e.ReplyEnded():
                self._close_stream()
                self._written = []
            case e.Cleared():
                self.entries = []
                self.add(Remark("The conversation is empty now.", "muted"))
            case _ if remark := _remark(event):
                self.add(remark)

    def expect(self, calls: Iterable[ToolCall]) -> None:
        """For a reader that joins while these calls are open."""
        self._pending |= {call.id: _Pending(call) for call in calls}

    def _extend(self, text: str, thinking: bool) -> None:
        if thinking and not self._look().reasoning:
            return
        if self._stream is None or thinking != self._thinking:
            self._close_stream()
            self._stream = Stream("reasoning" if thinking else "")
            self._thinking, self._spaced = thinking, False
            self._written.append((thinking, []))
        self._stream.feed(text)
        self._written[-1][1].append(text)

    def _close_stream(self) -> None:
        if stream := self._stream:
            self._stream = None
            self._emit(stream.finish(self._look().width))

    def _drop_unmade(self) -> None:
        self._written = []
        self._pending = {id: pending for id, pending in self._pending.items() if pending.started}

    def _emit(self, lines: list[Line]) -> None:
        if lines:
            self._finished += [[]] * (not self._spaced) + lines
            self._spaced, self._terse = True, False

    def _print(self, entry: Entry, lines: list[Line]) -> None:
        if lines:
            self._finished += [[]] * (not (self._terse and isinstance(entry, Call))) + lines
            self._terse, self._spaced = is_terse(entry, lines), False


def _end_of(entry: Entry, look: Look, most: int) -> tuple[list[Line], bool]:
    """Its last lines, and whether they are all that it has."""
    lines: list[Line] = []
    for part in reversed(parts_of(entry)):
        if len(lines := render(part, look) + lines) > most:
            return lines[-most:], False
    return lines, True


def _remark(event: e.Event) -> Remark | None:
    match event:
        case e.Notice(text):
            return Remark(text, "warning")
        case e.Done(reason="aborted"):
            return Remark("Stopped.", "muted")
        case e.Done(error=error) if error:
            return Remark(error, "error")
        case e.Compacted(_, tokens):
            return Remark(f"Compacted the conversation to about {count(tokens)} tokens.", "muted")
        case e.Rewound(dropped):
            return Remark(f"The conversation is back to before “{one_line(typed(dropped), 60)}”.", "muted")
    return None
