"""The examples of the README and of the pages on the command line, sessions and RPC, run as they are printed."""

import json
import re
import shlex
import subprocess

import pytest

from tests.support.manual import ROOT, example, in_shell
from tests.support.program import configure, frames
from tests.support.server import bash, said
from zot.cli.arguments import parse


@pytest.fixture(autouse=True)
def _set_up_as_a_user_would(zot, server):
    configure(zot, f'[llm]\ndefault_provider = "anthropic"\n[providers.anthropic]\nbase_url = "{server.url}"\n')
    (zot.work / "notes.txt").write_text("old\n")
    subprocess.run("git init -q && git add . && echo new > notes.txt", shell=True, cwd=zot.work, check=True)


def prompts(server):
    return [said(request)[-1] for request in server.requests]


def test_the_readme(zot, server):
    """The lines that wait for a person are only parsed here. Their own pages' tests run them."""
    lines = example("README.md", "zot rpc").splitlines()
    for line in lines:
        parse(shlex.split(line.rpartition("|")[2], comments=True)[1:])
    (zot.work / "examples").symlink_to(ROOT / "examples")
    zot.env["ZOT_AGENT_CONSENT"] = "1"
    review, upgrade, rpc, agent = (line.partition("#")[0] for line in lines if re.search('"|zot r', line))
    out = in_shell(zot, "\n".join([review, upgrade, rpc, f"{agent} -p look"])).stdout.splitlines()
    assert (out[0], json.loads(out[-2])["reason"], out[-1]) == ("done", "end", "done")
    assert [said(request)[0] for request in server.requests[1:]] == ["upgrade the lock file", "look"]


def test_the_modes(zot, server):
    terminal, *rest = example("docs/cli.md", "fix the failing test").splitlines()
    out = in_shell(zot, "\n".join(rest)).stdout
    assert terminal == "zot" and out.startswith("done\ndone\n{") and frames(out[10:])[-1]["reason"] == "end"
    assert prompts(server)[1].endswith("-old\n+new\n\nreview this")


def test_chats(zot):
    ask, terminal, *rest = example("docs/cli.md", "zot chat show").splitlines()
    out = in_shell(zot, "\n".join([ask, *rest]) + " -y").stdout
    assert "# the terminal UI" in terminal and "work/standup" in out and "> what did we ship yesterday?\n\ndone" in out
    assert not zot.sessions()


def test_sessions(zot, server):
    first, *rest = example("docs/sessions.md", "plan the migration").splitlines()
    in_shell(zot, first)
    script = "\n".join([*rest, example("docs/sessions.md", "sessions export")])
    script = script.replace("3f2a", zot.sessions()[0].stem[-8:-4])
    out = in_shell(zot, script.replace("plan.html", "plan.zotsession").rstrip() + " -y").stdout
    assert said(server.last)[::2] == ["plan the migration", "now do step one", "and step two"]
    assert "> and step two" in out and "Imported" in out and len(zot.sessions()) == 1


def test_rpc(zot, server):
    found = frames(in_shell(zot, example("docs/rpc.md", "| zot rpc")).stdout)
    assert (found[0]["data"], found[-1]["reason"], prompts(server)) == ({"started": True}, "end", ["hello"])
    pong, busy = map(json.loads, example("docs/rpc.md", '"pong"').splitlines())
    server.script = [bash("sleep 60")]
    client = zot.rpc()
    assert client.ask("ping", id="1") == pong
    client.ask("prompt", message="go")
    refusal = client.ask("clear", id="2")
    assert refusal | {"error": refusal["error"][:15] + "…"} == busy
