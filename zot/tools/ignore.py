"""The rules of `.gitignore` and its like, and globs in the same syntax."""

import itertools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

IGNORE_FILES = (".git/info/exclude", ".gitignore", ".ignore")
MAX_CHOICES = 256  # that a glob's braces make

Rules = list[tuple[int, "IgnoreFile"]]  # each with the length of its folder's path; the weakest first


class IgnoreFile:
    """Trying every pattern is slow, so a path must first hold the plain text that one of them needs."""

    def __init__(self, lines: list[str]) -> None:
        from pathspec import GitIgnoreSpec
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        patterns = []
        for line in lines:
            with suppress(ValueError, re.error):  # git too passes over a line that it cannot read
                patterns.append(GitIgnoreSpecPattern(line))
        self._spec = GitIgnoreSpec(patterns)
        active = (pattern for pattern in patterns if pattern.include is not None)
        self._needs = [(max(re.split(r"\[.*\]|[\\*?/!\s]", str(each.pattern)), key=len), each) for each in active]

    def verdict(self, path: str) -> bool | None:
        plain = path.replace(os.sep, "/")
        if any(pattern.match_file(plain) for text, pattern in self._needs if text in path):
            return self._spec.check_file(path).include
        return None


def rules_above(root: Path) -> Rules:
    rules: Rules = []
    for folder in reversed(root.parents):
        rules = with_rules_of(str(folder), rules)
    return [] if ignored(os.path.join(root, ""), rules) else rules  # it was asked for by name


def with_rules_of(folder: str, outer: Rules) -> Rules:
    rules = [] if os.path.exists(os.path.join(folder, ".git")) else list(outer)  # a repository starts afresh
    for name in IGNORE_FILES:
        if os.path.isfile(path := os.path.join(folder, name)):
            with suppress(OSError, ValueError), open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
                rules.append((len(os.path.join(folder, "")), IgnoreFile(file.read().splitlines())))
    return rules


def ignored(path: str, rules: Rules) -> bool:
    verdicts = (file.verdict(path[base:]) for base, file in reversed(rules))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def choices_of(glob: str) -> list[str]:
    """`a.{b,c}` is `a.b` or `a.c`."""
    parts = re.split(r"\{([^{}]*,[^{}]*)\}", glob.removeprefix("./"))
    choices = itertools.product(*(part.split(",") if n % 2 else [part] for n, part in enumerate(parts)))
    if len(globs := list(map("".join, itertools.islice(choices, MAX_CHOICES + 1)))) > MAX_CHOICES:
        raise ValueError(f"bad glob: its braces make more than {MAX_CHOICES} choices")
    return globs


def matcher(glob: str) -> Callable[[str], bool]:
    """An empty glob matches all. Raise `ValueError` for a bad one."""
    if not glob:
        return lambda _: True
    from pathspec import GitIgnoreSpec

    globs = [f"\\{each}" if each.startswith("#") else each for each in choices_of(glob)]
    globs += [each.replace("[", "\\[") for each in globs if "[" in each and "\\" not in each]  # as in `[id].tsx`
    try:
        return GitIgnoreSpec.from_lines(["*", *globs] if glob.startswith("!") else globs).match_file
    except (ValueError, re.error):
        raise ValueError(f"bad glob: {glob[:200]}") from None
