"""The rules of `.gitignore` and its like, and globs in the same syntax."""

import itertools
import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

IGNORE_FILES = (".git/info/exclude", ".gitignore", ".ignore")
MAX_CHOICES = 256  # that a glob's braces make
_CLASSES = {"alpha": "a-zA-Z", "digit": "0-9", "alnum": "a-zA-Z0-9", "lower": "a-z", "upper": "A-Z", "space": " \t"}

_Rule = tuple[str, bool, re.Pattern[str], bool]  # the text that it needs, whether it names folders, and its verdict
Rules = list[tuple[int, "IgnoreFile"]]  # each with the length of its folder's path; the weakest first


class IgnoreFile:
    """Judges an entry by itself, as git does on its way down. pathspec would judge the folders above it too.

    Trying every pattern is slow, so a name or path must first hold the plain text that the pattern needs.
    """

    def __init__(self, lines: list[str]) -> None:
        from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

        self._rules: list[_Rule] = []  # the strongest first
        for line in reversed(lines):
            with suppress(ValueError, re.error):  # git too passes over a line that it cannot read
                within = re.sub(r"/\*\*(/? *)$", r"/**/*\1", line)  # `a/**` is what lies in `a`, and not `a`
                source, verdict = GitIgnoreSpecPattern.pattern_to_regex(_spelled_out(within))
                if source and verdict is not None:
                    regex = re.compile(re.sub(r"(?<!\\)\[\^(?!/)", "(?!/)[^", source))  # `[!a]` is no slash
                    need = max(re.split(r"\[.*\]|[\\*?/!\s]", line), key=len)
                    self._rules.append((need, "/" in line.rstrip("/ "), regex, verdict))

    def verdict(self, path: str) -> bool | None:
        """Whether it is ignored, if any line says. A folder's `path` ends in a slash."""
        path = path.replace(os.sep, "/")
        name = path[path.rfind("/", 0, -1) + 1 :]
        for _, has_folders, regex, verdict in [rule for rule in self._rules if rule[0] in path]:
            match = regex.search(subject := path if has_folders else name)
            if match and not (match.lastgroup and match.end() < len(subject)):  # the group is a folder's slash
                return verdict
        return None


def _spelled_out(glob: str) -> str:
    return re.sub(r"\[:(\w+):\]", lambda name: _CLASSES.get(name[1], name[0]), glob)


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

    globs = [f"\\{each}" if each.startswith("#") else each for each in choices_of(_spelled_out(glob))]
    globs += [each.replace("[", "\\[") for each in globs if "[" in each and "\\" not in each]  # as in `[id].tsx`
    try:
        return GitIgnoreSpec.from_lines(["*", *globs] if glob.startswith("!") else globs).match_file
    except ValueError, re.error:
        raise ValueError(f"bad glob: {glob[:200]}") from None
