"""The `[providers.NAME]` and `[models.NAME]` tables of `config.toml`."""

import re
from collections.abc import Mapping
from typing import Any, Literal

from attrs import asdict, evolve

from actors.values import frozen
from zot.config.settings import Settings
from zot.providers.catalog import Row
from zot.providers.known import Host, spelt

Engine = Literal["openai", "openai-responses", "anthropic", "google", "ollama"]


@frozen
class ProviderTable:
    """Only the user's own file may have one, as it says where a key goes."""

    engine: Engine | None = None
    base_url: str = ""
    api_key_env: str = ""
    api_version: str = ""
    default_model: str = ""
    client_id: str = ""  # for a login whose vendor issues these
    auth_url: str = ""  # another server for that login

    def __attrs_post_init__(self) -> None:
        if not re.fullmatch(r"([A-Za-z_]\w*)?", self.api_key_env):  # not quoted, as it may well be the key itself
            raise ValueError("api_key_env must be the name of a variable; store a key with `zot auth login`")
        if not re.fullmatch(r"[\w.-]*", self.api_version, re.ASCII):
            raise ValueError('api_version must look like "2024-10-21"')

    def applied_to(self, host: Host) -> Host:
        changes = _given(self)
        changes.pop("engine", None)
        if variable := changes.pop("api_key_env", None):
            changes["key_variables"] = (variable,)
        return evolve(host, **changes)


@frozen
class ModelTable:
    provider: str = ""
    model_id: str = ""  # by default, the table's name
    context_window: int | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None

    def __attrs_post_init__(self) -> None:
        for name, highest in (("temperature", 2), ("top_p", 1)):
            if not 0 <= (getattr(self, name) or 0) <= highest:
                raise ValueError(f"{name} must be from 0 to {highest}")
        for name in ("context_window", "max_tokens"):
            if (count := getattr(self, name)) is not None and count < 1:
                raise ValueError(f"{name} must be more than 0")

    @property
    def row(self) -> Row:
        """What it changes of the catalog's row."""
        sampling = {name: value for name, value in _given(self).items() if name in ("temperature", "top_p")}
        row = {"window": self.context_window, "limit": self.max_tokens, "sampling": sampling}
        return {name: value for name, value in row.items() if value}


def providers_over(others: Mapping[str, ProviderTable], settings: Settings) -> dict[str, ProviderTable]:
    given = settings.user.get("providers", dict[str, ProviderTable]) or {}
    tables = {spelt(name): table for name, table in given.items()}
    return {**others, **{name: evolve(others.get(name, table), **_given(table)) for name, table in tables.items()}}


def models_in(settings: Settings) -> dict[str, ModelTable]:
    names = (name for layer in settings.each("models", dict[str, Any]) for name in layer)
    tables = {name: settings.merged(("models", name), ModelTable) for name in names}
    return {name: evolve(table, model_id=table.model_id or name) for name, table in tables.items()}


def _given(table: ProviderTable | ModelTable) -> dict[str, Any]:
    return asdict(table, filter=lambda _, value: value not in (None, ""))
