"""The desk holds the session that a person has open, and swaps it for another. Its front ends follow along."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import trio
from attrs import define, evolve, field

from actors.broadcast import Watch
from actors.commands import Abort
from actors.mailbox import open_nursery
from zot.config.options import Options
from zot.dialog import Dialog
from zot.parts import Part
from zot.runtime import Session, open_session

Opener = Callable[[Options], AbstractAsyncContextManager[Session]]


def precautions_of(session: Session) -> dict[str, Any]:
    """As options."""
    jail, asks = session.site.workspace.jail, session.agent.snapshot().confirm
    return ({"jail": True, "jail_network": jail.network} if jail else {}) | ({"confirm": True} if asks else {})


async def _nothing(path: Path) -> None:
    pass


@define
class _Stay:
    """The desk's time with one session."""

    leave: trio.Event = field(factory=trio.Event)
    watches: set[Watch] = field(factory=set)


class Desk:
    session: Session

    def __init__(self, options: Options, opener: Opener, nursery: trio.Nursery) -> None:
        self.options = options  # as given, with the changes that led to the session that is open
        self.nursery = nursery  # for work that lasts as long as the desk
        self.visits = 0  # how many sessions it has moved to
        self.release: Callable[[Path], Awaitable[None]] = _nothing  # a host lets go of an idle session, or refuses
        self._opener = opener
        self._parts: list[Part] = []
        self._stay = _Stay()
        self._switching = trio.Lock()

    @property
    def precautions(self) -> dict[str, Any]:
        """Those that are in force pass to the next session. Those that were lifted come back with it."""
        return precautions_of(self.session)

    def add(self, part: Part) -> None:
        """Give `part` to this session and to every later one, for as long as the desk has it."""
        self._parts.append(part)
        self.session.site.parts.append(part)

    @contextmanager
    def watch(self, *, patient: bool = True) -> Iterator[Watch]:
        """The session's events. They end once the desk has left it: then `session` is the next, if there is one."""
        watches = self._stay.watches
        with self.session.agent.watch(patient=patient) as watch:
            watches.add(watch)
            try:
                yield watch
            finally:
                watches.remove(watch)

    async def switch(self, *, same_model: bool = False, **changes: Any) -> None:
        """Open a session with changed options: a new one, unless they name one. If that fails, the old one stays.

        It goes on with the model in use, but for a stored session, which has its own unless a flag overrules that.
        """
        async with self._switching:
            old, stay = self.session, self._stay
            options = evolve(self.options, session=None, resume=False, cwd=old.cwd, agent=old.given.agent)
            options = evolve(options, **{"overrule": same_model, **changes})
            stored, named = options.session is not None or options.resume, options.provider or options.model
            own_model = "agent" in changes or (stored and not (same_model or named))
            await self._open(evolve(options, **({} if own_model else self._chosen()), **self.precautions))
            if self.session is not old:
                self.options, old.site.replaced = options, True
                stay.leave.set()

    async def wait_settled(self) -> None:
        """Until no other session is being opened."""
        async with self._switching:
            pass

    async def interrupt(self) -> None:
        """End the agent's work, and wait until it has."""
        await self.session.agent.send(Abort(everything=True))
        await self.session.agent.wait_idle()

    def _chosen(self) -> dict[str, Any]:
        """Flags and settings name the model until another is chosen. `--context-window` was for their provider."""
        now, first = self.session.agent.snapshot(), self.session.site.options.first_choice[0]
        chosen: dict[str, Any] = {"reasoning": now.reasoning}
        if (table := self.session.models.table_of(now.model)) or now.model.key != first.key:
            chosen |= {"provider": now.model.provider, "model": table or now.model.id, "base_url": now.model.base_url}
        return chosen if now.model.provider == first.provider else {**chosen, "context_window": None}

    async def _open(self, options: Options) -> None:
        session = await self.nursery.start(self._hold, options, stay := _Stay())
        assert isinstance(session, Session)
        session.site.parts += self._parts
        if self.visits and session is self.session:  # a host gave back the live one, so the watches go on
            stay.leave.set()
        else:
            self.session, self._stay, self.visits = session, stay, self.visits + 1

    async def _hold(self, options: Options, stay: _Stay, task_status: trio.TaskStatus[Session]) -> None:
        parts: list[Part] = []
        try:
            async with self._opener(options) as session:
                parts = session.site.parts
                task_status.started(session)
                await stay.leave.wait()
        finally:  # the session may live on, if others have it open too
            for part in set(self._parts) & set(parts):
                parts.remove(part)
            for watch in stay.watches:
                watch.close()


@asynccontextmanager
async def open_desk(options: Options, dialog: Dialog, opener: Opener | None = None) -> AsyncIterator[Desk]:
    """Raises a `Failure` if the first session cannot start. With an `opener`, sessions come from there."""
    async with open_nursery() as nursery:
        desk = Desk(options, opener or partial(open_session, dialog=dialog), nursery)
        await desk._open(options)
        yield desk
        nursery.cancel_scope.cancel()
