"""Reads Markdown's blocks a line at a time, so that the work for a line does not depend on how much came before it.

A parser of whole documents would read an open list or quote again for each frame. This follows CommonMark, but has no
rule by which a later line changes an earlier one: only a table, and a line that could head one, are held back.
"""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from zot.frontends.tui.text.lines import Span

MAX_DEPTH = 20  # quotes and lists within each other; further marks show as text
TABLE_ROWS = 100  # after so many, a table starts again under its header
FIRST_CELL = 100  # characters, within which the header of a table has a bar
BAR = ("rule", "│ ")
_QUOTE = re.compile(r" {0,3}> ?")
_ITEM = re.compile(r" {0,3}([-+*]|[0-9]{1,9}[.)])(?: {1,4}(?=[^ ])|[ \t]|\Z)")
_RULE = re.compile(r" {0,3}([-*_])(?:[ \t]*+\1){2,}+[ \t]*")
_FENCE = re.compile(r"( {0,3})(`{3,}+(?!.*`)|~{3,})[ \t]*([^\s:,]*)")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]|\Z)")
_DIVIDER = re.compile(r"[ \t]*:?-+:?[ \t]*")
_PIPE = re.compile(r"(?<!\\)\|")

Kind = Literal["text", "title", "heading", "rule", "fence", "code", "indented", "table"]


class Block(NamedTuple):
    kind: Kind
    text: str = ""  # one line; of a table, its header, its divider and its rows
    lead: tuple[Span, ...] = ()  # the marks of the quotes and lists that it is in
    margin: tuple[Span, ...] = ()  # what stands below those marks
    language: str = ""


class _Container(NamedTuple):
    indent: int  # of an item's content in the source; 0 for a quote
    margin: Span


class Reader:
    """Its state is never changed in place, so a shallow copy can try a line that is not whole yet."""

    def __init__(self) -> None:
        self._open: tuple[_Container, ...] = ()
        self._fence: re.Match[str] | None = None
        self._held: Block | None = None
        self._begun = self._gap = self._in_paragraph = False

    def read(self, line: str) -> Iterator[Block]:
        depth, rest = self._enter(line.removesuffix("\r"))
        inside = depth == len(self._open)
        if self._fence and inside:
            yield self._code(self._fence, rest)
            return
        self._fence = None
        if self._held and inside and (table := _continued(self._held, rest)):
            if table.text.count("\n") > TABLE_ROWS + 1:
                yield from (self._held, self._block("text"))
                table = table._replace(text="\n".join((*table.text.split("\n", 2)[:2], rest)), lead=table.margin)
            self._held, self._in_paragraph = table, False
            return
        yield from self.finish()
        if _is_blank(rest):
            self._open, self._gap, self._in_paragraph = self._open[:depth], self._begun, False
        else:
            yield from self._begin(depth, rest)

    def finish(self) -> Iterator[Block]:
        """What was held back."""
        held, self._held = self._held, None
        if held:
            yield held

    def _enter(self, line: str) -> tuple[int, str]:
        """How many of the open containers the line goes on with, and what is left of it inside those."""
        for depth, container in enumerate(self._open):
            if not container.indent and (quote := _QUOTE.match(line)):
                line = line[quote.end() :]
            elif container.indent and (_indent(line) >= container.indent or _is_blank(line)):
                line = _dedented(line, container.indent)
            else:
                return depth, line
        return len(self._open), line

    def _code(self, fence: re.Match[str], line: str) -> Block:
        marks = line.strip(" \t")
        if marks.startswith(fence[2]) and not marks.strip(marks[0]) and _indent(line) < 4:
            self._fence = None
            return Block("fence")
        return self._block("code", _dedented(line, len(fence[1])), fence[3])

    def _begin(self, depth: int, rest: str) -> Iterator[Block]:
        """A line that is not blank, and not part of a fence or table."""
        was_open, self._open = self._open, self._open[:depth]
        if self._gap:
            yield self._block("text")
        lead = self._block("text").lead
        while len(self._open) < MAX_DEPTH and (opened := _container(rest)):
            mark, container, inner = opened
            if self._in_paragraph and self._open == was_open and container.indent and _is_blank(inner):
                break  # a lone dash below a line of text
            self._open, lead, rest, self._in_paragraph = (*self._open, container), (*lead, mark), inner, False
        kind, text = _leaf(rest, self._in_paragraph)
        if kind == "text" and self._in_paragraph:  # it goes on, even without its container's marks
            self._open, lead = was_open, tuple(container.margin for container in was_open)
        block = self._block(kind, text)._replace(lead=lead)
        self._begun, self._gap, self._in_paragraph = True, False, kind == "text" and bool(text)
        if kind == "fence":
            self._fence = _FENCE.match(rest)
            yield from [block._replace(kind="text")] * (block.lead != block.margin)  # an item's mark must show
        if kind == "text" and "|" in text[:FIRST_CELL]:
            self._held = block
        else:
            yield block

    def _block(self, kind: Kind, text: str = "", language: str = "") -> Block:
        margin = tuple(container.margin for container in self._open)
        return Block(kind, text, margin, margin, language)


def read(text: str) -> list[Block]:
    reader = Reader()
    return [*(block for line in text.removesuffix("\n").split("\n") for block in reader.read(line)), *reader.finish()]


def cells_of(row: str, wanted: int | None = None) -> list[str]:
    """Markdown drops the cells that a row has too many of. Models write `a | b` in code, so nothing may be dropped."""
    row = row.strip(" \t").removeprefix("|")
    row = row if row.endswith("\\|") else row.removesuffix("|")
    texts = _PIPE.split(row)
    if wanted and len(texts) > wanted:
        texts = re.findall(r"((?:`[^`]*+`|\\\||[^|])*+)\|", f"{row} |")
        texts[wanted - 1 :] = ["|".join(texts[wanted - 1 :])]
    return [text.replace("\\|", "|") for text in texts] + [""] * ((wanted or 0) - len(texts))


def _continued(held: Block, line: str) -> Block | None:
    """The table that `held` becomes with this line, if it is one."""
    if held.kind == "table":
        fits = "|" in line and not _container(line) and _leaf(line, True)[0] == "text"
    else:
        dividers = cells_of(line)
        fits = "|" in line and all(map(_DIVIDER.fullmatch, dividers)) and len(dividers) == len(cells_of(held.text))
    return held._replace(kind="table", text=f"{held.text}\n{line}") if fits else None


def _container(line: str) -> tuple[Span, _Container, str] | None:
    """The mark of the quote or item that `line` opens, that container, and the rest of the line."""
    if quote := _QUOTE.match(line):
        return BAR, _Container(0, BAR), line[quote.end() :]
    if (item := _ITEM.match(line)) and not _RULE.fullmatch(line):
        mark = "• " if item[1] in "-*" else f"{item[1]} "
        return ("muted", mark), _Container(max(item.end(), item.end(1) + 1), ("", " " * len(mark))), line[item.end() :]
    return None


def _leaf(line: str, in_paragraph: bool) -> tuple[Kind, str]:
    if _indent(line) >= 4 and not in_paragraph:
        return "indented", _dedented(line, 4)
    if _FENCE.match(line):
        return "fence", ""
    if _RULE.fullmatch(line):
        return "rule", ""
    if heading := _HEADING.match(line):
        text = line[heading.end() :].strip(" \t")
        unclosed = text.rstrip("#")
        return "title" if heading[1] == "#" else "heading", unclosed if unclosed.endswith((" ", "\t")) else text
    return "text", line.strip(" \t")


def _is_blank(line: str) -> bool:
    return not line.strip(" \t")


def _indent(line: str) -> int:
    return len(line[: len(line) - len(line.lstrip(" \t"))].expandtabs(4))


def _dedented(line: str, columns: int) -> str:
    """Without so many columns of its indent. The tabs after those stay, as a Makefile needs them."""
    while columns > 0 and line.startswith((" ", "\t")):
        line, columns = line[1:], columns - (4 if line[0] == "\t" else 1)
    return " " * -columns + line
