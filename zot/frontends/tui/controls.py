"""What keys and lines do. Everything that waits is an errand of its own, so the next key is always heard."""

import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import trio

from actors.commands import Abort, Prompt, Withdraw
from actors.failures import Refused, explain
from zot.dialog import Dismissed, Item
from zot.display import one_line
from zot.frontends.seat import Seat
from zot.frontends.tui import outside, prompts
from zot.frontends.tui.commands import own_commands
from zot.frontends.tui.dialog import TerminalDialog
from zot.frontends.tui.input.keys import PASTE, Key
from zot.frontends.tui.overlays.questions import Picker
from zot.frontends.tui.preferences import read_preferences
from zot.frontends.tui.text.entries import Remark
from zot.frontends.tui.window import Window
from zot.slash import registry
from zot.text import decode

TWICE = 2.0  # seconds between the two presses that exit
HEAD_START = 5.0  # seconds that a command has to finish, before the next line is carried out beside it
ANYWHERE = ("stop", "pager", "suspend", "redraw")  # also with an overlay open
Errand = Callable[[], Awaitable[object]]


class Controls:
    def __init__(self, seat: Seat, window: Window, nursery: trio.Nursery, leave: Callable[[], None]) -> None:
        self._seat, self._window, self._composer = seat, window, window.composer
        self._nursery, self._leave = nursery, leave
        self._errands: set[trio.CancelScope] = set()
        self._submit, self._submitted = trio.open_memory_channel[tuple[str, bool]](math.inf)  # as fast as one types
        self._cleared_at = -math.inf
        self._own = own_commands(seat, window, leave)
        self._composer.commands = lambda: {**self._own, **seat.commands(), **self._own}  # these lead, and win
        nursery.start_soon(self._carry_out_lines)

    def press(self, key: Key, covered: bool) -> None:
        """`covered` is for a key that an overlay did not want."""
        empty = not self._composer.field.text
        if covered:
            action = key.action if key.action in ANYWHERE else ""
        elif key.action == "up" and empty and self._last_queued():
            action = "unqueue"
        elif key.name == PASTE and (dropped := prompts.as_dropped_image(key.text)):
            action = ""
            self._composer.field.insert(dropped)
        else:
            action = "" if self._composer.press(key) else key.action
        if action:
            self._act(action, empty)

    def enter(self, line: str, steer: bool = False) -> None:
        if line.strip():
            self._submit.send_nowait((line, steer))

    def _act(self, action: str, empty: bool) -> None:
        window, seat, dialog = self._window, self._seat, TerminalDialog(self._window)
        match action:
            case "send" | "steer":
                self.enter(self._composer.take(), steer=action == "steer")
            case "stop":
                self._stop()
            case "clear":
                self._clear(empty)
            case "exit":
                self._leave() if empty else self._composer.press(Key("", action="delete-char"))
            case "redraw":
                window.clear()
            case _:
                errands: dict[str, Errand] = {
                    "unqueue": self._unqueue,
                    "search-history": self._search_history,
                    "external-editor": self._edit_outside,
                    "paste-image": self._paste_image,
                    "next-model": partial(seat.perform, dialog, "/model next"),
                    "next-reasoning": partial(seat.perform, dialog, "/reasoning next"),
                    "pager": lambda: window.ask(window.pager()),
                    "suspend": partial(outside.suspend, window, whole_group=True),
                }
                self._start(errands[action])

    def _stop(self) -> None:
        """What was queued comes back to the editor with the events that report it withdrawn."""
        if self._window.status.busy or self._errands:
            for errand in self._errands:
                errand.cancel()
            waiting = (
                self._submitted.receive_nowait()[0] for _ in range(self._submit.statistics().current_buffer_used)
            )
            self._composer.restore("\n\n".join(waiting))
            self._start(partial(self._seat.send, Abort(everything=True)), stoppable=False)
        else:
            self._composer.take()
        self._start(partial(self._seat.press, "", "escape", ""), stoppable=False)

    def _clear(self, empty: bool) -> None:
        if empty and time.monotonic() - self._cleared_at < TWICE:
            self._leave()
        self._composer.take()
        self._cleared_at = time.monotonic()
        self._window.hint = f"{self._window.preferences.keymap.hint('clear')} again exits"
        self._nursery.start_soon(self._end_hint, self._cleared_at)

    async def _end_hint(self, since: float) -> None:
        await trio.sleep(TWICE)
        if self._cleared_at == since:
            self._window.hint = ""
            self._window.refresh()

    def _start(self, errand: Errand, dialog: TerminalDialog | None = None, stoppable: bool = True) -> trio.Event:
        """The event is set when the errand is over."""

        async def run() -> None:
            settings = self._seat.settings
            try:
                with scope, suppress(Dismissed):
                    await errand()
                if self._seat.settings is not settings:
                    self._window.preferences = read_preferences(self._seat.settings)
            except Exception as error:
                (dialog or self._window).print(Remark(explain(error), "error"))
            finally:
                self._errands.discard(scope)
                self._window.refresh()
                over.set()

        scope, over = trio.CancelScope(), trio.Event()
        if stoppable:
            self._errands.add(scope)
        self._nursery.start_soon(run)
        return over

    async def _carry_out_lines(self) -> None:
        """In order, so that a prompt typed straight after `/new` goes to the new session."""
        async for line, steer in self._submitted:
            dialog = TerminalDialog(self._window, line, steer)
            if command := registry.split(line) if line.startswith("/") else None:
                with trio.move_on_after(HEAD_START):
                    await self._start(partial(self._perform, dialog, line, *command), dialog).wait()
            elif line.startswith("!") and not line.startswith("!["):
                self._start(partial(self._seat.perform, dialog, line), dialog)
            else:
                await self._start(partial(self._send, dialog, line)).wait()

    async def _perform(self, dialog: TerminalDialog, line: str, name: str, words: str) -> None:
        if name in self._own:
            return await self._own[name].run(dialog, words)
        if known := self._seat.commands().get(name):  # far away, its prompt gets an id that is not heard of here
            self._window.sent.add(f"/{known.name} {words}".strip())
        try:
            with self._window.status.carrying_out(one_line(line, 40)):
                self._window.refresh()  # which starts the ticks
                await self._seat.perform(dialog, line)
        except Refused as error:
            if words and not ((known := self._seat.commands().get(name)) and known.takes_words):
                self._composer.restore(line)
                raise Refused(f"{error} To send it as a prompt, put a space first.") from None
            raise

    async def _send(self, dialog: TerminalDialog, text: str) -> None:
        try:
            await self._seat.send(await dialog.prompt(text))
        except BaseException:
            self._composer.restore(text)
            raise

    def _last_queued(self) -> Prompt | None:
        queued = self._window.status.now.queued if self._window.status.now else ()
        return next((work for work in reversed(queued) if isinstance(work, Prompt) and self._window.owns(work)), None)

    async def _unqueue(self) -> None:
        if prompt := self._last_queued():
            with suppress(Refused):  # it has just started
                await self._seat.send(Withdraw(prompt.id))

    async def _search_history(self) -> None:
        items = [Item(text, one_line(text, 300)) for text in reversed(self._composer.history.entries)]
        _, text = await self._window.ask(Picker("Earlier prompts", items))
        self._composer.take()
        self._composer.restore(text)

    async def _edit_outside(self) -> None:
        scratch = self._seat.scratch_file("prompt-{}.md")
        scratch.write_bytes(self._composer.field.text.encode(errors="replace"))
        try:
            await outside.edit_file(self._window, scratch)
        finally:  # what was saved counts, however the editor ended
            self._composer.field.replace(decode(scratch.read_bytes()).rstrip("\r\n"))
            scratch.unlink()

    async def _paste_image(self) -> None:
        found = await outside.paste(self._seat.scratch_file("clipboard-{}.png"))
        self._composer.press(Key(PASTE, found if isinstance(found, str) else prompts.mention(found)))
