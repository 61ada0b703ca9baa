"""A stream that is damaged in any way is a `ModelError`, or a reply that can be stored and sent to any model."""

import json
import random
from collections import Counter
from contextlib import asynccontextmanager
from copy import deepcopy
from pathlib import Path
from types import SimpleNamespace

import pytest

from actors.draft import Draft
from actors.failures import ModelError
from actors.messages import Preamble
from actors.ports import Request
from tests.providers.wires import TOOL, USUAL, check_in_every_dialect, dialect_for, reply_by, user
from tests.support.damage import ROUNDS, mutated
from tests.support.server import Call, Reply
from tests.support.streams import STREAMS
from zot.providers.access import Access
from zot.providers.model import HttpModel
from zot.sessions.rows import from_row, to_row
from zot.text import json_line

REPLY = Reply(["a", "é"], [Call("t", {"x": 1}, "1"), Call("t", {}, "2")], "hm")
DIALECTS = {name: dialect_for(*USUAL[name]) for name in USUAL}
WRONG = (None, 7, "x", [7], {"x": 7})


async def outcome(name, chunks):
    """What the whole model makes of a response that comes in these chunks."""

    @asynccontextmanager
    async def request(*_):
        async def read():
            for chunk in chunks:
                yield chunk

        stream = read()
        yield SimpleNamespace(status=200, headers=[], aiter_stream=lambda: stream)
        await stream.aclose()

    async def take(piece):
        draft.take([piece])

    dialect, draft = DIALECTS[name], Draft()
    model = HttpModel(dialect, Access(Path(), dialect.host, "key"), SimpleNamespace(request=request), str, str)
    try:
        await model.generate(Request(Preamble(""), [user()]), take)
    except ModelError as error:
        return error.fault
    return draft.content(), draft.usage, draft.stop


async def judge(name, data, check=check_in_every_dialect):
    found = await outcome(name, [data])
    if isinstance(found, str):
        return "refused"
    reply, answer = reply_by(name, found[0])
    assert from_row(json.loads(json_line(to_row(reply)))) == reply and 0 <= found[1].cost < 1e15
    if reply.text or reply.calls:
        # Only the host knows which items its reasoning belongs to. If it objects, zot sends them again without ids.
        reasoned = name != "responses" or '"type":"reasoning"' in reply.content[0].signature
        check(Request(Preamble("", (TOOL,)), [user(), reply if reasoned else reply.unsigned(), answer]))
    return "taken"


def events_of(name):
    found = DIALECTS[name].reader().feed("".join(STREAMS[name](REPLY)).encode())
    return [data if data == "[DONE]" else json.loads(data) for data in found]


def wire(name, events):
    lines = (event if event == "[DONE]" else json.dumps(event) for event in events)
    return "".join(f"{line}\n" if name == "ollama" else f"data: {line}\n\n" for line in lines).encode()


def places(value):
    """Each container in `value`, with each of its keys."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from places(value[key])


def damage(name, chance):
    events = events_of(name)
    for _ in range(chance.randint(1, 4)):
        (parent, _), (source, other) = chance.choices(list(places(events)), k=2)
        at = chance.randrange(len(events))
        match chance.randrange(5):
            case 0 if isinstance(parent, dict) and isinstance(source, dict):
                parent[other] = deepcopy(source[other])
            case 1:
                events.insert(at, events.pop(chance.randrange(len(events))))
            case 2:
                events[at] = deepcopy(chance.choice(events))
            case _:
                events[at] = deepcopy(mutated(events[at], chance))
    data = wire(name, events)
    at = chance.randrange(len(data))
    return chance.choice([data] * 6 + [data[:at], data[:at] + chance.randbytes(1) + data[at + chance.randrange(9) :]])


async def trial(name, chance):
    data = damage(name, chance)
    cuts = sorted(chance.choices(range(len(data) + 1), k=9))
    chunks = [data[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    split, whole = await outcome(name, chunks), await outcome(name, [data])
    assert repr(split) == repr(whole) or "call_" in repr(whole)  # ids that zot makes up differ
    return await judge(name, data)


@pytest.mark.parametrize("name", STREAMS)
async def test_events_that_are_lost_repeated_moved_or_garbled(name):
    chance = random.Random(name)
    assert len(Counter([await trial(name, chance) for _ in range(40 * ROUNDS)])) == 2


@pytest.mark.parametrize("name", STREAMS)
async def test_a_value_of_any_wrong_type_anywhere(name):
    events, outcomes = events_of(name), Counter()

    def translate(request):
        assert json.dumps(DIALECTS[name].translate(request.messages[1]), allow_nan=False)

    for parent, key in list(places(events)):
        sound = parent[key]
        for parent[key] in WRONG:
            outcomes[await judge(name, wire(name, events), translate)] += 1
        parent[key] = sound
    assert len(outcomes) == 2


@pytest.mark.parametrize("name", STREAMS)
async def test_the_last_event_needs_no_line_end_and_what_follows_the_reply_s_end_does_no_harm(name):
    data = wire(name, events_of(name))
    assert await outcome(name, [data.rstrip()]) == await outcome(name, [data + b"data: [DONE]\n\n"]) != "transient"
    assert await outcome(name, [data[: len(data) // 2]]) == "transient"
