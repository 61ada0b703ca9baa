"""Fuzzy search, quick among very many texts: a regular expression runs over them in bulk, once for each rank."""

import re
from collections.abc import Iterable, Iterator, Sequence

CHUNK = 2_000  # texts; a search can be paused between chunks
MAX_SIFTED = 2_000  # scattered matches that wait for better ones


class Index:
    """Within a rank, earlier texts come first. With `paths`, a match in the last part of the text ranks higher."""

    def __init__(self, levels: list[list[str]]) -> None:
        self.levels = levels  # plain data, which another process can make

    @classmethod
    def of(cls, texts: Sequence[str], *, paths: bool = False) -> Index:
        names = [[text.rstrip("/").rpartition("/")[2] for text in texts]] if paths else []
        return cls(list(map(_chunks, (*names, texts))))

    def search(self, query: str) -> Iterator[list[int]]:
        """The numbers of the matching texts, best first, in batches that may be empty."""
        words = query.lower().split()
        letters = list(map(re.escape, "".join(words)))
        exact = "".join(rf"(?>[^\n]*?{word})" if n else word for n, word in enumerate(map(re.escape, words)))
        loose = r"\n" + "".join(rf"[^{letter}\n]*+{letter}" for letter in letters)
        by_words = "".join(rf"(?>{letter}|.*?(?<![a-z]){letter})" for letter in letters)  # as `sesnet` in `session_net`
        ranks = [(self.levels[0], rf"\n{exact}")]
        if words:  # the look behind comes second, so that the search can skip from one place of the word to the next
            first = re.escape(words[0])
            ranks += [(self.levels[0], rf"{first}(?<![^\W_]{first}){exact.removeprefix(first)}")]
            ranks += [(chunks, exact) for chunks in self.levels]
        seen: set[int] = set()

        def unseen(numbers: Iterable[int]) -> list[int]:
            seen.update(batch := [number for number in numbers if number not in seen])
            return batch

        for chunks, pattern in ranks:
            for n, chunk in enumerate(chunks):
                yield unseen(number for number, _ in _matches(pattern, chunk, n * CHUNK))
        for chunks in self.levels if words else ():
            poor: list[int] = []
            for n, chunk in enumerate(chunks):
                found = dict(_matches(loose, chunk, n * CHUNK))
                yield unseen(number for number, text in found.items() if re.match(by_words, text[1:]))
                if len(poor := [*poor, *found]) > MAX_SIFTED:
                    yield unseen(poor)
                    poor = []
            yield unseen(poor)


def _chunks(texts: Sequence[str]) -> list[str]:
    """Each text follows a line end."""
    flat = [text.replace("\n", " ") for text in texts]
    return [("\n" + "\n".join(flat[at : at + CHUNK])).lower() for at in range(0, len(flat), CHUNK)]


def _matches(pattern: str, chunk: str, first: int) -> Iterator[tuple[int, str]]:
    number, at = first - 1, 0
    for match in re.finditer(pattern + r"[^\n]*", chunk):
        number, at = number + chunk.count("\n", at, match.end()), match.end()
        yield number, match[0]
