"""The slash commands that only a terminal has."""

from collections.abc import Callable
from functools import partial
from typing import get_args

import attrs

from actors.failures import Refused
from actors.messages import Text
from zot.config.settings import read_layer
from zot.dialog import Dialog, Item, Slash, expect
from zot.display import one_line, plural, typed
from zot.frontends.seat import Seat
from zot.frontends.tui import outside
from zot.frontends.tui.input.keys import ACTIONS
from zot.frontends.tui.overlays.pager import prompts_in
from zot.frontends.tui.preferences import Ui, read_preferences
from zot.frontends.tui.text import markdown
from zot.frontends.tui.window import Window
from zot.slash import registry

SETTINGS = {"theme": "Theme", "images": "Inline images", "bell": "Bell", "show_reasoning": "Show reasoning"}


def own_commands(seat: Seat, window: Window, leave: Callable[[], None]) -> dict[str, Slash]:
    async def exit(dialog: Dialog, words: str) -> None:
        leave()

    async def help(dialog: Dialog, words: str) -> None:
        keymap = window.preferences.keymap
        await dialog.table(registry.help_rows(window.composer.commands()))
        await dialog.table(
            [(", ".join(keymap.keys(name)) or "(no key)", about) for name, (_, about) in ACTIONS.items()]
        )
        await dialog.table(
            [("@name", "find a file; attach an image"), ("!command", "run it, and share its output; !! does not")]
        )

    own = [
        Slash("help", "list the commands and keys", help),
        Slash("copy", "copy the last reply, or its last code block", partial(_copy, window), "[code]", ("code",)),
        Slash("jump", "read the transcript from an earlier prompt", partial(_jump, window), "[text]"),
        Slash("settings", "change the look, or edit config.toml", partial(_settings, seat, window)),
        Slash("exit", "leave", exit, aliases=("quit", "q")),
    ]
    return {name: command for command in own for name in (command.name, *command.aliases)}


async def _copy(window: Window, dialog: Dialog, words: str) -> None:
    text = next((entry.text for entry in reversed(window.transcript.entries) if isinstance(entry, Text)), "")
    if expect(words, "", "code"):
        text = markdown.last_code(text)
    if not text:
        raise Refused("the last reply has no code block" if words else "there is no reply to copy")
    what = plural(text.count("\n") + 1, "line")
    await dialog.say(f"Copied {what}." if await outside.copy(window, text) else f"Asked the terminal to copy {what}.")


async def _jump(window: Window, dialog: Dialog, words: str) -> None:
    """Words that no prompt holds are looked for everywhere."""
    entries = window.transcript.entries
    prompts = reversed(prompts_in(entries).items())
    items = [Item(str(n), one_line(typed(prompt))) for n, prompt in prompts if words.lower() in typed(prompt).lower()]
    if not items and not words:
        raise Refused("there is no prompt to jump to")
    start = await dialog.pick("Jump to", items) if len(items) > 1 else items[0].value if items else 0
    pager = window.pager(int(start))
    if not items:
        pager.find(words)
    await window.ask(pager)


async def _settings(seat: Seat, window: Window, dialog: Dialog, words: str) -> None:
    from zot.config.editing import set_value

    path, name = seat.settings.user.path, ""
    while True:
        ui = window.preferences.ui
        items = [Item(key, label, _word(getattr(ui, key))) for key, label in SETTINGS.items()]
        name = await dialog.pick("Settings", [*items, Item("file", "All the rest", "edit config.toml")], name)
        if name == "file":
            await outside.edit_file(window, path)
            return await seat.perform(dialog, "/reload")
        values = get_args(attrs.fields_dict(Ui)[name].type) or (True, False)
        await set_value(path.parent, ("ui", name), values[(values.index(getattr(ui, name)) + 1) % len(values)])
        window.preferences = read_preferences(attrs.evolve(seat.settings, user=read_layer(path)))


def _word(value: object) -> str:
    return ("on" if value else "off") if isinstance(value, bool) else str(value)
