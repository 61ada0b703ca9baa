"""Read or change your config.toml. Its comments and order are kept.

A KEY is dotted, like models.fast.max_tokens. A VALUE is written as in TOML, like 2048, true or '["a", "b"]', and text
needs no quotes.
"""

import os
import re
import tomllib
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

from actors.failures import Failure
from zot.config.default import write_default
from zot.config.home import find_home
from zot.config.keys import dotted, names_of, nearest
from zot.config.schema import problems
from zot.config.settings import NAME, Layer, read_layer
from zot.frontends import stdio
from zot.frontends.console import Console
from zot.tools.editor import run_editor

Names = tuple[str, ...]
HIDDEN = "(hidden)"
_IN_ADDRESS = r"(?<=://)[^/\s]+(?=@)|(?<=\?)\S+=\S+"  # a user and password, or a query
_SECRET = r"(?i)(\.env|headers)\.|(secret|password|token|api_key)$"


def describe(parser: ArgumentParser) -> None:
    action = parser.add_subparsers(dest="action", metavar="ACTION").add_parser
    action("list", help="every key that is set, with secrets hidden; the default")
    action("get", help="print a value or a table").add_argument("key", metavar="KEY")
    setting = action("set", help="check a value, and store it")
    setting.add_argument("key", metavar="KEY")
    setting.add_argument("value", metavar="VALUE")
    action("unset", help="remove a value").add_argument("key", metavar="KEY")
    action("remove", help="remove a whole table, like agents.temp").add_argument("key", metavar="KEY")
    action("edit", help="open the file in $VISUAL or $EDITOR, and check it afterwards")
    action("path", help="print where the file is")


async def run(arguments: Namespace) -> int:
    console, path = Console(), find_home() / NAME
    if arguments.action == "path":
        await console.show(str(path))
    elif arguments.action == "edit":
        return await _edit(path, console)
    elif arguments.action == "set":
        await _set(read_layer(path), names_of(arguments.key), arguments.value)
    elif arguments.action in ("list", None):
        layer = read_layer(path)
        if layer.values:
            await console.show("".join(_lines((), dict(layer.values))))
        for notice in problems(layer) if layer.values else [f"nothing is set in {path}; try zot config edit"]:
            stdio.say(notice)
    else:
        names, value = _find(read_layer(path), names_of(arguments.key))
        if arguments.action == "get":
            await console.show("".join(_lines(names, value)) if isinstance(value, dict) else _plain(value))
        elif arguments.action == "unset" and isinstance(value, dict):
            raise Failure(f"{dotted(names)} is a table; `zot config remove` deletes it with all that it holds")
        else:
            from zot.config.editing import remove_key

            await remove_key(path.parent, names)
    return 0


def _find(layer: Layer, names: Names) -> tuple[Names, object]:
    everything = dict(_entries((), dict(layer.values)))
    for known in everything:
        if known == names or (names not in everything and ".".join(known) == ".".join(names)):  # a dot needs no quotes
            return known, everything[known]
    near = nearest(dotted(names), (dotted(known) for known in everything if len(known) >= len(names)))
    raise Failure(f"{dotted(names)} is not set in {layer.path}" + (f"; did you mean {near}?" if near else ""))


def _entries(names: Names, value: object) -> Iterator[tuple[Names, object]]:
    yield names, value
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _entries((*names, name), item)


def _lines(names: Names, table: object) -> Iterator[str]:
    """Listings get pasted into bug reports. `get` with a secret's own key prints it."""
    from zot.config.rewriting import line_of

    for key, value in _entries(names, table):
        if not value or not isinstance(value, dict):
            yield line_of(key, _masked(key, value))


def _masked(key: Names, value: object) -> object:
    if isinstance(value, list):
        return [_masked(key, item) for item in value]
    if not isinstance(value, str):
        return value
    if re.search(_SECRET, ".".join(key)):
        return HIDDEN
    return re.sub(_IN_ADDRESS, HIDDEN, value) if "://" in value else value


def _plain(value: object) -> str:
    from zot.config.rewriting import line_of

    return value if isinstance(value, str) else line_of(("v",), value).removeprefix("v = ")


async def _set(layer: Layer, names: Names, text: str) -> None:
    """A fault that the file has already must not stand in the way of mending another."""
    from zot.config.editing import set_value

    others = [problem for problem in problems(layer) if f": {dotted(names)} " not in problem]

    def check(outcome: Layer) -> None:
        for problem in (problem for problem in problems(outcome) if problem not in others):
            raise Failure(f"not stored: {problem.removeprefix(f'{layer.path}: ')}")
        if names[0] == "providers" and names[2:] in (("base_url",), ("auth_url",)):
            from zot.http import parse_url

            parse_url(outcome.get(names, str) or "", f"not stored: {dotted(names)}")

    write_default(layer.path.parent)
    failures = []
    for value in _readings(text):
        try:
            return await set_value(layer.path.parent, names, value, check)
        except Failure as failure:
            failures.append(failure)
    raise failures[0]


def _readings(text: str) -> list[object]:
    """What `text` means in TOML, if anything; then the text itself, as a model may well be called 4.1."""
    if re.search("[\ud800-\udfff]", text):
        raise Failure("the value is not UTF-8")
    try:
        (value,) = tomllib.loads(f"v = {text}").values()
    except ValueError, RecursionError:
        return [text]
    whole = "#" not in text or text.rstrip()[-1] in "\"']}"  # else part of it was taken for a comment
    return [value, text] if whole and isinstance(value, str | int | float | list | dict) else [text]


async def _edit(path: Path, console: Console) -> int:
    write_default(path.parent)
    while True:
        await run_editor(path)
        try:
            found = problems(read_layer(path))
        except Failure as error:
            found = [str(error)]
        for problem in found:
            stdio.say(problem)
        if not found or not os.isatty(0) or not await console.confirm("Edit it again?"):
            return int(bool(found))
