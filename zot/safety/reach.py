"""All that a command line would start, as far as its words tell: `env rm`, `xargs rm` and `sh -c rm` all start `rm`."""

import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from zot.safety import confinement
from zot.safety.shell import ASSIGNMENT, Script, Simple, Word, parse

MAX_WRAPPED = 8
SHELLS = frozenset(("sh", "bash", "dash", "ash", "ksh", "zsh"))
# Programs that start their arguments, each with the letters of its options that take a value.
_WRAPPERS = {
    **dict.fromkeys(("builtin", "busybox", "command", "coproc", "nohup", "setsid"), ""),
    "doas": "u",
    "env": "uC",
    "exec": "a",
    "ionice": "cn",
    "nice": "n",
    "stdbuf": "ioe",
    "sudo": "ugCDp",
    "time": "fo",
    "timeout": "sk",
    "watch": "n",
    "xargs": "adEILnPs",
}
_VALUED = (  # their long options that do
    "signal|kill-after|chdir|unset|user|group|prompt|adjustment|class|interval|format|input|output|error|arg-file"
    "|delimiter|max-args|max-chars|max-procs"
)
_MORE = Word("…", "unknown")
_NAMERS = ("let", "declare", "typeset", "local", "readonly", "export", "read", "unset", "printf", "test", "[", "wait")


def read(text: str, shell: Sequence[str]) -> Script:
    """`text` as the program `shell` would take it. Of a language that is not bash's, only bare words can be judged."""
    script = parse(text)
    if PurePath(shell[0]).stem not in SHELLS and not re.fullmatch(r"[\w ./=:+-]*", text):
        script.intricate = script.opaque = f"the syntax of {PurePath(shell[0]).stem}"
    return script


def program_of(command: Simple) -> str:
    name = command[0].text.rpartition("/")[2]
    return name.lower().removesuffix(".exe") if confinement.IGNORES_CASE else name


def reach(script: Script) -> Script:
    """`script` with the commands that its commands start."""
    whole = Script([], script.intricate, script.opaque)
    commands = script.commands
    for _ in range(MAX_WRAPPED):
        whole.commands += commands
        commands = [inner for command in commands for inner in _started(command, whole) if inner]
    if commands:
        whole.opaque = "nesting that is too deep"
    return whole


def _started(command: Simple, whole: Script) -> Iterator[Simple]:
    name, rest = program_of(command), command[1:]
    texts = [word.text for word in rest]
    if command[0].kind != "literal":
        whole.opaque = "a program whose name is computed"
    elif name in _NAMERS:
        for word in rest:
            whole.look_for_subscript(word)
    elif name == "eval":
        yield from _evaluated(rest[texts[:1] == ["--"] :], whole)
    elif name == "trap":
        yield from _evaluated([word for word in rest if not word.text.startswith("-")][:1], whole)
    elif name in SHELLS or name in ("source", "."):
        yield from _interpreted(rest, whole)
    elif name == "find":
        start = 0
        for n, text in enumerate(texts):
            if start and text in (";", "+"):
                yield rest[start:n]
                start = 0
            elif not start and text in ("-exec", "-execdir", "-ok", "-okdir"):
                start = n + 1
    elif name in _WRAPPERS and not (name == "command" and texts[:1] in (["-v"], ["-V"])):
        yield from _wrapped(name, rest, whole)


def _interpreted(words: Simple, whole: Script) -> list[Simple]:
    """What a shell with these arguments runs. A script on disk is not looked into."""
    n, letters = 0, ""
    while n < len(words) and (text := words[n].text).startswith(("-", "+")):
        if text in ("--version", "--help"):
            return []
        short = "" if text.startswith("--") else text
        letters += short
        n += 1 + short.lower().count("o") + (text in ("--rcfile", "--init-file"))
    if "c" in letters and words[n:]:
        return _evaluated(words[n : n + 1], whole)
    if "s" in letters or not words[n:] or words[n].text.startswith(("/dev/", "/proc/", "<(")):
        whole.opaque = "a shell that reads its commands from its input"
    return []


def _wrapped(name: str, words: Simple, whole: Script) -> list[Simple]:
    letters, n = _WRAPPERS[name], 0
    valued = re.compile(f"--({_VALUED})" + f"|-[^-{letters}]*[{letters}]" * bool(letters))
    while n < len(words) and (re.match(r"-|[\d.]+[smhd]?$", text := words[n].text) or ASSIGNMENT.match(text)):
        if name == "env" and re.match(r"-[iv0]*S|--s", text):
            whole.opaque = "a command that env splits into words"
        n += 2 if valued.fullmatch(text) else 1
    if name == "watch":
        return _evaluated(words[n:], whole)
    if name == "xargs" and words[n:]:
        options = " ".join(word.text for word in words[:n])
        found = re.search(r"(?<!\S)(?:-\w*?I ?|-i|--replace=?)(\S*)", options)
        mark = (found[1] or "{}") if found else "\0"
        return [(*(Word(word.text, "unknown") if mark in word.text else word for word in words[n:]), _MORE)]
    return [words[n:]]


def _evaluated(words: Sequence[Word], whole: Script) -> list[Simple]:
    inner = parse(" ".join(word.text for word in words))
    computed = any(word.kind == "unknown" for word in words)
    whole.opaque = whole.opaque or ("a computed command" if computed else inner.opaque)
    return inner.commands


def sets_a_variable(command: Simple) -> bool:
    """`printf -v PATH` changes what later commands are, and `test -v 'a[$(…)]'` runs what is quoted."""
    name, words = command[0].text, command[1:]
    option = {"printf": "-v", "test": "-[vR]", "[": "-[vR]", "wait": r"-\w*p"}.get(name)
    suspects = words[:1] if name == "printf" else words
    return option is not None and any(word.kind != "literal" or re.match(option, word.text) for word in suspects)
