import base64
import json
import re
import tomllib

from tests.support.program import is_dead, pid_in, program
from tests.support.server import bash, said, say, use
from tests.support.terminal import ENTER, ESC, Terminal, ctrl


def test_help_lists_commands_and_keys(tui):
    tui.send("/help", until="!command")
    names = "help clear model reasoning settings compact copy study name exit quit q new reload sessions resume jump"
    for name in (*names.split(), "session", "export", "btw", "context", "jobs", "yolo"):
        assert re.search(rf"/{name}\b", tui.text), name
    assert re.search(r"shift\+enter, alt\+enter, ctrl\+j +new line", tui.text)


def test_clear_stops_the_turn_and_empties_the_conversation(tui, server):
    server.script = [say("Hm", hang_after=3)]
    tui.send("old", until="Hm")
    tui.send("/clear the cache", until="put a space first")
    assert "Stopped" not in tui.text
    tui.drafts("/clear the cache")
    tui.type(ctrl("u"))
    tui.send("/clear")
    tui.send("new", until="done")
    assert said(server.last) == ["new"] and "empty now" in tui.text


def test_model_and_reasoning_are_picked_and_remembered(zot, tui, server):
    tui.send("/model", until="❯ anthropic/claude-opus-4-5")
    tui.type("haiku-4-5", ENTER)
    tui.until(lambda: tui.status.startswith("claude-haiku-4-5 ·"))
    tui.send("/reasoning", until="the provider decides")
    tui.type("med", ENTER)
    tui.see("claude-haiku-4-5 medium ·")
    tui.send("/reasoning loud", until="unknown reasoning level")
    tui.send("/new", until=None)
    tui.send("hi", until="done")
    assert server.last.json["model"] == "claude-haiku-4-5" and server.last.json["thinking"]["type"] == "enabled"
    saved = json.loads((zot.home / "config.json").read_text())
    assert (saved["provider"], saved["model"], saved["reasoning"]) == ("anthropic", "claude-haiku-4-5", "medium")
    tui.send("/model my-own", until="not listed")
    tui.type(ENTER)
    tui.until(lambda: tui.status.startswith("my-own"))


def test_a_new_level_holds_from_the_next_turn(tui, server, held):
    server.script = [held(bash("true")), say("Over.")]
    tui.send("go", until="Working")
    tui.send("/reasoning high", until="claude-opus-4-5 high ·")
    tui.send("next", until="queued: next")
    held.release()
    tui.see("Over.", "\ndone")
    assert ["thinking" in request.json for request in server.requests] == [False, False, True]


def test_settings_take_effect_and_are_stored(zot, server):
    program(zot, "ed-it", """printf '[ui.colors]\\nprompt = "on blue"\\n' > "$1" """)
    zot.env["EDITOR"] = "ed-it"
    (tui := Terminal(zot)).send("/settings", until="Theme")
    tui.type("1")
    tui.until(lambda: re.search("Theme +dark", tui.screen) and tui.cell("claude-opus").fg == "5fafff")
    assert tomllib.loads((zot.home / "config.toml").read_text())["ui"]["theme"] == "dark"
    tui.type("5")
    tui.wait_for_keys(2)
    tui.send("hello", until="done")
    assert tui.cell("hello").bg == "blue"


def test_compact_with_a_focus(tui, server):
    server.script = [say("A."), say("B."), say("C."), say("THE SUMMARY")]
    for prompt in "abc":
        tui.send(prompt, until=f"{prompt.upper()}.")
    tui.idle()
    tui.send("/compact the database", until="Compacted the conversation")
    assert "the database" in said(server.last)[0]
    tui.send("d", until="done")
    assert "THE SUMMARY" in said(server.last)[0]


def test_copy_by_a_program_or_through_the_terminal(zot, server):
    program(zot, "wl-copy", "cat > copied")
    reply = "Run:\n\n```sh\nmake\n\tall é\n```"
    server.script = [say(reply)]
    (tui := Terminal(zot)).send("/copy", until="no reply to copy")
    tui.send("how?", until="all é")
    tui.idle()
    tui.send("/copy", until="Asked the terminal to copy 6 lines")
    assert b"\x1b]52;c;" + base64.b64encode(reply.encode()) + b"\a" in tui.raw
    tui.type(ctrl("d"))
    tui.exited()
    zot.env["WAYLAND_DISPLAY"] = "none"
    Terminal(zot, "-c").send("/copy code", until="Copied 2 lines")
    assert (zot.work / "copied").read_text() == "make\n\tall é"


def test_study_asks_the_model_to_read(tui, server):
    tui.send("/study src", until="done")
    assert "› /study src" in tui.text and said(server.last)[0].startswith("Get to know src.")


def test_reload_and_new_read_the_instructions_again(zot, tui, server):
    tui.send("one", until="done")
    tui.idle()
    for n, command in enumerate(("/reload", "/new"), 2):
        (zot.work / "AGENTS.md").write_text(f"RULE {n}")
        tui.send(command)
        tui.send("again")
        tui.until(lambda n=n: tui.text.count("done") == n)
        tui.idle()
        assert f"RULE {n}" in server.last.json["system"][0]["text"]
    assert [len(said(request)) for request in server.requests] == [1, 3, 1] and len(zot.sessions()) == 2


def test_jump_opens_the_pager_at_a_prompt(tui, server):
    server.script = [say(f"{word} answer\n" * 40) for word in ("red", "green", "blue")]
    for word in ("red", "green", "blue"):
        tui.send(f"ask {word}", until=f"{word} answer")
    tui.idle()
    tui.send("/jump green")
    tui.until(lambda: tui.paging and tui.lines[0] == "› ask green")
    tui.type("[")
    tui.until(lambda: tui.lines[0] == "› ask red")
    tui.type(ESC)
    tui.send("/jump", until="Jump to")
    tui.type("1")
    tui.until(lambda: tui.paging and tui.lines[0] == "› ask blue")


def test_btw_during_a_turn_shares_the_prefix_runs_no_tool_and_leaves_no_trace(zot, tui, server):
    work = bash("touch began; until [ -e go ]; do sleep .02; done")
    server.script = [work, use("write", path="x", content=""), say("SIDE ONE"), say("SIDE TWO")]
    tui.send("main task")
    tui.until((zot.work / "began").exists)
    tui.send("/btw is it PUT?", until="SIDE ONE")
    tui.type("and PATCH?")
    tui.until(lambda: tui.type(ENTER) or "SIDE TWO" in tui.screen)
    main, side = (json.loads(re.sub(rb',"cache_control":{.*?}', b"", server.requests[n].body)) for n in (0, 3))
    assert main == side | {"messages": side["messages"][:1]} and "is it PUT?" in said(server.last)[1]
    tui.type(ESC)
    tui.lose("Side chat")
    (zot.work / "go").touch()
    tui.see("\ndone")
    assert not (zot.work / "x").exists()
    for trace in (tui.text, server.last.body.decode(), zot.sessions()[0].read_text()):
        assert not re.search("SIDE|PUT|PATCH", trace)


def test_a_side_answer_shows_as_it_grows_and_starts_again_when_it_breaks_off(tui, server):
    server.script = [say("WRONG\n", "start", error_after=4), say("| a |\n|-|\n| RIGHT |\n", "so far", hang_after=4)]
    tui.send("/btw what?", until="so far")
    assert "│ RIGHT\n│ so far" in tui.screen and "WRONG" not in tui.screen


def test_context_charts_what_fills_the_window(zot, tui, server):
    (zot.work / "big").write_text("word " * 8_000)
    server.script = [use("read", path="big"), say("Read.", input_tokens=49_990)]
    tui.send("go", until="Read.")
    tui.send("/context", until="free")
    assert "50,000 of 200,000" in tui.text
    assert re.search(r"tool: read +4\dk +2\d% +█████", tui.text) and re.search(r"free +150k +75% +░{18}\n", tui.text)


def test_jobs_are_listed_tailed_and_stopped(zot, tui, server):
    tui.send("/jobs", until="no job is running")
    server.script = [
        bash("echo $$ > pid; until [ -e go ]; do sleep .02; done; echo $((6*7)); sleep 99", background=True)
    ]
    tui.send("serve", until="· 1 job ·")
    pid = pid_in(zot.work / "pid")
    (zot.work / "go").touch()
    tui.until(lambda: any(log.read_text() for log in zot.work.parent.glob("tmp/zot-*/job-*.log")))
    tui.send(f"/jobs TAIL {pid}", until="\n42\n")
    tui.send("/jobs", until="Background jobs")
    tui.type(ENTER)
    tui.see("show its latest output")
    tui.type(ENTER)
    tui.until(lambda: tui.text.count("\n42\n") == 2)
    tui.send(f"/jobs stop {pid}", until=f"Stopped {pid}")
    assert is_dead(pid)
    tui.lose("1 job")


def test_yolo_can_be_turned_off(tui, server):
    server.script = [bash("true")]
    tui.send("/yolo off", until="· ask ·")
    tui.send("go", until="Allow bash?")


def test_ctrl_l_clears_the_screen(tui):
    tui.send("hello", until="done")
    tui.type("draft", ctrl("l"))
    tui.until(lambda: "hello" not in tui.screen and tui.draft == "draft")
