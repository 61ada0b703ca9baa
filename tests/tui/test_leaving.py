import shlex
import signal

import pytest

from tests.support.program import is_dead, pid_in, rows
from tests.support.server import bash
from tests.support.terminal import ENTER, UP, Terminal, ctrl


@pytest.mark.parametrize("keys", ["/exit\r", "/quit\r", "/q\r", ctrl("d"), ctrl("c") * 2, "\x1b[99;5u" * 2])
def test_leaving_says_how_to_resume(zot, tui, keys):
    tui.send("hello", until="done")
    tui.type(keys)
    assert tui.exited() == 0
    assert tui.text.endswith(f"done\n\nTo go on with this session: zot --resume={zot.sessions()[0].stem[-8:]}")


def test_the_way_back_keeps_the_precautions(zot):
    (tui := Terminal(zot, "--no-yolo")).send("hello", until="done")
    tui.send("/jail offline")
    tui.until(lambda: "jail" in tui.status)
    status = tui.status
    tui.send("/q", until="To go on")
    tui.exited()
    again = Terminal(zot, *shlex.split(tui.text.rpartition("session: zot")[2]))
    again.until(lambda: again.status == status and "· ask ·" in status)


def test_an_empty_session_leaves_no_file_and_no_hint(zot, tui):
    tui.type(ctrl("d"))
    assert tui.exited() == 0 and "--resume" not in tui.text and not zot.sessions()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT, signal.SIGQUIT])
def test_a_signal_in_the_pager_mid_turn_restores_the_terminal_and_loses_nothing(zot, tui, server, number):
    server.script = [bash("sleep 99 & echo $! > pid; wait")]
    tui.send("go")
    pid = pid_in(zot.work / "pid")
    tui.send("waiting", until="queued: waiting")
    tui.type("unsent", ctrl("o"))
    tui.see("q closes")
    tui.child.send_signal(number)
    assert tui.exited() == -number and is_dead(pid) and "--resume=" in tui.text
    assert "interrupted" in str(rows(zot.sessions()[0])[-1])
    (again := Terminal(zot)).type(UP)
    again.drafts("waiting\n\nunsent")


def test_a_terminal_that_goes_away_ends_the_turn(zot, tui, server):
    server.script = [bash("sleep 99 & echo $! > pid; wait")]
    tui.send("go")
    pid = pid_in(zot.work / "pid")
    tui.hang_up()
    tui.child.wait(40)
    assert is_dead(pid) and "interrupted" in str(rows(zot.sessions()[0])[-1])
    assert not (zot.home / "logs/zot.log").exists()


def test_ctrl_z_gives_the_shell_its_terminal_and_fg_takes_it_back(zot):
    zot.env["PS1"] = "shell$ "
    tui = Terminal(zot, argv=["bash", "--norc", "--noediting", "-i"], ready=False)
    tui.see("shell$")
    tui.type(shlex.join([zot.executable, *zot.flags]), ENTER)
    tui.wait_for_keys()
    tui.type("draft", ctrl("z"))
    tui.see("Stopped")
    assert tui.is_restored() and "draft" not in tui.screen
    tui.type("fg", ENTER)
    tui.wait_for_keys(2)
    tui.type(" goes on")
    tui.drafts("draft goes on")
    tui.type(ctrl("c") * 2)
    tui.until(tui.is_restored)


def test_a_failure_to_start_is_one_plain_line(zot):
    tui = Terminal(zot, "--resume=ffff", ready=False)
    assert tui.exited() == 1
    tui.until(lambda: tui.text == "zot: no session has an id that starts with 'ffff'")
