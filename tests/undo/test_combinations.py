"""Undo beside zot's other features, and in the front ends that have no test of it."""

import os

from tests.support.server import bash, say, use
from tests.telegram.conftest import api, bot  # noqa: F401
from tests.undo.conftest import put, tree_of


async def test_after_a_compaction(session, work, server):
    async with session() as person:
        for name in "abcd":
            await person.prompt(f"touch {name}", text=f"make {name}")
        server.script = [say("a summary")]
        await person.give("/compact")
        await person.agent.wait_idle()
        assert "make a" not in [message.text for message in person.agent.snapshot().messages]
        await person.give("/rewind", "0", "both", "yes")
        assert sorted(os.listdir(work)) == ["a", "b", "c"]
    async with session(resume=True) as person:
        for name in "cba":
            assert f"“make {name}”" in await person.give("/undo", "yes")
        await person.prompt()
    assert not os.listdir(work) and b"Removed: a" in server.last.body


async def test_under_the_jail(session, work):
    put(work, a="old", d__f="old")
    before = tree_of(work)
    async with session(jail=True) as person:
        await person.prompt(use("write", path="a", content="new"), "rm -r d; touch $TMPDIR/t b")
        assert sorted(os.listdir(work)) == ["a", "b"]
        assert "left " not in await person.give("/undo", "yes")
        await person.prompt(use("write", path="../outside", content="new"))
        assert "does not let you write" in person.server.last.results[-1]
    assert tree_of(work) == before


def test_in_telegram(bot, zot, server):  # noqa: F811
    server.script = [bash("touch a"), say("made")]
    bot.run().ask("go", "made")
    bot.press(bot.ask("/undo", "Go ahead?"), "Yes")
    bot.expect("Put back 1 path")
    assert not os.listdir(zot.work)
