import base64
import json
import re
from pathlib import Path

import pytest

from tests.support.pictures import picture
from tests.support.program import is_dead, pid_in, types, wait_until
from tests.support.server import Call, Reply, bash, say

HELD = bash("echo $$ > pid; until [ -e go ]; do sleep 0.02; done")


def busy_client(zot, server):
    server.script.insert(0, HELD)
    client = zot.rpc()
    client.send("prompt", id="first", message="first")
    client.until("turn_end")
    pid_in(zot.work / "pid")
    return client


def responses(frames):
    return {frame.get("id"): frame for frame in frames if frame["type"] == "response"}


def test_the_order_and_shape_of_a_turn_with_a_tool(zot, server):
    server.script = [say("Looking.", calls=[Call("bash", {"command": "echo 42"}, "c1")]), say("It is 42.")]
    frames = zot.rpc().prompt("go", id="7", images=[])
    assert frames[0] == {"type": "response", "id": "7", "command": "prompt", "success": True, "data": {"started": True}}
    assert types(frames[1:]) == [
        *("user_message", "turn_start", "assistant_start", "text_delta", "tool_use_start", "tool_use_args"),
        *("tool_use_end", "usage", "assistant_message", "tool_call", "turn_end", "tool_progress", "tool_result"),
        *("turn_start", "assistant_start", "text_delta", "usage", "assistant_message", "turn_end", "done"),
    ]
    assert frames[10] == {"type": "tool_call", "id": "c1", "name": "bash", "args": {"command": "echo 42"}}
    assert frames[13]["content"] == [{"type": "text", "text": "42\n\n[exit 0]"}]
    assert [frame["stop"] for frame in frames if frame["type"] == "turn_end"] == ["tool_use", "end"]
    assert frames[-4]["cumulative"]["input"] == 200 and not zot.sessions()


def test_the_commands_of_an_idle_agent(zot, server):
    client = zot.rpc()
    about = {"protocol_version": 1, "version": "0.6.0", "provider": "anthropic", "model": "claude-opus-4-5"}
    assert client.ask("hello")["data"] == about and client.ask("ping")["data"] == {"pong": True}
    assert client.ask("abort") == {"type": "response", "command": "abort", "success": True}
    haiku = {"id": "claude-haiku-4-5", "provider": "anthropic", "context_window": 200_000, "max_output": 64_000}
    assert {**haiku, "reasoning": True} in client.ask("get_models")["data"]["models"]
    assert "unknown model" in client.ask("set_model", model="gpt-4o")["error"]
    assert client.ask("set_model", model=haiku["id"])["data"] == {"model": haiku["id"]}
    levels = [client.ask("set_reasoning", reasoning=word).get("data") for word in ("none", "x", " Maximum")]
    assert levels == [{"reasoning": ""}, None, {"reasoning": "xhigh"}]
    client.prompt("go")
    assert server.last.json["model"] == haiku["id"] and "thinking" in server.last.json
    messages = client.ask("get_messages")["data"]["messages"]
    assert [(m["role"], m["content"][0]["text"]) for m in messages] == [("user", "go"), ("assistant", "done")]
    assert client.ask("clear")["success"]
    state = client.ask("get_state")["data"]
    assert (state["message_count"], state["busy"], state["usage"]["input"], state["cwd"]) == (
        0,
        False,
        100,
        str(zot.work),
    )


def test_a_busy_agent_refuses_changes_and_holds_prompts_in_order(zot, server):
    client = busy_client(zot, server)
    for command in "clear", "set_model", "set_reasoning":
        assert client.ask(command, model="nonsense", reasoning="low")["error"].startswith("agent is busy")
    for name in "abc":
        client.send("prompt", id=name, prompt_id=f"p-{name}", message=name)
    state = client.ask("get_state", id="state")
    assert state["data"]["busy"] and [work["message"] for work in state["data"]["queued"]] == list("abc")
    client.send("withdraw", id="w", prompt_id="p-b")
    assert "withdrawn" in client.until("response")[-1]["error"] and client.until("response")[-1]["success"]
    (zot.work / "go").touch()
    rest = [frame.get("id") or frame["type"] for frame in client.finish() if frame["type"] in ("response", "done")]
    assert rest == ["done", "a", "done", "c", "done"] and client.child.returncode == 0


def test_steering_reaches_the_model_after_the_tool_step(zot, server):
    client = busy_client(zot, server)
    assert client.ask("steer", message="turn left")["data"]["steering"]
    (zot.work / "go").touch()
    assert types(client.until("done"))[:4] == ["queued", "tool_result", "user_message", "turn_start"]
    assert server.last.json["messages"][-1]["content"][0]["text"] == "turn left"
    assert client.ask("steer", message="idle")["data"] == {"started": True}
    assert types(client.finish()).count("done") == 1


def test_abort_in_a_tool(zot, server):
    client = busy_client(zot, server)
    client.send("abort")
    frames = [frame for frame in client.until("done") if frame["type"] != "response"]
    assert types(frames) == ["tool_result", "done"] and frames[0]["is_error"] and is_dead(pid_in(zot.work / "pid"))
    client.send("clear", id="c")
    assert responses(client.finish())["c"]["success"]


def test_abort_while_streaming_keeps_the_text(zot, server):
    server.script = [say("half", hang_after=3)]
    client = zot.rpc()
    client.send("prompt", message="go")
    client.until("text_delta")
    client.send("abort")
    frames = [frame for frame in client.until("done") if frame["type"] != "response"]
    assert types(frames) == ["usage", "assistant_message", "turn_end", "done"]
    assert frames[2] == {"type": "turn_end", "stop": "aborted", "error": "context canceled"}
    assert client.prompt("again")[-1]["reason"] == "end" and b"half" in server.last.body


def test_an_abort_right_behind_its_prompt_is_not_lost(zot, server):
    server.otherwise = say("x", hang_after=1)
    client = zot.rpc()
    client.write(b'{"type": "prompt", "message": "go"}\n{"type": "abort"}\n')
    assert client.until("done")[-1]["reason"] == "aborted"


def test_abort_is_heard_when_nobody_reads_stdout(zot, server):
    server.script = [bash("seq 500000; echo $$ > pid; sleep 99")]
    client = zot.rpc()
    client.send("prompt", message="go")
    pid = pid_in(zot.work / "pid")
    client.send("get_messages")
    client.send("abort")
    wait_until(lambda: is_dead(pid))
    assert types(client.finish()).count("done") == 1


def test_compact_always_ends_in_done_and_names_where_the_rest_is(zot, server):
    client = zot.rpc()
    client.send("compact")
    assert types(client.until("done")) == ["response", "error", "done"]
    server.script = [say("a detail"), say("SUMMARY")]
    client.prompt("go")
    client.send("compact")
    assert client.until("done")[-2]["summary"] == "SUMMARY"
    summary = client.ask("get_messages")["data"]["messages"][0]["content"][0]["text"]
    assert "a detail" in Path(re.search(r"/\S+\.txt", summary)[0]).read_text()


def test_a_failed_turn_leaves_the_process_well(zot, server):
    server.script = [Reply(status=401, error="bad key")]
    client = zot.rpc()
    assert types(client.prompt("go"))[-3:] == ["turn_end", "error", "done"]
    assert client.prompt("")[-1]["reason"] == "end"
    assert (client.finish(), client.child.returncode) == ([], 0)


@pytest.mark.parametrize(
    ("line", "command", "complaint"),
    [
        (b"{nope", "", "malformed json:"),
        (b"[1]", "", "malformed json:"),
        (b"\xff", "", "malformed json:"),
        (b"[" * 100_000, "", "malformed json:"),
        (b'{"type": "ping", "id": 1}', "", "malformed json:"),
        (b'{"type": "prompt", "prompt": "typo"}', "prompt", "message is missing"),
        (b'{"type": "dance"}', "dance", "unknown command"),
        (b'{"type": "prompt", "message": 1}', "prompt", "message must be a string"),
        (b'{"type": "prompt", "images": [{"data": "!"}]}', "prompt", "image 1:"),
        (b'{"type": "prompt", "images": [{"data": "AAAA"}]}', "prompt", "image 1: the image is damaged"),
        (b'{"type": "prompt", "message": "' + b"x" * (17 << 20) + b'"}', "", "skipped a line of more than 16 MiB"),
    ],
    ids=range(11),
)
def test_a_bad_line_fails_alone(zot, line, command, complaint):
    client = zot.rpc()
    client.write(line + b'\n\r\n{"type": "ping", "id": "\xe2\x80\xa8"}')
    failure, pong = client.finish()
    assert (failure["success"], failure["command"]) == (False, command) and failure["error"].startswith(complaint)
    assert pong["id"] == "\u2028"


def test_images_are_judged_by_content(zot, server):
    image = {"mime_type": "image/jpeg", "data": base64.b64encode(picture()).decode()}
    shown = zot.rpc().prompt("see", images=[image])[1]["content"][1]
    assert shown == {"type": "image", "mime_type": "image/png", "bytes": len(picture())}


def test_the_token_guards_every_command_and_tools_never_see_it(zot, server):
    zot.env["ZOTCORE_RPC_TOKEN"] = "sésame"
    for token in {}, {"token": "wrong"}:
        client = zot.rpc()
        assert client.ask("ping")["error"].startswith("auth required")
        assert client.ask("hello", **token)["error"] == "invalid token" and client.child.wait(20) == 1
    server.script = [bash("env")]
    client = zot.rpc()
    assert client.ask("hello", token="sésame")["success"] and client.ask("hello")["success"]
    assert "AI_AGENT=zot" in (output := json.dumps(client.prompt("go"))) and "RPC_TOKEN" not in output


def test_a_session_is_saved_on_request_with_its_model_and_its_clearing(zot, server):
    client = zot.rpc("--session", "s.jsonl")
    client.prompt("forgotten")
    client.ask("clear")
    client.prompt("remembered")
    client.ask("set_model", model="claude-haiku-4-5")
    client.finish()
    zot.flags = []
    zot.ok("-p", "--session", "s.jsonl", "go")
    assert server.last.json["model"] == "claude-haiku-4-5"
    assert b"remembered" in server.last.body and b"forgotten" not in server.last.body


def test_flags_may_come_before_the_word_rpc(zot, server):
    assert '"pong":true' in zot.ok("-T", "rpc", stdin=b'{"type": "ping"}').stdout and not server.requests
