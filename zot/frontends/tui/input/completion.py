"""What the word at the cursor could become: a command, one of its choices, an `@` mention or a path."""

import os
import re
from collections.abc import Mapping

import trio

from actors.values import frozen
from zot.dialog import Item, Slash
from zot.frontends.tui.input.files import Files, complete_path
from zot.frontends.tui.input.fuzzy import Index

MAX_OFFERS = 200
_WORD = re.compile(r"""(?:^|(?<=[\s!(=]))(@?)(?:"([^"\n]*)|'([^'\n]*)|([^\s"'(=!]*))\Z""")
_REACH = 1_000  # characters before the cursor, in which its word begins


@frozen
class Offer:
    start: int  # an item's value replaces the text from here to the cursor
    items: list[Item]
    runs: bool = False  # enter sends the line as well


def is_mention(before: str) -> bool:
    return (found := _WORD.search(before[-_REACH:])) is not None and bool(found[1])


def commands(before: str, named: Mapping[str, Slash]) -> Offer | None:
    """`before` is the text up to the cursor."""
    if not (found := re.fullmatch(r"/([^\s/]*)(?: (\w*))?", before[:_REACH])):
        return None
    if found[2] is not None:
        choices = named[found[1]].choices if found[1] in named else ()
        items = [Item(f"{choice} ", choice) for choice in choices if choice.startswith(found[2])]
        return Offer(found.start(2), items, runs=True)
    names = sorted(named, key=lambda name: name != found[1].lower())
    ranked = (names[number] for batch in Index.of(names).search(found[1]) for number in batch)
    best: dict[str, Item] = {}
    for name in ranked:
        best.setdefault(named[name].name, Item(f"/{name} ", f"/{name}", named[name].summary))
    return Offer(0, list(best.values()), runs=True)


async def paths(before: str, files: Files) -> Offer | None:
    """A mention is searched for in the project, unless it points out of it."""
    if not (found := _WORD.search(near := before[-_REACH:])):
        return None
    at, word = found[1], found[2] or found[3] or found[4] or ""
    if at and not word.startswith(("/", "~", "./", "../")):
        await files.listed.wait()
        names = await files.search(word, MAX_OFFERS)
    else:
        names = await trio.to_thread.run_sync(complete_path, files.cwd, word, abandon_on_cancel=True)
    items = [Item(at + _quoted(name) + " " * (name[-1] != "/"), name) for name in names[:MAX_OFFERS]]
    if not at and len(names) > 1 and len(common := os.path.commonprefix(names)) > len(word):  # noqa: RUF071 (as a shell does)
        items = [Item(_quoted(common, closed=False), common)]
    return Offer(len(before) - len(near) + found.start(), items)


def _quoted(name: str, closed: bool = True) -> str:
    """A folder's quote stays open, so that the path can go on."""
    return name if re.fullmatch(r"""[^\s"'(=!]+""", name) else f'"{name}' + '"' * (closed and name[-1] != "/")
