"""Every login from end to end, against a server of the test's own."""

import json
import signal
import subprocess
import sys
import threading

import pytest
import trio

import zot as sdk
from actors.failures import Failure
from tests.providers.issuer import ISSUED, Issuer, Person
from tests.support.dialog import give
from tests.support.program import ZOT, is_dead, pid_in, wait_until
from tests.support.server import Reply, page
from zot.config.options import Options
from zot.config.settings import load_settings
from zot.desk import open_desk
from zot.dialog import Dismissed
from zot.oauth import device
from zot.providers.directory import Directory
from zot.providers.logins.flows import log_in, log_out

ANSWERS = {"openai-codex": (), "github-copilot": ("login",), "kimi": ("login",), "anthropic": ("login", "yes")}
KEY = "sk-secret-0123456789"


@pytest.fixture
def home(tmp_path, server, monkeypatch):
    for module in "callback", "device":
        monkeypatch.setattr(f"zot.oauth.{module}.open_browser", lambda url: None)
    (tmp_path / "home").mkdir()
    logins = (
        f'[providers.{n}]\nbase_url = "{server.url}"\nauth_url = "{server.url}"\nclient_id = "ours"' for n in ANSWERS
    )
    keys = (f'[providers.{name}]\nbase_url = "{server.url}"' for name in ("openai", "google", "openrouter", "groq"))
    (tmp_path / "home/config.toml").write_text("\n".join((*logins, *keys)))
    return tmp_path / "home"


@pytest.fixture
def issuer(server):
    return Issuer(server)


async def enter(home, provider, *answers, flow=log_in, **habits):
    person = Person(*(answers or ANSWERS.get(provider, ())), **habits)
    await flow(person, home, Directory(home, load_settings(home)), provider)
    return person


async def ask(home, provider, **options):
    async with sdk.open(cwd=home.parent, provider=provider, **options) as agent:
        return (await agent.ask("go")).text


def stored(home):
    return json.loads((home / "auth.json").read_text())


@pytest.mark.parametrize("paste", [False, True])
@pytest.mark.parametrize("provider", ANSWERS)
async def test_log_in_ask_renew_and_log_out(home, issuer, server, provider, paste):
    issuer.lifetime = 30  # so it is renewed before its first use
    person = await enter(home, provider, paste=paste)
    assert await ask(home, provider) == "done" and (issuer.refreshes, len(server.requests)) == (1, 1)
    issuer.access = "withdrawn"
    assert await ask(home, provider) == "done" and issuer.refreshes == 2
    assert (home / "auth.json").stat().st_mode & 0o777 == 0o600
    assert all(request.headers["user-agent"].startswith("zot/") for request in server.visits if request.body)
    await enter(home, provider, flow=log_out)
    assert issuer.revoked == ([issuer.refresh] if provider == "openai-codex" else [])
    with pytest.raises(Failure, match=f"zot auth login {provider}"):
        await ask(home, provider)
    assert "secret" not in person.text + "".join(path.read_text() for path in home.rglob("*") if path.is_file())


async def test_chatgpt_registers_zot_once_for_each_account(home, issuer):
    assert "Logged in to ChatGPT plan as me@x.test." in (await enter(home, "openai-codex")).text
    first = issuer.asked
    await enter(home, "openai-codex", flow=log_out)
    await enter(home, "openai-codex", ISSUED)
    assert (first["client_id"], first["agent_name_hint"]) == ("dynamic_agent_client", "zot")
    assert issuer.asked["client_id"] == ISSUED and "agent_name_hint" not in issuer.asked
    assert issuer.asked["ext_agent_host_id"] == first["ext_agent_host_id"] and first["nonce"] != issuer.asked["nonce"]


@pytest.mark.parametrize(
    ("claims", "scope", "words"),
    [
        *(({name: "another"}, None, "not for this attempt") for name in ("nonce", "iss", "aud")),
        ({"exp": 1}, None, "clock"),
        ({}, "openid email", "did not let zot use its ChatGPT plan"),
    ],
)
async def test_chatgpt_s_answer_is_checked(home, issuer, claims, scope, words):
    issuer.claims, issuer.scope = claims, scope
    with pytest.raises(Failure, match=words):
        await enter(home, "openai-codex")
    assert "secret" not in str(stored(home))


async def test_a_chatgpt_login_that_fails_keeps_its_registration_and_a_refusal_is_asked_about_again(
    home, issuer, server
):
    token = server.pages[path := "/api/accounts/oauth/token"]
    server.pages[path] = page({"error": "invalid_grant"}, 400)
    with pytest.raises(Failure, match="invalid_grant; try again, with an account that has ChatGPT Plus or Pro"):
        await enter(home, "openai-codex")
    server.pages[path], issuer.scope = token, "openid"
    with pytest.raises(Failure, match="did not let zot"):
        await enter(home, "openai-codex", ISSUED)
    issuer.scope, prompts = None, [issuer.asked.get("prompt")]
    for _ in range(2):
        await enter(home, "openai-codex", ISSUED)
        prompts.append(issuer.asked.get("prompt"))
    assert prompts == [None, "consent", None]


async def test_a_key_command_that_is_written_as_a_line_of_shell_is_shown_its_shape(home):
    (home / "auth.json").write_text('{"groq": {"api_key_command": "pass show groq"}}')
    with pytest.raises(Failure, match=r'must look like {"program": "pass", "args"'):
        await ask(home, "groq")


async def test_a_device_login_slows_down_and_gives_up_as_told(home, issuer, monkeypatch):
    waits = []

    async def sleep(seconds):
        waits.append(seconds)

    monkeypatch.setattr(device.trio, "sleep", sleep)
    issuer.polls = ["slow_down", "authorization_pending", "expired_token", "access_denied"]
    for words in "code expired", "access_denied":
        with pytest.raises(Failure, match=words):
            await enter(home, "kimi")
    assert waits == [0.01, 5.01, 5.01, 0.01]


@pytest.mark.parametrize("provider", ["openai-codex", "kimi", "anthropic"])
def test_two_processes_that_race_to_renew_spend_the_token_once(home, issuer, zot, provider):
    issuer.lifetime = 0
    trio.run(enter, home, provider)
    del zot.env["ANTHROPIC_API_KEY"]
    waiting = home / "waiting"  # each process makes a file there as it finds the lock taken
    waiting.mkdir()
    issuer.before_refresh = lambda: wait_until(lambda: any(waiting.iterdir()), 100)
    program = (
        "import os, zot.oauth.lock as lock; from zot.cli.main import main; real = lock.try_lock\n"
        f"lock.try_lock = lambda fd: real(fd) or open(f'{waiting}/{{os.getpid()}}', 'w').close(); main()"
    )
    argv = [sys.executable, "-c", program, "-p", "--provider", provider, "go"]
    racers = [subprocess.Popen(argv, env=zot.env, cwd=zot.work, stdin=subprocess.DEVNULL) for _ in range(2)]
    assert [racer.wait(100) for racer in racers] == [0, 0] and issuer.refreshes == 1
    assert issuer.refresh in str(stored(home)) and any(waiting.iterdir())


def test_an_abort_is_heard_at_once_and_the_renewal_is_still_saved(home, issuer):
    arrived, aborted = threading.Event(), threading.Event()
    issuer.lifetime, issuer.before_refresh = 0, lambda: (arrived.set(), aborted.wait(60))

    async def main():
        await enter(home, "kimi")
        async with sdk.open(cwd=home.parent, provider="kimi") as agent:
            async with agent.prompt("go"):
                await trio.to_thread.run_sync(arrived.wait)
            await agent.wait_idle()
        assert "secret-refresh-1" in str(stored(home))
        aborted.set()

    trio.run(main)
    assert stored(home)["kimi"]["oauth"]["refresh_token"] == issuer.refresh == "secret-refresh-2"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_in_mid_renewal_does_not_end_the_login(home, issuer, zot, number):
    issuer.lifetime, zot.flags = 0, ["--provider", "kimi"]
    trio.run(enter, home, "kimi")
    arrived, aborted = threading.Event(), threading.Event()
    issuer.before_refresh = lambda: (arrived.set(), aborted.wait(60))
    child = zot.start("--json", "go")
    assert arrived.wait(100)
    child.send_signal(number)
    assert any(b'"done"' in line for line in child.stdout)
    aborted.set()
    assert child.wait(100) == -number and stored(home)["kimi"]["oauth"]["refresh_token"] == "secret-refresh-2"


async def test_a_login_outlasts_an_outage_but_not_a_refusal(home, issuer, server):
    issuer.lifetime = 50
    await enter(home, "kimi")
    endpoint, server.pages["/api/oauth/token"] = server.pages["/api/oauth/token"], Reply(status=503)
    assert await ask(home, "kimi") == "done"
    server.pages["/api/oauth/token"], issuer.refresh = endpoint, "spent elsewhere"
    with pytest.raises(Failure, match=r"has ended .*invalid_grant.*zot auth login kimi"):
        await ask(home, "kimi")


async def test_nothing_stored_follows_a_base_url_to_another_host(home, issuer, server):
    await enter(home, "openai-codex")
    await enter(home, "groq", KEY)
    server.otherwise = Reply(["done"])
    for provider in "openai-codex", "groq":
        await ask(home, provider, base_url=server.url.replace("127.0.0.1", "localhost"))
        assert "authorization" not in server.last.headers


async def test_a_key_is_shared_by_two_providers_only_while_they_share_a_host(home, server):
    await enter(home, "openai", KEY)
    settings = (home / "config.toml").read_text() + '\n[providers.openai-responses]\nbase_url = "%s"'
    (home / "config.toml").write_text(settings % server.url)
    assert await ask(home, "openai-responses") == "done"
    (home / "config.toml").write_text(settings % server.url.replace("127.0.0.1", "localhost"))
    with pytest.raises(Failure, match="no API key"):
        await ask(home, "openai-responses")
    await enter(home, "openai-responses", "its-own")
    for provider, key in ("openai-responses", "its-own"), ("openai", KEY):
        await ask(home, provider)
        assert server.last.headers["authorization"] == f"Bearer {key}"


async def test_a_key_that_was_stored_with_an_address_goes_nowhere_else(home, server):
    (home / "auth.json").write_text(json.dumps({"openai": {"api_key": KEY, "base_url": "http://localhost:9/v1"}}))
    with pytest.raises(Failure, match="no API key"):
        await ask(home, "openai")
    await enter(home, "openai", "new-key")
    assert await ask(home, "openai") == "done"


def keep_key_in(home, script, **more):
    command = {"program": "sh", "args": ["-c", f"cd '{home}'; {script}"], **more}
    (home / "auth.json").write_text(json.dumps({"openai": {"api_key_command": command}}))


async def test_a_key_s_command_runs_once_and_again_if_the_key_is_refused(home, server):
    keep_key_in(home, "echo . >> runs; echo noise >&2; echo key-$(grep -c . runs)")
    server.script = [Reply(["one"]), Reply(status=401)]
    assert [await ask(home, ""), await ask(home, "openai")] == ["one", "done"]
    assert [request.headers["authorization"][7:] for request in server.requests] == ["key-1", "key-1", "key-2"]
    await ask(home, "openai", base_url=server.url.replace("127.0.0.1", "localhost"))
    assert "authorization" not in server.last.headers
    assert "Logged out" in (await enter(home, "", "openai", flow=log_out)).text and stored(home) == {"openai": {}}


@pytest.mark.parametrize(
    ("script", "more", "words"),
    [
        (f"echo {KEY}; echo {KEY} >&2; exit 3", {}, "status 3"),
        (f"echo {KEY}; echo user: me", {}, "on one line"),
        (":", {}, "on one line"),
        ("sleep 99", {"timeout_ms": 10}, "within 0.01 s"),
        ("", {"program": "no-such-manager"}, "not found"),
        ("", {"args": "show"}, "args must be a list"),
    ],
)
async def test_a_key_s_command_that_fails_is_named_but_not_quoted(home, script, more, words):
    keep_key_in(home, script, **more)
    with pytest.raises(Failure, match=f"api_key_command of openai .*{words}") as failure:
        await ask(home, "openai")
    assert KEY not in str(failure.value)


async def test_an_abort_ends_a_key_s_command(home):
    keep_key_in(home, "sleep 99 & echo $! > pid; wait")
    async with sdk.open(cwd=home.parent, provider="openai") as agent:
        async with agent.prompt("go"):
            pid = await trio.to_thread.run_sync(pid_in, home / "pid")
        await agent.wait_idle()
        await trio.to_thread.run_sync(wait_until, lambda: is_dead(pid))


@pytest.mark.parametrize("typed", ['""', "export GROQ_API_KEY="])
async def test_an_empty_key_is_refused(home, typed, monkeypatch):
    monkeypatch.setenv("GROQ_API_KEY", KEY)
    with pytest.raises(Failure, match="no key was given"):
        await enter(home, "groq", typed)


async def test_another_program_s_tokens_are_kept_but_never_used(home, server):
    theirs = {"oauth": {"access_token": "theirs", "client_id": "another", "scope": "openid"}}
    (home / "auth.json").write_text(json.dumps({"anthropic": theirs, "openai": theirs, "unknown": 1}))
    for provider in "anthropic", "openai-codex":
        with pytest.raises(Failure, match="zot auth login"):
            await ask(home, provider)
    await enter(home, "openai", KEY)
    assert stored(home) == {"anthropic": theirs, "openai": theirs | {"api_key": KEY}, "unknown": 1}


@pytest.mark.parametrize(
    ("provider", "words"), [("anthropic", "terms forbid"), ("copilot", "OAuth app"), ("kimi", "Moonshot")]
)
async def test_without_a_client_id_it_says_why_and_offers_the_key(home, provider, words):
    (home / "config.toml").write_text((home / "config.toml").read_text().replace('client_id = "ours"', ""))
    person = await enter(home, provider, KEY)
    assert words in person.seen[0] and "borrows none" in person.seen[0] and KEY in str(stored(home))


async def test_a_claude_login_goes_no_further_without_anthropic_s_approval(home, server):
    with pytest.raises(Dismissed):
        await enter(home, "anthropic", "login", "no")
    assert not server.visits


@pytest.mark.parametrize("typed", [KEY, f' "{KEY}"\r\n', f"export GROQ_API_KEY='{KEY}'", f"\ufeffBearer {KEY}"])
async def test_a_key_is_typed_hidden_and_checked_once(home, server, typed):
    server.pages["/v1/models"] = {"data": [{"id": "new"}]}
    person = await enter(home, "groq", typed)
    assert person.hidden == person.seen[:1] and "It works" in person.text and await ask(home, "groq") == "done"
    assert [request.headers["authorization"] for request in (*server.visits, server.last)] == [f"Bearer {KEY}"] * 2


@pytest.mark.parametrize(
    ("provider", "path", "status"),
    [("groq", "/v1/models", 401), ("google", "/v1beta/models", 400), ("openrouter", "/v1/key", 401)],
)
async def test_a_refused_key_is_not_stored_or_shown(home, server, provider, path, status):
    server.pages[path] = page({"error": {"message": f"API key not valid: {KEY}"}}, status)
    with pytest.raises(Failure, match=r"refused that key.*\[key\]"):
        await enter(home, provider, KEY)
    assert not (home / "auth.json").exists()


async def test_a_key_that_may_not_list_models_is_stored_unchecked(home, server):
    server.pages["/v1/models"] = Reply(status=403, error="Your restricted API key lacks the scope api.model.read")
    assert "could not be checked" in (await enter(home, "openai", KEY)).text and KEY in str(stored(home))


async def test_the_slash_commands_take_effect_at_once(home, server):
    await enter(home, "groq", "first-key")
    async with open_desk(Options(cwd=home.parent, provider="groq"), Person()) as desk:
        agent = sdk.Agent(desk.session)
        assert "Stored the key" in await give(desk, "/login", "groq", KEY)
        await agent.ask("go")
        assert server.last.headers["authorization"] == f"Bearer {KEY}"
        assert "Logged out of Groq" in await give(desk, "/logout", "groq")
        with pytest.raises(Failure, match="no API key for groq"):
            await agent.ask("go")


def test_the_subcommands(home, issuer, zot, tmp_path):
    def auth(*words, typed=""):
        return subprocess.run(
            [ZOT, "auth", *words], input=typed, env=zot.env, capture_output=True, text=True, timeout=100
        )

    browser = tmp_path / "browser"
    visit = "import json, sys; from urllib.request import urlopen; urlopen(json.load(urlopen(sys.argv[1]))['back'])"
    browser.write_text(f"#!{sys.executable}\n{visit}")
    browser.chmod(0o755)
    zot.env["BROWSER"] = str(browser)
    runs = [
        auth("login", "chatgpt"),
        auth("login", "groq", typed=KEY),
        auth(),
        auth("logout", "groq"),
        auth("status", "groq"),
    ]
    assert [run.returncode for run in runs] == [0, 0, 0, 0, 1]
    status = " ".join(runs[2].stdout.split())
    assert all(
        row in status for row in ("anthropic ANTHROPIC_API_KEY", "openai-codex login (me@x.test)", "groq stored key")
    )
    assert "secret" not in "".join(run.stdout + run.stderr for run in runs)
