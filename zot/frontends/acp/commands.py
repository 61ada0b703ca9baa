"""The slash commands that an editor offers."""

from actors.failures import Refused
from zot.desk import Desk
from zot.dialog import Dialog, Slash
from zot.jsonrpc import Frame
from zot.slash import registry

THE_EDITORS = ("new", "sessions", "session")  # commands that would swap the session under it


class Commands:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._own = desk, [Slash("help", "list the commands", self._help)]

    @property
    def listed(self) -> list[Frame]:
        return [
            {"name": name, "description": one.summary, **({"input": {"hint": one.usage}} if one.usage else {})}
            for name, one in self._named().items()
            if name == one.name.lower()
        ]

    def split(self, line: str) -> tuple[str, str] | None:
        """What names no command is a prompt, as one may well begin with /tmp."""
        command = registry.split(line)
        return command if command and command[0] in registry.commands(self._desk, self._own, local=True) else None

    async def perform(self, dialog: Dialog, name: str, words: str) -> None:
        if name not in (named := self._named()):
            raise Refused(f"/{name} works only at the terminal")
        await registry.perform(self._desk, dialog, named, name, words)

    def _named(self) -> dict[str, Slash]:
        named = registry.commands(self._desk, self._own, local=False)
        return {name: command for name, command in named.items() if command.name not in THE_EDITORS}

    async def _help(self, dialog: Dialog, words: str) -> None:
        await dialog.table(registry.help_rows(self._named()))
