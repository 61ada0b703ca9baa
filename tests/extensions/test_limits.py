"""The stated limits of extensions and skills. Those on what an extension sends unasked are with the wire's tests."""

from actors import events as e
from tests.extensions.conftest import Terminal, of, turn
from tests.extensions.test_skills import found, skill
from tests.support.dialog import give
from tests.support.server import Call, Reply
from zot.extensions import extension, host
from zot.skills import discovery
from zot.slash import registry


async def test_too_much_from_an_extension_is_skipped_or_cut(shop, server):
    code = """
        begin()
        send("register_tool", name="wordy", description="x" * (64 << 10))
        send("register_command", name="what?")
        for number in range(501):
            send("register_tool", name=f"t{number}", timeout=90.5), send("register_command", name=f"c{number}")
        send("ready")
        for frame in frames():
            if frame["type"] == "tool_call":
                send("tool_result", id=frame["id"], content=[{"type": "image", "data": ""}] * 21)
            elif frame["type"] == "command_invoked":
                send("open_panel", panel={"id": "p", "lines": ["x" * 2_001] + [""] * 1_000})
                for _ in range(200):
                    send("notify", message="x" * 10_001)
                send("command_response", id=frame["id"])
    """
    shop.add("x", code, bare=True)
    server.script = [Reply(calls=[Call("t0", {})])]
    async with shop.open(Terminal()) as desk:
        await turn(desk)
        with desk.session.agent.watch(patient=False) as watch:
            await give(desk, "/c0")
            events = watch.take()
        named, notices = registry.commands(desk, local=True), "\n".join(desk.session.notices)
    tools = {tool["name"] for tool in server.last.json["tools"]}
    assert {"c499", "c500"} & named.keys() == {"c499"} and {"t499", "t500", "wordy"} & tools == {"t499"}
    assert all(words in notices for words in ("exceed 64 KiB", "the most is 500", "unlike 'what?'"))
    assert "more than 20 images" in server.last.results[0]
    (panel,), notes = of(e.PanelDrawn, events), of(e.Noted, events)
    assert (len(panel.lines), len(panel.lines[0]), len(notes[0].text)) == (1_000, 2_000, 10_000)
    assert 50 <= len(notes) < 200


async def test_a_call_that_is_too_large_for_an_extension_fails_alone(shop, server, monkeypatch):
    monkeypatch.setattr(extension, "MAX_FRAME", 5_000)
    shop.add("x", "@ext.tool\ndef size(text: str):\n    return len(text)")
    server.script = [Reply(calls=[Call("size", {"text": "x" * size}) for size in (5_000, 3)])]
    async with shop.open() as desk:
        await turn(desk)
    assert "extension x cannot be sent more than" in server.last.results[0] and server.last.results[1] == "3"


async def test_a_crowd_of_extensions_gets_longer_to_start(shop, monkeypatch):
    monkeypatch.setattr(host, "START_TIMEOUT", 0)
    (shop.zot.home / "config.toml").unlink()
    for name in "ab":
        shop.add(name, "", exec="sleep", args=["99"])
    async with shop.open() as desk:
        await desk.session.ready()
        assert "has not said hello within 0.25 s" in desk.session.notices[0]


def test_too_much_of_skills_is_left_out(shop, monkeypatch):
    monkeypatch.setattr(discovery, "MAX_SKILLS", 2)
    monkeypatch.setattr(discovery, "MAX_FOLDERS", 6)
    root = shop.zot.home / "skills"
    skill(root, "a", body="x" * (512 << 10))
    (skill(root, "b") / "SKILL.md").write_text("```markdown\n---\ndescription: d\n---\n```\n")
    for name in "cdef":
        skill(root, name)
    skills, complaints = found(shop)
    expected = ("larger than 512 KiB", "copied from", "after 6 folders", "only 2 of 4")
    assert list(skills) == ["c", "d"] and all(words in one for words, one in zip(expected, complaints, strict=True))
