"""From what a terminal sends to keys. prompt-toolkit's table has the classic sequences; the newer ones are numbers."""

import io
import math
import re

from prompt_toolkit.input.ansi_escape_sequences import ANSI_SEQUENCES
from prompt_toolkit.keys import Keys

from zot.frontends.tui.input.keys import MAX_DRAFT, MODIFIERS, PASTE, TEXT, Key

PASTE_START, PASTE_END = "\x1b[200~", "\x1b[201~"
ESCAPE_WAIT, SEQUENCE_WAIT = 0.02, 0.5  # seconds for what may follow an escape, and for the rest of a sequence
_CTRL_C = ("\x03", "\x1b[99;5u")
_TOKEN = re.compile(r"\x1b?(?:\x1b\[[0-?]*[ -/]*[@-~]|\x1bO[A-Za-z])|\x1b[^\x1b]|[^\x00-\x1f\x7f]+|.", re.DOTALL)
_UNFINISHED = re.compile(r"\x1b?\x1b(\[[0-?]*[ -/]*|O)?\Z")
_KITTY = re.compile(r"\x1b\[(?P<code>\d{1,6})(?::\d*(?::(?P<latin>\d{1,3}))?)?(?:;(?P<held>\d{1,3}))?u")
_XTERM = re.compile(r"\x1b\[27;(?P<held>\d{1,3});(?P<code>\d{1,6})~")
_HELD = re.compile(r"(\x1b\[\d+);(\d{1,3})([A-Z~])")
_BITS = {"shift": 1, "alt": 2, "ctrl": 4}
_LOCKS = 64 | 128  # caps and num
_KEYPAD = ("left", "right", "up", "down", "pageup", "pagedown", "home", "end", "insert", "delete")
_CODES = {9: "tab", 13: "enter", 27: "esc", 32: "space", 127: "backspace", 57414: "enter"}
_CODES |= dict(enumerate(_KEYPAD, 57417))
_CLASSIC = {"ctrl+[": "esc", "ctrl+h": "backspace", "ctrl+m": "enter", "ctrl+i": "tab", "ctrl+shift+-": "ctrl+_"}
_RENAMED = {"c-m": "enter", "c-i": "tab", "c-h": "backspace", "c-@": "ctrl+space", "escape": "esc"}


class Decoder:
    def __init__(self) -> None:
        self._rest = ""
        self._pasted: io.StringIO | None = None

    @property
    def patience(self) -> float:
        """Seconds to wait for more. What came last may be a key or the start of a sequence, and only a pause tells."""
        if not self._rest or self._pasted:
            return math.inf
        return ESCAPE_WAIT if self._rest.endswith("\x1b") else SEQUENCE_WAIT

    def feed(self, text: str, *, paused: bool = False) -> list[Key]:
        keys: list[Key] = []
        if self._pasted and text in _CTRL_C:  # the way out of a paste whose end was lost
            text = PASTE_END
        text, self._rest = self._rest + text, ""
        while text:
            if self._pasted is None:
                typed, starts, text = text.partition(PASTE_START)
                if not starts and not paused and (unfinished := _UNFINISHED.search(typed)):
                    typed, self._rest = typed[: unfinished.start()], unfinished[0]
                keys += filter(None, map(_key, _TOKEN.findall(typed)))
                self._pasted = io.StringIO() if starts else None
            else:
                pasted, ends, text = text.partition(PASTE_END)
                if not ends:
                    pasted, self._rest = pasted[: -len(PASTE_END)], pasted[-len(PASTE_END) :]
                self._pasted.write(pasted[: MAX_DRAFT + 1 - self._pasted.tell()])  # enough to have it refused
                if ends:
                    keys.append(Key(PASTE, self._pasted.getvalue()))
                    self._pasted = None
        return keys


def name_of(key: Keys) -> str:
    return _RENAMED.get(key.value) or key.value.replace("c-", "ctrl+").replace("s-", "shift+")


def _key(token: str) -> Key | None:
    if token[0] >= " " and token != "\x7f":
        return Key(TEXT, token)
    if found := _KITTY.fullmatch(token) or _XTERM.fullmatch(token):
        code, latin = int(found["code"]), int(found.groupdict().get("latin") or 0)
        return _numbered(latin if latin and code > 127 else code, int(found["held"] or 1) - 1)
    if found := _HELD.fullmatch(token):
        held = (int(found[2]) - 1) & ~_LOCKS
        token = f"{found[1]};{held + 1}{found[3]}" if held else re.sub(r"\[1(?=[A-Z])", "[", found[1] + found[3])
    match ANSI_SEQUENCES.get(token):
        case Keys() as key:
            return Key(name_of(key))
        case (Keys.Escape, key):
            return _with_alt(name_of(key))
    if len(token) == 2 or token[1] == "\x1b":
        inner = _key(token[1:])
        return inner and _with_alt(inner.text or inner.name)
    return None  # a report, or a key that has no name here


def _numbered(code: int, held: int) -> Key | None:
    name = _CODES.get(code) or chr(code).lower()
    if held & ~_LOCKS > 7:  # super and the like
        return None
    if not held & (_BITS["ctrl"] | _BITS["alt"]) and (code == 32 or code not in _CODES):
        return Key(TEXT, chr(code)) if chr(code).isprintable() else None
    name = "+".join((*(modifier for modifier in MODIFIERS if held & _BITS[modifier]), name))
    return Key(_CLASSIC.get(name, name))


def _with_alt(name: str) -> Key:
    return Key(name.replace("ctrl+", "ctrl+alt+") if name.startswith("ctrl+") else f"alt+{name}")
