"""Windows, prices and abilities of known models, from the files in `data/`. A model that is not listed still works."""

import functools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from attrs import evolve

from actors.commands import Level
from actors.messages import ModelInfo, Usage
from actors.values import frozen

Row = dict[str, Any]  # some of what is known of a model, under the names that `listing` reads

LEVEL_WORDS = {"off": "off", "minimum": "minimal", **{word: word for word in ("low", "medium", "high", "xhigh", "max")}}
USUAL_EFFORTS = {"off": "", "minimum": "low", "low": "low", "medium": "medium", "high": "high"}
_LEVELS: tuple[Level, ...] = get_args(Level)
_BEFORE_ADAPTIVE = r"claude-(3|\w+-4([-.][0-5])?(-\d{8})?$)"


@frozen(eq=False)
class Listing:
    info: ModelInfo
    efforts: Mapping[str, str]  # our reasoning levels that the model has, and the provider's word for each
    adaptive: bool  # it thinks by effort, rather than by a budget of tokens
    prices: Sequence[Sequence[float]]  # from this many input tokens on: input, output, cache read, cache write
    fixed: bool  # it rejects sampling settings
    sampling: Mapping[str, float]  # those that the user has set
    limit: int | None  # on output, if the user has set one

    def effort(self, level: Level) -> str:
        """The provider's word for the nearest level that the model has; empty if there is nothing to ask for."""
        at = _LEVELS.index(level)
        nearest = (*_LEVELS[at:], *reversed(_LEVELS[:at])) if level else ()
        return next((self.efforts[level] for level in nearest if level in self.efforts), "")

    def priced(self, usage: Usage) -> Usage:
        """A cost that the host has stated stands."""
        tiers = [rates for above, *rates in self.prices if usage.tokens - usage.output > above or not above]
        if usage.cost or not tiers:
            return usage
        input, output, read, write = tiers[-1]
        millionths = usage.input * input + usage.output * output + usage.cache_read * (read or input)
        return evolve(usage, cost=(millionths + usage.cache_write * (write or input)) / 1e6)


@functools.cache
def _rows(catalog: str) -> dict[str, Row]:
    """A file for each host, so that a run reads only the one that it needs."""
    path = Path(__file__).parent / f"data/{catalog}.json"
    rows: dict[str, Row] = json.loads(path.read_bytes())["models"] if path.is_file() else {}
    return rows


def ids(catalog: str) -> list[str]:
    return list(_rows(catalog))


def row(catalog: str, model: str) -> Row:
    return _rows(catalog).get(model, {})


def look_up(provider: str, model: str) -> Listing:
    return listing(provider, model, row(provider, model))


def listing(provider: str, model: str, row: Row) -> Listing:
    efforts = row.get("efforts", USUAL_EFFORTS)
    if "reasoning" in row:
        efforts = (efforts or USUAL_EFFORTS) if row["reasoning"] else {}
    prices = row.get("prices", ())
    if rates := row.get("rates"):  # the user's own, by their place in a tier
        usual = prices[0][1:] if prices else (0, 0, 0, 0)
        prices = [[0, *(rates.get(n, rate) for n, rate in enumerate(usual))]]
    sizes = {name: row[name] for name in ("window", "max_output") if name in row}
    info = ModelInfo(provider, model, **sizes, vision=row.get("vision", True), reasoning=bool(efforts))
    info = evolve(info, priced=bool(prices), max_output=row.get("limit") or info.max_output)
    adaptive = row["adaptive"] if "adaptive" in row else _seems_adaptive(model.rpartition("/")[2])
    return Listing(info, efforts, adaptive, prices, row.get("fixed", False), row.get("sampling", {}), row.get("limit"))


def _seems_adaptive(model: str) -> bool:
    if model.startswith("claude-"):
        return not re.match(_BEFORE_ADAPTIVE, model)
    return model.startswith("gemini-") and not model.startswith(("gemini-1", "gemini-2"))
