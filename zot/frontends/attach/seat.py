"""The seat at the far end of a socket. It connects again by itself, and catches up from a snapshot."""

import itertools
import math
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path

import trio
from attrs import evolve

from actors.commands import Abort, Answer, Command, Prompt, Withdraw
from actors.failures import Failure, Refused
from actors.mailbox import open_nursery, receive_batch
from zot.config.options import Options
from zot.config.settings import Settings, load_settings
from zot.dialog import Dialog, Dismissed, Slash
from zot.frontends.attach import frames
from zot.frontends.attach.relay import relay
from zot.frontends.attach.socket import Socket, Target, Unreachable, connect
from zot.frontends.seat import Seat, Viewer
from zot.frontends.state import STREAMING
from zot.frontends.wire import Frame
from zot.tools.workspace import Workspace

PAUSES = (0.2, 0.5, 1, 2, 5)  # seconds before each try to connect again; the last goes on
MAX_HISTORY = 16 << 20  # bytes of a conversation that are fetched, from its end
LOST = "the connection to the server is lost"


@asynccontextmanager
async def open_remote_seat(options: Options, target: Target, dialog: Dialog) -> AsyncIterator[Seat]:
    """Raises a `Failure` if the server cannot be reached, or turns this client away."""
    with closing(Workspace(options.cwd, {})) as scratch:
        async with open_nursery() as nursery:
            seat = RemoteSeat(options, target, scratch, nursery)
            nursery.start_soon(seat._stay_connected)
            await seat._joined.wait()
            yield seat
            nursery.cancel_scope.cancel()


class RemoteSeat(Seat):
    def __init__(self, options: Options, target: Target, scratch: Workspace, nursery: trio.Nursery) -> None:
        self._settings = load_settings(options.home)
        self._target, self._scratch, self._nursery = target, scratch, nursery
        self._socket: Socket | None = None
        self._ids = map(str, itertools.count(1))
        self._asked: dict[str, trio.MemorySendChannel[Frame]] = {}  # where the frames for each request go
        self._arrive, self._arrived = trio.open_memory_channel[Frame](1_000)
        self._commands: dict[str, Slash] = {}
        self._unheard: dict[str, Frame] = {}  # the prompts from here that the server has only queued, by their ids
        self._in_doubt: list[str] = []  # those of them that are older than the connection
        self._snapshots, self._joined = 0, trio.Event()
        self._stored = True  # whether the session has had a prompt, without which the server does not keep it

    @property
    def settings(self) -> Settings:
        return self._settings

    async def follow(self, viewer: Viewer) -> None:
        while batch := await receive_batch(self._arrived):
            event = None
            for frame in batch:
                if frame["type"] == "snapshot":
                    viewer.join(frames.to_state(frame["state"]), list(map(frames.to_message, frame["messages"])))
                    viewer.show(frames.catching_up(frame))
                elif frame["type"] == "state":
                    viewer.show([], frames.to_state(frame))
                elif event := frames.to_event(frame):
                    viewer.show([event])
            if isinstance(event, STREAMING):
                await viewer.rest()

    async def send(self, command: Command) -> None:
        match command:
            case Prompt(text, images, steer):
                sent = [{"mime_type": image.mime_type, "data": image.data} for image in images]
                fields = {"message": text, "images": sent, "prompt_id": command.id, "again": command.again}
                self._unheard[command.id] = {"prompt_id": command.id, "message": text, "steer": steer}
                try:
                    await self._ask({"type": "steer" if steer else "prompt", **fields, "wait": False})
                except BaseException:  # the terminal still has it
                    self._unheard.pop(command.id, None)
                    raise
            case Withdraw(id):
                await self._ask({"type": "withdraw", "prompt_id": id})
            case Abort():
                await self._ask({"type": "abort", "all": command.everything})
            case Answer(id, choice):
                await self._ask({"type": "answer", "approval_id": id, "choice": choice})
            case _:
                raise Refused(f"{type(command).__name__} cannot be sent to a server")

    def commands(self) -> Mapping[str, Slash]:
        return self._commands

    async def perform(self, dialog: Dialog, line: str) -> None:
        await self._ask({"type": "command", "line": line, "panels": dialog.has_panels}, dialog)
        self._nursery.start_soon(self._list_commands)

    async def press(self, panel: str, key: str, text: str) -> None:
        with suppress(Failure):
            await self._ask({"type": "press", "panel_id": panel, "key": key, "text": text})

    def scratch_file(self, name: str) -> Path:
        return self._scratch.scratch_file(name)

    def way_back(self) -> str:
        return f"zot attach {self._target.origin} --resume={self._target.session_id[:8]}" * self._stored

    async def _ask(self, request: Frame, dialog: Dialog | None = None) -> Frame:
        """The data of the response. What the command has to say or ask meanwhile goes to `dialog`."""
        id = next(self._ids)
        self._asked[id], answers = trio.open_memory_channel[Frame](math.inf)
        try:
            await self._put({**request, "id": id})
            response = await relay(answers, dialog, self._put)
        except trio.Cancelled:
            self._nursery.start_soon(self._try_to_put, {"type": "cancel", "request": id})
            raise
        finally:
            del self._asked[id]
        if not response["success"]:
            raise Dismissed if response["error"] == str(Dismissed()) else Refused(response["error"])
        return dict(response.get("data", {}))

    async def _put(self, frame: Frame) -> None:
        if not (self._socket and await self._socket.send(frame)):
            raise Refused(LOST)

    async def _try_to_put(self, frame: Frame) -> None:
        with suppress(Refused):
            await self._put(frame)

    async def _list_commands(self) -> None:
        with suppress(Failure):  # a guest has none
            listed = (await self._ask({"type": "get_commands"}))["commands"]
            commands = [frames.to_value(Slash, one | {"run": partial(self._run, one["name"])}) for one in listed]
            self._commands = {name: command for command in commands for name in (command.name, *command.aliases)}

    async def _run(self, name: str, dialog: Dialog, words: str) -> None:
        await self.perform(dialog, f"/{name} {words}")

    async def _stay_connected(self) -> None:
        with self._arrive:
            while True:
                joined = self._snapshots
                for pause in itertools.chain(PAUSES, itertools.repeat(PAUSES[-1])):
                    await self._listen()
                    if self._snapshots > joined:
                        break
                    await trio.sleep(pause)
                note = {"extension": "attach", "level": "warn", "message": f"{LOST}; trying again"}
                await self._arrive.send({"type": "ext_notify", **note})
                await trio.sleep(PAUSES[0])  # a server that is ending may still take a connection, and never answer

    async def _listen(self) -> None:
        """Until the connection is lost."""
        self._in_doubt = list(self._unheard)
        try:
            async with connect(self._target) as socket:
                await socket.send({"type": "follow", "max_bytes": MAX_HISTORY})
                while (frame := await socket.receive())["type"] != "snapshot":
                    pass  # it is not in the form for screens, and the snapshot will have what it tells
                if "habits" not in frame["state"]:
                    raise Failure(f"the zot at {self._target.origin} is too old for this one; upgrade it")
                self._socket = socket
                while True:
                    await self._route(frame)
                    frame = await socket.receive()
        except Unreachable:
            if not self._snapshots:
                raise
        except Failure:
            if self._stored:
                raise
            self._target, self._stored = self._target.at(""), True  # a new one is as good; try that once
        self._socket = None
        for waiting in self._asked.values():
            waiting.send_nowait({"type": "response", "success": False, "error": LOST})

    async def _route(self, frame: Frame) -> None:
        if frame["type"] != "response" and "request" not in frame:
            await self._arrive.send(frame)
        elif waiting := self._asked.get(frame.get("request") or frame.get("id", "")):
            waiting.send_nowait(frame)
        match frame["type"]:
            case "user_message" | "withdrawn" | "done":
                self._stored |= frame["type"] == "user_message"
                self._unheard.pop(frame["prompt_id"], None)
            case "state":
                self._target = evolve(self._target, habits=frame["habits"])
            case "snapshot":
                await self._give_back(frame)
                if frame["state"]["session_id"] != self._target.session_id:
                    self._unheard.clear()  # they wait in the session that was left
                self._stored = bool(frame["messages"])
                self._target = evolve(self._target.at(frame["state"]["session_id"]), habits=frame["state"]["habits"])
                self._nursery.start_soon(self._list_commands)
                self._snapshots += 1
                self._joined.set()

    async def _give_back(self, snapshot: Frame) -> None:
        """A queue does not outlive its server, so what waited there returns to the editor."""
        state = snapshot["state"]
        known = {*snapshot["prompt_ids"], *(work["prompt_id"] for work in (state["running"], *state["queued"]) if work)}
        while self._in_doubt:  # the latest first, as each goes before the last
            if (id := self._in_doubt.pop()) not in known and id in self._unheard:
                await self._arrive.send({"type": "withdrawn", **self._unheard.pop(id)})
