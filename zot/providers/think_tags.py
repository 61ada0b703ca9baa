"""A server with no parser for a model's reasoning leaves it at the start of the text, in tags. This takes it out."""

from collections.abc import Callable, Iterator

from actors.events import ReasoningDelta, TextDelta
from actors.ports import Piece, Signed

OPEN, CLOSE = "<think>", "</think>"
MAX_INDENT = 8  # characters of white space before the tag


class ThinkTags:
    """A tag may be split over deltas, so text that could be the start of one is held back."""

    def __init__(self) -> None:
        self.read: Callable[[str], Iterator[Piece]] = self._before  # takes the next delta
        self._held = ""
        self._thought: list[str] = []

    def rest(self, is_answer: bool = False) -> Iterator[Piece]:
        """What is still held back, when no more text is coming. A whole answer whose tag never closed is text."""
        if self.read == self._within and is_answer:
            self.read, held, self._held = _plain, self._held, ""
            yield TextDelta("".join((OPEN, *self._thought, held)))
        elif self.read == self._within:
            yield from self._within(CLOSE)
        elif self._held:
            yield from self._before("", last=True)

    def _before(self, text: str, last: bool = False) -> Iterator[Piece]:
        text, self._held = self._held + text, ""
        if (start := text[:MAX_INDENT].lstrip() + text[MAX_INDENT:]).startswith(OPEN):
            self.read = self._within
            yield from self._within(start.removeprefix(OPEN))
        elif OPEN.startswith(start) and not last:
            self._held = text
        else:
            self.read = _plain
            yield TextDelta(text)

    def _within(self, text: str) -> Iterator[Piece]:
        thought, tag, rest = (self._held + text).partition(CLOSE)
        unsure = 0 if tag else max(size for size in range(len(CLOSE)) if thought.endswith(CLOSE[:size]))
        thought, self._held = thought[: len(thought) - unsure], CLOSE[:unsure]
        if thought:
            self._thought.append(thought)
            yield ReasoningDelta(thought)
        if tag:
            self.read = self._after
            yield Signed(OPEN)
            yield from self._after(rest)

    def _after(self, text: str) -> Iterator[Piece]:
        if text := text.lstrip("\n"):
            self.read = _plain
            yield TextDelta(text)


def _plain(text: str) -> Iterator[Piece]:
    yield TextDelta(text)
