"""When a rule fits a call. An allow rule is read narrowly and a deny rule broadly, to err on the safe side."""

import itertools
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Literal

from zot.safety.reach import program_of, sets_a_variable
from zot.safety.shell import Simple, Word
from zot.safety.suspects import Suspect
from zot.safety.tables import Rule

Fit = Literal["", "maybe", "surely"]


def names(rule: Rule, tool: str) -> bool:
    return _stands_for("bash" if rule.tool == "run_command" else rule.tool, tool)


@lru_cache(4_096)
def _stands_for(wanted: str, tool: str) -> bool:
    """`SERVER.TOOL` is an MCP tool, and `*` stands for any text."""
    return any(fnmatchcase(tool, spelling) for spelling in (wanted, *_as_mcp(wanted)))


def _as_mcp(wanted: str) -> Iterator[str]:
    """Either name may hold a dot. A server's is known by its letters and digits, whatever its settings call it."""
    for dot in re.finditer(r"\.", wanted):
        server = re.sub(r"[^A-Za-z0-9*?[\]!-]+", "_", wanted[: dot.start()]).strip("_")
        yield f"mcp__{server}__{wanted[dot.end() :]}"


def is_blanket(rule: Rule) -> bool:
    return not (rule.exact or rule.regex or rule.regex_array)


def finds(rule: Rule, text: str, any_case: bool = False) -> bool:
    """A leading `.*` adds nothing to a search but quadratic time."""
    if rule.regex is None:
        return False
    return re.search(re.sub(r"^\.\*\??(?!\+)", "", rule.regex), text, re.IGNORECASE * any_case) is not None


def allows(rule: Rule, command: Simple) -> bool:
    """Words that the shell will expand may only stand where the rule no longer looks."""
    sure = [word.text for word in itertools.takewhile(lambda word: word.kind == "literal", command)]
    if not sure or sets_a_variable(command):
        return False
    if rule.exact and list(rule.exact) == sure and len(sure) == len(command):
        return True
    patterns = rule.regex_array
    if patterns and len(patterns) <= len(sure) and all(map(re.fullmatch, patterns, sure, strict=False)):
        return True
    if not rule.regex or not (whole := re.match(rule.regex, text := spelled(command))):
        return False
    looked_at = re.match(re.sub(r"(?<!\\)\.\*\$?$", "", rule.regex), text) or whole
    return whole.end() >= len(shlex.quote(sure[0])) and looked_at.end() <= len(shlex.join(sure)) + 1


def concerns(rule: Rule, programs: Collection[str]) -> bool:
    """Whether `rule` could deny a command of one of them. Most rules cannot, and need no closer look."""
    if rule.regex or (rule.exact and rule.exact[0] in programs):
        return True
    return bool(rule.regex_array and any(map(re.compile(rule.regex_array[0]).fullmatch, programs)))


def denies(rule: Rule, command: Simple) -> Fit:
    programs, fits = programs_of(command), list[Fit]()
    if rule.regex:
        fits.append(_fit_regex(rule, command))
    if rule.exact and rule.exact[0] in programs:
        fits.append(_fit_exact(rule.exact[1:], command[1:]))
    if rule.regex_array and any(re.fullmatch(rule.regex_array[0], program) for program in programs):
        fits.append(_follow(rule.regex_array[1:], command[1:]))
    return max(fits, default="")


def suspects_fit(rule: Rule, suspects: Sequence[Suspect]) -> Simple | None:
    """One that `rule` would deny if it ran. A `regex` needs none of this, as it is looked for in the whole line."""
    if not (words := rule.regex_array or rule.exact):
        return None
    likely = (command for command, announced in suspects if announced or len(words) > 1)
    return next((command for command in likely if denies(rule, command) == "surely"), None)


def spelled(command: Simple) -> str:
    return " ".join(shlex.quote(word.text) if word.kind == "literal" else word.text for word in command)


def programs_of(command: Simple) -> set[str]:
    return {command[0].text, command[0].text.rpartition("/")[2], program_of(command)}


def _fit_regex(rule: Rule, command: Simple) -> Fit:
    name, arguments = program_of(command), [word.text for word in command[1:]]
    if any(finds(rule, " ".join((program, *arguments))) for program in programs_of(command)):
        return "surely"
    unsure = any(word.kind == "unknown" for word in command)
    return "maybe" if unsure and name in re.findall(r"[\w-]+", re.sub(r"\\[a-zA-Z]", " ", rule.regex or "")) else ""


def _fit_exact(wanted: tuple[str, ...], words: Sequence[Word]) -> Fit:
    sure = tuple(word.text for word in itertools.takewhile(lambda word: word.kind != "unknown", words))
    if len(sure) < len(words):
        return "maybe" if sure == wanted[: len(sure)] else ""
    return "surely" if sure == wanted else ""


def _follow(patterns: Sequence[str], words: Sequence[Word]) -> Fit:
    """Options may come between: `git push` is in `git -C x push`, and `git push -f` in `git push origin -f`."""
    matched = {0}  # how many patterns may have been met so far
    fit: Fit = ""
    after_option = False
    for word in words:
        if not matched or len(patterns) in matched:
            break
        if word.kind == "unknown":
            fit = "maybe"
        is_option = word.text.startswith("-")
        waiting = {n for n in matched if is_option or after_option or patterns[n].lstrip("^(?:\\").startswith("-")}
        matched = waiting | {n + 1 for n in matched if re.search(patterns[n], word.text)}
        after_option = is_option
    return "surely" if len(patterns) in matched else fit
