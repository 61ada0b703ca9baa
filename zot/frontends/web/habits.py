"""What a session's file does not hold: its agent and model, its precautions and its tools switch.

Nobody sees a session close, and a page connects again by itself to a server that has restarted. So whoever comes back
must find the session as careful as it was.
"""

import json
import os
from collections.abc import Container, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from attrs import asdict, evolve, field, frozen

from actors.commands import SetModel
from actors.failures import Failure, Refused
from actors.ports import Tool
from zot.config.options import Options
from zot.config.saved import read_object, write_object
from zot.fields import get, text_at
from zot.frontends.precautions import added_precautions, applicable
from zot.parts import Part
from zot.runtime import Session
from zot.sessions.store import read_head


class _ToolsOff(Part):
    tags = ("no tools",)

    def offers(self, tool: Tool) -> bool:
        return False


def set_tools(session: Session, enabled: bool) -> None:
    others = [part for part in session.site.parts if not isinstance(part, _ToolsOff)]
    session.site.parts[:] = others if enabled else [*others, _ToolsOff()]
    session.retool()


@frozen
class Habits:
    agent: str = ""
    precautions: dict[str, Any] = field(factory=dict)
    tools_off: bool = False
    model: str = ""  # its key, if a flag or the agent would overrule the one in the session's file
    session_id: str = ""  # once it is stored: a later chat of the same name has the same path


class HabitFile:
    """Has each session's habits by its path, as far as they differ from what the server was `given`."""

    def __init__(self, given: Options) -> None:
        self._given, self._path = given, given.home / "web/habits.json"

    def of(self, session: Session) -> Habits:
        agent, model, given = session.site.options.agent, session.agent.snapshot().model, self._given
        habits = Habits(
            agent if agent != given.agent else "",
            added_precautions(session, given),
            any(isinstance(part, _ToolsOff) for part in session.site.parts),
            model.key if (agent or given.model) and model.id != given.model else "",
        )
        with suppress(OSError):
            if habits != Habits() and session.path and session.path.stat().st_size:
                return evolve(habits, session_id=session.id)
        return habits

    def recall(self, path: Path) -> Habits:
        """None of a session that was at `path` before."""
        try:
            row = get(read_object(self._path), os.path.realpath(path), dict[str, Any]())
            had = self._read(row)
        except ValueError as error:
            raise Failure(f"{self._path}: {error}; mend or delete it") from None
        head = read_head(path)
        return had if had.session_id in ("", head and text_at(head.meta, "id")) else Habits()

    def keep(self, path: Path, habits: Habits, live: Container[Path]) -> None:
        """Those of sessions that are gone are dropped. One that is `live` may have no file yet."""
        rows = {name: row for name, row in read_object(self._path).items() if Path(name) in live or Path(name).exists()}
        rows[os.path.realpath(path)] = asdict(habits)
        write_object(self._path, {name: row for name, row in rows.items() if row != asdict(Habits())})

    def copy(self, source: Path, target: Path) -> None:
        if row := (rows := read_object(self._path)).get(os.path.realpath(source)):
            write_object(self._path, rows | {os.path.realpath(target): row})

    def as_text(self, session: Session) -> str:
        """For a client to hold: an empty session is not stored, and its habits must pass to the one in its place."""
        return json.dumps(asdict(evolve(self.of(session), session_id="")))

    def from_text(self, text: str) -> Habits:
        try:
            return self._read(json.loads(text))
        except ValueError as error:
            raise Refused(f"habits must be as a state had them: {error}") from None

    def _read(self, row: object) -> Habits:
        precautions = applicable(get(row, "precautions", dict[str, Any]()), self._given)
        texts = {name: get(row, name, "") for name in ("agent", "model", "session_id")}
        return Habits(precautions=precautions, tools_off=get(row, "tools_off", False), **texts)


class Unmet:
    """Habits that a session could not take up. They stay on file until the person changes what stands in for them."""

    def __init__(self, names: Sequence[str], had: Habits, instead: Habits) -> None:
        self._names, self._had, self._instead = names, had, instead

    def over(self, now: Habits) -> Habits:
        self._names = [name for name in self._names if getattr(now, name) == getattr(self._instead, name)]
        return evolve(now, **{name: getattr(self._had, name) for name in self._names})


async def take_up(session: Session, had: Habits) -> Sequence[str]:
    """Those that are not options. Returns the names of those that it cannot have."""
    if had.tools_off:
        set_tools(session, False)
    if had.model not in ("", session.agent.snapshot().model.key):
        provider, _, model = had.model.partition("/")
        try:
            await session.models.prepare(provider, model, None)
            await session.agent.send(SetModel(provider, model))
        except Failure as error:
            session.site.notify(f"this session cannot go on with {had.model}: {error}")
            return ("model",)
    return ()
