"""Tool calls as an editor shows them: a title, a kind, places in files, and output or diffs."""

import os
import re
from pathlib import Path

from actors.events import ApprovalAsked
from actors.messages import Image, ToolCall, ToolResult
from zot.display import headline, meant, one_line, subject
from zot.frontends.acp.markup import fenced, plain, text_block
from zot.jsonrpc import Frame
from zot.text import inert, json_bytes

KINDS = {"read": "read", "write": "edit", "edit": "edit", "bash": "execute", "task": "think"}
KINDS |= dict.fromkeys(("grep", "find", "mcp_find"), "search")
GAP = "...\n"  # between two hunks
_HUNK = re.compile(r"^@@ -(\d+),\d+ \+(\d+),\d+ @@\n?", re.MULTILINE)


def described(call: ToolCall, cwd: Path) -> Frame:
    call = meant(call)
    kind, path, line = KINDS.get(call.name, "other"), call.arguments.get("path"), call.arguments.get("offset")
    title = one_line(subject(call)) if kind == "execute" else headline(call)
    about: Frame = {"toolCallId": call.id, "name": call.name, "title": inert(title) or call.name, "kind": kind}
    if call.arguments:
        about["rawInput"] = dict(call.arguments)
    if kind in ("read", "edit") and isinstance(path, str):
        place = cwd / (os.path.expanduser(path) if path.startswith("~/") else path)
        about["locations"] = [{"path": str(place), **({"line": line} if type(line) is int and line > 0 else {})}]
    return about


def to_approve(asked: ApprovalAsked, cwd: Path) -> Frame:
    """Some editors show only the title, or only the first diff, so each of those holds all that is approved."""
    about, call = described(asked.call, cwd), meant(asked.call)
    path, _, diff = asked.preview.partition("\n")
    if about["kind"] == "edit" and _HUNK.match(diff):
        title, shown = about["title"], _as_one(_changes(path, diff))
    else:
        arguments = f"{call.name} {json_bytes(call.arguments).decode()}"
        title, shown = subject(call) if about["kind"] == "execute" else arguments, output(asked.preview)
    if asked.doubt:
        doubt = {"type": "content", "content": text_block(plain(asked.doubt))}
        return about | {"title": inert(f"{title} ({asked.doubt})"), "content": [shown, doubt]}
    return about | {"title": inert(title), "content": [shown]}


def finished(result: ToolResult) -> Frame:
    about: Frame = {"toolCallId": result.call_id, "status": "failed" if result.is_error else "completed"}
    if (file := result.file) and file.diff and (first := _HUNK.match(file.diff)):
        place = {"path": file.path, "line": max(int(first[2]), 1)}
        return about | {"content": _changes(file.path, file.diff), "locations": [place]}
    images = [{"type": "content", "content": image_block(part)} for part in result.content if isinstance(part, Image)]
    return about | {"content": [output(result.text), *images] if result.text else images}


def output(text: str, syntax: str = "") -> Frame:
    return {"type": "content", "content": text_block(fenced(text, syntax))}


def image_block(image: Image) -> Frame:
    return {"type": "image", "mimeType": image.mime_type, "data": image.data}


def _changes(path: str, diff: str) -> list[Frame]:
    """The text before and after, for each hunk: whole files would cost as much as they are large."""
    changes: list[Frame] = []
    pieces = _HUNK.split(diff)
    for start, hunk in zip(pieces[1::3], pieces[3::3], strict=True):
        lines = re.findall(r"^([-+ ])(.*)(\n\\ No newline)?", hunk, re.MULTILINE)
        old, new = ("".join(text + "\n" * (not last) for mark, text, last in lines if mark != skip) for skip in "+-")
        changes.append({"type": "diff", "path": path, "oldText": None if start == "0" else old, "newText": new})
    if (rest := diff.rpartition("\n")[2]).startswith("..."):  # it says how much was left out
        changes[-1]["newText"] += f"{rest}\n"
    return changes


def _as_one(changes: list[Frame]) -> Frame:
    old, new = (GAP.join(change[key] or "" for change in changes) for key in ("oldText", "newText"))
    return changes[0] | {"oldText": old, "newText": new} if changes[1:] else changes[0]
