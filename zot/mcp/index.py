"""How the model learns of the tools: by their schemas if those fit a budget, or else by an index and two tools.

A schema that is looked up arrives as a result, so the list of tools, and with it the cached prefix, stays the same.
"""

import itertools
import re
from collections.abc import Awaitable, Callable, Iterator, Sequence

from attrs import frozen

from actors import tokens
from actors.failures import ToolError
from actors.messages import ToolResult, ToolSpec
from actors.ports import Invocation, Tool
from zot.display import one_line, plural
from zot.mcp.server import Server
from zot.mcp.tools import ServerTool, cost_of
from zot.ranking import ranked
from zot.text import json_bytes
from zot.tools.workspace import schema

MAX_INSTRUCTIONS = 8_000  # characters from one server
MAX_SCHEMAS, MAX_BRIEFS = 5, 200  # in the result of a search
HEADROOM = 0.8  # of the budget; names take more tokens than prose of their length
HEADING = "MCP tools, by server. Get a tool's schema with mcp_find, then run it with mcp_call."
Catalog = Callable[[str | None], Sequence[ServerTool]]  # all tools, or those of one name


@frozen
class Layout:
    direct: Sequence[ServerTool]
    indexed: Sequence[ServerTool]
    instructions: str

    @property
    def cost(self) -> int:
        lookup = cost_of(Find.spec, Call.spec) if self.indexed else 0
        return sum(tool.cost for tool in self.direct) + lookup + tokens.of_text(self.instructions)


def lay_out(tools: Sequence[ServerTool], budget: int) -> Layout:
    """Only `eager` servers take a request past the budget."""
    eager = [tool for tool in tools if tool.server.listing.entry.eager and tool.portable]
    others = (tool.cost for tool in tools if not tool.server.listing.entry.eager and tool.portable)
    if all(cost <= budget for cost in itertools.accumulate(others)):  # stops early, as `portable` is slow to tell
        layout = _with_direct(tools, [tool for tool in tools if tool.portable], budget)
        if layout.cost - sum(tool.cost for tool in eager) - tokens.of_text(_instructions(eager)) <= budget * HEADROOM:
            return layout
    return _with_direct(tools, eager, budget)


def _with_direct(tools: Sequence[ServerTool], direct: Sequence[ServerTool], budget: int) -> Layout:
    shown = set(direct)
    indexed = [tool for tool in tools if tool not in shown]
    room = budget * HEADROOM - cost_of(Find.spec, Call.spec)
    forms = _indexes(_by_server(indexed))
    index = next((text for text in forms if tokens.of_text(text) <= room), HEADING) if indexed else ""
    return Layout(direct, indexed, "\n\n".join(filter(None, (_instructions(direct), index))))


def _indexes(groups: dict[Server, list[ServerTool]]) -> Iterator[str]:
    """From the fullest to the barest: names with a few words each, all names, fewer and fewer names."""
    most = max(map(len, groups.values()), default=0)
    if most <= MAX_BRIEFS:
        yield "\n".join((HEADING, *(_brief(tool, 60) for group in groups.values() for tool in group)))
    while most >= 0:
        lines = [HEADING]
        for server, group in groups.items():
            rest = [f"{len(group) - most} more" if most else plural(len(group), "tool")] if len(group) > most else []
            lines.append(f"{server.name}: {', '.join((*(tool.own_name for tool in group[:most]), *rest))}")
        yield "\n".join(lines)
        most -= most // 10 + 1


class Find(Tool):
    read_only = True
    spec = ToolSpec(
        "mcp_find",
        "Get the descriptions and input schemas of MCP tools. query is tool names, keywords, or a server's name.",
        schema({"query": "string"}),
    )

    def __init__(self, catalog: Catalog, settle: Callable[[], Awaitable[None]]) -> None:
        self._catalog, self._settle = catalog, settle
        self._introduced: set[Server] = set()

    async def run(self, invocation: Invocation) -> ToolResult:
        await self._settle()
        tools, query = self._catalog(None), invocation.arguments["query"].strip()
        names = query.replace(",", " ").split()
        if of_server := [tool for tool in tools if tool.server.name.lower() == query.lower()]:
            self._introduced.discard(of_server[0].server)
            full, brief = (of_server, []) if len(of_server) <= MAX_SCHEMAS else ([], of_server)
        elif names and all(exact := [named(tools, name) for name in names]):
            full, brief = list(dict.fromkeys(itertools.chain(*exact))), []
        elif best := _ranked(tools, query):
            full, brief = best[:MAX_SCHEMAS], best[MAX_SCHEMAS : MAX_SCHEMAS * 4]
        else:
            full, brief = [], list(tools)
        new = [tool for tool in full or of_server if tool.server not in self._introduced]
        # A compaction may have dropped what was said before, or it was said to a child agent.
        told = {tool.server.name for tool in full if tool.server in self._introduced and tool.server.offer.instructions}
        self._introduced.update(tool.server for tool in new)
        paragraphs = [*map(_in_full, full), _instructions(new)]
        paragraphs += (f"If you lack the instructions of the server {name}, look up {name}." for name in sorted(told))
        if brief:
            title = "Also:" if full else "Look one up for its schema:" if of_server else "No match. There are:"
            rest = [f"and {len(brief) - MAX_BRIEFS} more"] if len(brief) > MAX_BRIEFS else []
            paragraphs.append("\n".join((title, *(_brief(tool, 100) for tool in brief[:MAX_BRIEFS]), *rest)))
        return invocation.result("\n\n".join(filter(None, paragraphs)) or "There are no MCP tools now.")


class Call(Tool):
    """It never runs: the gate, the policy and the user see the tool that it stands for."""

    read_only = False
    spec = ToolSpec(
        "mcp_call",
        "Run an MCP tool. tool is SERVER.TOOL; arguments must fit the schema from mcp_find.",
        schema({"tool": "string"}, {"arguments": {"type": "object", "additionalProperties": True}}),
    )

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog

    def resolve(self, invocation: Invocation) -> Tool:
        given = dict(invocation.arguments)
        name, inner = given.pop("tool").strip(), given.pop("arguments", {})
        if len(found := self._catalog(name)) != 1:
            near = ", ".join(tool.address for tool in (found or _ranked(self._catalog(None), name))[:MAX_SCHEMAS])
            advice = f"did you mean one of {near}?" if near else "search with mcp_find"
            raise ToolError(f"{'several MCP tools are' if found else 'no MCP tool is'} named {name}; {advice}")
        invocation.arguments = given | inner  # a model may write them beside the name
        return found[0]

    async def run(self, invocation: Invocation) -> ToolResult:
        return await self.resolve(invocation).run(invocation)


def named(tools: Sequence[ServerTool], name: str) -> list[ServerTool]:
    exact = [tool for tool in tools if name in (tool.address, tool.spec.name)]
    return exact or [tool for tool in tools if tool.own_name == name]


def _ranked(tools: Sequence[ServerTool], query: str) -> list[ServerTool]:
    return ranked(tools, query, lambda tool: (tool.address, tool.spec.description))


def _by_server(tools: Sequence[ServerTool]) -> dict[Server, list[ServerTool]]:
    return {server: list(group) for server, group in itertools.groupby(tools, lambda tool: tool.server)}


def _instructions(tools: Sequence[ServerTool]) -> str:
    told = ((server.name, server.offer.instructions[:MAX_INSTRUCTIONS]) for server in _by_server(tools))
    return "\n\n".join(f"The MCP server {name} says of its tools:\n{text}" for name, text in dict(told).items() if text)


def _brief(tool: ServerTool, most: int) -> str:
    sentence = re.split(r"\.\s|\n", tool.spec.description[: most * 2], maxsplit=1)[0]
    return f"{tool.address}: {one_line(sentence, most)}".removesuffix(": ")


def _in_full(tool: ServerTool) -> str:
    return f"## {tool.address}\n{tool.spec.description}\narguments: {json_bytes(tool.spec.schema).decode()}"
