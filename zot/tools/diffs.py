"""Unified diffs whose cost follows the size of the change, not of the file."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence

CONTEXT = 3
MAX_COMPARED = 2_000  # lines a side; past that, aligning them is slow and the hunk just shows both
MAX_SHOWN, MAX_WIDTH = 400, 500  # lines, and characters a line

Span = tuple[int, int, str]  # replace text[start:end] with this


def split_lines(text: str) -> list[str]:
    """Lines with their endings. Unlike `str.splitlines`, only LF ends one."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def splice(text: str, spans: Sequence[Span], start: int = 0, end: int | None = None) -> str:
    """`text[start:end]` with the ordered `spans` replaced."""
    pieces: list[str] = []
    for span_start, span_end, replacement in spans:
        pieces += text[start:span_start], replacement
        start = span_end
    return "".join([*pieces, text[start:end]])


def unified(text: str, spans: Sequence[Span]) -> str:
    """The hunks that the ordered `spans` make in `text`, cut to a size that can be shown."""
    lines = list(itertools.islice(_hunks(text, spans), MAX_SHOWN + 1))
    shown = [line if len(line) <= MAX_WIDTH else line[:MAX_WIDTH] + "..." for line in lines[:MAX_SHOWN]]
    diff = "\n".join([*shown, "... (the diff goes on)"] if len(lines) > MAX_SHOWN else shown)
    return diff.encode(errors="replace").decode()  # a legacy byte shows as ?


def _hunks(text: str, spans: Sequence[Span]) -> Iterator[str]:
    line = shift = counted = 0
    for start, end, group in _windows(text, spans):
        line, counted = line + text.count("\n", counted, start), start
        old, new = split_lines(text[start:end]), split_lines(splice(text, group, start, end))
        yield from _compare(old, new, line, line + shift)
        shift += len(new) - len(old)


def _windows(text: str, spans: Sequence[Span]) -> list[tuple[int, int, list[Span]]]:
    """Runs of whole lines around the spans, joined where they touch."""
    windows: list[tuple[int, int, list[Span]]] = []
    for span in spans:
        start, end, group = span[0] + 1, span[1], [span]
        for _ in range(CONTEXT + 1):
            start = text.rfind("\n", 0, max(start - 1, 0)) + 1
            end = text.find("\n", end) + 1 or len(text)
        if windows and start <= windows[-1][1]:
            start, _, earlier = windows.pop()
            group = [*earlier, span]
        windows.append((start, end, group))
    return windows


def _compare(old: list[str], new: list[str], old_at: int, new_at: int) -> Iterator[str]:
    head = max(0, _common(old, new) - CONTEXT)
    old, new = old[head:], new[head:]
    tail = max(0, _common(old[CONTEXT:][::-1], new[CONTEXT:][::-1]) - CONTEXT)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    groups: Sequence[Sequence[tuple[str, int, int, int, int]]] = [[("replace", 0, len(old), 0, len(new))]]
    if max(len(old), len(new)) <= MAX_COMPARED:
        groups = list(difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT))
    for group in groups:
        (_, i, _, j, _), (_, _, i_end, _, j_end) = group[0], group[-1]
        yield f"@@ -{_range(old_at + head + i, i_end - i)} +{_range(new_at + head + j, j_end - j)} @@"
        for tag, i, i_end, j, j_end in group:
            yield from _marked(" " if tag == "equal" else "-", old[i:i_end])
            yield from _marked("+", [] if tag == "equal" else new[j:j_end])


def _common(old: list[str], new: list[str]) -> int:
    return next((n for n, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), min(len(old), len(new)))


def _range(before: int, length: int) -> str:
    return f"{before + bool(length)},{length}"


def _marked(mark: str, lines: list[str]) -> Iterator[str]:
    for line in lines:
        yield mark + line.rstrip("\r\n")
        if not line.endswith("\n"):
            yield "\\ No newline at end of file"
