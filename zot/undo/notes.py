"""What a session's model has yet to hear of an undo. It waits in a file, as another process may have done it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from actors.commands import Prompt, Tell
from actors.ports import Guard
from zot.config.home import private_opener
from zot.parts import Site
from zot.undo.part import note_file


def leave_note(home: Path, session: str, text: str, paths: Iterable[str] = ()) -> None:
    """Each of the `paths` that changed stands between NULs. With no room for a note, the undo goes ahead."""
    with (
        suppress(OSError),
        open(note_file(home, session), "a", encoding="utf-8", errors="replace", opener=private_opener) as file,
    ):
        print(*(f"\0{path}\0" for path in paths), text, sep="", file=file)


class Messenger(Guard):
    def __init__(self, site: Site) -> None:
        self._site = site

    async def before_prompt(self, prompt: Prompt) -> None:
        await self.deliver()

    async def before_request(self, step: int) -> None:
        await self.deliver()

    async def deliver(self) -> None:
        with suppress(OSError):
            path = note_file(self._site.options.home, self._site.session_id)
            parts = path.read_text(encoding="utf-8", errors="replace").split("\0")
            if text := "".join(parts[::2]).strip():
                await self.tell(text, parts[1::2])
            path.unlink()

    async def tell(self, text: str, unseen: Iterable[str]) -> None:
        """The model must read the `unseen` files again before it overwrites them."""
        note = Tell("undo", text, tuple(unseen))
        for path in note.unseen:
            self._site.workspace.forget(path)
        await self._site.agent.send(note)
