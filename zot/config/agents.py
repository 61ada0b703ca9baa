"""Fills in what the flags leave open from the settings.

An agent that is named with `--agent` counts as flags do, and so beats a resumed session's model. `[agents.default]`
and `[llm]` come after that model, and before the one last used.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from attrs import evolve

from actors.commands import Level
from actors.failures import Failure
from actors.limits import Limits
from actors.messages import ModelInfo
from zot.config.keys import suggest
from zot.config.options import Options, parse_level
from zot.config.saved import last_choices
from zot.config.settings import Settings

DEFAULT = "default"


class _Offer(NamedTuple):
    provider: str
    model: str
    table: str  # of `[models]`, if the model was named by one
    reasoning: str | None


def apply_settings(options: Options, settings: Settings, notices: list[str]) -> Options:
    if options.interactive:
        from zot.config.default import write_default

        write_default(options.home)
    if settings.empty and not options.agent:
        return options
    from zot.config.schema import review_keys
    from zot.config.shell import read_shell
    from zot.config.tables import AgentTable, Compaction

    review_keys(settings, options.interactive, notices)
    agents = list(settings.each(("agents", name := _agent_name(options, settings)), AgentTable))
    compaction = settings.merged("compaction", Compaction)
    shell, timeout = read_shell(settings)
    options = _with_model(options, settings)
    return evolve(
        options,
        agent=name,
        tools=_first(options.tools, _common(agent.tools for agent in agents)),
        stream=_first(options.stream, *(agent.stream for agent in agents), *settings.each("stream", bool)),
        shell=options.shell or shell,
        shell_timeout=options.shell_timeout or timeout,
        default_window=options.default_window or compaction.default_context_window,
    )


def usual_choices(options: Options, settings: Settings) -> tuple[ModelInfo, Level]:
    """For when neither the flags nor a resumed session say. The provider or the id may be empty."""
    last, level = last_choices(options.home)
    if settings.empty:
        return last, level
    provider, model, _, reasoning = _usual(options.agent, settings)
    if model or provider not in ("", last.provider):
        last = ModelInfo(provider, model)
    return last, level if reasoning is None else parse_level(reasoning)


def pinned_provider(options: Options, settings: Settings) -> str:
    """The one that the settings name, if any. No other may stand in for it."""
    return "" if settings.empty else _usual(options.agent, settings).provider


def limits_of(options: Options, settings: Settings) -> Limits:
    limits = Limits(options.max_steps or math.inf, options.max_time or math.inf, options.max_cost or math.inf)
    if settings.empty:
        return limits
    from zot.config.tables import Compaction

    compaction = settings.merged("compaction", Compaction)
    return evolve(limits, buffer=compaction.buffer_tokens, pause=compaction.on_overflow == "pause")


def _agent_name(options: Options, settings: Settings) -> str:
    known = {name: None for table in settings.each("agents", dict) for name in table}
    if options.agent and options.agent not in (*known, DEFAULT):
        raise Failure(f"{settings.user.path} has no [agents.{options.agent}]; {suggest(options.agent, known)}")
    return options.agent or (DEFAULT if DEFAULT in known else "")


def _with_model(options: Options, settings: Settings) -> Options:
    agent = _best(_agent_offers(options.agent, settings))
    flags = _offer(settings, "", options.model, options.reasoning)
    chosen = _best([flags._replace(provider=options.provider or flags.provider), agent])
    table = _best([chosen, _usual(options.agent or DEFAULT, settings)]).table  # in case the usual model is taken
    return evolve(options, provider=chosen.provider, model=chosen.model, model_table=table, reasoning=chosen.reasoning)


def _usual(agent: str, settings: Settings) -> _Offer:
    from zot.config.tables import Llm

    tables = settings.each("llm", Llm)
    defaults = (_offer(settings, llm.default_provider, llm.default_model, llm.default_thinking_level) for llm in tables)
    return _best([*_agent_offers(agent, settings), *defaults])


def _agent_offers(agent: str, settings: Settings) -> list[_Offer]:
    from zot.config.tables import AgentTable

    tables = settings.each(("agents", agent), AgentTable)
    return [_offer(settings, table.provider, table.model, table.reasoning) for table in tables]


def _offer(settings: Settings, provider: str, model: str, reasoning: str | None) -> _Offer:
    if settings.get(("models", model), dict, None) is None:
        return _Offer(provider, model, "", reasoning)
    own_provider, id = (settings.get(("models", model, key), str, "") for key in ("provider", "model_id"))
    return _Offer(own_provider or provider, id or model, model, reasoning)


def _best(offers: Iterable[_Offer]) -> _Offer:
    """Each value from the first offer that has it; but a model that is named for one provider never serves another."""
    best = _Offer("", "", "", None)
    for offer in offers:
        provider = best.provider or offer.provider
        source = offer if not best.model and offer.provider in ("", provider) else best
        best = _Offer(provider, source.model, source.table, _first(best.reasoning, offer.reasoning))
    return best


def _common(lists: Iterable[tuple[str, ...] | None]) -> tuple[str, ...] | None:
    """So that a project can take tools from an agent, but add none."""
    given = [set(names) for names in lists if names is not None]
    return tuple(sorted(set.intersection(*given))) if given else None


def _first[T](*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)
