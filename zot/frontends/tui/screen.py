"""Makes the bytes of each frame: finished lines go to the scrollback, and below them only changed rows are drawn.

A frame is one write, marked as one update, so nothing flickers. The cursor's place is never asked for: every move is
relative to where the last frame left it.
"""

import os
from collections.abc import Sequence

from actors.values import frozen
from zot.frontends.tui.text.lines import Line, width_of
from zot.frontends.tui.text.theme import Theme

# Bracketed paste, and two ways to be told shift+enter: Kitty's and xterm's. A terminal that misreads the last two
# takes them for a style or prints a letter, so each is tidied up after.
MODES_ON = "\x1b[?2004h\x1b[>5u\x1b[>4;1m\x1b[m"
MODES_OFF = "\x1b[?2004l\x1b[<u\x1b[>4m\x1b[m\r\x1b[2K\x1b[?25h"
CLEAR = "\x1b[H\x1b[2J"
_BEGIN, _END = "\x1b[?2026h\x1b[?25l", "\x1b[?2026l"
_WRAP_OFF, _WRAP_ON = "\x1b[?7l", "\x1b[?7h"
_ERASE_ROW = "\x1b[2K"
_ERASE_DOWN = "\x1b[2K\x1b[C\x1b[J\r"  # from the first column of the top row, tmux would copy all to its history
# Kitty loses the cursor's place when it wraps rows below it anew. Rows from a shell prompt's mark on, it leaves for the
# program to draw. Deleting the row is the way to be rid of the mark.
_MARK, _UNMARK = "\x1b]133;A\x1b\\", "\x1b[M"
_ALTERNATE_ON, _ALTERNATE_OFF = "\x1b[?1049h", "\x1b[?1049l"

Cursor = tuple[int, int]  # row and column


@frozen
class View:
    lines: Sequence[Line]
    cursor: Cursor | None = None  # None hides it


class Screen:
    def __init__(self) -> None:
        self.theme = Theme()
        self._rows: list[tuple[str, int]] = []  # as drawn, each with its width
        self._cursor = (0, 0)
        self._width = 0
        self._paging = self._spoiled = False
        self._marks = os.environ.get("TERM") == "xterm-kitty"
        self._rewraps = not (self._marks or os.environ.get("XTERM_VERSION") or os.environ.get("TERM") == "linux")

    def frame(self, finished: Sequence[Line], view: View, width: int) -> str:
        out = [_BEGIN, self._leave_pager(), self._to_top(width)]
        if finished or self._spoiled or width != self._width or not (self._rows and view.lines):
            out += _UNMARK * self._marks, _ERASE_DOWN, *(self.theme.paint(line) + "\r\n" for line in finished)
            out.append(_MARK * (self._marks and bool(view.lines)))
            self._rows, self._spoiled = [], False
        rows = [(self.theme.paint(line), width_of(line)) for line in view.lines] or [("", 0)]
        changes = (_ERASE_ROW + row[0] if [row] != self._rows[n : n + 1] else "" for n, row in enumerate(rows))
        out += _WRAP_OFF, "\r\n".join(changes), _WRAP_ON, "\r"
        bottom = len(rows) - 1
        if len(rows) < len(self._rows):
            out += "\n", _ERASE_DOWN
            bottom += 1
        self._rows, self._width, self._cursor = rows, width, view.cursor or (0, 0)
        out += _move(bottom - self._cursor[0], "A"), _move(self._cursor[1], "C"), "\x1b[?25h" * bool(view.cursor), _END
        return "".join(out)

    def last_frame(self, finished: Sequence[Line], width: int) -> str:
        """What is finished, with nothing below it. The next frame starts afresh."""
        last, self._rows = self.frame(finished, View([]), width), []
        return last

    def page(self, view: View, width: int) -> str:
        """Fill the alternate screen. The next `frame` leaves it."""
        rows = (f"\x1b[{n}H{_ERASE_ROW}{self.theme.paint(line)}" for n, line in enumerate(view.lines, 1))
        cursor = f"\x1b[{view.cursor[0] + 1};{view.cursor[1] + 1}H\x1b[?25h" if view.cursor else ""
        behind = View([[("", " ")]])  # nothing for a resize to wrap; but Kitty drops a last row that is quite empty
        entering = "" if self._paging else self.frame([], behind, width).removesuffix(_END) + _ALTERNATE_ON
        self._paging = True
        return "".join((entering or _BEGIN, _WRAP_OFF, *rows, _WRAP_ON, cursor, _END))

    def resized(self) -> None:
        """A terminal may drop rows as it shrinks, so all are drawn again."""
        self._spoiled = True

    def _leave_pager(self) -> str:
        leaving, self._paging = _ALTERNATE_OFF * self._paging, False
        return leaving

    def _to_top(self, width: int) -> str:
        """In a window that has narrowed, most terminals have wrapped the rows anew."""
        row, column = self._cursor
        if self._rewraps and width < self._width:
            row = sum(max(-(-size // width), 1) for _, size in self._rows[:row]) + max(column - 1, 0) // width
        return "\r" + _move(row, "A")


def _move(steps: int, direction: str) -> str:
    return f"\x1b[{steps}{direction}" if steps > 0 else ""
