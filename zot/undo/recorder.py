"""The guard that takes checkpoints: as a prompt starts, and around each call that may change files.

Only a call that is about to run ever waits for one. A failed checkpoint is a notice, and the call runs anyway.
"""

import time
from collections.abc import Callable
from contextlib import suppress

import trio
from attrs import evolve

from actors.commands import Prompt, new_id
from actors.failures import Failure, explain
from actors.messages import Message
from actors.ports import Guard, Invocation, Tool
from zot.display import one_line, typed
from zot.parts import Site
from zot.tools.changes import Edit, Write
from zot.undo.leases import Lease
from zot.undo.ledger import Ledger
from zot.undo.pruning import prune
from zot.undo.store import Turn

PARTING = 2.0  # seconds for the last checkpoint; the next zot in this folder makes up for one that is cut short


def turn_id(prompt: Message) -> str:
    """A client may give prompts of different sessions one id. A fork's copy of a prompt is the same turn."""
    return ascii((prompt.meta.get("id"), prompt.time))


class Recorder(Guard):
    def __init__(self, site: Site, ledger: Ledger, nursery: trio.Nursery) -> None:
        self._site, self._ledger, self._nursery = site, ledger, nursery
        self._turn = Turn(new_id(), site.session_id, "", 0)
        self._calls: dict[int, tuple[Lease, bool]] = {}  # by invocation, with whether it changes just one file
        self._complaint = ""
        self._prompted = False
        self._starting = self._waiting = 0
        self._unsettled = False

    @property
    def holds_up(self) -> bool:
        """Whether a call waits for a prompt's checkpoint. The first one in a large folder takes seconds."""
        return bool(self._starting and self._waiting)

    async def before_prompt(self, prompt: Prompt) -> None:
        self._prompted = True
        if not prompt.steer and not all(tool.read_only for tool in self._site.tools()):
            self._nursery.start_soon(self._start)

    async def before_request(self, step: int) -> None:
        """By now the prompt is in the transcript. A retry has added none, and so goes on with the same turn."""
        if self._prompted:
            messages, self._prompted = self._site.agent.snapshot().messages, False
            if prompt := next((message for message in reversed(messages) if message.is_prompt), None):
                label = one_line(typed(prompt), 60) if self._site.session_file else ""
                self._turn = evolve(self._turn, id=turn_id(prompt), label=label.encode(errors="replace").decode())

    async def before_tool(self, invocation: Invocation, tool: Tool) -> None:
        if tool.read_only:
            return
        ledger, turn, lease, workspace = self._ledger, evolve(self._turn, time=time.time()), None, self._site.workspace
        locate = workspace.locate_existing if isinstance(tool, Edit) else workspace.locate
        place = locate(invocation.arguments["path"], writing=True) if isinstance(tool, Edit | Write) else None
        self._waiting += 1
        try:
            lease = Lease(ledger.folder)
            await ledger.do(ledger.begin, turn, lease, ledger.path_of(place) if place else None)
        except BaseException as error:
            if lease:
                lease.void()
            if not isinstance(error, Exception):
                raise
            if all(other.id != turn.id for other in ledger.missed):
                ledger.missed.append(turn)
            self._complain(error)
            self._unsettled = True
        else:
            self._calls[id(invocation)] = lease, place is not None
            self._nursery.start_soon(lease.keep_up)
        finally:
            self._waiting -= 1

    async def after_tool(self, invocation: Invocation) -> None:
        """The sooner this checkpoint comes, the less of the user's can slip into it. So a quick one is waited for."""
        if id(invocation) in self._calls:
            lease, one_file = self._calls.pop(id(invocation))
            lease.end()
            self._unsettled = True
            self._nursery.start_soon(self._settle, settled := trio.Event())
            if one_file or self._ledger.small:
                with trio.move_on_after(1):
                    await settled.wait()

    async def close(self) -> None:
        with trio.move_on_after(PARTING, shield=True) as parting, suppress(Failure):
            if self._unsettled:
                await self._ledger.do(self._ledger.settle)
        with trio.move_on_at(parting.deadline, shield=True):
            await self._ledger.leave()

    async def _start(self) -> None:
        self._starting += 1
        taken = await self._attempt(self._ledger.checkpoint)
        self._starting -= 1
        if taken:
            self._complaint = ""
            await self._attempt(lambda: prune(self._ledger))

    async def _settle(self, settled: trio.Event) -> None:
        await self._attempt(self._ledger.settle)
        settled.set()

    async def _attempt(self, work: Callable[[], None]) -> bool:
        try:
            await self._ledger.do(work)
        except Exception as error:
            self._complain(error)
            return False
        return True

    def _complain(self, error: Exception) -> None:
        if (complaint := explain(error)) != self._complaint:
            self._complaint = complaint
            self._site.notify(f"no checkpoint, so undo will miss changes: {complaint}")
