"""Whisper and Piper, as zot uses them. Cancelling any of this ends its process."""

import base64
import string
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from pathlib import Path

from zot import extras
from zot.dialog import Dialog
from zot.voice.models import piper_file, whisper_folder
from zot.voice.settings import Hearing, Speaking
from zot.voice.worker import Worker, open_worker

Transcriber = Callable[[bytes], Awaitable[str]]  # takes a sound file; raises `Refused` if it is none, or too long


def require() -> None:
    extras.require("voice", "faster_whisper", "piper", "sounddevice")


def _hint(wake_word: str) -> str:
    """Whisper takes this for what was said just before. If it ended in the wake word, Whisper would often leave that
    out as a repeat. So it shows the word opening sentences, in no particular language."""
    return "{0}, 1, 2, 3. {0}, OK.".format(string.capwords(wake_word)) if wake_word else ""


class Whisper:
    def __init__(self, home: Path, table: Hearing, folder: Path) -> None:
        self.home, self.table, self._folder = home, table, folder

    @classmethod
    async def fetch(cls, home: Path, table: Hearing, dialog: Dialog | None) -> Whisper:
        require()
        return cls(home, table, await whisper_folder(table.model, home, dialog))

    @asynccontextmanager
    async def open(self, wake_word: str = "") -> AsyncIterator[Transcriber]:
        """Loads the model, which will lean to the spelling of `wake_word`."""

        async def transcribe(recording: bytes) -> str:
            worker.send(recording=base64.b64encode(recording).decode())
            return str((await worker.receive())["text"])

        settings = {"model": str(self._folder), "language": self.table.language.lower(), "hint": _hint(wake_word)}
        async with open_worker("recogniser", self.home, **settings) as worker:
            await worker.receive()
            yield transcribe

    async def transcribe(self, recording: bytes) -> str:
        async with self.open() as transcribe:
            return await transcribe(recording)


class Piper:
    def __init__(self, home: Path, table: Speaking, file: Path) -> None:
        self.home, self.table, self._file = home, table, file

    @classmethod
    async def fetch(cls, home: Path, table: Speaking, dialog: Dialog | None) -> Piper:
        require()
        return cls(home, table, await piper_file(table.model, home, dialog))

    def open(self, device: str | None) -> AbstractAsyncContextManager[Worker]:
        """One speech. See `workers/speaker.py`."""
        return open_worker("speaker", self.home, model=str(self._file), speed=self.table.speed, device=device)

    async def record(self, sentences: Iterable[str]) -> str:
        """A WAV file, in base64."""
        async with self.open(None) as worker:
            for line in (*sentences, ""):
                worker.send(line=line)
            return str((await worker.receive())["wav"])
