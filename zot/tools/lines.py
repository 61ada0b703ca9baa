"""Finds lines in bytes, and aligns two lists of them in about linear time.

The alignment is a patience diff: lines that occur once on each side, or failing those the rarest, pin the two together.
difflib, which is quadratic, gets only what lies between the pins.
"""

import bisect
import difflib
import io
import itertools
import operator
from collections import Counter
from collections.abc import Iterator

MAX_COMPARED = 1_000  # lines a side without a pin; more count as one change
MAX_NESTING = 8

Gap = tuple[int, int, int, int]  # old[i:i_end] became new[j:j_end]


def split_lines(data: bytes) -> list[bytes]:
    """Lines with their endings. Unlike with `splitlines`, only LF ends one."""
    return io.BytesIO(data).readlines()


def line_start(data: bytes, at: int, above: int = 0) -> int:
    """Of the line that holds `at`, or of the one so many `above` it."""
    at = data.rfind(b"\n", 0, at) + 1
    while at and above:
        at, above = data.rfind(b"\n", 0, at - 1) + 1, above - 1
    return at


def line_end(data: bytes, at: int, below: int = 0) -> int:
    """Just past the line that holds `at`, or the one so many `below` it."""
    for _ in range(below + 1):
        at = data.find(b"\n", at) + 1 or len(data)
    return at


def occurrences(data: bytes, part: bytes) -> Iterator[int]:
    """Those that overlap too."""
    at = -1
    while (at := data.find(part, at + 1)) >= 0:
        yield at


def align(old: list[bytes], new: list[bytes]) -> Iterator[Gap]:
    """Where they differ, in order. Equal lines lie between any two gaps."""
    return _gaps(old, new, 0, 0, MAX_NESTING)


def _gaps(old: list[bytes], new: list[bytes], old_at: int, new_at: int, nesting: int) -> Iterator[Gap]:
    head = _alike(old, new)
    tail = _alike(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    old_at, new_at = old_at + head, new_at + head
    related = not set(old).isdisjoint(new)
    small = max(len(old), len(new)) <= MAX_COMPARED
    if related and nesting and (pins := _pins(old, new, 1 if small else len(old))):
        for (i, j), (i_end, j_end) in itertools.pairwise([(-1, -1), *pins, (len(old), len(new))]):
            if i_end - i > 1 or j_end - j > 1:
                yield from _gaps(old[i + 1 : i_end], new[j + 1 : j_end], old_at + i + 1, new_at + j + 1, nesting - 1)
    elif related and small:
        for tag, i, i_end, j, j_end in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if tag != "equal":
                yield old_at + i, old_at + i_end, new_at + j, new_at + j_end
    elif old or new:
        yield old_at, old_at + len(old), new_at, new_at + len(new)


def _alike(old: list[bytes], new: list[bytes]) -> int:
    differs = map(operator.ne, old, new, strict=False)
    return next(itertools.compress(itertools.count(), differs), min(len(old), len(new)))


def _pins(old: list[bytes], new: list[bytes], most: int) -> list[tuple[int, int]]:
    """The longest run, in order, of the rarest lines that both sides have equally often, and at `most` so often."""
    in_old, in_new = Counter(old), Counter(new)
    rarest = min((count for line, count in in_old.items() if count <= most and count == in_new[line]), default=0)
    places: dict[bytes, list[int]] = {}
    for j in reversed(range(len(new))):
        if in_new[line := new[j]] == rarest == in_old[line]:
            places.setdefault(line, []).append(j)
    pairs = [(i, places[line].pop()) for i, line in enumerate(old) if line in places]
    ends: list[int] = []  # for each length, the earliest that a rising run of it can end
    lengths = []
    for _, j in pairs:
        lengths.append(length := bisect.bisect_left(ends, j))
        ends[length : length + 1] = (j,)
    pins: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - len(pins) - 1:
            pins.append(pair)
    return pins[::-1]
