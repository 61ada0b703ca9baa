"""What the window needs of an overlay, and the part that those with an answer share."""

from typing import Protocol

import trio

from zot.dialog import Dismissed
from zot.frontends.tui.input.keys import Key
from zot.frontends.tui.screen import View
from zot.frontends.tui.text.lines import Line


class Overlay(Protocol):
    fullscreen: bool = False
    unbidden: bool = False  # it may turn up in the middle of a word, so it gives way to typing
    armed: bool = True  # it would get the next key

    def view(self, width: int, height: int) -> View: ...

    def press(self, key: Key) -> bool:
        """Return whether the key is used up."""


class Asking[T](Overlay):
    def __init__(self) -> None:
        self.closed = trio.Event()
        self._answers: list[T] = []

    def close(self, *answer: T) -> None:
        self._answers += answer
        self.closed.set()

    async def answer(self) -> T:
        await self.closed.wait()
        if not self._answers:
            raise Dismissed
        return self._answers[0]


def cancels(key: Key) -> bool:
    return key.action in ("stop", "clear")


def stack(*views: View) -> View:
    """One below the other, with the last cursor among them."""
    lines: list[Line] = []
    cursor = None
    for view in views:
        cursor = (len(lines) + view.cursor[0], view.cursor[1]) if view.cursor else cursor
        lines += view.lines
    return View(lines, cursor)
