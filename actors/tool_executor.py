"""The actor that runs a step's tool calls, each through the one gate.

Neighbouring read-only calls overlap; all others run in the model's order. Nothing runs until all that came
before it is on disk.
"""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import AsyncExitStack

import trio
from attrs import evolve

from actors import tokens
from actors.approvals import Approvals
from actors.arguments import conform, shape
from actors.broadcast import Broadcast
from actors.events import ToolProgress, ToolStarted
from actors.failures import ToolError, explain
from actors.history import History
from actors.mailbox import Mailbox, open_nursery
from actors.messages import Image, Text, ToolCall, ToolResult
from actors.ports import Guard, Invocation, Kit, Tool
from actors.session_writer import SessionWriter
from actors.summary import clip
from actors.values import frozen

MAX_OVERLAP = 8
KEPT_PROGRESS = 32_768  # characters
RESULT_SHARE = 0.2  # of the window; a larger result would be compacted away before the model had seen it
TOO_LARGE = "\n\n[The middle of this was cut to fit your context window. Ask for smaller parts.]"


@frozen
class ToolOrder:
    calls: Sequence[ToolCall]
    kit: Kit
    window: int


class ToolExecutor:
    def __init__(self, approvals: Approvals, history: History, writer: SessionWriter, events: Broadcast) -> None:
        self._tools: dict[str, Tool] = {}
        self._guards: Sequence[Guard] = ()
        self._approvals = approvals
        self._history, self._writer, self._events = history, writer, events
        self.mailbox = Mailbox[ToolOrder]()

    async def run(self) -> None:
        await self.mailbox.serve(self._execute)

    async def _execute(self, order: ToolOrder) -> None:
        """A call that began has a result when this ends, however it ends. The others are the sender's to close."""
        self._tools, self._guards = {tool.spec.name: tool for tool in order.kit.tools}, order.kit.guards
        for group in self._groups(order.calls):
            await self._events.drain()
            await self._writer.flush()
            if len(group) == 1:
                await self._settle(group[0], order.window)
            else:
                async with open_nursery() as nursery:
                    for call in group[1:]:
                        nursery.start_soon(self._settle, call, order.window)
                    await self._settle(group[0], order.window)

    def _groups(self, calls: Sequence[ToolCall]) -> Iterator[list[ToolCall]]:
        readers = {name for name, tool in self._tools.items() if tool.read_only}
        for read_only, run in itertools.groupby(calls, lambda call: call.name in readers):
            while group := list(itertools.islice(run, MAX_OVERLAP if read_only else 1)):
                yield group

    async def _settle(self, call: ToolCall, window: int) -> None:
        invocation = Invocation(call, call.arguments, _Progress(call.id, self._events).post)
        async with AsyncExitStack() as afterwards:
            try:
                tool = await self._gate(invocation)
                for guard in self._guards:
                    await guard.before_tool(invocation, tool)
                    afterwards.push_async_callback(guard.after_tool, invocation)
                await trio.lowlevel.checkpoint_if_cancelled()
                result = await self._run(tool, invocation)
            except Exception as error:
                result = invocation.result(f"{invocation.call.name}: {explain(error)}", is_error=True)
            self._history.add_result(_fitted(result, int(window * RESULT_SHARE)))

    async def _gate(self, invocation: Invocation) -> Tool:
        """The tool to run, once the guards and the user have passed the final arguments."""
        tool = self._tools.get(invocation.call.name)
        if tool is None:
            raise ToolError(f"this tool is not available; there are: {', '.join(self._tools) or 'none'}")
        if invocation.call.malformed is not None:
            raise ToolError(f"the arguments are not a valid JSON object; expected {shape(tool.spec.schema)}")
        invocation.arguments = conform(tool.spec, invocation.arguments)
        if (meant := tool.resolve(invocation)) is not tool:
            tool, invocation.arguments = meant, conform(meant.spec, invocation.arguments)
            invocation.call = evolve(invocation.call, name=tool.spec.name, arguments=invocation.arguments)
        invocation.external = tool.external
        for guard in self._guards:
            await guard.review(invocation)
            invocation.arguments = conform(tool.spec, invocation.arguments)
        await self._approvals.obtain(invocation, tool)
        return tool

    async def _run(self, tool: Tool, invocation: Invocation) -> ToolResult:
        self._events.post_part(ToolStarted(invocation.call))
        try:
            return await tool.run(invocation)
        except BaseException as error:
            if not isinstance(error, Exception):  # a cancellation, which a tool's own nursery may have grouped
                text = f"{invocation.salvage}\n\n[interrupted before it finished]".lstrip()
                self._history.add_result(invocation.result(text, is_error=True))
            raise


class _Progress:
    """Posts one call's output. A command may run for days, so only the latest is kept for readers who join late."""

    def __init__(self, call_id: str, events: Broadcast) -> None:
        self._call_id, self._events, self._kept = call_id, events, 0

    def post(self, text: str) -> None:
        self._events.post_part(ToolProgress(self._call_id, text))
        self._kept += len(text)
        if self._kept > 2 * KEPT_PROGRESS:
            others, texts = [], []
            for event in self._events.unfinished:
                if isinstance(event, ToolProgress) and event.call_id == self._call_id:
                    texts.append(event.text)
                else:
                    others.append(event)
            self._events.unfinished[:] = [*others, ToolProgress(self._call_id, "".join(texts)[-KEPT_PROGRESS:])]
            self._kept = KEPT_PROGRESS


def _fitted(result: ToolResult, most: int) -> ToolResult:
    if (size := tokens.of_text(text := result.text)) <= most:
        return result
    images = (part for part in result.content if isinstance(part, Image))
    return evolve(result, content=(Text(clip(text, len(text) * most // size) + TOO_LARGE), *images))
