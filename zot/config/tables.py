"""The tables of the settings that choose a model, a prompt and when to compact."""

from typing import Literal

from attrs import Attribute, field, validators

from actors.failures import Failure
from actors.values import frozen
from zot.config.options import parse_level

_POSITIVE = validators.optional(validators.gt(0))


def _level(table: object, key: Attribute[str | None], word: str | None) -> None:
    try:
        parse_level(word or "")
    except Failure as error:
        raise ValueError(f"{key.name} has an {error}") from None


@frozen
class Identity:
    """The ways to give a system prompt. The first that is set counts."""

    system_prompt: str | None = None
    system_prompt_file: str | None = None
    system_prompt_template: str | None = None


@frozen
class Llm(Identity):
    default_provider: str = ""
    default_model: str = ""
    default_thinking_level: str | None = field(default=None, validator=_level)


@frozen
class AgentTable(Identity):
    provider: str = ""
    model: str = ""
    reasoning: str | None = field(default=None, validator=_level)
    tools: tuple[str, ...] | None = None
    stream: bool | None = None
    prompt: str | None = None
    prompt_file: str | None = None
    prompt_template: str | None = None


@frozen
class TemplateTable:
    description: str = ""
    aliases: tuple[str, ...] = ()
    system_prompt: str | None = None
    system_prompt_file: str | None = None
    prompt: str | None = None
    prompt_file: str | None = None
    disable_tools: bool = False


@frozen
class Compaction:
    on_overflow: Literal["continue", "pause"] = "continue"
    buffer_tokens: int | None = field(default=None, validator=_POSITIVE)
    default_context_window: int | None = field(default=None, validator=_POSITIVE)
