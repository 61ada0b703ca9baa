"""Whatever a session file or a client's line holds, zot answers it plainly and goes on."""

import base64
import json
import random
from contextlib import suppress
from pathlib import Path

import pytest

from actors.failures import Failure
from actors.messages import Preamble
from actors.ports import Request
from tests.providers.wires import TOOL, check_in_every_dialect, user
from tests.support.damage import ROUNDS, damaged_line
from tests.support.pictures import picture
from tests.support.program import frames
from tests.support.server import Call, Reply, say, use
from zot.sessions import export, store
from zot.sessions.listing import list_sessions
from zot.sessions.page import export_page
from zot.sessions.replay import Chronicle, Replay
from zot.text import json_line

SAMPLES = sorted((Path(__file__).parents[1] / "stored/sessions").glob("*.jsonl"))


def damage(lines, dice):
    lines = list(lines)
    for _ in range(dice.randint(1, 6)):
        at, other = dice.randrange(len(lines)), dice.randrange(len(lines))
        with suppress(ValueError, RecursionError):
            choices = [damaged_line(json.loads(lines[at]), dice)] * 4
            lines[at] = dice.choice([*choices, lines[other], b"{}"])
    return b"\n".join(lines) + b"\n"


def test_a_damaged_session_can_be_resumed_listed_exported_and_imported(zot, server, tmp_path):
    (zot.work / "a").write_text("a")
    both = Reply(calls=[Call("read", {"path": "a"}), Call("bash", {"command": "true"})], thought="hm")
    server.script = [both, use("write", path='é"\\', content="b"), say("one", input_tokens=190_000)]
    zot.ok("-p", "first")
    zot.ok("-p", "-c", "second")
    (path,) = zot.sessions()
    whole = store.replay_file(path, [], Replay)
    assert "compaction" in whole.past.messages[0].meta and len(whole.stamps) == 2
    assert whole.stamps == store.replay_file(path, [], Chronicle).stamps
    sources = [source.read_bytes().splitlines() for source in (path, *SAMPLES)]
    refused = []
    for seed in range(120 * ROUNDS):
        dice = random.Random(seed)
        path.write_bytes(damage(dice.choice(sources), dice))
        list_sessions(zot.home, None)
        try:
            past = store.replay_file(path, [], Replay).past
            assert past == store.replay_file(path, [], Chronicle).past, seed  # which skips no line
            check_in_every_dialect(Request(past.preamble or Preamble("S", (TOOL,)), [*past.messages, user()]))
            if seed % 5 == 0:
                export_page(path, tmp_path).unlink()
            imported = export.import_session(exported := export.export_session(path, tmp_path), zot.home, tmp_path)
            texts = [
                [json_line(m.text) for m in p.messages] for p in (store.replay_file(imported, [], Replay).past, past)
            ]
            assert texts[0] == texts[1], seed
            exported.unlink()
            imported.unlink()
        except Failure as failure:
            refused.append(failure)
    assert len(refused) < 30 * ROUNDS, refused


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_every_damaged_command_gets_one_response(zot, seed):
    image = {"mime_type": "image/png", "data": base64.b64encode(picture()).decode()}
    commands = [
        *({"type": name} for name in ("ping", "clear", "get_state", "get_messages")),
        *(
            {"type": name, "message": "hi", "prompt_id": "p", "wait": False, "again": False}
            for name in ("prompt", "steer")
        ),
        {"type": "prompt", "message": "hi", "images": [image | {"data": "AAAA"}]},
        {"type": "hello", "token": "t"},
        {"type": "compact", "focus": "f", "prompt_id": "c"},
        {"type": "withdraw", "prompt_id": "p"},
        {"type": "abort", "all": True},
        {"type": "answer", "approval_id": "a", "choice": "once"},
        {"type": "get_models", "all": False},
        {"type": "set_model", "model": "claude-haiku-4-5", "provider": "anthropic"},
        {"type": "set_reasoning", "reasoning": "low"},
    ]
    dice = random.Random(seed)
    lines = [damaged_line({"id": "i", **dice.choice(commands)}, dice) for _ in range(1_000)]
    lines = [line for line in lines if line.strip()]
    found = frames(zot.ok("rpc", "-c", stdin=b"\n".join([*lines, b'{"type":"prompt","message":"last"}'])).stdout)
    responses = [frame for frame in found if frame["type"] == "response"]
    assert len(responses) == len(lines) + 1 and found[-1]["reason"] == "end"
    assert {response["success"] for response in responses} == {True, False}
    assert not (zot.home / "logs/zot.log").exists() and zot.ok("-p", "-c", "again").stderr == ""
