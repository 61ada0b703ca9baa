"""The live sessions. Any number of desks can have one open, and it outlives them for as long as it has work."""

import os
from collections import Counter
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager, nullcontext, suppress
from pathlib import Path

import trio
from attrs import evolve

from actors.broadcast import FellBehind
from actors.failures import Failure, Refused, explain
from actors.mailbox import open_nursery
from zot.config.options import Options
from zot.dialog import Dialog, Dismissed
from zot.frontends.web.habits import HabitFile, Habits, Unmet, set_tools, take_up
from zot.runtime import Session, open_session
from zot.sessions.store import chosen_file, read_head

LINGER, LINGER_IF_EMPTY = 300.0, 30.0  # seconds that an idle session waits for a viewer to come back
MAX_LIVE, MAX_LIVE_FOR_GUEST = 1_000, 20
GLANCE = 0.5  # seconds between looks at the habits of a session in which things happen
CHOICES = ("agent", "provider", "model", "base_url", "context_window", "reasoning")  # the options that a desk passes on


class _Nobody(Dialog):
    """A session is not any one viewer's, so what its parts would ask of their own accord goes unanswered."""

    origin = "web"

    async def say(self, text: str) -> None:
        pass

    async def show(self, text: str, syntax: str = "") -> None:
        pass

    async def pick(self, *_: object, **__: object) -> str:
        raise Dismissed

    async def ask(self, *_: object, **__: object) -> str:
        raise Dismissed

    def progress(self, label: str) -> AbstractContextManager[Callable[[int, int], None]]:
        return nullcontext(lambda done, total: None)


class Live:
    def __init__(self, session: Session, kept: Habits, unmet: Unmet) -> None:
        self.session, self.kept, self.unmet = session, kept, unmet
        self.holders = 1  # whoever opened it, from the start: or another could close it as a spare
        self.changed, self.closed = trio.Event(), trio.Event()
        self.life = trio.CancelScope()

    @property
    def in_use(self) -> bool:
        session = self.session
        return bool(self.holders or session.site.jobs.running or session.agent.snapshot().running)

    async def outlast_use(self) -> None:
        while True:
            self.changed = trio.Event()
            await self.session.agent.wait_idle()
            patience = LINGER if self.session.agent.snapshot().messages else LINGER_IF_EMPTY
            with trio.move_on_after(float("inf") if self.holders else patience) as wait:
                await self.changed.wait()
            if wait.cancelled_caught and not self.in_use:
                return


class Host:
    def __init__(self, given: Options, nursery: trio.Nursery) -> None:
        self._given, self._nursery, self.habits = given, nursery, HabitFile(given)
        self._live: dict[Path, Live] = {}
        self._opening: dict[Path, trio.Event] = {}
        self._counts = Counter[Path]()  # by store

    @asynccontextmanager
    async def hold(self, options: Options, habits: Habits | None = None) -> AsyncIterator[Session]:
        """An `Opener`. For a live session, only the options that name it count. A new one gets `habits`."""
        live = await self._take(options, habits)
        try:
            yield live.session
        finally:
            live.holders -= 1
            live.changed.set()

    def find(self, path: Path) -> Live | None:
        return self._live.get(_key(path))

    def of(self, store: Path) -> Iterator[Live]:
        return (live for live in self._live.values() if live.session.site.options.store == store)

    async def close(self, path: Path) -> None:
        """End the session if it is live. Refused if someone has it open."""
        if live := self.find(path):
            if live.holders:
                raise Refused("that session is open in a window or in Telegram; leave it there first")
            live.life.cancel()
            await live.closed.wait()

    async def release(self, path: Path) -> None:
        """Close the session if it only lingers, so that its file is free."""
        if (live := self.find(path)) and live.in_use:
            raise Refused("that session is at work, or open in another window")
        await self.close(path)

    async def _take(self, options: Options, habits: Habits | None) -> Live:
        """The caller is counted among its holders."""
        if (path := chosen_file(options)) is None:
            return await self._open(options, habits)
        key = _key(path)
        while (live := self._live.get(key)) is None or live.life.cancel_called:
            if not (change := live.closed if live else self._opening.get(key)):
                self._opening[key] = trio.Event()
                try:
                    return await self._open(evolve(options, session=path), habits)
                finally:
                    self._opening.pop(key).set()
            await change.wait()
        if live.session.site.options.bare != options.bare:  # or a guest would have the owner's tools
            raise Refused("that session is in use by another account")
        live.holders += 1
        return live

    async def _open(self, options: Options, habits: Habits | None) -> Live:
        most = MAX_LIVE_FOR_GUEST if options.bare else MAX_LIVE
        while self._counts[options.store] >= most:
            if not (spare := next((live for live in self.of(options.store) if not live.in_use), None)):
                raise Refused(f"{most} sessions are in use, which is the most; close some")
            spare.life.cancel()
            await spare.closed.wait()
        self._counts[options.store] += 1
        live: Live = await self._nursery.start(self._run, options, habits)
        return live

    async def _run(self, options: Options, habits: Habits | None, task_status: trio.TaskStatus[Live]) -> None:
        live = None
        try:
            async with self._session(options, habits) as opened, open_nursery() as nursery:
                assert opened.session.path
                self._live[key := _key(opened.session.path)] = live = opened
                task_status.started(live)
                nursery.start_soon(self._keep_up, key, live)
                try:
                    with live.life:
                        await live.outlast_use()
                finally:
                    live.life.cancel()  # from now on, whoever wants it waits until it has closed
                    nursery.cancel_scope.cancel()
                    self._note_habits(key, live)
        except Exception as error:
            if live is None:
                raise
            explain(error)  # which logs it: one session's bug must not end the others
        finally:
            self._counts[options.store] -= 1
            if live:
                del self._live[key]
                live.closed.set()

    @asynccontextmanager
    async def _session(self, options: Options, habits: Habits | None) -> AsyncIterator[Live]:
        """With the habits that it had. A stored one takes no agent or model from the session that a desk has left."""
        is_stored = options.session and read_head(Path(options.session))
        if is_stored and not options.overrule:
            options = evolve(options, **{name: getattr(self._given, name) for name in CHOICES})
        noted = self.habits.recall(Path(options.session)) if options.session and not options.bare else Habits()
        had = habits if habits and not is_stored else noted
        options = evolve(options, **had.precautions)
        agent = had.agent if had.agent and not options.overrule else options.agent
        unmet: list[str] = []
        async with AsyncExitStack() as stack:
            try:
                session = await stack.enter_async_context(open_session(evolve(options, agent=agent), dialog=_Nobody()))
            except Failure as error:
                if agent == options.agent:
                    raise
                session = await stack.enter_async_context(open_session(options, dialog=_Nobody()))
                session.site.notify(f"this session goes on without its agent, and with its tools off: {error}")
                set_tools(session, False)  # the agent's policy is gone with it
                unmet += ("agent", "tools_off", "model")
            unmet += await take_up(session, had)
            kept = noted if session.path == options.session else Habits()  # it may have gone on in a fork
            yield Live(session, kept, Unmet(unmet, had, self.habits.of(session)))

    async def _keep_up(self, key: Path, live: Live) -> None:
        while True:
            with suppress(FellBehind), live.session.agent.watch(patient=False) as watch:
                self._note_habits(key, live)
                async for _ in watch:
                    self._note_habits(key, live)
                    await trio.sleep(GLANCE)
                return

    def _note_habits(self, key: Path, live: Live) -> None:
        habits = live.unmet.over(self.habits.of(live.session))
        if not live.session.site.options.bare and habits != live.kept:
            live.kept = habits
            try:
                self.habits.keep(key, habits, self._live)
            except (Failure, OSError) as error:
                live.session.site.notify(f"once it has closed, this session may be less careful: {explain(error)}")


def _key(path: Path) -> Path:
    return Path(os.path.realpath(path))
