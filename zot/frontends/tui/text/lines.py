"""Styled lines, measured in the terminal's cells."""

import functools
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from zot.text import inert

Span = tuple[str, str]  # names from the theme, and text without a line end
Line = list[Span]
Breaks = Literal["anywhere", "words", "prose"]  # prose leaves a long URL for the terminal to wrap, so it copies whole
_NARROW = re.compile("[ -\u02ff\u2010-\u2027\u2039\u203a\u2190-\u2199\u2500-\u25cf\u276f\u2800-\u28ff]*")


def clean(text: str) -> str:
    """Text that is as wide as it measures, and that the terminal will not obey."""
    return text if text.isprintable() else inert(text).replace("\t", "    ")


def cells(text: str) -> int:
    if _is_narrow(text):
        return len(text)
    from wcwidth import wcswidth

    return max(wcswidth(text), 0)


_cells_of_grapheme = functools.lru_cache(maxsize=8_192)(cells)


def width_of(line: Iterable[Span]) -> int:
    return sum(cells(text) for _, text in line)


def plain(line: Line) -> str:
    return "".join(text for _, text in line)


def styled(text: str, style: str = "") -> list[Line]:
    return [[(style, line)] for line in clean(text).split("\n")]


def single(text: str) -> str:
    return clean(text).replace("\n", " ")


def fit(text: str, start: int, width: int) -> int:
    """Where the row that begins at `start` is full. It holds one character at least."""
    width = max(width, 1)  # a margin can be wider than the window
    if _is_narrow(text[start : start + width + 1]):
        return min(start + width, len(text))
    from wcwidth import iter_graphemes

    used, at = 0, start
    for grapheme in iter_graphemes(text[start : start + 16 * (width + 1)]):
        if (used := used + _cells_of_grapheme(grapheme)) > width and at > start:
            break
        at += len(grapheme)
    return at


def rows(text: str, width: int, breaks: Breaks = "words") -> Iterator[tuple[int, int]]:
    """The start and end of each row of one line. A space at which it breaks belongs to the upper row."""
    start = 0
    while (end := fit(text, start, width)) < len(text):
        if breaks != "anywhere" and (space := text.rfind(" ", start, end + 1)) > start and text[start:space].strip():
            end = space + 1
        elif breaks == "prose" and "://" in text[start:end] and not (end := text.find(" ", end) + 1):
            break
        yield start, end
        start = end
    yield start, len(text)


def wrap(lines: Iterable[Line], width: int, breaks: Breaks = "words") -> list[Line]:
    wrapped: list[Line] = []
    for line in lines:
        if cells(text := plain(line)) <= width:
            wrapped.append(line)
        else:
            ends = ((start, start + len(text[start:end].rstrip(" "))) for start, end in rows(text, width, breaks))
            wrapped += _cut(line, ends)
    return wrapped


def clip(line: Line, width: int) -> Line:
    text = plain(line)
    if fit(text, 0, width) == len(text):
        return line
    end = fit(text, 0, width - 1)
    end *= cells(text[:end]) < width
    return [*next(_cut(line, [(0, end)])), ("muted", "…")]


def hang(first: Span, lines: Iterable[Line], rest: Span | None = None) -> list[Line]:
    """Put `first` before the first line, and `rest` or else as much space before the others."""
    indent = rest or ("", " " * cells(first[1]))
    return [[indent if n else first, *line] if line or rest or not n else [] for n, line in enumerate(lines)]


def spread(left: Line, right: Line, width: int) -> Line:
    """`right` at the right edge, and as much of `left` as fits."""
    left = clip(left, max(width - width_of(right) - 2, min(width, 12)))
    return clip([*left, ("", " " * max(width - width_of(left) - width_of(right), 2)), *right], width) if right else left


def _is_narrow(text: str) -> bool:
    """Whether each character surely takes one cell. Most text is such, and needs no tables loaded or looked up."""
    return text.isascii() or _NARROW.fullmatch(text) is not None


def _cut(line: Line, ranges: Iterable[tuple[int, int]]) -> Iterator[Line]:
    """The parts of `line` in each of the ascending `ranges` of characters."""
    index = offset = 0
    for start, end in ranges:
        part: Line = []
        while index < len(line) and offset < end:
            style, text = line[index]
            if piece := text[max(start - offset, 0) : end - offset]:
                part.append((style, piece))
            if offset + len(text) > end:
                break
            index, offset = index + 1, offset + len(text)
        yield part
