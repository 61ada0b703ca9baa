"""One extension, from its start to its end: its program, and what it has registered."""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol

import trio

from actors.extension_process import ExtensionProcess, Frame
from actors.failures import Failure, explain
from zot import __version__, fields
from zot.children import TERM_AFTER, Child, log_path, open_child
from zot.config.home import make_private_folder, save_private
from zot.extensions.manifest import INTERCEPTS, SEEN, Manifest
from zot.extensions.tools import ExtensionTool
from zot.text import json_line
from zot.tools.jobs import Jobs
from zot.tools.processes import find_program

MAX_FRAME = 4 << 20  # either way: extensions' readers have this limit too
MAX_REGISTERED = 500  # commands, and tools
EVENTS = ("session_start", "session_end", "turn_start", "assistant_message", "tool_call", "turn_end", "tool_result")


class Owner(Protocol):
    async def welcome(self) -> Frame:
        """The session's share of a `hello_ack`."""

    async def hear(self, extension: Extension, frame: Frame) -> None:
        """A frame that is no registration. Raise `ValueError` if it is no good."""

    def changed(self, extension: Extension) -> None:
        """It has registered something, or has ended."""

    def complain(self, text: str) -> None: ...


class Extension:
    def __init__(self, manifest: Manifest, home: Path, owner: Owner) -> None:
        self.manifest, self.name, self._owner = manifest, manifest.name, owner
        self.process = ExtensionProcess(self)
        self._log = log_path(home, "ext", self.name)
        self.commands: dict[str, str] = {}  # their descriptions
        self.tools: dict[str, ExtensionTool] = {}
        self.events: set[str] = set()
        self._subscribed: set[str] = set()
        self._cancels = self._was_ready = False
        self._stopping = trio.CancelScope()
        self._private = manifest.state(home)
        self._remembered = _recall(self._private / SEEN)

    @property
    def lives(self) -> bool:
        return self._was_ready and not self.process.fault

    @property
    def intercepts(self) -> set[str]:
        return self._observed.union(self.manifest.intercept or ())

    @property
    def _observed(self) -> set[str]:
        """Its last run counts until it says `ready`: a guard that hangs before it subscribes is still a guard."""
        return self._subscribed.union(() if self.process.said_ready else self._remembered or ())

    @property
    def unknown(self) -> bool:
        """Whether nothing tells if this is a guard."""
        return not self._was_ready and self.manifest.intercept is None and self._remembered is None

    async def run(self, env: Mapping[str, str], jobs: Jobs | None) -> None:
        """Until it fails or is stopped, and its program has gone."""
        try:
            if self.manifest.fault:
                raise Failure(f"cannot start: {self.manifest.fault}")
            async with open_child(
                self._argv(), cwd=self.manifest.folder, env=self._env(env), log=self._log, max_line=MAX_FRAME, jobs=jobs
            ) as child:
                try:
                    with self._stopping:
                        await self.process.serve(_Link(child))
                except Failure as failure:
                    child.log(f"the extension {failure}")
                    self._fail(f"{failure}; `zot ext logs {self.name}` has more")
                finally:
                    child.patience = TERM_AFTER if self.lives else 0
                    self.process.tell({"type": "shutdown"})
        except Exception as error:
            self._fail(explain(error))
        finally:
            self.process.end("has been stopped")

    def stop(self) -> None:
        self._stopping.cancel()

    async def wait_started(self) -> None:
        """Until it is ready, or has failed."""
        await self.process.started.wait()
        if not self.process.fault and not self._was_ready:
            self._was_ready = True
            self._remember()
            self._owner.changed(self)

    def adds(self) -> str:
        tools = [f"tool {name}" for name in self.tools]
        guards = [f"guards {name}" for name in sorted(self.intercepts)]
        events = [f"hears {', '.join(sorted(self.events))}"] if self.events else []
        return ", ".join((*(f"/{name}" for name in self.commands), *tools, *guards, *events)) or "adds nothing"

    # What the process hears

    async def greet(self, hello: Frame) -> Frame:
        self._cancels = isinstance(hello.get("capabilities"), list) and "tool_cancel" in hello["capabilities"]
        data = folder = self.manifest.folder
        if self.manifest.scope == "project":  # writing in its own folder would end the project's trust
            with suppress(OSError):
                make_private_folder(data := self._private / "data")
        about = {"protocol_version": 1, "zot_version": __version__, "extension_dir": str(folder), "data_dir": str(data)}
        return {"type": "hello_ack", **about, **await self._owner.welcome()}

    async def hear(self, frame: Frame) -> None:
        if frame["type"] not in ("register_command", "register_tool", "subscribe"):
            return await self._owner.hear(self, frame)
        try:
            self._register(frame)
        except ValueError as error:
            if frame["type"] == "subscribe":  # skipping it could leave a guard asleep
                raise Failure(f"sent a bad subscribe frame: {error}") from None
            self._owner.complain(f"extension {self.name}: skipped a {frame['type']} frame: {error}")
            raise
        finally:
            self._remember()
            self._owner.changed(self)

    def expects_more(self) -> bool:
        return self.intercepts != self._subscribed

    def _register(self, frame: Frame) -> None:
        if frame["type"] == "subscribe":
            intercepts, events = ({*map(str, fields.get(frame, key, list[Any]()))} for key in ("intercept", "events"))
            self._subscribed |= intercepts.intersection(INTERCEPTS)
            self.events |= events.intersection(EVENTS)
            if others := intercepts.difference(INTERCEPTS) | events.difference(EVENTS):
                self._owner.complain(f"extension {self.name} will not get {', '.join(sorted(others))[:200]}")
        elif len(self.commands if frame["type"] == "register_command" else self.tools) >= MAX_REGISTERED:
            raise ValueError(f"the most is {MAX_REGISTERED}")
        elif frame["type"] == "register_tool":
            tool = ExtensionTool(frame, self.name, self.process, self._cancels)
            self.tools.setdefault(tool.spec.name, tool)
        elif re.fullmatch(r"\w[\w:.-]{0,63}", name := fields.get(frame, "name", "").removeprefix("/")):
            self.commands.setdefault(name, " ".join(fields.get(frame, "description", "").split())[:200])
        else:
            raise ValueError(f"a command's name has up to 64 letters, digits and _ - . :, unlike {name[:64]!r}")

    def _fail(self, fault: str) -> None:
        self.process.end(fault)
        self._owner.changed(self)

    def _remember(self) -> None:
        telling = self.process.said_ready or self._subscribed or self.events or self.commands or self.tools
        if self._was_ready and telling and self._remembered != self._observed:
            self._remembered = self._observed
            with suppress(OSError):
                save_private(self._private / SEEN, " ".join(sorted(self._remembered)).encode())

    def _argv(self) -> list[str]:
        """Python has no name that all systems know, and zot has one at hand."""
        program, *args = self.manifest.argv
        return [sys.executable if program in ("python", "python3") and not find_program(program) else program, *args]

    def _env(self, shared: Mapping[str, str]) -> dict[str, str]:
        env = {**shared, **{name: os.environ[name] for name in self.manifest.keys if name in os.environ}}
        if self.manifest.scope != "installed":  # bytecode in its folder would count as a change to it
            env["PYTHONPYCACHEPREFIX"] = str(self._private / "bytecode")
        return env | {"PWD": str(self.manifest.folder)}


class _Link:
    def __init__(self, child: Child) -> None:
        self._child, self.log = child, child.log

    def send(self, frame: Frame) -> None:
        if len(line := json_line(frame)) > MAX_FRAME:
            raise Failure(f"cannot be sent more than {MAX_FRAME >> 20} MiB at once")
        self._child.send(line)

    async def receive(self) -> str:
        return (await self._child.receive()).decode("utf-8-sig", "replace")


def _recall(path: Path) -> set[str] | None:
    try:
        return set(path.read_text("ascii").split()).intersection(INTERCEPTS)
    except OSError, ValueError:
        return None
