"""The models of one run: which there are, and how to reach each."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

import trio
from attrs import evolve

from actors.failures import Failure
from actors.mailbox import open_nursery
from actors.messages import ModelInfo
from zot.config.options import Options
from zot.config.settings import Settings
from zot.dialog import Dialog
from zot.http import Connections
from zot.providers import catalog
from zot.providers.access import Access
from zot.providers.catalog import Listing, Row
from zot.providers.choice import choose
from zot.providers.dialect import dialect_of
from zot.providers.directory import Directory
from zot.providers.errors import HttpError
from zot.providers.known import HOSTS, OLLAMA_WINDOW, Host, host_at, spelt
from zot.providers.model import HttpModel
from zot.providers.reports import Reports

if TYPE_CHECKING:
    from zot.providers.lists import Inquiry
    from zot.providers.managed import Managed

BRIEF = 2  # seconds that a picker waits for lists of models
AT_THIS_MACHINE = ("tui", "cli", "acp")  # the dialogs through which to log in; a daemon says what to run instead


class Models:
    """Its `--api-key` and `--base-url` hold only for the provider that it starts with."""

    first: ModelInfo

    def __init__(self, options: Options, settings: Settings, stack: AsyncExitStack, notices: list[str]) -> None:
        self.notify = notices.append
        self.table = options.model_table  # the `[models.NAME]` that was last asked for by name
        self._stack, self._connections = stack, Connections()
        stack.push_async_callback(self._connections.aclose)
        self._reports = Reports(options.home)
        self._details: dict[tuple[str, str], Row] = {}  # by a local server's address, and the model
        self._addresses: dict[str, str] = {}  # of the providers that are not where the settings put them
        self._keys: dict[str, str] = {}
        self._in_use: set[str] = set()
        self._served: dict[str, Managed] = {}  # by each name that a local model goes by
        self.reconfigure(options, settings)

    def reconfigure(self, options: Options, settings: Settings) -> None:
        """The new settings hold for each model that is found from now on."""
        self.directory = Directory(options.home, settings)
        self.options, self.settings = options, settings
        for complaint in self.directory.complaints:
            self.notify(complaint)

    def direct(self, provider: str, base_url: str, key: str = "") -> None:
        """Send that provider's requests to another address, or with another key."""
        self._addresses[provider], self._keys[provider] = base_url, key
        self._in_use.add(provider)

    async def start_with(self, choice: ModelInfo, dialog: Dialog | None) -> None:
        await self.prepare(choice.provider, choice.id, dialog)
        self.first = self.find(choice.provider, choice.id).info

    async def available(self) -> list[ModelInfo]:
        """The models that the user can switch to. Only hosts in use, in the settings or on this machine are asked."""

        async def look_around() -> None:
            for name in await self.discover():
                nursery.start_soon(self.refresh, name)

        with trio.move_on_after(BRIEF):
            async with open_nursery() as nursery:
                nursery.start_soon(look_around)
                for name in self.usable():
                    if name in self._in_use or self.directory.is_configured(name):
                        nursery.start_soon(self.refresh, name)
        return [info for name in (*self.usable(), "local") for info in self.listed(name)]

    def usable(self) -> list[str]:
        """The providers that have a credential, and those that need none and are known to be there."""
        names = []
        for name in dict.fromkeys((*(host.name for host in self.directory.hosts()), *self._in_use)):
            there = name in self._in_use or self.directory.is_configured(name)
            with suppress(Failure):
                if self._access(self._host(name)).offered(there):
                    names.append(name)
        return [name for name in names if name != "local"]

    def listed(self, provider: str) -> list[ModelInfo]:
        return [listing.info for listing in self.listings(provider)]

    def listings(self, provider: str) -> list[Listing]:
        """What is known of a provider's models without asking it."""
        host = self._host(provider)
        ids = [*self._reports.of(host)]
        if host.name == "local":
            from zot.providers.local.files import downloaded

            ids = downloaded(self.options.home)
        elif host.name in HOSTS or host_at(host.url):  # or else the catalog is only that of its engine
            authority = ids and (self.directory.is_open_ended(host.name) or host.elsewhere)
            ids = ids if authority else [*catalog.ids(host.catalog), *ids]
        return [self._listing(host, id) for id in dict.fromkeys((*self.directory.own_ids(host.name), *ids))]

    def table_of(self, model: ModelInfo) -> str:
        """The name of the `[models]` table that holds for it, if any does."""
        return self.directory.table_of(model.provider, model.id, self.table)

    async def discover(self) -> list[str]:
        """Look for servers on this machine, and return the providers that they turn out to be."""
        from zot.providers.local.discovery import find_servers

        names = []
        for found in await find_servers(self.settings):
            if found.provider not in self._in_use and not self.directory.is_configured(found.provider):
                moved = self.directory.host(found.provider, base_url=found.base_url).elsewhere
                self.direct(found.provider, found.base_url if moved else "")
                self._reports.keep(self._host(found.provider), {id: {} for id in found.models})
                names.append(found.provider)
        return names

    async def refresh(self, provider: str) -> str:
        """Ask for a provider's list, unless the last one is fresh. Return what went wrong, if anything did."""
        try:
            await self._update(self._host(provider))
        except Failure as error:
            return str(error)
        return ""

    async def prepare(self, provider: str, model: str, dialog: Dialog | None) -> None:
        """Do whatever slow work `find` needs done first. An empty `model` is the provider's default."""
        host = self._host(provider, model)
        if host.name == "local":
            return await self._serve(model, dialog)
        if dialog and dialog.origin in AT_THIS_MACHINE and not self._access(host).peek():
            from zot.providers.logins.flows import log_in

            await log_in(dialog, self.options.home, self.directory, host.name)
        self._access(host).require()
        local = "local" in host.quirks
        try:
            await self._learn(host, model or ("" if host.is_subscription else host.default_model))
        except Failure as error:
            if host.dialect == "ollama" and isinstance(error, HttpError) and error.status == 404:
                raise Failure(f"{host.name}: {error}") from None
            if not (model or self._default(host)):
                advice = "is it running?" if local else "name a model with --model"
                raise Failure(f"{host.name}: {error}; {advice}") from None
            self.notify(f"{host.name} would not say what models it has: {error}" + "; is it running?" * local)
        return None

    def find(self, provider: str, model: str) -> HttpModel:
        host = self._host(provider, model)
        if host.name == "local":
            if model not in self._served:
                raise Failure(f"{model or 'the local model'} is not running; start zot with it, or use /model")
            host, model, access = self._served[model].reached_from(host)
        else:
            if not (model := model or self._default(host)):
                raise Failure(f"{host.name} has no model to offer; give it one, or name one with --model")
            host = self._host(provider, model)
            access = self._access(host)
        access.require()
        self._in_use.add(host.name)
        dialect = dialect_of(host.dialect_for(model))(host, self._listing(host, model))
        learn, stall = partial(self._reports.learn, host, model), self.options.stall_timeout
        return HttpModel(dialect, access, self._connections, lambda text: self.notify(text), learn, stall)

    async def _learn(self, host: Host, model: str) -> None:
        """Ask the host only for what nothing else can tell."""
        local, unknown = "local" in host.quirks, not self.directory.serves(host.name, model)
        if not model or (local and host.dialect != "ollama") or ("listed" in host.quirks and unknown):
            await self._update(host)
        if local and (model := model or self._default(host)):
            self._details[host.base_url, model] = await self._inquiry(host).details(model)

    async def _update(self, host: Host) -> None:
        if not self._reports.are_fresh(host):
            self._reports.keep(host, await self._inquiry(host).models())

    async def _serve(self, model: str, dialog: Dialog | None) -> None:
        from zot.providers.local.server import open_local
        from zot.providers.managed import Managed

        if model not in self._served:
            served = await self._stack.enter_async_context(open_local(self.options, self.settings, model, dialog))
            self._served[model] = self._served[served.id] = Managed(self.options.home, served)
        elif dialog:
            await self._served[model].served.replace_others()

    def _default(self, host: Host) -> str:
        """The usual model, unless the user's plan lacks it; or else the first that is listed."""
        reported, usual = self._reports.of(host), host.default_model
        if usual and (usual in reported or not reported or not host.is_subscription):
            return usual
        return next(iter((*self.directory.own_ids(host.name), *reported)), "")

    def _listing(self, host: Host, model: str) -> Listing:
        known: Row = {"window": OLLAMA_WINDOW} if host.dialect == "ollama" else {}
        if host.name == "local" and model in self._served:
            known["window"] = self._served[model].window
        elif row := catalog.row(host.catalog, model):  # it is believed over the host's list
            known |= row
            if host.is_subscription and (window := self._reports.of(host).get(model, {}).get("window")):
                known["window"] = window
        else:
            known |= self._reports.of(host).get(model, {}) | self._details.get((host.base_url, model), {})
        if "local" not in host.quirks or "window" not in known:  # or else the server has just said
            known |= self._reports.learned(host, model)
        listing = self.directory.listing(host, model, self.options, known, self.table)
        return evolve(listing, info=evolve(listing.info, base_url=self._addresses.get(host.name, "")))

    def _host(self, provider: str, model: str = "") -> Host:
        return self.directory.host(provider, model, self._addresses.get(spelt(provider), ""))

    def _access(self, host: Host) -> Access:
        return Access(self.options.home, host, self._keys.get(host.name, ""))

    def _inquiry(self, host: Host) -> Inquiry:
        from zot.providers.lists import Inquiry

        return Inquiry(host, self._access(host), self._connections)


@asynccontextmanager
async def open_directory(options: Options, settings: Settings, notices: list[str]) -> AsyncIterator[Models]:
    """Models with no first one chosen, for looking at what there is."""
    async with AsyncExitStack() as stack:
        yield Models(options, settings, stack, notices)


@asynccontextmanager
async def open_models(
    options: Options, settings: Settings, resumed: ModelInfo | None, dialog: Dialog | None, notices: list[str]
) -> AsyncIterator[Models]:
    options = _after_the_first(options)
    async with open_directory(options, settings, notices) as models:
        if options.first_choice and (first := options.first_choice[0]).base_url:
            models.direct(first.provider, first.base_url)  # for a switch back to it
        if choice := choose(models.directory, options, settings, resumed, notices):
            models.direct(choice.provider, choice.base_url, options.api_key)
            await models.start_with(choice, dialog)
        else:
            from zot.providers.first_run import get_started

            await get_started(models, dialog if dialog and dialog.origin in AT_THIS_MACHINE else None)
        options.first_choice[:] = options.first_choice or [models.first]
        yield models


def _after_the_first(options: Options) -> Options:
    """A run may open many sessions. Its `--api-key` and `--base-url` stay with the provider of the first."""
    if not (options.first_choice and (options.api_key or options.base_url)):
        return options
    first: ModelInfo = options.first_choice[0]
    if spelt(options.provider) in ("", first.provider):
        return evolve(options, provider=first.provider, base_url=options.base_url or first.base_url)
    return evolve(options, api_key="", base_url="" if options.base_url == first.base_url else options.base_url)
