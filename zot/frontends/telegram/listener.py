"""Polls for updates, and decides who is heard.

Telegram forgets an update once a poll names a later one. That number is stored in the same write as the DMs before
it, so no crash can lose a DM or fetch it again.
"""

import logging
from collections.abc import Callable, Mapping
from typing import Any

import trio

from zot.fields import get
from zot.frontends.telegram.api import POLL, ApiError, Backoff
from zot.frontends.telegram.inbox import Incoming, StoredInbox, read_message
from zot.frontends.telegram.line import Line

log = logging.getLogger("zot.telegram")
WANTED = ("message", "edited_message", "callback_query")
PRIVATE = "This bot is private."
UNPAIRED = "This bot is not paired. Send it the /start line that `zot tg setup` printed."
REFUSAL_GAP = 3  # paces between refusals, lest strangers use up the bot's allowance

Update = Mapping[str, Any]


class Listener:
    def __init__(
        self, line: Line, inbox: StoredInbox, stored: Callable[[Incoming], None], paired: Callable[[], None]
    ) -> None:
        self._line, self._account, self._ledger, self._courier = line, line.account, line.ledger, line.courier
        self._inbox, self._stored, self._paired = inbox, stored, paired
        self._backoff = Backoff("receiving", line.settings.pace, line.report)
        self._conflicts: set[str] = set()
        self._next_refusal = 0.0

    def look_at_account(self) -> None:
        """What waits in the ledger is for one bot and one owner. It survives a new token, and pairing again."""
        account, ledger = self._account, self._ledger
        account.reload()
        with ledger.together():
            if (bot := ledger.get("bot", 0)) not in (0, account.bot):
                ledger.forget_chat()
                ledger.set("offset", 0)
                ledger.set("owner", 0)
            elif not bot and account.last_update:
                ledger.set("offset", account.last_update + 1)
            ledger.set("bot", account.bot)
            if account.owner and (owner := ledger.get("owner", 0)) != account.owner:
                if owner:
                    ledger.forget_chat()
                ledger.set("owner", account.owner)
        self._line.dialog.attended = bool(account.owner)

    async def run(self) -> None:
        while True:
            self.look_at_account()
            asked, token = trio.current_time(), self._account.token
            try:
                updates = await self._poll()
            except ApiError as error:
                if error.code == 409 and self._account.owner and str(error) not in self._conflicts:
                    self._conflicts.add(str(error))
                    self._courier.post(f"zot may not get your messages: {error}.")
                await self._backoff.failed(error)
                continue
            self._backoff.passed()
            self.look_at_account()
            if self._account.token == token:
                self._take(updates)
            if updates:
                await self._ledger.sync()
            else:
                await trio.sleep_until(asked + self._line.settings.pace)  # not every server holds a poll

    async def _poll(self) -> list[Update]:
        """After an outage, a short poll tells at once that it is over. It would only hide a rival poller."""
        probe = self._backoff.error and self._backoff.error.code != 409
        offset = {"offset": offset} if (offset := self._ledger.get("offset", 0)) else {}
        updates = await self._line.api.call(
            "getUpdates", timeout=0 if probe else POLL, allowed_updates=WANTED, **offset
        )
        if not (isinstance(updates, list) and all(map(_is_update, updates))):
            raise ApiError("the Bot API's answer holds no list of updates")
        return updates

    def _take(self, updates: list[Update]) -> None:
        with self._ledger.together():
            for update in updates:
                try:
                    self._route(update)
                except (LookupError, TypeError, AttributeError, ValueError) as error:  # or it would block all others
                    log.warning("passed over update %s, which has an unknown shape: %r", update["update_id"], error)
            # After an idle week Telegram numbers afresh, maybe lower. So an offset is dropped once it has been heard.
            self._ledger.set("offset", updates[-1]["update_id"] + 1 if updates else 0)

    def _route(self, update: Update) -> None:
        if query := update.get("callback_query"):
            heard = query["from"]["id"] == self._account.owner
            pressed = heard and self._courier.press(query.get("data", ""))
            note = {} if pressed else {"text": "That is no longer open." if heard else PRIVATE}
            self._courier.courtesy("answerCallbackQuery", callback_query_id=get(query, "id", ""), **note)
            return
        edited = "edited_message" in update
        message = update.get("edited_message" if edited else "message")
        if not message or message["chat"]["type"] != "private" or message["from"]["is_bot"]:
            return
        sender, incoming = get(message["from"], "id", 0), read_message(message, self._account.username)
        if sender != self._account.owner:
            if not edited:
                self._meet(sender, incoming)
        elif not incoming:
            if not edited:
                self._courier.post("zot can read text and files, but not this.", reply_to=message["message_id"])
        elif edited:
            self._inbox.amend(incoming)
        else:
            self._hear(incoming, message.get("text") if incoming.kind == "prompt" else None)

    def _hear(self, message: Incoming, words: str | None) -> None:
        """`words` are just what was typed, which may be the answer to a question."""
        if message.kind == "aside" or not self._line.dialog.hear(words):
            log.info("message %s: %s", message.id, message.text.split()[0] if message.kind != "prompt" else "prompt")
            self._inbox.add(message)
            self._stored(message)

    def _meet(self, sender: int, message: Incoming | None) -> None:
        name, _, code = (message.text if message and message.kind == "aside" else "").partition(" ")
        if name == "/start" and self._account.pair(sender, code):
            log.info("paired with user %s", sender)
            self.look_at_account()
            self._paired()
            return
        refusal = PRIVATE if self._account.owner else UNPAIRED
        if message and name != "/start" and not self._account.owner and sender == self._ledger.get("owner", 0):
            self._inbox.add(message)
            self._stored(message)
            refusal += " Your message is kept until then."
        if trio.current_time() >= self._next_refusal:
            log.info("refused user %s", sender)
            self._next_refusal = trio.current_time() + REFUSAL_GAP * self._line.settings.pace
            self._courier.courtesy("sendMessage", chat_id=sender, text=refusal)


def _is_update(value: object) -> bool:
    return isinstance(value, dict) and isinstance(value.get("update_id"), int)
