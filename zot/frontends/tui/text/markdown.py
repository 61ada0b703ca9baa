"""Markdown as lines. It keeps the author's line breaks, blank lines and numbers, and shows HTML and links as text."""

import itertools
from collections.abc import Iterable, Iterator

from zot.frontends.tui.text import blocks, inline, table
from zot.frontends.tui.text.blocks import Block
from zot.frontends.tui.text.code import Highlighter
from zot.frontends.tui.text.lines import Line, clean, width_of, wrap

INDENT = ("", "  ")  # of code, whose long lines are left for the terminal to wrap, so that they copy whole
PASSAGE = 150  # lines of source


def render(text: str, width: int, style: str = "") -> list[Line]:
    return Painter(style).paint(blocks.read(text), width)


def passages(text: str) -> Iterator[tuple[Block, ...]]:
    """Stretches that can be painted apart. Only long code is cut, as that can spoil its colours."""
    run: list[Block] = []
    size = 0
    for block in blocks.read(text):
        if size >= (3 * PASSAGE if block.kind == "code" else PASSAGE):
            yield tuple(run)
            run, size = [], 0
        run.append(block)
        size += block.text.count("\n") + 1
    yield tuple(run)


def last_code(text: str) -> str:
    """What the last fenced block holds."""
    runs = itertools.groupby(blocks.read(text), lambda block: block.kind)
    return ["", *("\n".join(block.text for block in run) for kind, run in runs if kind == "code")][-1]


class Painter:
    """Blocks may come a few at a time."""

    def __init__(self, style: str) -> None:
        self._style = style
        self._highlighter: Highlighter | None = None

    def paint(self, found: Iterable[Block], width: int) -> list[Line]:
        lines: list[Line] = []
        for is_code, run in itertools.groupby(found, lambda block: block.kind == "code"):
            if is_code:
                lines += self._code(list(run))
                continue
            self._highlighter = None
            for block in run:
                rows = self._rows(block, max(width - width_of(block.lead), 1))
                lines += ([*(block.margin if n else block.lead), *row] for n, row in enumerate(rows))
        return lines

    def _code(self, run: list[Block]) -> list[Line]:
        self._highlighter = self._highlighter or Highlighter(run[0].language)
        rows = self._highlighter.feed([clean(block.text) for block in run])
        return [[*block.lead, INDENT, *row] for block, row in zip(run, rows, strict=True)]

    def _rows(self, block: Block, width: int) -> list[Line]:
        match block.kind:
            case "text":
                return wrap([inline.render(block.text, self._style)], width, breaks="prose")
            case "title" | "heading":
                style = f"{self._style or 'heading'} bold" + " underline" * (block.kind == "title")
                return wrap([inline.render(block.text, style)], width)
            case "indented":
                return [[INDENT, ("", clean(block.text))]]
            case "table":
                return table.render(block.text, width, self._style)
            case "rule":
                return [[("rule", "─" * min(width, 40))]]
        return []
