"""What a program that zot does not know may start, going by its arguments: `strace git push`, `uv run rm x`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from zot.safety.reach import program_of, reach
from zot.safety.shell import Simple, parse

MAX_BEFORE, MAX_WORDS, MAX_TEXT = 32, 100, 2_000  # words before a suspect; words in it; characters, if it is quoted
_PRINTERS = frozenset(("echo", "printf", "grep", "egrep", "rg", "ag", "man", "which", "type", "command", "ls", "cat"))
_SUITES = frozenset(("git", "hg", "svn", "docker", "podman", "npm", "pnpm"))  # `git rm -r` is not `rm -r`
_RUNNERS = frozenset(
    (
        *("strace", "ltrace", "valgrind", "perf", "gdb", "hyperfine", "flock", "chrt", "taskset", "caffeinate"),
        *("chroot", "unshare", "nsenter", "setpriv", "runuser", "su", "systemd-run", "ssh", "tmux", "screen"),
        *("script", "unbuffer", "parallel", "entr", "watchexec", "xvfb-run", "proxychains", "npx", "bunx", "uvx"),
    )
)
_LEADS = frozenset(("run", "exec", "dlx", "foreach", "--", "--exec", "--run", "--command"))


class Suspect(NamedTuple):
    command: Simple
    announced: bool  # a word before it says that a command follows. If not, one word is too little to go by


def suspects(command: Simple) -> Iterator[Suspect]:
    if (name := program_of(command)) in _PRINTERS:
        return
    announced = name in _RUNNERS
    for n, word in enumerate(command[1 : MAX_BEFORE + 1], 1):
        if announced or name not in _SUITES:
            yield Suspect(command[n : n + MAX_WORDS], announced)
        if announced and re.search(r"\s", word.text):
            yield from (Suspect(inner, True) for inner in reach(parse(word.text[:MAX_TEXT])).commands)
        announced |= word.text in _LEADS and (name, word.text) != ("git", "--")  # there, paths follow
