"""`zot telegram-bot`, from setup to reset."""

import json
import logging
import os
import re
import signal
import stat
import subprocess

import pytest

from tests.support.program import is_dead, wait_until
from tests.telegram.botapi import BOT, OWNER, SECRET, STRANGER, TOKEN
from tests.telegram.daemon import prompts
from zot.frontends.telegram import log


@pytest.fixture
def started(bot):
    """Runs `start`, and ends whatever is left of the daemons that it started."""
    pids = []

    def start(*flags):
        output = bot.command("start", *flags)
        pids.append(int(re.search(r"pid (\d+)", output)[1]))
        return pids[-1], output

    yield start
    for pid in pids:
        if not is_dead(pid):
            os.kill(pid, signal.SIGKILL)


def test_only_the_sender_of_the_code_is_ever_heard(bot, api, server, zot, started):
    (account := zot.home / "bot.json").write_text('{"kept": 1, "bot_token": "1:old", "allowed_user_id": 5}')
    api.webhook = True
    printed = bot.command("setup", stdin=f"\ufeff {TOKEN} \r\n")
    code = re.search(r"/start (\w+)", printed)[1]
    assert f"https://t.me/zot_test_bot?start={code}" in printed and SECRET not in printed and not api.webhook
    assert stat.S_IMODE(account.stat().st_mode) == 0o600

    group = {"id": -1, "type": "group"}
    api.write("/start", user=STRANGER)
    api.write("/start WRONGCODE234", user=STRANGER)
    api.write(f"/start {code}", user=STRANGER, chat=group)
    api.write("rm -rf", user=STRANGER)
    api.write(f"/start {code.lower()}")
    api.write(f"/start {code}", user=STRANGER)
    api.write("let me in", user=STRANGER)
    api.write("in a group", chat=group)
    api.write("hello")
    pid, output = started()
    assert "@zot_test_bot is working in ~/work." in output and code in output
    bot.expect("Paired.")
    bot.expect("echo: hello")
    assert prompts(server) == ["hello"] and "not paired" in wait_until(lambda: api.chat(STRANGER))[0].text
    assert json.loads(account.read_text()) == {
        "kept": 1,
        "bot_token": TOKEN,
        "bot_username": "zot_test_bot",
        "bot_id": BOT,
        "allowed_user_id": OWNER,
    }

    status = bot.command("status")
    assert f"the daemon, pid {pid}" in status and f"with user {OWNER}" in status and SECRET not in status
    assert f"running (pid {pid})" in bot.command("run", status=1) and "paired with user" in bot.command("logs")
    assert all(path.stat().st_mode & 0o077 == 0 for path in (*zot.home.glob("telegram/*"), *zot.home.glob("logs/*")))
    assert "Stopped the daemon" in bot.command("reset") and wait_until(lambda: is_dead(pid)) and not account.exists()
    assert "zot tg setup" in bot.command("status", status=1)


def test_stop_trusts_the_lock_and_not_a_pid(bot, zot, started):
    pid, _ = started()
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: is_dead(pid))
    zot.children.append(innocent := subprocess.Popen(["sleep", "600"]))
    (zot.home / "telegram/lock").write_text(f"{innocent.pid} daemon\n")
    assert "not running" in bot.command("stop") and innocent.poll() is None
    pid, _ = started()
    assert "Stopped." in bot.command("stop") and wait_until(lambda: is_dead(pid))


def test_what_cannot_work_is_refused_with_a_reason(bot, api, zot):
    before = (zot.home / "bot.json").read_text()
    assert "not a bot's token" in bot.command("setup", stdin="hunter2\n", status=1)
    assert "wrong or was revoked" in (printed := bot.command("setup", stdin="1:guess\n", status=1))
    assert "guess" not in printed and (zot.home / "bot.json").read_text() == before
    assert "there is no such folder" in bot.command("start", "--cwd", "nowhere", status=1)
    api.token = "1:another"
    assert "wrong or was revoked" in bot.command("start", status=1)
    assert "0 messages to run" in bot.status
    (zot.home / "telegram/ledger.sqlite").write_text("not a database" * 100)
    assert "move it away" in bot.command("run", status=1)


def test_the_daemon_resumes_the_session_that_is_named(bot, server, zot):
    zot.ok("-p", "said before")
    bot.run(f"--resume={zot.sessions()[0].stem[-8:]}").ask("and now?", "echo")
    assert b"said before" in server.last.body


def test_the_log_is_rotated_and_followed(bot, zot, monkeypatch):
    monkeypatch.setattr(log, "MAX_LOG", 200)
    monkeypatch.setattr(logging.getLogger("zot"), "handlers", [])
    log.start_logging(zot.home, lambda text: text.replace(SECRET, "[hidden]"), echo=False)
    logger = logging.getLogger("zot.telegram")
    logger.info("first")
    follower = bot.spawn("logs", "-f", stdout=subprocess.PIPE)
    assert b"first" in follower.stdout.readline()
    for number in range(6):
        logger.info("%s %s %s", number, TOKEN, "x" * 100)
        assert f" {number} {BOT}:[hidden]".encode() in follower.stdout.readline()
    logging.getLogger("zot").handlers[0].close()
    assert sorted(path.name for path in zot.home.glob("logs/*")) == ["bot.log", "bot.log.1", "bot.log.2", "bot.log.3"]
