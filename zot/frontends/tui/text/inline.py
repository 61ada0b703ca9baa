"""The markup inside one line of Markdown. None reaches across lines, so a later line never changes an earlier one."""

import functools
import re
from typing import TYPE_CHECKING

from zot.frontends.tui.text.lines import Line, plain, single

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_inline import StateInline

MAX_LINE = 20_000  # characters; the rest of a longer line shows as written
_MARKUP = re.compile(r"[*_`~\[<&\\]")  # most lines have none, and need no parser
_OPENER = re.compile(r"[*`~\[<]|(?<![^\W_])_")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "link"}
_LITERAL = re.compile(
    r"""__+                                # __init__.py
    | (?<=[A-Za-z0-9])\*+(?=[A-Za-z0-9])   # 2*3*4
    | (?<=/)(?<!\*/)\*+ | \*(?=\.\w) | (?<!\S)\*\*?(?=/)  # src/*.py, **/a
    | (?<=[A-Za-z]:)\\\S*                  # C:\Users\_x
    """,
    re.VERBOSE,
)


def _literal(state: StateInline, silent: bool) -> bool:
    """Markdown would take these for markup, and so show a wrong path or number."""
    if found := _LITERAL.match(state.src, state.pos, state.posMax):
        state.pending += found[0] * (not silent)
        state.pos = found.end()
    return found is not None


@functools.cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    parser = MarkdownIt("js-default", {"maxNesting": 8})  # each open bracket is tried to that depth
    parser.inline.ruler.before("escape", "literal", _literal)
    parser.normalizeLink = parser.normalizeLinkText = str  # type: ignore[method-assign, assignment]
    return parser


def render(text: str, style: str) -> Line:
    text = text.strip(" \t")
    line, rest = (_spans(text[:MAX_LINE], style), text[MAX_LINE:]) if _MARKUP.search(text, 0, MAX_LINE) else ([], text)
    return line + [(style.strip(), single(rest))] * bool(rest)


def is_closed(text: str) -> bool:
    """Whether nothing that follows a space could change how `text` looks: no mark in it waits for its partner."""
    return not any(_OPENER.search(piece) for style, piece in render(text, "") if "code" not in style)


@functools.lru_cache(maxsize=512)
def _spans(text: str, style: str) -> Line:
    line: Line = []
    styles, link = [style], ("", 0)
    for token in _parser().parseInline(text.replace("\r", "\\r").replace("\0", "\\x00"))[0].children or ():
        kind, _, edge = token.type.partition("_")
        if edge == "open":
            styles.append(_STYLES.get(kind, ""))
            link = (str(token.attrs["href"]), len(line)) if kind == "link" else link
        elif edge == "close":
            styles.pop()
            if kind == "link" and link[0].removeprefix("mailto:") != plain(line[link[1] :]):
                line.append(("muted", f" ({link[0]})"))
        elif token.content:
            line.append((" ".join(dict.fromkeys((*styles, "code" * (kind == "code")))).strip(), token.content))
        if kind == "image":
            line.append(("muted", f" ({token.attrs['src']})"))
    return [(names, single(piece)) for names, piece in line]  # an entity may have brought a control character
