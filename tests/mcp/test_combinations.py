"""MCP beside zot's other features."""

import json

from actors.commands import Compact
from tests.mcp.fake import ANYTHING
from tests.mcp.support import fake, many_tools, write_servers
from tests.support.program import configure
from tests.support.server import say, use
from tests.support.terminal import Terminal


async def test_a_session_resumes_when_its_server_is_gone_and_when_it_is_back(session, server, tmp_path):
    for entries in ({"hub": fake(tmp_path)}, {"hub": {"command": "no-such-program"}}, {}, {"hub": fake(tmp_path)}):
        async with session(mcp_servers=entries, resume=True) as seat:
            await seat.use("mcp__hub__echo", n=len(server.requests))
    worked, *failed, again = server.last.results
    assert (worked, again) == ('echo {"n": 0}', 'echo {"n": 6}') and all("not available" in text for text in failed)
    assert len({json.dumps([request.json["system"], request.json["tools"]]) for request in server.requests}) == 1


async def test_a_servers_instructions_can_be_had_again_after_a_compaction(session, server, tmp_path):
    async with session(mcp_servers={"hub": fake(tmp_path, tools=many_tools(100), instructions="Be gentle.")}) as seat:
        assert "Be gentle." in await seat.use("mcp_find", query="get_issue")
        for _ in range(5):
            await seat.turn()
        await seat.agent.send(Compact())
        await seat.agent.wait_idle()
        assert "look up hub" in await seat.use("mcp_find", query="get_label")
        assert b"Be gentle." not in server.last.body
        assert "Be gentle." in await seat.use("mcp_find", query="hub")
        assert await seat.use("mcp_call", tool="hub.get_label") == "get_label {}"


def test_a_jailed_child_that_only_reads_gets_the_tools_that_only_read(zot, server, tmp_path):
    look = {"name": "look", "inputSchema": ANYTHING, "annotations": {"readOnlyHint": True}}
    write_servers(zot.home, hub=fake(tmp_path, tools=[look, *many_tools(100)]))
    configure(zot, '[tool_policy]\nallow_list = [{ tool = "hub.*" }, { tool = "task" }]\n')
    calls = (use("mcp_call", tool=name) for name in ("hub.look", "hub.delete_issue"))
    server.script = [use("task", prompt="look"), *calls, say("looked")]
    zot.ok("-p", "--jail", "--tools=read,task", "go")
    looked, refused = server.requests[-2].results
    assert looked == "look {}" and "only read" in refused and "looked" in server.last.results[0]


def test_the_terminal_shows_what_a_prompt_waits_for(zot, tmp_path):
    write_servers(zot.home, slow=fake(tmp_path, gate=str(tmp_path / "go")))
    terminal = Terminal(zot)
    terminal.see("1 mcp starting")
    (tmp_path / "go").touch()
    terminal.lose("mcp starting")
