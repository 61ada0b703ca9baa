"""From text or Markdown to Telegram messages: plain text with entities beside it, in pieces that fit.

Entities need no escaping and cannot be unbalanced, so a text can be cut anywhere, and sent without them.
"""

import bisect
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import define, frozen
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from zot.text import inert

MAX_UNITS, MAX_ENTITIES = 4_096, 100  # of one message. Telegram counts in UTF-16 code units.
MAX_DEPTH = 50  # of Markdown; what is nested more deeply goes as plain text
MAX_COLUMN = 40  # characters to which a table's cells are padded; a longer one sticks out
STYLES = {"strong": "bold", "em": "italic", "s": "strikethrough"}
EXTRAS = {"pre": "language", "text_link": "url"}
LANGUAGE = re.compile(r"[\w+#.-]{1,32}", re.ASCII)
WEB_ADDRESS = re.compile(r"https?://[^/\s]+\.[^/\s]+", re.IGNORECASE)

Style = tuple[str, str]  # an entity's type, and its language or address


@frozen
class Piece:
    text: str
    entities: list[dict[str, Any]]


@define
class _Span:
    style: Style
    start: int
    end: int


def pieces(text: str, syntax: str = "", lead: str = "") -> list[Piece]:
    """`lead` is plain, and goes first. `syntax` is empty for plain text, `markdown`, `text` or a language."""
    page = _Page(text)
    page.write(lead)
    if syntax == "markdown":
        tokens = _parser().parse(text)
        if any(part.level >= MAX_DEPTH or _emphases(part) > MAX_DEPTH for part in tokens):
            return pieces(text, "", lead)
        page.blocks(SyntaxTreeNode(tokens).children)
    elif syntax:
        page.code(text, syntax)
    else:
        page.write(text)
    return list(_split("".join(page.parts), page.spans))


def units(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def without_entities(text: str, entities: Sequence[dict[str, Any]]) -> str:
    """The addresses of links would go with their entities, so they are listed below."""
    addresses = dict.fromkeys(entity["url"] for entity in entities if "url" in entity)
    return "\n".join((text, *addresses))


@functools.cache
def _parser() -> MarkdownIt:
    """Definitions of links stay text, as one that nothing refers to would vanish."""
    options = {"html": False, "maxNesting": MAX_DEPTH + 1}
    return MarkdownIt("commonmark", options).enable(["table", "strikethrough"]).disable("reference")


def _emphases(block: Token) -> int:
    """How deeply the block's text is nested."""
    return max(itertools.accumulate(token.nesting for token in block.children or ()), default=0)


class _Page:
    def __init__(self, source: str) -> None:
        self._lines = re.split("\r\n?|\n", source)
        self.parts: list[str] = []
        self.spans: list[_Span] = []  # in the order of their starts
        self._size = 0
        self._latest: dict[Style, _Span] = {}
        self._around: tuple[Style, ...] = ()
        self._indent = ""

    def write(self, text: str, *styles: Style) -> None:
        if not (text := inert(text)):
            return
        start, self._size = self._size, self._size + len(text)
        self.parts.append(text)
        for style in dict.fromkeys((*self._around, *styles)):
            if (span := self._latest.get(style)) and span.end == start:
                span.end = self._size
            else:
                self.spans.append(span := _Span(style, start, self._size))
                self._latest[style] = span

    def code(self, text: str, language: str) -> None:
        if self.parts and not self.parts[-1].endswith("\n"):
            self.write("\n")
        self.write(text.rstrip("\n"), ("pre", "" if language == "text" else language))

    def blocks(self, nodes: Sequence[SyntaxTreeNode], gap: str = "\n\n") -> None:
        for number, node in enumerate(nodes):
            if number:
                self.write(gap + self._indent * (node.type not in ("fence", "code_block", "table")))
            self._block(node)

    def _block(self, node: SyntaxTreeNode) -> None:
        match node.type:
            case "fence" | "code_block":
                language = LANGUAGE.match(info := node.info.strip())
                if info and not (language and language[0] == info):  # it may name a file
                    self.write(info)
                self.code(node.content, language[0] if language else "")
            case "heading":
                self._inline(node, ("bold", ""))
            case "hr":
                self.write("———")
            case "blockquote":
                outside, self._around = self._around, (("blockquote", ""),)
                self.blocks(node.children)
                self._around = outside
            case "bullet_list" | "ordered_list":
                self._list(node)
            case "table":
                lines = self._lines[slice(*node.map or (0, 0))]
                ragged = len({line.count("|") for line in lines}) > 1  # Markdown would drop the cells that stick out
                self.code("\n".join(lines) if ragged else _table(node), "")
            case _:
                self._inline(node)

    def _list(self, node: SyntaxTreeNode) -> None:
        outside, first = self._indent, int(node.attrs.get("start", 1))
        for number, item in enumerate(node.children, first):
            self.write(f"\n{outside}" * (number > first) + ("• " if node.type == "bullet_list" else f"{number}. "))
            self._indent = outside + "    "
            self.blocks(item.children, "\n")
        self._indent = outside

    def _inline(self, parent: SyntaxTreeNode, *styles: Style) -> None:
        for node in parent.children:
            match node.type:
                case "text":
                    self.write(node.content, *styles)
                case "code_inline":  # Telegram lets no other style share its text
                    self.write(node.content, *([s for s in styles if s[0] == "text_link"] or [("code", "")]))
                case "softbreak" | "hardbreak":
                    self.write("\n" + self._indent, *styles)
                case "link" | "image":
                    self._link(node, *styles)
                case kind:
                    self._inline(node, *styles, *([(STYLES[kind], "")] if kind in STYLES else []))

    def _link(self, node: SyntaxTreeNode, *styles: Style) -> None:
        address, label = str(node.attrs.get("href", node.attrs.get("src"))), _plain(node)
        linked = any(kind == "text_link" for kind, _ in styles)
        if node.markup == "autolink" or linked:
            self._inline(node, *styles)
        elif label and WEB_ADDRESS.match(address):
            self._inline(node, *styles, ("text_link", address))
        else:  # such as a file's path, for which Telegram would refuse the message
            self._inline(node, *styles)
            if address and address != label:
                self.write(f" ({address})" if label else address, *styles)


def _plain(node: SyntaxTreeNode) -> str:
    return "".join(part.content for part in node.walk() if part.type in ("text", "code_inline"))


def _table(table: SyntaxTreeNode) -> str:
    rows = [[_cell(cell) for cell in row.children] for row in table.walk() if row.type == "tr"]
    widths = [min(max(map(len, column)), MAX_COLUMN) for column in zip(*rows, strict=True)]
    rows.insert(1, ["─" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def _cell(cell: SyntaxTreeNode) -> str:
    links = (link for link in cell.walk() if link.type == "link" and link.markup != "autolink")
    return " ".join((_plain(cell), *(f"({link.attrs['href']})" for link in links)))


def _split(text: str, spans: Sequence[_Span]) -> Iterator[Piece]:
    start, waiting, near = 0, 0, list[_Span]()  # `near` holds the spans that this piece may touch
    while start < len(text):
        end = start + len(_fitting(text[start : start + MAX_UNITS]))
        near = [span for span in near if span.end > start]
        while waiting < len(spans) and spans[waiting].start < end and len(near) <= MAX_ENTITIES:
            near.append(spans[waiting])
            waiting += 1
        if len(near) > MAX_ENTITIES:
            end = min(end, near[MAX_ENTITIES].start)
        end, resume = (end, end) if end == len(text) else _cut(text, start, end, near)
        if (piece := _piece(text, start, end, near)).text:
            yield piece
        start = resume


def _fitting(text: str) -> str:
    return text[: bisect.bisect_right(range(1, len(text) + 1), MAX_UNITS, key=lambda size: units(text[:size]))]


def _cut(text: str, start: int, limit: int, spans: Sequence[_Span]) -> tuple[int, int]:
    """Where this piece ends and the next begins: before code that one message can hold, or at the widest gap."""
    code = [span for span in spans if span.style[0] in ("pre", "code")]
    for span in code:
        if start < span.start < limit < span.end and units(text[span.start : span.end][: MAX_UNITS + 1]) <= MAX_UNITS:
            limit = span.start
    whole = [span for span in code if start <= span.start and span.end <= limit]
    for gap in ("\n\n", "\n", " "):
        at = limit + len(gap)
        while (at := text.rfind(gap, (start + limit) // 2, at)) > start:
            if not any(span.start <= at < span.end for span in whole):
                return at, at + len(gap)
    end = next((at for at in range(limit, (start + limit) // 2, -1) if not _joined(text, start, at)), limit)
    return end, end


def _joined(text: str, start: int, at: int) -> bool:
    """Whether the code points on both sides of `at` are one character to the eye."""
    before, after = text[at - 1], text[at]
    if "\U0001f1e6" <= after <= "\U0001f1ff":  # a flag is a pair of these
        flags = text[start:at]
        return (len(flags) - len(flags.rstrip("".join(map(chr, range(0x1F1E6, 0x1F200)))))) % 2 == 1
    modifier = "\U0001f3fb" <= after <= "\U0001f3ff" or "\U000e0020" <= after <= "\U000e007f"
    return modifier or "\u200d" in (before, after) or unicodedata.category(after).startswith("M")


def _piece(text: str, start: int, end: int, spans: Sequence[_Span]) -> Piece:
    start = end - len(text[start:end].lstrip("\n"))
    end = start + len(text[start:end].rstrip())
    entities = []
    for span in spans:
        first, last = max(span.start, start), min(span.end, end)
        if text[first:last].strip():
            kind, extra = span.style
            place = {"offset": units(text[start:first]), "length": units(text[first:last])}
            entities.append({"type": kind, **place, **({EXTRAS[kind]: extra} if extra else {})})
    return Piece(text[start:end], entities)
