"""The images that a draft mentions."""

import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

import trio

from actors.failures import Failure, explain
from actors.messages import Image
from zot.tools.images import MAX_SOURCE, is_image
from zot.tools.read import load_image

MAX_IMAGES = 20
_MENTION = re.compile(
    r"""(?<![0-9A-Z_.@/`-]) @ (?: "([^"\n]+)"
    | (\S{1,4096}?\.(?:png|jpe?g|gif|webp)) (?!\.?[0-9A-Z_/-])  # whatever follows, as some scripts have no spaces
    | (\S{1,4096}?) (?=[.,;:!?)]*(?:\s|$)) )""",
    re.VERBOSE | re.IGNORECASE,
)


async def images_in(text: str, cwd: Path) -> tuple[Image, ...]:
    """Images that are mentioned with `@` go along. Other files are left for the model to read, if it needs to."""
    names = dict.fromkeys(map("".join, _MENTION.findall(text)))
    paths = [path for name in names if _is_image(path := cwd / os.path.expanduser(name))]
    if len(paths) > MAX_IMAGES:
        raise Failure(f"a prompt can have {MAX_IMAGES} images at most")
    return tuple([await _load(path) for path in paths])


def mention(path: Path | str) -> str:
    return f'@"{path}" ' if re.search(r"\s", str(path)) else f"@{path} "


def as_dropped_image(pasted: str) -> str | None:
    """A terminal pastes the path of a file that is dropped on it, quoted for a shell."""
    with suppress(ValueError):
        for name in (pasted.strip(), *shlex.split(pasted)[:1]) if len(pasted) < 4_096 else ():
            if os.path.isabs(name) and len(name) >= len(pasted.strip()) // 2 and _is_image(Path(name)):
                return mention(name) if name == pasted.strip() or shlex.split(pasted) == [name] else None
    return None


def _is_image(path: Path) -> bool:
    with suppress(OSError, ValueError):
        if path.is_file():
            with path.open("rb") as file:
                return is_image(file.read(16))
    return False


async def _load(path: Path) -> Image:
    try:
        async with await trio.open_file(path, "rb") as file:
            return (await load_image(await file.read(MAX_SOURCE + 1)))[0]
    except Failure as error:
        raise Failure(f"{path.name}: {explain(error)}") from None
