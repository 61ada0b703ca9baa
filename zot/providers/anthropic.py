"""Anthropic's Messages dialect."""

import json
from collections.abc import Iterator
from typing import assert_never
from urllib.parse import SplitResult

from attrs import evolve

from actors.commands import Level
from actors.events import CallDelta, CallEnded, CallStarted, ReasoningDelta, Stop, TextDelta
from actors.failures import ModelError
from actors.messages import Block, Image, Message, Reasoning, Text, ToolCall, ToolResult, Usage
from actors.ports import Piece, Request, Signed
from zot.fields import text_at
from zot.providers.decoder import Decoder, Json, amount, stated_cost
from zot.providers.dialect import BUDGETS, IMAGES_FOLLOW, Dialect, envelope, safe_id

CACHED = {"type": "ephemeral"}
VERSION = "2023-06-01"  # the older one, as compatible hosts know it too
BEARER_SINCE = "2026-10-21"
UNSIGNED = "unsigned"  # the signature of thinking that came with none, and that the host wants back all the same
_REPLY = b',{"role":"assistant"'  # how one begins; it is always a single piece
STOPS: dict[str, Stop] = {"tool_use": "tool_use", "max_tokens": "length", "refusal": "refusal", "sensitive": "refusal"}
COUNTS = {
    "input_tokens": "input",
    "output_tokens": "output",
    "cache_read_input_tokens": "cache_read",
    "cache_creation_input_tokens": "cache_write",
}


class Messages(Dialect):
    def url(self, path: str) -> SplitResult:
        base = self.host.url
        return base._replace(path=base.path.rstrip("/").removesuffix("/v1") + "/v1" + path)

    def endpoint(self) -> SplitResult:
        return self.url("/messages")

    def headers(self, key: str, login: bool) -> dict[str, str]:
        headers = {"anthropic-version": self.host.api_version or VERSION}
        if login and self.host.name == "anthropic":
            headers["anthropic-beta"] = "oauth-2025-04-20"
        if login or "bearer" in self.host.quirks or self.host.api_version >= BEARER_SINCE:
            return headers | super().headers(key, login)
        return headers | ({"x-api-key": key} if key else {})

    def translate(self, message: Message) -> list[Json]:
        blocks = self.blocks(message)
        failed = (part for result in message.results if result.is_error for part in self.sendable(result.content))
        if images := [part for part in failed if isinstance(part, Image)]:  # an error's own content must be text
            blocks += IMAGES_FOLLOW, *images
        if message.calls and self._echoes and not any(isinstance(block, Reasoning) for block in blocks):
            blocks.insert(0, Reasoning(" ", UNSIGNED))
        content = list(map(self._block, blocks))
        role = "assistant" if message.role == "assistant" else "user"
        return [{"role": role, "content": content}] if content else []

    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        fields: Json = {"model": self.model.id, "max_tokens": self._max_tokens, "stream": True}
        fields |= self._thinking(request.reasoning) | self.sampling(request.reasoning)
        if tools := request.preamble.tools:
            # Unless it is eager, a long `write` arrives after minutes of silence, which looks like a stall.
            eager = {"eager_input_streaming": True} if self.host.url.hostname == "api.anthropic.com" else {}
            fields["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": self.schema(tool), **eager}
                for tool in tools
            ]
        if system := request.preamble.system:
            fields["system"] = [
                {"type": "text", "text": system, **({"cache_control": CACHED} if request.cache else {})}
            ]
        return envelope(fields, "messages", _marked_for_cache(messages) if request.cache else messages)

    def decoder(self) -> Decoder:
        return _Decoder(UNSIGNED if self._echoes else "")

    def takes_sampling(self, level: Level) -> bool:
        thinks = self._thinking(level).get("thinking", {}).get("type") in ("enabled", "adaptive")
        return super().takes_sampling(level) and not thinks and self.host.api_version < BEARER_SINCE

    @property
    def _echoes(self) -> bool:
        return "echo" in self.host.quirks and self.model.reasoning

    @property
    def _max_tokens(self) -> int:
        return self.limit() or self.model.max_output

    def _thinking(self, level: Level) -> Json:
        effort = self.effort(level)
        if effort == "disabled":
            return {"thinking": {"type": "disabled"}}
        if self.listing.adaptive:
            thinks_anyway = self.listing.efforts and "off" not in self.listing.efforts  # and shows nothing unless asked
            if effort or thinks_anyway:
                config = {"output_config": {"effort": effort}} if effort else {}
                return {"thinking": {"type": "adaptive", "display": "summarized"}, **config}
        elif effort and self._max_tokens > (least := BUDGETS["minimum"]):
            budget = min(BUDGETS.get(level, least), self._max_tokens // 2)
            return {"thinking": {"type": "enabled", "budget_tokens": max(budget, least)}}
        return {}

    def _block(self, block: Block) -> Json:
        match block:
            case Text(text):
                return {"type": "text", "text": text}
            case Image(mime_type, data):
                return {"type": "image", "source": {"type": "base64", "media_type": mime_type, "data": data}}
            case Reasoning(redacted=True):
                return {"type": "redacted_thinking", "data": block.signature}
            case Reasoning(text, signature):
                return {"type": "thinking", "thinking": text, "signature": "" if signature == UNSIGNED else signature}
            case ToolCall(id, name, arguments):
                return {"type": "tool_use", "id": safe_id(id), "name": name, "input": arguments}
            case ToolResult(call_id, content, is_error):
                parts = (part for part in self.sendable(content) if not (is_error and isinstance(part, Image)))
                sent = [{"type": "text", "text": it} if isinstance(it, Text) else self._block(it) for it in parts]
                sent = sent or [{"type": "text", "text": "(no output)"}]
                return {"type": "tool_result", "tool_use_id": safe_id(call_id), "is_error": is_error, "content": sent}
            case _:
                assert_never(block)


def _marked_for_cache(messages: list[bytes]) -> list[bytes]:
    """Mark where this request ends, and where the last one did: a hit is sought only 20 blocks back from a mark."""
    marked = list(messages)
    replies = (n for n in reversed(range(len(marked))) if marked[n].startswith(_REPLY))
    for n in {len(marked) - 1, next(replies, 0) - 1}:
        if n >= 0 and not marked[n].startswith(_REPLY):
            marked[n] = marked[n].removesuffix(b"}]}") + b',"cache_control":{"type":"ephemeral"}}]}'
    return marked


class _Decoder(Decoder):
    def __init__(self, unsigned: str) -> None:
        self._unsigned, self._reason = unsigned, ""
        self._usage = Usage()
        self._blocks: dict[int, Json] = {}

    def _read(self, event: Json) -> Iterator[Piece]:
        match event.get("type"):
            case "content_block_delta":
                yield from self._grow(self._blocks.setdefault(event["index"], {}), event["delta"])
            case "content_block_start":
                block = self._blocks[event["index"]] = event["content_block"]
                if block["type"] == "tool_use":
                    yield CallStarted(block["id"], block["name"])
                yield from self._grow(block, {"text": block.get("text"), "thinking": block.get("thinking")})
            case "content_block_stop":
                yield from self._close(self._blocks.pop(event["index"], {}))
            case "message_start":
                yield self._count(event["message"].get("usage"))
            case "message_delta":
                self._reason = event["delta"].get("stop_reason") or self._reason
                self.objection = text_at(event, "delta", "stop_details", "explanation")
                yield self._count(event.get("usage"))
            case "message_stop":
                for block in self._blocks.values():  # a gateway may leave them open
                    yield from self._close(block)
                self._finish()

    def _grow(self, block: Json, delta: Json) -> Iterator[Piece]:
        if text := delta.get("text"):
            yield TextDelta(text)
        elif text := delta.get("thinking"):
            yield ReasoningDelta(text)
        elif signature := delta.get("signature"):
            block["signature"] = (block.get("signature") or "") + signature
        elif (text := delta.get("partial_json")) and block.get("type") == "tool_use":
            block["input"] = None
            yield CallDelta(block["id"], text)

    def _close(self, block: Json) -> Iterator[Piece]:
        match block.get("type"):
            case "thinking" if signature := block.get("signature") or self._unsigned:
                yield Signed(signature)
            case "redacted_thinking" if block["data"]:
                yield Signed(block["data"], redacted=True)
            case "tool_use":
                if block.get("input"):  # some compatible hosts send it whole at the start
                    yield CallDelta(block["id"], json.dumps(block["input"]))
                yield CallEnded(block["id"])

    def _count(self, counts: object) -> Usage:
        """Counts are running totals, and a null leaves the last one standing."""
        given = {ours: count for theirs, ours in COUNTS.items() if (count := int(amount(counts, theirs)))}
        self._usage = evolve(self._usage, **given, cost=stated_cost(counts) or self._usage.cost)
        return self._usage

    def _finish(self) -> None:
        if self._reason == "model_context_window_exceeded":
            raise ModelError("the reply ran past the context window", "overflow")
        if self._reason == "schema_enforcement_failed":
            raise ModelError("the reply did not fit its schema", "transient")
        self.stop, self.closed = STOPS.get(self._reason, "end"), True
