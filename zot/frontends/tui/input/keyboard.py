"""All that reading keys needs to know about the system."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

import trio

from zot.frontends.tui.input.keys import Key

if TYPE_CHECKING:
    from zot.frontends.tui.input.decoding import Decoder

if sys.platform == "win32":
    from prompt_toolkit.input.win32 import Win32Input
    from prompt_toolkit.keys import Keys

    from zot.frontends.tui.input.decoding import PASTE_END, PASTE_START

    class Source:
        def __init__(self) -> None:
            self._input = Win32Input()

        @contextmanager
        def raw(self) -> Iterator[None]:
            import ctypes

            kernel, mode, understands_sequences = ctypes.windll.kernel32, ctypes.c_ulong(), 0x0004
            kernel.GetConsoleMode(screen := kernel.GetStdHandle(-11), ctypes.byref(mode))
            kernel.SetConsoleMode(screen, mode.value | understands_sequences)
            kernel.SetConsoleOutputCP(65001)  # UTF-8
            with self._input.raw_mode():
                yield

        async def wait(self) -> None:
            await trio.lowlevel.WaitForSingleObject(self._input.handle.value)

        def read(self) -> str:
            presses = self._input.read_keys()
            return "".join(
                PASTE_START + p.data + PASTE_END if p.key == Keys.BracketedPaste else p.data for p in presses
            )

else:
    import codecs
    import select
    import termios
    import tty
    from contextlib import suppress

    def _has_input() -> bool:
        return bool(select.select([0], [], [], 0)[0])

    class Source:
        def __init__(self) -> None:
            self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

        @contextmanager
        def raw(self) -> Iterator[None]:
            """This comes before the first frame, so it cannot wait for prompt-toolkit to load."""
            usual, raw = termios.tcgetattr(0), termios.tcgetattr(0)
            raw[tty.IFLAG] &= ~(termios.IXON | termios.ICRNL | termios.INLCR | termios.IGNCR)
            raw[tty.LFLAG] &= ~(termios.ECHO | termios.ICANON | termios.IEXTEN | termios.ISIG)
            raw[tty.CC][termios.VMIN] = 1
            termios.tcsetattr(0, termios.TCSANOW, raw)
            try:
                yield
            finally:
                with suppress(termios.error):  # the terminal is gone
                    termios.tcsetattr(0, termios.TCSANOW, usual)

        async def wait(self) -> None:
            try:
                await trio.lowlevel.wait_readable(0)
            except OSError:  # macOS's kqueue refuses /dev/tty, as in `zot </dev/tty`
                while not _has_input():  # noqa: ASYNC110
                    await trio.sleep(0.01)

        def read(self) -> str:
            """Raises `EOFError` or `OSError` once the terminal is gone."""
            if not _has_input():  # an editor has taken it meanwhile
                return ""
            if not (data := os.read(0, 1 << 16)):
                raise EOFError
            return self._decoder.decode(data)


class Keyboard:
    def __init__(self) -> None:
        self.source = Source()
        self.lock = trio.Lock()  # whoever holds it keeps zot from reading

    @cached_property
    def _decoder(self) -> Decoder:
        from zot.frontends.tui.input.decoding import Decoder

        return Decoder()

    async def keys(self) -> list[Key]:
        """The first call is slow: it loads prompt-toolkit."""
        with trio.move_on_after(self._decoder.patience) as pause:
            await self.source.wait()
        async with self.lock:
            return self._decoder.feed(self.source.read(), paused=pause.cancelled_caught)
