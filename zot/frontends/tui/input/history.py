"""What was typed before, in this run and in earlier ones."""

import json
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from zot.config.home import make_private_folder, private_opener, save_private
from zot.fields import text_at
from zot.text import decode, json_line

KEPT_BYTES = 2 * 1024 * 1024  # when the file has grown to twice this
MAX_STORED = 100_000  # characters of one entry; a longer one is remembered until zot exits


class History:
    def __init__(self, path: Path, *, saves: bool = True) -> None:
        self._path, self._saves = path, saves
        self._back = 0  # how far the editor has gone

    @cached_property
    def entries(self) -> list[str]:
        """Oldest first, and each only once."""
        found = []
        with suppress(OSError):
            for line in decode(self._path.read_bytes()).split("\n"):
                with suppress(ValueError, RecursionError):
                    found.append(text_at(json.loads(line), "text"))
        return list(filter(None, dict.fromkeys(reversed(found))))[::-1]

    def add(self, text: str) -> None:
        self._back = 0
        if not text.strip() or self.entries[-1:] == [text]:
            return
        self.entries = [*(entry for entry in self.entries if entry != text), text]
        if self._saves and len(text) <= MAX_STORED:
            with suppress(OSError):  # a full disk is the session's to report
                self._store(json_line({"text": text}))

    def step(self, draft: str, back: bool) -> str | None:
        """The entry before or after the one that is shown. A draft becomes the last entry, rather than be lost."""
        if draft.strip() and not (self._back and draft == self.entries[-self._back]):
            if not back:
                return None
            self.add(draft)
            self._back = 1
        if not 0 <= (to := self._back + (1 if back else -1)) <= len(self.entries):
            return None
        self._back = to
        return self.entries[-to] if to else ""

    def _store(self, line: bytes) -> None:
        make_private_folder(self._path.parent)
        with open(self._path, "a+b", opener=private_opener) as file:
            file.seek(max(file.tell() - 1, 0))
            torn = file.read(1) not in b"\n"
            size = file.tell() + file.write(b"\n" * torn + line)
        if size > 2 * KEPT_BYTES:
            save_private(self._path, self._path.read_bytes()[-KEPT_BYTES:].partition(b"\n")[2])
