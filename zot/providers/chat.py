"""The Chat Completions dialect, which most hosts and local servers speak."""

import json
from collections.abc import Iterator, Sequence

from actors.commands import new_id
from actors.events import CallDelta, CallEnded, CallStarted, ReasoningDelta, Stop, TextDelta
from actors.failures import ModelError
from actors.messages import Block, Image, Message, Reasoning, Text, ToolCall, Usage
from actors.ports import Piece, Request, Signed
from zot.providers.catalog import Listing
from zot.providers.dialect import Json, envelope, safe_id, sendable
from zot.providers.errors import stream_error
from zot.text import json_bytes

# Hosts differ in where they put reasoning. It goes back in the field that it came in, which serves as its signature.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
STOPS: dict[str, Stop] = {"tool_calls": "tool_use", "length": "length", "content_filter": "refusal"}


class ChatCompletions:
    def __init__(self, listing: Listing) -> None:
        self._listing, self._model = listing, listing.info

    def path(self, base: str) -> str:
        return (base or "/v1") + "/chat/completions"

    def headers(self, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"} if key else {}

    def translate(self, message: Message) -> list[Json]:
        blocks = list(sendable(message.content, self._model, message.meta.get("model", "")))
        if message.role == "tool":
            return self._results(message)
        if not blocks:
            return []
        return [_user(blocks) if message.role == "user" else _assistant(blocks)]

    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        """No output limit is sent: hosts disagree on its name, and some count it against the window or a quota."""
        fields: Json = {"model": self._model.id, "stream": True, "stream_options": {"include_usage": True}}
        if effort := self._listing.effort(request.reasoning):
            fields["reasoning_effort"] = effort
        if tools := request.preamble.tools:
            functions = ({"name": t.name, "description": t.description, "parameters": t.schema} for t in tools)
            fields["tools"] = [{"type": "function", "function": function} for function in functions]
        if system := request.preamble.system:
            messages = [b"," + json_bytes({"role": "system", "content": system}), *messages]
        return envelope(fields, "messages", messages)

    def decoder(self) -> "Decoder":
        return Decoder()

    def _results(self, message: Message) -> list[Json]:
        """A result can hold only text here, so images follow in a message from the user."""
        answers: list[Json] = []
        images: list[Block] = []
        for result in message.results:
            parts = list(sendable(result.content, self._model))
            images += (part for part in parts if isinstance(part, Image))
            text = "\n".join(part.text if isinstance(part, Text) else "(the image follows)" for part in parts)
            answers.append({"role": "tool", "tool_call_id": safe_id(result.call_id), "content": text or "(no output)"})
        return [*answers, _user([Text("The images from those results:"), *images])] if images else answers


def _text(blocks: Sequence[Block]) -> str:
    return "\n".join(block.text for block in blocks if isinstance(block, Text))


def _user(blocks: Sequence[Block]) -> Json:
    urls = [f"data:{block.mime_type};base64,{block.data}" for block in blocks if isinstance(block, Image)]
    if not urls:
        return {"role": "user", "content": _text(blocks)}
    parts: list[Json] = [{"type": "text", "text": text}] if (text := _text(blocks)) else []
    return {"role": "user", "content": parts + [{"type": "image_url", "image_url": {"url": url}} for url in urls]}


def _assistant(blocks: Sequence[Block]) -> Json:
    wire: Json = {"role": "assistant", "content": _text(blocks)}
    for block in blocks:
        if isinstance(block, Reasoning) and block.signature in REASONING_FIELDS:
            wire[block.signature] = wire.get(block.signature, "") + block.text
        elif isinstance(block, ToolCall):
            function = {"name": block.name, "arguments": json_bytes(block.arguments).decode()}
            wire.setdefault("tool_calls", []).append(
                {"id": safe_id(block.id), "type": "function", "function": function}
            )
    return wire


class Decoder:
    def __init__(self) -> None:
        self.stop: Stop | None = None
        self.closed = False
        self._reasoning_field = ""
        self._given: dict[object, str] = {}  # by index: the id of its latest call, as the host gave it
        self._ids: dict[object, str] = {}  # by index: the id that we passed on, once that call had a name
        self._open: list[str] = []

    def feed(self, data: str) -> Iterator[Piece]:
        if data == "[DONE]":
            yield from self._finish(self.stop or "end")
            self.closed = True
            return
        chunk = json.loads(data)
        if chunk.get("error"):
            raise stream_error(chunk)
        choice = (chunk.get("choices") or [{}])[0]
        yield from self._grow(choice.get("delta") or {})
        if counts := chunk.get("usage") or choice.get("usage"):
            yield _usage(counts)
        if reason := choice.get("finish_reason"):
            if reason in ("error", "network_error"):
                raise stream_error(choice) if choice.get("error") else ModelError("the reply broke off", "transient")
            yield from self._finish(STOPS.get(reason, "end"))

    def _grow(self, delta: Json) -> Iterator[Piece]:
        for field in REASONING_FIELDS:
            if thought := delta.get(field):
                self._reasoning_field = field
                yield ReasoningDelta(thought)
                break
        text, calls = delta.get("content") or delta.get("refusal"), delta.get("tool_calls") or ()
        if self._reasoning_field and (text or calls):
            yield from self._sign()
        if text:
            yield TextDelta(text)
        for call in calls:
            yield from self._call(call)

    def _call(self, call: Json) -> Iterator[Piece]:
        index, given, function = call.get("index"), call.get("id") or "", call.get("function") or {}
        if index not in self._given or given not in ("", self._given[index]):
            self._given[index] = given
            self._ids.pop(index, None)
        name, arguments = function.get("name"), function.get("arguments")
        if index not in self._ids and (name or arguments):
            id = self._given[index]
            self._ids[index] = id if id and id not in self._open else f"call_{new_id()}"
            self._open.append(self._ids[index])
            yield CallStarted(self._ids[index], name or "")
        if arguments:
            yield CallDelta(self._ids[index], arguments if isinstance(arguments, str) else json.dumps(arguments))

    def _sign(self) -> Iterator[Piece]:
        if self._reasoning_field:
            yield Signed(self._reasoning_field)
            self._reasoning_field = ""

    def _finish(self, stop: Stop) -> Iterator[Piece]:
        yield from self._sign()
        yield from map(CallEnded, self._open)
        self._open, self.stop = [], stop


def _usage(counts: Json) -> Usage:
    details = counts.get("prompt_tokens_details") or {}
    read = int(
        details.get("cached_tokens") or counts.get("cached_tokens") or counts.get("prompt_cache_hit_tokens") or 0
    )
    written = int(details.get("cache_write_tokens") or 0)
    fresh = max(0, int(counts.get("prompt_tokens") or 0) - read - written)
    return Usage(fresh, int(counts.get("completion_tokens") or 0), read, written)
