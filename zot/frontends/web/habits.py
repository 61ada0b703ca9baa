"""What a session's file does not hold: its agent, its precautions and its tools switch.

Nobody sees a session close, and a page connects again by itself to a server that has restarted. So whoever comes back
must find the session as careful as it was.
"""

from collections.abc import Container
from pathlib import Path
from typing import Any

from attrs import asdict, field, frozen

from actors.failures import Failure
from actors.ports import Tool
from zot.config.options import Options
from zot.config.saved import read_object, write_object
from zot.fields import get
from zot.frontends.precautions import added_precautions, applicable
from zot.parts import Part
from zot.runtime import Session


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


class HabitFile:
    """Has each session's habits by its path, as far as they differ from what the server was `given`."""

    def __init__(self, given: Options) -> None:
        self._given, self._path = given, given.home / "web/habits.json"

    def of(self, session: Session) -> Habits:
        agent, tools_off = session.site.options.agent, any(isinstance(part, _ToolsOff) for part in session.site.parts)
        return Habits(agent * (agent != self._given.agent), added_precautions(session, self._given), tools_off)

    def recall(self, key: Path) -> Habits:
        try:
            row = get(read_object(self._path), str(key), dict[str, Any]())
            precautions = applicable(get(row, "precautions", dict[str, Any]()), self._given)
            return Habits(get(row, "agent", ""), precautions, get(row, "tools_off", False))
        except ValueError as error:
            raise Failure(f"{self._path}: {error}; mend or delete it") from None

    def keep(self, key: Path, habits: Habits, live: Container[Path]) -> None:
        """Those of sessions that are gone are dropped. One that is `live` may have no file yet."""
        rows = {name: row for name, row in read_object(self._path).items() if Path(name) in live or Path(name).exists()}
        rows[str(key)] = asdict(habits)
        write_object(self._path, {name: row for name, row in rows.items() if row != asdict(Habits())})
