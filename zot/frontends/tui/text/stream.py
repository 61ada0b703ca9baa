"""Markdown that is still being written: which of its lines are final, and how the rest looks for now.

However the text is split, the final lines are those of `markdown.render`. Source is dropped a line at a time, so the
work for each frame does not grow with the reply.
"""

import copy

from zot.frontends.tui.text import blocks, inline
from zot.frontends.tui.text.blocks import Block
from zot.frontends.tui.text.lines import Line
from zot.frontends.tui.text.markdown import Painter

KEPT = 3  # rows of a line that is not whole yet, before its first rows are let go
GLIMPSE = 8_000  # characters; of such a line, twice so many at most are laid out for a frame


class Stream:
    def __init__(self, style: str = "") -> None:
        self.tail: list[Line] = []  # as of the last `advance`
        self._style, self._reader, self._painter = style, blocks.Reader(), Painter(style)
        self._unread: list[str] = []
        self._fresh = False
        self._shown = self._width = 0  # rows of the open line that were let go, and the width that they had

    def feed(self, text: str) -> None:
        self._unread.append(text)
        self._fresh = True

    def advance(self, width: int) -> list[Line]:
        """The lines that have become final."""
        if not self._fresh and (self._shown or width == self._width):
            return []
        *whole, partial = "".join(self._unread).split("\n")
        self._unread, self._fresh = [partial], False
        final: list[Line] = []
        if whole and self._shown:
            final, self._shown = self._paint([whole.pop(0)], self._width)[self._shown :], 0
        self._width = self._width if self._shown else width
        return final + self._paint(whole, width) + self._look_ahead(partial)

    def finish(self, width: int) -> list[Line]:
        final = self.advance(width)
        self.feed("\n" * any(self._unread))
        return final + self.advance(width) + self._painter.paint(self._reader.finish(), width)

    def _paint(self, lines: list[str], width: int) -> list[Line]:
        return self._painter.paint((block for line in lines for block in self._reader.read(line)), width)

    def _look_ahead(self, partial: str) -> list[Line]:
        """Lay out the tail. Return those of its rows that nothing to come can change."""
        start = max(len(partial) // GLIMPSE - 1, 0) * GLIMPSE  # in steps, so that rows stay put
        self.tail = self._sketch(self._try(partial[start:]))[0 if start else self._shown :]
        if start or len(self.tail) <= KEPT:
            return []
        found = self._try(partial.rpartition(" ")[0])
        if not (found and all(block.kind == "text" for block in found) and _is_settled(found[-1].text)):
            return []
        final = self._sketch(found)[self._shown : -1]
        self._shown, self.tail = self._shown + len(final), self.tail[len(final) :]
        return final

    def _try(self, partial: str) -> list[Block]:
        reader = copy.copy(self._reader)
        return [*(reader.read(partial) if partial.strip(" `~") else ()), *reader.finish()]

    def _sketch(self, found: list[Block]) -> list[Line]:
        return Painter(self._style).paint((block._replace(language="") for block in found), self._width)


def _is_settled(text: str) -> bool:
    """Whether a line that starts so will head no table, and has no markup open."""
    return len(text) >= blocks.FIRST_CELL and "|" not in text[: blocks.FIRST_CELL] and inline.is_closed(text)
