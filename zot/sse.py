"""Server-sent events: bytes in, the data of each event out."""

import re
from codecs import BOM_UTF8

from actors.failures import ModelError

MAX_EVENT = 32 * 1024 * 1024
_ONE_EVENT = re.compile(rb"(?:event: [\w.]+\n)?data: (.+)\n\n")


class EventReader:
    """Lines end at CR, LF or CRLF and nowhere else. Event names are ignored, as their data tells as much."""

    def __init__(self, last_id: str = "", retry: float = 1) -> None:
        self.last_id, self.retry = last_id, retry  # where to take up a broken stream, and after how many seconds
        self._id = last_id  # counts once its event is whole
        self._line = bytearray()
        self._data: list[bytes] = []
        self._size = 0  # of the event so far
        self._after_cr = False

    def feed(self, chunk: bytes) -> list[str]:
        if not (self._size or self._after_cr) and (whole := _ONE_EVENT.fullmatch(chunk)) and b"\r" not in chunk:
            return [whole[1].decode(errors="replace")]  # how nearly all deltas come, at a third of the cost
        lines = (chunk.removeprefix(b"\n") if self._after_cr else chunk).splitlines(keepends=True)
        self._after_cr = chunk.endswith(b"\r") if chunk else self._after_cr
        events = []
        for line in lines:
            self._size += len(line)
            if line[-1] not in b"\r\n":
                self._line += line
                break
            if self._line:
                line, self._line = bytes(self._line) + line, bytearray()
            line = line.removeprefix(BOM_UTF8)
            if line.startswith(b"data:"):
                self._data.append(line[5:].rstrip(b"\r\n").removeprefix(b" "))
            elif line[0] in b"\r\n":
                if data := b"\n".join(self._data):
                    events.append(data.decode(errors="replace"))
                self._data, self._size, self.last_id = [], 0, self._id
            elif line[0] in b"ir":
                self._note(line)
        if self._size > MAX_EVENT:
            raise ModelError(f"the server sent an event of more than {MAX_EVENT >> 20} MiB", "final")
        return events

    def _note(self, line: bytes) -> None:
        name, _, value = line.rstrip(b"\r\n").partition(b":")
        value = value.removeprefix(b" ")
        if name == b"id":
            self._id = value.decode(errors="replace")
        elif name == b"retry" and value.isdigit():
            self.retry = float(value) / 1000
