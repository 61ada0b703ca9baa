"""Telegram's messages as DMs, and the queue in which they wait."""

import json
import mimetypes
import re
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from typing import Any

import trio
from attrs import asdict, frozen

from actors.telegram_bridge import Attachment, Dm, Inbox, Kind
from zot.fields import get, text_at
from zot.frontends.telegram.account import Account
from zot.frontends.telegram.ledger import Ledger
from zot.slash import registry

ASIDES = ("start", "help", "status", "jobs", "context", "btw", "yolo")
MEDIA = ("document", "video", "audio", "voice", "video_note")  # an animation comes as a document too
LONG = 3_500  # characters from which a message may be the start of a paste that the app has split
GATHER = 1.0  # seconds of quiet that end an album or a split paste, as nothing marks their last message
MAX_PARTS, MAX_QUOTE = 100, 1_000
QUEUED = "kind IN ('prompt', 'command')"


@frozen
class Incoming:
    """One message."""

    id: int
    kind: Kind
    text: str
    date: int = 0
    album: str = ""
    file_id: str = ""
    file_name: str = ""

    @property
    def open_ended(self) -> bool:
        return self.kind == "prompt" and (bool(self.album) or len(self.text) >= LONG)

    def continues(self, last: Incoming) -> bool:
        close = bool(self.album) or (not self.file_id and self.date - last.date <= 1)
        return last.open_ended and self.kind == "prompt" and self.album == last.album and close


def read_message(message: Mapping[str, Any], bot_name: str) -> Incoming | None:
    """None if it holds nothing that a model could use. What is stored has its types, or this raises."""
    id, date, album = get(message, "message_id", 0), get(message, "date", 0), get(message, "media_group_id", "")
    if not 0 < id < 2**63:
        raise ValueError("message_id is out of range")
    text = get(message, "text", "") or get(message, "caption", "")
    text = text or text_at(message, "sticker", "emoji") or _place(message)
    file_id, file_name = _file(message)
    if not text and not file_id:
        return None
    if "forward_origin" in message:
        text = text and f"[Forwarded]\n{text}"
    elif not file_id and (command := registry.split(re.sub(rf"(?i)^(/\w+)@{re.escape(bot_name)}\b", r"\1", text))):
        name, words = command
        kind: Kind = "stop" if name == "stop" else "aside" if name in ASIDES else "command"
        return Incoming(id, kind, f"/{name} {words}".strip(), date)
    text = _quote(message) + _with_links(text, message.get("entities") or message.get("caption_entities") or ())
    return Incoming(id, "prompt", text, date, album, file_id, file_name)


def _file(message: Mapping[str, Any]) -> tuple[str, str]:
    if sizes := message.get("photo"):
        return get(max(sizes, key=lambda size: size["width"] * size["height"]), "file_id", ""), "photo.jpg"
    for kind in MEDIA:
        if media := message.get(kind):
            suffix = ".ogg" if kind == "voice" else mimetypes.guess_extension(media.get("mime_type", "video/mp4"))
            return get(media, "file_id", ""), get(media, "file_name", "") or kind + (suffix or "")
    return "", ""


def _place(message: Mapping[str, Any]) -> str:
    spot = message.get("location")
    return f"[Location: {spot['latitude']}, {spot['longitude']}]" if spot else ""


def _quote(message: Mapping[str, Any]) -> str:
    """What the message replies to, which the model could not tell otherwise."""
    earlier = message.get("reply_to_message")
    quote = text_at(message, "quote", "text") or (text_at(earlier, "text") or text_at(earlier, "caption"))[:MAX_QUOTE]
    return quote and re.sub("(?m)^", "> ", quote) + "\n\n"


def _with_links(text: str, entities: Sequence[Mapping[str, Any]]) -> str:
    """The address behind a linked word is not in the text."""
    return "\n".join((text, *(entity["url"] for entity in entities if entity["type"] == "text_link")))


class StoredInbox(Inbox):
    def __init__(self, ledger: Ledger, account: Account) -> None:
        self._ledger, self._account = ledger, account
        self._offered = {False: 0, True: 0}  # the last place that `next` gave out, for the queue and for asides
        self._changed = trio.lowlevel.ParkingLot()

    def add(self, message: Incoming) -> None:
        values = message.id, message.kind, json.dumps(asdict(message))
        self._ledger.run("INSERT OR IGNORE INTO inbox (id, kind, body) VALUES (?, ?, ?)", *values)
        self.wake()

    def amend(self, message: Incoming) -> None:
        """An edit counts only while its message waits."""
        values = json.dumps(asdict(message)), message.id, message.kind, self._offered[False]
        self._ledger.run("UPDATE inbox SET body = ? WHERE id = ? AND kind = ? AND place > ?", *values)

    def wake(self) -> None:
        self._changed.unpark_all()

    @property
    def waiting(self) -> int:
        return int(self._ledger.run(f"SELECT count(*) FROM inbox WHERE begun IS NULL AND {QUEUED}")[0][0])

    async def next(self, *, aside: bool) -> Dm:
        await trio.lowlevel.checkpoint()
        quiet = False
        while True:
            parts, complete = self._head(aside) if self._account.owner else ({}, False)
            if parts and (complete or quiet):
                self._offered[aside] = max(parts)
                return _joined(list(parts.values()))
            with trio.move_on_after(GATHER if parts else float("inf")) as pause:
                await self._changed.park()
            quiet = pause.cancelled_caught

    async def begin(self, dm: Dm) -> None:
        self._ledger.run(f"UPDATE inbox SET begun = ? WHERE id IN ({_marks(dm)})", dm.ids[0], *dm.ids)
        if dm.kind != "stop":  # which must not wait for the disk, and may well run twice
            await self._ledger.sync()

    def settle(self, dm: Dm) -> None:
        self._ledger.run(f"DELETE FROM inbox WHERE id IN ({_marks(dm)})", *dm.ids)

    def begun(self) -> Sequence[Dm]:
        rows = self._ledger.run("SELECT begun, body FROM inbox WHERE begun ORDER BY begun, place")
        return [_joined([_loaded(body) for _, body in parts]) for _, parts in groupby(rows, lambda row: row[0])]

    def drop_waiting(self) -> int:
        self._ledger.run(f"DELETE FROM inbox WHERE place > ? AND {QUEUED}", self._offered[False])
        return int(self._ledger.run("SELECT changes()")[0][0])

    def together(self) -> AbstractContextManager[None]:
        return self._ledger.together()

    def _head(self, aside: bool) -> tuple[dict[int, Incoming], bool]:
        """The messages of the next DM by their places, and whether they are sure to be all of them."""
        query = "SELECT place, body FROM inbox WHERE place > ? AND (kind = 'aside') = ? ORDER BY place LIMIT 1"
        parts, place, last = dict[int, Incoming](), self._offered[aside], None
        while rows := self._ledger.run(query, place, aside):
            place, message = rows[0][0], _loaded(rows[0][1])
            if last and not message.continues(last):
                return parts, True
            parts[place] = last = message
            if not message.open_ended or len(parts) == MAX_PARTS:
                return parts, True
        return parts, False


def _loaded(body: str) -> Incoming:
    return Incoming(**json.loads(body))


def _marks(dm: Dm) -> str:
    return ",".join("?" * len(dm.ids))


def _joined(parts: Sequence[Incoming]) -> Dm:
    text = "\n".join(part.text for part in parts if part.text)
    files = tuple(Attachment(part.file_id, f"{part.id}-{part.file_name}") for part in parts if part.file_id)
    return Dm(tuple(part.id for part in parts), parts[0].kind, text, files)
