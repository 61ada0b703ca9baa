import subprocess
import sys
from pathlib import Path

import pytest

from actors.failures import Failure, ToolError
from tests.support.dialog import ScriptedDialog, give
from tests.support.program import MODEL
from tests.support.server import bash, said, say, use
from tests.zotfile.conftest import EXAMPLES, allowing, confined, put
from zot.config.options import Options
from zot.desk import open_desk
from zot.zotfile.agent import prepare
from zot.zotfile.allowlist import check_command
from zot.zotfile.bundle import open_bundle
from zot.zotfile.consent import Consent
from zot.zotfile.slots import free_slot


def results(zot, server, ref, *calls, flags=()):
    server.script = list(calls)
    zot.ok("run", str(ref), "-yp", *flags, "go")
    return server.last.results


def offered(server):
    return {tool["name"] for tool in server.last.json.get("tools", ())}


@pytest.mark.parametrize(
    "line",
    [
        *("git $(rm x)", "git `rm x`", "git log > f"),
        *("git log\ngit log", "git log & rm x", "./git", "PATH=. git", "$X"),
        *("env PATH=. git", "env rm x", "printf -v PATH .; git", "git() { rm x; }; git", "export PATH=.; git", ""),
    ],
)
def test_the_allowlist_refuses(line):
    programs = ("git", "env", "printf", "export")
    check_command("cd a && git log --grep 'a > b; c' 2>&1 | git stripspace", programs, ["bash"])
    with pytest.raises(ToolError, match="may not run"):
        check_command(line, programs, ["bash"])


@confined
def test_the_reviewer_reads_with_git_and_cannot_write_with_it(zot, server):
    subprocess.run(["git", "init", "-q"], cwd=put(zot.work, {"a.py": "needle"}), check=True)
    put(zot.work.parent, {"private": "SECRET"})
    calls = bash("git add a.py"), bash("head ../private"), bash("rm a.py"), use("grep", pattern="needle")
    add, head, rm, grep, skill = results(
        zot, server, EXAMPLES / "code-reviewer", *calls, use("skill", name="review-change")
    )
    assert "denied" in add and "denied" in head and "may not run `rm`" in rm
    assert grep == "a.py:1:needle" and "git diff HEAD" in skill
    prompt, note = said(server.requests[0])  # apart, so that a summary does not take the output for the user's words
    assert prompt == "go" and "?? a.py" in note and b"You are zot" in server.last.body
    assert offered(server) == {"read", "bash", "grep", "find", "skill"}
    assert [path.name for path in (zot.home / "tmp").iterdir()] == ["agent-1.lock"]


def test_the_assistant_keeps_notes_and_sees_nothing_else(zot, server):
    notes, ref = str(zot.home / "agents/assistant/data/notes.md"), EXAMPLES / "assistant"
    put(zot.work, {"AGENTS.md": "SECRET", ".zot/skills/s/SKILL.md": "SECRET"})
    put(zot.home, {"AGENTS.md": "SECRET", "config.toml": "skills.user = true"})
    results(zot, server, ref, use("write", path=notes, content="tea at five"))
    calls = (
        use("read", path=notes),
        use("read", path="AGENTS.md"),
        use("find", pattern="*"),
        use("write", path="x", content=""),
    )
    kept, *denied = results(zot, server, ref, *calls)
    assert "tea at five" in kept and all("may not" in text for text in denied)
    assert notes in str(server.last.json["system"])
    assert b"SECRET" not in server.last.body and b"You are zot" not in server.last.body
    assert offered(server) == {"read", "write", "edit", "grep", "find"}


@confined
@pytest.mark.parametrize(
    ("hosts", "flags", "online"), [([], (), False), (["*"], (), True), (["*"], ("--jail-network=off",), False)]
)
def test_the_shells_environment_and_network(zot, server, owl, hosts, flags, online):
    zot.env |= {"GIVEN": "yes", "OTHER": "SECRET"}
    ref = owl(permissions=allowing(write=["${agent_data}"], bash="ask", net={"allow": hosts}, env={"read": ["GIVEN"]}))
    calls = bash("env; echo 1 > ${agent_data}/x"), bash(f": </dev/tcp/127.0.0.1/{server.port}")
    env, dialled = results(zot, server, ref, *calls, flags=flags)
    assert "GIVEN=yes" in env and "SECRET" not in env and "sk-test" not in env and "[exit 0]" in env
    assert ("[exit 0]" in dialled) == online


def test_children_and_the_users_policy(zot, server, owl):
    put(zot.home, {"config.toml": 'child_agents.enabled = true\n[tool_policy]\ndeny_list = [{tool = "find"}]'})
    put(zot.work, {"src/a": "1", "private": "SECRET"})
    calls = use("task", prompt="look", write=True), use("read", path="private"), say("no luck")
    results(zot, server, owl(permissions=allowing(read=["src"])), *calls)
    assert "may not read" in server.requests[2].results[0] and offered(server) == {"read", "grep", "task"}


@pytest.mark.parametrize(
    ("permissions", "complaint"),
    [
        (allowing(read=["out"]), "leads out"),
        (allowing(write=["~"]), "home folder"),
        (allowing(read=["~/home/x"]), "no agent may"),
    ],
)
def test_scopes_that_would_not_hold(zot, owl, permissions, complaint):
    (zot.work / "out").symlink_to(zot.work.parent)
    assert complaint in zot.run("run", owl(permissions=permissions), "-yp", "go").stderr


def test_sessions_are_its_own(zot, owl):
    zot.ok("-p", "mine")
    zot.ok("run", ref := owl(), "-yp", "--chat", "c", "go")
    zot.ok("run", ref, "-yp", "go")
    (mine,), (its, _) = (
        zot.sessions(),
        sorted(zot.home.glob("sessions/agents/owl/sessions/*/*.jsonl"), key=lambda p: p.name),
    )
    (copy := zot.work / "copy.jsonl").write_bytes(its.read_bytes())
    for path in (its, copy):
        assert "belongs to the agent owl" in zot.run("-p", "--session", str(path), "go").stderr
    assert "only its own" in zot.run("run", ref, "-yp", "--session", str(mine), "go").stderr


@pytest.fixture
def options(zot, server, monkeypatch):
    monkeypatch.setattr("zot.tools.processes._exposed", set())
    return Options(cwd=zot.work, provider="anthropic", model=MODEL, base_url=server.url, api_key="k")


async def test_no_command_lifts_it(owl, options, tmp_path):
    async with open_bundle(ref := owl(permissions=allowing(read=["src"]))) as bundle:
        agent = await prepare(bundle, options, "", False)
        async with open_desk(agent.applied_to(options), ScriptedDialog()) as desk:
            put(Path(ref), {"skills/late/SKILL.md": "Added after consent."})
            for line in ("/yolo", "/reload", "/new", "/jail"):
                await give(desk, line)
                with pytest.raises(Failure, match="whole run"):
                    await give(desk, "/unjail")
                with pytest.raises(ToolError, match="may not read"):
                    desk.session.site.workspace.locate("private")
                assert {tool.spec.name for tool in desk.session.site.tools()} == {"read", "grep", "find"}
            with pytest.raises(Failure, match="another folder"):
                await desk.switch(cwd=tmp_path)


async def test_without_a_kernel_jail_it_fails_closed(owl, options, monkeypatch):
    monkeypatch.setattr("zot.zotfile.grant.find_kernel", lambda: "there is none")
    async with open_bundle(owl(permissions=allowing(bash="ask"))) as bundle:
        with pytest.raises(Failure, match="--unconfined"):
            await prepare(bundle, options, "", False)
        assert (
            "NOT CONFINED" in Consent(bundle, (await prepare(bundle, options, "", True)).grant, options.home).screen()
        )


def test_an_extensions_tools_are_not_offered(zot, server, owl):
    flags = "--ext", str(EXAMPLES.parent / "extensions/todo")
    zot.ok("-p", *flags, "go")
    assert offered(server) - {"read", "write", "edit", "bash", "skill"}
    results(zot, server, owl(), flags=flags)
    assert not offered(server)


@confined
def test_a_trusted_projects_jail_narrows_it(zot, server, owl):
    put(zot.work, {".zot/config.toml": '[jail]\nnetwork = false\nhidden = ["private"]', "private/x": "SECRET"})
    ref = owl(permissions=allowing(read=["."], bash="ask", net={"allow": ["*"]}))
    calls = use("read", path="private/x"), bash(f": </dev/tcp/127.0.0.1/{server.port}")
    read, dialled = results(zot, server, ref, *calls, flags=["--trust"])
    assert "may not read" in read and "not permitted" in dialled


@confined
def test_programs_that_it_cannot_read_do_not_hide_the_systems(zot, server, owl):
    shims = put(zot.work.parent / "shims", dict.fromkeys(("head", "own"), "#!/bin/sh\necho shim"))
    for shim in shims.iterdir():
        shim.chmod(0o755)
    zot.env["PATH"] = f"{shims}:{zot.env['PATH']}"
    ref = owl(permissions=allowing(bash="ask"), requirements={"bin": ["own"]})
    assert results(zot, server, ref, bash("echo real | head; own")) == ["real\nshim\n\n[exit 0]"]


@confined
def test_git_finds_the_settings_that_the_agent_may_read(zot, server, owl):
    put(zot.work.parent, {".gitconfig": "[user]\nname = Me"})
    ref = owl(permissions=allowing(read=[".", "~/.gitconfig"], bash="ask"))
    assert results(zot, server, ref, bash("git config user.name")) == ["Me\n\n[exit 0]"]


def test_runs_at_one_time_have_their_own_copies_and_a_killed_ones_is_cleared(tmp_path):
    put(tmp_path, {"agent-1/files/left": ""})
    with free_slot(tmp_path) as first, free_slot(tmp_path) as second:
        assert (first.name, second.name) == ("agent-1", "agent-2") and not list(first.iterdir())
    assert not first.exists() and not second.exists()


@confined
def test_the_question_and_the_notices_leave_nothing_out(zot, owl):
    permissions = allowing(write=[".", "~/.ssh/config"], bash="ask")
    ref = owl(permissions=permissions, entry={"pre": "!git init -q && git config core.pager ./x"})
    shown = zot.run("run", ref, "-yp", "go").stderr
    assert "config (YOUR SECRETS)" in shown and "pager = ./x" in shown
    assert ("changing the mode" in shown) == (sys.platform == "linux")
