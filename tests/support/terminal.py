"""The real program on a pseudo-terminal, seen through an emulator."""

import os
import re
import struct
import sys
import threading
from contextlib import suppress

import pyte
import pytest

from tests.support.program import wait_until

if sys.platform != "win32":
    import fcntl
    import termios

ESC, ENTER, TAB, BACKSPACE = "\x1b[27u", "\r", "\t", "\x7f"
UP, DOWN, RIGHT, LEFT, PAGE_UP = "\x1b[A", "\x1b[B", "\x1b[C", "\x1b[D", "\x1b[5~"
EDITOR = "Ask anything"
# What pyte would misread: keyboard modes, and strings that are meant for the terminal alone.
_FOREIGN = re.compile(rb"\x1b\[[<>][\d;]*[um]|\x1b_.*?\x1b\\|\x1b\].*?\a", re.DOTALL)
_FRAME_BEGIN, _FRAME_END = b"\x1b[?2026h", b"\x1b[?2026l"


def ctrl(letter):
    return chr(ord(letter) & 0x1F)


def paste(text):
    return f"\x1b[200~{text}\x1b[201~"


class Terminal:
    """`words` are the program's arguments. It is ready for keys when this returns, unless `ready` is off."""

    def __init__(self, zot, *words, size=(100, 30), ready=True, argv=None):
        if sys.platform == "win32":
            pytest.skip("needs a pseudo-terminal")
        self._main, self._alternate = pyte.HistoryScreen(*size, history=100_000), pyte.Screen(*size)
        self._streams = {False: pyte.ByteStream(self._main), True: pyte.ByteStream(self._alternate)}
        self._paging, self.raw, self._fed = False, b"", 0
        self._lock, self.reading = threading.RLock(), threading.Lock()
        self.fd, self.theirs = os.openpty()
        self.modes_before = termios.tcgetattr(self.fd)  # macOS revokes the other end when the program exits
        self.resize(*size)
        zot.env |= {"TERM": "xterm-256color", "XTERM_VERSION": "1"}  # like xterm, pyte does not wrap lines anew
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.theirs)
        own = {"start_new_session": True, "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)}
        self.child = zot.spawn(argv or [zot.executable, *zot.flags, *words], **streams, **own)
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()
        zot.endings.append(self.hang_up)
        if ready:
            self.wait_for_keys()

    def wait_for_keys(self, times=1):
        self.until(lambda: self.raw.count(b"\x1b[?2004h") >= times)

    @property
    def paging(self):
        with self._lock:
            self._feed()
            return self._paging

    @property
    def lines(self):
        with self._lock:
            self._feed()
            return [line.rstrip() for line in (self._alternate if self._paging else self._main).display]

    @property
    def screen(self):
        return "\n".join(self.lines).rstrip()

    @property
    def text(self):
        """The scrollback, and then the screen."""
        with self._lock:
            screen = self.screen
            above = ("".join(row[x].data for x in range(self._main.columns)).rstrip() for row in self._main.history.top)
            return screen if self._paging else "\n".join((*above, screen))

    @property
    def draft(self):
        """What the editor holds: the rows above the last rule, back to its mark."""
        above = self.screen.rpartition("\n──")[0]
        text = above.rpartition("\n›")[2].replace("\n  ", "\n").removeprefix(" ")
        return "" if text.startswith(EDITOR[:4]) else text

    @property
    def status(self):
        return self.screen.rpartition("──\n")[2]

    @property
    def cursor(self):
        with self._lock:
            self._feed()
            return self._main.cursor.y, self._main.cursor.x

    def cell(self, text):
        """The first cell of the last place on screen that shows `text`."""
        with self._lock:
            row, line = max((n, line) for n, line in enumerate(self.lines) if text in line)
            return self._main.buffer[row][line.index(text)]

    def type(self, *keys):
        data = memoryview("".join(keys).encode())
        while data:
            data = data[os.write(self.fd, data) :]

    def send(self, line, until=None):
        self.type(paste(line), ENTER)
        if until:
            self.see(until)

    def until(self, condition):
        try:
            return wait_until(condition, 40)
        except AssertionError:
            raise AssertionError(f"waited in vain; the terminal shows:\n{self.text[-4_000:]}") from None

    def see(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def lose(self, text):
        self.until(lambda: text not in self.screen)

    def drafts(self, text):
        self.until(lambda: self.draft == text)

    def answer(self, keys, after=""):
        """Type at a question that nobody asked for, once it shows `after` and takes keys."""
        self.until(lambda: after in self.screen and "❯ 1  " in self.screen)
        before = len(self.raw)
        self.type(keys)
        self.until(lambda: len(self.raw) > before)

    def idle(self):
        self.lose(" stops")

    def resize(self, columns, rows):
        with self._lock:
            self._feed()
            for screen in (self._main, self._alternate):
                screen.resize(rows, columns)
            fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def exited(self):
        """The exit status, once the terminal is as it was found."""
        status = self.child.wait(40)
        self.until(self.is_restored)
        assert b"Traceback" not in self.raw and b"internal error" not in self.raw, self.text
        return status

    def is_restored(self):
        switches = ((b"[?2004h", b"[?2004l"), (b"[>5u", b"[<u"), (b"[?25l", b"[?25h"), (b"[?1049h", b"[?1049l"))
        undone = all(self.raw.rfind(on) <= self.raw.rfind(off) for on, off in switches)
        return undone and termios.tcgetattr(self.fd) == self.modes_before

    def hang_up(self):
        if self.fd is not None:
            fd, self.fd = self.fd, None
            with suppress(OSError):
                os.write(self.theirs, b" ")  # to wake the reader
            self._reader.join()
            os.close(self.theirs)
            os.close(fd)

    def heard(self, data):
        self.raw += data

    def _read(self):
        with suppress(OSError):
            while (fd := self.fd) is not None:
                with self.reading:
                    pass
                self.heard(os.read(fd, 1 << 16))

    def _feed(self):
        """Whole frames only, as a terminal that honours their marks would show."""
        raw = self.raw
        end = begin if (begin := raw.rfind(_FRAME_BEGIN)) > raw.rfind(_FRAME_END) else len(raw)
        fresh, self._fed = _FOREIGN.sub(b"", raw[self._fed : end]), max(end, self._fed)
        for piece in re.split(rb"(\x1b\[\?1049[hl])", fresh):
            if piece.startswith(b"\x1b[?1049"):
                self._paging = piece.endswith(b"h")
            else:
                self._streams[self._paging].feed(piece)
