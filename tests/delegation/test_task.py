"""The `task` tool, through the installed program."""

import json
import os
import threading

import pytest

from tests.mcp.support import fake, many_tools, write_servers
from tests.support.program import configure, frames, is_dead, pid_in
from tests.support.server import Call, Reply, bash, say, use
from tests.undo.test_program import undo

ALL = "--tools=read,write,edit,bash,task"


def play(server, **scripts):
    """Each agent follows the script that its first message names, and then says that it is done."""

    def answer(request):
        name = request.json["messages"][0]["content"][0]["text"]
        seen.setdefault(name, []).append(request)
        reply = scripts[name].pop(0) if scripts[name] else say(f"{name} is done")
        return reply(request) if callable(reply) else reply

    seen, server.otherwise = {}, answer
    return seen


def tools_of(request):
    return [tool["name"] for tool in request.json.get("tools", ())]


@pytest.mark.parametrize(
    ("enabled", "flags", "offered"),
    [
        (False, [], False),
        (True, [], True),
        (False, [ALL], True),
        (True, ["--tools=read"], False),
        (True, ["-T"], False),
    ],
)
def test_it_is_offered_only_when_asked_for(zot, server, enabled, flags, offered):
    configure(zot, "[child_agents]\nenabled = true" if enabled else "")
    assert not zot.ok("-p", *flags, "go").stderr
    assert ("task" in tools_of(server.last)) == offered


def test_children_read_side_by_side_and_return_only_their_answers(zot, server):
    (zot.work / "notes").write_text("a needle")
    both = threading.Barrier(2, timeout=60)
    seen = play(
        server,
        parent=[Reply(calls=[Call("task", {"prompt": name}) for name in ("one", "two")])],
        one=[lambda _: (both.wait(), use("grep", pattern="needle"))[1]],
        two=[lambda _: (both.wait(), bash("touch no"))[1], use("task", prompt="three")],
    )
    found = frames(zot.ok("--json", ALL, "parent").stdout)
    assert seen["parent"][-1].results == ["one is done", "two is done"] and b"needle" not in seen["parent"][-1].body
    assert {"read", "grep", "find"} <= set(tools_of(seen["one"][0])) and seen["one"][-1].results == ["notes:1:a needle"]
    assert all("not available" in result for result in seen["two"][-1].results) and os.listdir(zot.work) == ["notes"]
    assert [frame["text"] for frame in found if frame["type"] == "tool_progress"] == ["grep needle\n"]
    assert found[-1]["usage"]["input"] == 100 * len(server.requests)
    stored = zot.sessions()[0].read_text()
    assert "needle" not in stored
    assert [row for row in frames(stored) if row["type"] == "usage"][-1]["cumulative"]["input_tokens"] == 700


def test_a_writers_changes_can_be_undone(zot, server):
    seen = play(server, parent=[use("task", prompt="child", write=True)], child=[bash("touch a")])
    zot.ok("-p", ALL, "--checkpoints", "parent")
    assert os.listdir(zot.work) == ["a"] and "task" not in tools_of(seen["child"][0])
    assert "“parent”" in undo(zot, "-y").stdout and not os.listdir(zot.work)


def test_a_child_has_no_tool_that_its_parent_lacks(zot, server):
    seen = play(server, parent=[use("task", prompt="child", write=True)], child=[])
    zot.ok("-p", "--tools=task", "parent")
    assert not {"read", "write", "edit", "bash", "grep", "find"} & set(tools_of(seen["child"][0]))


def test_what_a_child_has_seen_of_a_file_its_parent_has_not(zot, server):
    (zot.work / "a").write_text("old")
    seen = play(
        server,
        parent=[use("read", path="a"), use("task", prompt="child", write=True), use("write", path="a", content="lost")],
        child=[use("write", path="a", content="the child's")],
    )
    zot.ok("-p", ALL, "parent")
    assert "read it again" in seen["parent"][-1].results[-1] and (zot.work / "a").read_text() == "the child's"


def test_abort_ends_a_childs_command_and_the_parent_learns_how_far_it_got(zot, server):
    edit = Reply(text=["halfway"], calls=[Call("write", {"path": "a", "content": ""})])
    play(server, parent=[use("task", prompt="child", write=True)], child=[edit, bash("echo $$ > pid; sleep 99")])
    client = zot.rpc(ALL)
    client.send("prompt", message="parent")
    pid = pid_in(zot.work / "pid")
    client.send("abort")
    (result,) = (json.dumps(frame) for frame in client.until("done") if frame["type"] == "tool_result")
    assert is_dead(pid) and all(part in result for part in (f"edited: {zot.work}/a", "halfway", "interrupted"))


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ([Reply(status=400, error="no such thing")], "no such thing"),
        ([Reply(text=["looking"], calls=[Call("find", {"pattern": "*"})]), Reply()], "gave no answer"),
        ([use("read", path=name) for name in "abc"], "max steps (2)"),
    ],
)
def test_a_child_that_fails_is_one_failed_call(zot, server, script, complaint):
    configure(zot, '[child_agents]\nenabled = true\nmax_steps = 2\nmodel = "claude-haiku-4-5"')
    seen = play(server, parent=[use("task", prompt="child")], child=script)
    assert zot.ok("-p", "parent").stdout == "parent is done\n"
    assert complaint in seen["parent"][-1].results[0] and seen["child"][0].json["model"] == "claude-haiku-4-5"


def test_the_policy_and_the_jail_hold_for_a_child(zot, server, tmp_path):
    configure(zot, '[tool_policy]\ndeny_list = [{ regex_array = ["touch"] }, { tool = "grep" }]')
    (tmp_path / "work/project").mkdir()
    both = [use("task", prompt="writer", write=True), use("task", prompt="reader")]
    seen = play(server, parent=both, writer=[bash("touch a"), use("write", path="../b", content="")], reader=[])
    zot.ok("-p", ALL, "--jail", "--cwd=project", "parent")
    assert os.listdir(zot.work) == ["project"] and not os.listdir(zot.work / "project")
    assert len(seen["writer"]) == 3 and {"find", "grep"} & set(tools_of(seen["reader"][0])) == {"find"}


def test_a_reader_can_call_the_indexed_mcp_tools_that_only_read(zot, server, tmp_path):
    tools = [tool | {"annotations": {"readOnlyHint": tool["name"].startswith("get")}} for tool in many_tools(100)]
    write_servers(zot.home, hub=fake(tmp_path, tools=tools))
    configure(zot, "[child_agents]\nenabled = true")
    calls = [Call("mcp_call", {"tool": name}) for name in ("hub.get_issue", "hub.delete_issue")]
    seen = play(server, parent=[use("task", prompt="child")], child=[Reply(calls=calls)])
    zot.ok("-p", "parent")
    got, refused = seen["child"][-1].results
    assert got == "get_issue {}" and "you may only read" in refused


def test_writers_that_edit_one_file_at_once_all_land_and_go_back_together(zot, server):
    (zot.work / "f").write_text("a b c d")
    edits = {name: [use("edit", path="f", edits=[{"oldText": name, "newText": name.upper()}])] for name in "abcd"}
    play(server, parent=[Reply(calls=[Call("task", {"prompt": name, "write": True}) for name in edits])], **edits)
    zot.ok("-p", ALL, "--checkpoints", "parent")
    assert (zot.work / "f").read_text() == "A B C D"
    assert undo(zot, "-y").returncode == 0 and (zot.work / "f").read_text() == "a b c d"
