"""One extension's guards, command, tool, note and panel, in each front end but the terminal's."""

import json

import pytest

from tests.editors.test_acp import Wire
from tests.support.server import Call, Reply, say
from tests.support.web import Web
from tests.telegram.botapi import BotApi
from tests.telegram.daemon import PACE, Daemon

CODE = """
    @ext.tool
    def double(n: int):
        ext.notify("doubling now")
        return 2 * n
    @ext.guard_tool
    def no_shell(name, args):
        if name == "bash":
            raise Refuse("no shell")
    ext.guard_text(lambda text: text.replace("hunter2", "[hidden]"))
    @ext.command
    def begin(words):
        return Prompt(f"go {words}")
    @ext.panel("Board")
    def board():
        return ["first row"]
    @ext.command
    def show():
        return board
"""


@pytest.fixture(autouse=True)
def _used_in_full(shop, zot, server):
    shop.add("mine", CODE)
    server.script = [Reply(calls=[Call("double", {"n": 21}), Call("bash", {"command": "touch ran"})]), say("hunter2!")]
    yield
    assert server.last.results == ["42", "bash: blocked by mine: no shell"] and not (zot.work / "ran").exists()
    assert b"go on" in server.last.body


def check(shown):
    assert "[hidden]!" in shown and "doubling now" in shown and "hunter2" not in shown


def test_rpc(zot):
    client = zot.rpc()
    client.send("prompt", message="go on")
    check(json.dumps(client.until("done")))
    assert "hunter2" not in json.dumps(client.ask("get_messages"))


def test_an_editor(zot):
    wire = Wire(zot)
    session = wire.open()
    for line in ("/begin on", "/show"):
        assert wire.ending(wire.prompt(session, line)) == "end_turn"
    wire.ask("session/load", sessionId=session, cwd=wire.cwd)
    check(json.dumps(wire.seen))
    assert "first row" in wire.text


def test_the_web(zot):
    client = (web := Web(zot)).follow()
    client.send("command", line="/begin on")
    check(json.dumps([client.until("done"), web.follow(session=client.session_id).snapshot]))
    assert "first row" in json.dumps(client.talk("command", line="/show"))


def test_telegram(zot):
    with BotApi(PACE) as api:
        bot = Daemon(zot, api)
        with (zot.home / "config.toml").open("a") as settings:
            settings.write("[extensions]\nstart_timeout = 60\n")
        bot.run().ask("/begin on", "[hidden]!")
        bot.ask("/show", "first row")
        bot.expect("doubling now")
        check("\n".join(message.text for message in api.chat()))
        bot.end()
