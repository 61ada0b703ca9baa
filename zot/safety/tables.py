"""The tables `[jail]` and `[tool_policy]` of the settings."""

import re
from typing import Any

import attrs

from actors.values import frozen
from zot.config.settings import Layer


@frozen
class JailSettings:
    enabled: bool = False
    network: bool = True
    writable: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    keep_env: tuple[str, ...] = ()


@frozen
class Rule:
    tool: str = "bash"
    exact: tuple[str, ...] | None = None
    regex: str | None = None
    regex_array: tuple[str, ...] | None = None
    tags: tuple[str, ...] = ()
    deny: bool = False

    def __attrs_post_init__(self) -> None:
        for name in ("tool", "exact", "regex", "regex_array"):
            if getattr(self, name) in ("", ()):
                raise ValueError(f"{name} is empty; fill it in or leave it out")
        if (self.exact or self.regex_array) and self.tool not in ("bash", "run_command"):
            raise ValueError(f"exact and regex_array are for commands; use regex for {self.tool}")
        for pattern in (self.regex or "", *(self.regex_array or ())):
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None


@frozen
class PolicyTable:
    allow_list: tuple[Rule, ...] | None = None
    deny_list: tuple[Rule, ...] = ()
    allow_tags: tuple[str, ...] = ()
    deny_tags: tuple[str, ...] = ()


def read_policy(layer: Layer, key: tuple[str, ...]) -> PolicyTable:
    """The table at `key`, with each named rule in its list. A misspelt key is a `Failure`: it would widen a rule."""
    raw = layer.get(key, dict[str, Any]) or {}
    table = layer.get(key, PolicyTable) or PolicyTable()
    named = [name for name in raw if name not in attrs.fields_dict(PolicyTable)]
    for name in named:
        if not isinstance(raw[name], dict):
            raise layer.fault(
                (*key, name), f"is neither a rule nor one of: {', '.join(attrs.fields_dict(PolicyTable))}"
            )
    rules: dict[tuple[str | int, ...], dict[str, Any]] = {(name,): raw[name] for name in named}
    rules |= {(name, n): rule for name in ("allow_list", "deny_list") for n, rule in enumerate(raw.get(name, ()))}
    for place, rule in rules.items():
        if not rule:
            raise layer.fault((*key, *place), 'is empty; for every command, write tool = "bash"')
        for stray in rule.keys() - attrs.fields_dict(Rule):
            raise layer.fault((*key, *place, stray), f"is not one of: {', '.join(attrs.fields_dict(Rule))}")
    listed = [*(table.allow_list or ()), *filter(None, (layer.get((*key, name), Rule) for name in named))]
    allowing = tuple(rule for rule in listed if not rule.deny)
    return attrs.evolve(
        table,
        allow_list=allowing if allowing or table.allow_list is not None else None,
        deny_list=(*table.deny_list, *(rule for rule in listed if rule.deny)),
    )
