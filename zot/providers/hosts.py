"""The providers that zot knows, and how a run's options choose among them."""

import os

from attrs import evolve, frozen

from actors.failures import Failure
from actors.messages import ModelInfo
from zot.config.options import Options
from zot.config.saved import stored_key
from zot.providers import catalog
from zot.providers.anthropic import Messages
from zot.providers.chat import ChatCompletions
from zot.providers.dialect import Dialect
from zot.providers.http import Connections, is_loopback, parse_url
from zot.providers.model import HttpModel


@frozen
class Host:
    dialect: type[Dialect]
    base_url: str
    key_variable: str
    default_model: str


HOSTS = {
    "anthropic": Host(Messages, "https://api.anthropic.com", "ANTHROPIC_API_KEY", "claude-sonnet-5-6"),
    "openai": Host(ChatCompletions, "https://api.openai.com/v1", "OPENAI_API_KEY", "gpt-5.2"),
}


class Models:
    """Makes the models of one run. Its `--api-key` and `--base-url` hold for the provider that it starts with."""

    def __init__(self, options: Options, resumed: ModelInfo | None, last_used: ModelInfo, connections: Connections):
        self._options, self._connections = options, connections
        self._base_url = options.base_url
        self._provider = ""
        provider, model = self._choose(resumed, last_used)
        self._provider = provider
        self.first = self.find(provider, model)

    def find(self, provider: str, model: str) -> HttpModel:
        if (host := HOSTS.get(provider)) is None:
            raise Failure(f"unknown provider {provider!r}; use one of: {', '.join(HOSTS)}")
        base_url = self._base_url if provider == self._provider else ""
        base = parse_url(base_url or host.base_url, "the base URL")
        if base.username is not None:
            raise Failure("the base URL must not hold a user name or password; use --api-key")
        key = self._key(provider, base_url)
        if not key and not base_url:
            raise Failure(f"no API key for {provider}; set {host.key_variable} or pass --api-key")
        if not (key.isascii() and key.isprintable()):
            raise Failure(f"the API key for {provider} has characters that no key has; copy it again")
        listing = catalog.look_up(provider, model or host.default_model)
        listing = evolve(listing, info=evolve(listing.info, base_url=base_url))
        return HttpModel(listing, host.dialect(listing), base, key, self._connections, self._options.stall_timeout)

    def _choose(self, resumed: ModelInfo | None, last_used: ModelInfo) -> tuple[str, str]:
        """The flags; then the session's own model; then the last one used; then any provider that has a key."""
        options = self._options
        provider = options.provider or catalog.provider_of(options.model)
        if resumed and resumed.provider in HOSTS and provider in ("", resumed.provider):
            if resumed.base_url and not options.base_url and not options.provider:
                self._base_url = _trusted(resumed.base_url)
            if provider or self._base_url or self._usable(resumed.provider):
                return resumed.provider, options.model or resumed.id
        if not provider:
            candidates = [name for name in (last_used.provider, *HOSTS) if name in HOSTS]
            provider = next(filter(self._usable, candidates), candidates[0])
        return provider, options.model or (last_used.id if provider == last_used.provider else "")

    def _usable(self, provider: str) -> bool:
        return bool(self._options.api_key or self._key(provider, self._base_url))

    def _key(self, provider: str, base_url: str) -> str:
        """A stored key goes only to its provider's own host."""
        given = self._options.api_key if provider == self._provider else ""
        key = given or os.environ.get(HOSTS[provider].key_variable, "")
        return key.strip() or ("" if base_url else stored_key(self._options.home, provider))


def _trusted(base_url: str) -> str:
    """A session file can come from anyone, so the address in it must not decide where the user's key goes."""
    if is_loopback(parse_url(base_url, "the session's base URL")):
        return base_url
    raise Failure(f"this session ran against {base_url}; give that as --base-url again, or choose a --provider")
