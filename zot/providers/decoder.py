"""What reading a reply involves in every dialect: from the data of its events to pieces that can be trusted."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

from actors.commands import new_id
from actors.events import CallDelta, CallEnded, CallStarted, ReasoningDelta, Stop, TextDelta
from actors.failures import ModelError
from actors.messages import Usage
from actors.ports import Piece, Tagged
from zot.providers.errors import stream_error
from zot.text import json_bytes

Json = dict[str, Any]
MAX_AMOUNT = 1e12  # of tokens or dollars
_ODD_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
_scan = json.JSONDecoder().raw_decode  # a third quicker than `json.loads`, which looks for white space with regexes


class Decoder(ABC):
    """Reads one reply. A dialect takes each event to be well formed; `feed` catches what comes of any other."""

    stop: Stop | None = None  # set once the reply is known to be whole
    closed = False  # set once nothing more is due in this response
    again: Json | None = None  # set if the reply goes on when the request is sent again with these fields
    objection = ""  # the host's reason for a refusal

    def feed(self, events: Iterable[str]) -> Iterator[Piece]:
        """Raises `ModelError` for a malformed event, or an error inside the stream."""
        for data in events:
            if self.closed:
                return
            try:
                for piece in self._done() if data == "[DONE]" else self._read(event := _parse(data)):
                    if not _is_sound(piece):
                        raise TypeError
                    yield piece
                if data != "[DONE]" and (event.get("error") or event.get("type") == "error"):
                    raise stream_error(event)  # only now, as the event may have told its cost
            except _ODD_SHAPE:
                raise ModelError(f"the stream held a malformed event: {data[:200]!r}", "transient") from None

    @abstractmethod
    def _read(self, event: Json) -> Iterator[Piece]: ...

    def _done(self) -> Iterator[Piece]:
        """For the ending of Chat Completions, which gateways add to the other dialects too."""
        yield from ()


def _parse(data: str) -> Any:
    event, end = _scan(data := data.strip())
    if end < len(data):
        raise ValueError
    return event


def _is_sound(piece: Piece) -> bool:
    """Dialects pass on what a host sent in place of text without looking at it."""
    if isinstance(piece, (TextDelta, ReasoningDelta, CallDelta)):
        return isinstance(piece.text, str)
    return all(isinstance(getattr(piece, name, ""), str) for name in ("id", "name", "signature"))


def whole_call(id: str | None, name: str, arguments: Json | None, signature: str = "") -> list[Piece]:
    """The pieces of a call that came all at once."""
    id = id or f"call_{new_id()}"
    tag = [Tagged(signature, id)] if signature else []
    return [CallStarted(id, name), CallDelta(id, json_bytes(arguments or {}).decode()), *tag, CallEnded(id)]


def amount(counts: object, *path: str) -> float:
    """The number at the end of `path`, or 0. Hosts put all sorts of things there, and none is worth losing a reply."""
    for name in path:
        counts = counts.get(name) if isinstance(counts, dict) else None
    return counts if isinstance(counts, (int, float)) and 0 < counts < MAX_AMOUNT else 0


def stated_cost(counts: object) -> float:
    """With the user's own key for the vendor, OpenRouter's `cost` is only its fee."""
    own_key = amount(counts, "is_byok")
    return amount(counts, "cost") + (amount(counts, "cost_details", "upstream_inference_cost") if own_key else 0.0)


def inclusive_usage(input: float, output: float, read: float = 0, written: float = 0, cost: float = 0.0) -> Usage:
    """From a count of the input that includes what was read from the cache, and written to it."""
    return Usage(int(max(0, input - read - written)), int(output), int(read), int(written), cost)
