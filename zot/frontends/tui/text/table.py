"""A Markdown table in columns or, where those would be too narrow, as a list of records."""

import itertools
import re
from collections.abc import Iterator

from zot.frontends.tui.text import inline
from zot.frontends.tui.text.blocks import cells_of
from zot.frontends.tui.text.lines import Line, width_of, wrap

NARROWEST = 10  # cells, to which a column may be squeezed


def render(source: str, width: int, style: str) -> list[Line]:
    head, divider, *rows = source.split("\n")
    sides = [text.strip() for text in cells_of(divider)]
    table = [_cells(head, len(sides), f"{style} bold"), *(_cells(row, len(sides), style) for row in rows)]
    widths = [max(1, *map(width_of, column)) for column in zip(*table, strict=True)]
    room = width - 2 * (len(widths) - 1)
    most = next((n for n in range(width, 0, -1) if sum(min(each, n) for each in widths) <= room), 0)
    if most < min(NARROWEST, max(widths)):
        records = ([[], *([*a, ("muted", ": "), *b] for a, b in zip(table[0], row, strict=True))] for row in table[1:])
        return wrap([line for record in records for line in record][1:] or table[0], width)
    widths = [min(each, most) for each in widths]
    lines = [list(_row(row, widths, sides)) for row in table]
    gap: list[Line] = [[]] * any(len(row) > 1 for row in lines[1:])  # or tall rows would run together
    body = [line for row in lines[1:] for line in (*gap, *row)][len(gap) :]
    return [*lines[0], [("rule", "  ".join("─" * each for each in widths))], *body]


def _cells(row: str, wanted: int, style: str) -> list[Line]:
    return [inline.render(re.sub("<br ?/?>", " ", text), style) for text in cells_of(row, wanted)]


def _row(row: list[Line], widths: list[int], sides: list[str]) -> Iterator[Line]:
    columns = (wrap([cell], each) for cell, each in zip(row, widths, strict=True))
    for parts in itertools.zip_longest(*columns, fillvalue=Line()):
        line: Line = []
        for part, each, side in zip(parts, widths, sides, strict=True):
            spare = each - width_of(part)
            before = 0 if side[-1] != ":" else spare // 2 if side[0] == ":" else spare
            line += ("", " " * before), *part, ("", " " * (spare - before + 2))
        yield line[:-1]
