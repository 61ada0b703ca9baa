"""A child agent: one turn with a transcript of its own, inside a tool call of its parent.

It runs in the caller's task, so the parent's abort and time limit end it. Its calls pass the parent's guards and
approvals. Its spend is the parent's, and nothing else of it is stored.
"""

from collections.abc import Callable, Sequence

from attrs import evolve

from actors.broadcast import Broadcast
from actors.crew import Crew
from actors.events import Event, Spent
from actors.mailbox import open_nursery
from actors.messages import Message, Text
from actors.ports import Entry, Guard, Invocation, Kit, Model, Past, Surroundings, Tool
from actors.session_writer import SessionWriter
from actors.turn import take_steps
from actors.values import frozen


@frozen(kw_only=True)
class Errand:
    text: str
    name: str = "a child agent"  # for the user who is asked about its calls
    instructions: str  # they follow the parent's
    tools: Sequence[Tool]
    surroundings: Surroundings
    steps: int  # the parent's limit holds too
    hear: Callable[[Event], None]  # gets the child's events, which the parent's watchers do not
    model: Model | None = None  # if not the parent's


async def run_child(parent: Crew, errand: Errand) -> None:
    """Return when the child has said its last word, or raise the `Failure` that stopped it."""
    child = _Child(parent, errand)
    child.history.add_user(Message("user", (Text(errand.text),)))
    async with open_nursery() as helpers:
        helpers.start_soon(child.executor.run)
        helpers.start_soon(child.compactor.run)
        await take_steps(child, next_steer=lambda: None)
        helpers.cancel_scope.cancel()


class _Child(Crew):
    def __init__(self, parent: Crew, errand: Errand) -> None:
        self._parent = parent
        setup = evolve(
            parent.setup,
            model=errand.model or parent.model,
            reasoning=parent.reasoning,
            kit=Kit(
                f"{parent.kit.system}\n\n{errand.instructions}", errand.tools, (*parent.kit.guards, _Badge(errand.name))
            ),
            past=Past(),
            surroundings=errand.surroundings,
            limits=evolve(parent.setup.limits, steps=min(errand.steps, parent.setup.limits.steps)),
        )
        super().__init__(setup, _Ear(parent, errand.hear), _Till(parent), parent.approvals)
        if errand.model is None:
            self.window = parent.window

    def check_cost(self) -> None:
        self._parent.check_cost()


class _Badge(Guard):
    def __init__(self, name: str) -> None:
        self._name = name

    async def review(self, invocation: Invocation) -> None:
        invocation.asker = self._name


class _Ear(Broadcast):
    def __init__(self, parent: Crew, hear: Callable[[Event], None]) -> None:
        super().__init__()
        self._parent, self._hear = parent, hear

    def post(self, *events: Event) -> None:
        for event in events:
            self._hear(event)

    async def drain(self) -> None:
        await self._parent.events.drain()


class _Till(SessionWriter):
    """Passes on the spend at once, so that an abort loses none. A session that cannot be saved stops the child too."""

    def __init__(self, parent: Crew) -> None:
        self._parent = parent

    def record(self, *entries: Entry) -> None:
        for entry in entries:
            if isinstance(entry, Spent):
                self._parent.history.spend(entry.usage, auxiliary=True)

    async def flush(self) -> None:
        await self._parent.writer.flush()
