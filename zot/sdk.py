"""zot as a library. `zot.open` is for Trio programs, and `zot.ask` for plain scripts. See docs/sdk.md."""

from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import trio
from attrs import frozen

from actors.broadcast import Watch
from actors.commands import Abort, Compact, Prompt, Withdraw, Work
from actors.events import AssistantMessage, Compacted, Done, Event, Reason, Started, Withdrawn
from actors.failures import Failure, Refused
from actors.messages import Usage
from actors.ports import Guard, Tool
from zot.config.options import Options, StrPath
from zot.runtime import Session, open_session
from zot.tools.builtin import NAMES, no_such_tool
from zot.tools.read import load_image

Images = Sequence[StrPath | bytes]


@frozen
class Answer:
    text: str  # of the last reply that had any
    usage: Usage
    session_id: str


class Unfinished(Failure):
    """The work ended some other way than with the model's last word."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Events:
    """The events of one prompt, one by one, from `Started` to `Done`."""

    def __init__(self, watch: Watch, work: Work) -> None:
        self._watch, self._id = watch, work.id
        self._unread = deque[Event]()
        self._started = self.over = False

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self.over:
            if not self._unread:
                self._unread += await anext(self._watch)
            match event := self._unread.popleft():
                case Started(work) if work.id == self._id:
                    self._started = True
                case Withdrawn(work) if work.id == self._id:
                    self.over = True
                case Done(id) if id == self._id:
                    self.over = True
            if self._started or self.over:
                return event
        raise StopAsyncIteration


class Agent:
    """One conversation. Any number of tasks may use it at once; their prompts run in order."""

    def __init__(self, session: Session) -> None:
        self.session_id, self.session_file, self.cwd = session.id, session.path, session.cwd
        self.notices = session.notices
        self.send, self.watch, self.snapshot = session.agent.send, session.agent.watch, session.agent.snapshot
        self.wait_idle = session.agent.wait_idle

    @asynccontextmanager
    async def prompt(self, text: str, images: Images = ()) -> AsyncIterator[Events]:
        """Send a prompt and follow its events. Leaving before `Done` aborts it."""
        sources = [i if isinstance(i, bytes) else await trio.Path(self.cwd, i).read_bytes() for i in images]
        loaded = tuple([(await load_image(source))[0] for source in sources])
        async with self._follow(Prompt(text, loaded, origin="sdk")) as events:
            yield events

    async def ask(self, text: str, images: Images = ()) -> Answer:
        """Run a prompt to its end. Raise `Unfinished` if the model does not get there."""
        async with self.prompt(text, images) as events:
            return await self._outcome(events)

    async def compact(self, focus: str = "") -> Answer:
        """Summarise the older messages. The answer's text is the summary."""
        async with self._follow(Compact(focus)) as events:
            return await self._outcome(events, summary=True)

    async def steer(self, text: str) -> None:
        """Say something to the running turn, which hears it when its current step ends."""
        await self.send(Prompt(text, steer=True, origin="sdk"))

    async def abort(self) -> None:
        await self.send(Abort())

    @asynccontextmanager
    async def _follow(self, work: Work) -> AsyncIterator[Events]:
        with self.watch() as watch:
            events = Events(watch, work)
            try:
                await self.send(work)
                yield events
            finally:
                for command in () if events.over else (Withdraw(work.id), Abort(work.id)):
                    with trio.CancelScope(shield=True), suppress(Refused):
                        await self.send(command)

    async def _outcome(self, events: Events, summary: bool = False) -> Answer:
        text = ""
        async for event in events:
            match event:
                case AssistantMessage(message):
                    text = message.text or text
                case Compacted() if summary:
                    text = event.summary
                case Done(reason="end"):
                    return Answer(text, event.usage, self.session_id)
                case Done():
                    raise Unfinished(event.reason, event.error or "aborted")
        raise Unfinished("aborted", "withdrawn before it started")


@asynccontextmanager
async def open(
    *, extra_tools: Sequence[Tool] = (), guards: Sequence[Guard] = (), **options: Any
) -> AsyncIterator[Agent]:
    """Start an agent. `options` are the fields of `zot.config.options.Options`."""
    chosen = Options(**options)
    for name in set(chosen.tools or ()) - set(NAMES):
        raise Failure(no_such_tool(name))
    async with open_session(chosen, extra_tools, guards) as session:
        yield Agent(session)


def ask(prompt: str, images: Images = (), **options: Any) -> Answer:
    """Run one prompt in a new agent, and block until it is done. It takes the keywords of `open`."""

    async def main() -> Answer:
        async with open(**options) as agent:
            return await agent.ask(prompt, images)

    return trio.run(main, restrict_keyboard_interrupt_to_checkpoints=True)
