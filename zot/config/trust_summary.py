"""Says what trusting a project would run and set. It is read before the project is trusted, so it takes any input."""

import json
import shlex
import tomllib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from actors.failures import Failure
from zot.config.keys import dotted
from zot.config.settings import read_bytes
from zot.text import decode

MAX_CHANGES = 20
_RESTRAINTS = ("jail", "tool_policy", "disable_tools", "tools")  # keys of the settings, or of an agent there


def summary(project: Path, changed: Sequence[str], lost: Sequence[str] = ()) -> str:
    """Nothing that runs is cut short, and no value can pass for a line of its own."""
    folder = project / ".zot"
    lines = []
    if changed:
        more = [f"and {len(changed) - MAX_CHANGES:,} more"] if len(changed) > MAX_CHANGES else []
        lines += ["Since you trusted it:", *(f"  {line}" for line in (*changed[:MAX_CHANGES], *more))]
    effects = [line for manifest in _manifests(folder) for line in _describe(folder, manifest, json.loads, _extension)]
    effects += _describe(folder, folder / "mcp.json", json.loads, _settings)
    effects += _describe(folder, folder / "config.toml", tomllib.loads, _settings)
    lines += [f"If {folder} is trusted:", *(effects or ["  nothing runs, and nothing is set"])]
    if effects:
        lines.append("Programs run with your permissions, outside the jail.")
    if lost:
        lines.append(f"If it is not, zot goes on without its {', '.join(lost)}.")
    return "\n".join("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in lines)


def safeguards(project: Path) -> list[str]:
    """What in the folder may hold the model back."""
    folder = project / ".zot"
    config = _table(folder / "config.toml", tomllib.loads)
    agents = config["agents"].values() if isinstance(config.get("agents"), dict) else ()
    tables = [table for table in (config, *agents) if isinstance(table, dict)]
    found = [
        f"`{key}` setting" for key in _RESTRAINTS if any(table.get(key, {}) not in ({}, False) for table in tables)
    ]
    for path in _manifests(folder):
        manifest = _table(path, json.loads)
        if manifest.get("exec") and manifest.get("enabled") is not False and manifest.get("intercept") != []:
            found.append(f"extension {path.parent.name}")
    return found


def _manifests(folder: Path) -> list[Path]:
    return sorted(folder.glob("extensions/*/extension.json"))


def _table(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        return dict(parse(decode(read_bytes(path))))
    except Failure, OSError, ValueError, TypeError, RecursionError:
        return {}


def _describe(folder: Path, path: Path, parse: Callable[[str], Any], tell: Callable[[Any], Iterator[str]]) -> list[str]:
    try:
        lines = list(tell(parse(text))) if (text := decode(read_bytes(path)).strip()) else []
    except Failure, OSError, ValueError, RecursionError:
        lines = ["cannot be summed up: read it yourself"]
    return [f"  {path.relative_to(folder).as_posix()}", *(f"    {line}" for line in lines)] if lines else []


def _extension(manifest: Any) -> Iterator[str]:
    if not isinstance(manifest, dict):
        raise ValueError
    command = _command(manifest.get("exec"), manifest.get("args")) or "nothing"
    yield f"runs {command}" + (", once it is enabled" if manifest.get("enabled") is False else "")
    if manifest.get("keys"):
        yield f"gets your keys {_value(manifest['keys'])}"


def _settings(value: Any, place: tuple[str, ...] = ()) -> Iterator[str]:
    if not isinstance(value, dict):
        yield f"sets {dotted(place)} = {_value(value)}"
        return
    if command := _command(value.get("command"), value.get("args")):
        yield f"{dotted(place)} runs {command}"
    for name, item in value.items():
        if not command or name not in ("command", "args"):
            yield from _settings(item, (*place, name))


def _command(program: object, args: object) -> str:
    if not isinstance(program, str) or not program:
        return ""
    return shlex.join([program, *map(str, args if isinstance(args, list) else [args] if args else [])])


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
