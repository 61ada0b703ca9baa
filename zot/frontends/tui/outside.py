"""What lies outside the terminal's window: the user's editor, the clipboard, and the shell that started zot."""

import base64
import os
import signal
import subprocess
import sys
from contextlib import nullcontext, suppress
from pathlib import Path

import trio

from actors.failures import Failure
from zot.frontends.tui.window import Window
from zot.text import SNIFF, decode, is_binary
from zot.tools.offload import offload
from zot.tools.processes import find_program

_CLIPBOARDS = (  # the variable that says that they could work, the command that copies, and the one that pastes
    ("WAYLAND_DISPLAY", "wl-copy", "wl-paste --no-newline --type text"),
    ("DISPLAY", "xclip -selection clipboard", "xclip -selection clipboard -out"),
    ("DISPLAY", "xsel --clipboard --input", "xsel --clipboard --output"),
    ("PATH", "pbcopy", "pbpaste"),
)
PATIENCE = 2.0  # seconds for each of those


async def edit_file(window: Window, path: Path) -> None:
    from zot.tools.editor import run_editor

    async with window.away():
        await run_editor(path)


async def copy(window: Window, text: str) -> bool:
    """Return whether a program took it. If none did, the terminal is asked to, and it does not answer."""
    data, quiet = text.encode(errors="replace"), subprocess.DEVNULL
    for argv in () if os.environ.get("SSH_TTY") else _clipboard_commands(pasting=False):
        with trio.move_on_after(PATIENCE), suppress(OSError, subprocess.CalledProcessError):
            await trio.run_process(argv, stdin=data, stdout=quiet, stderr=quiet)
            return True
    window.send(f"\x1b]52;c;{base64.b64encode(data).decode()}\a")
    return False


async def paste(scratch: Path) -> Path | str:
    """The clipboard's image, saved as `scratch`, or else its text."""
    from zot.frontends.tui.input.clipboard import grab_image

    with trio.move_on_after(10):
        if image := await offload(grab_image):
            scratch.write_bytes(image)
            return scratch
    for argv in (commands := _clipboard_commands(pasting=True)):
        with trio.move_on_after(PATIENCE), suppress(OSError, subprocess.CalledProcessError):
            data = (await trio.run_process(argv, capture_stdout=True, stderr=subprocess.DEVNULL)).stdout
            if data and not is_binary(data[:SNIFF]):
                return decode(data)
    if commands or sys.platform == "win32":
        raise Failure("there is no image or text to paste")
    raise Failure("reading the clipboard needs a display, and wl-paste or xclip")


def _clipboard_commands(pasting: bool) -> list[list[str]]:
    usable = (ways[pasting].split() for variable, *ways in _CLIPBOARDS if os.environ.get(variable))
    return [[program, *flags] for name, *flags in usable if (program := find_program(name))]


async def suspend(window: Window, whole_group: bool) -> None:
    """Return once the shell has brought zot back."""
    if sys.platform == "win32":
        raise Failure("Windows cannot suspend a program")
    else:
        async with nullcontext() if window.is_away else window.away():
            handler = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
            os.kill(0 if whole_group else os.getpid(), signal.SIGTSTP)
            signal.signal(signal.SIGTSTP, handler)
