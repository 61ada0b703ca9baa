"""The examples and tables of docs/tui.md."""

import re
import shlex

from tests.support.manual import ROOT, example, examples
from tests.support.program import configure
from tests.support.server import said, say
from tests.support.terminal import ENTER, Terminal, ctrl
from zot.frontends.tui.input.keys import ACTIONS, USUAL
from zot.frontends.tui.text.theme import STYLES

PAGE = "docs/tui.md"


def test_the_ways_to_start(zot, server):
    new, latest, drafted = (shlex.split(line, comments=True)[1:] for line in example(PAGE, "zot -c").splitlines())
    (tui := Terminal(zot, *new)).send("hello", until="done")
    tui.type(ctrl("d"))
    tui.exited()
    Terminal(zot, *latest).see("resumed", "› hello")
    Terminal(zot, *drafted).drafts("fix the build")
    assert len(server.requests) == 1


def test_the_settings(zot, server):
    configure(zot, "\n".join(examples(PAGE, "toml")))
    server.script = [say("Heard.")]
    (tui := Terminal(zot)).type("a", ENTER, "b", "\x1b[13;5u")
    tui.see("Heard.")
    assert said(server.last) == ["a\nb"]
    assert (tui.cell("claude-opus").fg, tui.cell("claude-opus").bold, tui.cell("› a").bg) == ("5fafff", True, "303030")


def test_every_action_key_and_style_is_named():
    text = (ROOT / PAGE).read_text()
    assert {*USUAL, *STYLES} <= set(re.findall(r"`([a-z-]+)`", text))
    for action, (keys, _) in ACTIONS.items():
        row = re.search(rf"(?m)^\| [^|]*`{action}`[^|]* \| ([^|]*) \|", text)
        assert set(keys.split()) <= set(row[1].split(", ")), action
