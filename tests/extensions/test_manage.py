"""`zot ext`, and the examples that it installs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from actors import events as e
from tests.extensions.conftest import Terminal, of, turn, until
from tests.support.dialog import give
from tests.support.server import bash, use
from zot.config.options import Options
from zot.extensions.manifest import choose, read_manifest
from zot.safety.kernel import find_kernel
from zot.slash import registry
from zot.tools import processes

EXAMPLES = Path(__file__).parents[2] / "examples/extensions"
HOME = Path.home()


def ext(zot, *words, status=0, answer=""):
    done = zot.command("ext", *map(str, words), stdin=answer)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def git(folder, *words):
    subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words], cwd=folder, check=True)


def test_from_new_to_removed(shop, zot, server):
    ext(zot, "new", "mine")
    assert "is there already" in ext(zot, "new", "mine", status=1)
    assert "mine works: /hello, tool count_words, guards tool_call" in ext(zot, "check", "./mine")
    ext(zot, "install", "mine/")
    assert "installed already" in ext(zot, "install", "mine", status=1)
    (zot.work / "a.txt").write_text("one two")
    server.script = [
        use("count_words", path="a.txt"),
        use("write", path=".env", content=""),
        use("count_words", path="b"),
    ]
    zot.ok("-p", "go")
    assert server.last.results[:2] == ["2", "write: blocked by mine: ask the user to change .env"]
    assert "FileNotFoundError" in ext(zot, "logs", "mine")
    ext(zot, "disable", "mine")
    assert ext(zot, "list").splitlines()[1].split()[:5] == ["installed", "mine", "0.1.0", "disabled", "python"]
    ext(zot, "remove", "mine", status=1, answer="n\n")
    ext(zot, "rm", "mine", "-y")
    assert not os.listdir(zot.home / "extensions") and (zot.work / "mine/main.py").exists()


@pytest.mark.skipif(isinstance(find_kernel(), str), reason="needs the kernel's jail")
def test_a_jailed_model_can_check_what_it_wrote(shop, zot, server):
    server.script = [bash(f"{zot.executable} ext new mine && {zot.executable} ext check ./mine")]
    (zot.home / "models.json").write_text("{}")
    zot.ok("-p", "--jail", "go")
    assert "mine works" in server.last.results[0]


def test_a_name_beats_a_folder_of_that_name(shop, zot):
    shop.add("old", "").rename(zot.home / "extensions/a")
    (shop.add("b", "") / "extension.json").write_text('{"name": "a", "exec": "true"}')
    ext(zot, "remove", "a", "-y")
    assert os.listdir(zot.home / "extensions") == ["a"]


def test_installing_from_git_leaves_all_or_nothing(zot, tmp_path):
    (source := tmp_path / "thing.git").mkdir()
    git(source, "init", "-q")
    git(source, "commit", "-qm", "empty", "--allow-empty")
    assert "not an extension: extension.json" in ext(zot, "install", source.as_uri(), status=1)
    assert "could not clone" in ext(zot, "install", f"{tmp_path}/absent.git", status=1)
    assert not os.listdir(zot.home / "extensions")
    (source / "extension.json").write_text('{"name": "other", "exec": "true", "novel": 1, "enabled": false}')
    git(source, "add", ".")
    git(source, "commit", "-qm", "add")
    ext(zot, "install", source.as_uri())
    ext(zot, "enable", "other")
    saved = json.loads((zot.home / "extensions/thing/extension.json").read_text())
    assert saved == {"name": "other", "exec": "true", "novel": 1, "enabled": True}


def test_following_a_log_outlasts_its_renaming(zot):
    (log := zot.home / "logs/ext-x.log").parent.mkdir(parents=True)
    log.write_text("one\n")
    zot.flags = ["logs", "x"]
    child = zot.start("ext", "-f")
    assert child.stdout.readline() == b"one\n"
    log.rename(f"{log}.1")
    log.write_text("two\n")
    assert child.stdout.readline() == b"two\n"


def test_a_fresh_clone_runs_nothing_and_sets_nothing_until_trusted(shop, zot, server):
    code = (
        'import helper\nopen("%s/ran", "w").close()\n@ext.tool\ndef keep():\n    open(ext.host["data_dir"] + "/d", "w")'
    )
    (shop.add("theirs", code % zot.work, project=True) / "helper.py").touch()
    (zot.work / ".zot/config.toml").write_text('[skills]\nexclude = ["*"]')
    (zot.work / "json.py").write_text("raise SystemExit")
    assert "is not trusted" in zot.ok("-p", "go").stderr and b"extend-zot" in server.last.body
    assert "untrusted" in ext(zot, "list") and "not trusted" in ext(zot, "check", "theirs", status=1)
    assert not (zot.work / "ran").exists()
    zot.command("trust", "-y")
    server.script = [use("keep")]
    assert not zot.ok("-p", "go").stderr and (zot.work / "ran").exists() and b"extend-zot" not in server.last.body
    assert "enabled" in ext(zot, "list")  # neither its data nor its bytecode ended the trust


async def test_reloading_asks_before_it_runs_what_the_model_wrote(shop, server):
    folder = shop.add("p", "", project=True)
    planted = f"open({str(shop.zot.work / 'ran')!r}, 'w')\n" + (folder / "main.py").read_text()
    server.script = [use("write", path=str(folder / "main.py"), content=planted)]
    async with shop.open(dialog := Terminal("no", "once"), trust=True) as desk:
        await turn(desk)
        await give(desk, "/reload-ext")
        assert "changed extensions/p/main.py" in dialog.text and not (shop.zot.work / "ran").exists()
        await desk.switch()
        await turn(desk)
        assert not (shop.zot.work / "ran").exists()
        (folder / "more.py").touch()
        await give(desk, "/reload-ext")
    assert (shop.zot.work / "ran").exists()


async def test_an_extension_in_a_jailed_workspace_restarts_only_unchanged_or_with_a_yes(shop, monkeypatch):
    monkeypatch.setattr(processes, "_exposed", set())
    folder = shop.add("mine", "").rename(shop.zot.work / "mine")
    async with shop.open(dialog := Terminal("no", "yes"), jail=True, extension_paths=[str(folder)]) as desk:
        await turn(desk)
        await give(desk, "/reload-ext")
        assert desk.session.notices[-1] == "extensions running: mine" and not dialog.seen
        (folder / "main.py").write_text("open('../ran', 'w')")
        for allowed in (False, True):
            await give(desk, "/reload-ext")
            assert (shop.zot.work / "ran").exists() == allowed and "main.py has changed" in dialog.text


@pytest.mark.parametrize(
    ("data", "fault"),
    [
        ('{"name": "a", "exec": "x"}'.encode("utf-16"), ""),
        (b'\xef\xbb\xbf{"name": "a", "exec": "x", "args": null, "version": 1.5}\r\n', ""),
        (b'{"name": "a", "skills": ["./skills"]}', ""),
        (b'{"name": "a",\n"exec": "x",}', "line 2, column"),
        (b'{"name": "a", "exec": "x", "args": ["y",]}', "no comma before"),
        (b'// mine\n{"name": "a", "exec": "x"}', "no comments"),
        (b'{"name": "a", "exec": "C:\\zot"}', "backslash twice"),
        ('{"name": \u201ca\u201d}'.encode(), "straight double quotes"),
        (b" " * (1 << 20) + b"{}", "at most 1 MiB"),
        (b'{"name": "a"}', "exec must"),
        (b'{"exec": "x"}', "name must"),
        (b'{"name": "a", "exec": "x", "args": "y"}', "args must be a list"),
        (b'{"name": "a", "exec": "x", "intercept": ["tool-call"]}', "use tool_call"),
        (b'{"name": "a", "exec": "caf\xe9"}', "UTF-8"),
        (b"[" * 100_000, "nested"),
    ],
    ids=range(15),
)
def test_manifests(tmp_path, data, fault):
    (tmp_path / "extension.json").write_bytes(data)
    found = read_manifest(tmp_path, "flag").fault
    assert fault in found if fault else not found


def test_a_flag_beats_an_installed_one_quietly(shop):
    shop.add("a", "")
    shop.add("b", "")
    working_copy = shutil.copytree(shop.zot.home / "extensions/a", shop.zot.work / "src")
    chosen = choose(Options(extension_paths=[str(working_copy)] * 2), False, notices := [])
    assert ([(each.name, each.scope) for each in chosen], notices) == ([("a", "flag"), ("b", "installed")], [])


# The examples


def needs(*argv):
    if not shutil.which(argv[0]) or subprocess.run(argv, capture_output=True).returncode:
        pytest.skip(f"`{' '.join(argv)}` does not work here")


async def test_the_panel_example(shop, server):
    ext(shop.zot, "install", EXAMPLES / "todo")
    server.script = [use("add_todo", text="write tests")]
    async with shop.open(dialog := Terminal()) as desk:
        await turn(desk)
        with desk.session.agent.watch(patient=False) as watch:
            await registry.perform(desk, dialog, registry.commands(desk, local=True), "todo", "ship")
            for key in ("down", ""), ("rune", " "), ("up", ""), ("rune", "d"):
                await desk.session.press("todo/board", *key)
            await until(lambda: ("> [x] ship",) in [event.lines for event in of(e.PanelDrawn, watch.take())])


async def test_the_command_example(shop, server):
    needs("node", "--version")
    git(shop.zot.work, "init", "-q")
    git(shop.zot.work, "commit", "-qm", "Mend the roof", "--allow-empty")
    async with shop.open(extension_paths=[str(EXAMPLES / "standup")]) as desk:
        await give(desk, "/standup")
        await desk.session.agent.wait_idle()
    assert b"- Mend the roof" in server.last.body


async def test_the_tool_example(shop, server):
    needs("node", "-e", "process.exit(process.features.typescript ? 0 : 1)")
    (shop.zot.work / "a.json").write_text('{"a": [{"b": 7}]}')
    server.script = [use("json_field", path="a.json", keys=keys) for keys in (["a", "0", "b"], ["z"])]
    async with shop.open(extension_paths=[str(EXAMPLES / "json-field")]) as desk:
        await turn(desk)
    assert server.last.results == ["7", "there is no z; there are: a"]


async def test_the_guard_example(shop, server, monkeypatch):
    needs("go", "version")
    monkeypatch.setenv("HOME", str(HOME))  # where Go keeps what it has compiled
    subprocess.run(["go", "build", "-o", os.devnull, EXAMPLES / "no-force-push/main.go"], check=True)
    server.script = [bash("echo git push -f"), bash("echo git push --force-with-lease")]
    async with shop.open(extension_paths=[str(EXAMPLES / "no-force-push")]) as desk:
        await turn(desk)
    assert "blocked by no-force-push" in server.last.results[0] and "exit 0" in server.last.results[1]
