"""What the jail does on every system: the file tools, the environment, refusals, and what it tells the user."""

import sys
from pathlib import Path

import pytest

from actors.failures import Failure, ToolError
from tests.mcp.support import fake, write_servers
from tests.safety.test_policy import Remote
from tests.support.server import use
from zot.safety.bounds import check_writable
from zot.safety.confinement import Confinement, Scope
from zot.safety.hazards import refuse_hazards
from zot.safety.seatbelt import arguments_for
from zot.tools.atomic import replace_file


@pytest.fixture
def no_kernel(monkeypatch):
    monkeypatch.setattr("zot.safety.warden.find_kernel", lambda: "there is none")


async def test_the_file_tools_stay_inside(house):
    (house.work / "link").symlink_to(house.outside)
    (house.work / "a\u202fb").symlink_to(house.outside / "file")
    house.put("work-2/file", "theirs")
    async with house.open(jail=True, tools="read,write,edit,grep,find"):
        for path in "../outside/file", "link/file", f"{house.outside}/file", "~/.ssh/id", "../work-2/file", "a\u202fb":
            for call in (
                use("read", path=path),
                use("write", path=path, content="x"),
                use("edit", path=path, edits=[{"oldText": "theirs", "newText": "x"}]),
                use("grep", path=path, pattern="."),
                use("find", path=path, pattern="*"),
            ):
                assert "the jail does not let you" in await house.call(call)
        assert "the jail does not let you" in await house.call(use("read", path="a b"))
        assert "Created" in await house.call(use("write", path="new/f", content="mine"))
        assert "Edited" in await house.call(use("edit", path="new/f", edits=[{"oldText": "m", "newText": "f"}]))
        assert await house.call(use("grep", pattern=".")) == "new/f:1:fine"
        await house.give("/unjail")
        assert await house.call(use("read", path="link/file")) == "theirs"


async def test_a_link_that_is_swapped_in_after_the_check_is_not_followed(house):
    house.put("work/d/file", "mine")
    async with house.open(jail=True):
        old, new = house.site.workspace.locate("d/file"), house.site.workspace.locate("d/e/new", writing=True)
        (house.work / "d").rename(house.work / "gone")
        (house.work / "d").symlink_to(house.outside)
        with pytest.raises(NotADirectoryError):
            house.site.workspace.open(old)
        with pytest.raises(NotADirectoryError):
            replace_file(new, b"x", None, jailed=True)
    assert [path.name for path in house.outside.iterdir()] == ["file"]


async def test_the_environment_loses_its_secrets(house, monkeypatch):
    secrets = "OPENAI_API_KEY", "GH_TOKEN", "AWS_SECRET_ACCESS_KEY", "SSH_AUTH_SOCK", "ODD_NAME", "PGPASSWORD"
    others = "NPM_TOKEN", "KEYBOARD", "TOKENIZERS_PARALLELISM", "GIT_CONFIG_KEY_99"
    for name in secrets + others:
        monkeypatch.setenv(name, "marked")
    house.settings(
        'jail.keep_env = ["NPM_TOKEN"]\n[providers.odd]\nbase_url = "http://a.test"\napi_key_env = "ODD_NAME"'
    )
    async with house.open(jail=True):
        assert (await house.sh("env | grep =marked | cut -d= -f1 | sort")).split()[:-2] == sorted(others)


@pytest.mark.parametrize(
    ("command", "confined", "unconfined"),  # these are judged and never run
    [
        *((text, True, True) for text in ("sudo ls", "a | /usr/bin/sudo b", "env su", "sh -c 'doas a'")),
        *((text, True, True) for text in ("rm -rf /", "rm -fr /*", "rm -r -f ~", 'rm -Rf "$HOME/"', "rm -rf ..")),
        *((text, True, True) for text in ("chmod -R 777 ~/.ssh", "cd .. && chown me outside", "cd / && rm -rf *")),
        *((text, True, True) for text in ("chmod -w ../outside", "chmod --reference=a ../outside")),
        ("cd .. && chmod 755 work/a", False, True),
        *((text, False, True) for text in ("cd", "cd ..", "rm ../outside/file", "mkfs.ext4 x", "dd if=a of=/dev/x")),
        *(
            (text, False, False)
            for text in ("echo sudo rm -rf /", "rm -rf build $X", "chmod -R u+w .", "cd a && cd ..")
        ),
        *((text, False, False) for text in ("command -v sudo", "dd if=a of=/dev/null", "grep -r su .", "rm -rf *")),
    ],
)
def test_hazards(house, command, confined, unconfined):
    def refused(confined):
        try:
            refuse_hazards(command, ["bash"], house.work, Scope(write=(house.work,)), confined=confined)
        except ToolError as error:
            return "the jail refuses" in str(error)
        return False

    assert (refused(True), refused(False)) == (confined, unconfined)


async def test_without_a_kernel_it_says_so_and_checks_patterns(house, no_kernel):
    async with house.open(jail=True):
        assert "NOT confined, as there is none" in house.site.notices[0] and "NOT" in await house.give("/jail")
        assert [tag for part in house.site.parts for tag in part.tags] == ["jail (patterns only)"]
        assert "the jail refuses cd" in await house.sh("cd ../outside && touch new")
        with pytest.raises(Failure, match="the network cannot be cut"):
            await house.give("/jail offline")
        assert await house.sh("true") == "[exit 0]"


@pytest.mark.parametrize(
    ("folder", "settings", "reason"),
    [
        ("", "", "holds your home folder"),
        (".ssh", "", r"holds .*\.ssh"),
        (".zot-home/kits", "", "is part of .*zot-home"),
        ("dotfiles", "", r"holds .*\.aws"),
        ("work", 'jail.writable = ["~"]', "holds your home folder"),
        ("work", 'jail.writable = ["cache"]', "by way of the workspace"),
        ("work", 'jail.hidden = [".env"]', r"holds .*\.env"),
        ("library", "", "loads Python code from"),
    ],
)
async def test_a_jail_that_would_not_hold_is_refused(house, monkeypatch, folder, settings, reason):
    (house.home / ".aws").symlink_to(house.put("dotfiles/aws/credentials", "").parent)
    (house.work / "cache").symlink_to(house.outside)
    house.put("work/.env", "")
    monkeypatch.setattr(sys, "path", [*sys.path, str(house.home / "library/src")])
    (house.home / folder).mkdir(exist_ok=True)
    house.settings(settings)
    async with house.open(cwd=house.home / folder):
        with pytest.raises(Failure, match=reason):
            await house.give("/jail")
        assert house.site.workspace.jail is None


def test_a_run_that_cannot_be_jailed_does_not_start(zot, server):
    done = zot.run("-p", "--jail", "--cwd", str(zot.work.parent), "go")
    assert done.returncode and "holds your home folder" in done.stderr and not server.requests


async def test_a_project_can_only_tighten_the_jail(house):
    house.put("work/.zot/config.toml", '[jail]\nenabled = true\nwritable = ["~/outside"]\nreadable = ["~/.ssh"]')
    async with house.open(trust=True):
        scope = house.site.workspace.jail.confinement().shell
        assert not scope.may_write(house.outside) and not scope.may_read(house.home / ".ssh/id")
    house.settings("jail.enabled = true")
    house.put("work/.zot/config.toml", "jail.enabled = false")
    async with house.open(trust=True):
        assert house.site.workspace.jail
    async with house.open(jail=False):
        assert not house.site.workspace.jail


async def test_outside_tools_are_named_and_need_an_approval_or_a_rule(house):
    async with house.open(Remote("mcp__a__b"), Remote("mcp__a__c"), confirm=True):
        house.settings('tool_policy.rule.tool = "a.c"')
        await house.desk.session.reload()
        await house.call(use("mcp__a__b"), "session")
        assert "allow rule: mcp__a__b, mcp__a__c" in await house.give("/jail")
        assert "declined" in await house.call(use("mcp__a__b")) and "outside the jail" in house.asked[0].doubt
        assert await house.call(use("mcp__a__b"), "once") == "ran"
        assert await house.call(use("mcp__a__c")) == "ran" and not house.asked


async def test_mcp_servers_are_named_though_their_tools_are_behind_the_index(house, tmp_path):
    write_servers(house.zot, box=fake(tmp_path, tools=["echo"]))
    house.settings("mcp.token_budget = 1")
    async with house.open():
        assert "allow rule: box.* (MCP)." in await house.give("/jail")
        assert "declined" in await house.call(use("mcp_call", tool="box.echo")) and "mcp_call" in house.offered
        assert "outside the jail" in house.asked[0].doubt and "allow rule: box.* (MCP)." in await house.give("/jail")


async def test_the_user_hears_of_what_their_own_git_would_run(house):
    async with house.open(jail=True):
        await house.sh("git init -q && git remote add origin ../outside && git config user.name a")
        await house.sh("git config push.autoSetupRemote true")
        assert not [notice for notice in house.site.notices if "git" in notice]
        await house.sh("git config core.fsmonitor ./x")
        await house.call(use("write", path=".git/hooks/pre-commit", content="x"))
        await house.sh("true")
        await house.sh("mv .git other && echo 'gitdir: other' > .git")
    assert all(
        map(str.endswith, house.site.notices[-3:], ("fsmonitor = ./x", "hooks/pre-commit", "work/.git"), strict=True)
    )


def test_on_a_mac_no_other_spelling_reaches_a_secret(monkeypatch):
    monkeypatch.setattr("zot.safety.confinement.IGNORES_CASE", True)
    scope = Scope((Path("/"), Path("/System/Volumes/Data/Users")), hidden=(Path("/Users/me/.ssh"), Path("/Users/me/é")))
    secrets = "/Users/me/.SSH/id", "/System/Volumes/Data/users/me/.ssh/id", "/Users/me/e\u0301"
    assert scope.may_read(Path("/Users/me/notes")) and not any(scope.may_read(Path(path)) for path in secrets)
    with pytest.raises(Failure, match="out of reach"):
        check_writable(Path("/users/ME/Zot/extensions"), Path("/Users/me"), Path("/Users/me/zot"), [])


def test_a_seatbelt_profile_keeps_paths_out_of_its_text_and_lets_the_deepest_decide():
    root, odd, home, skill = map(Path, ("/", '/u/w"))(allow default', "/u/zot", "/u/zot/skills/a"))
    scope = Scope((root, skill), (odd,), (home,))
    _, profile, *parameters = arguments_for(Confinement(scope, scope, False, {}))
    paths = dict(parameter[2:].split("=", 1) for parameter in parameters)
    rules = [(line.split()[0], paths[line.split('"')[1]]) for line in profile.splitlines() if "(param" in line]
    assert rules == [("(allow", "/"), *[("(allow", str(odd))] * 2, ("(deny", str(home)), ("(allow", str(skill))]
    assert profile.count("(") == profile.count(")") and "network" not in profile


async def test_instructions_cannot_link_to_a_secret_when_home_is_a_repository(house):
    (house.home / ".git").mkdir()
    (house.work / "AGENTS.md").symlink_to(house.home / ".ssh/id")
    async with house.open(jail=True):
        await house.converse()
    assert b"SECRET" not in house.server.last.body
