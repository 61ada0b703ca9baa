"""Finds the one place in a file that an edit means, and words the replacement in that file's own style.

Text must match exactly, except for what a model cannot see or easily type: the kind of line ending, blanks at
the ends of lines, and tabs that it wrote as spaces. All of it is UTF-8 that is never decoded, so a stray byte
survives, and a large file is held only once.
"""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from actors.failures import ToolError
from zot.tools.diffs import Span
from zot.tools.lines import align, line_end, line_start, occurrences, split_lines
from zot.tools.nearest import nearest

MAX_COUNTED = 100
STRETCH = 1 << 16  # bytes for one search, as no other thread runs during it
_BLANK = b" \t"
_BLANKS = rb"[ \t]*+"

Place = tuple[int, int]
Indenter = Callable[[bytes], bytes]


def find_span(text: bytes, old: bytes, new: bytes) -> Span:
    old, new = old.replace(b"\r\n", b"\n"), new.replace(b"\r\n", b"\n")
    if not old:
        raise ToolError("oldText is empty; to make a file, use write")
    if old == new:
        raise ToolError("oldText and newText are the same")
    if places := list(itertools.islice(_exact(text, old), MAX_COUNTED)):
        start, end = _only(text, places)
        return start, end, _restyle(text, start, end, old, new, lambda indent: indent)
    styled = ((place, style) for place in _loose(text, old) if (style := _indenter(text, *place, old, new)))
    loose = dict(itertools.islice(styled, MAX_COUNTED))
    if not loose:
        raise ToolError(f"oldText was not found. {nearest(text, old)}")
    start, end = _only(text, list(loose))
    return start, end, _restyle(text, start, end, old, new, loose[start, end])


def _exact(text: bytes, old: bytes) -> Iterable[Place]:
    """Overlapping matches count too: `aa` in `aaa` is ambiguous."""
    if b"\n" in old and b"\r" in text:
        # A match that starts with a line's end takes the CR too, and is not counted again without it.
        return _search(text, old, rb"(?:\r\n|(?<!\r)\n)".join(map(re.escape, old.split(b"\n"))))
    return ((start, start + len(old)) for start in occurrences(text, old))


def _loose(text: bytes, old: bytes) -> Iterable[Place]:
    if not old.strip():
        return []
    *whole, last = old.split(b"\n")
    pattern = b"".join(_BLANKS + re.escape(line.strip(_BLANK)) + _BLANKS + rb"\r?\n" for line in whole)
    if last:  # blanks after it are outside the match, unless the model quoted some
        pattern += _BLANKS + re.escape(last.strip(_BLANK)) + (_BLANKS + rb"(?=\r?$)" if last[-1] in _BLANK else b"")
    if old[0] in _BLANK:
        return _search(text, old, rb"(?:^|(?<=\A\xef\xbb\xbf))" + pattern)
    return _search(text, old, rb"(?<![ \t\r])" + pattern if old.startswith(b"\n") else pattern.removeprefix(_BLANKS))


def _search(text: bytes, old: bytes, pattern: bytes) -> Iterator[Place]:
    """A pattern is slow, so it is tried only on the stretches that hold the most telling line of `old`."""
    lines = Counter(line.strip(_BLANK) for line in old.split(b"\n"))
    landmark = max(lines, key=lambda line: (bool(line), -lines[line], len(line)))
    height, done = old.count(b"\n"), 0
    while done < len(text) and (found := text.find(landmark, done)) >= 0:
        start, done = max(done, line_start(text, found, height)), line_end(text, found + STRETCH)
        search, end = re.compile(pattern, re.MULTILINE).search, line_end(text, done, height)
        while (match := search(text, start, end)) and match.start() < done:
            yield match.span()
            start = match.start() + 1


def _only(text: bytes, places: list[Place]) -> Place:
    if len(places) == 1:
        return places[0]
    starts = itertools.pairwise([0, *(start for start, _ in places[:8])])
    lines = ", ".join(str(n + 1) for n in itertools.accumulate(text.count(b"\n", *between) for between in starts))
    count = f"{len(places)}{' or more' * (len(places) == MAX_COUNTED)}"
    raise ToolError(f"oldText occurs {count} times (from lines {lines}); include more of the text around it")


def _indent(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip(_BLANK))]


def _indenter(text: bytes, start: int, end: int, old: bytes, new: bytes) -> Indenter | None:
    """How to turn the model's indentation into the file's. None unless it wrote tabs as spaces of a plain width."""
    pairs = zip(text[start:end].split(b"\n"), old.split(b"\n"), strict=True)
    indents = {(_indent(real), _indent(typed)) for real, typed in pairs if typed.strip()}
    if all(real == typed for real, typed in indents):
        return lambda indent: indent
    if text[line_start(text, start) : start].isspace() and not old.startswith(b"\n"):
        return None  # the model left out the first line's indentation, and perhaps as much of every line's
    real_indents, typed_indents = map(set, zip(*indents, strict=True))
    added = {_indent(line) for line in new.split(b"\n") if line.strip()} - typed_indents
    for width in (4, 8, 2) if b"\t" in real_indents | typed_indents else (4, 8):
        alike = all(real.expandtabs(width) == typed.expandtabs(width) for real, typed in indents)
        if alike and all(len(indent.expandtabs(width)) % width == 0 for indent in added):
            unit = b"\t" if b"\t" in b"".join(real_indents) else b" " * width
            return lambda indent: indent.expandtabs(width).replace(b" " * width, unit)
    return None


def _restyle(text: bytes, start: int, end: int, old: bytes, new: bytes, indenter: Indenter) -> bytes:
    """Lines that the edit leaves alone keep their very bytes. The others take the local ending and indentation."""
    if (nearby := text.find(b"\n", start)) < 0:
        nearby = text.rfind(b"\n")
    ending = b"\r\n" if nearby > 0 and text.startswith(b"\r", nearby - 1) else b"\n"
    real, typed, wanted = split_lines(text[start:end]), split_lines(old), split_lines(new)
    styled = [indenter(_indent(line)) + line.lstrip(_BLANK).replace(b"\n", ending) for line in wanted]
    if len(real) != len(typed):
        return b"".join(styled)
    for i, i_end, j, j_end in reversed(list(align(typed, wanted))):
        real[i:i_end] = styled[j:j_end]
    return b"".join(real)
