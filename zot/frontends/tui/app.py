"""Starts the interactive terminal, and leaves it as it was found, however it ends."""

import os
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, ExitStack, suppress

import trio

from actors.failures import Failure
from actors.mailbox import open_nursery
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.dialog import Dialog, Dismissed
from zot.frontends import stdio
from zot.frontends.seat import Seat
from zot.frontends.tui import outside
from zot.frontends.tui.controls import Controls
from zot.frontends.tui.dialog import TerminalDialog
from zot.frontends.tui.follower import Follower
from zot.frontends.tui.input.history import History
from zot.frontends.tui.input.keys import Key
from zot.frontends.tui.preferences import read_preferences
from zot.frontends.tui.text.entries import Remark
from zot.frontends.tui.window import Window

SeatOpener = Callable[[Dialog], AbstractAsyncContextManager[Seat]]


async def run(options: Options, open_seat: SeatOpener, draft: str = "", first_line: str = "") -> int:
    """The exit status, or minus the signal that ended it. `first_line` is carried out as if it had been typed."""
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM") == "dumb":
        raise Failure('this needs a terminal that can move its cursor; without one, use zot -p "your prompt"')
    preferences = read_preferences(load_settings(options.home))
    history = History(options.home / "history.jsonl", saves=options.save)
    with stdio.ending_signals() as signals:
        async with open_nursery() as nursery:
            app = _App(window := Window(preferences, history, options.cwd, nursery))
            window.composer.field.replace(draft)
            for task in (app.draw, app.listen, app.heed_job_control):
                nursery.start_soon(task)
            nursery.start_soon(app.heed, signals)
            try:
                with suppress(Dismissed):
                    await app.work(open_seat, first_line)
            finally:
                window.composer.take()
                nursery.cancel_scope.cancel()
                with suppress(OSError):
                    await window.close()
    return -app.signalled


class _App:
    def __init__(self, window: Window) -> None:
        self.signalled = 0
        self._window = window
        self._controls: Controls | None = None
        self._starting, self._leaving = trio.CancelScope(), trio.Event()
        self._early: list[Key] = []  # typed before there was a session

    async def work(self, open_seat: SeatOpener, first_line: str) -> None:
        with self._starting, ExitStack() as opening:
            opening.enter_context(self._window.status.carrying_out("Starting"))
            async with open_nursery() as following, open_seat(TerminalDialog(self._window)) as seat:
                opening.close()
                following.start_soon(self._follow, seat)  # it outlasts the seat, to show how the turn ended
                async with open_nursery() as errands:
                    self._controls = Controls(seat, self._window, errands, self._leave)
                    self._controls.enter(first_line)
                    for key in self._early:
                        self._controls.press(key, covered=False)
                    await self._leaving.wait()
                    errands.cancel_scope.cancel()
            if way_back := seat.way_back():
                self._window.print(Remark(f"To go on with this session: {way_back}", "muted"))

    async def _follow(self, seat: Seat) -> None:
        async with open_nursery() as overlays:
            await seat.follow(Follower(seat, self._window, overlays))
            overlays.cancel_scope.cancel()

    async def draw(self) -> None:
        with suppress(OSError):
            await self._window.draw()
        self._leave()

    async def listen(self) -> None:
        with suppress(OSError, EOFError):
            await self._window.listen(self._press)
        self._leave()

    async def heed(self, signals: AsyncIterator[int]) -> None:
        async for number in signals:
            if not (number == signal.SIGINT and self._window.is_away):  # that one was meant for the editor
                self.signalled = number
                self._leave()

    async def heed_job_control(self) -> None:
        if sys.platform != "win32":
            with trio.open_signal_receiver(signal.SIGWINCH, signal.SIGTSTP) as signals:
                async for number in signals:
                    if number == signal.SIGTSTP:
                        await outside.suspend(self._window, whole_group=False)
                    self._window.resized()

    def _press(self, key: Key, covered: bool) -> None:
        if self._leaving.is_set():
            return
        if self._controls:
            self._controls.press(key, covered)
        elif key.action in ("stop", "clear", "exit"):
            self._leave()
        elif not covered and (self._early or not self._window.composer.press(key)):
            self._early.append(key)

    def _leave(self) -> None:
        self._leaving.set()
        if not self._controls:
            self._starting.cancel()
