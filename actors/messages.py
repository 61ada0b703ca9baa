"""The transcript's values, and what is sent to a model along with them."""

import json
import operator
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from attrs import astuple, evolve, field

from actors.values import frozen

Role = Literal["user", "assistant", "tool"]
Arguments = Mapping[str, Any]

_INK = re.compile(rb'"(?: |\\[nt])*+[!#-\[\]-~]')  # the start of most JSON strings that are not blank


class Quoted(bytes):
    """A JSON string in UTF-8, with its quotes."""

    __slots__ = ()


def _quote(text: str | Quoted) -> Quoted:
    """A lone surrogate, which UTF-8 cannot carry, becomes `?`."""
    return text if isinstance(text, Quoted) else Quoted(json.encoder.encode_basestring(text), "utf-8", "replace")


@frozen(slots=True)
class Text:
    """Held as a JSON string, which session files have and requests share, so a transcript is in memory only once."""

    __match_args__ = "text", "signature"

    quoted: Quoted = field(alias="text", converter=_quote)
    signature: str = ""  # like that of `Reasoning`

    @property
    def text(self) -> str:
        return str(json.loads(self.quoted.decode()))

    @property
    def is_blank(self) -> bool:
        return not (_INK.match(self.quoted) or self.text.strip())


@frozen
class Image:
    mime_type: str
    data: str = field(repr=False)  # base64, the form that every wire and the session file take


@frozen
class Reasoning:
    """Sent back only while it has a `signature`, and only to the model that wrote it."""

    text: str
    signature: str = ""  # opaque to all but the dialect that made it
    redacted: bool = False


@frozen(slots=True)
class ToolCall:
    id: str
    name: str
    arguments: Arguments
    malformed: str | None = None  # what the model sent, when that was not a JSON object
    signature: str = ""  # like that of `Reasoning`


@frozen(slots=True)
class FileState:
    """The file that a call read or changed. It is for front ends and bookkeeping; the model never sees it."""

    path: str
    stamp: str  # the version of the file that the model now knows
    diff: str | None = None  # None if the call only read


@frozen(slots=True)
class ToolResult:
    call_id: str
    content: tuple[Text | Image, ...]
    is_error: bool = False
    file: FileState | None = None

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.content if isinstance(part, Text))


Block = Text | Image | Reasoning | ToolCall | ToolResult


@frozen(slots=True)
class Message:
    """One entry of the transcript. A `tool` message holds every result of the step before it.

    `meta` is stored with the message and never sent. Its keys:

    id, origin       a prompt's id and the front end that it came from
    label            what people see in place of a prompt's text
    note             marks a `user` message that zot wrote, and says what about
    compaction       marks a summary
    model            the `ModelInfo.key` of a reply's author
    shown            the text that a guard put in place of a reply's own
    """

    role: Role
    content: tuple[Block, ...]
    meta: Mapping[str, str] = field(factory=dict)
    time: str = field(factory=lambda: datetime.now().astimezone().isoformat())

    @property
    def text(self) -> str:
        return "\n".join(block.text for block in self.content if isinstance(block, Text))

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        return tuple(block for block in self.content if isinstance(block, ToolCall))

    @property
    def results(self) -> tuple[ToolResult, ...]:
        return tuple(block for block in self.content if isinstance(block, ToolResult))

    @property
    def is_prompt(self) -> bool:
        """Whether these are the user's own words."""
        return self.role == "user" and "note" not in self.meta and "compaction" not in self.meta

    def as_shown(self) -> Message:
        """This message as people may see it."""
        if (shown := self.meta.get("shown")) is None:
            return self
        return evolve(self, content=(Text(shown), *self.calls) if shown else self.calls)

    def unsigned(self) -> Message:
        """This message after a change to what precedes it, which voids its signatures."""
        if not any(getattr(block, "signature", "") for block in self.content):
            return self
        blocks = map(_unsigned, self.content)
        return evolve(self, content=tuple(block for block in blocks if block != Reasoning("")))


def _unsigned(block: Block) -> Block:
    if isinstance(block, Reasoning):
        return Reasoning(block.text)
    return evolve(block, signature="") if isinstance(block, (Text, ToolCall)) else block


@frozen
class Usage:
    """Tokens and US dollars. `input` leaves out the cached tokens."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    cost: float = 0.0

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def __add__(self, other: Usage) -> Usage:
        return Usage(*map(operator.add, astuple(self), astuple(other), strict=True))

    def __sub__(self, other: Usage) -> Usage:
        return Usage(*map(operator.sub, astuple(self), astuple(other), strict=True))


@frozen
class ToolSpec:
    name: str
    description: str
    schema: Mapping[str, Any]


@frozen
class Preamble:
    """What comes before the messages in every request."""

    system: str
    tools: tuple[ToolSpec, ...] = ()


@frozen
class ModelInfo:
    provider: str
    id: str
    window: int = 200_000
    max_output: int = 16_384
    vision: bool = True
    reasoning: bool = True
    priced: bool = False
    base_url: str = ""  # set when the user named a host other than the provider's own

    @property
    def key(self) -> str:
        return f"{self.provider}/{self.id}"
