"""The examples in the pages on extensions, skills and trust, as they are printed."""

import shlex
import sys

import pytest

if sys.platform == "win32":
    pytest.skip("needs a pseudo-terminal", allow_module_level=True)

from tests.extensions.conftest import turn
from tests.support.manual import example, in_shell
from tests.support.server import Call, Reply, said
from tests.support.terminal import Terminal, ctrl


def with_model(zot, script):
    """In which a run of `zot` uses the tests' model."""
    own = shlex.quote(zot.executable)
    return f'zot() {{ case $1 in -*) {own} {shlex.join(zot.flags)} "$@";; *) {own} "$@";; esac; }}\n{script}'


async def test_a_new_extension_is_tried_and_installed(shop, zot, server):
    terminal = Terminal(zot, argv=["bash", "-ec", with_model(zot, example("docs/extensions.md", "zot ext new"))])
    terminal.send("/hello you", until="Hello, you!")
    terminal.type(ctrl("d"))
    assert terminal.child.wait(60) == 0
    (zot.home / "extensions/mine/main.py").write_text(example("docs/extensions.md", "count_words"))
    (zot.work / "f").write_text("one two")
    server.script = [Reply(calls=[Call("count_words", {"path": "f"}), Call("bash", {"command": "sudo -h"})])]
    async with shop.open() as desk:
        await turn(desk)
    assert server.last.results == ["2", "bash: blocked by mine: ask the user to run this"]


def test_a_new_skill_is_used(zot, server):
    terminal = Terminal(zot, argv=["bash", "-ec", with_model(zot, example("docs/skills.md", "mkdir"))])
    terminal.send("/skill:release 1.2")
    terminal.until(lambda: server.requests)
    terminal.idle()
    terminal.type(ctrl("d"))
    assert terminal.child.wait(60) == 0
    assert "1. Run the tests." in said(server.last)[0] and said(server.last)[0].endswith("1.2")


def test_a_project_is_trusted(zot, server):
    (zot.work / ".zot").mkdir()
    (zot.work / ".zot/config.toml").write_text("disable_tools = true\n")
    assert "sets disable_tools = true" in in_shell(zot, with_model(zot, example("docs/trust.md", "zot trust"))).stdout
    assert not server.last.json.get("tools")
