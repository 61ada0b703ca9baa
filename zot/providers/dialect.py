"""What every wire dialect provides, and the parts that they share."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from actors.events import Stop
from actors.messages import Block, Image, Message, ModelInfo, Reasoning, Text
from actors.ports import Piece, Request
from zot.providers.catalog import Listing
from zot.text import json_bytes

Json = dict[str, Any]
UNSEEN_IMAGE = Text("[An image was here. This model cannot see images.]")


class Decoder(Protocol):
    """Reads one reply. It raises `ModelError` for an error inside the stream."""

    stop: Stop | None  # set once the reply is known to be whole
    closed: bool  # set once nothing more is due

    def feed(self, data: str) -> Iterator[Piece]: ...


class Dialect(Protocol):
    def __init__(self, listing: Listing) -> None: ...

    def path(self, base: str) -> str:
        """The endpoint's path, given the base URL's."""

    def headers(self, key: str) -> dict[str, str]: ...

    def translate(self, message: Message) -> list[Json]:
        """The wire's messages for one of ours. The same message always gives the same ones."""

    def body(self, request: Request, messages: list[bytes]) -> list[bytes]:
        """The request in pieces, around the encoded `messages`. Each of those starts with a comma."""

    def decoder(self) -> Decoder: ...


def sendable(blocks: Iterable[Block], model: ModelInfo, author: str = "") -> Iterator[Block]:
    """`blocks`, less those that `model` would refuse: blank text, others' reasoning, and images if it is blind."""
    for block in blocks:
        match block:
            case Text() if not block.text or block.text.isspace():
                pass
            case Reasoning() if not block.signature or author != model.key:
                pass
            case Image() if not model.vision:
                yield UNSEEN_IMAGE
            case _:
                yield block


def safe_id(call_id: str) -> str:
    """A call's id in a form that every provider takes, whichever of them made it."""
    if re.fullmatch(r"[A-Za-z0-9_-]{1,40}", call_id):
        return call_id
    return "call_" + hashlib.sha256(json_bytes(call_id)).hexdigest()[:24]


def envelope(fields: Json, name: str, items: list[bytes]) -> list[bytes]:
    """The pieces of a JSON object that has `fields`, and then the list of `items` under `name`."""
    first = items[0][1:] if items else b""
    return [b'%s,"%s":[%s' % (json_bytes(fields)[:-1], name.encode(), first), *items[1:], b"]}"]
