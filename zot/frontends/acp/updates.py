"""The agent's events, and a stored conversation, as the updates of an ACP session."""

import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from attrs import evolve

from actors import events as e
from actors.messages import Image, Message, ModelInfo, Reasoning, Text, ToolCall, ToolResult
from zot.display import count, typed
from zot.frontends.acp import calls
from zot.frontends.acp.markup import plain, text_block
from zot.jsonrpc import Frame

LIVE_TAIL = 4_000  # characters of a running call's output; each update replaces the last, so it cannot be all


class Updates:
    def __init__(self, cwd: Path, model: ModelInfo) -> None:
        self._cwd, self._model = cwd, model
        self._open: dict[str, str] = {}  # the calls that the editor shows as unfinished, and their output's tail
        self._guests: dict[str, str] = {}  # by question, the calls that are known only from it: a child agent's
        self._in_text = False
        self.silent = True  # the reply has no text yet

    def of_events(self, events: Iterable[e.Event]) -> Iterator[Frame]:
        """Text that came together goes as one chunk, and each call's progress once."""
        moved: set[str] = set()
        for event in _joined(events):
            if isinstance(event, e.ToolProgress) and event.call_id in self._open:
                self._open[event.call_id] = (self._open[event.call_id] + event.text)[-LIVE_TAIL:]
                moved.add(event.call_id)
            else:
                yield from self._of_event(event)
        for id in moved & self._open.keys():
            yield _update("tool_call_update", toolCallId=id, content=[calls.output(self._open[id])])

    def of_message(self, message: Message) -> Iterator[Frame]:
        """One from before the editor joined."""
        if message.is_prompt:
            images = (calls.image_block(block) for block in message.content if isinstance(block, Image))
            blocks = (*(text_block(text) for text in [typed(message)] if text), *images)
            yield from (_update("user_message_chunk", content=block) for block in blocks)
            self.begin_reply()
        elif "compaction" in message.meta:
            yield self.notice("What is above was compacted: the model now has a summary of it.")
        for block in message.content if message.role != "user" else ():
            match block:
                case Text(text):
                    yield self._text(text)
                case Reasoning(text) if text:
                    yield _update("agent_thought_chunk", content=text_block(text))
                case ToolCall():
                    yield self._call(block)
                case ToolResult():
                    yield self._finish(block)

    def begin_reply(self) -> None:
        """The editor has shown a prompt, so what follows needs no break before it."""
        self._in_text, self.silent = False, True

    def aside(self, markdown: str) -> Frame:
        """Words of zot's own, apart from the model's."""
        chunk = self._text("\n\n" * self._in_text + markdown + "\n\n")
        self._in_text = False
        return chunk

    def notice(self, text: str) -> Frame:
        return self.aside("> " + plain(text).replace("\n", "\n> "))

    def _of_event(self, event: e.Event) -> Iterator[Frame]:
        match event:
            case e.TextDelta(text) if text:
                yield self._text(text)
            case e.ReasoningDelta(text) if text:
                yield _update("agent_thought_chunk", content=text_block(text))
            case e.CallStarted(id, name):
                yield self._call(ToolCall(id, name, {}))
            case e.AssistantMessage(message):
                yield from map(self._call, message.calls)
            case e.ToolStarted(call):
                yield self._call(call) | {"status": "in_progress"}
            case e.ToolFinished(result):
                yield self._finish(result)
            case e.ApprovalAsked(id, call) if call.id not in self._open:
                self._guests[id] = call.id
                yield self._call(call)
            case e.ApprovalSettled(id, choice) if id in self._guests:
                yield self._finish(ToolResult(self._guests.pop(id), (), is_error=choice in ("deny", None)))
            case e.Retrying(error, delay):
                yield from self._drop_calls()
                yield self.notice(f"{error}; starting this reply again in {delay:.0f} s")
            case e.Done():
                yield from self._drop_calls()
            case e.Spent(_, total, context) if context:
                cost = {"cost": {"amount": total.cost, "currency": "USD"}} if self._model.priced else {}
                yield _update("usage_update", used=context, size=self._model.window, **cost)
            case e.ModelChanged(model):
                self._model = model
            case e.Renamed(title):
                yield _update("session_info_update", title=title)
            case e.Notice(text):
                yield self.notice(text)
            case e.Noted(source, _, text):
                yield self.notice(f"{source}: {text}")
            case e.Compacting():
                yield self.notice("Compacting the conversation.")
            case e.Compacted(_, tokens):
                yield self.notice(f"Compacted to {count(tokens)} tokens.")
                yield _update("usage_update", used=tokens, size=self._model.window)
            case e.Cleared():
                yield self.notice("The model has forgotten all that is above.")

    def _text(self, text: str) -> Frame:
        self._in_text, self.silent = True, False
        return _update("agent_message_chunk", content=text_block(text))

    def _call(self, call: ToolCall) -> Frame:
        about, self._in_text = calls.described(call, self._cwd), False
        if call.id in self._open:
            return _update("tool_call_update", **about)
        self._open[call.id] = ""
        return _update("tool_call", status="pending", **about)

    def _finish(self, result: ToolResult) -> Frame:
        self._open.pop(result.call_id, None)
        return _update("tool_call_update", **calls.finished(result))

    def _drop_calls(self) -> list[Frame]:
        """Those of a reply that broke off."""
        return [self._finish(ToolResult(id, (), is_error=True)) for id in list(self._open)]


def _joined(events: Iterable[e.Event]) -> Iterator[e.Event]:
    for _, group in itertools.groupby(events, type):
        run = list(group)
        texts = [event.text for event in run if isinstance(event, e.TextDelta | e.ReasoningDelta)]
        yield from [evolve(cast(e.TextDelta, run[0]), text="".join(texts))] if texts else run


def _update(name: str, /, **fields: object) -> Frame:
    return {"sessionUpdate": name, **fields}
