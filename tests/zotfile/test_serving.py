"""An agent behind each server, where its ceiling, the user's policy and the user's approvals all hold."""

import subprocess

import pytest

from tests.editors.test_acp import Wire
from tests.support.server import bash, said, use
from tests.support.terminal import ENTER
from tests.support.web import Web
from tests.telegram.conftest import api, bot  # noqa: F401
from tests.zotfile.conftest import allowing, confined, put
from tests.zotfile.test_running import asked
from zot.cli.arguments import parse

POLICY = '[tool_policy]\nallow_list = [{ tool = "read" }]\ndeny_list = [{ tool = "write", regex = "never" }]\n'


@pytest.fixture
def served(zot, server, owl, monkeypatch):
    """Servers start as `zot run OWL COMMAND`, and the model makes a call of each kind."""
    ref = owl(permissions=allowing(write=["notes"]), entry={"pre": "Look around."})

    def serve(command, *words, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return zot.spawn([zot.executable, "run", ref, command, "-y", *zot.flags, *words], **pipes | options)

    monkeypatch.setattr(zot, "start", serve)
    put(zot.work, {"private": "SECRET"})
    put(zot.home, {"config.toml": POLICY})
    server.script = [
        use("read", path="private"),
        *(use("write", path=f"notes/{n}", content="") for n in ("never", "a")),
    ]
    yield
    assert said(server.requests[0]) == ["Look around.\n\n---\n\ngo"]
    outside, denied, written = server.requests[3].results
    assert "may not read" in outside and "policy denies" in denied and "Created" in written
    assert (
        b"Hoot." in server.requests[0].body and len(list(zot.home.glob("sessions/agents/owl/sessions/*/*.jsonl"))) == 1
    )


def test_web(zot, served):
    (client := Web(zot, "--no-yolo").follow()).send("prompt", message="go")
    client.ok("answer", approval_id=client.until("approval_request")[-1]["approval_id"], choice="once")
    client.until("done")
    assert [session["name"] for session in client.ok("list_sessions")["sessions"]] == ["go"]
    assert "another folder" in client.ask("open_session", cwd=str(zot.work / "notes"))["error"]


def test_acp(zot, served):
    wire = Wire(zot, "--no-yolo")
    turn = wire.prompt(session := wire.open(), "go")
    once = {"outcome": {"outcome": "selected", "optionId": "once"}}
    wire.write({"id": wire.until("session/request_permission")["id"], "result": once})
    assert wire.ending(turn) == "end_turn"
    assert [each["sessionId"] for each in wire.ask("session/list")["result"]["sessions"]] == [session]


@confined
def test_a_yes_at_the_terminal_reaches_the_detached_daemon(zot, server, owl, bot):  # noqa: F811
    ref, flags, zot.flags = owl(permissions=allowing(bash="ask")), zot.flags, []
    zot.endings.append(lambda: zot.command("tg", "stop"))
    (tui := asked(zot, ref, "tg", "start", *flags, "--no-yolo")).type("y", ENTER)
    assert tui.exited() == 0 and "Started" in tui.text
    server.script = [bash("touch made")]
    bot.press(bot.ask("go", "Allow bash?"), "Yes")
    bot.expect("echo: go")
    assert "Permission denied" in server.last.results[0] and b"Hoot." in server.last.body


@pytest.mark.parametrize(
    ("words", "prompt"),
    [
        ("owl -p web", "web"),
        ("owl -- web it", "web it"),
        ("owl search the web", "search the web"),
        ("web acp-x", "acp-x"),
        ("owl --model web design", "design"),
        ("owl --no-yolo -- web", "web"),
    ],
)
def test_a_prompt_is_not_taken_for_a_server(words, prompt):
    assert parse(["run", *words.split()]).prompt == prompt


@pytest.mark.parametrize(
    ("words", "own"),
    [
        ("owl --model X --no-yolo -y acp", {"login": False}),
        ("--no-yolo owl --addr :1 -d web -m X", {"addr": ":1", "debug": True}),
        ("owl -m X --daily-cost 2 tg --no-yolo start", {"action": "start", "daily_cost": 2}),
    ],
)
def test_flags_may_stand_before_the_server(words, own):
    assert vars(parse(["run", *words.split()])).items() >= {"ref": "owl", "model": "X", "no_yolo": True, **own}.items()
