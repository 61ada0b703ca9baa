"""Voice in the terminal UI, which listens and speaks for as long as it is on."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import trio
import trio.lowlevel

from actors import events as e
from actors.commands import Abort, Prompt
from actors.failures import Failure, explain
from actors.mailbox import open_nursery
from zot.frontends.voice.flags import tables_for
from zot.frontends.voice.seat import VoiceSeat
from zot.voice import engines
from zot.voice.engines import Piper, Whisper
from zot.voice.floor import Floor
from zot.voice.listener import Listener
from zot.voice.speaker import Speaker

NAME = "voice"  # of its prompts' origin, its notes and its panel
PANEL = {
    "voice": ("Not recording", "enter records · esc stops zot, or else closes"),
    "recording": ("● Recording", "enter sends · esc discards"),
    "transcribing": ("Transcribing…", "enter records · esc discards"),
}


class _Switch:
    """Runs one task at a time, whose failure must not take the terminal down with it."""

    def __init__(self, nursery: trio.Nursery, ended: Callable[[str], None]) -> None:
        self._nursery, self._ended = nursery, ended
        self._scope, self._turn = trio.CancelScope(), trio.Lock()
        self.is_on = False

    def turn_on(self, task: Callable[[], Awaitable[None]]) -> None:
        self.turn_off()
        self._scope, self.is_on = trio.CancelScope(), True
        self._nursery.start_soon(self._run, task, self._scope)

    def turn_off(self) -> None:
        self._scope.cancel()
        self.is_on = False

    async def _run(self, task: Callable[[], Awaitable[None]], scope: trio.CancelScope) -> None:
        async with self._turn:  # the last task lets go of the device first
            why = ""
            try:
                with scope:
                    await task()
            except Exception as error:
                why = explain(error)
            self.is_on &= self._scope is not scope
            self._ended(why)


class Talk:
    def __init__(self, seat: VoiceSeat) -> None:
        engines.require()
        tables_for(seat.arguments, seat.home)  # a bad flag is refused at once
        self.tags: Sequence[str] = ()
        self._seat, self._dialog, self._arguments, self._floor = seat, seat.dialog, seat.arguments, Floor()
        self._ears, self._mouth = _Switch(seat.nursery, self._deafened), _Switch(seat.nursery, self._silenced)
        self._listener: Listener | None = None  # each is set once it has started
        self._speaker: Speaker | None = None
        self._panel: e.PanelDrawn | None = None
        self._unheard: dict[str, str] = {}  # the prompts from here that may yet be withdrawn, by their ids

    def set_voice(self, word: str) -> None:
        """`on`, `manual` or `off`; or nothing, to turn it the other way."""
        if word == "off" or (not word and self._ears.is_on):
            self._ears.turn_off()
        else:
            self._ears.turn_on(partial(self._listen, word == "manual" or (not word and self._arguments.voice_manual)))

    def set_tts(self, word: str) -> None:
        if word == "off" or (not word and self._mouth.is_on):
            self._mouth.turn_off()
        elif not self._mouth.is_on:
            self._mouth.turn_on(self._speak)

    def see(self, events: Sequence[e.Event]) -> None:
        for event in events:
            if self._speaker:
                self._speaker.see(event)
            if isinstance(event, e.Withdrawn) and (text := self._unheard.pop(event.work.id, None)):
                self._seat.nursery.start_soon(self._dialog.draft, text)
            elif isinstance(event, e.UserMessage):
                self._unheard.pop(event.message.meta.get("id", ""), None)

    def start_afresh(self) -> None:
        """The terminal has joined a session, and has closed its panels."""
        if self._speaker:
            self._speaker.hush()
        self._panel = None
        self._show()

    async def press(self, panel: str, key: str) -> None:
        if panel == NAME and self._listener:
            await self._press_in_panel(self._listener, key)
        elif (panel, key) == ("", "escape"):
            self._speaker.hush() if self._speaker else self._mouth.turn_off()
            self._listener.drop() if self._listener else self._ears.turn_off()

    async def _press_in_panel(self, listener: Listener, key: str) -> None:
        speaking = self._speaker and self._speaker.speaking
        if self._speaker and speaking and key in ("enter", "escape"):
            self._speaker.hush()
        if key == "enter":
            listener.end() if listener.state == "recording" else listener.begin()
        elif key == "escape" and listener.state != "voice":
            listener.drop()
        elif key == "escape" and self._seat.busy:
            await self._seat.send(Abort(everything=True))
            await self._seat.press("", "escape", "")
        elif key == "escape" and not speaking:
            self._ears.turn_off()

    async def _listen(self, manual: bool) -> None:
        home = self._seat.home
        whisper = await Whisper.fetch(home, tables_for(self._arguments, home)[0], self._dialog)
        listener = Listener(whisper, self._floor, manual, self._show, self._note)
        async with open_nursery() as nursery:
            with self._dialog.progress("Opening the microphone"):
                await nursery.start(listener.run, self._deliver)
            self._listener = listener
            self._show()
            if listener.wake_word:
                self._note(f'Say "{listener.wake_word}" to begin.')

    async def _speak(self) -> None:
        home = self._seat.home
        piper = await Piper.fetch(home, tables_for(self._arguments, home)[1], self._dialog)
        self._speaker = Speaker(piper, self._floor, self._show)
        self._show()
        await self._speaker.run()

    async def _deliver(self, text: str) -> None:
        prompt = Prompt(text, origin=NAME)
        self._unheard[prompt.id] = text
        try:
            await self._seat.send(prompt)
        except Failure as error:
            self._note(explain(error))
            await self._dialog.draft(text)

    def _deafened(self, why: str) -> None:
        self._listener = None
        self._ended("stopped listening", why)

    def _silenced(self, why: str) -> None:
        self._speaker = None
        self._ended("stopped speaking", why)

    def _ended(self, what: str, why: str) -> None:
        self._show()
        if why:
            self._seat.announce(e.Notice(f"{what}: {why}"))

    def _note(self, text: str) -> None:
        self._seat.announce(e.Noted(NAME, "info", text))

    def _show(self) -> None:
        listener, speaker, announce = self._listener, self._speaker, self._seat.announce
        speaking = bool(speaker and speaker.speaking)
        ears = [listener.state] if listener and not (speaking and listener.state == "listening") else []
        self.tags = ears + (["speaking" if speaking else "tts"] if speaker else [])
        announce(e.Touched())
        panel = None
        if listener and listener.manual:
            line, footer = PANEL[listener.state]
            panel = e.PanelDrawn(NAME, "Voice", (line,), footer)
        if panel != self._panel:
            announce(panel or e.PanelClosed(NAME))
            self._panel = panel
