"""Builds a reply from the pieces of a stream."""

import re
from collections.abc import Container, Iterable

from actors.arguments import mend, parse
from actors.commands import new_id
from actors.events import (
    CallDelta,
    CallEnded,
    CallStarted,
    Delta,
    ReasoningDelta,
    Retrying,
    Stop,
    TextDelta,
)
from actors.failures import ModelError
from actors.messages import Block, Reasoning, Text, ToolCall, Usage
from actors.ports import Piece, Signed, Stopped, Tagged

MAX_CHARACTERS = 16_000_000  # ten times the longest reply that any model gives
MAX_CALLS = 1_000


class _Part:
    """A block in the making, known by the piece that opened it."""

    def __init__(self, opener: TextDelta | ReasoningDelta | CallStarted) -> None:
        self.opener = opener
        self.chunks: list[str] = []
        self.seal: Signed | Tagged | None = None

    def block(self) -> Block:
        text = mend("".join(self.chunks))
        signature = mend(self.seal.signature) if self.seal else ""
        match self.opener:
            case TextDelta():
                return Text(text, signature)
            case ReasoningDelta():
                return Reasoning(text, signature, isinstance(self.seal, Signed) and self.seal.redacted)
            case CallStarted(id, name):
                arguments = parse(text)
                return ToolCall(id, name, arguments or {}, text if arguments is None else None, signature)


class Draft:
    def __init__(self, taken_ids: Container[str] = ()) -> None:
        self._taken_ids = taken_ids
        self.wasted = Usage()  # on attempts that failed
        self._reset()

    def _reset(self) -> None:
        self.usage = Usage()
        self.stop: Stop | None = None
        self._parts: list[_Part] = []
        self._calls: dict[str, _Part] = {}
        self._ids: dict[str, str] = {}  # the provider's id for each call, and ours
        self._characters = 0

    def take(self, pieces: Iterable[Piece | Retrying]) -> list[Delta | Retrying]:
        """Add `pieces`, and return the events among them."""
        return [event for piece in pieces if (event := self._take(piece))]

    def content(self) -> tuple[Block, ...]:
        """The text of an unfinished reply is kept without what came before it, which voids its signature."""
        blocks = (part.block() for part in self._parts)
        if not self.stop:
            blocks = (Text(block.text) if isinstance(block, Text) else block for block in blocks)
        return tuple(block for block in blocks if not isinstance(block, Text) or block.text.strip())

    def _take(self, piece: Piece | Retrying) -> Delta | Retrying | None:
        match piece:
            case TextDelta() | ReasoningDelta():
                self._extend(self._open_part(piece), piece.text)
            case CallDelta():
                piece = CallDelta(self._ids[piece.id], piece.text)
                self._extend(self._calls[piece.id], piece.text)
            case CallStarted():
                return self._start_call(piece)
            case CallEnded():
                return CallEnded(self._ids[piece.id])
            case Signed():
                self._count(piece.signature)
                self._open_part(ReasoningDelta("")).seal = piece
                return None
            case Tagged():
                self._tag(piece)
                return None
            case Usage():
                self.usage = piece
                return None
            case Stopped():
                self.stop = piece.stop
                return None
            case Retrying():
                self.wasted += self.usage
                self._reset()
        return piece

    def _open_part(self, delta: TextDelta | ReasoningDelta) -> _Part:
        if not self._parts or type(self._parts[-1].opener) is not type(delta) or self._parts[-1].seal:
            self._parts.append(_Part(delta))
        return self._parts[-1]

    def _tag(self, tag: Tagged) -> None:
        texts = (part for part in reversed(self._parts) if isinstance(part.opener, TextDelta))
        part = self._calls[self._ids[tag.call_id]] if tag.call_id else next(texts, None)
        if part and not part.seal:
            part.seal = tag

    def _extend(self, part: _Part, text: str) -> None:
        part.chunks.append(text)
        self._count(text)

    def _count(self, text: str) -> None:
        self._characters += len(text)
        if self._characters > MAX_CHARACTERS:
            raise ModelError(f"the reply ran past {MAX_CHARACTERS:,} characters", "final")

    def _start_call(self, call: CallStarted) -> CallStarted:
        """Some hosts repeat ids, and some models invent names that no provider would take back."""
        if len(self._calls) == MAX_CALLS:
            raise ModelError(f"the reply ran past {MAX_CALLS:,} tool calls", "final")
        fresh = call.id and call.id.isprintable() and call.id not in self._taken_ids and call.id not in self._calls
        name = re.sub(r"[^A-Za-z0-9_-]", "_", call.name)[:64] or "_"
        started = CallStarted(call.id if fresh else f"call_{new_id()}", name)
        self._ids[call.id] = started.id
        self._calls[started.id] = _Part(started)
        self._parts.append(self._calls[started.id])
        return started
