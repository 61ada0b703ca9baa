"""Reads the head of a `SKILL.md`. It is meant to be YAML, but other agents take much that is not, and so must we.

Each key is read by itself, so one that zot does not use cannot spoil the rest. Prose counts as YAML only where
it is quoted: `Use for: SQL` and `Fix issue #12` are taken whole.
"""

import json
import re
import textwrap
from contextlib import suppress

MAX_WORD = 300
_HEAD = re.compile(r"\s*---[ \t]*\n(.*?)^(?:---|\.\.\.)[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""["']?([\w.-]+)["']?[ \t]*:(?!//)(.*)""")
_BLOCK = re.compile(r"\A\s*[|>][-+\d]*[ \t]*(#.*)?(\n|\Z)")  # on one line, all kinds of block read the same
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


class Frontmatter:
    """Raises `ValueError`, here and in each method, with what is wrong."""

    def __init__(self, text: str) -> None:
        self._values: dict[str, list[str]] = {}
        self.body = text.strip()
        if head := _HEAD.match(text):
            self.body = text[head.end() :].strip()
            self._split(textwrap.dedent(head[1]))
        elif re.match(r"\s*---[ \t]*\n", text):
            raise ValueError("its frontmatter has no closing ---")
        elif re.match(r"\s*```\w*\n---", text):
            raise ValueError("its first and last lines, with ```, belong to the page that it was copied from")

    def prose(self, key: str) -> str:
        """On one line."""
        raw = self._raw(key)
        quoted = _yaml(raw) if raw.lstrip().startswith(("'", '"')) else None
        return " ".join((_BLOCK.sub("", raw) if quoted is None else quoted).split())

    def word(self, key: str) -> str:
        if len(raw := self._raw(key).strip()) > MAX_WORD:
            raise ValueError(f"its {key} has more than {MAX_WORD} characters")
        if (parsed := raw if re.fullmatch(r"[\w .:-]*", raw) else _yaml(raw)) is None:
            raise ValueError(f"its {key} is not valid YAML text")
        return parsed.strip()

    def flag(self, key: str, default: bool) -> bool:
        if (word := self.word(key).lower()) and word not in _FLAGS:
            raise ValueError(f"its {key} must be true or false")
        return _FLAGS.get(word, default)

    def _raw(self, key: str) -> str:
        return "\n".join(self._values.get(key, ()))

    def _split(self, head: str) -> None:
        lines = None
        for line in head.split("\n"):
            if found := _KEY.fullmatch(line):
                lines = self._values[found[1].lower().replace("_", "-")] = [found[2]]
            elif line.startswith("#") or not line.strip():
                continue
            elif lines is None:
                raise ValueError(f"its frontmatter must start with a key, not {line[:40]!r}")
            else:
                lines.append(line)


def _yaml(value: str) -> str | None:
    """The text that YAML makes of `value`, if it makes text of it."""
    if single := re.fullmatch(r"\s*'((?:[^']|'')*+)'\s*", value):  # these two are nearly all, and YAML is slow
        return single[1].replace("''", "'")
    with suppress(ValueError):
        if value.lstrip().startswith('"'):
            return str(json.loads(value, strict=False))
    import yaml

    try:
        parsed = yaml.load(f"key: {value}", yaml.BaseLoader)["key"]
    except yaml.YAMLError, RecursionError:
        return None
    return parsed if isinstance(parsed, str) else None
