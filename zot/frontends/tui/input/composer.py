"""The editor in which prompts are written: a field, its history, and a menu of completions."""

from collections.abc import Callable, Mapping
from pathlib import Path

import trio

from actors.failures import Failure
from zot.dialog import Slash
from zot.frontends.tui.input import completion
from zot.frontends.tui.input.field import Field
from zot.frontends.tui.input.files import Files
from zot.frontends.tui.input.history import History
from zot.frontends.tui.input.keys import MAX_DRAFT, PASTE, Key
from zot.frontends.tui.input.menu import Menu

ECHO_FIRST = 0.005  # seconds for a key to be drawn, before its search takes turns with the drawing


class Composer:
    def __init__(
        self,
        history: History,
        cwd: Path,
        nursery: trio.Nursery,
        changed: Callable[[], None],
        complain: Callable[[str], None],
    ) -> None:
        self.field, self.history, self.files = Field(), history, Files(cwd)
        self.commands: Callable[[], Mapping[str, Slash]] = dict
        self.menu: Menu | None = None
        self._offer = completion.Offer(0, [])
        self._nursery, self._changed, self._complain = nursery, changed, complain
        self._search = trio.CancelScope()

    def take(self) -> str:
        """Empty the editor. What it held goes into the history, so it is never lost."""
        self.history.add(text := self.field.text)
        self.field.replace("")
        self._close_menu()
        return text

    def restore(self, text: str) -> None:
        """Put `text` before what is being written."""
        self.field.replace("\n\n".join(filter(None, (text, self.field.text))))
        self._close_menu()
        self._changed()

    def press(self, key: Key) -> bool:
        """Return whether the key is used up."""
        if self.menu and self._press_in_menu(self.menu, key):
            return True
        if key.name == PASTE and len(self.field.text) + len(key.text) > MAX_DRAFT:
            self._complain(f"a prompt can have {MAX_DRAFT:,} characters at most; save that as a file, and name it")
        elif key.action in ("up", "down"):
            self._close_menu()
            back = key.action == "up"
            if (
                not self.field.move(-1 if back else 1)
                and (text := self.history.step(self.field.text, back)) is not None
            ):
                self.field.replace(text)
        elif key.action == "complete":
            self._suggest(asked=True)
        elif key.action == "newline":
            self.field.insert("\n")
            self._close_menu()
        elif self.field.press(key):
            self._suggest()
        else:
            return False
        return True

    def _press_in_menu(self, menu: Menu, key: Key) -> bool:
        offer, item = self._offer, menu.selected
        if key.action == "stop":
            self._close_menu()
        elif key.action in ("complete", "send") and item:
            word, sends = self.field.text[offer.start : self.field.cursor], key.action == "send"
            if sends and not menu.moved and word in ("", item.value.rstrip()):
                return False  # it is written out, or the menu only shows what could follow
            self.field.replace(item.value, offer.start, self.field.cursor)
            self._suggest()
            return not (sends and offer.runs and (menu.moved or item.value.startswith(word.lower())))  # never a guess
        else:
            return menu.press(key)
        return True

    def _suggest(self, asked: bool = False) -> None:
        before = self.field.text[: self.field.cursor]
        self._search.cancel()
        after = self.field.text[self.field.cursor :]
        offer = completion.commands(before, self.commands()) if before.startswith("/") and not after else None
        if offer and offer.items:
            self._show(offer)
        elif (mention := completion.is_mention(before) and not after[:1].strip()) or asked:
            self._search = trio.CancelScope()
            self._nursery.start_soon(self._find_paths, before, mention, self._search)
            if not mention or self._offer.runs or not completion.is_mention(before[: self._offer.start + 1]):
                self.menu = None  # else the last answer stays up until the next is in
        else:
            self.menu = None

    async def _find_paths(self, before: str, mention: bool, scope: trio.CancelScope) -> None:
        if mention:
            self._nursery.start_soon(self._list_files)
        with scope:
            await trio.sleep(ECHO_FIRST)
            offer = await completion.paths(before, self.files)
            await trio.lowlevel.checkpoint_if_cancelled()
            if offer and len(offer.items) == 1 and not mention:
                self.field.replace(offer.items[0].value, offer.start, self.field.cursor)
            else:
                self._show(offer)
            self._changed()

    async def _list_files(self) -> None:
        try:
            await self.files.refresh()
        except Failure as error:
            self._complain(f"cannot list the files: {error}")

    def _show(self, offer: completion.Offer | None) -> None:
        self.menu = Menu(offer.items) if offer and offer.items else None
        self._offer = offer or self._offer

    def _close_menu(self) -> None:
        self._search.cancel()
        self.menu = None
