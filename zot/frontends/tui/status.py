"""The lines around the editor: what the agent is doing, what waits, and the status line."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from actors import events as e
from actors.commands import Prompt
from zot.display import count, dollars, one_line, span
from zot.frontends.console import progress_bar
from zot.frontends.state import State
from zot.frontends.tui.input.keys import Keymap
from zot.frontends.tui.text.lines import Line, Span, cells, single, spread, styled, width_of

TICK = 0.1  # seconds for each turn of the spinner
SLOW = 0.4  # seconds, after which a command is shown to be at work
SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
MAX_QUEUED, MAX_NOTES = 4, 8  # rows
DOT = ("muted", " · ")


class Status:
    def __init__(self) -> None:
        self.now: State | None = None
        self.began = 0.0  # when the running work did
        self.notes: list[e.Noted] = []
        self.chores: dict[object, tuple[str, int, int]] = {}  # a label, and bytes done of how many
        self._slow: list[tuple[str, float]] = []  # what is being carried out, and since when
        self._doing, self._until = "", 0.0

    @property
    def busy(self) -> bool:
        return bool(self.chores or (self.now and self.now.running))

    def spins(self, asking: bool) -> bool:
        """A question can wait all night, and at no cost."""
        working = self.now and self.now.running and not self.now.approvals
        return bool(working or self.chores or (self._slow and not asking))

    @contextmanager
    def carrying_out(self, line: str) -> Iterator[None]:
        self._slow.append(command := (line, time.monotonic()))
        try:
            yield
        finally:
            self._slow.remove(command)

    def apply(self, event: e.Event) -> None:
        match event:
            case e.Started():
                self.began, self._doing, self.notes = time.monotonic(), "Working", []
            case e.Retrying(error, delay):
                self._doing, self._until = error, time.monotonic() + delay
            case e.ReasoningDelta():
                self._doing, self._until = "Thinking", 0
            case e.Compacting():
                self._doing, self._until = "Compacting", 0
            case e.Noted():
                self.notes = [*self.notes[-MAX_NOTES:], event]
            case e.NotesCleared(source):
                self.notes = [note for note in self.notes if note.source != source]
            case e.ReplyStarted() | e.TextDelta() | e.CallStarted() | e.Compacted() | e.Done():
                self._doing, self._until = "Working", 0

    def activity(self, keymap: Keymap, drafting: bool, asking: bool) -> list[Line]:
        spinner = ("accent", SPINNER[int(time.monotonic() / TICK) % len(SPINNER)] + " ")
        stops = f"{keymap.hint('stop')} stops"
        slow = [(line, 0, 0) for line, began in self._slow if time.monotonic() - began > SLOW and not asking]
        lines: list[Line] = [
            [spinner, ("", single(label)), ("muted", f" {progress_bar(done, total)}" if total else f" · {stops}")]
            for label, done, total in self.chores.values() or slow
        ]
        if self.now and self.now.running:
            wait = self._until - time.monotonic()
            again = f"Again in {math.ceil(wait)}s" if wait > 0 else "Trying again"
            doing = ("warning", f"{again}: {single(self._doing)}") if self._until else ("", self._doing)
            keys = f"{keymap.hint('send')} queues · {keymap.hint('steer')} steers"
            hint = keys if drafting else stops
            head = [spinner, doing, ("muted", f" {span(time.monotonic() - self.began)}")]
            lines.append([*([("warning", "? Waiting for you")] if self.now.approvals else head), DOT, ("muted", hint)])
            lines += self._queue(self.now, keymap)
        return lines + [line for note in self.notes for line in _note(note)][-MAX_NOTES:]

    def lines(self, width: int) -> list[Line]:
        """One line, or two if the terminal is narrow."""
        if not (now := self.now):
            return [[]]
        total, share, place = now.total, now.context / now.model.window, single(now.place)
        model = [("accent", single(now.model.id)), ("muted", f" {now.reasoning}" * bool(now.reasoning))]
        cached = total.cache_read / max(total.tokens - total.output, 1)
        figures: list[Span] = [
            *(("warning", single(tag)) for tag in now.tags),
            ("warning" if share >= 0.7 else "muted", f"{share:.0%} of {count(now.model.window)}"),
            *[("muted", f"{cached:.0%} cached")] * bool(total.cache_read),
            *[("muted", dollars(total.cost))] * bool(now.model.priced or total.cost),
        ]
        left = model + [span for figure in figures for span in (DOT, figure)]
        if width_of(left) + cells(place) + 2 <= width:
            return [spread(left, [("muted", place)], width)]
        return [left, [("muted", place if cells(place) <= width else "…" + place[1 - width :])]]

    def _queue(self, now: State, keymap: Keymap) -> list[Line]:
        lines: list[Line] = []
        for work in now.queued[-MAX_QUEUED:]:
            kind = "steering" if isinstance(work, Prompt) and work.steer else "queued"
            text = one_line(work.label or work.text, 200) if isinstance(work, Prompt) else "/compact"
            lines.append([("muted", f"  {kind}: "), ("", single(text))])
        more = f"{len(now.queued) - MAX_QUEUED} more before these · " * (len(now.queued) > MAX_QUEUED)
        return lines + styled(f"  {more}{keymap.hint('unqueue')} edits the last", "muted") * bool(lines)


def _note(note: e.Noted) -> list[Line]:
    style = {"warn": "warning", "info": ""}.get(note.level, note.level)
    return [[("muted", f"{single(note.source)}: "), *line] for line in styled(note.text, style)]
