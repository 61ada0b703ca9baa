"""Unified diffs of UTF-8 text, whose cost follows the size of the change, not of the file."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence

from zot.tools.lines import Gap, align, line_end, line_start, split_lines

CONTEXT = 3
MAX_SHOWN, MAX_WIDTH = 400, 500  # lines, and characters a line
LEAD = 100  # bytes that are shown before a change deep in a long line

Span = tuple[int, int, bytes]  # replace text[start:end] with this


def splice(text: bytes, spans: Sequence[Span], start: int = 0, end: int | None = None) -> bytes:
    """`text[start:end]` with the ordered `spans` replaced."""
    view, pieces = memoryview(text), list[bytes | memoryview]()
    for span_start, span_end, replacement in spans:
        pieces += view[start:span_start], replacement
        start = span_end
    return b"".join([*pieces, view[start:end]])


def unified(text: bytes, spans: Sequence[Span]) -> str:
    """The hunks that the ordered `spans` make in `text`, cut to a size that can be shown."""
    lines = list(itertools.islice(_hunks(text, spans), MAX_SHOWN + 1))
    return "\n".join([*lines[:MAX_SHOWN], "... (the diff goes on)"] if len(lines) > MAX_SHOWN else lines)


def _hunks(text: bytes, spans: Sequence[Span]) -> Iterator[str]:
    line = shift = counted = 0
    for start, end, group in _windows(text, spans):
        line, counted = line + text.count(b"\n", counted, start), start
        old, new = split_lines(text[start:end]), split_lines(splice(text, group, start, end))
        for gaps in _near_ones(align(old, new)):
            yield from _hunk(old, new, gaps, line, line + shift)
        shift += len(new) - len(old)


def _windows(text: bytes, spans: Sequence[Span]) -> list[tuple[int, int, list[Span]]]:
    """Runs of whole lines around the spans, joined where they touch."""
    windows: list[tuple[int, int, list[Span]]] = []
    for span in spans:
        start, group = line_start(text, span[0], CONTEXT), list[Span]()
        if windows and start <= windows[-1][1]:
            start, _, group = windows.pop()
        group.append(span)
        windows.append((start, line_end(text, span[1], CONTEXT), group))
    return windows


def _near_ones(gaps: Iterable[Gap]) -> Iterator[list[Gap]]:
    """Groups of the gaps whose context would touch."""
    group: list[Gap] = []
    for gap in gaps:
        if group and gap[0] - group[-1][1] > 2 * CONTEXT:
            yield group
            group = []
        group.append(gap)
    if group:
        yield group


def _hunk(old: list[bytes], new: list[bytes], gaps: list[Gap], old_at: int, new_at: int) -> Iterator[str]:
    (i, _, j, _), (_, i_end, _, j_end) = gaps[0], gaps[-1]
    before, after = min(CONTEXT, i), min(CONTEXT, len(old) - i_end)
    old_range = _range(old_at + i - before, before + i_end - i + after)
    yield f"@@ -{old_range} +{_range(new_at + j - before, before + j_end - j + after)} @@"
    done = i - before
    for i, i_end, j, j_end in gaps:
        column = _column(old[i], new[j]) if i < i_end and j < j_end else 0
        yield from _marked(" ", old[done:i])
        yield from _marked("-", old[i:i_end], column)
        yield from _marked("+", new[j:j_end], column)
        done = i_end
    yield from _marked(" ", old[done : done + after])


def _range(before: int, length: int) -> str:
    return f"{before + bool(length)},{length}"


def _column(old: bytes, new: bytes) -> int:
    """From where to show two lines, so that their first difference is in view."""
    alike = bisect.bisect(range(1, len(old) + 1), False, key=lambda n: not new.startswith(memoryview(old)[:n]))
    return alike - LEAD if alike > MAX_WIDTH - LEAD and max(len(old), len(new)) >= MAX_WIDTH else 0


def _marked(mark: str, lines: list[bytes], column: int = 0) -> Iterator[str]:
    """The first of them is shown from `column`."""
    for line in lines:
        text = line[column : column + 4 * MAX_WIDTH].decode(errors="replace").rstrip("\r\n")
        text = mark + ("..." + text.lstrip("\ufffd") if column else text)
        yield text if len(text) <= MAX_WIDTH else text[:MAX_WIDTH] + "..."
        if not line.endswith(b"\n"):
            yield "\\ No newline at end of file"
        column = 0
