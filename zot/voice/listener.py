"""Turns what is said at the microphone into prompts, between the wake word and the stop word."""

import base64
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

import trio

from actors.mailbox import open_nursery
from zot.voice import cues
from zot.voice.engines import Whisper
from zot.voice.floor import Floor
from zot.voice.phrases import Phrases
from zot.voice.worker import open_worker
from zot.voice.workers import RATE, wav

log = logging.getLogger("zot.voice")
MAX_WAITING = 16  # phrases; a room can talk faster than a large model hears
MISSED = "Not heard, as it began while zot was speaking. Say it again."


class Listener:
    """A `manual` one records from `begin` to `end`, and has no wake or stop word."""

    def __init__(
        self, whisper: Whisper, floor: Floor, manual: bool, changed: Callable[[], None], note: Callable[[str], None]
    ) -> None:
        self._whisper, self._floor, self._changed, self._note = whisper, floor, changed, note
        table = whisper.table
        self.manual = manual
        self.wake_word, self.stop_word = ("", "") if manual else (table.wake_word, table.stop_word)
        self._phrases = Phrases(None if manual else table.silence_ms)
        self._post, self._posted = trio.open_memory_channel[bytes](MAX_WAITING)
        self._transcribing: trio.CancelScope | None = None
        self._asleep, self._dropped = bool(self.wake_word), False
        self._ending = False
        self._shown = ""

    @property
    def state(self) -> str:
        if self._asleep:
            return "asleep"
        if self._phrases.begun:
            return "recording" if self.manual else "hearing"
        return "transcribing" if self._transcribing else "voice" if self.manual else "listening"

    def begin(self) -> None:
        self._phrases.begin()
        self._update()

    def end(self) -> None:
        """The last word may be in the frame that is on its way."""
        self._ending = True

    def drop(self) -> None:
        """Forget what is being said or transcribed."""
        self._dropped, self._ending = self._phrases.begun, False
        self._phrases.miss(self._phrases.begun)
        with suppress(trio.WouldBlock):
            while True:
                self._posted.receive_nowait()
        if self._transcribing:
            self._transcribing.cancel()
        self._update()

    async def run(
        self, deliver: Callable[[str], Awaitable[None]], task_status: trio.TaskStatus[None] = trio.TASK_STATUS_IGNORED
    ) -> None:
        """It has started once the microphone is open. It returns on a stop word, if there is no wake word."""
        try:
            async with open_nursery() as nursery:
                nursery.start_soon(self._record, task_status)
                await self._recognise(deliver)
                nursery.cancel_scope.cancel()
        finally:
            self._floor.hear(talking=False)

    async def _record(self, task_status: trio.TaskStatus[None]) -> None:
        async with open_worker("microphone", self._whisper.home, device=self._whisper.table.device) as microphone:
            await microphone.receive()
            task_status.started()
            while True:
                message = await microphone.receive()
                if self._floor.deaf and not self.manual:
                    self._phrases.miss(message["speech"])
                else:
                    self._hear(base64.b64decode(message["frame"]), message["speech"])
                self._update()

    def _hear(self, frame: bytes, speech: bool) -> None:
        phrase = self._phrases.feed(frame, speech)
        if self._ending:
            phrase, self._ending = phrase or self._phrases.end() or None, False
        if phrase:
            log.debug("%.1f s of speech, at up to %.0f%% of full volume", len(phrase) / 2 / RATE, _peak(phrase) * 100)
            try:
                self._post.send_nowait(phrase)
            except trio.WouldBlock:
                self._note("Not heard, as Whisper is far behind. Choose a smaller model.")
        elif phrase is not None and not (self._dropped or self._asleep):
            self._note(MISSED)
        self._dropped &= phrase is None

    async def _recognise(self, deliver: Callable[[str], Awaitable[None]]) -> None:
        while True:
            with trio.CancelScope() as scope:  # only the end of its process stops Whisper
                async with self._whisper.open(self.wake_word) as transcribe:
                    async for phrase in self._posted:
                        self._transcribing = scope
                        self._update()
                        try:
                            text = await transcribe(wav(phrase, RATE))
                        finally:
                            self._transcribing = None
                        log.debug("heard %r", text)
                        if (prompt := self._prompt_in(text)) is None:
                            return
                        self._update()
                        if prompt:
                            await deliver(prompt)
            self._update()

    def _prompt_in(self, text: str) -> str | None:
        """None is for the end of listening."""
        if not text and self.manual:
            self._note("No words were heard. Is the microphone muted?")
        rest = cues.after(self.wake_word, text) if self.wake_word else None
        if self._asleep and rest is None:
            return ""
        if self.stop_word and cues.is_only(self.stop_word, rest or text):
            self._asleep = True
            return "" if self.wake_word else None
        if self._asleep or (rest is not None and cues.is_only(self.wake_word, text)):
            text, self._asleep = rest or "", False
        return text  # once awake, words that only sound like the wake word must stay in the prompt

    def _update(self) -> None:
        self._floor.hear(talking=self._phrases.begun and not self._asleep)
        if self._shown != self.state:
            self._shown = self.state
            self._changed()


def _peak(samples: bytes) -> float:
    return max(memoryview(samples).cast("h")[::16]) / 32_768
