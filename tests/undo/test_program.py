"""`--checkpoints` and `zot undo`, through the installed program."""

import os
import signal
import subprocess
import sys
import time

import pytest

from tests.support.program import ZOT, pid_in, wait_until
from tests.support.server import bash
from tests.undo.conftest import put, tree_of


def undo(zot, *words, typed=""):
    return subprocess.run([ZOT, "undo", *words], cwd=zot.work, env=zot.env, input=typed, capture_output=True, text=True)


def test_a_one_shot_is_undone_from_the_shell_and_its_model_hears_of_it(zot, server):
    put(zot.work, a="old\n")
    server.script = [bash("touch unrecorded")]
    zot.ok("-p", "go")
    assert "--checkpoints" in undo(zot, "-y").stderr and not (zot.home / "checkpoints").exists()
    before, server.script = tree_of(zot.work), [bash("echo new > a; touch b")]
    assert not zot.ok("-p", "--checkpoints", "change it").stderr
    after, unanswered = tree_of(zot.work), undo(zot)
    assert unanswered.returncode == 1 and "-y" in unanswered.stderr and tree_of(zot.work) == after
    assert "-new\n+old" in unanswered.stdout and "remove   b" in unanswered.stdout
    assert undo(zot, typed="y\n").returncode == 0 and tree_of(zot.work) == before
    zot.ok("-p", "-c", "and now?")
    assert b"took back" in server.last.body
    assert undo(zot, "--redo", "-y").returncode == 0 and tree_of(zot.work) == after
    put(zot.work, a="mine\n")
    clashing = undo(zot, "-y")
    assert clashing.returncode == 1 and "clash    a" in clashing.stdout and (zot.work / "a").read_text() == "mine\n"
    assert "nothing to undo" in undo(zot, "-y").stderr


def test_a_turn_that_goes_on_after_an_undo_can_be_undone_again(zot, server):
    server.script = [bash("touch a"), lambda request: (undo(zot, "-y"), bash("touch b"))[1], bash("ls")]
    zot.ok("-p", "--checkpoints", "go")
    assert os.listdir(zot.work) == ["b"] and b"took back" in server.last.body
    assert undo(zot, "-y").returncode == 0 and not os.listdir(zot.work)


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_command_that_zot_died_in_is_undone_and_later_work_is_not(zot, server, tmp_path, how):
    put(zot.work, a="old", b="old")
    put(tmp_path, photos__one="mine")
    server.script = [bash("echo new > a; rm b; echo $$ > ../pid; sleep 99")]
    child = zot.start("-p", "--checkpoints", "go")
    pid_in(tmp_path / "pid")
    assert "still at work" in undo(zot, "-y").stderr
    child.send_signal(how)
    child.wait()
    wait_until(lambda: all(path.stat().st_mtime < time.time() - 0.05 for path in zot.home.glob("checkpoints/*/call-*")))
    put(zot.work, later="mine")
    (tmp_path / "photos").rename(zot.work / "photos")
    assert undo(zot, "-y").returncode == 0
    contents = {path: data for path, (_, data) in tree_of(zot.work).items()}
    assert contents == {"a": b"old", "b": b"old", "later": b"mine", "photos": b"", "photos/one": b"mine"}


DIES = """
import os, sys
from zot.cli.main import main
from zot.undo import leases
leases.AHEAD *= 1_000  # as if the next undo came at once
replace, count = os.replace, iter(range(2))
os.replace = lambda *a, **k: replace(*a, **k) if next(count, None) is not None else os.kill(os.getpid(), 9)
main()
"""


def die_in_undo(zot, *words):
    assert zot.spawn([sys.executable, "-c", DIES, "undo", "-y", *words], stdout=subprocess.DEVNULL).wait() == -9


def test_a_redo_that_is_killed_halfway_can_be_reversed(zot, server):
    put(zot.work, a="old", b="old", c="old")
    before, server.script = tree_of(zot.work), [bash("echo new | tee a b c")]
    zot.ok("-p", "--checkpoints", "go")
    undo(zot, "-y")
    die_in_undo(zot, "--redo")
    assert undo(zot, "-y").returncode == 0 and tree_of(zot.work) == before


@pytest.mark.parametrize("then", ["finished", "reversed"])
def test_an_undo_that_is_killed_halfway_can_be(zot, server, then):
    put(zot.work, a="old", b="old", c="old", d="old")
    before, server.script = tree_of(zot.work), [bash("echo new | tee a b c e; rm d; mkdir d")]
    zot.ok("-p", "--checkpoints", "go")
    after = tree_of(zot.work)
    die_in_undo(zot)
    assert [(zot.work / name).read_text() for name in "abc"] == ["old", "old", "new\n"]
    if then == "finished":
        assert undo(zot, "-y").returncode == 0 and tree_of(zot.work) == before
    assert undo(zot, "--redo", "-y").returncode == 0 and tree_of(zot.work) == after


def test_a_folder_is_the_same_under_any_name(zot, server, tmp_path):
    server.script = [bash("touch a")]
    zot.ok("-p", "--checkpoints", "--no-session", "a secret")
    (tmp_path / "alias").symlink_to(zot.work)
    done = undo(zot, "-y", "--cwd", str(tmp_path / "alias"))
    assert done.returncode == 0 and "secret" not in done.stdout and not os.listdir(zot.work)
