"""Keys by name, and the actions that they are bound to."""

import re
from collections.abc import Mapping, Sequence

from actors.values import frozen

TEXT, PASTE = "text", "paste"
MAX_DRAFT = 10_000_000  # characters, which is more than any model takes

ACTIONS = {  # the usual keys, and what /help says
    "send": ("enter", "send, or queue while the agent works"),
    "steer": ("ctrl+s", "send to the running turn, after its current step"),
    "newline": ("shift+enter alt+enter ctrl+j", "new line"),
    "stop": ("esc", "stop the agent; when idle, clear the editor"),
    "clear": ("ctrl+c", "clear the editor; twice, exit"),
    "exit": ("ctrl+d", "exit, if the editor is empty"),
    "unqueue": ("alt+up", "take the last queued prompt back to edit"),
    "up": ("up", "line above, earlier prompt, or last queued one"),
    "down": ("down", "line below, or later prompt"),
    "search-history": ("ctrl+r", "search earlier prompts"),
    "complete": ("tab", "complete a command or path"),
    "external-editor": ("ctrl+g", "write in $VISUAL or $EDITOR"),
    "paste-image": ("ctrl+v", "attach the clipboard's image, or paste its text"),
    "next-model": ("ctrl+p", "next of the recent models"),
    "next-reasoning": ("shift+tab", "next reasoning level"),
    "pager": ("ctrl+o pageup", "read the whole transcript, unfolded"),
    "redraw": ("ctrl+l", "clear the screen"),
    "suspend": ("ctrl+z", "suspend"),
}
EDITING = {  # by their names in readline
    "beginning-of-line": "ctrl+a home",
    "end-of-line": "ctrl+e end",
    "beginning-of-buffer": "ctrl+home",
    "end-of-buffer": "ctrl+end",
    "backward-char": "left ctrl+b",
    "forward-char": "right ctrl+f",
    "backward-word": "alt+left ctrl+left alt+b",
    "forward-word": "alt+right ctrl+right alt+f",
    "backward-delete-char": "backspace shift+backspace",
    "delete-char": "delete",
    "unix-word-rubout": "ctrl+w",
    "backward-kill-word": "alt+backspace ctrl+backspace",
    "kill-word": "alt+d alt+delete ctrl+delete",
    "unix-line-discard": "ctrl+u",
    "kill-line": "ctrl+k",
    "yank": "ctrl+y",
    "transpose-chars": "ctrl+t",
    "undo": "ctrl+_ ctrl+- ctrl+/",
}
USUAL = {action: keys for action, (keys, _) in ACTIONS.items()} | EDITING
MODIFIERS = ("ctrl", "alt", "shift")
_NAMED = "enter|tab|esc|space|backspace|delete|insert|home|end|up|down|left|right|pageup|pagedown|f[0-9]{1,2}"
_SYNONYMS = {"escape": "esc", "return": "enter", "pgup": "pageup", "pgdn": "pagedown", "control": "ctrl", "meta": "alt"}


@frozen
class Key:
    name: str  # such as `ctrl+o`, or TEXT or PASTE
    text: str = ""
    action: str = ""


class Keymap:
    def __init__(self, chosen: Mapping[str, Sequence[str]] | None = None) -> None:
        """An action in `chosen` loses its usual keys, and a key in it its usual action."""
        chosen = chosen or {}
        self.actions = {key: action for action, keys in USUAL.items() if action not in chosen for key in keys.split()}
        self.actions |= {key: action for action, keys in chosen.items() for key in keys}

    def keys(self, action: str) -> list[str]:
        return [key for key, bound in self.actions.items() if bound == action]

    def hint(self, action: str) -> str:
        return next(iter(self.keys(action)), f"no key for {action}")


def canonical(name: str) -> str:
    """A key as people write it, in the form that the keyboard gives it. Raises `ValueError`."""
    *modifiers, key = (_SYNONYMS.get(word, word) for word in re.split(r"[+-](?=.)", name.strip().lower(), maxsplit=3))
    typed = len(key) == 1 and {"ctrl", "alt"} & set(modifiers)
    if set(modifiers) - set(MODIFIERS) or not (typed or re.fullmatch(_NAMED, key)):
        raise ValueError(f"has {name!r}, which is not a key like ctrl+s, alt+enter or f2")
    return "+".join((*(modifier for modifier in MODIFIERS if modifier in modifiers), key))
