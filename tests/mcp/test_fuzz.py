"""No message of a server, and no entry in the settings, gets past a `Failure` that says what is wrong."""

import json
from contextlib import asynccontextmanager, closing, suppress
from random import Random

import trio

from actors.failures import Failure
from actors.messages import ToolCall
from actors.ports import Invocation
from tests.support.damage import ROUNDS, mutated
from tests.support.dialog import ScriptedDialog
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.jsonrpc import Peer, RpcError
from zot.mcp import commands
from zot.mcp.config import read_listings
from zot.mcp.headers import mirrors_in
from zot.mcp.hub import Hub
from zot.mcp.links import Link
from zot.mcp.prompts import commands_of
from zot.mcp.server import Host, Server
from zot.tools.workspace import Workspace

CASES = 60 * ROUNDS
FIELDS = {
    "a": {"type": "integer", "minimum": 0, "x-mcp-header": "A"},
    "b": {"type": "array", "items": {"anyOf": [{"const": "1", "title": "One"}]}, "default": ["1"]},
    "c": {"type": "string", "enum": ["1"], "enumNames": ["One"]},
}
SCHEMA = {"type": "object", "properties": FIELDS, "required": ["a"]}
FORM = {"method": "elicitation/create", "params": {"message": "Who?", "requestedSchema": SCHEMA}}
ABOUT = {"capabilities": {"tools": {"listChanged": True}, "prompts": {}, "resources": {}}, "instructions": "Hello"}
BLOB = {"uri": "a:b", "blob": "AAAA", "mimeType": "image/png"}
CONTENT = [{"type": "text", "text": "1"}, {"type": "resource", "resource": BLOB}, {"type": "audio", "data": "AAAA"}]
RESULTS = {
    "server/discover": [{"supportedVersions": ["2026-07-28"], **ABOUT}, {}],
    "initialize": [{"protocolVersion": "2025-06-18", **ABOUT}],
    "tools/list": [{"tools": [{"name": "t", "description": "d", "inputSchema": SCHEMA}], "nextCursor": "1"}],
    "prompts/list": [{"prompts": [{"name": "p", "arguments": [{"name": "a", "required": True}]}]}],
    "resources/list": [{"resources": [{"name": "r", "uri": "a:b"}]}],
    "resources/templates/list": [{"resourceTemplates": [{"name": "r", "uriTemplate": "a:{b}"}]}],
    "resources/read": [{"contents": [BLOB]}],
    "tools/call": [
        {"content": CONTENT, "structuredContent": {"result": [1]}, "isError": False},
        {"resultType": "input_required", "requestState": "s", "inputRequests": {"q": FORM}},
    ],
}
UNASKED = [
    {"id": 1, **FORM},
    {"method": "notifications/progress", "params": {"progressToken": 1, "progress": 1, "message": "m"}},
    {"method": "notifications/cancelled", "params": {"requestId": 1}},
    {"id": 99, "error": {"code": -32022, "message": "no", "data": {"supported": []}}},
]
ENTRIES = [
    {"command": "a ${B:-c}", "args": ["~/d", 1], "env": {"E": 1}, "env_vars": ["F"], "cwd": "g", "tool_timeout": 5},
    {
        "url": "https://a/${B:-c}",
        "headers": {"D": "e"},
        "bearer_token": "f",
        "oauth": {"scopes": ["g"], "clientId": "h"},
    },
]


class Faulty(Link):
    kind = "stdio"

    def __init__(self, peer, random):
        self.peer, self.random = peer, random

    async def send(self, message):
        json.dumps(message)
        if "id" in message and message.get("method") in RESULTS:
            answer = {"id": message["id"], "result": self.random.choice(RESULTS[message["method"]])}
            for one in (self.random.choice(UNASKED), answer):
                with suppress(RpcError):
                    await self.peer.receive(
                        json.dumps(mutated(one, self.random) if self.random.random() < 0.3 else one)
                    )

    async def listen(self):
        await trio.sleep_forever()

    def admit(self, tool, schema):
        mirrors_in(schema)


class Obliging(ScriptedDialog):
    async def pick(self, title, items, current=""):
        return items[0].value

    async def ask(self, question, *, default="", secret=False):
        await trio.sleep(10)
        return "1"


async def test_a_faulty_server(tmp_path, monkeypatch, autojump_clock, caplog):
    @asynccontextmanager
    async def open_link(server, entry, way, peer):
        yield Faulty(peer, random)

    monkeypatch.setattr(Server, "_open_link", open_link)
    options, said, results = Options(cwd=tmp_path, mcp_servers={"s": {"command": "s"}}), [], 0
    listings = read_listings(options, settings := load_settings(options.home), said.append)
    with closing(Workspace(tmp_path, {})) as workspace:
        for seed in range(CASES):
            random = Random(seed)
            async with trio.open_nursery() as nursery:
                hub = Hub(Host(options.home, tmp_path, None, Obliging(), said.append), workspace, bool, nursery)
                hub.configure(listings, settings)
                await hub.ready()
                await commands.perform(hub, Obliging(), "")
                commands_of(hub.servers["s"], None)
                for tool in hub.catalog():
                    json.dumps(tool.spec.schema, allow_nan=not tool.portable)
                    call = ToolCall("id", tool.spec.name, random.choice([{}, {"uri": "a:b"}]))
                    with trio.move_on_after(1_000), suppress(Failure):
                        results += bool(await tool.run(Invocation(call, call.arguments, said.append)))
                nursery.cancel_scope.cancel()
    assert results > CASES / 2 and not caplog.records  # a bug is logged


async def test_each_request_gets_one_answer_whatever_is_in_it():
    async def send(message):
        answers.append(message)

    async def echo(params):
        return params

    for seed in range(CASES * 5):
        message, answers = mutated({"jsonrpc": "2.0", "id": 1, "method": "echo", "params": {"a": 1}}, Random(seed)), []
        async with trio.open_nursery() as nursery:
            try:
                await Peer(nursery, send, {"echo": echo}, {}, print).receive(json.dumps(message))
            except RpcError as error:
                answers.append(error)
        if isinstance(message, dict) and message.get("id") is not None and "method" in message:
            assert len(answers) == 1, message


def test_faulty_entries(tmp_path):
    sound = 0
    for seed in range(CASES * 3):
        options = Options(cwd=tmp_path)
        options.home.mkdir(exist_ok=True)
        whole = mutated({"mcpServers": {"s": ENTRIES[seed % 2]}}, Random(seed))
        (options.home / "mcp.json").write_text(json.dumps(whole))
        for listing in read_listings(options, load_settings(options.home), lambda _: None):
            with suppress(Failure):
                entry = listing.resolved(tmp_path)
                sound += trio.CancelScope(relative_deadline=entry.tool_timeout + entry.startup_timeout) is not None
    assert sound > CASES / 3
