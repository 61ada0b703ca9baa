import random
import shutil

import pytest
import trio
from pathspec import GitIgnoreSpec

from actors.failures import ToolError
from tests.support.program import is_dead
from zot.tools import launch
from zot.tools.ignore import IgnoreFile

TREE = {
    ".gitignore": "# built\n*.log\n!keep.log\n[z-a]\nodd\\\nbuild/\n",
    ".git/config": "needle",
    ".git/info/exclude": "mine.txt\n",
    ".github/ci.yml": "needle",
    "mine.txt": "needle",
    "a.log": "needle",
    "keep.log": "needle",
    "build/out.py": "needle",
    "src/.gitignore": "/made.py\r\n",
    "src/made.py": "needle",
    "src/trace.log": "needle",
    "src/app.py": "one\r\nNeedle two\r\n",
    "src/deep/made.py": "needle é",
    "src/[id].tsx": "",
    "src/blob.bin": "\0needle",
}


@pytest.fixture(params=["ripgrep", "python"])
async def tree(request, bench, monkeypatch):
    if request.param == "python":
        monkeypatch.setenv("PATH", "")
    elif not shutil.which("rg"):
        pytest.skip("ripgrep is not installed")
    for name, content in TREE.items():
        bench.put(name, content)
    (bench.folder / "loop").symlink_to(".")
    return bench


@pytest.mark.parametrize(
    ("arguments", "lines"),
    [
        ({"pattern": "needle"}, [".github/ci.yml:1:needle", "keep.log:1:needle", "src/deep/made.py:1:needle é"]),
        ({"pattern": "needle .{3}$", "ignoreCase": True}, ["src/app.py:2:Needle two"]),
        ({"pattern": "needle", "path": "src"}, ["src/deep/made.py:1:needle é"]),
        ({"pattern": "needle", "glob": "*.{log,yml}"}, [".github/ci.yml:1:needle", "keep.log:1:needle"]),
        ({"pattern": "needle", "path": "src/made.py"}, ["src/made.py:1:needle"]),
        ({"pattern": "needle", "path": "build"}, ["build/out.py:1:needle"]),
        ({"pattern": "Nee(?=dle)[^\\n]", "glob": "*.py"}, ["src/app.py:2:Needle two"]),
        ({"pattern": "needle", "glob": "!*.{py,yml}"}, ["keep.log:1:needle"]),
        ({"pattern": "--version"}, ["(nothing found)"]),
    ],
)
async def test_grep(tree, arguments, lines):
    assert (await tree.grep(**arguments)).text.split("\n") == lines


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ({"pattern": "*.py"}, ["src/app.py", "src/deep/made.py"]),
        ({"pattern": "src/*.py"}, ["src/app.py"]),
        ({"pattern": "[id].tsx"}, ["src/[id].tsx"]),
        ({"pattern": "/src/[a-c]pp.py"}, ["src/app.py"]),
        ({"pattern": "*s*/*p*.*y"}, ["src/app.py"]),
        ({"pattern": "**/*.log"}, ["keep.log"]),
        ({"pattern": "*", "path": "src/deep"}, ["src/deep/made.py"]),
    ],
)
async def test_find(tree, arguments, names):
    assert (await tree.find(**arguments)).text.split("\n") == names


async def test_many_or_long_hits_are_cut(tree):
    tree.put("many", ("hit" + "x" * 5_000 + "\n") * 900)
    text = (await tree.grep(pattern="hit")).text
    assert len(text) < 52_000 and text.endswith("narrow the search]")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"pattern": "("}, "bad pattern"),
        ({"pattern": r"one\nNeedle"}, "span lines|bad pattern"),
        ({"pattern": "a", "glob": "[z-a]"}, "bad glob"),
        ({"pattern": "a", "glob": "{a,b}" * 40}, "more than 256 choices"),
        ({"pattern": "a", "glob": "../*.py"}, "give the folder as path"),
        ({"pattern": "a", "glob": "/usr/*.py"}, "give the folder as path"),
    ],
)
async def test_a_search_that_could_find_nothing_says_why(tree, arguments, complaint):
    with pytest.raises(ToolError, match=complaint):
        await tree.grep(**arguments)


async def test_a_glob_may_start_with_the_folder_s_own_path(tree):
    assert (await tree.find(pattern=f"{tree.folder}/src/*.py")).text == "src/app.py"


async def test_a_search_gives_up_in_the_end(tree, monkeypatch):
    monkeypatch.setattr("zot.tools.search.TIMEOUT", 0)
    with pytest.raises(ToolError, match="gave up"):
        await tree.find(pattern="*")


async def test_abort_ends_a_search_that_would_never_finish(bench, monkeypatch):
    monkeypatch.setenv("PATH", "")
    bench.put("f", "a" * 60 + "!")
    workers, kill = [], launch.kill_group
    monkeypatch.setattr(launch, "kill_group", lambda pid: workers.append(pid) or kill(pid))
    with trio.move_on_after(0.5):
        await bench.grep(pattern="(a+)+$")
    assert len(workers) == 1 and is_dead(workers[0])


def test_the_quick_look_at_an_ignore_file_changes_no_verdict():
    chance, pieces = random.Random(0), ["a", "b", ".c", "/", "*", "**", "?", "[ab]", "[!a]", "\\*", "\\ "]
    for _ in range(300):
        lines = [chance.choice(("", "!")) + "".join(chance.choices(pieces, k=chance.randint(1, 4))) for _ in range(3)]
        quick, whole = IgnoreFile(lines), GitIgnoreSpec.from_lines(lines)
        for path in ("a", "a/", "b.c", "a/b", "ab/a.c/", "b/a/b", "*", "a "):
            assert quick.verdict(path) == whole.check_file(path).include, (lines, path)
