"""Changing the model of a session: by `/model`, by a flag, and in a stored file."""

import json
from pathlib import Path

import pytest

import zot as sdk
from actors.messages import Message, ToolResult
from tests.providers.wires import request_for
from tests.support.dialog import ScriptedDialog, give
from zot.config.options import Options
from zot.desk import open_desk
from zot.sessions.rows import from_row, to_row

SIGNED = Path(__file__).parents[1] / "stored/sessions/format-1-signed.jsonl"
TABLES = """
models.precise = {provider = "work", model_id = "m", temperature = 0.1}
models.wild = {provider = "work", model_id = "m", temperature = 1.5}
models.short = {model_id = "unlisted", temperature = 0.5}
"""


@pytest.fixture
def home(tmp_path, server):
    (tmp_path / "home").mkdir()
    hosts = (f'providers.{name}.base_url = "{server.url}/{name}"' for name in ("work", "other"))
    (tmp_path / "home/config.toml").write_text("\n".join((*hosts, TABLES)))
    return tmp_path / "home"


async def test_model_takes_the_name_of_a_table(home, server):
    async with open_desk(Options(cwd=home, provider="other", model="first"), ScriptedDialog()) as desk:
        for name in "wild", "precise", "short":
            await give(desk, f"/model {name}")
            await sdk.Agent(desk.session).ask("go")
    sent = [(request.path[:5], request.json["model"], request.json["temperature"]) for request in server.requests]
    assert sent == [("/work", "m", 1.5), ("/work", "m", 0.1), ("/work", "unlisted", 0.5)]


async def test_the_key_of_a_flag_goes_to_no_other_provider_in_a_later_session(home, server):
    (home / "config.json").write_text('{"provider": "work", "model": "m"}')
    with (home / "config.toml").open("a") as file:
        file.write('agents.away = {provider = "other", model = "x"}')
    async with sdk.open(cwd=home, provider="other", model="x", session=home / "s.jsonl") as agent:
        await agent.ask("go")
    async with open_desk(Options(cwd=home, api_key="for-work"), ScriptedDialog()) as desk:
        (home / "config.json").write_text('{"provider": "other", "model": "x"}')  # /model, in another window
        server.pages["/work/models"] = {"data": [{"id": "m"}]}
        for changes in {}, {"session": home / "s.jsonl"}, {"agent": "away"}:
            await desk.switch(**changes)
            await sdk.Agent(desk.session).ask("go")
    sent = [(request.path.split("/")[1], request.headers.get("authorization")) for request in server.requests[1:]]
    assert sent == [("work", "Bearer for-work"), ("work", "Bearer for-work"), ("other", None)]


async def test_a_switch_back_finds_the_flag_s_address_in_a_later_session(home, server):
    async with open_desk(Options(cwd=home, provider="other", model="x", base_url=server.url), ScriptedDialog()) as desk:
        for line in "/model wild", "/new":
            await give(desk, line)
        await give(desk, "/model other/y", "other/y")
        await sdk.Agent(desk.session).ask("go")
    assert (server.last.path, server.last.json["model"]) == ("/v1/chat/completions", "y")


def test_a_flag_changes_the_model_of_a_session_but_not_its_server(zot, server):
    zot.speak("openai")
    zot.ok("-p", "one")
    zot.flags = []
    zot.ok("-p", "-c", "-m", "openai/gpt-oss-20b", "two")  # Groq's and OpenRouter's id too
    assert server.last.json["model"] == "openai/gpt-oss-20b" and len(server.last.json["messages"]) == 4


def test_stored_signatures_of_text_and_calls_go_back_to_their_author_alone():
    rows = list(map(json.loads, SIGNED.read_text().splitlines()))
    prompt, reply, result = map(from_row, rows[-3:])
    assert to_row(reply) == rows[-2]
    messages = prompt, reply, Message("tool", (result, ToolResult("c2", ())))
    parts = request_for("google", "gemini-4-neon", *messages)["contents"][1]["parts"]
    signed = [(part.get("text"), part.get("thoughtSignature")) for part in parts]
    assert signed == [("KEPT-", None), ("REPLY", "GONE-TEXT-SIGNATURE"), (None, "GONE-CALL-SIGNATURE"), (None, None)]
    assert "SIGNATURE" not in str(request_for("google", "gemini-4-hydrogen", *messages))
