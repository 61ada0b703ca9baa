"""The side chat of `/btw`. Nothing of it reaches the scrollback."""

from collections.abc import Callable
from contextlib import suppress

import trio

from actors.failures import explain
from actors.mailbox import open_nursery
from actors.side_chat import SideChat
from zot.frontends.tui.input.field import Field
from zot.frontends.tui.input.keys import Key
from zot.frontends.tui.overlays.overlay import Asking, cancels, stack
from zot.frontends.tui.overlays.questions import MARK
from zot.frontends.tui.screen import View
from zot.frontends.tui.text.lines import Line, hang, styled, wrap
from zot.frontends.tui.text.stream import Stream

GUTTER = ("accent", "│ ")
_STEPS = {"up": 1, "down": -1, "pageup": 10, "pagedown": -10}


class _Exchange:
    """A question and its answer, of which only what is new is laid out for a frame."""

    def __init__(self, question: str) -> None:
        self.question, self.answer, self.error = question, "", ""
        self._stream, self._fed, self._width = Stream(), "", 0
        self._final: list[Line] = []

    def lines(self, width: int) -> list[Line]:
        if width != self._width or not self.answer.startswith(self._fed):
            self._stream, self._fed, self._width = Stream(), "", width
            self._final = wrap(styled(f"› {self.question}\n", "bold"), width)
        if fresh := self.answer[len(self._fed) :]:
            self._stream.feed(fresh)
            self._fed = self.answer
            self._final += wrap(self._stream.advance(width), width)
        note = styled(self.error, "error") if self.error else styled("…", "muted") * (not self.answer)
        return self._final + wrap([*self._stream.tail, *note, []], width)


class Aside(Asking[None]):
    def __init__(self, chat: SideChat, changed: Callable[[], None]) -> None:
        super().__init__()
        self._chat, self._changed = chat, changed
        self._field = Field(one_line=True)
        self._said: list[_Exchange] = []
        self._back = 0  # rows scrolled up
        self._ask, self._asked = trio.open_memory_channel[str](0)

    async def hold(self, question: str) -> None:
        """Until the person closes it."""
        async with open_nursery() as nursery:
            nursery.start_soon(self._answer_all)
            await self._ask.send(question)
            await self.closed.wait()
            nursery.cancel_scope.cancel()

    def view(self, width: int, height: int) -> View:
        lines = [line for exchange in self._said for line in exchange.lines(max(width - 2, 1))]
        room = max(height - 3, 1)
        self._back = max(min(self._back, len(lines) - room), 0)
        title = [("bold", "Side chat"), ("muted", " · not saved · esc closes" + " · ↑↓ scroll" * (len(lines) > room))]
        shown = hang(GUTTER, lines[: len(lines) - self._back][-room:], GUTTER)
        return stack(View([title, *shown]), self._field.view(MARK, width, 2, "ask on the side"))

    def press(self, key: Key) -> bool:
        if cancels(key):
            self.close()
        elif key.action == "send":
            with suppress(trio.WouldBlock):  # it is still answering, so the question stays in the field
                self._ask.send_nowait(self._field.text)
                self._field.replace("")
        elif key.name in _STEPS:
            self._back += _STEPS[key.name]
        else:
            return self._field.press(key)
        return True

    async def _answer_all(self) -> None:
        async for question in self._asked:
            if question.strip():
                self._said.append(exchange := _Exchange(question))
                self._back = 0
                self._changed()
                try:
                    exchange.answer = await self._chat.ask(question, self._grow) + "\n"
                except Exception as error:
                    exchange.error = explain(error)
                self._changed()

    def _grow(self, text: str) -> None:
        self._said[-1].answer = text
        self._changed()
