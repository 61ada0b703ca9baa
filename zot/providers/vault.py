"""`auth.json`: the keys and logins that the user has stored."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from zot.config.saved import read_object, write_object
from zot.fields import text_at
from zot.providers.known import Host

Entry = dict[str, Any]
PLAN_SCOPE = "chatgpt.tokens.use.direct"
_AT_THE_TOP = ("anthropic", "openai", "kimi", "google", "deepseek", "github_copilot")
_OTHERS = "additional_api_key_creds"
_OF_A_KEY = ("api_key", "api_key_command", "base_url")


class Vault:
    """The file as it was when this was made."""

    def __init__(self, home: Path) -> None:
        self.path = home / "auth.json"
        self.values: Entry = read_object(self.path)

    def key(self, host: Host) -> str:
        return next(filter(None, (text_at(entry, "api_key") for entry in self._keyed(host))), "")

    def command(self, host: Host) -> object:
        """The program that prints the key, if one is named, as the user has written it."""
        return next(filter(None, (entry.get("api_key_command") for entry in self._keyed(host))), None)

    def login(self, host: Host) -> Entry:
        """Empty unless it was issued to zot. Another program's tokens are not ours to spend."""
        for login in (entry["oauth"] for entry in self._entries(host) if text_at(entry, "oauth", "access_token")):
            if "plan" in host.quirks and PLAN_SCOPE in text_at(login, "scope").split():
                return dict(login)
            if host.client_id and text_at(login, "client_id") == host.client_id:
                return dict(login)
        return {}

    def store(self, host: Host, name: str, value: str | Entry) -> None:
        """Keep an `api_key` or an `oauth` login, in place of what the provider had."""
        self.forget(host)
        account = host.account or host.name
        parent = self.values if account in _AT_THE_TOP else table_in(self.values, _OTHERS)
        table_in(parent, account)[name] = value

    def forget(self, host: Host) -> bool:
        """Whether there was anything. OpenAI's key and the ChatGPT login share an entry, but are two things."""
        shared = (host.account or host.name) == "openai"
        names = ("oauth",) if "plan" in host.quirks else _OF_A_KEY if shared else (*_OF_A_KEY, "oauth")
        return any([entry.pop(name, None) for entry in self._entries(host) for name in names])  # noqa: C419 (pop them all)

    def _keyed(self, host: Host) -> list[Entry]:
        """zot's Go program could store a key along with an address. Such a key is for that host alone."""
        entries = [] if "plan" in host.quirks else self._entries(host)
        return [entry for entry in entries if host.is_at(text_at(entry, "base_url") or host.base_url)]

    def _entries(self, host: Host) -> list[Entry]:
        others, account = self.values.get(_OTHERS), host.account or host.name
        found = others.get(account) if isinstance(others, dict) else None, self.values.get(account)
        return [entry for entry in found if isinstance(entry, dict)]


@asynccontextmanager
async def edit_vault(home: Path) -> AsyncIterator[Vault]:
    """The file as it is now, with other processes kept out. Unless the block raises, changes are saved."""
    from zot.oauth.lock import locked

    async with locked(home / "auth.json"):
        vault = Vault(home)
        before = repr(vault.values)
        yield vault
        if repr(vault.values) != before:
            write_object(vault.path, vault.values)


def table_in(parent: Entry, name: str) -> Entry:
    if not isinstance(parent.get(name), dict):
        parent[name] = {}
    table: Entry = parent[name]
    return table
