"""A `Dialog` with the client at the other end of a socket."""

import math
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

import trio
from attrs import asdict

from actors.commands import new_id
from actors.failures import Refused
from zot.dialog import Dialog, Dismissed, Item
from zot.fields import get
from zot.frontends.wire import Frame

PROGRESS_EVERY = 0.2  # seconds
Questions = dict[str, trio.MemorySendChannel[Frame]]  # by id, where each one's reply goes


class SocketDialog(Dialog):
    """Each frame names the `request` that led to it."""

    origin = "web"

    def __init__(
        self,
        send: Callable[[Frame], None],
        request: str,
        questions: Questions,
        catch_up: Callable[[], Awaitable[None]] = trio.lowlevel.checkpoint,
    ) -> None:
        """A command may move to another session. What it says there must follow that snapshot, hence `catch_up`."""
        self._send: Callable[[Frame], None] = lambda frame: send({**frame, "request": request})
        self._questions, self._catch_up = questions, catch_up

    async def say(self, text: str) -> None:
        await self._tell({"type": "say", "text": text})

    async def show(self, text: str, syntax: str = "") -> None:
        await self._tell({"type": "show", "text": text, "syntax": syntax})

    async def table(self, rows: Sequence[Sequence[str]]) -> None:
        await self._tell({"type": "table", "rows": rows})

    async def draft(self, text: str) -> None:
        await self._tell({"type": "draft", "text": text})

    async def pick(self, title: str, items: Sequence[Item], current: str = "") -> str:
        return (await self.browse(title, items, (), current))[1]

    async def browse(
        self, title: str, items: Sequence[Item], actions: Sequence[str], current: str = ""
    ) -> tuple[str, str]:
        listed = [asdict(item) for item in items]
        reply = await self._put({"title": title, "items": listed, "actions": actions, "value": current})
        action, value = get(reply, "action", ""), get(reply, "value", "")
        if action not in ("", *actions) or not (action or any(item.value == value for item in items)):
            raise Refused("that was not one of the choices")
        return action, value

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        return get(await self._put({"title": question, "value": default, "secret": secret}), "value", "").strip()

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        id, due = new_id(), -math.inf

        def report(done: int, total: int) -> None:
            nonlocal due
            if trio.current_time() >= due:
                due = trio.current_time() + PROGRESS_EVERY
                self._send({"type": "progress", "progress_id": id, "label": label, "done": done, "total": total})

        report(0, 0)
        try:
            yield report
        finally:
            self._send({"type": "progress_end", "progress_id": id})

    async def _tell(self, frame: Frame) -> None:
        await self._catch_up()
        self._send(frame)

    async def _put(self, question: Frame) -> Frame:
        await self._catch_up()
        id = new_id()
        self._questions[id], replies = trio.open_memory_channel[Frame](1)
        self._send({"type": "question", "question_id": id, **question})
        try:
            reply = await replies.receive()
        finally:
            self._questions.pop(id, None)
            self._send({"type": "question_end", "question_id": id})
        if reply.get("value") is None:
            raise Dismissed
        return reply
