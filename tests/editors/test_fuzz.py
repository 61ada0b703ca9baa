"""Whatever is wrong with an editor's request, it gets an answer that is no bug's, and the session goes on."""

from random import Random

from tests.editors.test_acp import Wire
from tests.support.damage import ROUNDS, mutated

CASES = 60 * ROUNDS
BLOCKS = [
    {"type": "text", "text": "go"},
    {"type": "resource_link", "name": "a", "uri": "file:///a#L1"},
    {"type": "resource", "resource": {"uri": "file:///b", "text": "b"}},
    {"type": "image", "mimeType": "image/png", "data": "AAAA"},
]
SERVERS = [{"name": "s", "command": "no-such-program", "args": [], "env": [{"name": "A", "value": "b"}]}]


def test_faulty_requests(zot):
    wire = Wire(zot)
    own, place = {"sessionId": wire.open()}, {"cwd": wire.cwd, "mcpServers": SERVERS}
    requests = [
        ("initialize", {"protocolVersion": 1, "clientCapabilities": {"auth": {"terminal": True}}}),
        ("session/new", place),
        ("session/load", {"sessionId": "other", **place}),
        ("session/list", {"cwd": wire.cwd, "cursor": "0"}),
        ("session/delete", {"sessionId": "other"}),
        ("session/prompt", {**own, "prompt": BLOCKS}),
        ("session/set_mode", {**own, "modeId": "auto"}),
        ("session/set_config_option", {**own, "configId": "reasoning", "value": "low"}),
    ]
    for seed in range(CASES):
        method, params = (random := Random(seed)).choice(requests)
        notification = {"method": random.choice(("session/cancel", "$/cancel_request"))}
        wire.write(notification | {"params": mutated({"requestId": "x", "sessionId": "other"}, random)})
        wire.write({"id": "fuzz", "method": method, "params": (params := mutated(params, random))})
        answer = wire.until(id="fuzz")
        assert "internal error" not in str(answer), (method, params)
        if method == "session/new" and "result" in answer:
            wire.ask("session/close", sessionId=answer["result"]["sessionId"])
    assert wire.ending(wire.prompt(own["sessionId"], "go")) == "end_turn"
