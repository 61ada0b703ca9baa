"""The examples of docs/jail.md and docs/policy.md, as they are printed."""

import shlex

from tests.support.manual import example, in_shell
from tests.support.program import configure
from tests.support.server import bash, use
from tests.zotfile.conftest import confined
from zot.cli.arguments import parse


@confined
def test_starting_jailed(zot, server):
    terminal, offline = example("docs/jail.md", "run the tests").splitlines()
    assert parse(shlex.split(terminal, comments=True)[1:]).jail
    configure(zot, f'llm.default_provider = "anthropic"\nproviders.anthropic.base_url = "{server.url}"')
    server.script = [bash(f": </dev/tcp/127.0.0.1/{server.port}")]
    in_shell(zot, offline)
    assert "not permitted" in server.last.results[0]


@confined
async def test_the_jails_settings(house, monkeypatch):
    house.settings(example("docs/jail.md", "[jail]"))
    monkeypatch.setenv("NPM_TOKEN", "kept")
    for name in "notes/a", ".netrc", "tax/a":
        house.put(name, f"{name}\n")
    async with house.open():
        assert await house.sh("touch ~/go/pkg/mod/a && cat ~/.netrc && echo $NPM_TOKEN") == ".netrc\nkept\n\n[exit 0]"
        assert "notes/a" in await house.call(use("read", path="~/notes/a"))
        assert "Permission denied" in await house.sh("cat ~/tax/a")


async def test_the_first_policy_and_an_agents_own(house):
    house.settings(example("docs/policy.md", "deny_list") + example("docs/policy.md", "agents.reviewer"))
    async with house.open(confirm=True):
        assert "[exit 0]" in await house.sh("git diff | head") and not house.asked
        assert "denies" in await house.sh("git push", "once") and not house.asked
        assert "declined" in await house.sh("make")
    async with house.open(agent="reviewer"):
        assert "does not allow" in await house.sh("ls") and "policy" not in await house.sh("git show")
        assert "denies" in await house.sh("git push")


def test_named_rules(zot, server):
    in_shell(zot, example("docs/policy.md", "zot config set"))
    server.script = [bash("ls -la"), bash("ls")]
    zot.ok("-p", "go")
    listed, refused = server.last.results
    assert "[exit 0]" in listed and "does not allow" in refused
