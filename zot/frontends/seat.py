"""A seat is all that the terminal knows of a session: it sends commands and lines, and is shown events.

This is the seat at a desk of the same process. `zot attach` has one at the other end of a socket.
"""

import os
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from actors.commands import Command, Prompt
from actors.events import Event
from actors.messages import Message
from zot.config.settings import Settings
from zot.desk import Desk
from zot.dialog import Dialog, Slash
from zot.frontends.state import STREAMING, State, backlog_of, state_of
from zot.sessions.store import folder_for
from zot.slash import registry


class Viewer(Protocol):
    def join(self, state: State, messages: Sequence[Message]) -> None:
        """Start afresh, on this session."""

    def show(self, events: Sequence[Event], state: State | None = None) -> None:
        """`state` is given when it may have changed."""

    async def rest(self) -> None:
        """Let deltas gather."""


class Seat(Protocol):
    @property
    def settings(self) -> Settings: ...

    async def follow(self, viewer: Viewer) -> None:
        """Show each session in turn, until there is none."""

    async def send(self, command: Command) -> None: ...

    def commands(self) -> Mapping[str, Slash]:
        """To list and complete. `perform` runs them."""

    async def perform(self, dialog: Dialog, line: str) -> None:
        """A slash command, or a shell command after `!`."""

    async def press(self, panel: str, key: str, text: str) -> None: ...

    def scratch_file(self, name: str) -> Path: ...

    def way_back(self) -> str:
        """The command that resumes the session, if one can."""


class DeskSeat(Seat):
    _viewer: Viewer  # once it follows

    def __init__(self, desk: Desk) -> None:
        self._desk = desk
        self._shell_folder = os.path.realpath(".")

    @property
    def settings(self) -> Settings:
        return self._desk.session.site.settings

    async def follow(self, viewer: Viewer) -> None:
        self._viewer, session = viewer, None
        while session is not (session := self._desk.session):
            with self._desk.watch() as watch:
                viewer.join(state_of(session, now := session.agent.snapshot()), now.messages)
                viewer.show(backlog_of(session, now))
                async for batch in watch:
                    calm = all(isinstance(event, STREAMING) for event in batch)
                    viewer.show(batch, None if calm else state_of(session, session.agent.snapshot()))
                    if isinstance(batch[-1], STREAMING):
                        await viewer.rest()

    async def send(self, command: Command) -> None:
        if isinstance(command, Prompt):  # one that is typed while a session opens is meant for that session
            await self._desk.wait_settled()
        await self._desk.session.agent.send(command)

    def commands(self) -> Mapping[str, Slash]:
        return registry.commands(self._desk, local=True)

    async def perform(self, dialog: Dialog, line: str) -> None:
        await registry.carry_out(self._desk, dialog, line, lambda event: self._viewer.show([event]))

    async def press(self, panel: str, key: str, text: str) -> None:
        await self._desk.session.press(panel, key, text)

    def scratch_file(self, name: str) -> Path:
        return self._desk.session.site.workspace.scratch_file(name)

    def way_back(self) -> str:
        session, options = self._desk.session, self._desk.options
        if not (session.path and session.path.exists()):
            return ""
        listed = session.path.parent == folder_for(options.store, session.cwd)
        which = f"--resume={session.id[:8]}" if listed else f"--session {shlex.quote(str(session.path))}"
        elsewhere = os.path.realpath(session.cwd) != self._shell_folder
        words = [options.zotfile.command if options.zotfile else "zot", which]
        words += [f"--cwd {shlex.quote(str(session.cwd))}"] * elsewhere
        held = self._desk.precautions  # a session's file does not keep these
        words += ["--no-yolo"] * ("confirm" in held)
        if "jail" in held and not options.zotfile:
            words.append("--jail" if held["jail_network"] else "--jail --jail-network off")
        return " ".join(words)
