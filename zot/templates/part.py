"""Prompt templates. Nothing is loaded until the settings or a front end's list of commands need it."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from actors.messages import ModelInfo
from zot.dialog import Slash
from zot.parts import Part, Site

if TYPE_CHECKING:
    from zot.templates.prompter import Prompter


class Templates(Part):
    def __init__(self, site: Site) -> None:
        self._site, self._opened = site, datetime.now().astimezone()
        self._prompter: Prompter | None = None

    @property
    def commands(self) -> Sequence[Slash]:  # type: ignore[override]
        """None takes another feature's name, or a checkout could bring its own /jail or /undo."""
        from zot.templates.commands import commands

        others = (command for part in self._site.parts if part is not self for command in part.commands)
        taken = {name.lower() for command in others for name in (command.name, *command.aliases)}
        return commands(self._site, self._prompter or self._load(), taken)

    def identity(self, model: ModelInfo) -> str | None:
        return self._prompter.identity(model) if self._prompter else None

    async def reload(self) -> None:
        site = self._site
        if self._prompter or site.options.template or any(_has_prompts(layer.values) for layer in site.settings.layers):
            self._load()

    def _load(self) -> Prompter:
        from zot.templates.prompter import Prompter

        site = self._site
        prompter = Prompter(site.options, site.settings, self._opened, site.models.table_of)
        prompter.check(site.models.first)
        self._prompter, self.guards = prompter, [prompter]
        for notice in prompter.library.notices:
            site.notify(notice)
        return prompter


def _has_prompts(table: Mapping[str, object], depth: int = 3) -> bool:
    """Such keys lie no deeper than `agents.NAME.prompt`."""
    inner = (value for value in table.values() if isinstance(value, dict) and depth > 1)
    return any("prompt" in key or key == "templates" for key in table) or any(_has_prompts(t, depth - 1) for t in inner)


@asynccontextmanager
async def open_templates(site: Site) -> AsyncIterator[Part]:
    await (part := Templates(site)).reload()
    yield part
