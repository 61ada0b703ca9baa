"""The `[ui]` and `[keys]` tables of the settings."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Literal

from attrs import field

from actors.values import frozen
from zot.config.keys import suggest
from zot.config.settings import Layer, Settings
from zot.frontends.tui.input.keys import USUAL, Keymap, canonical
from zot.frontends.tui.text.theme import STYLES, THEMES, Theme, codes

Keys = dict[str, str | tuple[str, ...]]


@frozen
class Ui:
    theme: Literal["auto", "dark", "light"] = "auto"
    images: Literal["auto", "kitty", "iterm2", "off"] = "auto"
    bell: bool = True
    show_reasoning: bool = True
    colors: dict[str, str] = field(factory=dict)


@frozen
class Preferences:
    ui: Ui
    theme: Theme
    keymap: Keymap


def read_preferences(settings: Settings) -> Preferences:
    """Keys are the user's alone: a project that could bind them could make a keystroke mean something else."""
    ui = settings.merged("ui", Ui)
    for layer in settings.layers:
        for name, spec in (layer.get("ui.colors", dict[str, str]) or {}).items():
            with _checking(layer, ("ui", "colors", name), STYLES):
                codes(spec)
    chosen = {}
    for action, keys in (settings.user.get("keys", Keys) or {}).items():
        with _checking(settings.user, ("keys", action), USUAL):
            chosen[action] = list(map(canonical, keys.split() if isinstance(keys, str) else keys))
    theme = name if (name := os.environ.get("ZOT_THEME", "").lower()) in THEMES else ui.theme
    return Preferences(ui, Theme(theme, ui.colors), Keymap(chosen))


@contextmanager
def _checking(layer: Layer, place: tuple[str, ...], known: Collection[str]) -> Iterator[None]:
    if place[-1] not in known:
        raise layer.fault(place, f"is not known; {suggest(place[-1], known)}")
    try:
        yield
    except ValueError as error:
        raise layer.fault(place, str(error)) from None
