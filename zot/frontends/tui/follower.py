"""Shows the events of each session in the window, and raises the overlays that they call for."""

import os
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import cast

import trio

from actors import events as e
from actors.commands import Answer, Choice, Prompt
from actors.failures import Failure
from actors.messages import Message
from zot import __version__
from zot.display import one_line
from zot.frontends.seat import Seat, Viewer
from zot.frontends.state import STREAMING, State, awaits_reply
from zot.frontends.tui.input.files import Files
from zot.frontends.tui.overlays.approval import Approval
from zot.frontends.tui.overlays.panel import Panel
from zot.frontends.tui.preferences import read_preferences
from zot.frontends.tui.recovery import offer_recovery
from zot.frontends.tui.text.entries import Remark
from zot.frontends.tui.window import Window

FRAME = 0.05  # seconds for which deltas gather; longer if frames are slow to make
LONG_TURN = 10.0  # seconds, after which the person may have looked away


class Follower(Viewer):
    def __init__(self, seat: Seat, window: Window, nursery: trio.Nursery) -> None:
        self._seat, self._window, self._nursery = seat, window, nursery
        self._open: dict[str, trio.CancelScope] = {}  # the overlays that events have opened
        self._panels: dict[str, Panel] = {}
        self._keys, self._pressed = trio.open_memory_channel[tuple[str, str, str]](1_000)
        self._unheard: Prompt | None = None  # it has started, but is not in the transcript yet
        self._model_failed = self._joining = False
        nursery.start_soon(self._pass_keys)

    def join(self, state: State, messages: Sequence[Message]) -> None:
        window = self._window
        for id in list(self._open):
            self._shut(id)
        window.cwd = Path(state.cwd) if os.path.isdir(state.cwd) else window.cwd  # it may be on another machine
        window.composer.files, window.status.notes, window.status.now = Files(window.cwd), [], state
        try:
            window.preferences = read_preferences(self._seat.settings)
        except Failure as error:
            window.complain(str(error))
        about = f"resumed {one_line(state.title) or state.session_id[:8]}" if messages else "new session"
        window.transcript.add(Remark(f"zot {__version__} · {about} · /help", "muted"))
        window.transcript.replay(messages)
        window.transcript.expect(messages[-1].calls if messages else ())
        if not state.running and awaits_reply(messages):
            window.transcript.add(Remark("That turn was cut short; /retry takes it up.", "muted"))
        self._joining = True

    def show(self, events: Sequence[e.Event], state: State | None = None) -> None:
        window, returned = self._window, list[Prompt]()
        for event in events:
            if isinstance(event, e.Cleared):
                window.clear()
            window.transcript.apply(event)
            window.status.apply(event)
            if not isinstance(event, STREAMING):
                returned += self._react(event)
        if own := [prompt for prompt in returned if window.owns(prompt)]:
            window.composer.restore("\n\n".join(prompt.label or prompt.text for prompt in own))
        if self._joining:  # a prompt that was running already is in the transcript
            self._unheard, self._joining = None, False
        window.status.now = state or window.status.now
        window.refresh()

    async def rest(self) -> None:
        await trio.sleep(min(max(FRAME, 5 * self._window.cost), 0.5))

    def _react(self, event: e.Event) -> list[Prompt]:
        """Return the prompts that the model will not get after all."""
        match event:
            case e.Started(work):
                self._unheard, self._model_failed = work if isinstance(work, Prompt) else None, False
                self._shut("recovery")
            case e.UserMessage(message) if message.is_prompt:
                self._unheard = None
            case e.Withdrawn(Prompt() as prompt):
                return [prompt]
            case e.ReplyEnded(stop):
                self._model_failed = stop == "error"
            case e.Done():
                self._ring(event.reason != "aborted")
                if self._model_failed:
                    self._raise("recovery", partial(offer_recovery, self._seat, self._window))
                return list(filter(None, [self._unheard]))
            case e.ApprovalAsked(id):
                self._ring()
                self._raise(id, partial(self._ask, event))
            case e.PanelDrawn(id) if id in self._panels:
                self._panels[id].drawn = event
            case e.PanelDrawn(id):
                self._panels[id] = Panel(event, self._press)
                self._raise(id, partial(self._hold, self._panels[id]))
            case e.ApprovalSettled(id) | e.PanelClosed(id):
                self._shut(id)
        return []

    def _raise(self, id: str, hold: Callable[[], Awaitable[None]]) -> None:
        async def run(scope: trio.CancelScope) -> None:
            with scope:
                await hold()

        self._open[id] = trio.CancelScope()
        self._nursery.start_soon(run, self._open[id])

    def _shut(self, id: str) -> None:
        self._panels.pop(id, None)
        self._open.pop(id, trio.CancelScope()).cancel()

    async def _ask(self, asked: e.ApprovalAsked) -> None:
        choice = await self._window.ask(Approval(asked, self._window.print))
        with suppress(Failure):  # another front end answered first
            await self._seat.send(Answer(asked.id, cast(Choice, choice)))

    async def _hold(self, panel: Panel) -> None:
        with self._window.showing(panel):
            await trio.sleep_forever()

    def _press(self, panel: str, key: str, text: str) -> None:
        with suppress(trio.WouldBlock):
            self._keys.send_nowait((panel, key, text))

    async def _pass_keys(self) -> None:
        async for press in self._pressed:
            with suppress(Failure):
                await self._seat.press(*press)

    def _ring(self, wanted: bool = True) -> None:
        if wanted and self._window.preferences.ui.bell and time.monotonic() - self._window.status.began >= LONG_TURN:
            self._window.send("\a")
