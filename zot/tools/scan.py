"""Lists and searches a tree as git would see it. A pattern may never finish, so run these through `offload`.

Hidden files count; `.git`, links, and whatever `.gitignore`, `.ignore` or `.git/info/exclude` names do not.
"""

import itertools
import os
import re
import subprocess
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from zot.text import SNIFF, decode, encoding_of, is_binary
from zot.tools.ignore import ignored, matcher, rules_above, with_rules_of
from zot.tools.processes import find_program

RIPGREP_FLAGS = ("--no-config", "--hidden", "--no-require-git", "--no-messages", "--null", "--glob=!.git")
MAX_WIDTH = 300  # characters of a matching line
BLOCK = 1 << 16
# What could miss in many lines though it matches in one of them, or could run on for long past a line's end
_BY_LINE_ONLY = r"\(\?[^:P]|\\[ABDWZz]|\[\^|[*+?}]\+|\\s\\S|\\S\\s"
_CLASSES = {  # grep's and ripgrep's, as in `[[:alpha:]]`. Python would read them as something else
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\t-\r ",
    "upper": "A-Z",
    "word": "0-9A-Z_a-z",
    "xdigit": "0-9A-Fa-f",
}

Hit = tuple[str, int, str]  # a path under the root, a line's number, and its text


def find(root: Path, glob: str, limit: int) -> list[str]:
    """The first `limit` files, by name, that `glob` matches."""
    if ripgrep := find_program("rg"):
        listing = subprocess.run([ripgrep, *RIPGREP_FLAGS, "--files"], cwd=root, capture_output=True, check=False)
        names: Iterator[str] = iter(os.fsdecode(listing.stdout).split("\0")[:-1])
    else:
        names = _walk(root)
    return sorted(filter(matcher(glob), names))[:limit]


def grep(root: Path, pattern: str, glob: str, ignore_case: bool, limit: int) -> list[Hit]:
    """Up to `limit` matching lines in the file or tree at `root`."""
    try:
        pattern = re.sub(r"\[:(\w+):\]", lambda name: _CLASSES.get(name[1], name[0]), pattern)
        regex = re.compile(pattern, re.MULTILINE | (re.IGNORECASE if ignore_case else 0))
    except (re.error, OverflowError, RecursionError) as error:
        raise ValueError(f"bad pattern: {error}") from None
    folder, names = (root, _walk(root)) if root.is_dir() else (root.parent, iter([root.name]))
    search, glance = regex.search, not re.search(_BY_LINE_ONLY, pattern)
    hits = (hit for name in filter(matcher(glob), names) for hit in _search(str(folder), name, search, glance))
    return sorted(itertools.islice(hits, limit))


def _search(folder: str, name: str, search: Callable[[str], object], glance: bool) -> Iterator[Hit]:
    """With `glance`, a block is split into lines only if there is a match in the whole."""
    with suppress(OSError):
        first = 1
        for block in _blocks(os.path.join(folder, name)):
            block = block.replace("\r\n", "\n") if "\r" in block else block
            if not glance or search(block):
                lines = block.removesuffix("\n").split("\n")
                for index in itertools.compress(itertools.count(), map(search, lines)):
                    yield name, first + index, lines[index][:MAX_WIDTH]
            first += block.count("\n")


def _blocks(path: str) -> Iterator[str]:
    """A text file in runs of whole lines. Most files are one."""
    with open(path, "rb", buffering=0) as raw:
        start = raw.read(BLOCK)
        is_all = not raw.read(1)
    if not start or is_binary(start[:SNIFF]):
        return
    if is_all:
        yield decode(start)
        return
    with open(path, encoding=encoding_of(start), errors="replace", newline="\n") as file:
        while block := file.read(BLOCK) + file.readline():
            yield block.removeprefix("\ufeff")


def _walk(root: Path) -> Iterator[str]:
    pending, above = [(str(root), rules_above(root))], len(os.path.join(root, ""))
    while pending:
        here, rules = pending.pop()
        rules = with_rules_of(here, rules)
        with suppress(OSError), os.scandir(here) as entries:
            for entry in entries:
                is_folder = entry.is_dir(follow_symlinks=False)
                if entry.name == ".git" or ignored(entry.path + "/" * is_folder, rules):
                    continue
                if is_folder:
                    pending.append((entry.path, rules))
                elif entry.is_file(follow_symlinks=False):
                    yield entry.path[above:]
