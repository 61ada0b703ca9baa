"""`zot acp` on the bare wire: what editors do besides the usual, and what goes wrong."""

import base64
import io
import itertools
import json
import re
import signal
import subprocess
from pathlib import Path

import pytest
from acp import schema
from markdown_it import MarkdownIt
from PIL import Image

from actors.events import ApprovalAsked
from actors.messages import FileState, ToolCall, ToolResult
from tests.mcp.support import fake
from tests.support.program import configure, is_dead, pid_in
from tests.support.server import Call, Reply, bash, said, say, use
from zot.frontends.acp import calls
from zot.frontends.acp.markup import fenced, plain
from zot.tools.diffs import unified

SHAPES = {
    "session/update": schema.SessionNotification,
    "session/request_permission": schema.RequestPermissionRequest,
    "elicitation/create": schema.CreateFormSessionElicitationRequest,
    "$/cancel_request": schema.CancelRequestNotification,
}


class Wire:
    def __init__(self, zot, *flags, abilities=None, name="some editor"):
        self.child, self.cwd = zot.start("acp", *flags, stdin=subprocess.PIPE), str(zot.work)
        self.ids, self.seen = itertools.count(1), []
        about = {"clientCapabilities": abilities, "clientInfo": {"name": name, "version": "1"}}
        self.hello = self.ask("initialize", protocolVersion=1, **about)["result"]

    def write(self, *messages):
        lines = (one if isinstance(one, bytes) else json.dumps({"jsonrpc": "2.0", **one}).encode() for one in messages)
        self.child.stdin.write(b"\n".join(lines) + b"\n")
        self.child.stdin.flush()

    def send(self, method, **params):
        self.write({"id": (id := next(self.ids)), "method": method, "params": params})
        return id

    def until(self, method=None, id=None):
        """The next message with that method, or the response with that id."""
        while True:
            line = self.child.stdout.readline()
            assert line, self.child.stderr.read()
            self.seen.append(message := json.loads(line))
            if "method" in message:
                SHAPES[message["method"]].model_validate(message["params"])
            if message.get("method") == method and (method or message["id"] == id):
                return message

    def ask(self, method, **params):
        return self.until(id=self.send(method, **params))

    def open(self):
        return self.ask("session/new", cwd=self.cwd, mcpServers=[])["result"]["sessionId"]

    def prompt(self, session, *texts):
        return self.send("session/prompt", sessionId=session, prompt=[{"type": "text", "text": text} for text in texts])

    def ending(self, id):
        response = self.until(id=id)
        return response["result"]["stopReason"] if "result" in response else response["error"]

    def updates(self, kind):
        found = (one["params"]["update"] for one in self.seen if one.get("method") == "session/update")
        return [update for update in found if update["sessionUpdate"] == kind]

    @property
    def text(self):
        return "".join(update["content"]["text"] for update in self.updates("agent_message_chunk"))


def test_bad_messages_get_errors_and_the_rest_goes_on(zot):
    wire = Wire(zot)
    wire.write(b"{oops", b"7", b"", {"method": "session/cancel", "params": {"sessionId": 5}}, {"id": 9, "result": 1})
    assert [wire.until()["error"]["code"] for _ in range(2)] == [-32700, -32600]
    session = wire.open()
    assert not wire.updates("available_commands_update")  # not before the editor knows the session
    for code, method, params in [
        (-32601, "session/fork", {}),
        (-32602, "session/new", {"cwd": "relative"}),
        (-32603, "session/new", {"cwd": f"{wire.cwd}/absent"}),
        (-32602, "session/new", {"cwd": wire.cwd, "mcpServers": [5]}),
        (-32002, "session/prompt", {"sessionId": "other", "prompt": []}),
        (-32602, "session/prompt", {"sessionId": session, "prompt": []}),
        (-32002, "session/load", {"sessionId": "other", "cwd": wire.cwd}),
        (-32602, "session/set_mode", {"sessionId": session, "modeId": "wild"}),
    ]:
        assert wire.ask(method, **params)["error"]["code"] == code
    assert wire.ending(wire.prompt(session, "/tmp is full")) == "end_turn" and wire.text == "done"
    wire.ask("session/close", sessionId=session)
    wire.ask("session/delete", sessionId=session[:8])
    assert zot.sessions()


def test_mentions_files_and_images_reach_the_model(zot, server):
    Image.new("RGB", (4, 4)).save(buffer := io.BytesIO(), "PNG")
    blocks = [
        {"type": "text", "text": "Compare "},
        {"type": "resource_link", "name": "a", "uri": (zot.work / "a é.py").as_uri()},
        {"type": "text", "text": " with "},
        {"type": "resource", "resource": {"uri": "file:///b.py#L1:2", "text": "unsaved = 1"}},
        {"type": "image", "mimeType": "image/png", "data": base64.b64encode(buffer.getvalue()).decode()},
    ]
    wire = Wire(zot)
    wire.ask("session/prompt", sessionId=wire.open(), prompt=blocks)
    text, image = server.last.json["messages"][0]["content"]
    assert text["text"].startswith(f"Compare {zot.work}/a é.py with /b.py#L1:2\n\n") and "unsaved = 1" in text["text"]
    assert image["source"]["media_type"] == "image/png"


def test_each_way_that_a_turn_ends(zot, server):
    wire = Wire(zot, "--max-steps", "2")
    session = wire.open()
    broken = Reply(calls=[Call("bash", {"command": "true"})], cut_after=3)
    server.script = [Reply(status=400, error="no way"), say("a", stop="length"), bash("true"), bash(":"), broken]
    failed, *others = (wire.ending(wire.prompt(session, "go")) for _ in range(4))
    assert "no way" in failed["message"] and others == ["max_tokens", "max_turn_requests", "end_turn"]
    last = {update["toolCallId"]: update.get("status") for update in wire.updates("tool_call_update")}
    assert list(last.values()) == ["completed", "completed", "failed"] and "starting this reply again" in wire.text


def test_a_cancel_ends_its_own_session_s_prompts_however_soon_it_comes(zot, server):
    wire = Wire(zot)
    one, other = wire.open(), wire.open()
    server.script = [bash("echo $$ > pid; until test -e go; do sleep 0.01; done")]
    server.otherwise = lambda request: say("done", hang_after=None if request.results else 1)
    busy = wire.prompt(other, "wait")
    pid_in(zot.work / "pid")
    params = {"sessionId": one, "prompt": [{"type": "text", "text": "go"}]}
    prompts = ({"id": id, "method": "session/prompt", "params": params} for id in "ab")
    wire.write(*prompts, {"method": "session/cancel", "params": params})
    while len(ended := [one["result"] for one in wire.seen if one.get("id") in ("a", "b")]) < 2:
        wire.until(id="b" if any(one.get("id") == "a" for one in wire.seen) else "a")
    assert ended == [{"stopReason": "cancelled"}] * 2
    (zot.work / "go").touch()
    assert wire.ending(busy) == "end_turn"


def test_no_answer_but_a_yes_lets_a_call_run(zot, server):
    wire = Wire(zot, "--no-yolo")
    session = wire.open()
    outcomes = ({"outcome": "selected", "optionId": "session"}, {"outcome": "cancelled"})
    server.script = [bash("touch ran") for _ in range(4)]
    turn = wire.prompt(session, "go")
    for answer in ({"error": {"code": 1, "message": "no"}}, *({"result": {"outcome": one}} for one in outcomes)):
        wire.write({"id": wire.until("session/request_permission")["id"], **answer})
    assert wire.ending(turn) == "cancelled"
    turn = wire.prompt(session, "go")
    asked = wire.until("session/request_permission")
    wire.write({"method": "$/cancel_request", "params": {"requestId": turn}})
    assert wire.ending(turn)["code"] == -32800
    wire.write({"id": asked["id"], "result": {"outcome": {"outcome": "selected", "optionId": "once"}}})
    assert wire.ending(wire.prompt(session, "go")) == "end_turn" and not (zot.work / "ran").exists()
    assert {"requestId": asked["id"]} in [one.get("params") for one in wire.seen]


@pytest.mark.parametrize("forms", [True, False])
def test_a_command_asks_in_the_way_that_the_editor_has(zot, forms):
    wire = Wire(zot, abilities={"elicitation": {"form": {} if forms else None}})
    session = wire.open()
    turn = wire.prompt(session, "/reasoning")
    if forms:
        asked = wire.until("elicitation/create")
        listed = asked["params"]["requestedSchema"]["properties"]["answer"]["oneOf"]
        answer = {"action": "accept", "content": {"answer": next(c["const"] for c in listed if c["title"] == "low")}}
        wire.write({"id": asked["id"], "result": answer})
    else:
        assert wire.ending(turn) == "end_turn"
        turn = wire.prompt(session, re.search(r"(?m)^(\d+)\. low$", wire.text)[1])
    assert wire.ending(turn) == "end_turn"
    assert wire.updates("config_option_update")[-1]["configOptions"][2]["currentValue"] == "low"
    assert wire.text.endswith("Done.\n\n")
    wire.ending(wire.prompt(session, "/yolo off"))
    assert [update["currentModeId"] for update in wire.updates("current_mode_update")] == ["ask"]
    offered = {command["name"] for command in wire.updates("available_commands_update")[-1]["availableCommands"]}
    assert "context" in offered and not offered & {"new", "sessions", "login"}


@pytest.mark.parametrize("how", ["stdin", "signal"])
def test_leaving_ends_the_work_and_keeps_it(zot, server, how):
    wire = Wire(zot)
    server.script = [bash("echo $$ > pid; exec sleep 99")]
    wire.prompt(wire.open(), "go")
    pid = pid_in(zot.work / "pid")
    wire.child.stdin.close() if how == "stdin" else wire.child.terminate()
    assert wire.child.wait(60) == (0 if how == "stdin" else -signal.SIGTERM) and is_dead(pid)
    assert "interrupted before it finished" in zot.sessions()[0].read_text()


def test_without_a_key_the_editor_is_told_how_to_log_in(zot):
    zot.flags = ["--provider", "anthropic"]
    del zot.env["ANTHROPIC_API_KEY"]
    wire = Wire(zot, abilities={"auth": {"terminal": True}})
    error = wire.ask("session/new", cwd=wire.cwd, mcpServers=[])["error"]
    assert error["code"] == -32000 and "zot auth login" in error["message"]
    assert wire.hello["authMethods"][0]["args"] == ["--login"]


@pytest.mark.parametrize(
    ("old", "new", "hunks"),
    [
        ("", "a\n-b", [(None, "a\n-b")]),
        ("a\n@@ -1,1 +1,1 @@\n", "", [("a\n@@ -1,1 +1,1 @@\n", "")]),
        (
            "a\n1\n2\n3\n4\n5\n6\n7\nz",
            "b\n1\n2\n3\n4\n5\n6\n7\nz\n",
            [("a\n1\n2\n3\n", "b\n1\n2\n3\n"), ("5\n6\n7\nz", "5\n6\n7\nz\n")],
        ),
    ],
)
def test_a_change_becomes_the_text_before_and_after(old, new, hunks):
    result = ToolResult("id", (), file=FileState("/a", "", unified(old.encode(), [(0, len(old), new.encode())])))
    assert [(part["oldText"], part["newText"]) for part in calls.finished(result)["content"]] == hunks


def test_text_is_not_taken_for_markdown():
    text = "# ![a](b) <img src=c> mcp__a__b *d*"
    assert [token.type for token in MarkdownIt().parse(plain(text))[1].children] == ["text"]
    assert [token.content for token in MarkdownIt().parse(fenced(f"```\n{text}\n````"))] == [f"```\n{text}\n````\n"]


@pytest.mark.parametrize("stored", ["yes", "not yet", "never"])
def test_loading_a_session_that_is_open_loses_neither_it_nor_its_questions(zot, server, stored):
    wire = Wire(zot, *["--no-session"] * (stored == "never"))
    wire.ask("session/set_mode", sessionId=(session := wire.open()), modeId="ask")
    typed = [] if stored == "not yet" else ["first"]
    for text in typed:
        wire.ending(wire.prompt(session, text))
    loaded = wire.ask("session/load", sessionId=session, cwd=wire.cwd, mcpServers=[])
    assert loaded["result"]["modes"]["currentModeId"] == "ask"
    assert [update["content"]["text"] for update in wire.updates("user_message_chunk")] == typed
    server.script = [bash("true")]
    wire.prompt(session, "go")
    assert wire.until("session/request_permission")["params"]["toolCall"]["title"] == "true"


def test_a_session_that_had_to_fork_is_loaded_again_with_its_own_turns(zot):
    first, second = Wire(zot), Wire(zot)
    first.ending(first.prompt(session := first.open(), "shared"))
    second.ask("session/resume", sessionId=session, cwd=second.cwd)
    second.ending(second.prompt(session, "forked"))
    second.ask("session/load", sessionId=session, cwd=second.cwd)
    assert [update["content"]["text"] for update in second.updates("user_message_chunk")] == ["shared", "forked"]


@pytest.mark.parametrize("line", ["/new", "/login openai"])
def test_a_command_that_is_for_the_terminal_does_not_go_to_the_model(zot, server, line):
    wire = Wire(zot)
    assert wire.ending(wire.prompt(wire.open(), line)) == "end_turn"
    assert "works only at the terminal" in wire.text and not server.requests


def test_a_place_in_the_home_folder_is_named_in_full(tmp_path):
    described = calls.described(ToolCall("id", "read", {"path": "~/a"}), tmp_path)
    assert described["locations"] == [{"path": str(Path.home() / "a")}]


def test_a_question_in_the_thread_takes_only_what_answers_it(zot, server, held):
    server.script = [held(say("done"))]
    wire = Wire(zot, abilities=[])  # as Lua writes an empty object
    session = wire.open()
    queued = [wire.prompt(session, text) for text in ("first", "/reasoning", "3")]  # too early for an answer
    wire.ask("authenticate")
    held.release()
    assert [wire.ending(id) for id in queued] == ["end_turn"] * 3
    for text in ("/reasoning", "something else", "low", "/reasoning", "/help", "/reasoning", "HIGH"):
        assert wire.ending(wire.prompt(session, text)) == "end_turn"
    assert [text for text in said(server.last) if text != "done"] == ["first", "3", "something else", "low"]
    assert wire.updates("config_option_update")[-1]["configOptions"][2]["currentValue"] == "high"
    wire.ending(wire.prompt(session, "/reasoning"))
    assert wire.ask("session/close", sessionId=session)["result"] == {}


def test_notices_wait_for_a_prompt_and_so_does_the_context_that_came_with_a_command(zot, server):
    configure(zot, "[mcp_servers.half]\n")
    wire = Wire(zot, name="CodeCompanion.nvim")
    session = wire.open()
    wire.until("session/update")
    assert not wire.text and wire.ending(wire.prompt(session, "The rules", "/help")) == "end_turn"
    assert re.match(r"> .*MCP server is left out\n\n```\n/help", wire.text) and not server.requests
    wire.ending(wire.prompt(session, "go"))
    assert said(server.last) == ["The rules\ngo"]


@pytest.mark.parametrize(("name", "order"), [("some editor", 1), ("CodeCompanion.nvim", -1)])
def test_only_what_was_typed_is_a_command_or_an_answer_and_the_rest_is_sent_once(zot, server, name, order):
    wire = Wire(zot, name=name)
    session = wire.open()

    def send(typed, added="The rules"):
        assert wire.ending(wire.prompt(session, *(typed, added)[::order])) == "end_turn"
        return [text for text in said(server.last) if text != "done"]

    send("first")
    assert len(send("What does this line mean?", "/clear")) == 2
    for typed in ("/clear", "/name", "My title", "/reasoning"):
        send(typed)
    send("low", "The open file")
    (prompt,) = send("go")
    assert sorted(prompt.splitlines()) == ["The open file", "The rules", "go"]
    assert wire.updates("config_option_update")[-1]["configOptions"][2]["currentValue"] == "low"
    assert [each["title"] for each in wire.ask("session/list")["result"]["sessions"]] == ["My title"]


def test_the_title_or_the_first_diff_holds_all_that_is_approved(tmp_path):
    def shown(name, preview, doubt="", **arguments):
        return calls.to_approve(ApprovalAsked("id", ToolCall("id", name, arguments), preview, doubt), tmp_path)

    command = f"echo {'a' * 200}\nrm b"
    assert shown("bash", command, "it removes", command=command)["title"] == f"{command} (it removes)"
    assert shown("mcp__a__b", "", path="c", force=True)["title"] == 'mcp__a__b {"path":"c","force":true}'
    old = b"a\n1\n2\n3\n4\n5\n6\n7\nz\n"
    diff = unified(old, [(0, 1, b"A"), (len(old) - 2, len(old) - 1, b"Z")])
    first = shown("edit", f"/f\n{diff}", "it is outside", path="/f")["content"][0]
    assert (first["oldText"], first["newText"]) == ("a\n1\n2\n3\n...\n5\n6\n7\nz\n", "A\n1\n2\n3\n...\n5\n6\n7\nZ\n")


def test_too_large_a_message_or_too_many_images_are_refused(zot, server):
    wire = Wire(zot)
    wire.write(b" " * (64 << 20) + b"{}")
    assert "more than 64 MiB" in wire.until()["error"]["message"]
    refused = wire.ask("session/prompt", sessionId=wire.open(), prompt=[{"type": "image", "data": ""}] * 21)
    assert "20 images" in refused["error"]["message"] and not server.requests


def test_a_servers_form_is_filled_in_the_thread_and_the_turn_goes_on(zot, server, tmp_path):
    wire, entry = Wire(zot), fake(tmp_path, tools=["ask"])
    session = wire.ask("session/new", cwd=wire.cwd, mcpServers=[{"name": "inn", **entry}])["result"]["sessionId"]
    server.script = [use("mcp__inn__ask"), say("booked"), use("mcp__inn__ask")]
    for text in ("go", "answer", "Ann Lee", "many", "-"):
        assert "booked" not in wire.text and wire.ending(wire.prompt(session, text)) == "end_turn"
    assert json.loads(server.last.results[0]) == {"action": "accept", "content": {"name": "Ann Lee", "seats": 2}}
    assert "must be a whole number" in wire.text and wire.text.endswith("booked")
    for text in ("again", "never mind"):
        assert wire.ending(wire.prompt(session, text)) == "end_turn"
    assert "interrupted" in server.last.results[1] and said(server.last)[-1] == "never mind"


def test_no_session_is_missed_or_listed_twice_when_one_comes_between_two_pages(zot):
    wire = Wire(zot)
    wire.ending(wire.prompt(first := wire.open(), "go"))
    (file,) = zot.sessions()
    for number in range(100):
        file.with_name(f"{number}.jsonl").write_text(file.read_text().replace(first, f"copy-{number}"))
    one = wire.ask("session/list", cwd=wire.cwd)["result"]
    wire.ending(wire.prompt(first, "now it is the latest"))
    two = wire.ask("session/list", cwd=wire.cwd, cursor=one["nextCursor"])["result"]
    assert len({session["sessionId"] for session in one["sessions"] + two["sessions"]}) == 101 and len(two) == 1
