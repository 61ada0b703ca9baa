"""What zot knows of models: `models.json`, hosts' own lists, and the first run."""

import json
import os
import re
import threading
from contextlib import asynccontextmanager

import pytest

import zot as sdk
from actors.failures import Failure
from actors.messages import Usage
from tests.providers.issuer import Issuer, Person, fetch
from tests.providers.wires import request_for
from tests.support.server import Reply
from tests.support.terminal import DOWN, EDITOR, ENTER, Terminal
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.dialog import Dismissed
from zot.providers import catalog, lists
from zot.providers.accounts import accounts, check
from zot.providers.hosts import open_models
from zot.providers.known import HOSTS


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@asynccontextmanager
async def opened(dialog=None, notices=None, **given):
    options = Options(**given)
    async with open_models(
        options, load_settings(options.home), None, dialog, [] if notices is None else notices
    ) as models:
        yield models


def test_every_default_model_is_in_its_catalog():
    assert all(host.default_model in catalog.ids(host.catalog) for host in HOSTS.values() if "local" not in host.quirks)


async def test_models_json_adds_and_corrects(home, server, monkeypatch):
    mine = {"id": "m", "contextWindow": 9_000, "input": ["text"], "reasoningLevelMap": {"high": "hard", "low": None}}
    providers = {
        "my-box": {"baseUrl": server.url, "api": "messages", "models": [mine, {"id": "pictures", "type": "image"}]},
        "anthropic-messages": {
            "models": [{"id": "claude-opus-4-5", "priceInput": 1, "contextWindow": 0, "reasoning": False}]
        },
        "broken": {"models": [{"id": "b", "maxTokens": "many"}]},
    }
    (home / "models.json").write_text(json.dumps({"providers": providers}), encoding="utf-16")
    monkeypatch.setenv("MY_BOX_API_KEY", "key")
    async with opened(model="m", notices=(notices := [])) as models:
        (listing,) = models.listings("my-box")
        opus = next(listing for listing in models.listings("anthropic") if listing.info.id == "claude-opus-4-5")
    assert (models.first.key, models.first.window, models.first.vision) == ("my-box/m", 9_000, False)
    assert [listing.effort(level) for level in ("low", "max")] == ["medium", "hard"]
    assert (opus.info.window, opus.info.reasoning, opus.priced(Usage(10**6, 10**6)).cost) == (200_000, False, 26)
    assert notices == [f"{home / 'models.json'}: broken is left out, as maxTokens must be a number"]
    async with sdk.open(cwd=home) as agent:
        await agent.ask("go")
    assert (server.last.path, server.last.headers["x-api-key"]) == ("/v1/messages", "key")


@pytest.mark.parametrize(
    ("provider", "entry", "words"),
    [
        ("openai", '{"baseUrl": "http://localhost:9",}', r"models.json is not valid JSON: line 1.*no comma"),
        ("openai", '{"baseUrl": "http://localhost:9", "models": [{}]}', "under openai, every model needs an id"),
        ("box", '{"baseUrl": "http://localhost:9", "api": "rest"}', "box is left out, as api must be one of"),
    ],
)
async def test_a_fault_in_models_json_is_named_and_sends_nothing_to_the_vendor(home, provider, entry, words):
    (home / "models.json").write_text(f'{{"providers": {{"{provider}": {entry}}}}}')
    with pytest.raises(Failure, match=words):
        await opened(provider=provider, api_key="key").__aenter__()


async def test_a_key_of_models_json_may_be_spelt_as_in_the_settings_and_a_stray_table_is_named(home, server):
    entry = {"base_url": server.url, "models": [{"id": "m", "context_window": 9_000}]}
    (home / "models.json").write_text(json.dumps({"providers": {"openai": entry}}))
    async with opened(provider="openai", model="m", api_key="k") as models:
        assert (models.first.window, models.directory.host("openai").base_url) == (9_000, server.url)
    (home / "models.json").write_text(json.dumps({"box": entry}))
    with pytest.raises(Failure, match=r"models.json is not used; it must look like .*unknown provider 'box'"):
        await opened(provider="box").__aenter__()
    with pytest.raises(Failure, match="did you mean openrouter"):
        await opened(provider="open-router").__aenter__()


async def test_a_window_comes_from_the_flag_the_table_the_catalog_or_the_default(home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    (home / "config.toml").write_text('[models.small]\nmodel_id = "gpt-4.1"\ncontext_window = 5000')
    async with opened(default_window=7_000) as models:
        assert [models.find("openai", id).info.window for id in ("gpt-4.1", "gpt-4o", "x")] == [5_000, 128_000, 7_000]
        (home / "config.toml").write_text("")
        models.reconfigure(Options(context_window=3_000), load_settings(home))
        assert models.find("openai", "gpt-4.1").info.window == 3_000


@pytest.mark.parametrize(
    ("provider", "model", "level", "sent"),
    [
        ("anthropic", "claude-opus-4-5", "", True),
        ("anthropic", "claude-opus-4-5", "high", False),
        ("anthropic", "claude-opus-5-6", "", False),
        ("openai", "gpt-4o", "high", True),
        ("openai", "gpt-5.2", "high", False),
        ("openai", "gpt-6.3-astra", "", False),
        ("moonshot", "kimi-k3", "", False),
    ],
)
def test_sampling_is_not_sent_where_it_is_known_to_be_refused(provider, model, level, sent):
    assert ("temperature" in request_for(provider, model, level=level, models={model: {"temperature": 0}})) == sent


ROUTED = {"supported_parameters": ["tools"], "pricing": {"prompt": "0.000002", "completion": "0.00001"}}


@pytest.mark.parametrize(
    ("provider", "path", "answer"),
    [
        ("anthropic", "/v1/models", {"data": [{"id": "new", "max_input_tokens": 9_000, "max_tokens": 9}]}),
        ("groq", "/v1/models", {"data": [{"id": "new", "context_window": 9_000}, {"id": "whisper-large"}, 7]}),
        ("vllm", "/v1/models", {"data": [{"id": "new", "max_model_len": 9_000}]}),
        ("lmstudio", "/api/v0/models", {"data": [{"id": "new", "loaded_context_length": 9_000}]}),
        ("copilot", "/models", {"data": [{"id": "new", "capabilities": {"limits": {"max_prompt_tokens": 9_000}}}]}),
        (
            "openrouter",
            "/v1/models",
            {
                "data": [
                    {"id": "new", "context_length": 9_000, **ROUTED},
                    {"id": "no-tools", "supported_parameters": ["seed"]},
                ]
            },
        ),
        (
            "chatgpt",
            "/v1/models",
            {"models": [{"slug": "new", "context_window": 9_000}, {"slug": "h", "visibility": "hide"}]},
        ),
        (
            "google",
            "/v1beta/models",
            {
                "models": [
                    {"name": "models/new", "inputTokenLimit": 9_000, "supportedGenerationMethods": ["generateContent"]},
                    {"name": "models/veo", "supportedGenerationMethods": ["predict"]},
                ]
            },
        ),
    ],
)
async def test_each_host_s_own_list(server, provider, path, answer):
    server.pages[path] = answer
    async with opened(provider=provider, base_url=server.url) as models:
        offered = await models.available()
        known = catalog.ids(HOSTS[models.first.provider].catalog)
    assert [(info.id, info.window) for info in offered if info.id not in known] == [("new", 9_000)]


async def test_copilot_s_default_and_its_window_are_those_of_the_user_s_plan(server):
    usual = {"id": HOSTS["github-copilot"].default_model, "policy": {"state": "disabled"}}
    other = {"id": "gpt-6-luna", "capabilities": {"limits": {"max_prompt_tokens": 64_000}}}
    server.pages["/models"] = {"data": [usual, other]}
    async with opened(provider="copilot", base_url=server.url) as models:
        assert (models.first.id, models.first.window) == ("gpt-6-luna", 64_000)


async def test_a_list_is_kept_for_six_hours_and_serves_when_the_host_will_not(home, server):
    server.pages["/v1/models"] = {"data": [{"id": "new", "context_length": 9_000, **ROUTED}]}

    async def start():
        async with opened(provider="openrouter", model="new", base_url=server.url) as models:
            assert models.first.window == 9_000 and models.listings("openrouter")[0].prices[0][1:3] == [2, 10]
        return len(server.visits)

    assert [await start(), await start()] == [1, 1]
    os.utime(next(home.glob("cache/models/*")), (0, 0))
    server.pages.clear()
    assert await start() == 2


async def test_a_silent_host_does_not_hold_up_the_picker(server, monkeypatch):
    monkeypatch.setattr("zot.providers.hosts.BRIEF", 0.1)
    over = threading.Event()
    server.pages["/v1/models"] = lambda request: {"data": [{"id": "late"}] * over.wait(60)}
    async with opened(provider="anthropic", base_url=server.url) as models:
        assert [info.id for info in await models.available()] == catalog.ids("anthropic")
    over.set()


def test_list_models_shows_what_can_be_used(zot, server):
    server.pages["/v1/models"] = {"data": [{"id": "brand-new", "max_input_tokens": 9_000}]}
    rows = [line.split() for line in zot.ok("--list-models").stdout.splitlines()]
    assert ["anthropic", "brand-new", "9,000", "?", "?", "vision", "reasoning"] in rows
    zot.flags, zot.env["ANTHROPIC_API_KEY"] = [], ""
    assert {"google", "zai", "groq"} <= {line.split()[0] for line in zot.ok("--list-models").stdout.splitlines()}


def as_ollama(server, trained=131_072, parameters="", loaded=0):
    facts = {"general.architecture": "a", "a.context_length": trained}
    server.pages |= {
        "/v1/models": {"data": [{"id": "m:latest", "owned_by": "library"}]},
        "/api/version": {"version": "1"},
        "/api/tags": {"models": [{"name": "m:latest"}]},
        "/api/show": {"model_info": facts, "parameters": parameters, "capabilities": ["completion", "tools"]},
        "/api/ps": {"models": [{"name": "m:latest", "context_length": loaded}]},
    }


@pytest.mark.parametrize(
    ("state", "flag", "window"),
    [
        ({"loaded": 4_096}, None, 32_768),
        ({"trained": 8_192}, None, 8_192),
        ({"loaded": 65_536}, None, 65_536),
        ({"parameters": "stop x\nnum_ctx   40000"}, None, 40_000),
        ({}, 5_000, 5_000),
    ],
)
async def test_ollama_is_given_the_window_that_zot_counts_on(home, server, state, flag, window):
    as_ollama(server, **state)
    options = {"provider": "ollama", "model": "m", "base_url": server.url, "reasoning": "high"}
    async with sdk.open(cwd=home, context_window=flag, **options) as agent:
        await agent.ask("go")
        assert agent.snapshot().model.window == server.last.json["options"]["num_ctx"] == window
    assert "think" not in server.last.json


async def test_with_no_credential_a_local_server_is_used(home, server, monkeypatch):
    with pytest.raises(Failure, match=r"zot auth login.*ANTHROPIC_API_KEY.*--provider local"):
        await sdk.open(cwd=home).__aenter__()
    as_ollama(server)
    monkeypatch.setenv("ZOT_LOCAL_PORTS", str(server.port))
    for resume in False, True:
        async with sdk.open(cwd=home, resume=resume) as agent:
            await agent.ask("go")
            assert ("using ollama/m:latest" in str(agent.notices)) != resume
    assert len(server.last.json["messages"]) == 4


async def test_ollama_s_default_is_a_model_that_calls_tools_and_a_missing_one_is_named(server):
    abilities = {"plain": ["completion"], "able": ["completion", "tools"]}
    listed = [{"name": "big:cloud", "remote_host": "https://cloud.test"}, *({"name": name} for name in abilities)]
    server.pages = {"/api/tags": {"models": listed}, "/api/ps": {}}
    server.pages["/api/show"] = lambda request: {"capabilities": abilities.get(request.json["model"], ["tools"])}
    async with opened(provider="ollama", base_url=server.url) as models:
        assert (models.first.id, models.first.vision) == ("able", False)
        server.pages["/api/show"] = Reply(status=404, error="model 'x' not found")
        with pytest.raises(Failure, match=r"not found .*ollama pull"):
            await models.prepare("ollama", "x", None)


async def test_a_local_server_that_is_down_is_named(server):
    server.pages["/api/tags"] = Reply(status=503, error="loading")
    with pytest.raises(Failure, match="ollama: HTTP 503: loading"):
        await opened(provider="ollama", base_url=server.url).__aenter__()


async def test_the_first_screen_leads_to_chatgpt(home, server, monkeypatch):
    monkeypatch.setattr("zot.oauth.callback.open_browser", lambda url: None)
    (home / "config.toml").write_text(f'[providers.openai-codex]\nbase_url = "{server.url}"\nauth_url = "{server.url}"')
    Issuer(server)
    server.pages["/v1/models"] = {"models": [{"slug": "gpt-6-luna", "visibility": "list"}]}
    async with opened(person := Person("openai-codex")) as models:
        assert models.first.key == "openai-codex/gpt-6-luna"  # the usual one is not in this plan
    assert all(way in person.seen[0] for way in ("Continue with ChatGPT", "API key", "local model"))
    async with sdk.open(cwd=home) as agent:
        assert (await agent.ask("go")).text == "done" and server.last.json["model"] == "gpt-6-luna"


async def test_the_first_screen_comes_back_until_something_works(home, server):
    (home / "config.toml").write_text(
        f'[local]\nserver = "no-such-server"\n[providers.groq]\nbase_url = "{server.url}"'
    )
    with pytest.raises(Dismissed):
        await opened(Person("key")).__aenter__()
    async with opened(person := Person("local", "key", "groq", "", "key", "groq", "a-key")) as models:
        assert models.first.provider == "groq"
    assert "no-such-server" in person.text and "no key was given" in person.text


def test_the_terminal_s_first_screen_takes_a_key_and_shows_or_keeps_it_nowhere_else(home, zot, server):
    (home / "config.toml").write_text(f'[providers.groq]\nbase_url = "{server.url}"')
    zot.flags, zot.env["ANTHROPIC_API_KEY"], key = [], "", "sk-secret-0123456789"
    tui = Terminal(zot)
    for seen, typed in ("Use an API key", DOWN), ("Which provider?", "groq"), ("API key for Groq", key):
        tui.see(seen)
        tui.type(typed, ENTER)
    tui.see(EDITOR)
    tui.send("hello", until="done")
    assert server.last.headers["authorization"] == f"Bearer {key}" and b"sk-secret" not in tui.raw
    assert [path.name for path in home.rglob("*") if path.is_file() and key.encode() in path.read_bytes()] == [
        "auth.json"
    ]


def test_the_terminal_shows_a_login_s_address_whole_and_takes_the_one_that_is_pasted(home, zot, server):
    (home / "config.toml").write_text(f'[providers.openai-codex]\nbase_url = "{server.url}"\nauth_url = "{server.url}"')
    zot.flags, zot.env["ANTHROPIC_API_KEY"] = [], ""
    Issuer(server)
    tui = Terminal(zot)
    tui.see("Continue with ChatGPT")
    tui.type(ENTER)
    tui.see("paste the address")
    address = re.search(rb"http://[!-~]+code_challenge_method=S256", tui.raw)[0].decode()
    tui.type(json.loads(fetch(address))["back"], ENTER)
    tui.see(EDITOR)
    tui.send("hello", until="done")


async def test_only_a_person_at_this_machine_is_asked_for_a_key(home, server):
    (home / "config.toml").write_text(f'[providers.groq]\nbase_url = "{server.url}"')
    (remote := Person("a-key")).origin = "telegram"
    for provider in "", "groq":
        with pytest.raises(Failure, match="run `zot auth login"):
            await opened(remote, provider=provider, interactive=True).__aenter__()
    async with opened(Person("a-key"), provider="groq") as models:
        assert models.first.provider == "groq" and not remote.seen


async def test_accounts_are_listed_and_checked(home, server, monkeypatch):
    (home / "config.toml").write_text(f'[providers.box]\nbase_url = "{server.url}/v1?secret=1"')
    monkeypatch.setenv("ZAI_API_KEY", "key")  # which serves ZhiPu too, but only if that is asked for
    server.pages["/v1/models"] = {"data": [{"id": "m"}]}
    options, settings = Options(), load_settings(home)
    found = [(account.name, account.source) for account in accounts(options, settings)]
    assert found == [("zai", "ZAI_API_KEY"), ("box", "no key needed")]
    for provider, usable in ("zai", ["zai", "box"]), ("zhipu", ["zai", "zhipu", "box"]):
        async with opened(provider=provider) as models:
            assert models.usable() == usable
    assert await check(options, settings, "box") == "1 model"


async def test_an_endless_list_of_models_is_refused(server):
    server.pages["/v1/models"] = Reply(raw=b" " * (lists.MAX_BYTES + 1))
    with pytest.raises(Failure, match="more than 16 MiB"):
        await opened(provider="vllm", base_url=server.url).__aenter__()
