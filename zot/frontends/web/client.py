"""One socket's client: the RPC protocol at a desk of its own, with the commands that a screen needs."""

import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import suppress

import trio
from attrs import evolve

from actors import events as e
from actors.broadcast import FellBehind
from actors.commands import new_id
from actors.failures import Refused, explain
from actors.messages import Message
from actors.summary import prompt_ids
from zot.desk import Desk
from zot.fields import get
from zot.frontends.rpc import LATER, Rpc
from zot.frontends.state import STREAMING, awaits_reply, backlog_of, state_of
from zot.frontends.web import frames
from zot.frontends.web.history import Paging, paging_in
from zot.frontends.web.library import Library
from zot.frontends.wire import Frame

PACE = 0.05  # seconds for which deltas gather
MAX_ERRANDS = 32
Handler = Callable[[Frame], Awaitable[Frame | None]]


class Client(Rpc):
    """All that it can do is chat. One who has the run of the machine is offered more."""

    origin = "web"

    def __init__(self, desk: Desk, library: Library, send: Callable[[Frame], None], nursery: trio.Nursery) -> None:
        super().__init__(send, token="", show_reasoning=False)
        self.desk, self._library, self._nursery = desk, library, nursery
        self._bare = desk.options.bare
        self._following, self._paging = False, Paging()
        self._past: Sequence[Message] = ()  # as in the latest snapshot, which a compaction leaves as it is
        self._joined = trio.Event()
        self._errands: dict[str, trio.CancelScope] = {}
        self._handlers |= {
            "follow": self._follow,
            "get_earlier": self._get_earlier,
            "open_session": self._open_session,
            "list_sessions": self.aside(library.list),
            "rename_session": library.rename,
            "move_session": library.move,
            "delete_session": library.delete,
            "get_models": self.aside(self._get_models),
            "cancel": self._cancel,
        }

    def offer(self, handlers: dict[str, Handler]) -> None:
        self._handlers |= handlers

    def aside(self, handler: Handler) -> Handler:
        """A command that may take long. It runs beside the others, and `cancel` ends it."""

        async def run(request: Frame, id: str) -> None:
            data, error = None, "cancelled"
            try:
                with self._errands[id]:
                    data, error = await handler(request), ""
            except Exception as failure:
                error = str(failure) if isinstance(failure, ValueError) else explain(failure)
            finally:
                del self._errands[id]
            await self.catch_up()
            self._respond(request, data, error or None)

        async def start(request: Frame) -> Frame:
            if (id := get(request, "id", "") or new_id()) in self._errands or len(self._errands) >= MAX_ERRANDS:
                raise Refused(f"a command with that id is running, or {MAX_ERRANDS} are")
            self._errands[id] = trio.CancelScope()
            self._nursery.start_soon(run, request, id)
            return LATER

        return start

    async def watch(self, drain: Callable[[], Awaitable[None]], task_status: trio.TaskStatus[None]) -> None:
        """Pass on the events of each session in turn. A follower that falls behind gets a new snapshot."""
        while True:
            with self.desk.watch(patient=False) as watch:
                self.join(self.desk.session, watch)
                self._visit = self.desk.visits
                if self._following:
                    self._send_snapshot()
                self._joined.set()
                self._joined = trio.Event()
                task_status.started()
                task_status = trio.TASK_STATUS_IGNORED
                try:
                    async for batch in watch:
                        self.forward(batch)
                        await drain()
                        if isinstance(batch[-1], STREAMING):
                            await trio.sleep(PACE)
                except FellBehind:
                    if not self._following:
                        raise
                    continue
            if self.desk.visits == self._visit:
                raise Refused("the session has closed")

    def forward(self, events: Iterable[e.Event]) -> None:
        super().forward(batch := list(_joined(events)))
        if self._following and not all(isinstance(event, STREAMING) for event in batch):
            self._send({"type": "state", **self._state(self._agent.snapshot())})

    async def catch_up(self) -> None:
        """Return once the client has been sent all that has happened, a change of session too."""
        while self._visit != self.desk.visits:
            await self._joined.wait()
        self.forward(self._watch.take())

    def _frames(self, event: e.Event) -> Iterable[Frame]:
        if not self._following:
            return super()._frames(event)
        more = {"awaits_reply": awaits_reply(self._agent.snapshot().messages)} if isinstance(event, e.Done) else {}
        return (frame | more if frame["type"] == "done" else frame for frame in frames.frames(event, self._session.id))

    async def _follow(self, request: Frame) -> None:
        self._paging = paging_in(request)
        self.forward(self._watch.take())
        self._following = True
        self._send_snapshot()

    async def _get_earlier(self, request: Frame) -> Frame:
        if not 0 <= (before := get(request, "before", 0)) <= len(self._past):
            raise Refused(f"before must be from 0 to {len(self._past)}")
        return paging_in(request).page(self._past, before)

    def _send_snapshot(self) -> None:
        now = self._agent.snapshot()
        self._past = now.messages
        backlog = [event for event in backlog_of(self._session, now) if not (self._bare and type(event) is e.Notice)]
        self._send(
            {
                "type": "snapshot",
                "state": self._state(now),
                **self._paging.page(now.messages, len(now.messages)),
                "prompt_ids": prompt_ids(now.messages),
                "ended": now.ended and {"reason": now.ended.reason, "error": now.ended.error},
                "awaits_reply": awaits_reply(now.messages),
                "backlog": [frame for event in _joined(backlog) for frame in self._frames(event)],
            }
        )

    def _state(self, now: e.Snapshot) -> Frame:
        state = state_of(self._session, now)
        state = evolve(state, cwd="", place="", agent="") if self._bare else state
        return frames.state_object(state) | {"habits": self._library.habits_of(self._session)}

    async def _get_state(self, request: Frame) -> Frame:
        return await super()._get_state(request) | ({"cwd": "", "session_file": None} if self._bare else {})

    async def _open_session(self, request: Frame) -> Frame:
        await self.desk.switch(**await self._library.wanted(request))
        await self.catch_up()
        return {"session_id": self._session.id}

    async def _cancel(self, request: Frame) -> None:
        with suppress(KeyError):  # it has just ended
            self._errands[get(request, "request", "")].cancel()


def _joined(events: Iterable[e.Event]) -> Iterator[e.Event]:
    """Each run of deltas as one."""
    for kind, run in itertools.groupby(events, type):
        if kind is e.TextDelta or kind is e.ReasoningDelta:
            yield kind("".join(delta.text for delta in run))  # type: ignore[union-attr]
        else:
            yield from run
