"""Frames, manifests and skills' frontmatter with random faults."""

import json
from contextlib import suppress
from random import Random

import trio
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from actors.failures import Failure
from tests.extensions.conftest import Terminal, turn
from tests.support.damage import ROUNDS, mutated
from tests.support.dialog import give
from tests.support.server import use
from zot.config.trust_summary import safeguards, summary
from zot.extensions.manifest import read_manifest
from zot.skills.frontmatter import Frontmatter

CASES = 10 * ROUNDS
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
    kinds = dict(tool_call="tool_result", command_invoked="command_response")
    kinds["event_intercept"] = "event_intercept_response"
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
        unasked, answer = mutated(random.choice(UNASKED), random), mutated(ANSWERS[kind], random)
        if isinstance(unasked, dict) and unasked.get("name") == "u":  # only the first of a name counts
            unasked["name"] = f"u{random.randrange(10**9)}"
        try:  # an answer that is not JSON would only be waited for
            json.dumps(answer, allow_nan=False)
        except ValueError:
            answer = {}
        return unasked, answer if isinstance(answer, dict) else {}

    random = Random(0)
    script = {kind: [exchange(kind) for _ in range(CASES)] for kind in ANSWERS}
    (shop.add("odd", REPLAYS, bare=True) / "script.json").write_text(json.dumps(script))
    async with shop.open(Terminal()) as desk:
        with trio.fail_after(100 * ROUNDS):
            for number in range(CASES):
                server.script = [use("t", n=number)]
                assert (await turn(desk))[-1].reason == "end"
                with suppress(Failure):
                    await give(desk, "/c")
        assert "tool t" in await give(desk, "/extensions")
    assert not caplog.records  # a bug is logged


def test_faulty_manifests(tmp_path):
    (folder := tmp_path / ".zot/extensions/x").mkdir(parents=True)
    sound = {"name": "x", "exec": "a", "args": ["b"], "enabled": True, "intercept": ["tool_call"], "keys": ["K"]}
    for seed in range(CASES * 10):
        (folder / "extension.json").write_text(json.dumps(mutated(sound | {"version": "1"}, Random(seed))))
        manifest, told = read_manifest(folder, "project"), summary(tmp_path, ())
        if manifest.argv and manifest.enabled and manifest.intercept != frozenset():
            assert "    runs " in told and safeguards(tmp_path) == ["extension x"]


@settings(max_examples=4 * CASES)
@given(
    st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.sampled_from("\n'\"\\:# -"), min_size=1),
    st.data(),
)
def test_a_description_is_read_as_yaml_wrote_it(text, data):
    style = {"default_style": data.draw(st.sampled_from("\"'|>")), "allow_unicode": data.draw(st.booleans())}
    head = yaml.safe_dump({"description": text, "name": "n"}, width=data.draw(st.sampled_from([20, 80])), **style)
    assert Frontmatter(f"---\n{head}---\nbody").prose("description") == " ".join(text.split())


@settings(max_examples=4 * CASES)
@given(st.lists(st.sampled_from([*"\n \t:'\"\\#|>-[{&*!%é\0", "---\n", "\nname: ", "\ndescription:", "!!int", "true"])))
def test_any_frontmatter_is_read_or_refused(pieces):
    with suppress(ValueError):
        head = Frontmatter(f"---\nname: {''.join(pieces)}\n---\nbody")
        assert head.body.endswith("body") and "\n" not in head.prose("description")
        assert isinstance(head.word("name"), str)
