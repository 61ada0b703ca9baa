"""Frames, manifests and skills' frontmatter with random faults."""

import json
from contextlib import suppress
from random import Random

import trio
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.extensions.conftest import Terminal, turn
from tests.support.dialog import give
from tests.support.mutants import mutant
from tests.support.server import use
from actors.failures import Failure
from zot.config.trust_summary import safeguards, summary
from zot.extensions.manifest import read_manifest
from zot.skills.frontmatter import Frontmatter

ROUNDS, FIRST = 40, 0
PANEL = {"id": "p", "title": "t", "lines": ["a"], "footer": "f"}
UNASKED = [
    {"type": "register_tool", "name": "u", "description": "d", "schema": {"properties": {"a": {"type": "string"}}}},
    {"type": "register_command", "name": "d", "description": "d"},
    {"type": "notify", "level": "warn", "message": "m"},
    {"type": "open_panel", "panel": PANEL},
    {"type": "panel_render", "panel_id": "p", **PANEL},
    {"type": "panel_close", "panel_id": "p"},
]
ANSWERS = {
    "tool_call": {"content": [{"type": "text", "text": "t"}, {"type": "image", "data": "AAAA"}], "is_error": False},
    "event_intercept": {"block": False, "reason": "r", "modified_args": {"a": 1}, "replace_text": "t"},
    "command_invoked": {"action": "open_panel", "open_panel": PANEL, "display": "display", "insert": "insert"},
}
REPLAYS = """
    kinds = dict(tool_call="tool_result", event_intercept="event_intercept_response", command_invoked="command_response")
    script = json.load(open("script.json"))
    begin(intercept=["tool_call"])
    send("register_tool", name="t"), send("register_command", name="c"), send("ready")
    for frame in frames():
        if frame["type"] in kinds:
            unasked, answer = script[frame["type"]].pop()
            print(json.dumps(unasked))
            print(json.dumps({**answer, "type": kinds[frame["type"]], "id": frame["id"]}), flush=True)
"""


async def test_faulty_frames(shop, server, caplog):
    def exchange(kind):
        unasked, answer = mutant(random.choice(UNASKED), random), mutant(ANSWERS[kind], random)
        if isinstance(unasked, dict) and unasked.get("name") == "u":  # only the first of a name counts
            unasked["name"] = f"u{random.randrange(10**9)}"
        try:  # an answer that is not JSON would only be waited for
            json.dumps(answer, allow_nan=False)
        except ValueError:
            answer = {}
        return unasked, answer if isinstance(answer, dict) and "[" * 50 not in str(answer) else {}

    random = Random(FIRST)
    script = {kind: [exchange(kind) for _ in range(ROUNDS)] for kind in ANSWERS}
    (shop.add("odd", REPLAYS, bare=True) / "script.json").write_text(json.dumps(script))
    async with shop.open(Terminal()) as desk:
        with trio.fail_after(100):
            for number in range(ROUNDS):
                server.script = [use("t", n=number)]
                assert (await turn(desk))[-1].reason == "end"
                with suppress(Failure):
                    await give(desk, "/c")
        assert "tool t" in await give(desk, "/extensions")
    assert not caplog.records  # a bug is logged


def test_faulty_manifests(tmp_path):
    (folder := tmp_path / ".zot/extensions/x").mkdir(parents=True)
    sound = {"name": "x", "exec": "a", "args": ["b"], "enabled": True, "intercept": ["tool_call"], "keys": ["K"]}
    for seed in range(FIRST, FIRST + ROUNDS * 5):
        (folder / "extension.json").write_text(json.dumps(mutant(sound | {"version": "1"}, Random(seed))))
        manifest, told = read_manifest(folder, "project"), summary(tmp_path, ())
        if manifest.argv and manifest.enabled and manifest.intercept != frozenset():
            assert "    runs " in told and safeguards(tmp_path) == ["extension x"]


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.sampled_from("\n'\"\\:# -"), min_size=1), st.data())
def test_a_description_is_read_as_yaml_wrote_it(text, data):
    style = {"default_style": data.draw(st.sampled_from("\"'|>")), "allow_unicode": data.draw(st.booleans())}
    head = yaml.safe_dump({"description": text, "name": "n"}, width=data.draw(st.sampled_from([20, 80])), **style)
    assert Frontmatter(f"---\n{head}---\nbody").prose("description") == " ".join(text.split())


@given(st.lists(st.sampled_from([*"\n \t:'\"\\#|>-[{&*!%é\0", "---\n", "\nname: ", "\ndescription:", "!!int", "true"])))
def test_any_frontmatter_is_read_or_refused(pieces):
    with suppress(ValueError):
        head = Frontmatter(f"---\nname: {''.join(pieces)}\n---\nbody")
        assert head.body.endswith("body") and "\n" not in head.prose("description")
        assert isinstance(head.word("name"), str)
