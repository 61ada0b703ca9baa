"""The tool policy: what the settings' rules add up to, and their verdict on a call."""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from actors.failures import ToolError
from actors.messages import Arguments
from actors.values import frozen
from zot.config.settings import Layer, Settings
from zot.safety import confinement
from zot.safety.reach import reach, read
from zot.safety.rules import allows, concerns, denies, finds, is_blanket, names, programs_of, spelled, suspects_fit
from zot.safety.shell import Script
from zot.safety.suspects import suspects
from zot.safety.tables import PolicyTable, Rule, read_policy
from zot.text import json_bytes
from zot.tools.builtin import OWN
from zot.tools.workspace import resolve, twin_of

MAX_QUOTED = 120  # characters of a command in a reason
MAX_LISTED = 20  # rules in a reason
MAX_SUSPECTS = 2_000  # in one line


@frozen
class Verdict:
    granted: bool = False  # the user's own allow list covers the call
    outside: str = ""  # why an allow list does not cover it
    doubt: str = ""  # why a deny rule cannot be ruled out


@frozen
class Policy:
    grants: tuple[Rule, ...] | None = None  # the user's allow list
    ceiling: tuple[Rule, ...] | None = None  # the project's, which narrows and never grants
    denials: tuple[Rule, ...] = ()

    def bars(self, tool: str) -> bool:
        """Whether every call of `tool` is denied."""
        return any(names(rule, tool) and is_blanket(rule) for rule in self.denials)

    def lists(self, tool: str) -> bool:
        """Whether the allow lists can cover any call of `tool`."""
        return all(any(names(rule, tool) for rule in rules) for rules in self._allow_lists())

    def judge(self, tool: str, arguments: Arguments, cwd: Path, shell: Sequence[str]) -> Verdict:
        """Raise `ToolError` if a rule denies the call."""
        denials = [rule for rule in self.denials if names(rule, tool)]
        lists = [[rule for rule in rules if names(rule, tool)] for rules in self._allow_lists()]
        if tool == "bash":
            script = read(text := str(arguments.get("command", "")), shell)
            doubt = _check_command(denials, text, script)
            gaps = [_gap_in_command(rules, script) for rules in lists]
        else:
            given, real = (json_bytes(each).decode() for each in (arguments, _with_real_path(tool, arguments, cwd)))
            for rule in denials:
                if (
                    is_blanket(rule)
                    or finds(rule, given)
                    or finds(rule, real, confinement.IGNORES_CASE and tool in OWN)
                ):
                    raise _denied("this call", rule)
            doubt, gaps = "", [_gap_in_call(rules, real) for rules in lists]
        outside = next(filter(None, gaps), "")
        return Verdict(self.grants is not None and not outside and not doubt, outside, doubt)

    def describe(self, tool: str) -> str:
        """The rules that allow `tool`, for a model that has run into them."""
        lists = ([_show(rule) for rule in rules if names(rule, tool)] for rules in self._allow_lists())
        return "; and also: ".join(", ".join(shown[:MAX_LISTED]) or "nothing" for shown in lists)

    def _allow_lists(self) -> Iterator[tuple[Rule, ...]]:
        return (rules for rules in (self.grants, self.ceiling) if rules is not None)


def load_policy(settings: Settings, agent: str) -> Policy:
    user = _table_of(settings.user, agent)
    project = _table_of(settings.project, agent) if settings.project else PolicyTable()
    banned = {*user.deny_tags, *project.deny_tags}
    tagged = (rule for table in (user, project) for rule in table.allow_list or () if banned & set(rule.tags))
    ceiling = user.allow_list if project.allow_list is None and project.allow_tags else project.allow_list
    return Policy(
        _having(user.allow_list, user.allow_tags),
        _having(ceiling, project.allow_tags),
        (*user.deny_list, *project.deny_list, *tagged),
    )


def _table_of(layer: Layer, agent: str) -> PolicyTable:
    """An agent's allow list and allow tags replace the general ones. What is denied adds up."""
    general = read_policy(layer, ("tool_policy",))
    own = read_policy(layer, ("agents", agent, "tool_policy")) if agent else PolicyTable()
    banned = (*general.deny_tags, *own.deny_tags)
    tagged = (rule for rule in general.allow_list or () if set(banned) & set(rule.tags))
    untagged = own.allow_list and not any(rule.tags for rule in own.allow_list)  # the general tags would leave none
    return PolicyTable(
        general.allow_list if own.allow_list is None else own.allow_list,
        (*general.deny_list, *own.deny_list, *tagged),
        own.allow_tags or (() if untagged else general.allow_tags),
        banned,
    )


def _having(rules: tuple[Rule, ...] | None, tags: Sequence[str]) -> tuple[Rule, ...] | None:
    return tuple(rule for rule in rules or () if set(tags) & set(rule.tags)) if tags else rules


def _check_command(denials: Sequence[Rule], text: str, script: Script) -> str:
    if not denials:
        return ""
    whole = reach(script)
    hidden = list(islice((suspect for command in whole.commands for suspect in suspects(command)), MAX_SUSPECTS))
    programs = set[str]().union(*map(programs_of, (*whole.commands, *(suspect.command for suspect in hidden))))
    doubt = whole.opaque and f"the policy's deny rules cannot be checked, as the command has {whole.opaque}"
    for rule in denials:
        if is_blanket(rule) or finds(rule, text):
            raise _denied("this command", rule)
        if not concerns(rule, programs):
            continue
        for command in whole.commands:
            if fit := denies(rule, command):
                if fit == "surely":
                    raise _denied(_quote(spelled(command)), rule)
                doubt = f"once expanded, {_quote(spelled(command))} may be what the policy denies ({_show(rule)})"
        if suspect := suspects_fit(rule, hidden):
            doubt = f"this may start {_quote(spelled(suspect))}, which the policy denies ({_show(rule)})"
    return doubt


def _gap_in_command(rules: Sequence[Rule], script: Script) -> str:
    if any(map(is_blanket, rules)):
        return ""
    if script.intricate:
        return f"a command with {script.intricate}"
    strays = (command for command in script.commands if not any(allows(rule, command) for rule in rules))
    return next((_quote(spelled(command)) for command in strays), "" if script.commands else "an empty command")


def _gap_in_call(rules: Sequence[Rule], arguments: str) -> str:
    return "" if any(is_blanket(rule) or finds(rule, arguments) for rule in rules) else "this call"


def _with_real_path(tool: str, arguments: Arguments, cwd: Path) -> Arguments:
    """Otherwise `docs/../x`, or a link in `docs`, would pass for a file in `docs`."""
    if tool not in OWN or not arguments.get("path"):
        return arguments
    path = resolve(cwd, arguments["path"])
    if tool != "write":  # the others open the name that looks like a missing one
        path = twin_of(path)
    with suppress(ValueError):
        path = path.relative_to(cwd.resolve())
    return {**arguments, "path": path.as_posix()}


def _denied(what: str, rule: Rule) -> ToolError:
    return ToolError(f"the user's policy denies {what} ({_show(rule)}); do not look for another way to do it")


def _show(rule: Rule) -> str:
    filters = {name: value for name in ("exact", "regex", "regex_array") if (value := getattr(rule, name))}
    shown = (f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in filters.items())
    return " or ".join(shown) or f"tool = {rule.tool}"


def _quote(text: str) -> str:
    return f"`{text[:MAX_QUOTED]}{'…' * (len(text) > MAX_QUOTED)}`"
