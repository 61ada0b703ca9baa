"""The whole transcript, unfolded, on the alternate screen. Only the parts in sight are ever laid out."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice, repeat

from attrs import evolve

from actors.messages import Message, Reasoning, Text
from zot.display import subject, typed
from zot.frontends.tui.input.field import Field
from zot.frontends.tui.input.keys import TEXT, Key
from zot.frontends.tui.overlays.overlay import Asking, cancels, stack
from zot.frontends.tui.screen import View
from zot.frontends.tui.text.entries import Call, Entry, Look, Passage, Remark, Shown, parts_of, render
from zot.frontends.tui.text.lines import Line, plain, spread, wrap

HINTS = "↑↓ pgup pgdn scroll · [ ] prompts · / search · q closes"
MAX_LAID_OUT = 200  # parts of entries
Place = tuple[int, int, int]  # an entry, a part of it, and a row of that


class Pager(Asking[None]):
    fullscreen = True

    def __init__(
        self,
        so_far: Callable[[], Sequence[Entry]],
        look: Look,
        news: Callable[[], str],
        start: int | None,
    ) -> None:
        super().__init__()
        self._so_far, self._entries, self._outside_news = so_far, so_far(), news
        self._look = evolve(look, unfold_key=None, images="off", reasoning=True)
        self._end: Place = (len(self._entries), 0, 0)  # where the last page begins; one who is there stays at the end
        self._top = self._end if start is None else (start, 0, 0)
        self._split: dict[int, tuple[object, Sequence[Entry | Passage]]] = {}
        self._laid_out: dict[tuple[int, int], tuple[object, list[Line]]] = {}
        self._height = 1
        self._typing: Field | None = None
        self._sought, self._news = "", ""
        self._found: Place | None = None

    def view(self, width: int, height: int) -> View:
        self._look, self._height = evolve(self._look, width=width), max(height - 1, 1)
        self._entries, was_at_end = self._so_far(), self._top >= self._end
        self._end = self._shifted((len(self._entries), 0, 0), -self._height)
        self._top = self._end if was_at_end else min(self._top, self._end)
        lines = chain(self._from(self._top), repeat(Line()))
        shown = list(map(self._marked, islice(lines, self._height)))
        if self._typing:
            return stack(View(shown), self._typing.view(("accent", "/"), width, 1))
        where = f"{min(self._top[0] + 1, len(self._entries)):,} of {len(self._entries):,}"
        return View(
            [*shown, spread([("accent", self._news or self._outside_news() or HINTS)], [("muted", where)], width)]
        )

    def press(self, key: Key) -> bool:
        self._news = ""
        if self._typing:
            self._press_in_search(self._typing, key)
        elif key.name == TEXT and len(key.text) > 1:
            for character in key.text:
                self.press(Key(TEXT, character))
        else:
            self._command(key.text if key.name == TEXT else key.name, key)
        return key.action != "suspend"

    def find(self, text: str, step: int = 1) -> None:
        """Go to the next row that holds `text`, round the end if need be."""
        self._sought, count = text.lower(), len(self._entries)
        start = self._found or (self._top[0], self._top[1], self._top[2] - step)
        for n in range(count + 1 if count and text else 0):
            for hit in self._hits((start[0] + n * step) % count, step, None if n else start):
                self._found, self._top = hit, self._shifted(hit, -2)
                return
        self._news = f"not found: {text}"

    def _hits(self, entry: int, step: int, after: Place | None) -> Iterator[Place]:
        """Text that a wrap has broken up is found at the top of its part."""
        sought = _bare(self._sought)
        if sought not in _bare(_text_of(self._entries[entry])):
            return
        for part, content in list(enumerate(self._parts(entry)))[::step]:
            if not (after and (part - after[1]) * step < 0) and sought in _bare(_text_of(content)):
                rows = [n for n, line in enumerate(self._rows(entry, part)) if self._sought in plain(line).lower()]
                hits = ((entry, part, row) for row in rows[::step] or [0] * (sought == self._sought))
                yield from (hit for hit in hits if not after or (hit > after if step > 0 else hit < after))

    def _command(self, name: str, key: Key) -> None:
        page = max(self._height - 1, 1)
        steps = {"up": -1, "k": -1, "down": 1, "j": 1, "enter": 1, "pageup": -page, "b": -page, "pagedown": page}
        if name in ("n", "N"):
            self.find(self._sought, 1 if name == "n" else -1)
            return
        self._found = None
        if step := (steps | {" ": page}).get(name):
            self._top = self._shifted(self._top, step)
        elif name in ("home", "g", "end", "G"):
            self._top = (0 if name in ("home", "g") else len(self._entries)), 0, 0
        elif name in ("[", "]"):
            prompts = [(n, 0, 0) for n in prompts_in(self._entries)]
            earlier, later = [at for at in prompts if at < self._top], [at for at in prompts if at > self._top]
            self._top = max(earlier, default=(0, 0, 0)) if name == "[" else min(later, default=self._end)
        elif name == "/":
            self._typing = Field(one_line=True)
        elif name == "q" or cancels(key) or key.action == "pager":
            self.close(None)

    def _press_in_search(self, field: Field, key: Key) -> None:
        if key.action == "send" or cancels(key):
            self._typing = None
            if key.action == "send":
                self.find(field.text or self._sought)
        else:
            field.press(key)

    def _shifted(self, place: Place, rows: int) -> Place:
        entry, part, row = place[0], place[1], place[2] + rows
        while row < 0 < entry + part:
            entry, part = (entry, part - 1) if part else (entry - 1, len(self._parts(entry - 1)) - 1)
            row += len(self._rows(entry, part))
        while entry < len(self._entries) and row >= (size := len(self._rows(entry, part))):
            entry, part = (entry, part + 1) if part + 1 < len(self._parts(entry)) else (entry + 1, 0)
            row -= size
        return entry, part, max(row, 0)

    def _from(self, place: Place) -> Iterator[Line]:
        while (place := self._shifted(place, 0))[0] < len(self._entries):
            yield self._rows(*place[:2])[place[2]]
            place = place[0], place[1], place[2] + 1

    def _parts(self, at: int) -> Sequence[Entry | Passage]:
        entry = self._entries[at]
        return _cached(self._split, at, entry, lambda: parts_of(entry))

    def _rows(self, at: int, part: int) -> list[Line]:
        """There are none for a part that is gone, as when a reply starts again."""
        if part >= len(parts := self._parts(at)):
            return []
        look, gap = self._look, [Line()] * (part == len(parts) - 1)

        def lay_out() -> list[Line]:
            lines = render(parts[part], look)
            return wrap(lines + gap, look.width, breaks="anywhere") if lines else []

        return _cached(self._laid_out, (at, part), (parts[part], look, gap), lay_out)

    def _marked(self, line: Line) -> Line:
        found = self._sought and self._sought in plain(line).lower()
        return [("reverse", plain(line))] if found else line


def _cached[K, V](cache: dict[K, tuple[object, V]], key: K, source: object, make: Callable[[], V]) -> V:
    """What is still being written has another `source` each time."""
    if key not in cache or cache[key][0] != source:
        if len(cache) >= MAX_LAID_OUT:
            cache.clear()
        cache[key] = source, make()
    return cache[key][1]


def prompts_in(entries: Iterable[Entry]) -> dict[int, Message]:
    return {n: entry for n, entry in enumerate(entries) if isinstance(entry, Message) and entry.is_prompt}


def _bare(text: str) -> str:
    """People search for what they see, which has lost these marks."""
    return text.lower().replace("*", "").replace("`", "")


def _text_of(entry: Entry | Passage) -> str:
    match entry:
        case Message():
            return typed(entry)
        case Call(call, result):
            return f"{call.name} {subject(call)}\n{(result.file and result.file.diff) or result.text}"
        case Text(text) | Reasoning(text) | Remark(text) | Shown(text):
            return text
        case Passage(blocks):
            return "\n".join(block.text for block in blocks)
    return str(entry.rows)
