"""Ollama's own dialect. Its compatible endpoints cannot set the window, and silently cut a prompt that is too long."""

from collections.abc import Iterator, Sequence
from urllib.parse import SplitResult

from actors.events import ReasoningDelta, TextDelta
from actors.failures import ModelError
from actors.messages import Block, Image, Message, Reasoning, ToolCall
from actors.ports import Piece, Request, Signed
from zot.providers.decoder import Decoder, Json, amount, inclusive_usage, whole_call
from zot.providers.dialect import Dialect, Reader, envelope, safe_id, text_of
from zot.sse import MAX_EVENT
from zot.text import json_bytes

THINKING = "thinking"  # the signature of all reasoning, which has none of its own


class Ollama(Dialect):
    def url(self, path: str) -> SplitResult:
        base = self.host.url
        return base._replace(path=base.path.rstrip("/").removesuffix("/v1").removesuffix("/api") + "/api" + path)

    def endpoint(self) -> SplitResult:
        return self.url("/chat")

    def translate(self, message: Message) -> list[Json]:
        if message.role != "tool":
            return [_message(message.role, blocks)] if (blocks := self.blocks(message)) else []
        outputs, images = self.text_outputs(message)
        answers = [
            {
                "role": "tool",
                "content": text,
                "tool_call_id": safe_id(result.call_id),
                "tool_name": self.name_of(result),
            }
            for result, text in outputs
        ]
        return [*answers, _message("user", images)] if images else answers

    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        level = request.reasoning
        options: Json = {"num_ctx": self.model.window, **self.sampling(level)}
        if self.listing.limit:
            options["num_predict"] = self.listing.limit
        fields: Json = {"model": self.model.id, "stream": True, "truncate": False, "shift": False, "options": options}
        if self.asks_reasoning(request):
            by_level = "gpt-oss" in self.model.id  # the others only turn it on and off
            fields["think"] = (self.effort(level) or "low") if by_level else level != "off"
        if tools := request.preamble.tools:
            fields["tools"] = [{"type": "function", "function": self.function(tool)} for tool in tools]
        if system := request.preamble.system:
            messages = [b"," + json_bytes({"role": "system", "content": system}), *messages]
        return envelope(fields, "messages", messages)

    def reader(self) -> Reader:
        return _Lines()

    def decoder(self) -> Decoder:
        return _Decoder()


def _message(role: str, blocks: Sequence[Block]) -> Json:
    extras = {
        "thinking": "".join(block.text for block in blocks if isinstance(block, Reasoning)),
        "images": [block.data for block in blocks if isinstance(block, Image)],
        "tool_calls": [
            {"id": safe_id(block.id), "function": {"name": block.name, "arguments": block.arguments}}
            for block in blocks
            if isinstance(block, ToolCall)
        ],
    }
    return {"role": role, "content": text_of(blocks), **{name: value for name, value in extras.items() if value}}


class _Lines:
    """The stream is a JSON object to a line."""

    def __init__(self) -> None:
        self._rest = bytearray()

    def feed(self, chunk: bytes) -> list[str]:
        whole, end, rest = chunk.rpartition(b"\n")
        lines = (self._rest + whole).split(b"\n") if end else []
        if end:
            self._rest.clear()
        self._rest += rest
        if len(self._rest) > MAX_EVENT:
            raise ModelError(f"the provider sent a line of more than {MAX_EVENT >> 20} MiB", "final")
        return [line.decode(errors="replace") for line in lines if line.startswith(b"{")]


class _Decoder(Decoder):
    def __init__(self) -> None:
        self._thinking = False
        self._called = False

    def _read(self, event: Json) -> Iterator[Piece]:
        message = event.get("message") or {}
        text, calls = message.get("content"), message.get("tool_calls") or ()
        if thought := message.get("thinking"):
            self._thinking = True
            yield ReasoningDelta(thought)
        if self._thinking and (text or calls):
            self._thinking = False
            yield Signed(THINKING)
        if text:
            yield TextDelta(text)
        for call in calls:
            self._called = True
            yield from whole_call(call.get("id"), call["function"]["name"], call["function"].get("arguments"))
        if event.get("done"):
            yield inclusive_usage(amount(event, "prompt_eval_count"), amount(event, "eval_count"))
            self.stop = "length" if event.get("done_reason") == "length" else "tool_use" if self._called else "end"
            self.closed = True
