"""Finds the one place in a file that an edit means, and words the replacement in that file's own style.

Text must match exactly, except for what a model cannot see or easily type: the kind of line ending, blanks at
the ends of lines, and tabs that it wrote as spaces.
"""

import difflib
import heapq
import itertools
import re
from collections.abc import Callable, Iterable, Iterator

from actors.failures import ToolError
from zot.tools.diffs import Span, split_lines

MAX_COUNTED = 100
MAX_HINT_LINES, MAX_HINT_WIDTH = 40, 300


def find_span(text: str, old: str, new: str) -> Span:
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if not old:
        raise ToolError("oldText is empty; to make a file, use write")
    if old == new:
        raise ToolError("oldText and newText are the same")
    if "\ufffd" in new and "\ufffd" not in text and re.search("[\udc80-\udcff]", text):
        raise ToolError("U+FFFD stands for a byte that is not UTF-8; keep it out of the edit, so that the byte stays")
    if places := list(itertools.islice(_exact(text, old), MAX_COUNTED)):
        start, end = _only(text, places)
        return start, end, _restyle(text, start, end, old, new, lambda indent: indent)
    styled = ((place, style) for place in _loose(text, old) if (style := _indenter(text, *place, old, new)))
    loose = dict(itertools.islice(styled, MAX_COUNTED))
    if not loose:
        raise ToolError(f"oldText was not found. {_nearest(text, old)}")
    start, end = _only(text, list(loose))
    return start, end, _restyle(text, start, end, old, new, loose[start, end])


def _exact(text: str, old: str) -> Iterable[tuple[int, int]]:
    if "\n" in old and "\r" in text:
        # A match that starts with a line's end takes the CR too, and is not counted again without it.
        return _search(text, r"(?:\r\n|(?<!\r)\n)".join(map(re.escape, old.split("\n"))))
    return _search(text, re.escape(old))


def _loose(text: str, old: str) -> Iterable[tuple[int, int]]:
    if not old.strip():
        return []
    *whole, last = old.split("\n")
    pattern = "".join(r"[ \t]*+" + re.escape(line.strip(" \t")) + r"[ \t]*+\r?\n" for line in whole)
    if last:  # blanks after it are outside the match, unless the model quoted some
        pattern += r"[ \t]*+" + re.escape(last.strip(" \t")) + (r"[ \t]*+(?=\r?$)" if last[-1] in " \t" else "")
    if old[0] in " \t":
        return _search(text, r"(?:^|(?<=\A\ufeff))" + pattern)
    return _search(text, pattern.removeprefix(r"[ \t]*+") if old[0] != "\n" else r"(?<![ \t\r])" + pattern)


def _search(text: str, pattern: str) -> Iterator[tuple[int, int]]:
    """Overlapping matches count too: `aa` in `aaa` is ambiguous."""
    search, at = re.compile(pattern, re.MULTILINE).search, 0
    while match := search(text, at):
        yield match.span()
        at = match.start() + 1


def _only(text: str, places: list[tuple[int, int]]) -> tuple[int, int]:
    if len(places) == 1:
        return places[0]
    lines = ", ".join(str(text.count("\n", 0, start) + 1) for start, _ in places[:8])
    count = f"{len(places)}{' or more' * (len(places) == MAX_COUNTED)}"
    raise ToolError(f"oldText occurs {count} times (from lines {lines}); include more of the text around it")


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _indenter(text: str, start: int, end: int, old: str, new: str) -> Callable[[str], str] | None:
    """How to turn the model's indentation into the file's. None unless it wrote tabs as spaces of a plain width."""
    pairs = zip(text[start:end].split("\n"), old.split("\n"), strict=True)
    indents = {(_indent(real), _indent(typed)) for real, typed in pairs if typed.strip()}
    if all(real == typed for real, typed in indents):
        return lambda indent: indent
    if text[text.rfind("\n", 0, start) + 1 : start].isspace() and old[0] != "\n":
        return None  # the model left out the first line's indentation, and perhaps as much of every line's
    real_indents, typed_indents = map(set, zip(*indents, strict=True))
    added = {_indent(line) for line in new.split("\n") if line.strip()} - typed_indents
    for width in (4, 8, 2) if "\t" in real_indents | typed_indents else (4, 8):
        alike = all(real.expandtabs(width) == typed.expandtabs(width) for real, typed in indents)
        if alike and all(len(indent.expandtabs(width)) % width == 0 for indent in added):
            unit = "\t" if "\t" in "".join(real_indents) else " " * width
            return lambda indent: indent.expandtabs(width).replace(" " * width, unit)
    return None


def _restyle(text: str, start: int, end: int, old: str, new: str, indenter: Callable[[str], str]) -> str:
    """Lines that the edit leaves alone keep their very bytes. The others take the local ending and indentation."""
    if (nearby := text.find("\n", start)) < 0:
        nearby = text.rfind("\n")
    ending = "\r\n" if nearby > 0 and text[nearby - 1] == "\r" else "\n"
    real, typed, wanted = split_lines(text[start:end]), split_lines(old), split_lines(new)
    lines = [indenter(_indent(line)) + line.lstrip(" \t").replace("\n", ending) for line in wanted]
    if len(real) == len(typed):
        for i, j, size in difflib.SequenceMatcher(None, typed, wanted).get_matching_blocks():
            lines[j : j + size] = real[i : i + size]
    return "".join(lines)


def _nearest(text: str, old: str) -> str:
    """The real lines most like `old`. Shared words make a short list, and a closer comparison picks from it."""
    lines, height = text.split("\n"), old.strip("\n").count("\n") + 1
    find_words = re.compile(r"\w+").findall
    words = set(find_words(old))
    scores = [5 * len(words.intersection(found := set(find_words(line)))) - len(found) for line in lines]
    totals = [0, *itertools.accumulate(scores)]
    starts = range(max(1, len(lines) - height + 1))
    likely = heapq.nlargest(20, starts, key=lambda n: totals[min(n + height, len(lines))] - totals[n])

    def likeness(n: int) -> float:
        real = " ".join("\n".join(lines[n : n + height])[:2_000].split())
        return difflib.SequenceMatcher(None, real, " ".join(old[:2_000].split())).ratio()

    best = max(likely, key=likeness)
    if likeness(best) < 0.3 and not words.intersection(find_words(lines[best])):
        return "Nothing like it is in the file; read the file again."
    first = max(0, best - 1)
    shown = lines[first : best + min(height + 1, MAX_HINT_LINES)]
    quote = "\n".join(line.rstrip("\r")[:MAX_HINT_WIDTH] for line in shown).encode(errors="replace").decode()
    return f"The nearest lines, from line {first + 1}:\n{quote}"
