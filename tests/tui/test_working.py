"""While a turn runs: the queue, steering, stopping, approvals and failures."""

import re
import time

from tests.support.pictures import noise
from tests.support.program import configure, is_dead, pid_in, wait_until
from tests.support.server import Reply, bash, images_in, said, say, use
from tests.support.terminal import BACKSPACE, DOWN, ENTER, ESC, UP, Terminal, ctrl
from zot.frontends.tui.window import LULL

SLEEP = "sleep 99 & echo $! > pid; wait"


def test_queued_prompts_are_shown_can_be_edited_and_run_in_order(tui, server, held):
    server.script = [held(say("One.")), say("Two."), say("Three.")]
    for line in ("first", "second", "third"):
        tui.send(line)
    tui.see("queued: second", "queued: third")
    tui.type(UP)
    tui.drafts("third")
    assert "queued: third" not in tui.screen
    tui.type(", changed", ENTER)
    tui.see("queued: third, changed")
    held.release()
    tui.see("Three.")
    assert said(server.last) == ["first", "One.", "second", "Two.", "third, changed"]


def test_steering_joins_the_running_turn_ahead_of_the_queue(tui, server, held):
    server.script = [held(bash("true")), say("Steered."), say("Later.")]
    tui.send("first", until="Working")
    tui.type("queued", ENTER, "go left", ctrl("s"))
    tui.see("steering: go left")
    held.release()
    tui.see("Later.")
    assert said(server.requests[1]) == ["first", "go left"]


def test_esc_stops_at_once_and_returns_the_queue_to_the_editor(zot, tui, server):
    server.script = [bash(SLEEP)]
    for line in ("first", "second", "third"):
        tui.send(line)
    pid = pid_in(zot.work / "pid")
    tui.see("queued: third")
    tui.type("unsent", "\x1b")
    tui.see("Stopped.", "interrupted")
    tui.drafts("second\n\nthird\n\nunsent")
    assert is_dead(pid) and len(server.requests) == 1


def test_a_command_s_prompt_is_queued_taken_back_and_steers_like_any_other(zot, server, held):
    (zot.work / "shot.png").write_bytes(noise())
    server.script = [held(bash("true")), bash(SLEEP)]
    tui = Terminal(zot)
    tui.send("first", until="Working")
    tui.send("/study src", until="queued: /study src")
    tui.type(UP)
    tui.drafts("/study src")
    tui.type(" 和@shot.png。", ctrl("s"))
    tui.see("steering: /study src")
    held.release()
    pid_in(zot.work / "pid")
    assert said(server.last)[-1].startswith("Get to know src") and len(images_in(server.last)) == 1
    tui.send("/study docs", until="queued: /study docs")
    tui.send("/undo that", until="nothing may follow")
    assert "Stopped." not in tui.text
    tui.type(ctrl("c"), ESC)
    tui.drafts("/study docs")


def test_esc_is_heard_while_the_terminal_takes_no_output(zot, tui, server):
    server.script = [Reply(text=["a long line of text\n\n" * 20_000], calls=bash(SLEEP).calls)]
    with tui.reading:
        tui.send("go")
        pid = pid_in(zot.work / "pid")
        tui.type(ESC)
        wait_until(lambda: is_dead(pid))
    tui.until(lambda: b"Stopped." in tui.raw[-5_000:])


def test_ctrl_c_clears_the_editor_and_does_not_stop_the_turn(tui, server, held):
    server.script = [held(say("Finished."))]
    tui.send("go", until="Working")
    tui.type("oops", ctrl("c"))
    tui.until(lambda: b"ctrl+c again exits" in tui.raw)
    held.release()
    tui.see("Finished.")
    tui.lose("again exits")
    assert tui.draft == ""


def test_the_four_answers_to_an_approval(zot, server):
    (zot.work / "f").write_text("old\n")
    edit = use("edit", path="f", edits=[{"oldText": "old", "newText": "new"}])
    server.script = [*(bash(f"touch {name}") for name in "abcd"), edit, use("write", path="e", content="")]
    tui = Terminal(zot, "--no-yolo")
    assert "· ask ·" in tui.status
    tui.send("go")
    for shown, keys in [("│ touch a", ENTER), ("│ touch b", "4"), ("│ touch c", DOWN + ENTER), ("│ 1 + new", "3")]:
        tui.answer(keys, after=shown)
    tui.see("done", "the user declined")
    assert sorted(path.name for path in zot.work.iterdir()) == list("acdef")
    assert "ask" not in tui.status


def test_a_tall_command_is_shown_whole_and_esc_stops_the_turn(zot, server):
    server.script = [bash("\n".join(f"touch file-{n}." for n in range(80)))]
    (tui := Terminal(zot, "--no-yolo")).send("go", until="Allow bash?")
    assert all(f"touch file-{n}." in tui.text for n in range(80))
    tui.type(ESC)
    tui.see("Stopped.")
    assert not list(zot.work.iterdir())


def test_typing_on_does_not_answer_a_question_that_turns_up(zot, server):
    server.script = [bash("touch a")]
    (tui := Terminal(zot, "--no-yolo")).send("go", until="Allow bash?")
    tui.answer("also use python ")
    tui.see("Send or clear your draft")
    time.sleep(2 * LULL)
    tui.type("3", BACKSPACE, "2", ENTER, "1")
    tui.see("queued: also use python 2", "Allow bash?")
    tui.drafts("1")
    assert not (zot.work / "a").exists()
    tui.type(ctrl("c"), ctrl("o"))
    tui.see("A question waits")
    tui.type("q", ENTER)
    tui.see("❯ 1  Yes")
    assert not (zot.work / "a").exists()
    tui.send("/yolo", until="without asking")
    tui.until((zot.work / "a").exists)


def test_after_a_failure_one_can_try_again_or_switch_model(tui, server):
    refusal = Reply(status=400, error="no such luck")
    server.script = [refusal, refusal, say("At last.")]
    tui.send("go", until="Try again")
    assert "no such luck" in tui.text
    tui.answer("1")
    tui.until(lambda: tui.text.count("no such luck") == 2)
    tui.answer("2")
    tui.see("type to search")
    tui.type(ESC)
    tui.answer("2", after="Not now")
    tui.see("type to search")
    tui.type("haiku-4-5", ENTER)
    tui.see("At last.")
    assert said(server.last) == ["go"] and server.last.json["model"] == "claude-haiku-4-5"


def test_a_retry_says_why_until_the_provider_answers(tui, server, held):
    server.script = [Reply(status=529, error="busy", headers={"retry-after": "0"}), held(say("At last."))]
    tui.send("go")
    tui.until(lambda: re.search("Trying again: .*busy", tui.screen))
    held.release()
    tui.see("At last.")


def test_typing_dismisses_the_offer_to_try_again(tui, server):
    server.script = [Reply(status=400, error="no")]
    tui.send("go", until="Try again")
    tui.answer("/ret")
    tui.lose("Not now")
    tui.type(ENTER)
    tui.see("done")
    assert said(server.last) == ["go"]


def test_esc_returns_a_line_that_waits_behind_a_command(zot, server):
    configure(zot, '[mcp_servers.slow]\ncommand = "sleep"\nargs = ["99"]')
    (tui := Terminal(zot)).type("/slow", ENTER, "delete it all", ENTER)
    tui.see("/slow · esc stops")
    tui.type(ESC)
    tui.drafts("delete it all")
    assert not server.requests


def test_the_pager_has_the_reply_so_far(tui, server):
    server.script = [say("So far.", hang_after=3)]
    tui.send("go", until="So far.")
    tui.type(ctrl("o"))
    tui.until(lambda: tui.paging and "So far." in tui.screen)


def test_after_a_kill_the_turn_can_be_taken_up_and_the_queue_is_in_the_history(zot, tui, server):
    server.script = [say("Hm", hang_after=3)]
    tui.send("go", until="Hm")
    tui.send("and then", until="queued: and then")
    tui.child.kill()
    tui.child.wait()
    (tui := Terminal(zot, "-c")).see("/retry takes it up")
    tui.type(UP)
    tui.drafts("and then")
    tui.type(ESC)
    tui.send("/retry", until="done")
    assert said(server.last) == ["go"]
