"""Checkpoints of the workspace, and taking changes back."""

import hashlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from actors.mailbox import open_nursery
from zot.dialog import Slash
from zot.parts import Part, Site

if TYPE_CHECKING:
    from zot.undo.commands import Commands


class Undo(Part):
    """The rest of this package loads with the first prompt or command, so that a screen comes up without it."""

    def __init__(self, site: Site, nursery: trio.Nursery) -> None:
        self._site, self._nursery = site, nursery
        self.loaded: Commands | None = None
        reversing = partial(Slash, interrupts=True, takes_words=False)
        self.commands = (
            Slash(
                "diff", "show the last prompt's changes, or all", lambda *a: self._load().diff(*a), "[all]", ("all",)
            ),
            reversing("undo", "take back the last prompt's changes", lambda *a: self._load().undo(*a)),
            reversing("redo", "reverse the last undo", lambda *a: self._load().redo(*a)),
            Slash("rewind", "go back to an earlier prompt", lambda *a: self._load().rewind(*a), interrupts=True),
        )

    @property
    def tags(self) -> Sequence[str]:  # type: ignore[override]
        return ["waiting for the checkpoint"] if self.loaded and self.loaded.recorder.holds_up else []

    async def ready(self) -> None:
        loaded = self._load()
        self.guards = (loaded.messenger, loaded.recorder) if checkpoints_are_on(self._site) else (loaded.messenger,)

    async def reload(self) -> None:
        self._load().reload()

    def _load(self) -> Commands:
        from zot.undo.commands import Commands

        self.loaded = self.loaded or Commands(self._site, self._nursery)
        return self.loaded


@asynccontextmanager
async def open_undo(site: Site) -> AsyncIterator[Part]:
    if not (site.dialog or checkpoints_are_on(site) or note_file(site.options.home, site.session_id).exists()):
        yield Part()
        return
    async with open_nursery() as nursery:
        part = Undo(site, nursery)
        try:
            yield part
        finally:
            nursery.cancel_scope.cancel()
            if part.loaded:
                await part.loaded.recorder.close()


def checkpoints_are_on(site: Site) -> bool:
    choices = site.options.checkpoints, site.settings.user.get("checkpoints.enabled", bool), site.options.interactive
    return next(choice for choice in choices if choice is not None)


def note_file(home: Path, session: str) -> Path:
    """Where an undo leaves word for the session's model."""
    return home / "checkpoints" / f"{hashlib.sha256(session.encode(errors='replace')).hexdigest()[:16]}.note"
