"""The actor between a Telegram chat and an agent: it runs each DM once, in order, and shows the chat what follows.

A DM is in the inbox before Telegram hears that it arrived. It is marked as begun before it has any effect, and it
leaves the inbox in the same write that stores its answer. So after a crash, a DM that was not begun runs, and one
that was is reported.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Literal, Protocol

import trio
from attrs import frozen

from actors.agent import Agent
from actors.broadcast import Watch
from actors.commands import Prompt
from actors.events import (
    CallDelta,
    Done,
    Event,
    Queued,
    ReasoningDelta,
    ReplyEnded,
    Snapshot,
    Started,
    TextDelta,
    Withdrawn,
)
from actors.failures import explain
from actors.mailbox import open_nursery

ORIGIN = "telegram"
MOVE_PAUSE = 0.05  # seconds; while the last session closes, each new watch ends at once
GATHER = 0.02  # seconds for which deltas gather, as the chat is drawn anew for each batch
Kind = Literal[
    "prompt",
    "command",  # waits its turn, like a prompt
    "aside",  # a command that runs at once, beside the turn
    "stop",
]


@frozen
class Attachment:
    id: str
    name: str


@frozen
class Dm:
    """One message, or the several that make an album or a long paste."""

    ids: tuple[int, ...]
    kind: Kind
    text: str
    files: tuple[Attachment, ...] = ()


class Inbox(Protocol):
    """The DMs that have had no answer. It outlives the process."""

    async def next(self, *, aside: bool) -> Dm:
        """Wait for the oldest DM that is an aside, or is not. It is not offered again while this bridge runs."""

    async def begin(self, dm: Dm) -> None: ...

    def settle(self, dm: Dm) -> None: ...

    def begun(self) -> Sequence[Dm]: ...

    def drop_waiting(self) -> int:
        """Forget all that `next` has yet to offer, but for stops, and return how many."""

    def together(self) -> AbstractContextManager[None]:
        """What is written inside, here and to the chat, is stored as one."""


class Chat(Protocol):
    """Nothing here waits: what cannot be delivered now is kept for later."""

    def join(self, snapshot: Snapshot) -> None: ...

    def see(self, events: Sequence[Event]) -> None: ...

    def leave(self) -> None: ...

    def tell(self, text: str, about: Dm | None = None) -> None: ...


class Host(Protocol):
    @property
    def agent(self) -> Agent:
        """That of the session which is open."""

    def watch(self) -> AbstractContextManager[Watch]:
        """Its events. They end when another session has been opened, though the old one may live on."""

    def enter(self) -> None:
        """The bridge now follows the open session."""

    async def prompt_for(self, dm: Dm) -> Prompt:
        """This may be slow, and is safe to do again."""

    async def perform(self, dm: Dm) -> None:
        """Run the command."""


class Bridge:
    _watch: Watch

    def __init__(self, inbox: Inbox, chat: Chat, host: Host) -> None:
        self._inbox, self._chat, self._host = inbox, chat, host
        self._watching = ExitStack()
        self._agent: Agent | None = None
        self._current: Dm | None = None  # the queue's head, once it has begun
        self._ours: set[str] = set()  # the prompts from the chat that the agent has yet to finish
        self._answering = False  # whether the running turn is one of them
        self._changed = trio.lowlevel.ParkingLot()
        self._scopes: set[trio.CancelScope] = set()

    async def run(self) -> None:
        """Until cancelled. The agent's work is left running, and the DMs that were begun are for `give_up`."""
        try:
            self._catch_up()
            async with open_nursery() as nursery:
                nursery.start_soon(self._follow)
                nursery.start_soon(self._serve_queue)
                while True:
                    nursery.start_soon(self._serve, await self._inbox.next(aside=True))
        finally:
            self._watching.close()
            self._chat.leave()

    def give_up(self, why: str) -> None:
        """Report the DMs that were begun and not answered. They never run again."""
        with self._inbox.together():
            for dm in self._inbox.begun():
                self._chat.tell(why, dm)
                self._inbox.settle(dm)

    def stop(self) -> None:
        """Clear the way for a `stop` DM, which then is first in the queue: all that came after it still runs."""
        for scope in self._scopes:
            scope.cancel()
        if dropped := self._inbox.drop_waiting():
            self._chat.tell(f"Dropped {dropped} waiting message{'s' * (dropped > 1)}.")

    # DMs

    async def _serve_queue(self) -> None:
        while True:
            await self._serve(await self._inbox.next(aside=False))
            self._current = None

    async def _serve(self, dm: Dm) -> None:
        complaint, scope = "", trio.CancelScope()
        if dm.kind != "stop":
            self._scopes.add(scope)
        try:
            with scope:
                await self._carry_out(dm)
        except Exception as error:
            complaint = explain(error)
        finally:
            self._scopes.discard(scope)
        if scope.cancelled_caught and (dm.kind == "aside" or not self._ours):  # a turn reports its own end
            complaint = "Cancelled."
        with self._inbox.together():
            if complaint:
                self._chat.tell(complaint, dm)
            self._inbox.settle(dm)

    async def _carry_out(self, dm: Dm) -> None:
        if dm.kind == "prompt":
            prompt = await self._host.prompt_for(dm)
            await self._begin(dm)
            await self._host.agent.send(prompt)
        else:
            if dm.kind == "command":
                await self._host.agent.wait_idle()
            await self._begin(dm)
            await self._host.perform(dm)
        self._catch_up()
        while self._ours and dm.kind != "aside":  # a command, too, may have sent a prompt
            await self._changed.park()

    async def _begin(self, dm: Dm) -> None:
        await self._inbox.begin(dm)
        self._catch_up()
        if dm.kind != "aside":
            self._current = dm

    # Events

    async def _follow(self) -> None:
        while True:
            watch = self._watch
            async for events in watch:
                self._see(events)
                if isinstance(events[-1], TextDelta | ReasoningDelta | CallDelta):
                    await trio.sleep(GATHER)
            if self._watch is watch:
                self._move()
                await trio.sleep(MOVE_PAUSE)

    def _catch_up(self) -> None:
        """Take in all that has happened, a change of session too."""
        if self._agent:
            self._see(self._watch.take())
        if self._agent is not self._host.agent:
            self._move()

    def _move(self) -> None:
        if self._ours:
            self._chat.tell("Another session was opened before this had its answer.", self._current)
        self._watching.close()
        self._chat.leave()
        self._ours, self._answering = set(), False
        self._changed.unpark_all()
        self._agent = self._host.agent
        self._watch = self._watching.enter_context(self._host.watch())
        self._host.enter()
        self._chat.join(self._agent.snapshot())

    def _see(self, events: Sequence[Event]) -> None:
        with self._inbox.together():
            self._chat.see(events)
            for event in events:
                if self._answers(event) and self._current:
                    self._inbox.settle(self._current)
        self._changed.unpark_all()

    def _answers(self, event: Event) -> bool:
        """Keep track of the chat's prompts, and say whether `event` gives one its answer."""
        match event:
            case Queued(Prompt(origin=origin, id=id, steer=False)) if origin == ORIGIN:
                self._ours.add(id)
            case Started(work):
                self._answering = isinstance(work, Prompt) and work.origin == ORIGIN
                if self._answering:
                    self._ours.add(work.id)
            case ReplyEnded("end"):
                return self._answering
            case Done(id) | Withdrawn(Prompt(id=id)) if id in self._ours:
                self._ours.remove(id)
                return True
        return False
