"""The template language: Go's actions, without its control flow. A value is put in as it is, and never expanded."""

import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime

from actors.failures import Failure
from actors.values import frozen
from zot.config.keys import nearest

MAX_INDENT = 80
MAX_GROWTH = 16_000_000  # characters that the actions may give, besides the input once
_ESCAPE = 'for plain braces, write {{"{{"}}'
_STRING = r'"(?:[^"\\\n]|\\.){0,200}+"'  # bounded like a pipeline, or many open quotes would take minutes
_COMMENT = r"/\*(?:(?!\*/|\{\{).)*\*/"
_PIPELINE = "(?:" + _STRING + '|[^{}"]){0,100}?'
_ACTION = r"\{\{(?P<left>-\s)?(?P<action>" + _COMMENT + "|" + _PIPELINE + r")(?P<right>\s-)?\}\}"
_ARGUMENT = r"\$(?P<argument>ARGUMENTS\b|@|[1-9](?![\d,.]?\d))"
_CLOCKS: dict[str, Callable[[datetime], str]] = {
    "date": lambda now: f"{now:%Y-%m-%d}",
    "time": lambda now: f"{now:%H:%M:%S}",
    "now": lambda now: now.isoformat(timespec="seconds"),
}
_FILTERS: dict[str, Callable[[str], str]] = {"upper": str.upper, "lower": str.lower, "trim": str.strip}
_FUNCTIONS = (*_CLOCKS, *_FILTERS, "indent")
_OURS = rf"\s*(\"|\.(Input|Env|Model|Agent)\b|({'|'.join(_CLOCKS)})\s*(\||$)|({'|'.join(_FILTERS)}|indent \d+) +\.)"


@frozen
class Text:
    """A template, with what messages about it need to know."""

    source: str
    origin: str
    markdown: bool = False  # `$1` is an argument, and braces that mean nothing to zot are text, as in a code sample
    foreign: bool = False  # it comes with a project


@frozen
class Scope:
    now: datetime
    field: Callable[[str], str]  # such as `.Env.HOME`; it raises `ValueError`
    input: str | None = None  # None in a system prompt


def render(text: Text, scope: Scope) -> str:
    """Input for which the template has no place goes after it."""
    rendering = _Rendering(scope)
    try:
        body = "".join(rendering.pieces(text))
    except ValueError as error:
        raise Failure(f"{text.origin}: {error}") from None
    return "\n\n".join(part for part in (body.rstrip("\n") if rendering.unused else body, rendering.unused) if part)


def takes_input(text: Text) -> bool:
    return any(".Input" in match["action"] for match in re.finditer(_ACTION, text.source, re.DOTALL))


class _Rendering:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._taken: int | None = 0  # how much of the input has had a place; None for all

    @property
    def unused(self) -> str:
        rest = "" if self._taken is None else (self._scope.input or "")[self._taken :]
        return rest.lstrip() if self._taken else rest

    def pieces(self, text: Text) -> Iterator[str]:
        at, trim, room = 0, False, MAX_GROWTH + len(self._scope.input or "")
        for match in re.finditer(f"{_ACTION}|{_ARGUMENT}" if text.markdown else _ACTION, text.source, re.DOTALL):
            action = match["action"]
            if text.markdown and action is not None and not re.match(_OURS, action):
                continue
            yield _plain(text, text.source[at : match.start()], trim, bool(match["left"]))
            value = self._argument(match["argument"]) if action is None else self._evaluate(action)
            if (room := room - len(value)) < 0:
                raise ValueError(f"it would add more than {MAX_GROWTH:,} characters to its input")
            yield value
            at, trim = match.end(), bool(match["right"])
        yield _plain(text, text.source[at:], trim, False)

    def _argument(self, name: str) -> str:
        """Quotes keep words together, and an apostrophe inside a word is no quote."""
        if not name.isdigit():
            return self._term(".Input")
        words = re.finditer(r"""\"([^"]*)"(?!\S)|'([^']*)'(?!\S)|(\S+)""", self._scope.input or "")
        for number, word in enumerate(words, 1):
            if number == int(name):
                self._taken = None if self._taken is None else max(self._taken, word.end())
                return word[word.lastindex or 0]
        return ""

    def _evaluate(self, action: str) -> str:
        if action.startswith("/*"):
            return ""
        stages: list[list[str]] = [[]]
        for word in re.findall(rf"{_STRING}|\||[^\s|]+", action):
            stages.append([]) if word == "|" else stages[-1].append(word)
        if not all(stages):
            raise ValueError(f"{{{{{action}}}}} lacks a value or a function")
        first, *rest = stages
        if first[0] in (*_FILTERS, "indent") and len(first) > 1:
            first, rest = first[-1:], [first[:-1], *rest]
        value = self._term(first[0])
        if first[1:]:
            raise ValueError(f"put | between {first[0]} and {first[1]}")
        for name, *arguments in rest:
            value = _filter(name, arguments, value)
        return value

    def _term(self, word: str) -> str:
        if word.startswith('"'):
            return str(json.loads(word, strict=False))
        if word in _CLOCKS:
            return _CLOCKS[word](self._scope.now)
        if word == ".Input":
            if self._scope.input is None:
                raise ValueError("a system prompt has no {{.Input}}; use that in `prompt`")
            self._taken = None
            return self._scope.input
        if word.startswith("."):
            return self._scope.field(word)
        if word in ("if", "else", "end", "range", "with", "define", "template", "block"):
            raise ValueError(f"zot's templates have no {{{{{word}}}}}")
        if word in _FUNCTIONS:
            raise ValueError(f"{word} needs a value, as in {{{{.Input | {word}}}}}")
        near = nearest(word, (".Input", *_FUNCTIONS))
        raise ValueError(f"{{{{{word}}}}} is unknown; " + (f"did you mean {near}?" if near else _ESCAPE))


def _plain(text: Text, piece: str, trim_start: bool, trim_end: bool) -> str:
    if "{{" in piece and not text.markdown:
        raise ValueError("a {{ is not closed; " + _ESCAPE)
    piece = piece.lstrip() if trim_start else piece
    return piece.rstrip() if trim_end else piece


def _filter(name: str, arguments: list[str], value: str) -> str:
    if name in _FILTERS and not arguments:
        return _FILTERS[name](value)
    if name == "indent" and len(arguments) == 1 and arguments[0].isdecimal() and int(arguments[0]) <= MAX_INDENT:
        return re.sub(r"(?m)^(?=.)", " " * int(arguments[0]), value)
    usable = f"upper, lower, trim or indent N, with N up to {MAX_INDENT}"
    raise ValueError(f"cannot pipe to `{' '.join((name, *arguments))}`; use {usable}")
