"""Ranks named things by a few keywords, for a model that looks for a tool or a skill among many."""

import functools
import math
import re
from collections.abc import Callable, Iterable

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W_]+")


def ranked[T](things: Iterable[T], query: str, about: Callable[[T], tuple[str, str]]) -> list[T]:
    """Those that match, the best first. `about` gives a name and a description.

    A rare word counts for more than a common one, and most in a name, the more so if that is short.
    """
    texts = [(thing, _stems(name), _stems(description)) for thing in things for name, description in [about(thing)]]
    scores: dict[T, float] = {}
    for stem in _stems(query):
        hits: dict[T, float] = {thing: 1 for thing, _, description in texts if stem in description}
        hits |= {thing: 3 / len(name) ** 0.25 for thing, name, _ in texts if stem in name}
        for thing, weight in hits.items():
            scores[thing] = scores.get(thing, 0) + weight * math.log(1 + len(texts) / len(hits))
    return sorted(scores, key=lambda thing: (-round(scores[thing], 6), about(thing)[0]))


@functools.lru_cache(1 << 15)  # more than a search of the most that a server may have, or each would start afresh
def _stems(text: str) -> frozenset[str]:
    return frozenset(map(_stem, _WORD.findall(text)))


@functools.lru_cache(1 << 14)
def _stem(word: str) -> str:
    return re.sub(r"(?<=...)(ies|ing|ed|es|[esy])$", "", word.lower())
