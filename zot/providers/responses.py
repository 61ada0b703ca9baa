"""OpenAI's Responses dialect. Nothing is stored on the host, so each reply's items go back as they came."""

import zlib
from collections.abc import Iterator, Sequence
from urllib.parse import SplitResult

from actors.commands import Level, new_id
from actors.events import CallDelta, CallEnded, CallStarted, ReasoningDelta, Stop, TextDelta
from actors.failures import ModelError
from actors.messages import Block, Image, Message, Reasoning, Text, ToolCall, ToolResult, Usage
from actors.ports import Piece, Request, Signed, Tagged
from zot.providers.decoder import Decoder, Json, amount, inclusive_usage, stated_cost
from zot.providers.dialect import Dialect, data_url, envelope, pack, safe_id, unpack
from zot.providers.errors import stream_error
from zot.text import json_bytes

LEAST_OUTPUT = 16
MAX_ID = 64  # Copilot gives its items longer ones, and refuses those when they come back
CUT_SHORT: dict[str, Stop] = {"max_output_tokens": "length", "content_filter": "refusal"}


class Responses(Dialect):
    def endpoint(self) -> SplitResult:
        return self.url("/responses")

    def translate(self, message: Message) -> list[Json]:
        if message.role == "tool":
            return list(map(self._result, message.results))
        blocks = self.blocks(message)
        if message.role == "assistant":
            return _reply(blocks)
        return [{"type": "message", "role": "user", "content": _parts(blocks)}] if blocks else []

    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        fields: Json = {"model": self.model.id, "stream": True, "store": False, **self.sampling(request.reasoning)}
        plan = "plan" in self.host.quirks
        if self.listing.limit and not plan:
            fields["max_output_tokens"] = max(self.listing.limit, LEAST_OUTPUT)
        if self.asks_reasoning(request):
            summary = "" if self.refuses("reasoning.summary", request.reasoning) else "auto"
            fields["reasoning"] = _kept({"summary": summary, "effort": self.effort(request.reasoning)})
            fields["include"] = ["reasoning.encrypted_content"]
        if request.cache and messages and not self.refuses("prompt_cache_key", request.reasoning):
            # It sends a session's steps to the machine that holds its cache.
            fields["prompt_cache_key"] = f"zot-{zlib.crc32(messages[0][:4_096]):08x}"
        if system := request.preamble.system:
            fields["instructions"] = system
        tools = [{"type": "function", **self.function(tool), "strict": False} for tool in request.preamble.tools]
        if tools and plan:
            messages = [b"," + json_bytes({"type": "additional_tools", "role": "developer", "tools": tools}), *messages]
        elif tools:
            fields["tools"] = tools
        return envelope(fields, "input", messages)

    def decoder(self) -> Decoder:
        return _Decoder()

    def asks_reasoning(self, request: Request) -> bool:
        """At any level, as the host shows none unless it is asked to."""
        return self.model.reasoning and not self.refuses("reasoning", request.reasoning)

    def optional(self, request: Request) -> set[str]:
        summary = ["reasoning.summary"] if self.asks_reasoning(request) else []
        return {*super().optional(request), "prompt_cache_key", *summary}

    def takes_sampling(self, level: Level) -> bool:
        reasons = self.model.id.startswith("gpt-") and self.effort(level) not in ("", "none")
        return super().takes_sampling(level) and not reasons

    def _result(self, result: ToolResult) -> Json:
        text, images = self.output(result)
        output = _parts([text, *images]) if images else text
        return {"type": "function_call_output", "call_id": safe_id(result.call_id), "output": output}


def _parts(blocks: Sequence[Block]) -> list[Json]:
    return [
        {"type": "input_text", "text": block.text}
        if isinstance(block, Text)
        else {"type": "input_image", "image_url": data_url(block), "detail": "auto"}
        for block in blocks
        if isinstance(block, (Text, Image))
    ]


def _reply(blocks: Sequence[Block]) -> list[Json]:
    """Items go back as they came, or the host drops the reasoning of later replies.

    But reasoning and the ids of the items after it go together or not at all: each is refused without the other.
    """
    items: list[Json] = []
    thoughts: dict[str, Json] = {}
    for block in blocks:
        if isinstance(block, Reasoning) and (item := unpack(block.signature)).get("type") == "reasoning":
            if (id := str(item.get("id"))) not in thoughts:
                items.append(thoughts.setdefault(id, {"summary": []}))
            thoughts[id] |= item  # a host may complete an item later in the stream
        elif isinstance(block, Text):
            items.append({**unpack(block.signature), "type": "message", "role": "assistant", "content": block.text})
        elif isinstance(block, ToolCall):
            call = {"call_id": safe_id(block.id), "name": block.name, "arguments": json_bytes(block.arguments).decode()}
            items.append({**unpack(block.signature), "type": "function_call", **call})
    while items and items[-1]["type"] == "reasoning":
        items.pop()
    if not all(item.get("encrypted_content") or item.get("content") for item in thoughts.values()):
        items = [_without_id(item) for item in items if item["type"] != "reasoning"]
    return [item if item["type"] == "reasoning" else _as_input(item) for item in items]


def _as_input(item: Json) -> Json:
    if not (isinstance(id := item.get("id"), str) and len(id) <= MAX_ID):
        item = _without_id(item)
    if item["type"] == "message" and "id" in item:
        text = {"type": "output_text", "text": item["content"], "annotations": []}
        return item | {"content": [text], "status": item.get("status", "completed")}
    return item


def _without_id(item: Json) -> Json:
    """A message then has the plain form, which has no status."""
    dropped = ("id", "status") if item["type"] == "message" else ("id",)
    return {name: value for name, value in item.items() if name not in dropped}


def _kept(item: Json, *names: str) -> Json:
    """Those of `names`, or else of all its fields, that have a value."""
    return {name: item[name] for name in names or item if item.get(name)}


class _Decoder(Decoder):
    def __init__(self) -> None:
        self._calls: dict[object, str] = {}  # by the item's index and by its ids, as hosts give one or another
        self._streamed: set[str] = set()  # the calls that have had deltas, and "" if the open message has
        self._thinking: Json | None = None  # the reasoning item that is open
        self._encrypted: set[str] = set()

    def _read(self, event: Json) -> Iterator[Piece]:
        match event.get("type"):
            case "response.output_text.delta" | "response.refusal.delta" if event["delta"]:
                self._streamed.add("")
                yield TextDelta(event["delta"])
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta" if event["delta"]:
                yield ReasoningDelta(event["delta"])
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                yield ReasoningDelta("\n\n")
            case "response.function_call_arguments.delta" if event["delta"]:
                id = self._calls.get(event.get("output_index")) or self._calls[event["item_id"]]
                self._streamed.add(id)
                yield CallDelta(id, event["delta"])
            case "response.output_item.added":
                yield from self._open(event["item"], event.get("output_index"))
            case "response.output_item.done":
                yield from self._close(event["item"], event.get("output_index"))
            case "response.completed" | "response.incomplete" | "response.failed" | "response.done":
                yield from self._finish(event["response"], event["type"])

    def _open(self, item: Json, index: int | None) -> Iterator[Piece]:
        if self._thinking:  # llama.cpp closes no item until the end
            yield from self._sign(self._thinking)
        if item["type"] == "reasoning":
            self._thinking = item
        elif item["type"] == "function_call":
            given = item.get("call_id")
            id = given if given and given not in self._calls.values() else f"call_{new_id()}"
            self._calls |= dict.fromkeys({index, item.get("id"), given} - {None}, id)
            yield CallStarted(id, item["name"])

    def _close(self, item: Json, index: int | None) -> Iterator[Piece]:
        match item["type"]:
            case "reasoning":
                yield from self._sign(item)
            case "message":
                parts = (part.get("text") or part.get("refusal") or "" for part in item.get("content") or ())
                if "" not in self._streamed and (text := "".join(parts)):
                    yield TextDelta(text)
                self._streamed.discard("")
                if tag := _kept(item, "id", "status", "phase"):
                    yield Tagged(pack(tag))
            case "function_call":
                key = item["call_id"] if index is None else index
                if key not in self._calls:
                    yield from self._open(item, index)
                if (id := self._calls[key]) not in self._streamed and item.get("arguments"):
                    yield CallDelta(id, item["arguments"])
                if tag := _kept(item, "id", "status", "namespace"):
                    yield Tagged(pack(tag), id)
                yield CallEnded(id)

    def _sign(self, item: Json) -> Iterator[Piece]:
        self._thinking = None
        if item.get("encrypted_content"):
            self._encrypted.add(str(item.get("id")))
        yield Signed(pack(_kept(item, "type", "id", "summary", "content", "encrypted_content")))

    def _finish(self, response: Json, kind: str) -> Iterator[Piece]:
        if counts := response.get("usage"):
            yield _usage(counts)
        if kind == "response.failed" or response.get("error"):
            raise stream_error({"error": response.get("error") or "the reply failed"})
        for item in response.get("output") or ():
            if item.get("encrypted_content") and item.get("id") not in self._encrypted:  # Azure gives it only now
                yield from self._sign(item)
        reason = (response.get("incomplete_details") or {}).get("reason")
        if reason not in CUT_SHORT and (reason or kind == "response.incomplete"):
            raise ModelError(f"the reply was left incomplete ({reason})", "transient")
        self.stop, self.closed = CUT_SHORT.get(reason or "") or ("tool_use" if self._calls else "end"), True


def _usage(counts: object) -> Usage:
    read, written = (amount(counts, "input_tokens_details", name) for name in ("cached_tokens", "cache_write_tokens"))
    tokens = amount(counts, "input_tokens"), amount(counts, "output_tokens")
    return inclusive_usage(*tokens, read, written, stated_cost(counts))
