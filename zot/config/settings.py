"""Reads `config.toml`. Each feature declares its own table as an attrs class, and asks for it by key."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Literal, Union, cast, get_args, get_origin

import attrs

from actors.failures import Failure
from actors.values import frozen
from zot.config.keys import Key, dotted, names_of, nearest
from zot.text import decode

Place = tuple[str | int, ...]
NAME = "config.toml"
MAX_BYTES = 1024 * 1024
_WORDS = {str: "text in quotes", int: "a whole number", float: "a number", bool: "true or false"}


@frozen
class Layer:
    """One settings file."""

    path: Path
    values: Mapping[str, Any]

    def get[T](self, key: Key, kind: type[T]) -> T | None:
        """The value at `key` as a `kind`, if there is one. A `Failure` says what is wrong with it.

        An attrs class takes the keys that it has fields for. Its validators may raise `ValueError`.
        """
        value: Any = self.values
        names = names_of(key)
        for depth, name in enumerate(names):
            if not isinstance(value, dict):
                raise self.fault(names[:depth], "must be a table")
            if (value := value.get(name)) is None:
                return None
        return cast(T, self._convert(value, kind, names))

    def fault(self, place: Place, problem: str) -> Failure:
        return Failure(f"{self.path}: {dotted(place)} {problem}")

    def _convert(self, value: Any, kind: Any, place: Place) -> object:
        fitting = [choice for choice in choices_of(kind) if _fits(value, choice)]
        if not fitting:
            raise self.fault(place, f"must be {_describe(kind)}{_advice(value, kind)}")
        kind = fitting[0]
        origin, inner = get_origin(kind), get_args(kind)
        if isinstance(value, str) and "\ufffd" in value:
            raise self.fault(place, "has characters that cannot be read; save the file as UTF-8")
        if origin in (list, tuple):
            return origin(self._convert(item, inner[0], (*place, n)) for n, item in enumerate(value))
        if origin is dict:
            return {name: self._convert(item, inner[1], (*place, name)) for name, item in value.items()}
        return self._build(value, kind, place) if attrs.has(kind) else value

    def _build(self, table: dict[str, Any], kind: Any, place: Place) -> object:
        fields = attrs.fields_dict(kind)
        for name in (name for name in fields if fields[name].default is attrs.NOTHING and name not in table):
            raise self.fault(place, f"needs a value for {name}")
        known = (name for name in table if name in fields)
        given = {name: self._convert(table[name], fields[name].type, (*place, name)) for name in known}
        try:
            return kind(**given)
        except ValueError as error:
            raise Failure(f"{self.path}: in {dotted(place)}, {error.args[0]}") from None


@frozen
class Settings:
    user: Layer
    project: Layer | None = None  # only a trusted one. It may never supply credentials or loosen a policy.

    @property
    def empty(self) -> bool:
        return not any(layer.values for layer in self.layers)

    @property
    def layers(self) -> list[Layer]:
        """The one that wins comes first."""
        return [self.project, self.user] if self.project else [self.user]

    def get[T](self, key: Key, kind: type[T], default: T) -> T:
        """The project's value, or else the user's. Ask `user` for what a project must not decide."""
        return next(self.each(key, kind), default)

    def each[T](self, key: Key, kind: type[T]) -> Iterator[T]:
        """The project's value and the user's, as far as they have one."""
        found = (layer.get(key, kind) for layer in self.layers)
        return (value for value in found if value is not None)

    def merged[T](self, key: Key, kind: type[T]) -> T:
        """A table whose class has a default for every field: each key is the project's, or else the user's."""
        chosen: dict[str, object] = {}
        for layer in reversed(self.layers):
            if (table := layer.get(key, kind)) is not None:
                given = attrs.fields_dict(cast(Any, kind)).keys() & (layer.get(key, dict) or {})
                chosen |= {name: getattr(table, name) for name in given}
        return kind(**chosen)


def load_settings(home: Path, project: Path | None = None) -> Settings:
    user = read_layer(home / NAME)
    return Settings(user, read_layer(project / NAME) if project and project != home else None)


def read_layer(path: Path) -> Layer:
    return parse_layer(path, read_bytes(path))


def read_bytes(path: Path) -> bytes:
    """A missing file is an empty one."""
    if not path.is_file():
        if path.exists() or path.is_symlink():  # going on without it would go on without its policy
            raise Failure(f"{path} is not a file, or links to none; mend or delete it")
        return b""
    if path.stat().st_size > MAX_BYTES:
        raise Failure(f"{path} is larger than {MAX_BYTES >> 20} MiB; move long prompts to files of their own")
    return path.read_bytes()


def parse_layer(path: Path, data: bytes) -> Layer:
    """An empty table at the top counts as absent, as the default file has a heading for each."""
    lines = (line.strip() for line in data.splitlines())
    if all(line[:1] in b"#" or re.fullmatch(rb"\[\w+\]", line) for line in lines):  # which spares loading the parser
        return Layer(path, {})
    from zot.config.syntax import parse

    return Layer(path, {name: value for name, value in parse(decode(data), path).items() if value != {}})


def choices_of(kind: Any) -> list[Any]:
    """The members of a union but for None, which TOML cannot say; or else `kind` itself."""
    united = get_origin(kind) is Union
    return [choice for choice in get_args(kind) if choice is not type(None)] if united else [kind]


def _fits(value: object, kind: Any) -> bool:
    origin = get_origin(kind) or kind
    if origin is Literal:
        return any(value == word and type(value) is type(word) for word in get_args(kind))
    if origin is float:
        return type(value) in (int, float) and value == value  # TOML has nan
    return kind is Any or type(value) is (list if origin is tuple else dict if attrs.has(kind) else origin)


def _describe(kind: Any) -> str:
    def one(kind: Any) -> str:
        if get_origin(kind) is Literal:
            return "one of: " + ", ".join(str(word) for word in get_args(kind) if word != "")
        return _WORDS.get(kind) or ("a list" if (get_origin(kind) or kind) in (list, tuple) else "a table")

    return " or ".join(map(one, choices_of(kind)))


def _advice(value: object, kind: Any) -> str:
    kind = choices_of(kind)[0]
    if get_origin(kind) is Literal:
        near = nearest(str(value), map(str, get_args(kind)))
        return f"; did you mean {near}?" if near else ""
    if get_origin(kind) in (list, tuple):
        return "; write [[ ]] around its heading" if isinstance(value, dict) else '; write it like ["one", "two"]'
    if isinstance(value, str) and kind in (int, float, bool):
        return ", without quotes"
    return "; write single [ ] around its heading" if isinstance(value, list) and kind not in _WORDS else ""
