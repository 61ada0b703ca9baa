"""`write` refuses a file that the model has not seen as it is, whatever has happened to the conversation since."""

import pytest

from actors.commands import Compact
from tests.support.server import use
from tests.undo.conftest import put


async def is_refused(person, work):
    before = (work / "a").read_text()
    await person.prompt(use("write", path="a", content="overwritten"))
    return "read it again" in person.server.last.results[-1] and (work / "a").read_text() == before


async def compact(person):
    for _ in range(3):
        await person.prompt(text="more " * 5_000)
    await person.agent.send(Compact())
    await person.agent.wait_idle()
    assert not any(message.results for message in person.agent.snapshot().messages)


@pytest.mark.parametrize("then", ["go on", "resume", "compact and resume"])
async def test_after_an_undo_of_what_the_shell_did(session, work, then):
    put(work, a="first")
    async with session(context_window=30_000) as person:
        await person.prompt("echo changed > a")
        await person.give("/undo", "yes")
        if then == "go on":
            assert await is_refused(person, work)
        elif then != "resume":
            await compact(person)
    async with session(resume=True) as person:
        assert await is_refused(person, work)
        await person.prompt(use("read", path="a"))
    async with session(resume=True) as person:
        assert not await is_refused(person, work)


async def test_after_a_rewind_and_a_resume(session, work):
    async with session() as person:
        await person.prompt()
        await person.prompt(use("write", path="a", content="first"))
        await person.give("/rewind", "0", "conversation")
    async with session(resume=True) as person:
        assert await is_refused(person, work)


@pytest.mark.parametrize("changed", [True, False])
async def test_in_a_fork_of_a_compacted_session(session, work, changed):
    put(work, a="first")
    async with session(context_window=30_000) as person:
        await person.prompt(use("read", path="a"))
        await compact(person)
        await person.give("/session fork", str(len(person.agent.snapshot().messages)))
        if changed:
            put(work, a="the user's own")
        assert await is_refused(person, work) == changed


async def test_in_a_fork_from_before_the_model_wrote_it(session, work):
    async with session() as person:
        await person.prompt()
        await person.prompt(use("write", path="a", content="first"))
        await person.give("/session fork", "2")
        assert await is_refused(person, work)
