"""Text with a cursor: how keys change it, and how it is laid out. Only what is near the cursor is ever looked at."""

from collections import deque

from zot.frontends.tui.input.keys import EDITING, PASTE, TEXT, Key
from zot.frontends.tui.screen import View
from zot.frontends.tui.text.lines import Line, Span, cells, fit, hang, rows
from zot.text import inert

NEAR = 4_096  # characters
MAX_UNDO, MAX_UNDO_SIZE = 100, 20_000_000  # steps, and characters in all of them


class Field:
    def __init__(self, text: str = "", *, one_line: bool = False, secret: bool = False) -> None:
        self.text, self.cursor = "", 0
        self._one_line, self._secret = one_line, secret
        self._earlier = deque[tuple[str, int]](maxlen=MAX_UNDO)
        self._last = ""  # action
        self._width, self._top = 80, 0
        self.replace(text)

    def replace(self, text: str, start: int = 0, end: int | None = None) -> None:
        """Put `text` in place of a range, by default of all. The cursor goes to its end."""
        self._remember(self.text, self.cursor)
        text = inert(text.replace("\r\n", "\n").replace("\r", "\n"))
        text = text.strip("\n").replace("\n", " ") if self._one_line else text
        self.text = self.text[:start] + text + (self.text[end:] if end is not None else "")
        self.cursor, self._last = start + len(text), ""

    def insert(self, text: str) -> None:
        self.replace(text, self.cursor, self.cursor)

    def press(self, key: Key) -> bool:
        """Return whether the key was one for editing."""
        last, action = self._last, key.action
        if key.name in (TEXT, PASTE):
            self.insert(key.text)
            if last == key.name == TEXT and key.text != " ":
                self._earlier.pop()  # a word is undone as one
        elif action == "undo":
            self.text, self.cursor = self._earlier.pop() if self._earlier else (self.text, self.cursor)
        elif action in ("backward-char", "forward-char"):  # unlike readline's, these cross line ends
            self.cursor = min(max(self.cursor + (1 if action == "forward-char" else -1), 0), len(self.text))
        elif action in EDITING:
            from zot.frontends.tui.input.readline import edit

            before = self.text, self.cursor
            self.text, self.cursor = edit(action, *before, repeated=action == last)
            if self.text != before[0]:
                self._remember(*before)
        else:
            return False
        self._last = action or key.name
        return True

    def move(self, step: int) -> bool:
        """Go a row up or down. Return whether there was one."""
        near, at = self._rows()
        if not 0 <= at + step < len(near):
            return False
        column, (start, end) = cells(self._shown(near[at][0], self.cursor)), near[at + step]
        wraps = end < len(self.text) and self.text[end] != "\n"
        self.cursor = start + (fit(self._shown(start, end - wraps), 0, column) if column else 0)
        return True

    def view(self, mark: Span, width: int, height: int, placeholder: str = "") -> View:
        self._width = max(width - cells(mark[1]) - 1, 1)
        near, at = self._rows()
        top = sum(start < self._top for start, _ in near)
        top = max(min(top, at, len(near) - height), at - height + 1, 0)
        self._top = near[top][0]
        lines: list[Line] = [[("", self._shown(*row))] for row in near[top : top + height]]
        marked = hang(mark, lines if self.text else [[("muted", placeholder)]])
        if self._top:
            marked[0][0] = "muted", "↑".ljust(cells(mark[1]))
        if top + height < len(near):
            marked[-1][0] = "muted", "↓".ljust(cells(mark[1]))
        return View(marked, (at - top, cells(mark[1]) + cells(self._shown(near[at][0], self.cursor))))

    def _remember(self, text: str, cursor: int) -> None:
        while self._earlier and sum(len(each) for each, _ in self._earlier) > MAX_UNDO_SIZE:
            self._earlier.popleft()
        self._earlier.append((text, cursor))

    def _shown(self, start: int, end: int) -> str:
        return "•" * (end - start) if self._secret else self.text[start:end].replace("\t", " ")

    def _rows(self) -> tuple[list[tuple[int, int]], int]:
        """The rows around the cursor, and which of them holds it."""
        at = max(self.cursor // NEAR - 1, 0) * NEAR  # in steps, so that rows stay put as the cursor moves
        near = []
        for line in self.text[at : self.cursor + NEAR].split("\n"):
            near += [(at + start, at + end) for start, end in rows(self._shown(at, at + len(line)), self._width)]
            at += len(line) + 1
        return near, sum(start <= self.cursor for start, _ in near) - 1
