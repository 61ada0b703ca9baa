"""The real lines that an edit most likely meant, for when its text is not in the file.

Pieces of that text are looked up, and each votes for the places where it occurs: the longer and rarer, the more.
A closer comparison then picks from the winners. So the file is only ever searched, and never taken apart.
"""

import difflib
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from zot.tools.lines import line_end, line_start, occurrences

MAX_LINES, MAX_WIDTH = 40, 300  # of the quotation
MAX_PIECES, MIN_PIECES = 150, 6
MAX_SEARCHED = 400_000_000  # bytes, over all pieces
MAX_VOTES = 100  # of one piece
FINALISTS = 20
COMPARED = 2_000  # bytes
LONG_STEP = 128  # in a long line, votes go to every so many bytes

_WORD = rb"[\w\x80-\xff]+"
_tokens = re.compile(_WORD + rb"|\S").findall


def nearest(text: bytes, old: bytes) -> str:
    old = old.strip(b"\n")
    wanted, height = _tokens(old[:COMPARED]), min(old.count(b"\n") + 1, MAX_LINES)

    def likeness(start: int) -> float:
        real = b"\n".join(text[start : start + COMPARED].split(b"\n")[:height])
        return difflib.SequenceMatcher(None, _tokens(real), wanted, autojunk=False).ratio()

    if not (starts := _likely_starts(text, old)):
        return "Nothing like it is in the file; read the file again."
    best = max(starts, key=likeness)
    first = line_start(text, best, 1)
    number, column = text.count(b"\n", 0, first) + 1, best - line_start(text, best)
    if column:
        number, quote = text.count(b"\n", 0, best) + 1, _shown(text[best : best + len(old) + 2 * MAX_WIDTH])
        return f"The nearest text, inside line {number}:\n{quote}"
    lines = text[first : line_end(text, best, height)].removesuffix(b"\n").split(b"\n")
    return f"The nearest lines, from line {number}:\n" + "\n".join(_shown(line[:MAX_WIDTH]) for line in lines)


def _likely_starts(text: bytes, old: bytes) -> list[int]:
    """Each is the start of a line, or lies deep in a long one."""
    most = min(max(MAX_SEARCHED // (len(text) + 1), MIN_PIECES), MAX_PIECES)
    votes = Counter[tuple[int, int]]()
    for piece, row in itertools.islice(dict(_pieces(old)).items(), most):
        found = list(itertools.islice(occurrences(text, piece), MAX_VOTES))
        for at in found:
            near = max(at - MAX_WIDTH, 0)
            start = text.rfind(b"\n", near, at) + 1 or near // LONG_STEP * LONG_STEP
            votes[start, row] += len(piece) * MAX_VOTES // len(found)
    places = (line_start(text, at, row) if row else at for (at, row), _ in votes.most_common(FINALISTS))
    return list(dict.fromkeys(places))


def _pieces(old: bytes) -> Iterator[tuple[bytes, int]]:
    """Lines, pairs of words and words, each with the number of its line. The kinds take turns, the longest first."""
    rows = list(enumerate(old[:COMPARED].split(b"\n")[:MAX_LINES]))
    patterns = rb"\S.*\S", rb"(?<![\w\x80-\xff])(?=(%b[^\w\x80-\xff]+%b))" % (_WORD, _WORD), _WORD
    kinds = ([(piece, row) for row, line in rows for piece in re.findall(pattern, line)] for pattern in patterns)
    ordered = (sorted(kind, key=lambda item: -len(item[0])) for kind in kinds)
    return filter(None, itertools.chain.from_iterable(itertools.zip_longest(*ordered)))


def _shown(line: bytes) -> str:
    return line.decode(errors="replace").strip("\r\ufeff")
