"""Reads a tool call's arguments: lenient where the meaning is plain, and exact about the rest."""

import json
import math
import re
from collections.abc import Mapping
from typing import Any

from actors.failures import ToolError
from actors.messages import Arguments, ToolSpec

MAX_DEPTH = 64
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
}
_BOUNDS = ("type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf", "not")  # with none, a schema allows any value
_OPENINGS = ("additionalProperties", "patternProperties", "anyOf", "oneOf", "allOf")  # each may allow other keys
# A stray key is ignored, unless the model is likely to count on it, as with `append` for write or `cwd` for bash.
_CONSEQUENTIAL = (
    "append|mode|overwrite|exist|force|dry|encod|base64|binary|insert|offset|line|old|new|regex"
    "|path|cwd|dir|folder|env|input|stdin|arg|shell|background"
)


def mend(text: str) -> str:
    """Rejoin surrogate pairs that a stream split, and replace lone halves, which no encoding can carry."""
    return text if text.isascii() else text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")


def parse(text: str) -> dict[str, Any] | None:
    """The JSON object in `text`, which may be blank, hold raw newlines, or be encoded twice."""
    value = _decode(text) if text.strip() else {}
    if isinstance(value, str):
        value = _decode(value)
    return value if isinstance(value, dict) else None


def conform(spec: ToolSpec, arguments: Arguments) -> Arguments:
    """`arguments` in the types that the schema names, or a `ToolError` that shows the expected shape."""
    try:
        return dict(_fit(spec.schema, dict(arguments), "the arguments"))
    except ValueError as error:
        raise ToolError(f"{error}; expected {shape(spec.schema)}") from None


def shape(schema: object) -> str:
    """A schema in brief, as in `{path: string, limit?: integer}`."""
    kind, properties, required = _at(schema, "type", str), _at(schema, "properties", dict), _required(schema)
    if kind == "array":
        return f"[{shape(_at(schema, 'items', dict))}]"
    if not properties:
        return kind or "any"
    fields = (f"{name}{'' if name in required else '?'}: {shape(sub)}" for name, sub in properties.items())
    return "{" + ", ".join(fields) + "}"


def _at[T](schema: object, key: str, kind: type[T]) -> T:
    """Other people's schemas hold anything, such as `true` for a part. What is not understood allows all."""
    value = schema.get(key) if isinstance(schema, Mapping) else None
    return value if isinstance(value, kind) else kind()


def _required(schema: object) -> list[str]:
    return [name for name in _at(schema, "required", list) if isinstance(name, str)]


def _takes_null(schema: object) -> bool:
    if not isinstance(schema, Mapping) or not schema.keys() & _BOUNDS:
        return True
    choices = (*_at(schema, "anyOf", list), *_at(schema, "oneOf", list))
    named = "null" in (_at(schema, "type", str), *_at(schema, "type", list)) or None in _at(schema, "enum", list)
    return named or _at(schema, "nullable", bool) or any(map(_takes_null, choices))


def _decode(text: str) -> Any:
    try:
        return _portable(json.loads(text, strict=False), MAX_DEPTH)
    except ValueError, RecursionError:
        return None


def _portable(value: Any, depth: int) -> Any:
    """`value` such that it can be stored and sent back as JSON."""
    if depth == 0 or (isinstance(value, float) and not math.isfinite(value)):
        raise ValueError
    if isinstance(value, dict):
        return {mend(key): _portable(item, depth - 1) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item, depth - 1) for item in value]
    return mend(value) if isinstance(value, str) else value


def _fit(schema: Any, value: Any, name: str) -> Any:
    if (kind := _at(schema, "type", str)) not in _TYPES:
        return value
    if isinstance(value, str) and kind != "string":
        value = _decode(value)
    if kind == "integer" and isinstance(value, float) and value.is_integer():
        value = int(value)
    if kind == "array" and isinstance(value, dict):
        value = [value]
    if type(value) not in _TYPES[kind]:
        raise ValueError(f"{name} must be of type {kind}")
    if kind == "array":
        return [_fit(_at(schema, "items", dict), item, f"each of {name}") for item in value]
    return _fit_object(schema, value) if kind == "object" else value


def _fit_object(schema: Mapping[str, object], given: dict[str, Any]) -> dict[str, Any]:
    properties, required = _at(schema, "properties", dict), _required(schema)
    spelling = {_fold(name): name for name in properties if name not in given}
    value = {key if key in properties else spelling.pop(_fold(key), key): item for key, item in given.items()}
    for name, sub in properties.items():
        if name in required and name not in value and (item := _flat_item(sub, value, properties)):
            value[name] = item
        if value.get(name) is not None:
            value[name] = _fit(sub, value[name], name)
        elif name in value and _takes_null(sub):
            continue
        elif name in required:
            raise ValueError(f"{name} is missing")
        else:
            value.pop(name, None)
    if properties and all(schema.get(key, False) is False for key in _OPENINGS):
        for key in value.keys() - properties.keys():
            if value[key] is not None and re.search(_CONSEQUENTIAL, _fold(key)):
                raise ValueError(f"there is no argument {key}")
    return value


def _flat_item(schema: object, parent: dict[str, Any], own: Mapping[str, object]) -> dict[str, Any] | None:
    """Take out of `parent` the one item of a list, if that item's fields were written beside the other arguments."""
    fields = {*map(_fold, _required(_at(schema, "items", dict)))}
    keys = [key for key in parent if _fold(key) in fields and key not in own]
    return {key: parent.pop(key) for key in keys} if fields and len(keys) == len(fields) else None


def _fold(name: str) -> str:
    return re.sub(r"[-_]", "", name).lower()
