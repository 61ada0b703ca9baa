"""Takes one change out of a file that has had others since."""

import itertools

from zot.text import SNIFF
from zot.tools.lines import align, split_lines


def merge(base: bytes, one: bytes, other: bytes) -> bytes | None:
    """`base` with what both of the others did to it. None if their changes touch, or this is not text."""
    if any(b"\0" in data[:SNIFF] for data in (base, one, other)):
        return None
    lines = split_lines(base)
    sides = split_lines(one), split_lines(other)
    edits = sorted({(i, i_end, b"".join(side[j:j_end])) for side in sides for i, i_end, j, j_end in align(lines, side)})
    if any(later[0] <= earlier[1] for earlier, later in itertools.pairwise(edits)):
        return None
    pieces, done = list[bytes](), 0
    for start, end, replacement in edits:
        pieces += *lines[done:start], replacement
        done = end
    return b"".join([*pieces, *lines[done:]])
