"""The `write` and `edit` tools. Each works out its whole change first, and then makes it in one step."""

from typing import TYPE_CHECKING

import trio

from actors.messages import Arguments, ToolResult, ToolSpec
from actors.ports import Invocation, Tool
from zot.tools.workspace import Workspace, schema

if TYPE_CHECKING:
    from zot.tools.plans import Plan


class _ChangeTool(Tool):
    read_only = False

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    async def _plan(self, arguments: Arguments) -> Plan:
        from zot.tools.plans import plan_edit, plan_write

        plan = plan_edit if isinstance(self, Edit) else plan_write
        return await trio.to_thread.run_sync(plan, self._workspace, arguments, abandon_on_cancel=True)

    async def preview(self, arguments: Arguments) -> str:
        plan = await self._plan(arguments)
        return f"{plan.path}\n{plan.diff}"

    async def run(self, invocation: Invocation) -> ToolResult:
        """Abort can drop the plan, but it waits for the write: the result must say what is on disk."""
        workspace = self._workspace
        async with workspace.changing:
            plan = await self._plan(invocation.arguments)
            unseen_changes = plan.was and workspace.is_stale(plan.path, plan.was)
            status = await trio.to_thread.run_sync(workspace.replace, plan.path, plan.data, plan.was)
        file = workspace.saw(plan.path, None if unseen_changes else status, plan.diff)
        return invocation.result(plan.report, file=file)


class Write(_ChangeTool):
    spec = ToolSpec(
        "write", "Create or overwrite a file, making its folders.", schema({"path": "string", "content": "string"})
    )


class Edit(_ChangeTool):
    spec = ToolSpec(
        "edit",
        "Replace text in a file. Each oldText must occur exactly once in the original, and not overlap another. "
        "All edits land or none.",
        schema(
            {"path": "string", "edits": {"type": "array", "items": schema({"oldText": "string", "newText": "string"})}}
        ),
    )
