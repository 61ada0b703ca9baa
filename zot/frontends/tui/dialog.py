"""The terminal as a `Dialog`."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from actors.commands import Prompt
from actors.messages import Image
from actors.side_chat import SideChat
from zot.dialog import Dialog, Item
from zot.display import one_line
from zot.frontends.tui.overlays.aside import Aside
from zot.frontends.tui.overlays.questions import Choice, Picker, Question
from zot.frontends.tui.prompts import images_in
from zot.frontends.tui.text.entries import Entry, Remark, Shown, Table
from zot.frontends.tui.window import Window

ORIGIN = "tui"
FEW = 6  # items, which need no search


class TerminalDialog(Dialog):
    """The command's `line` is printed before the first thing that it prints, and not at all if it prints nothing."""

    origin, has_panels = ORIGIN, True

    def __init__(self, window: Window, line: str = "", steer: bool = False) -> None:
        self._window, self._typed, self._steer = window, line, steer
        self._line, self._query = one_line(line), ""

    async def say(self, text: str) -> None:
        self.print(Remark(text))

    async def show(self, text: str, syntax: str = "") -> None:
        self.print(Shown(text, syntax))

    async def table(self, rows: Sequence[Sequence[str]]) -> None:
        self.print(Table(rows))

    async def pick(self, title: str, items: Sequence[Item], current: str = "") -> str:
        if 0 < len(items) <= FEW:
            return await self._window.ask(Choice(title, items, current))
        return (await self.browse(title, items, (), current))[1]

    async def browse(
        self, title: str, items: Sequence[Item], actions: Sequence[str], current: str = ""
    ) -> tuple[str, str]:
        answer = await self._window.ask(picker := Picker(title, items, current, actions, self._query))
        self._query = picker.query.text if answer[0] else ""  # after an action, the list comes back
        return answer

    async def ask(self, question: str, *, default: str = "", secret: bool = False) -> str:
        return await self._window.ask(Question(question, default, secret))

    async def draft(self, text: str) -> None:
        self._window.composer.restore(text)

    async def prompt(self, text: str, label: str = "", images: tuple[Image, ...] = ()) -> Prompt:
        images += await images_in(self._typed, self._window.cwd)
        self._window.sent.add((prompt := Prompt(text, images, self._steer, ORIGIN, label=label)).id)
        return prompt

    async def aside(self, chat: SideChat, question: str) -> None:
        with self._window.showing(overlay := Aside(chat, self._window.refresh)):
            await overlay.hold(question)

    @contextmanager
    def progress(self, label: str) -> Iterator[Callable[[int, int], None]]:
        chores, key = self._window.status.chores, object()
        chores[key] = label, 0, 0
        self._window.refresh()
        try:
            yield lambda done, total: chores.update({key: (label, done, total)})
        finally:
            del chores[key]
            self._window.refresh()

    def print(self, entry: Entry) -> None:
        if self._line:
            self._window.print(Remark(f"› {self._line}", "muted"))
            self._line = ""
        self._window.print(entry)
