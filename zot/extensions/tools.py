"""A tool that an extension runs."""

import base64
import re
from typing import Any

from actors.extension_process import ExtensionProcess, Frame, Unanswered
from actors.failures import ToolError
from actors.messages import Image, ToolResult, ToolSpec
from actors.ports import Invocation, Tool
from zot import fields
from zot.text import json_bytes
from zot.tools.read import load_image

PATIENCE, MAX_PATIENCE = 60, 86_400  # seconds
MAX_SPEC = 64 << 10  # bytes that each request carries
MAX_IMAGES = 20


class ExtensionTool(Tool):
    external = True

    def __init__(self, frame: Frame, owner: str, process: ExtensionProcess, cancels: bool) -> None:
        """Raises `ValueError` for what a provider would refuse, as that would fail every request of the session."""
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name := fields.get(frame, "name", "")):
            raise ValueError(f"a tool's name has up to 64 of a-z, A-Z, 0-9, _ and -, unlike {name[:64]!r}")
        schema = {"type": "object", "properties": {}, **fields.get(frame, "schema", dict[str, Any]())}
        if schema["type"] != "object" or not isinstance(schema["properties"], dict):
            raise ValueError(f"the schema of {name} must be that of an object")
        self.spec = ToolSpec(name, fields.get(frame, "description", ""), schema)
        if len(json_bytes([self.spec.description, schema])) > MAX_SPEC:
            raise ValueError(f"the description and schema of {name} exceed {MAX_SPEC >> 10} KiB")
        self.read_only = fields.get(frame, "read_only", False)
        if not isinstance(timeout := frame.get("timeout") or 0, int | float):
            raise ValueError("timeout must be a number")
        self._patience = min(timeout if timeout > 0 else PATIENCE, MAX_PATIENCE)
        self._owner, self._process, self._cancel = owner, process, "tool_cancel" if cancels else ""

    async def run(self, invocation: Invocation) -> ToolResult:
        call = {"type": "tool_call", "name": self.spec.name, "args": invocation.arguments}
        try:
            reply = await self._process.ask(call, self._patience, self._cancel)
            blocks = fields.get(reply, "content", list[Any]())
            if sum(fields.get(block, "type", "") == "image" for block in blocks) > MAX_IMAGES:
                raise ValueError(f"it has more than {MAX_IMAGES} images")
            content = [part for block in blocks if (part := await _part(block))]
            return invocation.result(*content or ["(no output)"], is_error=fields.get(reply, "is_error", False))
        except Unanswered as failure:
            raise ToolError(f"extension {self._owner} {failure}") from None
        except ValueError as error:
            raise ToolError(f"extension {self._owner} sent a bad result: {error}") from None


async def _part(block: object) -> str | Image:
    match kind := fields.get(block, "type", "text"):
        case "text":
            return text if (text := fields.get(block, "text", "")).strip() else ""
        case "image":
            return (await load_image(base64.b64decode(fields.get(block, "data", ""))))[0]
    return f"[a block of the type {kind[:40]!r}, which zot does not know]"
