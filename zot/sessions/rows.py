"""Journal entries as rows of a session file, and back. Reading raises `ValueError` for a row of the wrong shape."""

import json
from codecs import BOM_UTF8
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, assert_never

from attrs import asdict

from actors.events import Renamed, Spent
from actors.messages import (
    Block,
    FileState,
    Image,
    Message,
    Preamble,
    Quoted,
    Reasoning,
    Role,
    Text,
    ToolCall,
    ToolResult,
    ToolSpec,
    Usage,
)
from actors.ports import Replaced
from zot.fields import get

Row = dict[str, Any]
Record = Message | ToolResult | FileState | Spent | Replaced | Preamble | Renamed

TORN = {"type": "torn"}  # follows a line that was left unfinished, so that it is reported only once
_TEXT = '{"text":'
_first_value = json.JSONDecoder().raw_decode
_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_BELONGS: dict[Role, tuple[type, ...]] = {
    "user": (Text, Image),
    "assistant": (Text, Reasoning, ToolCall),
    "tool": (ToolResult,),
}


def parse(line: bytes) -> Row:
    try:
        row: Row = json.loads(line.decode(errors="replace").removeprefix("\ufeff"))
    except RecursionError:
        raise ValueError("nested too deeply") from None
    get(row, "type", "")
    return row


def parse_results(line: bytes) -> Row:
    """Like `parse`, for a row of results. Its texts are checked but stay JSON, which is how `Text` holds them."""
    first, *parts = line.decode(errors="replace").split(_TEXT)
    texts, frame = deque[object](), [first]
    try:
        for part in parts:
            text, end = _first_value(part)
            is_plain = isinstance(text, str) and (text.isascii() or "\\u" not in part)  # or it may be half a character
            texts.append(Quoted(part[:end], "utf-8") if is_plain else text)
            frame.append("NaN" + part[end:])
        row: Row = json.loads(_TEXT.join(frame), parse_constant=lambda _: texts.popleft())
    except ValueError, IndexError:
        return parse(line)
    return row


def rows_but(lines: Iterable[bytes], *types: str, damaged: bool = True) -> Iterator[bytes]:
    """The rows that are of none of those types, and with `damaged` the lines that are no rows."""
    for line in filter(None, (line.strip().removeprefix(BOM_UTF8) for line in lines)):
        try:
            wanted = parse(line).get("type") not in types
        except ValueError:
            wanted = damaged
        if wanted:
            yield line + b"\n"


def to_row(record: Record) -> Row:
    match record:
        case Message():
            return {"type": "message", "message": _from_message(record)}
        case ToolResult():
            return {"type": "result", "result": _from_block(record)}
        case FileState(path, stamp):
            return {"type": "stamp", "file": {"path": path, "stamp": stamp}}
        case Spent(usage, total, context):
            return {"type": "usage", "usage": _from_usage(usage), "cumulative": _from_usage(total), "context": context}
        case Replaced(messages):
            return {"type": "compaction", "messages": list(map(_from_message, messages))}
        case Preamble(system, tools):
            return {"type": "prefix", "system": system, "tools": list(map(asdict, tools))}
        case Renamed(title):
            return {"type": "rename", "title": title, "explicit": True}
        case _:
            assert_never(record)


def from_row(row: Row) -> Record | None:
    """None for a type of row that has no bearing on the transcript."""
    match row.get("type"):
        case "message":
            return _to_message(row.get("message"))
        case "result":
            return _to_result(row.get("result"))
        case "stamp":
            return _to_file(row.get("file"))
        case "usage":
            return Spent(_to_usage(row.get("usage")), _to_usage(row.get("cumulative")), get(row, "context", 0))
        case "compaction":
            return Replaced(tuple(map(_to_message, get(row, "messages", []))))
        case "prefix":
            return Preamble(get(row, "system", ""), tuple(map(_to_spec, get(row, "tools", []))))
        case "rename":
            return Renamed(get(row, "title", ""))
    return None


def _from_message(message: Message) -> Row:
    meta = {"meta": message.meta} if message.meta else {}
    return {"role": message.role, "content": list(map(_from_block, message.content)), "time": message.time, **meta}


def _to_message(row: object) -> Message:
    role = next((role for role in _BELONGS if role == get(row, "role", "")), None)
    if role is None:
        raise ValueError("unknown role")
    content = tuple(block for block in _to_blocks(get(row, "content", [])) if isinstance(block, _BELONGS[role]))
    meta = {key: value for key, value in get(row, "meta", Row()).items() if isinstance(value, str)}
    return Message(role, content, meta, get(row, "time", ""))


def _from_block(block: Block) -> Row:
    match block:
        case Text(text, signature):
            return {"text": text, "signature": signature} if signature else {"text": text}
        case Image(mime_type, data):
            return {"mime_type": mime_type, "data": data}
        case Reasoning(text, signature, redacted):
            keys = {"summary": text, "encrypted_content": signature, "redacted": redacted}
            return {key: value for key, value in keys.items() if value}
        case ToolCall(id, name, arguments, malformed, signature):
            extra = {} if malformed is None else {"malformed": malformed}
            extra |= {"signature": signature} if signature else {}
            return {"id": id, "name": name, "arguments": arguments, **extra}
        case ToolResult(call_id, content, is_error, file):
            row = {"call_id": call_id, "content": list(map(_from_block, content)), "is_error": is_error}
            return {**row, "file": asdict(file)} if file else row
        case _:
            assert_never(block)


def _to_blocks(rows: list[Any]) -> Iterator[Block]:
    """Blocks carry no type: each is known by its keys, tested in this order."""
    for row in rows:
        summary, signature = get(row, "summary", ""), get(row, "encrypted_content", "")
        if summary or signature or row.get("reasoning_id"):
            yield Reasoning(summary, signature, get(row, "redacted", False))
        elif get(row, "id", "") and get(row, "name", ""):
            if not row.get("server"):  # the provider ran that call itself, and it has no result here
                arguments = row["arguments"] if isinstance(row.get("arguments"), dict) else {}
                malformed = get(row, "malformed", "") if "malformed" in row else None
                yield ToolCall(row["id"], row["name"], arguments, malformed, get(row, "signature", ""))
        elif row.get("call_id"):
            yield _to_result(row)
        elif mime_type := get(row, "mime_type", ""):
            yield Image(mime_type, get(row, "data", ""))
        else:
            text = row["text"] if isinstance(row.get("text"), Quoted) else get(row, "text", "")
            yield Text(text, get(row, "signature", ""))


def _to_result(row: object) -> ToolResult:
    content = tuple(block for block in _to_blocks(get(row, "content", [])) if isinstance(block, (Text, Image)))
    state = _to_file(file) if (file := get(row, "file", Row())) else None
    return ToolResult(get(row, "call_id", ""), content, get(row, "is_error", False), state)


def _to_file(row: Any) -> FileState:
    path, stamp = get(row, "path", ""), get(row, "stamp", "")
    return FileState(path, stamp, None if row.get("diff") is None else get(row, "diff", ""))


def _to_spec(row: object) -> ToolSpec:
    return ToolSpec(get(row, "name", ""), get(row, "description", ""), get(row, "schema", Row()))


def _from_usage(usage: Usage) -> Row:
    counts = usage.input, usage.output, usage.cache_read, usage.cache_write
    return {**dict(zip(_COUNTS, counts, strict=True)), "cost_usd": usage.cost}


def _to_usage(row: Any) -> Usage:
    input, output, read, write = (get(row or {}, key, 0) for key in _COUNTS)
    cost = (row or {}).get("cost_usd") or 0
    if not isinstance(cost, (int, float)) or not 0 <= cost < 1e12:
        raise ValueError("cost_usd is not an amount")
    return Usage(input, output, read, write, cost)
