"""The agent: a mailbox that owns the prompt queue and the running turn's cancel scope.

Handling a command never waits, so an abort is heard whatever the turn or its readers are doing.
"""

from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, TypeGuard, assert_never

import trio
from attrs import evolve

from actors.broadcast import Watch
from actors.commands import (
    Abort,
    Answer,
    Clear,
    Command,
    Compact,
    Prompt,
    Rename,
    Rewind,
    SetConfirm,
    SetModel,
    SetReasoning,
    Tell,
    Withdraw,
    Work,
)
from actors.crew import Crew, Setup
from actors.events import (
    Cleared,
    Done,
    ModelChanged,
    Notice,
    PluginEvent,
    Queued,
    Reason,
    Renamed,
    Rewound,
    Snapshot,
    Started,
    Touched,
    Withdrawn,
)
from actors.failures import Halt, Refused, explain
from actors.mailbox import Mailbox, open_nursery
from actors.side_chat import SideChat
from actors.turn import converse
from actors.upkeep import Upkeep

if TYPE_CHECKING:
    from actors.child import Errand

BUSY = "agent is busy; wait for it to finish, or abort first"
MAX_QUEUED = 1_000
HOOK_PATIENCE = 30.0  # seconds for the guards' after_prompt


@asynccontextmanager
async def open_agent(setup: Setup) -> AsyncIterator[Agent]:
    """Run an agent and its helpers. Leaving, even by cancellation, aborts its work and waits until that is stored."""
    agent = Agent(setup)
    async with open_nursery() as nursery:
        nursery.start_soon(agent._run)
        try:
            yield agent
        finally:
            agent._mailbox.close()


class Agent:
    def __init__(self, setup: Setup) -> None:
        self._crew = Crew(setup)
        self._events = self._crew.events
        self._mailbox = Mailbox[Command]()
        self._queue: list[Work] = []
        self._running: Work | None = None
        self._ended: Done | None = None
        self._scope = trio.CancelScope()
        self._steerable = False
        self._level = setup.reasoning  # the crew gets it between turns
        self._idle = trio.lowlevel.ParkingLot()

    async def send(self, command: Command) -> None:
        """Return as soon as `command` is accepted. Raise a `Failure`, with nothing changed, if it is not."""
        await self._mailbox.ask(command)

    def watch(self, *, patient: bool = True) -> AbstractContextManager[Watch]:
        """Events from now on. A `patient` watch holds up the turn while it lags; any other is dropped."""
        return self._events.watch(patient)

    def snapshot(self) -> Snapshot:
        """The state now. Take it and start to `watch` with no await between, and nothing is missed or repeated."""
        crew = self._crew
        return Snapshot(
            model=crew.model.info,
            reasoning=self._level,
            messages=tuple(crew.history.shown),
            unfinished=tuple(self._events.unfinished),
            running=self._running,
            queued=tuple(self._queue),
            approvals=(crew.approvals.pending,) if crew.approvals.pending else (),
            total=crew.history.total,
            context=crew.history.tokens,
            preamble=crew.history.preamble,
            confirm=crew.approvals.required,
            title=crew.title,
            ended=self._ended,
        )

    def announce(self, event: Notice | Touched | PluginEvent) -> None:
        """Tell the watchers of something that happened beside the agent."""
        self._events.post(event)

    async def delegate(self, errand: Errand) -> None:
        """Run a child agent. This is for a tool, in its own call."""
        from actors.child import run_child

        await run_child(self._crew, errand)

    def side_chat(self) -> SideChat:
        return SideChat(self._crew)

    async def flush(self) -> None:
        """Return once the journal has all that has happened so far."""
        await self._crew.writer.flush()

    async def wait_idle(self) -> None:
        await trio.lowlevel.checkpoint()
        while self._running:
            await self._idle.park()

    async def _run(self) -> None:
        """Shielded, as the way out is through the mailbox: the turn ends first, then the helpers, the writer last."""
        crew = self._crew
        try:
            with trio.CancelScope(shield=True):
                async with open_nursery() as helpers:
                    for helper in (crew.writer, crew.executor, crew.compactor):
                        helpers.start_soon(helper.run)
                    async with open_nursery() as self._turns:
                        await self._mailbox.serve(self._handle)
                        self._abort(Abort(everything=True))
                    crew.executor.mailbox.close()
                    crew.compactor.mailbox.close()
                    crew.writer.close()
        finally:
            self._events.close()

    async def _handle(self, command: Command) -> None:
        crew = self._crew
        match command:
            case Prompt() | Compact():
                self._accept(command)
            case Withdraw(id):
                if not (found := self._take(lambda work: work.id == id)):
                    raise Refused("that prompt is not waiting")
                self._withdraw(found)
            case Abort():
                self._abort(command)
            case Answer():
                crew.approvals.answer(command)
            case Tell():
                crew.untold.append(command)
                if not self._running:
                    crew.tell()
            case Rename(title):
                crew.title = title
                crew.writer.record(Renamed(title))
                self._events.post(Renamed(title))
            case SetConfirm(required):
                crew.approvals.require(required)
                self._events.post(Touched())
            case Clear() | Rewind() | SetModel() if self._running:
                raise Refused(BUSY)
            case Clear():
                self._cut(0, Cleared())
            case Rewind(index):
                messages = crew.history.messages
                if not 0 <= index < len(messages) or not messages[index].is_prompt:
                    raise Refused("there is no prompt at that place in the conversation")
                self._cut(index, Rewound(messages[index]))
            case SetModel(provider, model):
                crew.use(crew.setup.find_model(provider, model))
                self._events.post(ModelChanged(crew.model.info, self._level))
            case SetReasoning(level):
                self._level = level
                crew.reasoning = crew.reasoning if self._running else level
                self._events.post(ModelChanged(crew.model.info, self._level))
            case _:
                assert_never(command)

    def _cut(self, keep: int, event: Cleared | Rewound) -> None:
        self._crew.history.restart(self._crew.history.messages[:keep])
        self._ended = None
        self._events.post(event)

    # The queue

    def _accept(self, work: Work) -> None:
        if _steers(work) and not self._steerable:
            work = evolve(work, steer=False)
        if not self._running:
            self._start(work)
        elif len(self._queue) >= MAX_QUEUED:
            raise Refused(f"{MAX_QUEUED} prompts are waiting already")
        elif any(work.id == other.id for other in (self._running, *self._queue)):
            raise Refused(f"a prompt with the id {work.id} is running or waiting")
        else:
            self._queue.append(work)
            self._events.post(Queued(work))

    def _take(self, chosen: Callable[[Work], bool]) -> list[Work]:
        taken = list(filter(chosen, self._queue))
        self._queue = [work for work in self._queue if not chosen(work)]
        return taken

    def _next_steer(self) -> Prompt | None:
        steer = next(filter(_steers, self._queue), None)
        if steer:
            self._queue.remove(steer)
        return steer

    def _withdraw(self, works: Sequence[Work]) -> None:
        self._events.post(*map(Withdrawn, works))

    def _abort(self, abort: Abort) -> None:
        if abort.everything:
            self._withdraw(self._take(lambda _: True))
        if self._running and abort.id in (None, self._running.id):
            self._steerable = False
            self._scope.cancel()

    # One piece of work

    def _start(self, work: Work) -> None:
        self._running, self._ended, self._steerable = work, None, isinstance(work, Prompt)
        self._scope = trio.CancelScope(relative_deadline=self._crew.setup.limits.seconds)
        self._events.post(Started(work))
        self._turns.start_soon(self._see_through, work)

    async def _see_through(self, work: Work) -> None:
        history = self._crew.history
        before = history.total
        reason, error = await self._attempt(work)
        self._steerable = False
        self._withdraw(self._take(_steers))  # words meant for a turn that stopped short must not start another
        try:
            await self._wind_up(work)
        except Exception as failure:
            reason, error = "error", explain(failure)
        self._running, self._crew.reasoning = None, self._level
        self._crew.tell()
        self._ended = Done(work.id, reason, error, history.total - before, history.total)
        self._events.post(self._ended)
        if self._queue:
            self._start(self._queue.pop(0))
        self._idle.unpark_all()

    async def _attempt(self, work: Work) -> tuple[Reason, str]:
        try:
            with self._scope:
                if isinstance(work, Prompt):
                    await converse(self._crew, work, self._next_steer)
                else:
                    await Upkeep(self._crew).compact(work.focus)
                return "end", ""
        except Exception as error:
            return error.reason if isinstance(error, Halt) else "error", explain(error)
        if trio.current_time() >= self._scope.deadline:
            return "max_time", f"max time ({self._crew.setup.limits.seconds:g} s) exceeded"
        return "aborted", ""

    async def _wind_up(self, work: Work) -> None:
        try:
            if isinstance(work, Prompt):
                with trio.move_on_after(HOOK_PATIENCE):
                    async with AsyncExitStack() as hooks:  # one that fails must not keep the others from running
                        for guard in reversed(self._crew.kit.guards):
                            hooks.push_async_callback(guard.after_prompt, work)
        finally:
            if not await self._crew.writer.sync():
                self._events.post(Notice("the disk is slow: the session is written, but not yet safe from a power cut"))


def _steers(work: Work) -> TypeGuard[Prompt]:
    return isinstance(work, Prompt) and work.steer
