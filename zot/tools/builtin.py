"""Which built-in tools a session gets."""

from collections.abc import Mapping, Sequence

from actors.ports import Tool
from zot.tools.bash import Bash
from zot.tools.changes import Edit, Write
from zot.tools.jobs import Jobs
from zot.tools.read import Read
from zot.tools.search import Find, Grep
from zot.tools.workspace import Workspace

USUAL = ("read", "write", "edit", "bash")


def builtin_tools(
    names: Sequence[str] | None, workspace: Workspace, jobs: Jobs, env: Mapping[str, str], notices: list[str]
) -> list[Tool]:
    """Always in the same order, as the list is part of the cached prefix."""
    every = (
        Read(workspace),
        Write(workspace),
        Edit(workspace),
        Bash(workspace, jobs, env),
        Grep(workspace),
        Find(workspace),
    )
    known = [tool.spec.name for tool in every]
    chosen = set(USUAL if names is None else names)
    notices += (f"there is no tool {name!r}; there are: {', '.join(known)}" for name in sorted(chosen - set(known)))
    if (
        "read" in chosen and "bash" not in chosen
    ):  # a shell searches well enough, and two schemas fewer go with each request
        chosen |= {"grep", "find"}
    return [tool for tool in every if tool.spec.name in chosen]
