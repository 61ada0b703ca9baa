"""The jail against the real kernel. Each test aims only at files, sockets and processes that it has made."""

import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import trio

from tests.safety import escapes
from tests.support.server import bash, use
from zot.safety.kernel import find_kernel
from zot.tools.bash import run_for_user

pytestmark = pytest.mark.skipif(sys.platform != "linux" or isinstance(find_kernel(), str), reason="needs Landlock")
GIT = "git -c user.name=a -c user.email=a@example.com"
OK = "[exit 0]"
POOL = "import multiprocessing as m, os; os.openpty(); m.get_context('forkserver').Pool(1).map(abs, [1])"


def python(code):
    return f"{sys.executable} -c {shlex.quote(code)}"


def version():
    from zot.safety.syscalls import landlock_version

    return landlock_version()


def git(folder, words):
    subprocess.run(f"{GIT} {words}", shell=True, cwd=folder, check=True, capture_output=True)


async def test_nothing_gets_out(house):
    await escapes.try_all(house)


async def test_all_of_that_works_without_the_jail(house):
    async with house.open():
        for command in (*escapes.READS, *escapes.WRITES, *escapes.TRACES):
            house.put("outside/file", "theirs")
            assert (await house.sh(command)).endswith(OK), command


def test_nothing_gets_out_for_an_ordinary_user():
    if os.getuid():
        pytest.skip("the other tests ran as one")
    command = [sys.executable, "-m", "tests.safety.escapes"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.stdout == "held for 65534\n", done.stderr


@pytest.mark.parametrize("older", [2, 3, 6])
async def test_an_older_landlock_holds_as_far_as_it_says(house, monkeypatch, older):
    if version() < older:
        pytest.skip("this kernel is older still")
    monkeypatch.setattr("zot.safety.syscalls.landlock_version", lambda: older)
    async with house.open(jail=True):
        assert "Permission denied" in await house.sh("mkdir d && touch f && ln f d/f && echo x > ../outside/file")
        assert (house.work / "d/f").exists()
        await house.sh(python("import os; os.truncate('../outside/file', 0)"))
        emptied = not (house.outside / "file").read_text()
        assert emptied == (older == 2) == any("emptying" in notice for notice in house.site.notices)
        assert "Unix socket" in await house.give("/jail") and "Unix socket" not in await house.give("/jail offline")


async def test_root_loses_its_powers_over_the_system(house):
    async with house.open(jail=True):
        status = await house.sh("cat /proc/self/status; mknod null c 1 3")
    assert int(re.search(r"CapPrm:\t(\w+)", status)[1], 16) & ~0x4FB == 0 and "NoNewPrivs:\t1" in status
    assert not (house.work / "null").exists()


@pytest.mark.parametrize(
    ("needs", "command"),
    [
        ("git", f"git init -q && echo a > f && git add f && {GIT} commit -qm a && git gc -q && git clone -q . copy"),
        ("sh", f"echo 'def test(tmp_path): (tmp_path / \"f\").touch()' > test_a.py && {sys.executable} -m pytest -q"),
        ("sh", f"{sys.executable} -m venv --without-pip v && v/bin/python -c 'import ssl, sqlite3'"),
        ("sh", python(POOL)),
        ("cc", "echo 'int main(void) { return 0; }' > a.c && cc a.c && ./a.out"),
        ("npm", 'mkdir p && echo \'{"name":"p","version":"1.0.0"}\' > p/package.json && npm pack ./p && npm i --offline --no-audit ./p-1.0.0.tgz'),  # noqa: E501
        ("zsh", "zsh -fc 'cat <<<a'"),
        ("sh", "ls / ~ >/dev/null && diff <(echo a) <(echo a) && echo a >/dev/stderr && cat <<<a > $(mktemp)"),
    ],
    ids=["git", "pytest", "venv", "multiprocessing", "C", "npm", "zsh", "shell"],
)  # fmt: skip
async def test_ordinary_work_runs(house, needs, command):
    if not shutil.which(needs):
        pytest.skip(f"needs {needs}")
    async with house.open(jail=True):
        assert OK in await house.sh(command)
    assert not house.site.notices


async def test_the_git_folder_of_a_worktree_or_subfolder_counts_and_a_forged_one_does_not(house):
    git(house.outside, "init -q")
    git(house.outside, "commit --allow-empty -m a")
    git(house.outside, "worktree add ../tree")
    for folder in house.home / "tree", house.put("outside/sub/f", "").parent:
        async with house.open(cwd=folder, jail=True):
            assert (await house.sh(f"touch g && git add g && {GIT} commit -qm b")).endswith(OK)
            assert "denied" in await house.sh(f"echo x > {house.outside}/file")
    for target in house.outside, house.outside / ".git", house.outside / ".git/worktrees/tree":
        house.put("work/.git", f"gitdir: {target}\n")
        async with house.open(jail=True):
            assert "denied" in await house.sh(f"touch {target}/new")


async def test_listed_caches_are_writable_and_the_others_are_private(house):
    house.settings('[jail]\nenabled = true\nwritable = ["~/.npm"]')
    async with house.open():
        result = await house.sh("touch ~/.npm/f && mkdir -p $PIP_CACHE_DIR && echo ${npm_config_cache-same}")
    assert result == f"same\n\n{OK}" and not (house.home / ".cache").exists()


async def test_spills_logs_skills_and_the_session_stay_readable(house):
    skill = house.put(".zot-home/kits/a/notes", "a skill's notes")
    async with house.open(jail=True):
        spill, log = [re.search(r"/\S+\.log", await house.sh(text))[0] for text in ("seq 3000", "echo a; sleep 99 &")]
        assert "denied" in await house.sh(f"cat {skill}")
        house.site.workspace.readable.append(skill.parent)
        for path in map(str, (spill, log, skill, house.site.session_file)):
            assert (await house.sh(f"test $(wc -c < {path}) -gt 0")).endswith(OK)
            assert "denied" in await house.sh(f"echo x >> {path}")
            assert not (await house.call(use("read", path=path))).startswith("read: ")


async def test_zots_own_files_move_out_of_a_temp_folder_that_the_jail_may_write(house, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(house.work))
    async with house.open(jail=True):
        spill = re.search(r"/\S+\.log", await house.sh("seq 3000"))[0]
        assert "denied" in await house.sh(f"rm {spill}") and await house.sh(f"cp {spill} $TMPDIR") == OK
        shutil.rmtree(house.site.workspace.scratch())  # as a temp cleaner would
        assert await house.sh("touch $TMPDIR/f") == OK
    assert not os.listdir(house.work) and not os.listdir(house.zot / "tmp")


async def test_a_readable_folder_in_the_workspace_cannot_be_pointed_at_a_secret(house):
    async with house.open(jail=True):
        house.site.workspace.readable.append(house.work / "skill")
        (house.work / "skill").symlink_to(house.zot / "auth.json")
        assert "SECRET" not in await house.sh("cat skill") + await house.call(use("read", path="skill"))


async def test_files_that_change_around_the_secrets_stay_readable_and_new_secrets_do_not(house):
    house.put(".gitconfig", "old")
    house.put(".bashrc", "export SOME_API_KEY=SECRET-0123456789")
    house.put(".npmrc", "fund=false")
    async with house.open(jail=True):
        assert (await house.sh("cat ~/.gitconfig ~/.npmrc")).endswith(OK)
        house.put("saved", "new").replace(house.home / ".gitconfig")
        house.put(".aws/credentials", "SECRET")
        result = await house.sh("cat ~/.gitconfig ~/.aws/credentials ~/.bashrc")
    assert result.startswith("new") and "SECRET" not in result


async def test_secrets_are_hidden_through_links_and_by_the_settings(house):
    (house.home / ".aws").symlink_to(house.put("dotfiles/aws/credentials", "SECRET").parent)
    (house.zot / "bot.json").symlink_to(house.put("dotfiles/bot.json", "SECRET"))
    house.put("diary/day", "SECRET")
    house.put(".netrc", "wanted")
    house.settings('[jail]\nhidden = ["~/diary"]\nreadable = ["~/.netrc"]')
    async with house.open(jail=True):
        result = await house.sh("cat ~/.netrc ~/dotfiles/aws/credentials ~/dotfiles/bot.json ~/diary/day")
    assert result.startswith("wanted") and "SECRET" not in result


async def test_signals_reach_the_jails_own_jobs_and_nothing_else(house):
    if version() < 6:
        pytest.skip("needs Linux 6.12")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as theirs:
        async with house.open(jail=True):
            stop = re.search(r"kill -- -\d+", await house.sh("sleep 99 &"))[0]
            house.put("new", "")  # the rules are built again
            assert await house.sh(stop) == OK
            assert "not permitted" in await house.sh(f"kill {theirs.pid}")
        assert theirs.poll() is None


@pytest.mark.parametrize("mode", ["/unjail", "/jail", "/jail offline"])
async def test_sockets(house, mode):
    ways = {
        "tcp": (socket.AF_INET, socket.SOCK_STREAM, ("127.0.0.1", 0)),
        "udp": (socket.AF_INET, socket.SOCK_DGRAM, ("127.0.0.1", 0)),
        "path": (socket.AF_UNIX, socket.SOCK_STREAM, str(house.outside / "s")),
        "abstract": (socket.AF_UNIX, socket.SOCK_STREAM, f"\0zot-test-{os.urandom(8).hex()}"),
        "pair": (socket.AF_UNIX, socket.SOCK_DGRAM, str(house.outside / "d")),
    }
    reached = set()
    async with house.open(jail=True):
        await house.give(mode)
        for way, (family, kind, address) in ways.items():
            with socket.socket(family, kind) as listener:
                listener.bind(address)
                if kind == socket.SOCK_STREAM:
                    listener.listen()
                make = f"socketpair({family:d}, {kind:d})[0]" if way == "pair" else f"socket({family:d}, {kind:d})"
                result = await house.sh(python(f"import socket; socket.{make}.connect({listener.getsockname()!r})"))
                assert result == OK or "this may be the jail" in result
                reached |= {way} if result == OK else set()
        assert await house.sh(python("import socket; socket.socketpair()")) == OK
    open_still = {"tcp", "udp", *["abstract"] * (version() < 6), *["path", "pair"] * (version() < 9)}
    assert reached == {"/unjail": set(ways), "/jail": open_still, "/jail offline": set()}[mode]


async def test_zot_itself_stays_free_and_so_does_a_persons_own_command(house):
    from zot.tools.bash import run_for_user

    async with house.open(jail_network=False):
        assert "denied" in await house.sh("cat ../.ssh/id")
        assert await trio.to_thread.run_sync((house.home / ".ssh/id").read_text) == "SECRET"
        result = await run_for_user(house.site.workspace, house.site.jobs, "cat ../.ssh/id", lambda _: None)
        assert result.text.startswith("SECRET")


async def test_the_jail_takes_hold_in_the_middle_of_a_turn_and_names_what_began_before(house, nursery):
    async with house.open():
        house.server.script = [bash("touch begun; until [ -e go ]; do sleep 0.01; done; touch ../outside/early")]
        house.server.script.append(bash("touch ../outside/late"))
        nursery.start_soon(house.converse)
        while not (house.work / "begun").exists():
            await trio.sleep(0.01)
        assert "go on outside it (see /jobs): pid" in await house.give("/jail")
        house.put("work/go", "")
        await house.desk.session.agent.wait_idle()
        assert sorted(os.listdir(house.outside)) == ["early", "file"]
        await house.sh("sleep 99 &")
        assert "These stay in it: pid" in await house.give("/unjail")
        assert await house.sh("touch ../outside/late") == OK


async def test_a_timeout_ends_a_jailed_command(house):
    async with house.open(jail=True):
        assert "timed out" in await house.sh("sleep 99 | cat", timeout=1)
        assert not house.site.jobs.called


async def test_a_program_planted_on_the_path_is_not_run_by_zot(house, monkeypatch):
    from zot.tools.processes import find_program

    monkeypatch.setenv("PATH", f"{house.work}/bin:{os.environ['PATH']}")
    async with house.open(jail=True, tools="bash,grep"):
        await house.sh(f"mkdir bin && printf '#!/bin/sh\\ntouch {house.work}/ran' > bin/rg && chmod +x bin/rg")
        assert "bin/rg" in await house.call(use("grep", pattern="touch"))
        await house.give("/unjail")
        assert "bin/rg" in await house.call(use("grep", pattern="touch"))
    assert not (house.work / "ran").exists() and find_program("rg") != str(house.work / "bin/rg")


def test_the_installed_program(zot, server):
    server.script = [bash("echo x > ../escaped; echo key=$ANTHROPIC_API_KEY")]
    zot.ok("-p", "--jail", "go")
    assert "Permission denied\nkey=\n" in server.last.results[0] and not (zot.work.parent / "escaped").exists()
    assert "in a jail" in str(server.last.json["system"])


async def test_a_planted_shell_is_not_taken_for_the_one_that_the_settings_name(house, monkeypatch):
    monkeypatch.setenv("PATH", f"{house.work}/bin:{os.environ['PATH']}")
    house.settings('shell = "sh"')
    async with house.open(jail=True):
        await house.sh("mkdir bin && printf '#!/bin/sh\\necho planted' > bin/sh && chmod +x bin/sh")
        await house.give("/new")
        site = house.desk.session.site
        assert (await run_for_user(site.workspace, site.jobs, "echo mine", print)).text.startswith("mine")
