"""The `grep` and `find` tools."""

import os
import re
from collections.abc import Awaitable
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from actors.failures import ToolError
from actors.messages import ToolResult, ToolSpec
from actors.ports import Invocation, Tool
from zot.tools.processes import find_program
from zot.tools.workspace import MAX_BYTES, Workspace, regular, schema

if TYPE_CHECKING:
    from zot.tools.ripgrep import Ripgrep

MAX_HITS = 500
MAX_STARS = 4
TIMEOUT = 60  # seconds
_LINE_END = r"\n|(?<!\\)\\n(?![^\[]*\])"  # in a pattern, but not in its brackets


class _SearchTool(Tool):
    read_only = True

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def _root(self, invocation: Invocation) -> Path:
        return self._workspace.locate_existing(invocation.arguments.get("path") or ".")

    def _under(self, root: Path, glob: str) -> str:
        """A glob that starts with folders outside of `root` would find nothing, and not say why."""
        for name in (root, self._workspace.cwd) if root == self._workspace.cwd.resolve() else (root,):
            if glob.startswith(os.path.join(name, "")):
                return glob[len(str(name).rstrip(os.sep)) :].replace(os.sep, "/")
        first = glob.lstrip("/").partition("/")[0]
        elsewhere = os.path.isabs(glob) and first and not (root / first).exists() and Path("/", first).exists()
        if elsewhere or glob.startswith(("../", "~/")):
            raise ToolError("a glob matches only under path; give the folder as path")
        return "" if glob in (".", "./") else glob

    def _ripgrep(self, glob: str) -> Ripgrep | None:
        """Not for a glob that could take long to match, as abort could not stop that in this process."""
        from zot.tools.ignore import choices_of
        from zot.tools.ripgrep import Ripgrep

        try:
            stars = max(len(re.findall(r"\*+", choice)) for choice in choices_of(glob))
        except ValueError as error:
            raise ToolError(str(error)) from None
        program = find_program("rg") if stars <= MAX_STARS else None
        return Ripgrep(program, self._workspace.jail) if program else None

    async def _in_time[T](self, search: Awaitable[T]) -> T:
        try:
            with trio.move_on_after(TIMEOUT):
                return await search
        except ValueError as error:
            raise ToolError(str(error)) from None
        raise ToolError(f"gave up after {TIMEOUT} s; search a smaller folder, or with a simpler pattern")

    def _prefix(self, folder: Path) -> str:
        """What turns a path under `folder` into one that the other tools take."""
        cwd = self._workspace.cwd.resolve()
        return "" if folder == cwd else os.path.join(folder.relative_to(cwd) if cwd in folder.parents else folder, "")


class Grep(_SearchTool):
    spec = ToolSpec(
        "grep",
        "Search files for lines that match a regex. Skips ignored and binary files.",
        schema({"pattern": "string"}, {"path": "string", "glob": "string", "ignoreCase": "boolean"}),
    )

    async def run(self, invocation: Invocation) -> ToolResult:
        from zot.tools.offload import offload_in
        from zot.tools.scan import grep

        arguments, root = invocation.arguments, self._root(invocation)
        if not root.is_dir():
            regular(root)
        ripgrep = self._ripgrep(glob := self._under(root, arguments.get("glob", "")))
        query = root, arguments["pattern"], glob, arguments.get("ignoreCase", False), MAX_HITS + 1
        hits = await self._in_time(ripgrep.grep(*query) if ripgrep else offload_in(self._workspace.jail, grep, *query))
        if not hits and re.search(_LINE_END, arguments["pattern"]):
            raise ToolError("a match cannot span lines; search for one of them")
        prefix = self._prefix(root if root.is_dir() else root.parent)
        return invocation.result(_report([f"{prefix}{name}:{number}:{text}" for name, number, text in hits]))


class Find(_SearchTool):
    spec = ToolSpec(
        "find",
        "List files that match a glob, such as *.py or src/**/test_*. Skips ignored files.",
        schema({"pattern": "string"}, {"path": "string"}),
    )

    async def run(self, invocation: Invocation) -> ToolResult:
        from zot.tools.offload import offload_in
        from zot.tools.scan import find

        if not (root := self._root(invocation)).is_dir():
            raise ToolError(f"{root} is not a folder")
        ripgrep = self._ripgrep(glob := self._under(root, invocation.arguments["pattern"]))
        query = root, glob, MAX_HITS + 1
        names = await self._in_time(ripgrep.find(*query) if ripgrep else offload_in(self._workspace.jail, find, *query))
        prefix = self._prefix(root)
        return invocation.result(_report([prefix + name for name in names]))


def _report(lines: list[str]) -> str:
    text = "\n".join(lines[:MAX_HITS]).encode(errors="replace")
    if len(lines) <= MAX_HITS and len(text) <= MAX_BYTES:
        return text.decode() or "(nothing found)"
    return (text + b"\n")[:MAX_BYTES].rpartition(b"\n")[0].decode() + "\n[there are more; narrow the search]"
