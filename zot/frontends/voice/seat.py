"""`/voice` and `/tts`, around any seat: the microphone and the speaker are the terminal's, wherever its session is."""

from argparse import Namespace
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import trio
from attrs import evolve

from actors.commands import Command
from actors.events import Event
from actors.mailbox import open_nursery
from actors.messages import Message
from zot.config.settings import Settings
from zot.dialog import Dialog, Slash, expect
from zot.frontends.seat import Seat, Viewer
from zot.frontends.state import State
from zot.slash import registry

if TYPE_CHECKING:
    from zot.frontends.voice.talk import Talk


@asynccontextmanager
async def with_voice(seat: Seat, dialog: Dialog, arguments: Namespace, home: Path) -> AsyncIterator[Seat]:
    async with open_nursery() as nursery:
        yield VoiceSeat(seat, dialog, arguments, home, nursery)
        nursery.cancel_scope.cancel()


class VoiceSeat(Seat, Viewer):
    """It stands between the seat and its viewer. All that is behind the two commands is imported on first use."""

    _viewer: Viewer  # once it follows

    def __init__(self, seat: Seat, dialog: Dialog, arguments: Namespace, home: Path, nursery: trio.Nursery) -> None:
        self.dialog, self.arguments, self.home, self.nursery = dialog, arguments, home, nursery
        self._seat = seat
        self._state: State | None = None
        self._talk: Talk | None = None
        self._own = {
            "voice": Slash("voice", "speak your prompts", self._voice, "[on|manual|off]", ("on", "manual", "off")),
            "tts": Slash("tts", "hear the answers", self._tts, "[on|off]", ("on", "off")),
        }
        if arguments.voice or arguments.tts:
            self._talking()  # a bad flag, or a missing extra, is refused at once

    @property
    def busy(self) -> bool:
        return bool(self._state and self._state.running)

    def announce(self, *events: Event) -> None:
        """Show these to this terminal alone, with the tags as they are now."""
        self._viewer.show(events, self._state and self._tagged(self._state))

    # For the terminal

    @property
    def settings(self) -> Settings:
        return self._seat.settings

    async def follow(self, viewer: Viewer) -> None:
        self._viewer = viewer
        await self._seat.follow(self)

    async def send(self, command: Command) -> None:
        await self._seat.send(command)

    def commands(self) -> Mapping[str, Slash]:
        return {**self._seat.commands(), **self._own}

    async def perform(self, dialog: Dialog, line: str) -> None:
        name, words = registry.split(line) or ("", "")
        await (self._own[name].run(dialog, words) if name in self._own else self._seat.perform(dialog, line))

    async def press(self, panel: str, key: str, text: str) -> None:
        if self._talk:
            await self._talk.press(panel, key)
        await self._seat.press(panel, key, text)

    def scratch_file(self, name: str) -> Path:
        return self._seat.scratch_file(name)

    def way_back(self) -> str:
        return self._seat.way_back()

    # For the seat

    def join(self, state: State, messages: Sequence[Message]) -> None:
        first, self._state = self._state is None, state
        self._viewer.join(self._tagged(state), messages)
        if self._talk:
            self._talk.start_afresh()
            if first and self.arguments.voice:
                self._talk.set_voice("")
            if first and self.arguments.tts:
                self._talk.set_tts("")

    def show(self, events: Sequence[Event], state: State | None = None) -> None:
        self._state = state or self._state
        self._viewer.show(events, state and self._tagged(state))
        if self._talk:
            self._talk.see(events)

    async def rest(self) -> None:
        await self._viewer.rest()

    def _tagged(self, state: State) -> State:
        return evolve(state, tags=(*state.tags, *self._talk.tags)) if self._talk else state

    def _talking(self) -> Talk:
        from zot.frontends.voice.talk import Talk

        self._talk = self._talk or Talk(self)
        return self._talk

    async def _voice(self, _: Dialog, word: str) -> None:
        self._talking().set_voice(expect(word, "", "on", "manual", "off"))

    async def _tts(self, _: Dialog, word: str) -> None:
        self._talking().set_tts(expect(word, "", "on", "off"))
