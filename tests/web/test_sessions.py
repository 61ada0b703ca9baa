import pytest
import trio
from attrs import evolve

from actors.commands import SetConfirm
from actors.failures import Refused
from tests.support.program import configure, types, wait_until
from tests.support.server import Reply, bash, said, say
from tests.support.web import Web
from zot.config.options import Options
from zot.frontends.state import state_of
from zot.frontends.web import host
from zot.frontends.web.habits import set_tools


def test_the_socket_speaks_the_same_rpc_as_the_child_process(zot, web, server):
    server.script = [bash("echo hi"), say("Hello")] * 2
    piped, socket = zot.rpc(), web.connect()
    assert types(piped.prompt("go")) == types(socket.prompt("go"))
    assert socket.ok("hello")["protocol_version"] == 1 and not socket.ask("nonsense")["success"]


def test_a_turn_goes_on_without_a_viewer_and_one_who_returns_mid_turn_misses_nothing(zot, web, server):
    words = [f"w{n} " for n in range(400)]
    server.script = [Reply(text=words, calls=bash("echo early; until [ -e go ]; do sleep .02; done").calls, pace=0.004)]
    (client := web.follow()).send("prompt", message="go")
    client.until("text_delta")
    client.close()
    back = web.follow(session_id=client.session_id)
    seen = back.snapshot["backlog"]
    if len(back.snapshot["messages"]) == 1:  # unless this machine is very slow
        seen = seen + back.until("assistant_message")
        assert "".join(frame["delta"] for frame in seen if frame["type"] == "text_delta") == "".join(words)
    if "tool_progress" not in types(seen):
        back.until("tool_progress")
    back.close()
    again = web.follow(session_id=client.session_id[:8])
    assert types(again.snapshot["backlog"]) == ["started", "tool_start", "tool_progress"]
    assert again.ok("list_sessions")["sessions"][0]["busy"]
    again.close()
    (zot.work / "go").touch()
    wait_until(lambda: '"done"' in zot.sessions()[0].read_text())


def test_any_viewer_can_answer_and_the_first_answer_wins(zot, server):
    web = Web(zot, "--no-yolo")
    server.script = [bash("touch ran")]
    (first := web.connect()).send("prompt", message="go")
    asked = first.until("approval_request")[-1]
    second = web.follow(session_id=first.ok("get_state")["session_id"])
    assert [each["preview"] for each in second.snapshot["state"]["approvals"]] == ["touch ran"]
    assert not second.ask("answer", approval_id=asked["approval_id"], choice="sure")["success"]
    second.ok("answer", approval_id=asked["approval_id"], choice="once")
    assert first.until("approval_settled")[-1]["choice"] == "once"
    first.until("done")
    assert not first.ask("answer", approval_id=asked["approval_id"], choice="deny")["success"]
    assert (zot.work / "ran").exists()


def test_sessions_and_chats_are_shared_with_the_command_line(zot, web, server):
    (other := zot.work.parent / "other").mkdir()
    zot.ok("-p", "--cwd", str(other), "far")
    zot.ok("-p", "--chat", "work/standup", "news")
    client = web.follow()
    chat, far = client.ok("list_sessions")["sessions"]
    assert (chat["name"], chat["chat"], far["name"], far["place"]) == ("standup", "work/standup", "far", "~/other")
    snapshot = next(f for f in client.talk("open_session", session_id=far["session_id"]) if f["type"] == "snapshot")
    assert snapshot["state"]["cwd"] == str(other) and len(snapshot["messages"]) == 2
    client.ok("rename_session", session_id=far["session_id"], title="Live")
    client.ok("rename_session", session_id=chat["session_id"], title="Stored")
    assert {"Live", "Stored"} < set(zot.command("sessions", "list", "-a").stdout.split())
    assert "is open" in client.ask("delete_session", session_id=far["session_id"])["error"]
    client.ok("open_session", chat="work/standup")
    client.prompt("more")
    assert said(server.last) == ["news", "done", "more"]
    client.ok("delete_session", session_id=far["session_id"])
    assert len(zot.sessions()) == 1


def test_one_viewer_s_new_session_leaves_the_other_where_it_was(web, server, held):
    server.script = [held(say("Still mine."))]
    (first := web.follow()).ok("prompt", message="go")
    second = web.follow(session_id=first.session_id)
    snapshot = next(frame for frame in second.talk("command", line="/new") if frame["type"] == "snapshot")
    assert snapshot["state"]["session_id"] != first.session_id
    held.release()
    assert first.until("done")[-1]["reason"] == "end"
    assert "text_delta" not in types(second.talk("ping"))


def test_commands_talk_through_the_socket(zot, web, server):
    client = web.follow()
    assert {"undo", "model", "telegram"} < {command["name"] for command in client.ok("get_commands")["commands"]}
    assert "table" in types(client.talk("command", line="/context"))
    client.send("command", id="c", line="/reasoning")
    question = client.until("question", request="c")[-1]
    client.ok("reply", question_id=question["question_id"], value="high")
    client.until("state", reasoning="high")
    client.send("command", id="d", line="!sleep 99")
    client.until("tool_start", name="!")
    client.send("cancel", request="d")
    assert client.until("response", id="d")[-1]["error"] == "cancelled"
    server.script = [bash("echo new > f")]
    client.prompt("write")
    client.send("command", id="u", line="/undo")
    client.send("reply", question_id=client.until("question")[-1]["question_id"], value="yes")
    assert client.until("response", id="u")[-1]["success"] and not (zot.work / "f").exists()


def test_agents_models_and_the_tools_switch(zot, server):
    configure(zot, '[agents.poet]\nsystem_prompt = "RHYME"')
    client = Web(zot).follow()
    assert client.ok("get_agents") == {"agents": ["poet"]}
    client.ok("open_session", agent="poet")
    client.ok("set_model", provider="anthropic", model=client.ok("get_models", all=True)["models"][0]["id"])
    for enabled in (True, False, True):
        client.ok("set_tools", enabled=enabled)
        client.prompt("go")
        assert ("tools" in server.last.json) == enabled and "RHYME" in str(server.last.json["system"])


def test_a_viewer_that_does_not_read_holds_up_nobody(zot, web, server):
    server.script = [say(*["x" * 10_000] * 1_000, *"x" * 11_000, "END")]
    stalled = web.follow()
    stalled.send("prompt", message="go")
    wait_until(lambda: zot.sessions() and b"xEND" in zot.sessions()[0].read_bytes(), 100)
    while (frame := stalled.receive())["type"] != "done" and len(frame.get("messages", ())) < 2:
        pass


async def test_a_session_closes_once_nobody_has_used_it_for_a_while(tmp_path, server, monkeypatch):
    monkeypatch.setattr(host, "LINGER_IF_EMPTY", 0.01)
    options = Options(cwd=tmp_path, provider="anthropic", base_url=server.url, session=tmp_path / "s.jsonl")
    async with trio.open_nursery() as nursery:
        sessions = host.Host(options, nursery)
        async with sessions.hold(options) as first, sessions.hold(options) as second:
            await trio.sleep(0.1)
            assert first is second and sessions.find(first.path)
    assert not sessions.find(first.path)


async def test_a_session_that_has_closed_comes_back_as_careful_as_it_was(tmp_path, server, zot):
    configure(zot, '[agents.poet]\nsystem_prompt = "RHYME"')
    options = Options(cwd=tmp_path, home=zot.home, provider="anthropic", base_url=server.url, session=tmp_path / "s")
    async with trio.open_nursery() as nursery:
        sessions = host.Host(options, nursery)
        async with sessions.hold(evolve(options, agent="poet")) as first:
            await first.agent.send(SetConfirm(True))
            set_tools(first, False)
        await sessions.close(first.path)
        async with sessions.hold(options) as second:
            state = state_of(second, second.agent.snapshot())
            assert second is not first and (state.agent, state.tags) == ("poet", ("ask", "no tools"))
            with pytest.raises(Refused, match="another account"):
                async with sessions.hold(evolve(options, bare=True)):
                    pass
            set_tools(second, True)
        await sessions.close(first.path)
        configure(zot, "")
        async with sessions.hold(options) as third:
            state = state_of(third, third.agent.snapshot())
            assert (state.agent, state.tags) == ("", ("ask", "no tools")) and "without its agent" in third.notices[-1]
        await sessions.close(first.path)
        configure(zot, "[agents.poet]")
        async with sessions.hold(options) as fourth:
            state = state_of(fourth, fourth.agent.snapshot())
            assert (state.agent, state.tags) == ("poet", ("ask",))
        nursery.cancel_scope.cancel()


def test_a_session_is_as_careful_after_a_kill_of_the_server_and_has_its_own_agent(zot, server):
    configure(zot, '[agents.poet]\nsystem_prompt = "RHYME"')
    (client := (web := Web(zot)).follow()).prompt("plain")
    poem = client.ok("open_session", agent="poet")["session_id"]
    client.prompt("verse")
    client.ok("set_model", model="claude-haiku-4-5")
    client.ok("command", line="/yolo off")
    wait_until(lambda: "confirm" in (zot.home / "web/habits.json").read_text())
    web.child.kill()
    web.child.wait()
    back = Web(zot).follow(session_id=poem)
    state = back.snapshot["state"]
    assert (state["agent"], state["tags"], state["model"]["id"]) == ("poet", ["ask"], "claude-haiku-4-5")
    back.ok("open_session", agent="poet")
    back.send("open_session", session_id=client.session_id)
    assert back.until("snapshot")[-1]["state"]["agent"] == ""


def test_a_long_session_comes_in_pages_that_keep_each_call_with_its_result(web, server):
    server.script = [say("x" * 5_000), bash("true"), say("b"), say("c")]
    client = web.connect()
    for text in ("one", "two", "three"):
        client.prompt(text, prompt_id=text)
    snapshot = client.talk("follow", max_messages=4)[0]
    assert [message["role"] for message in snapshot["messages"]] == [
        "assistant",
        "tool",
        "assistant",
        "user",
        "assistant",
    ]
    assert (snapshot["earlier"], snapshot["prompt_ids"]) == (3, ["one", "two", "three"])
    client.ok("clear")
    page = client.ok("get_earlier", before=3, max_bytes=1_000)
    assert (len(page["messages"]), page["earlier"]) == (2, 1)
    assert client.ok("get_earlier", before=1)["messages"][0]["content"][0]["text"] == "one"
    assert "from 0 to 8" in client.ask("get_earlier", before=9)["error"]


def test_opening_the_session_that_is_open_changes_nothing(web):
    (client := web.follow()).prompt("one")
    assert client.ok("open_session", session_id=client.session_id) == {"session_id": client.session_id}
    assert client.prompt("two")[-1]["session_id"] == client.session_id
    client.ok("open_session")
    client.ok("delete_session", session_id=client.session_id)


AGENTS = '[agents.reader]\ntools = ["read"]\n[agents.wide]\ntools = ["read", "write"]\n'


def state_after(client, type, **fields):
    assert client.ask(type, **fields)["success"]
    return client.talk("follow")[-2]["state"]


def restarted(web, *flags):
    web.child.terminate()
    web.child.wait()
    return Web(web.zot, *flags)


def test_a_stored_session_takes_nothing_from_the_one_that_was_left_but_a_new_one_does(zot):
    configure(zot, AGENTS)
    web = Web(zot, *(flags := ("--model", "claude-sonnet-4-5")))
    plain, reader, renamed = web.follow(), web.follow(agent="reader"), web.follow(agent="reader")
    for stored in (plain, reader, renamed):
        stored.prompt("hi")
    client = restarted(web, *flags).follow()
    for stored, agent in ((plain, ""), (reader, "reader")):
        client.ok("open_session", agent="wide")
        client.ok("set_model", model="claude-haiku-4-5")
        state = state_after(client, "command", line=f"/resume {stored.session_id}")
        assert (state["agent"], state["model"]["id"]) == (agent, "claude-sonnet-4-5")
    assert state_after(client, "command", line="/new")["agent"] == "reader"
    assert state_after(client, "open_session", session_id=renamed.session_id, agent="")["agent"] == ""


def test_a_chat_has_nothing_of_a_deleted_one_of_the_same_name(zot):
    configure(zot, AGENTS)
    (client := Web(zot).follow(chat="notes", agent="reader")).prompt("hi")
    client.ok("set_tools", enabled=False)
    client.ok("open_session", agent="")
    client.ok("delete_session", session_id=client.session_id)
    state = state_after(client, "open_session", chat="notes")
    assert (state["agent"], state["tags"]) == ("", [])


def test_a_client_that_was_cut_off_finds_its_prompt_s_id_after_compactions_and_a_restart(zot, server):
    client, ids = (web := Web(zot)).follow(), [f"p{n}" for n in range(6)]
    for id in ids:
        client.prompt("go", prompt_id=id)
        if id in ("p2", "p5"):
            client.send("compact")
            assert client.until("done")[-1]["reason"] == "end"
    snapshot = restarted(web).follow(session_id=client.session_id).snapshot
    assert snapshot["prompt_ids"] == ids and len(snapshot["messages"]) < 6
