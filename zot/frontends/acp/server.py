"""The protocol's methods, over stdin and stdout. An editor may hold many sessions in one process."""

import os
from contextlib import aclosing, suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import trio
from attrs import evolve, frozen

from actors.failures import Failure, Refused, explain
from actors.mailbox import open_nursery
from zot import __version__
from zot.config.options import Options
from zot.desk import open_desk
from zot.fields import get, text_at
from zot.frontends import stdio
from zot.frontends.acp.dialog import Editor, EditorDialog
from zot.frontends.acp.prompts import read_servers
from zot.frontends.acp.thread import Thread
from zot.frontends.outlet import Outlet
from zot.jsonrpc import INVALID_REQUEST, Frame, Id, Method, Peer, RpcError, error_frame, frame
from zot.sessions import store
from zot.sessions.export import delete_session
from zot.sessions.listing import Listed, list_sessions

VERSION = 1
NOT_FOUND = -32002
MAX_LINE = MAX_UNSENT = 64 << 20
PAGE = 100  # sessions
FAREWELL = 2.0  # seconds for the last words to be read
ABILITIES = {
    "loadSession": True,
    "promptCapabilities": {"image": True, "embeddedContext": True},
    "mcpCapabilities": {"http": True, "sse": True},
    "sessionCapabilities": {"list": {}, "resume": {}, "close": {}, "delete": {}},
}


@frozen
class _Held:
    thread: Thread
    life: trio.CancelScope
    known: trio.Event  # to the editor
    closed: trio.Event


class _Server:
    def __init__(self, options: Options, outlet: Outlet, nursery: trio.Nursery) -> None:
        self._options, self._outlet, self._nursery = options, outlet, nursery
        self._held: dict[str, _Held] = {}
        self._listed: dict[str, list[Listed]] = {}  # the last list, under its folder
        self._swapping = trio.StrictFIFOLock()  # or a session that is loaded twice at once would fork
        methods: dict[str, Method] = {
            "initialize": self._initialize,
            "authenticate": self._authenticate,
            "session/new": self._new,
            "session/load": partial(self._load, replay=True),
            "session/resume": partial(self._load, replay=False),
            "session/list": self._list,
            "session/close": self._close,
            "session/delete": self._delete,
            "session/prompt": lambda params: self._thread(params).prompt(get(params, "prompt", list[object]())),
            "session/set_mode": self._set_mode,
            "session/set_config_option": self._set_option,
        }
        notifications = {"session/cancel": self._cancel, "$/cancel_request": self._cancel_request}
        self._editor = Editor(outlet, Peer(nursery, self._send, methods, notifications, self._withdraw))

    async def read(self) -> None:
        async with aclosing(stdio.read_lines(MAX_LINE)) as lines:
            async for line in lines:
                await self._outlet.drain(to=MAX_UNSENT)
                try:
                    if line is None:
                        raise RpcError(INVALID_REQUEST, f"skipped a line of more than {MAX_LINE >> 20} MiB")
                    if line.strip():
                        await self._editor.peer.receive(line)
                except RpcError as error:
                    self._outlet.send(error_frame(None, error))

    async def _send(self, message: Frame) -> None:
        self._outlet.send(message)

    def _withdraw(self, id: Id) -> None:
        self._outlet.send(frame("$/cancel_request", {"requestId": id}))

    def _cancel_request(self, params: Frame) -> None:
        self._editor.peer.cancel(params.get("requestId"))

    def _cancel(self, params: Frame) -> None:
        if held := self._held.get(get(params, "sessionId", "")):
            held.thread.cancel()

    async def _initialize(self, params: Frame) -> Frame:
        self._editor.abilities = params.get("clientCapabilities")  # in Lua, an empty object is a list
        self._editor.name = text_at(params, "clientInfo", "name")
        login: Frame = {"id": "login", "name": "Log in", "description": "Run `zot auth login` in a terminal"}
        if self._editor.can("auth", "terminal"):
            login |= {"type": "terminal", "args": ["--login"]}
        about = {"agentInfo": {"name": "zot", "version": __version__}, "authMethods": [login]}
        return {"protocolVersion": VERSION, "agentCapabilities": ABILITIES, **about}

    async def _authenticate(self, _: Frame) -> Frame:
        """Credentials are read as each session opens, which will tell whether there are any now."""
        return {}

    async def _new(self, params: Frame) -> Frame:
        held = await self._open("", self._options_for(params))
        held.known.set()
        return {"sessionId": held.thread.id, **held.thread.settings}

    async def _load(self, params: Frame, replay: bool) -> Frame:
        id, options = get(params, "sessionId", ""), self._options_for(params)
        async with self._swapping:
            if not (held := self._held.get(id)):
                held = await self._open(id, evolve(options, session=self._find(id, options.cwd)))
            elif file := held.thread.file:  # without one, closing it would be the end of it
                options = evolve(options, session=file, **held.thread.desk.precautions)
                await self._let_go(id)
                held = await self._open(id, options)
        try:
            if replay:
                await held.thread.replay()
        finally:
            held.known.set()
        return held.thread.settings

    async def _list(self, params: Frame) -> Frame:
        cwd, start = get(params, "cwd", ""), int(get(params, "cursor", "0"))
        if not start or cwd not in self._listed:  # later pages are of the same list, whatever has changed since
            found = await trio.to_thread.run_sync(list_sessions, self._options.store, Path(cwd) if cwd else None)
            self._listed = {cwd: [session for session in found if session.id and os.path.isabs(session.cwd)]}
        found = self._listed[cwd]
        listed = [
            {
                "sessionId": session.id,
                "cwd": session.cwd,
                "title": session.name,
                "updatedAt": datetime.fromtimestamp(session.modified, UTC).isoformat(),
            }
            for session in found[start : start + PAGE]
        ]
        return {"sessions": listed, **({"nextCursor": str(start + PAGE)} if start + PAGE < len(found) else {})}

    async def _close(self, params: Frame) -> Frame:
        async with self._swapping:
            await self._let_go(get(params, "sessionId", ""))
        return {}

    async def _delete(self, params: Frame) -> Frame:
        await self._close(params)
        with suppress(RpcError):  # what is gone already needs no deleting
            delete_session(self._find(get(params, "sessionId", ""), self._options.cwd))
        return {}

    async def _set_mode(self, params: Frame) -> Frame:
        await self._thread(params).select("mode", get(params, "modeId", ""))
        return {}

    async def _set_option(self, params: Frame) -> Frame:
        thread = self._thread(params)
        await thread.select(get(params, "configId", ""), get(params, "value", ""))
        return {"configOptions": thread.settings["configOptions"]}

    def _thread(self, params: Frame) -> Thread:
        if (id := get(params, "sessionId", "")) not in self._held:
            raise RpcError(NOT_FOUND, f"no session {id!r} is open")
        return self._held[id].thread

    def _find(self, id: str, cwd: Path) -> Path:
        """By its whole id: the start of one, which the command line takes, must not delete a session here."""
        try:
            path = store.find(self._options.store, cwd, id)
            if not (head := store.read_head(path)) or head.meta.get("id") != id:
                raise Refused(f"no session has the id {id!r}")
        except Failure as error:
            raise RpcError(NOT_FOUND, str(error)) from None
        return path

    def _options_for(self, params: Frame) -> Options:
        if not os.path.isabs(cwd := get(params, "cwd", "")):
            raise ValueError("cwd must be an absolute path")
        return evolve(self._options, cwd=cwd, mcp_servers=read_servers(params))

    async def _open(self, id: str, options: Options) -> _Held:
        held = await self._nursery.start(self._hold, id, options)
        assert isinstance(held, _Held)
        return held

    async def _hold(self, id: str, options: Options, task_status: trio.TaskStatus[_Held]) -> None:
        dialog, closed, held = EditorDialog(self._editor), trio.Event(), None
        try:
            async with open_desk(options, dialog) as desk:
                with desk.session.agent.watch() as watch, trio.CancelScope() as life:
                    thread = Thread(id or desk.session.id, self._editor, desk, dialog, watch)
                    held = self._held[thread.id] = _Held(thread, life, trio.Event(), closed)
                    task_status.started(held)
                    await held.known.wait()
                    await thread.run()
        except Exception as error:
            if held is None:
                raise
            stdio.say(f"session {held.thread.id}: {explain(error)}")  # the others go on
            self._held.pop(held.thread.id, None)
        finally:
            closed.set()

    async def _let_go(self, id: str) -> None:
        if held := self._held.pop(id, None):
            with trio.CancelScope(shield=True):
                await held.thread.wind_up()
                held.life.cancel()
                await held.closed.wait()


async def serve(options: Options) -> int:
    """Until stdin ends or a signal comes. Either aborts all work, and stores it. Return the exit status."""
    outlet, status = Outlet(), 0

    async def listen() -> None:
        nonlocal status
        status = -await anext(signals)
        work.cancel_scope.cancel()

    with stdio.ending_signals() as signals:
        async with open_nursery() as nursery:
            nursery.start_soon(outlet.run)
            async with open_nursery() as work:
                work.start_soon(listen)
                await _Server(options, outlet, work).read()
                work.cancel_scope.cancel()
            with trio.move_on_after(FAREWELL):
                await outlet.drain()
            nursery.cancel_scope.cancel()
    return status
