"""Images in the scrollback, by the Kitty and iTerm2 protocols."""

import base64
import io
import math
import os
from contextlib import suppress

from actors.messages import Image
from zot.display import count
from zot.frontends.tui.text.lines import Line
from zot.frontends.tui.text.theme import RAW

MAX_COLUMNS, MAX_ROWS = 60, 18
CELL_PIXELS = 16  # across; an image is sent no larger than it can be drawn
CHUNK = 4_096  # the most base64 that Kitty takes at once


def protocol(setting: str) -> str:
    """`kitty`, `iterm2` or `off`."""
    env = os.environ.get
    chosen = env("ZOT_INLINE_IMAGES", "").lower() or setting
    if chosen != "auto":
        return {"kitty": "kitty", "iterm": "iterm2", "iterm2": "iterm2"}.get(chosen, "off")
    if env("TMUX") or env("TERM", "").startswith(("screen", "tmux")):
        return "off"
    if env("KITTY_WINDOW_ID") or env("TERM") in ("xterm-kitty", "xterm-ghostty"):
        return "kitty"
    return "iterm2" if env("TERM_PROGRAM") in ("iTerm.app", "WezTerm") or env("LC_TERMINAL") == "iTerm2" else "off"


def render(image: Image, by: str, width: int) -> Line:
    if by != "off":
        with suppress(Exception):  # Pillow has many ways to refuse a picture, and none may keep a session from opening
            return [(RAW, _sequence(image, by, min(width, MAX_COLUMNS)))]
    return [("muted", f"[image: {image.mime_type.removeprefix('image/')}, {count(len(image.data) * 3 / 4)}B]")]


def _sequence(image: Image, by: str, columns: int) -> str:
    """The picture is encoded anew: Kitty takes only PNG, and a session file's data could hold anything."""
    import PIL.Image

    aspect = float(os.environ.get("ZOT_CELL_ASPECT") or 2)
    if not 0.5 <= aspect <= 4:
        raise ValueError("no cell has that shape")
    picture = PIL.Image.open(io.BytesIO(base64.b64decode(image.data)), formats=("PNG", "JPEG", "GIF", "WEBP"))
    picture.thumbnail((max(columns, 1) * CELL_PIXELS, MAX_ROWS * CELL_PIXELS * aspect))
    columns, rows = math.ceil(picture.width / CELL_PIXELS), math.ceil(picture.height / CELL_PIXELS / aspect)
    whole_cells = (0, 0, columns * CELL_PIXELS, round(rows * CELL_PIXELS * aspect))  # what is added is transparent
    picture.convert("RGBA").crop(whole_cells).save(png := io.BytesIO(), "PNG", compress_level=1)
    data = base64.b64encode(png.getvalue()).decode()
    if by == "iterm2":
        return f"\x1b]1337;File=inline=1;size={png.tell()};width={columns}:{data}\a"
    first = f"a=T,f=100,q=2,c={columns},r={rows},"  # given only the columns, older Kittys keep the height in pixels
    return "".join(
        f"\x1b_G{'' if at else first}m={int(at + CHUNK < len(data))};{data[at : at + CHUNK]}\x1b\\"
        for at in range(0, len(data), CHUNK)
    )
