"""Changes and plans as text, for people and for the model."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from trio.from_thread import check_cancelled

from zot.text import SNIFF, decode, is_binary
from zot.tools.diffs import unified
from zot.undo.plan import Plan
from zot.undo.store import Turn
from zot.undo.versions import DOUBTS, HELD, LEFT_OUT, NOTHING, Change, Version

MAX_NAMED = 40  # paths in one list
NOT_COVERED = "Checkpoints leave out ignored and oversized files, git's own data, and all that is outside this folder."
Content = Callable[[Version], bytes]


def title(turn: Turn) -> str:
    return f"the prompt “{turn.label}”" if turn.label else "a prompt"


def shown(path: str) -> str:
    """A name that could pass for more than one is quoted."""
    return path if path.isprintable() and path == path.strip() else ascii(path)


def names(paths: Iterable[str]) -> str:
    return ", ".join(_capped([shown(path) for path in sorted(paths)]))


def summary(plan: Plan) -> str:
    """A line for each path. Each kind has its own cap, so that a long list hides no clash or removal."""
    groups: dict[str, list[str]] = {"restore": [], "remove": [], "clash": [], "left": []}
    for path, move in sorted(plan.moves.items()):
        remark = "  (later edits are kept)" if path in plan.merged else ""
        groups["remove" if move.after == NOTHING else "restore"].append(_name(move) + remark)
    for path, move in plan.clashes.items():
        why = "deleted since" if move.before == NOTHING else "changed since"
        groups["clash"].append(f"{_name(move)}  ({DOUBTS[plan.doubts[path]] if path in plan.doubts else why})")
    groups["left"] = _reasons(plan.left)
    return "\n".join(f"  {verb:8} {line}" for verb, lines in groups.items() for line in _capped(lines))


def listed(heading: str, reasons: Mapping[str, str]) -> str:
    return "\n  ".join((heading, *_capped(_reasons(reasons))))


def note(deed: str, plan: Plan) -> str:
    removed = {path for path, move in plan.moves.items() if move.after == NOTHING}
    lists = {"Restored": plan.moves.keys() - removed, "Removed": removed, "Unchanged": {*plan.clashes, *plan.left}}
    lines = (f"{verb}: {names(paths)}" for verb, paths in lists.items() if paths)
    return "\n".join((f"The user {deed}.", *lines, "Read such a file again before you rely on it."))


def left_out(changes: Iterable[Change]) -> dict[str, str]:
    sides = ((change.path, version) for change in changes for version in (change.before, change.after))
    return {path: LEFT_OUT[version.kind] for path, version in sides if version.left_out}


def diff(changes: Sequence[Change], content: Content, most: int) -> str:
    """Up to about `most` lines. This blocks."""
    changes = [change for change in changes if change.before.kind in HELD or change.after.kind in HELD]
    lines: list[str] = []
    for done, change in enumerate(changes):
        check_cancelled()
        if len(lines) >= most:
            lines.append(f"... and {len(changes) - done:,} more files")
            break
        lines += _file_diff(change, content)
    return "\n".join(lines)


def _file_diff(change: Change, content: Content) -> Iterator[str]:
    before, after, name = change.before, change.after, shown(change.path)
    yield f"--- a/{name}" if before.kind in HELD else "--- /dev/null"
    yield f"+++ b/{name}" if after.kind in HELD else "+++ /dev/null"
    if "link" in (before.kind, after.kind):
        yield (
            f"({before.kind} to {after.kind})"
            if before.kind != after.kind and NOTHING not in (before, after)
            else "(link)"
        )
    elif before.kind == after.kind and before.mode != after.mode:
        yield f"(mode {before.mode:o} to {after.mode:o})"
    old, new = content(before), content(after)
    if old != new and (is_binary(old[:SNIFF]) or is_binary(new[:SNIFF])):
        yield f"(binary, {len(old):,} to {len(new):,} bytes)"
    elif old != new:
        old, new = decode(old).encode(), decode(new).encode()
        yield from (unified(old, [(0, len(old), new)]) or "(only its encoding differs)").split("\n")


def _reasons(reasons: Mapping[str, str]) -> list[str]:
    return [f"{shown(path)}  ({why})" for path, why in sorted(reasons.items())]


def _name(move: Change) -> str:
    return shown(move.path) + "/" * ((move.before if move.after == NOTHING else move.after).kind == "folder")


def _capped(lines: list[str]) -> list[str]:
    return lines if len(lines) <= MAX_NAMED + 1 else [*lines[:MAX_NAMED], f"... and {len(lines) - MAX_NAMED:,} more"]
