"""Windows, prices and abilities of known models, from `catalog.json`. A model that is not listed still works."""

import functools
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

from attrs import evolve, frozen

from actors.commands import Level
from actors.messages import ModelInfo, Usage

_LEVELS: tuple[Level, ...] = get_args(Level)
_BEFORE_ADAPTIVE = r"claude-(3|\w+-4([-.][0-5])?(-\d{8})?$)"
_USUAL_EFFORTS = {"off": "", "minimum": "low", "low": "low", "medium": "medium", "high": "high"}


@frozen
class Listing:
    info: ModelInfo
    efforts: Mapping[str, str]  # our reasoning levels that the model has, and the provider's word for each
    adaptive: bool  # Anthropic's thinking by effort, rather than by a budget of tokens
    prices: Sequence[Sequence[float]] = ()  # from this many input tokens on: input, output, cache read, cache write

    def effort(self, level: Level) -> str:
        """The provider's word for the nearest level that the model has; empty if there is nothing to ask for."""
        at = _LEVELS.index(level)
        nearest = (*_LEVELS[at:], *reversed(_LEVELS[:at])) if level else ()
        return next((self.efforts[level] for level in nearest if level in self.efforts), "")

    def priced(self, usage: Usage) -> Usage:
        tiers = [rates for above, *rates in self.prices if usage.tokens - usage.output > above or not above]
        if not tiers:
            return usage
        input, output, read, write = tiers[-1]
        millionths = usage.input * input + usage.output * output + usage.cache_read * read
        return evolve(usage, cost=(millionths + usage.cache_write * (write or input)) / 1e6)


@functools.cache
def _rows() -> dict[str, Any]:
    rows: dict[str, Any] = json.loads(Path(__file__).with_name("catalog.json").read_bytes())
    del rows["credit"]
    return rows


def ids(provider: str) -> list[str]:
    return list(_rows().get(provider, ()))


def provider_of(model: str) -> str:
    return next((provider for provider, models in _rows().items() if model in models), "")


def look_up(provider: str, model: str) -> Listing:
    row = _rows().get(provider, {}).get(model)
    if row is None:
        adaptive = model.startswith("claude-") and not re.match(_BEFORE_ADAPTIVE, model)
        return Listing(ModelInfo(provider, model), _USUAL_EFFORTS, adaptive)
    abilities = row["vision"], bool(row["efforts"]), bool(row["prices"])
    info = ModelInfo(provider, model, row["window"], row["max_output"], *abilities)
    return Listing(info, row["efforts"], row["adaptive"], row["prices"])
