"""A server's tools as zot's own, and their results as the model reads them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

from actors import tokens
from actors.messages import Preamble, ToolResult, ToolSpec
from actors.ports import Invocation, Tool
from zot.content import read_blocks
from zot.fields import text_at
from zot.jsonrpc import Frame
from zot.mcp.schemas import is_portable
from zot.mcp.server import Server
from zot.text import json_bytes
from zot.tools.output import Capture, Log
from zot.tools.workspace import Workspace

MAX_DESCRIPTION = 10_000
_RESOURCES: Frame = {
    "name": "read_resource",
    "description": "Read one of this server's resources. With no uri, list them.",
    "inputSchema": {"type": "object", "properties": {"uri": {"type": "string"}}},
    "annotations": {"readOnlyHint": True},
}


class ServerTool(Tool):
    external = True

    def __init__(self, server: Server, listed: Frame, workspace: Workspace) -> None:
        self.server, self.own_name, self._workspace = server, listed["name"], workspace
        self.address = f"{server.name}.{self.own_name}"
        description = (text_at(listed, "description") or text_at(listed, "title"))[:MAX_DESCRIPTION]
        self.spec = ToolSpec(f"mcp__{server.name}__{self.own_name}", description, listed["inputSchema"])
        self.read_only = isinstance(hints := listed.get("annotations"), dict) and hints.get("readOnlyHint") is True
        self.cost = cost_of(self.spec)

    @cached_property
    def portable(self) -> bool:
        return is_portable(self.spec)

    async def run(self, invocation: Invocation) -> ToolResult:
        result = await self._call(invocation)
        content = result.get("content") or []
        texts, images = await read_blocks(content if isinstance(content, list) else [content], self._workspace)
        if (data := result.get("structuredContent")) is not None and not _is_told(data, texts):
            texts.append(json_bytes(data).decode())
        capture = Capture(lambda: Log(self._workspace.scratch_file("mcp-{}.txt"), rolling=False), lambda _: None)
        capture.write("\n".join(texts).encode(errors="replace"))
        text = capture.finish()
        parts = (text, *images) if text.strip() else images or ("(no output)",)
        return invocation.result(*parts, is_error=result.get("isError") is True)

    async def _call(self, invocation: Invocation) -> Frame:
        params = {"name": self.own_name, "arguments": dict(invocation.arguments)}
        return await self.server.call("tools/call", params, invocation.progress)


class _ResourceReader(ServerTool):
    async def _call(self, invocation: Invocation) -> Frame:
        if uri := invocation.arguments.get("uri"):
            contents = (await self.server.call("resources/read", {"uri": uri})).get("contents")
            parts = contents if isinstance(contents, list) else []
            return {"content": [{"type": "resource", "resource": part} for part in parts]}
        links = await self.server.resources()
        return {"content": [{"uri": link.get("uriTemplate"), **link, "type": "resource_link"} for link in links]}


def tools_of(server: Server, workspace: Workspace) -> list[ServerTool]:
    entry, offer = server.listing.entry, server.offer
    tools = [ServerTool(server, listed, workspace) for listed in offer.tools.values()]
    if offer.resources and _RESOURCES["name"] not in offer.tools:
        tools.append(_ResourceReader(server, _RESOURCES, workspace))
    wanted = (tool for tool in tools if entry.enabled_tools is None or tool.own_name in entry.enabled_tools)
    return [tool for tool in wanted if tool.own_name not in entry.disabled_tools]


def cost_of(*specs: ToolSpec) -> int:
    return tokens.of_preamble(Preamble("", specs))


def _is_told(data: object, texts: Sequence[str]) -> bool:
    """Whether the text already holds `data`, as it should.

    Python's SDK wraps what is no object in `result`, and gives each item of a list a text of its own.
    """
    inner = next(iter(data.values())) if isinstance(data, dict) and len(data) == 1 else data
    if any(_says(text, data) or _says(text, inner) for text in texts):
        return True
    return isinstance(inner, list) and 0 < len(inner) == len(texts) and all(map(_says, texts, inner, strict=True))


def _says(text: str, value: object) -> bool:
    with suppress(ValueError, RecursionError):
        return text == value or bool(json.loads(text) == value)
    return False
