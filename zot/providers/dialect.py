"""What every wire dialect provides, and the parts that they share."""

import hashlib
import json
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import Any, Protocol
from urllib.parse import SplitResult

from attrs import evolve

from actors.arguments import parse
from actors.commands import Level
from actors.messages import Block, Image, Message, Reasoning, Text, ToolCall, ToolResult, ToolSpec
from actors.ports import Request
from zot.providers.catalog import Listing
from zot.providers.decoder import Decoder, Json
from zot.providers.known import Host, Wire
from zot.sse import EventReader
from zot.text import json_bytes

UNSEEN_IMAGE = Text("[An image was here. This model cannot see images.]")
IMAGES_FOLLOW = Text("The images from those results:")
_HOLE = os.urandom(16).hex()  # stands in for a `Text` while what is around it is encoded
BUDGETS = {"minimum": 1_024, "low": 2_048, "medium": 8_192, "high": 16_384, "xhigh": 32_768, "max": 32_768}


class Reader(Protocol):
    def feed(self, chunk: bytes) -> list[str]:
        """The data of each event that `chunk` completes."""


class Dialect(ABC):
    def __init__(self, host: Host, listing: Listing) -> None:
        self.host, self.listing, self.model = host, listing, listing.info
        self.refused: dict[Level, set[str]] = {}  # the optional settings that the host has turned down, at each level
        self._names: dict[str, str] = {}  # of the calls in the last reply that was translated

    def url(self, path: str) -> SplitResult:
        """The address of `path`, such as `/models`, in the host's API."""
        base, version = self.host.url, self.host.api_version
        root, query = base.path.rstrip("/"), base.query
        if "azure" in self.host.quirks and root.removesuffix("/v1") in ("", "/openai"):
            root = "/openai" if version else "/openai/v1"
        if "azure" in self.host.quirks and version:
            query = "&".join(filter(None, (query, f"api-version={version}")))
        return base._replace(path=(root or ("" if "unversioned" in self.host.quirks else "/v1")) + path, query=query)

    @abstractmethod
    def endpoint(self) -> SplitResult: ...

    def headers(self, key: str, login: bool) -> dict[str, str]:
        """`key` may be empty. With `login`, it is an OAuth token."""
        if not key:
            return {}
        return {"api-key": key} if "azure" in self.host.quirks else {"authorization": f"Bearer {key}"}

    @abstractmethod
    def translate(self, message: Message) -> list[Json]:
        """The wire's messages for one of ours. The same one always gives the same; results come after their calls.

        A result's `Text` may stand where its string belongs.
        """

    def encode(self, message: Message) -> list[bytes]:
        """Those messages in pieces, each after a comma. A `Text` is a piece of its own, and so is not copied."""
        texts = []

        def set_aside(text: Text) -> str:
            texts.append(text.quoted)
            return _HOLE

        if not (wires := self.translate(message)):
            return []
        listed = json.dumps(wires, ensure_ascii=False, separators=(",", ":"), default=set_aside)
        first, *rest = f",{listed[1:-1]}".encode(errors="replace").split(f'"{_HOLE}"'.encode())
        return [first, *chain.from_iterable(zip(texts, rest, strict=True))]

    @abstractmethod
    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        """The request in pieces, around those of the encoded `messages`."""

    def reader(self) -> Reader:
        return EventReader()

    @abstractmethod
    def decoder(self) -> Decoder: ...

    def refuses(self, setting: str, level: Level) -> bool:
        return setting in self.refused.get(level, ())

    def effort(self, level: Level) -> str:
        return "" if self.refuses("reasoning", level) else self.listing.effort(level)

    def asks_reasoning(self, request: Request) -> bool:
        """Whether the body has reasoning settings that it could do without."""
        return bool(request.reasoning) and self.model.reasoning and not self.refuses("reasoning", request.reasoning)

    def optional(self, request: Request) -> set[str]:
        """The settings in the body that it could do without, by the names that `errors.OPTIONAL` gives them."""
        return {*self.sampling(request.reasoning), *(["reasoning"] if self.asks_reasoning(request) else [])}

    def limit(self) -> int | None:
        """On output. Ours stays within what compaction leaves, as hosts count it against the window or a quota."""
        needed = min(self.model.max_output, self.model.window // 8) if "limit" in self.host.quirks else None
        return self.listing.limit or needed

    def takes_sampling(self, level: Level) -> bool:
        return not (self.listing.fixed or "fixed" in self.host.quirks)

    def sampling(self, level: Level) -> dict[str, float]:
        """Those of the user's sampling settings that may be sent."""
        wanted = self.listing.sampling if self.takes_sampling(level) else {}
        return {name: value for name, value in wanted.items() if not self.refuses(name, level)}

    def sendable(self, blocks: Iterable[Block], author: str = "") -> Iterator[Block]:
        """`blocks`, less what the model would refuse: blank text, others' signatures, and images if it is blind."""
        for block in blocks:
            match block:
                case Text() if block.is_blank:
                    pass
                case Reasoning() if not block.signature or author != self.model.key:
                    pass
                case Text() | ToolCall() if block.signature and author != self.model.key:
                    yield evolve(block, signature="")
                case Image() if not self.model.vision:
                    yield UNSEEN_IMAGE
                case _:
                    yield block

    def blocks(self, message: Message) -> list[Block]:
        if calls := message.calls:
            self._names = {call.id: call.name for call in calls}
        return list(self.sendable(message.content, message.meta.get("model", "")))

    def name_of(self, result: ToolResult) -> str:
        return self._names.get(result.call_id, "unknown")

    def output(self, result: ToolResult) -> tuple[Text, list[Image]]:
        """A result's text, which is never empty, and its images."""
        parts = list(self.sendable(result.content))
        images = [part for part in parts if isinstance(part, Image)]
        if len(parts) == 1 and isinstance(parts[0], Text):
            return parts[0], images
        return Text(text_of(parts) or ("(the image follows)" if images else "(no output)")), images

    def text_outputs(self, message: Message) -> tuple[list[tuple[ToolResult, Text]], list[Block]]:
        """For a wire whose results hold only text: each with that, and what the user must then say for their images."""
        outputs = [(result, *self.output(result)) for result in message.results]
        images = [image for *_, pictures in outputs for image in pictures]
        return [(result, text) for result, text, _ in outputs], [IMAGES_FOLLOW, *images] if images else []

    def schema(self, tool: ToolSpec) -> Mapping[str, Any]:
        """A tool's schema as this host takes it. One that it refuses would fail every request."""
        schema = tool.schema
        if "no-refs" in self.host.quirks and ("$defs" in schema or "definitions" in schema):
            from zot.providers.schemas import without_refs

            schema = without_refs(schema)
        if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf"}:
            from zot.providers.schemas import with_plain_root

            schema = with_plain_root(schema)
        return schema

    def function(self, tool: ToolSpec) -> Json:
        return {"name": tool.name, "description": tool.description, "parameters": self.schema(tool)}


def dialect_of(wire: Wire) -> type[Dialect]:
    """A run loads only those that it speaks."""
    dialect: type[Dialect]
    match wire:
        case "anthropic":
            from zot.providers.anthropic import Messages as dialect
        case "chat":
            from zot.providers.chat import ChatCompletions as dialect
        case "responses":
            from zot.providers.responses import Responses as dialect
        case "gemini":
            from zot.providers.gemini import Gemini as dialect
        case "ollama":
            from zot.providers.ollama import Ollama as dialect
    return dialect


def text_of(blocks: Iterable[Block]) -> str:
    return "\n".join(block.text for block in blocks if isinstance(block, Text))


def data_url(image: Image) -> str:
    return f"data:{image.mime_type};base64,{image.data}"


def pack(fields: Mapping[str, Any]) -> str:
    """Fields that the wire wants back, as a signature."""
    return json_bytes(fields).decode()


def unpack(signature: str) -> Json:
    """Empty for a signature that another dialect made, as when a provider's address has changed."""
    return (signature.startswith("{") and parse(signature)) or {}


def safe_id(call_id: str) -> str:
    """A call's id in a form that every provider takes, whichever of them made it."""
    if re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call_id):
        return call_id
    return "call_" + hashlib.sha256(json_bytes(call_id)).hexdigest()[:24]


def envelope(fields: Json, name: str, items: list[bytes]) -> list[bytes]:
    """The pieces of a JSON object that has `fields`, and then the list of `items` under `name`."""
    first = items[0][1:] if items else b""
    return [b'%s,"%s":[%s' % (json_bytes(fields)[:-1], name.encode(), first), *items[1:], b"]}"]
