"""Takes everything to the chat, at the pace that Telegram allows.

Posts wait in the ledger until Telegram has them, and go in order. A card is a message that changes: only its latest
state is sent, and it ends with the process.
"""

import json
import logging
import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import trio
from attrs import define, field

from actors.commands import new_id
from actors.mailbox import open_nursery
from zot.config.home import save_private
from zot.frontends.telegram.account import Account
from zot.frontends.telegram.api import Api, ApiError, Backoff, Report
from zot.frontends.telegram.ledger import Ledger
from zot.frontends.telegram.markup import Piece, pieces, without_entities

log = logging.getLogger("zot.telegram")
REDRAW = 3  # paces between edits that only show progress
TYPING = 4  # seconds; the sign lasts for 5
MAX_LABEL, MAX_COURTESIES = 60, 32
MAX_PIECES = 8  # of one text; more would bury the chat, and hold up all else for a pace each
MAX_FORMATTED = 50_000  # characters; formatting holds up every task, and /stop too
GOES_ON = "That was only the start. This has all of it."
NO_PREVIEW = {"link_preview_options": {"is_disabled": True}}  # or Telegram would fetch any address a model writes
SUFFIXES = {"markdown": "md", "diff": "diff"}
UPLOADS = {"sendPhoto": "photo", "sendDocument": "document"}

Params = dict[str, Any]
Buttons = Sequence[Sequence[tuple[str, str]]]  # rows of labels with their values


@define(eq=False)
class Card:
    press: Callable[[str], None] | None  # gets a button's value
    routine: bool  # it shows progress: it is silent, late to appear and slow to change
    due: float
    key: str = field(factory=new_id)
    wanted: Params | None = None
    shown: Params | None = None
    message_id: int = 0
    closed: bool = False


class Courier:
    def __init__(self, api: Api, account: Account, ledger: Ledger, spool: Path, pace: float, report: Report) -> None:
        self._api, self._account, self._ledger, self._spool, self._pace = api, account, ledger, spool, pace
        self._backoff = Backoff("sending", pace, report)
        self._cards: dict[str, Card] = {}
        self._changed = trio.lowlevel.ParkingLot()
        self._idle = trio.lowlevel.ParkingLot()
        self._delivered = 0  # the last place in the outbox; if the disk is full, its row stays
        self._typing = False
        self._typists = trio.lowlevel.ParkingLot()
        self._courtesies, self._owed = trio.open_memory_channel[tuple[str, Params]](MAX_COURTESIES)

    # Posts

    def post(self, text: str, syntax: str = "", *, lead: str = "", reply_to: int = 0, quiet: bool = False) -> None:
        """A text that is too long for a chat goes as its first message and a file."""
        found = self._pieces(text, syntax, lead)
        whole = len(found) <= MAX_PIECES and len(text) <= MAX_FORMATTED
        with self._ledger.together():
            for number, piece in enumerate(found if whole else found[:1]):
                params = _params(piece) | ({"disable_notification": True} if quiet or number else {})
                if reply_to and not number:
                    params["reply_parameters"] = {"message_id": reply_to, "allow_sending_without_reply": True}
                self._store("sendMessage", params)
            if not whole:
                self.post_as_file(text, f"whole.{SUFFIXES.get(syntax, 'txt')}", GOES_ON)

    def post_as_file(self, text: str, name: str, caption: str = "") -> None:
        self.post_file(self.spool(self._account.redact(text).encode(errors="replace")), name, caption)

    def spool(self, data: bytes) -> str:
        """Keep `data` for `post_file`. This blocks, and may be called from a thread."""
        save_private(self._spool / (key := new_id()), data)
        return key

    def post_file(self, spooled: str, name: str, caption: str = "", *, photo: bool = False) -> None:
        name = name.encode(errors="replace").decode()
        params = {"spooled": spooled, "name": name, **({"caption": caption} if caption else {})}
        self._store("sendPhoto" if photo else "sendDocument", params)

    def fits(self, text: str, syntax: str = "", lead: str = "") -> bool:
        """Whether one message holds all of it."""
        return len(text) <= MAX_FORMATTED and len(self._pieces(text, syntax, lead)) <= 1

    def courtesy(self, method: str, **params: object) -> None:
        """A call that is tried once, and is of no use later."""
        with suppress(trio.WouldBlock):
            self._courtesies.send_nowait((method, params))

    async def alert(self, text: str) -> bool:
        """One try at a message, for when the ledger cannot keep it. Whether it arrived."""
        await trio.sleep(self._pace)  # a post may just have gone
        with suppress(ApiError):
            if self._account.owner:
                await self._call("sendMessage", _params(self._pieces(text)[0]))
                return True
        return False

    def show_typing(self, typing: bool) -> None:
        self._typing = typing
        self._typists.unpark_all()

    # Cards

    def card(self, press: Callable[[str], None] | None = None, *, routine: bool = False) -> Card:
        card = Card(press, routine, trio.current_time() + self._pace * routine)
        self._cards[card.key] = card
        return card

    def draw(self, card: Card, text: str, syntax: str = "", *, lead: str = "", buttons: Buttons = ()) -> None:
        """A card holds one message's worth of `text`."""
        piece = next(iter(self._pieces(text, syntax, lead)), Piece("…", []))
        rows = [[self._button(card, label, value) for label, value in row] for row in buttons if row]
        card.wanted = _params(piece) | ({"reply_markup": {"inline_keyboard": rows}} if rows else {})
        self.wake()

    def close(self, card: Card, *, keep: bool) -> None:
        """Leave the card as it was last drawn, or delete it. One that has not appeared yet never will."""
        card.closed, card.press, card.due = True, None, 0
        card.wanted = card.wanted if keep else None
        self.wake()

    def press(self, data: str) -> bool:
        """Whether the button still does anything."""
        key, _, value = data.partition(":")
        if not (card := self._cards.get(key)) or not card.press:
            return False
        card.press(value)
        return True

    # Delivery

    def wake(self) -> None:
        self._changed.unpark_all()

    def clear_up(self) -> None:
        """Delete the cards that a crash left in the chat, and the files that it left unposted."""
        with self._ledger.together():
            for message_id in self._ledger.get("cards", list[int]()):
                self._store("deleteMessage", {"message_id": message_id})
            self._ledger.set("cards", [])
        posted = {json.loads(params).get("spooled") for (params,) in self._ledger.run("SELECT params FROM outbox")}
        for path in self._spool.glob("*"):
            if path.name not in posted:
                path.unlink()

    async def run(self) -> None:
        async with open_nursery() as nursery:
            nursery.start_soon(self._pay_courtesies)
            nursery.start_soon(self._keep_typing)
            while True:
                try:
                    called = await self._deliver_one()
                except ApiError as error:
                    self._idle.unpark_all()
                    await self._backoff.failed(error)
                else:
                    if called:
                        self._backoff.passed()
                        if not self._pending():
                            self._idle.unpark_all()
                        await trio.sleep(self._pace)

    async def wait_idle(self) -> None:
        """Until all is delivered, or something cannot be."""
        if self._pending() and not self._backoff.error:
            await self._idle.park()

    def _pending(self) -> bool:
        return bool(self._account.owner and (self._head() or self._stale()))

    def _head(self) -> list[Any]:
        return self._ledger.run("SELECT * FROM outbox WHERE place > ? ORDER BY place LIMIT 1", self._delivered)

    def _stale(self) -> list[Card]:
        """The cards that the chat does not show as they are, questions first."""
        finished = [c for c in self._cards.values() if c.closed and (not c.message_id or c.wanted == c.shown)]
        for card in finished:
            del self._cards[card.key]
        if any(card.message_id for card in finished):
            self._note_cards()
        return sorted((card for card in self._cards.values() if card.wanted != card.shown), key=lambda c: c.routine)

    async def _deliver_one(self) -> bool:
        """Make the next call that is due, or else wait for a change."""
        stale = self._stale() if self._account.owner else []
        if self._account.owner and (rows := self._head()):
            place, method, params = rows[0]
            await self._send_post(method, json.loads(params))
            self._delivered = place
            self._ledger.run("DELETE FROM outbox WHERE place <= ?", place)
            return True
        if card := next((card for card in stale if card.due <= trio.current_time()), None):
            await self._send_card(card)
            return True
        self._idle.unpark_all()
        with trio.move_on_at(min((card.due for card in stale), default=math.inf)):
            await self._changed.park()
        return False

    async def _send_post(self, method: str, params: Params) -> None:
        try:
            await (self._upload if method in UPLOADS else self._call)(method, params)
        except ApiError as error:
            if not error.final:
                raise
            log.info("Telegram refused %s: %s", method, error)
            if method != "deleteMessage" and "reported" not in params:
                text = self._account.redact(f"Telegram refused {params.get('name', 'a message')}: {error}")
                self._store("sendMessage", {"text": text[:1_000], "reported": True})
        if method in UPLOADS:
            (self._spool / params["spooled"]).unlink(missing_ok=True)

    async def _upload(self, method: str, params: Params) -> None:
        others = {"chat_id": self._account.owner} | {key: params[key] for key in params if key == "caption"}
        try:
            with (self._spool / params["spooled"]).open("rb") as file:
                await self._api.upload(method, others, UPLOADS[method], params["name"], file)
        except FileNotFoundError:
            pass  # it was sent just before a crash
        except ApiError as error:
            if not error.final or method != "sendPhoto":
                raise
            await trio.sleep(self._pace)
            await self._upload("sendDocument", params)  # a photo has limits on its size and shape

    async def _call(self, method: str, params: Params) -> Any:
        params = {"chat_id": self._account.owner} | {key: params[key] for key in params if key != "reported"}
        try:
            return await self._api.call(method, **params)
        except ApiError as error:
            if not error.final or "entities" not in params or "not modified" in str(error):
                raise
            log.info("Telegram refused the markup, so the text goes plain: %s", error)
        plain = pieces(without_entities(params["text"], params.pop("entities")))
        for piece in plain if method == "sendMessage" else plain[:1]:
            await trio.sleep(self._pace)
            result = await self._api.call(method, **params | {"text": piece.text})
        return result

    async def _send_card(self, card: Card) -> None:
        wanted = card.wanted
        try:
            if wanted is None:
                await self._call("deleteMessage", {"message_id": card.message_id})
            elif card.message_id:
                await self._call("editMessageText", wanted | {"message_id": card.message_id})
            else:
                sent = await self._call("sendMessage", wanted | {"disable_notification": card.routine})
                card.message_id = sent["message_id"]
                self._note_cards()
        except ApiError as error:
            if not error.final:
                raise
            log.info("Telegram refused a change to a message: %s", error)
            if "message to edit not found" in str(error):  # the user deleted it, and a question must stay in sight
                card.message_id, wanted = 0, None
        card.shown = wanted
        card.due = trio.current_time() + REDRAW * self._pace * (card.routine and not card.closed)

    async def _pay_courtesies(self) -> None:
        async for method, params in self._owed:
            with suppress(ApiError):
                await self._api.call(method, **params)

    async def _keep_typing(self) -> None:
        while True:
            while not self._typing:
                await self._typists.park()
            if self._account.owner and not self._backoff.error:
                self.courtesy("sendChatAction", chat_id=self._account.owner, action="typing")
            await trio.sleep(TYPING)

    def _pieces(self, text: str, syntax: str = "", lead: str = "") -> list[Piece]:
        return pieces(self._account.redact(text)[:MAX_FORMATTED], syntax, self._account.redact(lead))

    def _store(self, method: str, params: Params) -> None:
        self._ledger.run("INSERT INTO outbox (method, params) VALUES (?, ?)", method, json.dumps(params))
        self.wake()

    def _note_cards(self) -> None:
        self._ledger.set("cards", [card.message_id for card in self._cards.values() if card.message_id])

    def _button(self, card: Card, label: str, value: str) -> Params:
        label = " ".join(self._account.redact(label).split()) or "…"
        text = label if len(label) <= MAX_LABEL else label[: MAX_LABEL - 1] + "…"
        return {"text": text, "callback_data": f"{card.key}:{value}"}


def _params(piece: Piece) -> Params:
    return {"text": piece.text, **({"entities": piece.entities} if piece.entities else {}), **NO_PREVIEW}
