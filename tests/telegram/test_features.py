"""The daemon has what every session has: extensions and their guards, the jail, and logins."""

import re
import shutil
from pathlib import Path

import trio

from tests.extensions.conftest import Shop
from tests.providers.issuer import Issuer
from tests.providers.test_logins import enter
from tests.support.program import wait_until
from tests.support.server import bash, say, use
from tests.telegram.daemon import PACE, last_prompt

GUARD = """
    @ext.guard_tool
    def refuse(name, args):
        raise Refuse("not from a phone")
"""


def test_an_extensions_guard_holds_and_its_commands_work(bot, api, server, zot, held):
    (shop := Shop(zot)).add("guard", GUARD)
    shop.add("untrusted", "", project=True)
    shutil.copytree(Path(__file__).parents[2] / "examples/extensions/todo", zot.home / "extensions/todo")
    with (zot.home / "config.toml").open("a") as settings:
        settings.write(f"[telegram]\npace = {PACE}\n")
    server.script = [bash("touch it"), held(say("No."))]
    api.write("go")
    assert "not from a phone" in bot.run("--no-yolo").expect("✗ bash touch it", progress=True).text
    held.release()
    assert bot.expect("No.") and not bot.find("Allow bash?")
    assert "not from a phone" in server.last.results[0] and not (zot.work / "it").exists()
    bot.expect("`zot trust` shows and allows")

    bot.ask("/todo buy milk", "[ ] buy milk")
    wait_until(lambda: "todo" in api.menu)


def test_the_jail_and_the_questions_outlast_a_switch_and_a_kill(bot, api, server, zot):
    (outside := zot.work.parent / "private.txt").write_text("private")
    for text in ("/jail", "/yolo off", "/new"):
        api.write(text)
    bot.run().expect("New session")
    wait_until(lambda: "0 messages to run" in bot.status)
    bot.kill()
    assert "Tools: wait for your yes, jail" in bot.run().ask("/status", "State:").text

    def saved(request):
        return re.search(r"saved as (.*)\]", last_prompt(request))[1]

    bot.ask("/yolo", "without asking")
    server.script = [
        lambda request: use("read", path=saved(request)),
        lambda request: bash(f"cat {saved(request)}"),
        use("telegram_send_file", path=str(outside)),
    ]
    api.write(document=api.attach(b"the contents", file_name="a.txt"))
    bot.expect("echo: [The user sent")
    read, shell, sent = server.last.results
    assert "the contents" in read and "the contents" in shell and "jail" in sent
    assert not any(message.file for message in api.chat())


def test_a_login_is_renewed_while_the_daemon_runs(bot, server, zot, monkeypatch):
    monkeypatch.setattr("zot.oauth.device.open_browser", lambda url: None)
    issuer = Issuer(server)
    with (zot.home / "config.toml").open("a") as settings:
        settings.write(f'[providers.kimi]\nbase_url = "{server.url}"\nauth_url = "{server.url}"\nclient_id = "ours"\n')
    trio.run(enter, zot.home, "kimi")
    zot.flags = ["--provider", "kimi"]
    bot.run().ask("one", "done")
    issuer.access = "expired"
    bot.ask("two", "done")
    assert issuer.refreshes == 1 and issuer.refresh in (zot.home / "auth.json").read_text()
