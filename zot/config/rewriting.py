"""Sets or removes one key in TOML text, and leaves the rest as it was written.

tomlkit counts the comments above a heading as the end of the table before it, and can misplace a key in a table that
is written in pieces. So the place is chosen here, and an outcome counts only if it reads back as was meant.
"""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AoT, Comment, InlineTable, Table, Whitespace

from zot.config.keys import dotted

Names = tuple[str, ...]


def with_value(text: str, names: Names, value: object) -> str:
    """Raises `ValueError` if it cannot be done."""
    meant = table = tomllib.loads(text)
    for depth, name in enumerate(names[:-1]):
        if not isinstance(table := table.setdefault(name, {}), dict):
            raise ValueError(f"{dotted(names[: depth + 1])} is not a table, so it has no keys")
    there = names[-1] in table
    table[names[-1]] = value = tomllib.loads(tomlkit.dumps({"value": value}))["value"]
    return _first_sound(_settings(text, names, value, there), meant, names)


def without(text: str, names: Names) -> str:
    meant = tomllib.loads(text)
    table: Any = meant
    for name in names[:-1]:
        table = table.get(name) if isinstance(table, dict) else None
    if not isinstance(table, dict) or table.pop(names[-1], None) is None:
        return text
    return _first_sound(iter([_removed(text, names)]), meant, names)


def _first_sound(outcomes: Iterator[str], meant: dict[str, Any], names: Names) -> str:
    for text in outcomes:
        with suppress(tomllib.TOMLDecodeError):
            if _filled(tomllib.loads(text)) == _filled(meant):
                return text
    raise ValueError(f"{dotted(names)} is written in a way that zot cannot change; use `zot config edit`")


def _filled(value: object) -> object:
    """Without empty tables, which come and go with their last key."""
    if not isinstance(value, dict):
        return value
    return {name: kept for name, item in value.items() if (kept := _filled(item)) != {}}


def _settings(text: str, names: Names, value: object, there: bool) -> Iterator[str]:
    """Texts in which the key may have the value, the neatest first."""
    if there:
        container, at = next(_entries(document := tomlkit.parse(text), names))
        if not isinstance(container.body[at][1], Table | AoT):
            container[names[-1]] = _inline(value)
            yield document.as_string()
        text = _removed(text, names)
    text += "\n" * (text[-1:] not in ("", "\n"))
    if isinstance(value, dict):
        yield _appended(text, names, value)
    yield from _inserted(text, names, len(names) - 1, value)
    if names[:-1]:
        yield _appended(text, names[:-1], {names[-1]: value})
    for depth in reversed(range(len(names) - 1)):
        yield from _inserted(text, names, depth, value)


def _appended(text: str, names: Names, table: dict[str, object]) -> str:
    lines = (line_of((name,), value) for name, value in table.items())
    return "".join((text, "\n" * (text[-2:] not in ("", "\n\n")), f"[{dotted(names)}]\n", *lines))


def _inserted(text: str, names: Names, depth: int, value: object) -> Iterator[str]:
    """With the key in the table that the first `depth` of its names lead to."""
    document = tomlkit.parse(text)
    tables = [container.body[at][1] for container, at in _entries(document, names[:depth])] if depth else [document]
    for table in tables:
        if isinstance(table, InlineTable):
            for name in reversed(names[depth + 1 :]):
                value = {name: value}
            table[names[depth]] = _inline(value)
            yield document.as_string()
        elif isinstance(table, Container) or (isinstance(table, Table) and not table.is_super_table()):
            body = (table if isinstance(table, Container) else table.value).body
            body.insert(at := _place(body, names[depth]), (None, Whitespace(line_of(names[depth:], value))))
            yield document.as_string()
            del body[at]


def _place(body: Sequence[tuple[Any, object]], name: str) -> int:
    """Under the key's own commented-out line, or else under the last key."""
    place = 0
    for n, (key, item) in enumerate(body):
        if key is not None and (key.is_dotted() or not isinstance(item, Table | AoT)):
            place = n + 1
    for n, (_, item) in enumerate(body):
        line = item.as_string() if isinstance(item, Comment) else ""
        if re.match(r"\s*#\s*\[", line):
            break  # what follows is an example of another table
        if re.match(rf"\s*#\s*{re.escape(name)}\s*=", line):
            return n + 1
    return place


def _removed(text: str, names: Names) -> str:
    document = tomlkit.parse(text)
    for container, at in list(_entries(document, names)):
        item = container.body[at][1]
        if isinstance(item, Table | AoT):  # the comments after its last key may be the next one's
            lines = reversed(item.as_string().split("\n"))
            kept = reversed(list(takewhile(lambda line: line.lstrip()[:1] in ("", "#"), lines)))
            container.body[at] = (None, Whitespace("\n".join(kept).lstrip("\n")))
        else:
            owners = (outer.body[n][1] for outer, n in _entries(document, names[:-1]))
            del next((owner for owner in owners if isinstance(owner, InlineTable)), container)[names[-1]]
    return document.as_string()


def _entries(container: Container, names: Names) -> Iterator[tuple[Container, int]]:
    """Where each piece of the key is."""
    for at, (key, item) in enumerate(container.body if names else ()):
        if key is not None and key.key == names[0]:
            if len(names) == 1:
                yield container, at
            elif isinstance(item, Table | InlineTable):
                yield from _entries(item.value, names[1:])


def line_of(names: Names, value: object) -> str:
    return f"{dotted(names)} = {_inline(value).as_string()}\n"


def _inline(value: Any) -> Any:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update({name: _inline(item) for name, item in value.items()})
        return table
    if isinstance(value, list):
        array = tomlkit.array()
        array.extend(map(_inline, value))
        return array
    return tomlkit.item(value)
