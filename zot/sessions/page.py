"""A session as one standalone HTML page. The page runs nothing and fetches nothing, and all text stays text."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from html import escape
from pathlib import Path
from typing import Any

import pygments
from markdown_it import MarkdownIt
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.util import ClassNotFound

from actors.messages import Block, Image, Reasoning, Text, ToolCall, ToolResult
from zot.display import dollars, headline, one_line, subject, typed
from zot.fields import text_at
from zot.sessions.export import write_new
from zot.sessions.replay import Chronicle
from zot.sessions.store import replay_file
from zot.text import inert

POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_SPANS = HtmlFormatter(nowrap=True)


def export_page(source: Path, target: Path | None) -> Path:
    """Write the page, and return its path. This blocks."""
    story = replay_file(source, [], Chronicle)
    return write_new(target, story, ".html", (inert(piece).encode(errors="replace") for piece in _page(story)))


def _page(story: Chronicle) -> Iterator[str]:
    messages = [message.as_shown() for message in story.messages]
    title = story.past.title or next((one_line(typed(m)) for m in messages if m.is_prompt), "zot session")
    facts = text_at(story.meta, "model"), text_at(story.meta, "started")[:10], dollars(story.past.total.cost)
    formatters: list[Any] = [HtmlFormatter(style=name) for name in ("default", "github-dark")]
    light, dark = (formatter.get_token_style_defs("pre") for formatter in formatters)
    yield f"""<!doctype html>
<html><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{escape(title)}</title>
<style>{Path(__file__).with_suffix(".css").read_text()}
@media (prefers-color-scheme: light) {{ {" ".join(light)} }}
@media (prefers-color-scheme: dark) {{ {" ".join(dark)} }}</style></head>
<body><header><h1>{escape(title)}</h1><p>{escape(" · ".join(filter(None, facts)))}</p></header>
"""
    markdown = MarkdownIt("js-default", {"highlight": _highlight, "breaks": True}).disable("image")
    for n, message in enumerate(messages):
        if message.is_prompt:
            yield f'<section class="prompt">{"".join(map(_plain, message.content))}</section>\n'
        elif message.role == "user":
            yield _folded(f"zot: {message.meta.get('note', 'summary')}", _pre(message.text))
        elif message.role == "assistant":
            results = iter(messages[n + 1].results if message.calls else ())  # ids may come again after a summary
            yield from (_part(block, results, markdown) for block in message.content)
    yield "</body></html>\n"


def _part(block: Block, results: Iterator[ToolResult], markdown: MarkdownIt) -> str:
    match block:
        case Text(text):
            return f"<section>{markdown.render(text)}</section>\n"
        case Reasoning(text) if text:
            return _folded("reasoning", _pre(text))
        case ToolCall():
            result = next(results)
            asked = _pre(subject(block)) * (subject(block) not in headline(block))
            if result.file and result.file.diff:
                return _folded(headline(block), f"<pre>{_highlight(result.file.diff, 'diff', '')}</pre>")
            return _folded(headline(block), asked + "".join(map(_plain, result.content)), result.is_error)
    return ""


def _plain(block: Block) -> str:
    if isinstance(block, Image):
        return f'<img alt="an image" src="data:{escape(block.mime_type)};base64,{escape(block.data)}">'
    return _pre(block.text) if isinstance(block, Text) else ""


def _pre(text: str) -> str:
    return f"<pre>\n{escape(text)}</pre>"


def _folded(summary: str, body: str, failed: bool = False) -> str:
    return f"<details{' class=failed' * failed}><summary>{escape(summary)}</summary>{body}</details>\n"


def _highlight(code: str, language: str, _: str) -> str:
    return pygments.highlight(code, lexer, _SPANS) if (lexer := _lexer(language)) else escape(code)


@lru_cache
def _lexer(language: str) -> Lexer | None:
    with suppress(ClassNotFound):
        return get_lexer_by_name(language)
    return None
