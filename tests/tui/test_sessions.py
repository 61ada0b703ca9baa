from contextlib import asynccontextmanager

import trio

from actors.commands import Prompt
from tests.support.dialog import ScriptedDialog
from tests.support.program import MODEL, configure, rows
from tests.support.server import said, say
from tests.support.terminal import DOWN, ENTER, ESC, TAB, Terminal, ctrl
from zot.config.options import Options
from zot.desk import open_desk
from zot.frontends.seat import DeskSeat
from zot.runtime import open_session


def test_the_picker_searches_renames_deletes_and_resumes(zot, server):
    (other := zot.work.parent / "other").mkdir()
    zot.ok("-p", "--cwd", str(other), "far away")
    for prompt in ("about apples", "about pears", "about plums"):
        zot.ok("-p", prompt)
    tui = Terminal(zot, "-r")
    tui.see("Sessions in ~/work", "❯ about plums", "about apples")
    assert "far away" not in tui.screen
    tui.type(DOWN, ctrl("r"))
    tui.see("Title:")
    tui.type("Fruit report", ENTER)
    tui.see("❯ Fruit report")
    tui.type("plum", ctrl("d"))
    tui.see("Delete “about plums” for good?")
    tui.type("y", ENTER)
    tui.see("nothing here")
    tui.type(ctrl("u"), "fruit", ENTER)
    tui.see("resumed Fruit report", "› about pears")
    assert len(zot.sessions()) == 3

    tui.send("/resume 0-0", until="no session has an id")
    tui.send("/resume Apples about", until="❯ about apples")
    assert "Fruit report  " not in tui.screen
    tui.type(ESC)
    tui.lose("type to search")
    tui.send("/resume", until="Sessions in")
    tui.type(TAB)
    tui.see("All sessions")
    tui.type("far", ENTER)
    tui.until(lambda: tui.status.endswith("~/other"))
    tui.send("go on")
    tui.until(lambda: said(server.last) == ["far away", "done", "go on"])
    tui.send("/q", until="--cwd")


def test_a_session_that_is_open_cannot_be_deleted(zot):
    Terminal(zot).send("theirs", until="done")
    (tui := Terminal(zot)).send("mine", until="done")
    tui.send("/sessions", until="open now")
    tui.type(ctrl("d"))
    tui.see("That session is open", "Sessions in")
    tui.type(DOWN, ctrl("d"))
    tui.see("for good?")
    tui.type("1")
    tui.see("another process is writing")
    assert len(zot.sessions()) == 2


def test_name_and_figures(zot, tui):
    tui.send("/name The  plan", until="“The plan”")
    tui.send("hello", until="done")
    tui.send("/session", until="branch off")
    assert "title     The plan" in tui.text and "prompts 1, tool calls 0" in tui.text and "100 in, 10 out" in tui.text
    tui.type(ESC)
    assert "The plan" in zot.command("sessions").stdout


def test_fork_and_tree(zot, tui, server):
    server.script = [say("A."), say("B."), say("C.")]
    tui.send("first", until="A.")
    tui.send("second", until="B.")
    tui.send("/model claude-haiku-4-5", until="claude-haiku-4-5 ·")
    tui.send("/session fork", until="Branch off before")
    tui.type("2")
    tui.drafts("second")
    tui.type(", but better", ENTER)
    tui.see("C.")
    assert said(server.last) == ["first", "A.", "second, but better"] and "/session tree leads back" in tui.text
    parent, child = (
        rows(path)[0]["meta"] for path in sorted(zot.sessions(), key=lambda p: "parent" in rows(p)[0]["meta"])
    )
    assert (child["parent"], child["fork_point"]) == (parent["id"], 2)
    tui.send("/session tree", until="❯ 2  └ first")
    tui.type("1")
    tui.send("third", until="done")
    assert said(server.last) == ["first", "A.", "second", "B.", "third"]
    assert [request.json["model"] for request in server.requests[2:]] == ["claude-haiku-4-5"] * 2  # despite --model


def test_export_and_import(zot, tui, server):
    (downloads := zot.work.parent / "Downloads").mkdir()
    tui.send("/export", until="no messages yet")
    tui.send("Share this!", until="done")
    tui.send("/export", until="share-this.html")
    tui.send("/session export", until="share-this.zotsession")
    (exported,) = downloads.glob("*.zotsession")
    tui.send("/session import nothing", until="there is no file")
    exported.rename(downloads / "a (1).zotsession")
    tui.send(rf"/session import {downloads}/a\ \(1\).zotsession", until="resumed")
    tui.send("more")
    tui.until(lambda: said(server.last) == ["Share this!", "done", "more"])
    assert len(zot.sessions()) == 2


def test_a_session_that_cannot_open_leaves_the_old_one(zot, tui, server):
    tui.send("hello", until="done")
    (zot.home / "config.toml").write_text("[broken")
    tui.send("/new", until="config.toml")
    tui.send("still here")
    tui.until(lambda: said(server.last) == ["hello", "done", "still here"])


async def test_a_prompt_waits_for_a_session_that_is_slow_to_open(zot):
    @asynccontextmanager
    async def opener(options):
        async with gate, open_session(options) as session:
            yield session

    gate = trio.Semaphore(1)  # the first session takes it, so the second waits
    options = Options(cwd=zot.work, home=zot.home, provider="anthropic", model=MODEL, base_url=zot.url, api_key="k")
    async with open_desk(options, ScriptedDialog(), opener) as desk:
        old = desk.session
        async with trio.open_nursery() as nursery:
            nursery.start_soon(desk.switch)
            await trio.testing.wait_all_tasks_blocked()
            nursery.start_soon(DeskSeat(desk).send, Prompt("hello"))
            await trio.testing.wait_all_tasks_blocked()
            gate.release()
        await desk.session.agent.wait_idle()
        assert not old.agent.snapshot().messages and desk.session.agent.snapshot().messages[0].text == "hello"


def test_a_key_from_the_flags_stays_with_its_provider_through_new(zot, server):
    configure(zot, f'[providers.openai]\nbase_url = "{server.url}"')
    zot.env["OPENAI_API_KEY"] = "for-openai"
    (tui := Terminal(zot, "--api-key", "for-anthropic")).send("/model openai/gpt-4.1", until="gpt-4.1 ·")
    tui.send("/new")
    tui.send("one", until="done")
    tui.send(f"/model anthropic/{MODEL}")
    tui.send("two")
    tui.until(lambda: len(server.requests) == 2)
    first, second = server.requests
    assert first.headers["authorization"] == "Bearer for-openai" and "for-anthropic" not in str(first.headers)
    assert "for-openai" not in str(second.headers)
