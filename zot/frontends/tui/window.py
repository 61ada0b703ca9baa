"""The window: what is on screen, who gets a key, and when a frame is drawn.

Changes only ask for a frame. One task draws, so a terminal that has stalled holds up neither the keys nor the agent.
"""

import math
import os
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import trio
from attrs import evolve

from actors.commands import Prompt
from zot.frontends import stdio
from zot.frontends.tui import screen
from zot.frontends.tui.input.composer import Composer
from zot.frontends.tui.input.history import History
from zot.frontends.tui.input.keyboard import Keyboard
from zot.frontends.tui.input.keys import PASTE, TEXT, Key
from zot.frontends.tui.overlays.overlay import Asking, Overlay, stack
from zot.frontends.tui.overlays.pager import Pager
from zot.frontends.tui.preferences import Preferences
from zot.frontends.tui.screen import Screen, View
from zot.frontends.tui.status import TICK, Status
from zot.frontends.tui.text import images
from zot.frontends.tui.text.entries import Entry, Look, Remark
from zot.frontends.tui.text.lines import clip, styled
from zot.frontends.tui.transcript import Transcript

LULL = 0.4  # seconds for which a question that nobody asked for must stand undisturbed, before it takes keys
SLOW_START = 0.5  # seconds, after which the editor is shown before the session
FAREWELL = 2.0  # seconds for the terminal to take the last frame
MIN_TAIL = 12  # rows, if the window has them
ROOMY = 14  # rows; in fewer, an overlay gets them all
PLACEHOLDER = "Ask anything. / for commands, @ for files, ! for the shell"


class Window:
    def __init__(self, preferences: Preferences, history: History, cwd: Path, nursery: trio.Nursery) -> None:
        self.preferences, self.cwd = preferences, cwd
        self.transcript, self.status = Transcript(self.look), Status()
        self.composer = Composer(history, cwd, nursery, self.refresh, self.complain)
        self.hint = ""  # in place of the status line, until the next key
        self.cost = 0.0  # seconds that the last frame took to make
        self.is_away = False
        self.sent: set[str] = set()  # the ids of the prompts that were typed here, and the commands
        self._screen, self._overlays = Screen(), list[Overlay]()
        self._keyboard = Keyboard()
        self._raw = ExitStack()
        self._stale, self._drawn, self._drawing = trio.Event(), trio.Event(), trio.Lock()
        self._writing = trio.CancelScope()
        self._before_frame = ""
        self._stirred_at = -math.inf

    def look(self) -> Look:
        ui, key = self.preferences.ui, self.preferences.keymap.hint("pager")
        return Look(_size().columns, self.cwd, key, images.protocol(ui.images), ui.show_reasoning)

    def owns(self, prompt: Prompt) -> bool:
        return not self.sent.isdisjoint((prompt.id, prompt.label or prompt.text))

    def pager(self, start: int | None = None) -> Pager:
        def news() -> str:
            return "A question waits for you: q closes this" * any(overlay.unbidden for overlay in self._overlays)

        return Pager(self.transcript.so_far, self.look(), news, start)

    def refresh(self) -> None:
        self._stale.set()

    def resized(self) -> None:
        self._screen.resized()
        self.refresh()

    def print(self, entry: Entry) -> None:
        self.transcript.add(entry)
        self.refresh()

    def complain(self, text: str) -> None:
        self.print(Remark(text, "error"))

    def send(self, sequence: str) -> None:
        """Have the terminal obey `sequence`, which must not move the cursor."""
        self._before_frame += sequence
        self.refresh()

    def clear(self) -> None:
        self.send(self._last_frame() + screen.CLEAR)

    @contextmanager
    def showing(self, overlay: Overlay) -> Iterator[None]:
        """One that nobody asked for waits behind those that are open."""
        self._overlays.insert(0 if overlay.unbidden else len(self._overlays), overlay)
        self._stir()
        try:
            yield
        finally:
            self._overlays.remove(overlay)
            self._stir()

    async def ask[T](self, question: Asking[T]) -> T:
        with self.showing(question):
            return await question.answer()

    async def draw(self) -> None:
        self._attach()
        with trio.move_on_after(SLOW_START):
            await self._stale.wait()
        self.refresh()
        while True:
            top = self._overlays[-1] if self._overlays else None
            arming = top and not top.armed and not self.composer.field.text
            with trio.move_on_after(TICK if self.status.spins(asking=bool(top)) or arming else math.inf):
                await self._stale.wait()
            async with self._drawing:
                await self._write(self._frame())
            self._drawn.set()

    async def listen(self, unused: Callable[[Key, bool], None]) -> None:
        """Until the terminal is gone. `unused` gets each key that an overlay left, and whether there was one."""
        await self._drawn.wait()  # people look before they type, so the slow import can wait for the first frame
        while True:
            for key in await self._keyboard.keys():
                key, self.hint = evolve(key, action=self.preferences.keymap.actions.get(key.name, "")), ""
                overlay = top if (top := self._top()) and top.armed else None  # as it was last drawn
                if not (overlay and overlay.press(key)):
                    covered = overlay is not None and not (overlay.unbidden and key.name in (TEXT, PASTE))
                    unused(key, covered)
                    if not covered:
                        self._stir()
                self.refresh()
                # Two rounds give a task that this key began its turn, in which it may open an overlay.
                for _ in range(2):
                    await trio.lowlevel.checkpoint()

    @asynccontextmanager
    async def away(self) -> AsyncIterator[None]:
        """Lend the terminal, just as it was found, to another program."""
        async with self._keyboard.lock, self._drawing:
            with self._raw:
                await self._write(self._last_frame() + screen.MODES_OFF)
            self.is_away = True
            try:
                yield
            finally:
                self.is_away = False
                self._attach()
                self.refresh()

    async def close(self) -> None:
        """`draw` and `listen` must have been cancelled. A terminal that has stalled is not waited for long."""
        self._writing.relative_deadline = FAREWELL
        with self._raw, trio.move_on_after(FAREWELL, shield=True):
            async with self._drawing:
                await stdio.write((self._last_frame() + screen.MODES_OFF).encode(errors="replace"))

    def _stir(self) -> None:
        """What is typed next may be meant for what was there before, and must not pass for a yes."""
        self._stirred_at = time.monotonic()
        for overlay in self._overlays:
            overlay.armed = not overlay.unbidden
        self.refresh()

    def _top(self) -> Overlay | None:
        return next((o for o in reversed(self._overlays) if not (isinstance(o, Asking) and o.closed.is_set())), None)

    def _attach(self) -> None:
        self._raw.enter_context(self._keyboard.source.raw())
        self._before_frame += screen.MODES_ON

    def _last_frame(self) -> str:
        return self._screen.last_frame(self.transcript.take(), _size().columns)

    def _frame(self) -> str:
        began, (width, height) = time.process_time(), _size()
        self._stale, self._screen.theme = trio.Event(), self.preferences.theme
        before, self._before_frame = self._before_frame, ""
        if (top := self._top()) and top.unbidden:
            top.armed = not self.composer.field.text and time.monotonic() >= self._stirred_at + LULL
        if top and top.fullscreen:
            page, self.cost = self._screen.page(top.view(width, height), width), time.process_time() - began
            return before + page
        below = self._below(top, width, height)  # first, as an overlay may print
        finished, tail = self.transcript.take(), self.transcript.tail()
        room = min(max(MIN_TAIL, height // 2), height - len(below.lines))
        view = stack(View(tail[max(len(tail) - room, 0) :]), below)
        cut = max(len(view.lines) - height, 0)
        cursor = view.cursor and (max(view.cursor[0] - cut, 0), min(view.cursor[1], width - 1))
        frame = self._screen.frame(finished, View([clip(line, width) for line in view.lines[cut:]], cursor), width)
        self.cost = time.process_time() - began
        return before + frame

    def _below(self, overlay: Overlay | None, width: int, height: int) -> View:
        """All that comes after the transcript."""
        field, menu = self.composer.field, self.composer.menu
        activity = self.status.activity(self.preferences.keymap, bool(field.text), bool(overlay))[: height // 3]
        head = View([[], *activity, []] if activity else [[]])
        foot = styled(self.hint, "warning") if self.hint else self.status.lines(width)
        rule = [("rule", "─" * width)]
        if overlay and height < ROOMY:
            return overlay.view(width, height)
        room = height - len(head.lines) - 1
        if overlay and not (overlay.unbidden and field.text):
            return stack(head, overlay.view(width, room - len(foot)), View([rule, *foot]))
        foot = menu.lines(width, room // 2) if menu else foot
        rows = max(min(room - len(foot), 3 if overlay else max(height // 3, 8)), 1)
        if overlay:
            note = View(styled("Send or clear your draft to answer.", "warning"))
            head = stack(head, overlay.view(width, room - len(foot) - rows - 1), note)
        mark = ("warning" if field.text.startswith("!") else "accent", "› ")
        return stack(head, field.view(mark, width, rows, PLACEHOLDER), View([rule, *foot]))

    async def _write(self, text: str) -> None:
        """Each frame starts from where the last one ended, so one that has been made must not be dropped."""
        with trio.CancelScope(shield=True) as self._writing:
            await stdio.write(text.encode(errors="replace"))


def _size() -> os.terminal_size:
    columns, rows = os.get_terminal_size(1)
    return os.terminal_size((columns or 80, rows or 24))
