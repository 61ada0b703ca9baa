"""The Chat Completions dialect, which most hosts and local servers speak."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from urllib.parse import SplitResult, quote

from actors.commands import Level, new_id
from actors.events import CallDelta, CallEnded, CallStarted, ReasoningDelta, Stop
from actors.failures import Fault, ModelError
from actors.messages import Block, Image, Message, Reasoning, ToolCall, Usage
from actors.ports import Piece, Request, Signed, Tagged
from zot.fields import text_at
from zot.providers.decoder import Decoder, Json, amount, inclusive_usage, stated_cost
from zot.providers.dialect import Dialect, data_url, envelope, pack, safe_id, text_of, unpack
from zot.providers.errors import stream_error
from zot.providers.think_tags import CLOSE, OPEN, ThinkTags
from zot.text import json_bytes

# Hosts differ in where they put reasoning. It goes back in the field that it came in, which serves as its signature.
REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_text")
STOPS: dict[str, Stop] = {
    "tool_calls": "tool_use",
    **dict.fromkeys(("length", "max_tokens", "model_length"), "length"),
    **dict.fromkeys(("content_filter", "sensitive"), "refusal"),
}
BREAKS: dict[str, Fault] = {  # reasons to finish that leave no whole reply
    **dict.fromkeys(("error", "network_error", "abort", "insufficient_system_resource"), "transient"),
    **dict.fromkeys(("malformed_response", "malformed_function_call"), "transient"),  # Gemini's
    "model_context_window_exceeded": "overflow",
}


class ChatCompletions(Dialect):
    def endpoint(self) -> SplitResult:
        if "azure" in self.host.quirks and self.url("").path == "/openai":
            return self.url(f"/deployments/{quote(self.model.id, safe='')}/chat/completions")
        return self.url("/chat/completions")

    def translate(self, message: Message) -> list[Json]:
        if message.role == "tool":
            return self._results(message)
        if not (blocks := self.blocks(message)):
            return []
        return [_user(blocks) if message.role == "user" else self._assistant(blocks)]

    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        fields: Json = {"model": self.model.id, "stream": True}
        if not self.refuses("stream_options", request.reasoning):
            fields["stream_options"] = {"include_usage": True}
        fields |= self._limit(request.reasoning) | self._thinking(request.reasoning) | self.sampling(request.reasoning)
        if tools := request.preamble.tools:
            fields["tools"] = [{"type": "function", "function": self.function(tool)} for tool in tools]
            if "zai" in self.host.quirks:
                fields["tool_stream"] = True
        if system := request.preamble.system:
            messages = [b"," + json_bytes({"role": "system", "content": system}), *messages]
        return envelope(fields, "messages", messages)

    def decoder(self) -> Decoder:
        return _Decoder()

    def optional(self, request: Request) -> set[str]:
        ours = ["max_tokens"] if self.limit() and not self.listing.limit else []
        return {*super().optional(request), "stream_options", *ours}

    def _limit(self, level: Level) -> Json:
        if not (limit := self.limit()) or self.refuses("max_tokens", level):
            return {}
        renamed = "azure" in self.host.quirks or re.match(r"gpt-[5-9]|o\d", self.model.id)
        return {"max_completion_tokens" if renamed else "max_tokens": limit}

    def _thinking(self, level: Level) -> Json:
        effort, quirks = self.effort(level), self.host.quirks
        if "openrouter" in quirks:
            return {"reasoning": {"effort": effort}} if effort else {}
        fields: Json = {} if effort in ("", "enabled", "disabled") else {"reasoning_effort": effort}
        off = effort == "disabled" or (level == "off" and not effort)
        if not self.model.reasoning or self.refuses("reasoning", level):
            return fields
        if "template" in quirks and level:
            fields["chat_template_kwargs"] = {"enable_thinking": not off}
        elif "zai" in quirks and not off:
            fields["thinking"] = {"type": "enabled", "clear_thinking": False}
        elif "switch" in quirks and level and "off" in self.listing.efforts:
            fields["thinking"] = {"type": "disabled" if off else "enabled"}
        return fields

    def _assistant(self, blocks: Sequence[Block]) -> Json:
        wire: Json = {"role": "assistant", "content": text_of(blocks)}
        for block in blocks:
            if isinstance(block, Reasoning) and block.signature in REASONING_FIELDS:
                wire[block.signature] = wire.get(block.signature, "") + block.text
            elif isinstance(block, Reasoning) and block.signature == OPEN:
                wire["content"] = f"{OPEN}{block.text}{CLOSE}\n\n{wire['content']}"
            elif isinstance(block, Reasoning):
                sealed = unpack(block.signature)
                wire |= {name: sealed[name] for name in ("reasoning_details", "reasoning_opaque") if name in sealed}
            elif isinstance(block, ToolCall):
                function = {"name": block.name, "arguments": json_bytes(block.arguments).decode()}
                call: Json = {"id": safe_id(block.id), "type": "function", "function": function}
                if extra := unpack(block.signature).get("extra_content"):
                    call["extra_content"] = extra
                wire.setdefault("tool_calls", []).append(call)
        if "reasoning_details" in wire:  # these hold the same text
            wire.pop("reasoning", None)
        if "echo" in self.host.quirks and self.model.reasoning:
            wire.setdefault("reasoning_content", " ")  # Moonshot refuses an empty one
        return wire

    def _results(self, message: Message) -> list[Json]:
        outputs, images = self.text_outputs(message)
        answers = [{"role": "tool", "tool_call_id": safe_id(it.call_id), "content": text} for it, text in outputs]
        return [*answers, _user(images)] if images else answers


def _user(blocks: Sequence[Block]) -> Json:
    urls = [data_url(block) for block in blocks if isinstance(block, Image)]
    if not urls:
        return {"role": "user", "content": text_of(blocks)}
    parts: list[Json] = [{"type": "text", "text": text}] if (text := text_of(blocks)) else []
    return {"role": "user", "content": parts + [{"type": "image_url", "image_url": {"url": url}} for url in urls]}


class _Decoder(Decoder):
    def __init__(self) -> None:
        self._reasoning_field = ""
        self._details: list[Json] = []  # OpenRouter's pieces of signed reasoning
        self._opaque = ""  # Copilot's signature
        self._given: dict[object, str] = {}  # by index: the id of its latest call, as the host gave it
        self._ids: dict[object, str] = {}  # by index: the id that we passed on, once that call had a name
        self._open: list[str] = []
        self._text = ThinkTags()

    def _read(self, event: Json) -> Iterator[Piece]:
        choice = (event.get("choices") or [{}])[0]
        yield from self._grow(choice.get("delta") or {})
        if counts := event.get("usage") or choice.get("usage"):
            yield _usage(counts)
        if choice.get("error"):
            raise stream_error(choice)
        if (reason := choice.get("finish_reason")) and not event.get("error"):
            # OpenRouter says `stop` for some of its hosts' failures.
            for word in reason, text_at(choice, "native_finish_reason"):
                if fault := BREAKS.get(word.lower()):
                    raise ModelError(f"the reply broke off ({word})", fault)
            yield from self._finish(STOPS.get(reason, "end"))

    def _done(self) -> Iterator[Piece]:
        yield from self._finish(self.stop or "end")
        self.closed = True

    def _grow(self, delta: Json) -> Iterator[Piece]:
        if details := delta.get("reasoning_details"):
            self._details += map(dict, details)
        self._opaque = delta.get("reasoning_opaque") or self._opaque
        for field in REASONING_FIELDS:
            if thought := delta.get(field):
                self._reasoning_field = field
                yield ReasoningDelta(thought)
                break
        text, calls = delta.get("content") or delta.get("refusal"), delta.get("tool_calls") or ()
        if isinstance(text, list):  # Mistral's parts, in which reasoning is one that has parts of its own
            if thought := "".join(_joined(part.get("thinking") or ()) for part in text):
                yield ReasoningDelta(thought)
            text = _joined(text)
        if self._reasoning_field and (text or calls):
            yield from self._sign()
        if text:
            yield from self._text.read(text)
        for call in calls:
            yield from self._text.rest()
            yield from self._call(call)

    def _call(self, call: Json) -> Iterator[Piece]:
        index, given, function = call.get("index"), call.get("id") or "", call.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments")
        goes_on = index in self._ids and arguments and not name  # whatever its id, as some hosts give each piece one
        if index not in self._given or (given not in ("", self._given[index]) and not goes_on):
            self._given[index] = given
            self._ids.pop(index, None)
        if index not in self._ids and (name or arguments):
            id = self._given[index]
            self._ids[index] = id if id and id not in self._open else f"call_{new_id()}"
            self._open.append(self._ids[index])
            yield CallStarted(self._ids[index], name or "")
        if arguments:
            yield CallDelta(self._ids[index], arguments if isinstance(arguments, str) else json.dumps(arguments))
        if call.get("extra_content") and index in self._ids:  # Gemini's signature, on its compatible endpoint
            yield Tagged(pack({"extra_content": call["extra_content"]}), self._ids[index])

    def _sign(self) -> Iterator[Piece]:
        if self._reasoning_field:
            yield Signed(self._reasoning_field)
            self._reasoning_field = ""

    def _finish(self, stop: Stop) -> Iterator[Piece]:
        yield from self._sign()
        yield from self._text.rest(is_answer=stop == "end")
        yield from map(CallEnded, self._open)
        if self._details:
            yield Signed(pack({"reasoning_details": _merged(self._details)}))
        if self._opaque:
            yield Signed(pack({"reasoning_opaque": self._opaque}))
        self._open, self._details, self._opaque, self.stop = [], [], "", stop


def _joined(parts: Sequence[Json]) -> str:
    return "".join(part.get("text") or "" for part in parts)


def _merged(pieces: list[Json]) -> list[Json]:
    """Neighbours of one type and index are one item, whose text was streamed."""
    items: list[Json] = []
    for (kind, _), neighbours in itertools.groupby(pieces, lambda piece: (piece.get("type"), piece.get("index"))):
        run = list(neighbours)
        if field := {"reasoning.text": "text", "reasoning.summary": "summary"}.get(kind or ""):
            others = {name: value for piece in run for name, value in piece.items() if value not in (None, "")}
            run = [others | {field: "".join(piece.get(field) or "" for piece in run)}]
        items += run
    return items


def _usage(counts: object) -> Usage:
    read = amount(counts, "prompt_tokens_details", "cached_tokens")
    return inclusive_usage(
        amount(counts, "prompt_tokens"),
        amount(counts, "completion_tokens"),
        read or amount(counts, "cached_tokens") or amount(counts, "prompt_cache_hit_tokens"),
        amount(counts, "prompt_tokens_details", "cache_write_tokens"),
        stated_cost(counts),
    )
