"""Highlights code a few lines at a time, as a stream brings them."""

import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

from zot.frontends.tui.text.lines import Line

MAX_OUTLINE = 12  # lines that are read again because the next ones are indented under them
MAX_OPEN = 200  # lines that are read again because they end inside a string or comment
MAX_WIDTH = 1_000  # a longer line is generated, and could take a lexer minutes
_CLOSERS = '*/ --> ` """'  # after the last line: many lexers know a comment or string only once it has its end
_STYLES = {  # the first that a token's type begins with
    "Comment.Preproc": "keyword",
    "Comment": "comment",
    "Keyword.Type": "type",
    "Keyword": "keyword",
    "Operator.Word": "keyword",
    "Literal.String": "string",
    "Literal.Number": "number",
    "Name.Function": "function",
    "Name.Decorator": "function",
    "Name.Tag": "function",
    "Name.Class": "type",
    "Name.Builtin": "type",
    "Name.Attribute": "type",
    "Generic.Inserted": "success",
    "Generic.Deleted": "error",
    "Generic.Subheading": "muted",
    "Generic.Heading": "bold",
}


class Highlighter:
    """A lexer cannot be paused, so each call first reads again the few lines that give the new ones their meaning."""

    def __init__(self, language: str) -> None:
        self._lexer = _lexer(language.lower()) if language else None
        self._outline: list[str] = []
        self._open: list[str] = []

    def feed(self, texts: Sequence[str]) -> list[Line]:
        """`texts` are whole lines, and clean."""
        lit = self._light([text * (len(text) <= MAX_WIDTH) for text in texts]) if self._lexer else []
        return [line or [("", text)] for text, line in itertools.zip_longest(texts, lit)]

    def _light(self, texts: list[str]) -> list[Line]:
        source = [*self._outline, *self._open, *texts]
        lines: list[Line] = [[]]
        starts = [0]  # of the lines that begin outside any string or comment
        for _, kind, value in _tokens(self._lexer, "\n".join((*source, _CLOSERS))):
            style = _style(kind)
            for n, piece in enumerate(value.split("\n")):
                if n:
                    starts += [len(lines)] * (style not in ("string", "comment"))
                    lines.append([])
                lines[-1] += [(style, piece)] * bool(piece)
        if len(lines) != len(source) + 1:  # a few lexers drop text
            return []
        self._outline = _outline(source[start:end] for start, end in itertools.pairwise(starts))
        self._open = source[starts[-1] :]
        del self._open[1:-MAX_OPEN]
        return lines[len(source) - len(texts) : -1]


def _outline(statements: Iterable[list[str]]) -> list[str]:
    """The last of them, after those that it is indented under or that it closes."""
    kept: list[tuple[int, list[str]]] = []
    for lines in statements:
        if text := lines[0].lstrip():
            indent = len(lines[0]) - len(text)
            while kept and kept[-1][0] >= indent + (text[0] in ")]}"):
                kept.pop()
            kept.append((indent, [*lines[:1], *lines[1:][-1:]]))
    return [line for _, lines in kept for line in lines][-MAX_OUTLINE:]


def _tokens(lexer: Any, code: str) -> list[tuple[int, object, str]]:
    """None if the lexer fails: no code may be able to end zot, or to keep its session from opening."""
    try:
        return list(lexer.get_tokens_unprocessed(code))
    except Exception:
        return []


@functools.lru_cache(maxsize=64)
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@functools.cache
def _style(kind: object) -> str:
    return next((style for start, style in _STYLES.items() if str(kind).startswith(f"Token.{start}")), "")
