"""Whatever is wrong with an editor's request, it gets an answer that is no bug's, and the session goes on."""

from random import Random

from tests.editors.test_acp import Wire
from tests.support.damage import ROUNDS, mutated
from tests.support.server import said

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


def test_prompts_questions_and_cancels_in_any_order_get_one_answer_each(zot, server):
    wire, random, sent = Wire(zot), Random(0), []
    session = wire.open()
    for _ in range(CASES):
        if random.random() < 0.2:
            wire.write({"method": "session/cancel", "params": {"sessionId": session}})
        elif sent and random.random() < 0.1:
            wire.write({"method": "$/cancel_request", "params": {"requestId": random.choice(sent[-2:])}})
        else:
            sent.append(wire.prompt(session, random.choice(("go", "/reasoning", "/btw", "2", "/help", ""))))
            if random.random() < 0.5:
                wire.until(id=sent[-1])
    sent.append(wire.prompt(session, "/help"))
    sent.append(wire.prompt(session, "the last"))
    assert wire.ending(sent[-1]) == "end_turn" and said(server.last)[-1] == "the last"
    answered = [one["id"] for one in wire.seen if "method" not in one and one["id"] >= sent[0]]
    assert sorted(answered) == sent and "internal error" not in str(wire.seen)
