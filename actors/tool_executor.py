"""The actor that runs a step's tool calls, each through the one gate.

Neighbouring read-only calls overlap; all others run in the model's order. Nothing runs until all that came
before it is on disk.
"""

import itertools
from collections.abc import Iterator, Sequence

import trio

from actors.approvals import Approvals
from actors.arguments import conform, shape
from actors.broadcast import Broadcast
from actors.events import ToolProgress, ToolStarted
from actors.failures import ToolError, explain
from actors.history import History
from actors.mailbox import Mailbox, open_nursery
from actors.messages import ToolCall, ToolResult
from actors.ports import Guard, Invocation, Tool
from actors.session_writer import SessionWriter

MAX_OVERLAP = 8


class ToolExecutor:
    def __init__(
        self,
        tools: Sequence[Tool],
        guards: Sequence[Guard],
        approvals: Approvals,
        history: History,
        writer: SessionWriter,
        events: Broadcast,
    ) -> None:
        self._tools = {tool.spec.name: tool for tool in tools}
        self._guards, self._approvals = guards, approvals
        self._history, self._writer, self._events = history, writer, events
        self.mailbox = Mailbox[Sequence[ToolCall]]()

    async def run(self) -> None:
        await self.mailbox.serve(self._execute)

    async def _execute(self, calls: Sequence[ToolCall]) -> None:
        """A call that began has a result when this ends, however it ends. The others are the sender's to close."""
        for group in self._groups(calls):
            await self._events.drain()
            await self._writer.flush()
            async with open_nursery() as nursery:
                for call in group[1:]:
                    nursery.start_soon(self._settle, call)
                await self._settle(group[0])

    def _groups(self, calls: Sequence[ToolCall]) -> Iterator[list[ToolCall]]:
        for read_only, run in itertools.groupby(
            calls, lambda c: c.name in self._tools and self._tools[c.name].read_only
        ):
            while group := list(itertools.islice(run, MAX_OVERLAP if read_only else 1)):
                yield group

    async def _settle(self, call: ToolCall) -> None:
        invocation = Invocation(call, call.arguments, lambda text: self._events.post_part(ToolProgress(call.id, text)))
        try:
            result = await self._run(await self._gate(invocation), invocation)
        except Exception as error:
            result = invocation.result(f"{call.name}: {explain(error)}", is_error=True)
        self._history.add_result(result)

    async def _gate(self, invocation: Invocation) -> Tool:
        """The tool to run, once the guards and the user have passed the final arguments."""
        tool = self._tools.get(invocation.call.name)
        if tool is None:
            raise ToolError(f"this tool is not available; there are: {', '.join(self._tools) or 'none'}")
        if invocation.call.malformed is not None:
            raise ToolError(f"the arguments are not a valid JSON object; expected {shape(tool.spec.schema)}")
        invocation.arguments = conform(tool.spec, invocation.arguments)
        for guard in self._guards:
            await guard.review(invocation)
            invocation.arguments = conform(tool.spec, invocation.arguments)
        await self._approvals.obtain(invocation, tool)
        for guard in self._guards:
            await guard.before_tool(invocation, tool)
        await trio.lowlevel.checkpoint_if_cancelled()
        return tool

    async def _run(self, tool: Tool, invocation: Invocation) -> ToolResult:
        self._events.post_part(ToolStarted(invocation.call))
        try:
            return await tool.run(invocation)
        except trio.Cancelled:
            text = f"{invocation.salvage}\n\n[interrupted before it finished]".lstrip()
            self._history.add_result(invocation.result(text, is_error=True))
            raise
