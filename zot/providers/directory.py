"""Every provider and model that this user has: zot's own rows, under `models.json` and `config.toml`."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from actors.failures import Failure
from zot.config.keys import nearest
from zot.config.options import Options
from zot.config.settings import Settings
from zot.http import parse_url
from zot.providers import catalog
from zot.providers.catalog import Listing, Row
from zot.providers.known import HOSTS, OLLAMA_PORT, Host, Wire, host_at, spelt

if TYPE_CHECKING:
    from zot.providers.tables import ModelTable, ProviderTable

_DIALECTS: dict[str, Wire] = {
    "openai": "chat",
    "openai-responses": "responses",
    "anthropic": "anthropic",
    "google": "gemini",
    "ollama": "ollama",
}


class Directory:
    def __init__(self, home: Path, settings: Settings) -> None:
        self.complaints: list[str] = []
        self._providers: dict[str, ProviderTable] = {}
        self._rows: dict[str, dict[str, Row]] = {}  # from models.json, by provider and id
        self.tables: dict[str, ModelTable] = {}  # each `[models.NAME]`
        if (path := home / "models.json").exists():
            from zot.providers.models_file import read_models

            self._providers, self._rows = read_models(path, self.complaints)
        if any(layer.values.keys() & {"providers", "models"} for layer in settings.layers):
            from zot.providers import tables

            self._providers = tables.providers_over(self._providers, settings)
            self.tables = tables.models_in(settings)

    @property
    def names(self) -> list[str]:
        return list({**HOSTS, **self._providers})

    def is_configured(self, name: str) -> bool:
        return name in self._providers

    def is_open_ended(self, name: str) -> bool:
        """Whether its own list of models counts for more than the catalog."""
        return name not in HOSTS or not {"listed", "local"}.isdisjoint(HOSTS[name].quirks)

    def configured(self, name: str) -> Host:
        """A provider as the user has it, be its address sound or not."""
        return self._row(spelt(name))[0]

    def hosts(self) -> Iterator[Host]:
        """Each provider that has a sound address, once: `openai-responses` is OpenAI unless it is configured."""
        for name in self.names:
            if name != "openai-responses" or name in self._providers:
                with suppress(Failure):
                    yield self.host(name)

    def host(self, name: str, model: str = "", base_url: str = "") -> Host:
        """The host of that provider's `model`. A `base_url` puts it somewhere else."""
        host, engine = self._row(spelt(name))
        own = self._rows.get(host.name, {}).get(model, {}).get("base_url") or host.base_url
        if not (base_url or own):
            raise Failure(f"{host.name} has no address; set base_url under [providers.{host.name}] in config.toml")
        url = parse_url(base_url or own, "the base URL" if base_url else f"the base_url of [providers.{host.name}]")
        if url.username is not None:
            raise Failure("the base URL must not hold a user name or password; use --api-key")
        host = evolve(host, base_url=url.geturl())
        if base_url:
            host = evolve(host, keyless=True, elsewhere=not host.is_at(own))
        return _fitted(host, engine)

    def own_ids(self, provider: str) -> list[str]:
        """The models that the user's files name for `provider`."""
        tabled = (table.model_id for table in self.tables.values() if spelt(table.provider) == provider)
        return [*self._rows.get(provider, ()), *tabled]

    def serves(self, provider: str, model: str) -> bool:
        """Whether `model` is known to be one of that provider's."""
        return model in self.own_ids(provider) or (provider in HOSTS and model in catalog.ids(HOSTS[provider].catalog))

    def table_of(self, provider: str, model: str, preferred: str) -> str:
        """The name of a model's table, if it has one. Several may be about the same model."""
        fitting = [
            name
            for name, table in self.tables.items()
            if table.model_id == model and spelt(table.provider) in ("", provider)
        ]
        return preferred if preferred in fitting else next(iter(fitting), "")

    def listing(self, host: Host, model: str, options: Options, known: Row, table: str = "") -> Listing:
        """What is `known` of a model, with the user's corrections."""
        row: Row = {"window": options.default_window} if options.default_window else {}
        row |= known
        row |= self._rows.get(host.name, {}).get(model, {})
        if table := self.table_of(host.name, model, table):
            row |= self.tables[table].row
        if options.context_window:
            row["window"] = options.context_window
        return catalog.listing(host.name, model, row)

    def _row(self, name: str) -> tuple[Host, str]:
        """The provider as configured, and the engine that was named for it."""
        table, host = self._providers.get(name), HOSTS.get(name)
        engine: str = (table.engine or "") if table else ""
        if host:
            host = evolve(host, base_url=_address_in_environment(name) or host.base_url)
        elif table:
            like, variable = HOSTS[engine or "openai"], name.upper().replace("-", "_").replace(".", "_") + "_API_KEY"
            keyless = bool(table.base_url and not table.api_key_env)
            host = Host(name, name, like.dialect, like.base_url if engine else "", (variable,), keyless=keyless)
            host, engine = evolve(host, catalog=like.catalog, quirks=like.quirks), like.name
        else:
            advice = f"did you mean {near}?" if (near := nearest(name, self.names)) else ""
            unknown = f"unknown provider {name!r}; {advice or 'use one of: ' + ', '.join(self.names)}"
            raise Failure("; ".join((*self.complaints, unknown)))
        host = table.applied_to(host) if table else host
        if name == "openai-responses" and not host.is_at(self.configured("openai").base_url):
            host = evolve(host, account="")  # two hosts cannot share a stored key
        return host, engine or ("openai" if name == "openai" else "")


def key_variables(home: Path, settings: Settings) -> set[str]:
    """Every variable that may hold a provider's key."""
    directory = Directory(home, settings)
    hosts = (*HOSTS.values(), *map(directory.configured, filter(directory.is_configured, directory.names)))
    return {variable for host in hosts for variable in host.key_variables}


def _fitted(host: Host, engine: str) -> Host:
    """Whatever its name, a known address gets that host's treatment. So Ollama always has its window set."""
    if host.dialect == "ollama":
        return host
    if engine:
        host = evolve(host, dialect=_DIALECTS[engine], routes=host.routes if engine == "openai" else {})
    like = host_at(host.url) or (HOSTS["azure"] if engine.startswith("openai") and host.api_version else None)
    if not like:
        return host
    if engine == "openai":
        host = evolve(host, routes=like.routes)
    if like.dialect == "ollama" or (engine == "openai" and like.dialect == "responses" and not host.api_version):
        host = evolve(host, dialect=like.dialect)
    if host.name in ("openai", "openai-responses", "anthropic") or host.name not in HOSTS:
        host = evolve(host, quirks=like.quirks, catalog=like.catalog, default_model=_default_model(host, like))
    return host


def _default_model(host: Host, like: Host) -> str:
    usual = HOSTS[host.name].default_model if host.name in HOSTS else ""
    return like.default_model if host.default_model == usual else host.default_model


def _address_in_environment(provider: str) -> str:
    """By the variables that these vendors' own tools read."""
    if provider == "azure":
        return os.environ.get("AZURE_OPENAI_ENDPOINT", "")
    address = os.environ.get("OLLAMA_HOST", "").strip() if provider == "ollama" else ""
    if not address or "://" in address:
        return address
    name, colon, port = address.rpartition(":")
    return f"http://{name or '127.0.0.1'}:{port}" if colon and port.isdigit() else f"http://{address}:{OLLAMA_PORT}"
