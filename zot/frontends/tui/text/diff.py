"""Unified diffs in colour, with line numbers in place of the hunks' headers."""

import re

from zot.frontends.tui.text.lines import Line, styled, wrap
from zot.frontends.tui.text.theme import FILL

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_STYLES = {"+": "added", "-": "removed"}


def render(diff: str, width: int) -> list[Line]:
    lines: list[Line] = []
    texts = diff.rstrip("\n").split("\n")
    hunks = {n: found for n, text in enumerate(texts) if (found := _HUNK.match(text))}
    digits = max((len(str(int(hunk[n]) + int(hunk[n + 1] or 1))) for hunk in hunks.values() for n in (1, 3)), default=0)
    old = new = due = 0  # the next line's numbers, and how many lines of both sides the hunk has left
    in_file = False
    for n, text in enumerate(texts):
        if hunk := hunks.get(n):
            old, new, due = int(hunk[1]), int(hunk[3]), int(hunk[2] or 1) + int(hunk[4] or 1)
            lines += [[("muted", "⋮".rjust(digits))]] * in_file
            in_file = True
        elif due > 0 and (mark := text[:1] or " ") in "+- ":
            lines += _numbered(f"{old if mark == '-' else new:{digits}}", mark, text[1:], width)
            old, new, due = old + (mark != "+"), new + (mark != "-"), due - 1 - (mark == " ")
        else:
            aside = text.startswith(("\\", "..."))
            lines += wrap(styled(text, "muted" if aside else "bold"), width, breaks="anywhere")
            in_file &= aside
    return lines


def tally(diff: str) -> Line:
    """Such as `+3 -1`, for the hunks of one file."""
    counts = {mark: diff.count(f"\n{mark}") for mark in "+-"}
    return [("success" if mark == "+" else "error", f" {mark}{number}") for mark, number in counts.items() if number]


def _numbered(number: str, mark: str, text: str, width: int) -> list[Line]:
    style = _STYLES.get(mark, "")
    fill = [(f"{style} {FILL}", "")] * bool(style)
    return [
        [*fill, (style or "muted", " " * (len(number) + 3) if n else f"{number} {mark} "), *row]
        for n, row in enumerate(wrap(styled(text, style), width - len(number) - 3, breaks="anywhere"))
    ]
