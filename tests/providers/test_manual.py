"""The examples of the pages on providers and logins. Each address in them is changed to that of the test's server."""

import json
import re

import pytest

from tests.providers.issuer import Issuer
from tests.support.manual import example, in_shell
from tests.support.program import configure, program

PROVIDERS, LOGINS = "docs/providers.md", "docs/logins.md"


@pytest.fixture
def here(zot, server):
    del zot.env["ANTHROPIC_API_KEY"]
    names = "anthropic", "openai-codex", "groq", "ollama"
    configure(zot, "".join(f'[providers.{n}]\nbase_url = "{server.url}"\nauth_url = "{server.url}"\n' for n in names))
    server.pages |= {"/v1/models": {"data": [{"id": "m"}]}, "/api/show": {}, "/api/ps": {}}
    return lambda page, words: re.sub(r"https?://[\w.:]+", server.url, example(page, words))


def test_the_ways_to_name_a_provider(zot, server, here):
    login, *runs = here(PROVIDERS, "zot auth login").splitlines()
    assert "Stored the key for Anthropic" in in_shell(zot, login, "2\nsk-stored\n").stdout
    for line in runs:
        assert in_shell(zot, line, "hello").stdout == "done\n"
    assert [request.dialect for request in server.requests] == ["anthropic", "ollama", "chat"]
    assert server.requests[0].headers["x-api-key"] == "sk-ant-..." and server.last.json["model"] == "my-model"


def test_a_host_of_your_own(zot, server, here):
    configure(zot, here(PROVIDERS, "[providers.work]"))
    in_shell(zot, "WORK_API_KEY=k zot --model precise -p hi")
    sent = server.last.json
    assert (sent["model"], sent["max_tokens"], sent["temperature"]) == ("gpt-4o", 4096, 0.2)
    assert server.last.headers["authorization"] == "Bearer k"


def test_models_json(zot, here):
    (zot.home / "models.json").write_text(here(PROVIDERS, "contextWindow"))
    listed = zot.command("--list-models", "--provider", "box").stdout
    assert listed.splitlines()[1].split() == ["box", "qwen3-coder", "65,536", "0.2", "0.8", "reasoning"]


def test_logging_in_and_out(zot, server, here):
    Issuer(server)
    program(zot, "pass", "echo gsk-from-pass")
    visit = "import json, sys, urllib.request as u; u.urlopen(json.load(u.urlopen(sys.argv[1]))['back'])"
    program(zot, "browser", f'exec python3 -c "{visit}" "$1"')
    zot.env["BROWSER"] = "browser"
    said = in_shell(zot, here(LOGINS, "zot auth status"), "2\nsk-stored\n").stdout
    assert re.search(r"(?s)anthropic +stored key.*codex +login \(me@x.test\).*groq +stored key.*out of Groq", said)


def test_a_key_from_a_password_manager(zot, server, here):
    (zot.home / "auth.json").write_text(here(LOGINS, "api_key_command"))
    program(zot, "op", 'echo "key-for-$2"')
    in_shell(zot, "zot -p hi")
    assert server.last.headers["x-api-key"] == "key-for-op://work/anthropic/key"


def test_a_login_with_a_client_id(zot, server, here):
    Issuer(server)
    configure(zot, here(LOGINS, "client_id =").replace("# auth_url", "auth_url"))
    assert "Logged in to GitHub Copilot" in in_shell(zot, "zot auth login copilot", "1\n").stdout
    assert json.loads((zot.home / "auth.json").read_text())["github_copilot"]["oauth"]["client_id"] == "Ov23li..."
