import itertools
import random
import shutil
import subprocess

import pytest
import trio

from actors.failures import ToolError
from tests.support.program import is_dead
from zot.tools import launch, scan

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
        (
            {"pattern": "^[[:upper:]][[:lower:][:space:]]+$", "glob": "{**/*.py,**/*.ts,**/*.js}"},
            ["src/app.py:2:Needle two"],
        ),
        ({"pattern": "needle", "glob": "*.github"}, [".github/ci.yml:1:needle"]),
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


@pytest.mark.parametrize("pattern", ["^needle$", r"^needle(?!\w)"])
async def test_lines_are_counted_through_a_long_file(tree, pattern):
    tree.put("long", ("\ufeff" + ("needle\r\n" + "other\r\n" * 19_999) * 3).encode("utf-16-le"))
    text = (await tree.grep(pattern=pattern, path="long")).text
    assert text.split("\n") == [f"long:{n}:needle" for n in (1, 20_001, 40_001)]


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


def test_the_walk_skips_what_git_ignores(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    for path in itertools.product(("", "a", "b", "a/b", "a/b.c"), ("ab", "a.c", ".c", "a b", "#a", "*")):
        (file := tmp_path.joinpath(*path)).parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    chance, pieces = random.Random(0), ["a", "b", ".c", "*", "?", "[ab]", "[!a]", "[[:alpha:]]", "\\*", "\\#"]

    def rule():
        names = ["".join(chance.choices(pieces, k=chance.randint(1, 2))) for _ in range(chance.randint(1, 2))]
        return chance.choice(("", "", "!", "/", "**/")) + "/".join(names) + chance.choice(("", "", "/", "/**", "/**/"))

    for _ in range(150):
        rules = {folder: [rule() for _ in range(3)] for folder in (tmp_path, tmp_path / "a")}
        for folder, lines in rules.items():
            (folder / ".gitignore").write_text("\n".join(lines))
        argv = ["git", "ls-files", "-z", "--others", "--exclude-per-directory=.gitignore"]
        listing = subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
        assert set(scan._walk(tmp_path)) == set(listing.split("\0")[:-1]), rules
